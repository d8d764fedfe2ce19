/* One table from many inputs, shared among a team if the context has one. */
#ifndef MV_PIPELINE_TABULATE_H
#define MV_PIPELINE_TABULATE_H

#include <mivox/image.h>

#include "core/context.h"
#include "pipeline/inputs.h"

typedef struct mv_table_job {
    /* Gives an input's image, and its labels or reference if it has any. Several threads call it at once. */
    mivox_status (*read)(const void *shared, mivox_context *context, mv_subject input,
                         mivox_image *images[2]);
    /* Gives that input's table, header included. */
    mivox_status (*make)(void *shared, mivox_context *context, const char *input, mivox_image *images[2],
                         char **csv);
    void *shared;
} mv_table_job;

/* `list` is NULL, or a file with more inputs. The rows are in the inputs' order. If some fail, so does this,
 * but `*csv` has the others' rows. */
mivox_status mv_tabulate(mivox_context *context, const char *const *inputs, size_t count, const char *list,
                         const mv_table_job *job, char **csv);

#endif
