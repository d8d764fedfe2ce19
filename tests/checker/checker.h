/* The checker runs every variant of every kernel on edge cases, in one process, and compares each answer with
 * the plain path's: the CPU's baseline code, one step at a time. A new operator is tried as its example; a
 * line in cases.c takes the place of that. */
#ifndef MV_CHECKER_H
#define MV_CHECKER_H

#include <mivox/mivox.h>

#include "core/image.h"
#include "core/list.h"
#include "device/device.h"

typedef MV_LIST(double) numbers;

/* One run of a case. */
typedef struct trial {
    mivox_context *context;
    const char *text;   /* the case's, with one choice made in each pair of braces */
    mivox_image *input; /* NULL for a case without types */
    bool is_plain;
} trial;

typedef enum content {
    NOISE,    /* over an integer's whole range */
    SPECIALS, /* the same, and in some images NaN */
    EXTREMES, /* the same, and also infinities and halves */
    BLOBS     /* zeros, and clumps of one other value */
} content;

#define ALL 0xFFU /* types */
#define FLOAT_ERROR 2e-5
#define DOUBLE_ERROR 1e-12
enum { SMALL = 13000, TINY = 2500 }; /* voxels */

typedef struct test_case {
    /* {a|b} tries each, and $ is a border rule. A value of @TYPE is an image on the input's grid, @XxYxZ a
     * kernel of weights, @regions labels, @tilted a turned grid, and @field a displacement field. */
    const char *text;
    unsigned types; /* a bit for each mivox_type to try; 0 for a case that makes its own input */
    content content;
    /* The error allowed, as a share of the answer's largest number: for most types, and for f64. */
    double tolerance[2];
    /* Appends the answer. Without it, the text is a pipeline. */
    mivox_status (*run)(const trial *asked, numbers *answer);
    int64_t most_voxels; /* keeps a slow case to the smaller shapes */
    int64_t volumes;     /* makes the input a series */
    bool steers_host;    /* what it launches depends on what earlier kernels found */
    bool may_refuse;     /* an input that the plain path refuses is passed over */
    bool is_cramped;     /* devices claim only the local memory and arguments that OpenCL guarantees */
} test_case;

/* Kernels of a file that one of its variants has no use for. */
typedef struct unused_kernels {
    const char *file, *setting, *names;
} unused_kernels;

/* Each ends with an empty entry. */
extern const test_case cases[];
extern const unused_kernels unused[];

/* inputs.c */
mivox_status make_image(mivox_type type, const mivox_geometry *geometry, content kind, uint32_t seed,
                        mivox_image **image);
/* From "key=value,key=value", which it cuts up. */
mivox_status parse_options(char *text, const mivox_image *input, mivox_options **options);
mivox_status append_voxels(numbers *answer, mivox_image *image);

/* answers.c: ways to run a case, whose text is steps for the first and options for the others. */
mivox_status run_steps(const trial *asked, numbers *answer);
mivox_status run_compare(const trial *asked, numbers *answer);
mivox_status run_measure(const trial *asked, numbers *answer);
mivox_status run_surface(const trial *asked, numbers *answer);
mivox_status run_oct(const trial *asked, numbers *answer);
mivox_status run_light(const trial *asked, numbers *answer);
mivox_status run_pulse(const trial *asked, numbers *answer);
mivox_status run_tomography(const trial *asked, numbers *answer);
mivox_status run_tracker(const trial *asked, numbers *answer);
/* arrays.c */
mivox_status run_arrays(const trial *asked, numbers *answer);
/* registration.c */
mivox_status run_registration(const trial *asked, numbers *answer);
mivox_status run_easing(const trial *asked, numbers *answer);
mivox_status run_motion(const trial *asked, numbers *answer);
mivox_status run_chain(const trial *asked, numbers *answer);

/* recorder.c stands between a device and its driver, and notes each launch. */
typedef struct recorder recorder;
recorder *record(mv_device *device);
void cramp(recorder *self, bool is_cramped);
/* Until it ends, launches are noted but neither compiled nor run. */
void begin_dry_run(recorder *self);
/* Whether the same work is worth running: it has a kernel or a setting that has not run, or needs no
 * compiling. If `is_brief`, whether it has any variant that has not run. */
bool end_dry_run(recorder *self, bool is_brief);
/* Prints each kernel of each variant that was never launched, and gives their count. */
int report_coverage(const recorder *self, const char *device, bool lists_gaps);

#endif
