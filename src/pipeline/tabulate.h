/* One table from many inputs, shared among a team if the context has one. */
#ifndef MV_PIPELINE_TABULATE_H
#define MV_PIPELINE_TABULATE_H

#include "core/context.h"
#include "pipeline/inputs.h"

/* Gives one input's table, header included. */
typedef mivox_status (*mv_table_fn)(void *shared, mivox_context *context, mv_subject input, char **csv);

/* `list` is NULL, or a file with more inputs. The rows are in the inputs' order. If some fail, so does this,
 * but `*csv` has the others' rows. */
mivox_status mv_tabulate(mivox_context *context, const char *const *inputs, size_t count, const char *list,
                         mv_table_fn make, void *shared, char **csv);

#endif
