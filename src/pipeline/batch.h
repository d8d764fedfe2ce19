/* Runs one job on many files: overlapped, resumable, and shared among a team if the context has one. */
#ifndef MV_PIPELINE_BATCH_H
#define MV_PIPELINE_BATCH_H

#include "core/context.h"
#include "core/params.h"
#include "core/text.h"
#include "core/transaction.h"
#include "pipeline/inputs.h"

/* The first entries of a batch command's parameter table. */
enum { MV_BATCH_LIST, MV_BATCH_JOBS, MV_BATCH_REDO, MV_BATCH_OVERWRITE, MV_BATCH_PARAM_COUNT };
/* clang-format off */
#define MV_BATCH_PARAMS \
    {"list", MV_PARAM_TEXT, .help = "a file that lists more inputs"}, \
    {"jobs", MV_PARAM_INTEGER, "how many files are in hand at once", .low = 1, .high = 64}, \
    {"redo", MV_PARAM_FLAG, .help = "whether to make again what was finished"}, \
    MV_OVERWRITE_PARAM
/* clang-format on */

typedef struct mv_batch_job {
    const char *folder;
    const char *summary_name;  /* a CSV file in the folder */
    const char *columns;       /* more of its header, as ",one,two" */
    const char *ending;        /* of the outputs: NULL for each input's own, and "" for a folder */
    const char *const *names;  /* of all that such a folder may hold, up to a NULL; else NULL */
    uint64_t settings;         /* a hash of all that an output depends on, besides its input */
    const mv_sources *sources; /* what was read for the job beforehand, or NULL */
    const mivox_options *read_options;
    const mv_value *values; /* of MV_BATCH_PARAMS */
    const void *shared;

    /* Before any work, on any thread: declares what `write` will write. */
    mivox_status (*declare)(const void *shared, mivox_context *context, const char *path);
    /* For a job whose files hold patterns; else NULL. `survey` notes an input's own files as sources. `pair`
     * reads them, on any thread, and what it gives stands for `shared` in `compute`. `unpair` follows even a
     * failure. */
    void (*survey)(const void *shared, mivox_context *context, mv_subject input);
    mivox_status (*pair)(const void *shared, mivox_context *context, mv_subject input, void **own);
    void (*unpair)(void *own);
    /* One file at a time, with a context that has the devices. */
    mivox_status (*compute)(const void *shared, mivox_context *context, mivox_image *input, void **result);
    /* Several files at a time, each in a transaction. It appends ",cell" to `cells` for each of `columns`. */
    mivox_status (*write)(const void *shared, mivox_context *context, void *result, const char *path,
                          mv_text *cells);
    void (*release)(void *result);
} mv_batch_job;

mivox_status mv_run_batch(mivox_context *context, const mv_batch_job *job, const char *const *inputs,
                          size_t count);

/* Adds options, which may be NULL, to a job's settings. */
uint64_t mv_hash_options(uint64_t hash, const mivox_options *options);
/* What all inputs share counts by its content. */
mivox_status mv_hash_image(mivox_image *image, uint64_t *hash);
/* The names and colours of an image, which may be NULL. */
uint64_t mv_hash_labels(uint64_t hash, const mivox_image *image);
mivox_status mv_hash_transform(const mivox_transform *transform, uint64_t *hash);

#endif
