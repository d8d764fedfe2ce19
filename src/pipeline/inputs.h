/* The inputs of a command that takes many. */
#ifndef MV_PIPELINE_INPUTS_H
#define MV_PIPELINE_INPUTS_H

#include "core/error.h"
#include "core/files.h"

typedef struct mv_subject {
    const char *path;
    const char *parent; /* the deepest folder that holds all inputs, or NULL if it is the only one */
} mv_subject;

/* The folders between an input's parent and its name, each with its slash. */
mivox_status mv_find_subfolder(mv_subject input, char below[static MV_PATH_SIZE]);

/* Calls `add` for each input, and then for each line of the file `list`, which may be NULL. Refuses to have
 * none. `parent` is mv_subject's. */
mivox_status mv_list_inputs(const char *const *inputs, size_t count, const char *list,
                            mivox_status (*add)(void *shared, const char *input), void *shared,
                            char parent[static MV_PATH_SIZE]);

#endif
