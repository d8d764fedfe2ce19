/* The inputs of a command that takes many. */
#ifndef MV_PIPELINE_INPUTS_H
#define MV_PIPELINE_INPUTS_H

#include "core/error.h"

/* Calls `add` for each input, and then for each line of the file `list`, which may be NULL. Refuses to have
 * none. */
mivox_status mv_list_inputs(const char *const *inputs, size_t count, const char *list,
                            mivox_status (*add)(void *shared, const char *input), void *shared);

#endif
