/* Grey morphology with a ball or a box. */
#ifndef MV_OPS_MORPHOLOGY_H
#define MV_OPS_MORPHOLOGY_H

#include "core/simd.h"
#include "ops/common/border.h"
#include "ops/morphology/chord.h"

/* A ball and a box hold every voxel that is nearer their centre along an axis than one they hold. So
 * whatever nearest, reflect or mirror would bring in from outside is in the window already, and the
 * three are one rule. A constant joins in wherever the window's reach crosses a face of the image. */
typedef struct mv_element {
    bool is_box;
    int shape;        /* MV_CUBE, MV_ROUND_BALL or MV_ANY_SHAPE */
    int64_t reach[3]; /* cut down to what the image can fill */
    mv_chord *chords; /* widest first; for a box only if it is small */
    int64_t chord_count;
    mv_border border;
} mv_element;

enum { MV_BALL, MV_BOX };
extern const char *const mv_element_names[];

typedef enum mv_morphology { MV_ERODE, MV_DILATE, MV_OPEN, MV_CLOSE } mv_morphology;

/* Plans the element from a radius parameter, and sets the stage's halo, scratch and cost. */
mivox_status mv_plan_morphology(mv_stage *stage, int radius_param, bool is_box, mv_border border,
                                mv_morphology operation, mv_element *element);

/* Filters task->in into task->out, on the task's device or the CPU. */
mivox_status mv_run_morphology(const mv_task *task, const mv_element *element, mv_morphology operation);

/* An erosion, or with `dilates` a dilation. */
typedef struct mv_erosion {
    const mv_element *element;
    bool dilates;
    mv_volume in, out;
    int64_t shift;
    const mv_task *task;            /* whose maps.after applies; NULL for an intermediate result */
    const mv_voxel_maps *threshold; /* if not NULL, its `before` makes a mask of `in` */
} mv_erosion;

MV_SIMD_DECLARE(mivox_status, mv_erode_cpu, (mivox_context * context, const mv_erosion *erosion));
/* Whether the CPU could erode on one bit a voxel, if the input turns out to be a mask. */
static inline bool mv_bits_suit(const mv_element *element, mivox_type type) {
    return type == MIVOX_U8 && element->chords && element->border.value == 0;
}

/* Whether a device could too. */
bool mv_bits_suit_device(const mv_element *element, mivox_type type, const int64_t size[3]);

/* Does one erosion, or the two of an opening or closing, unless it finds that the input is no mask. */
MV_SIMD_DECLARE(mivox_status, mv_erode_mask_cpu,
                (const mivox_context *context, const mv_erosion *erosions, int count, bool *is_mask));
/* `levels` is NULL, or what mv_try_bits gave: the kernels then do nothing if that path has. */
mivox_status mv_erode_on_device(const mv_task *task, const mv_erosion *erosion, mv_mem *levels);
/* Queues the erosions on one bit a voxel, if they suit that. The device itself finds out whether the
 * image is a mask, and records it in the memory that this gives; NULL if it was not tried. */
mv_mem *mv_try_bits(mv_scope *scope, const mv_erosion *erosions, int count);
/* Queues erosions that have a `threshold`, and so are sure of a mask. */
void mv_erode_thresholded(mv_scope *scope, const mv_erosion *erosions, int count);
/* Whether a device, as well as the CPU, applies maps.after. */
bool mv_erosion_maps_output(const mv_element *element, mivox_type type);
/* The bytes of scratch memory for each voxel. */
double mv_erosion_scratch(const mv_element *element, mivox_type type);

#endif
