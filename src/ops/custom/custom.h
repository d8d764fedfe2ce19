/* Operators whose arithmetic comes from the user: the custom step, and those that are registered. */
#ifndef MV_OPS_CUSTOM_H
#define MV_OPS_CUSTOM_H

#include <mivox/custom.h>

#include "ops/common/border.h"

enum { MV_MOST_NUMBERS = MV_COUNT(((mivox_window *)0)->parameters) };

/* A stage's state. */
typedef struct mv_custom {
    mivox_window window; /* of the image's first voxel */
    mv_border border;
    mv_kernel_file file;
    char file_name[32];
    mivox_filter_fn cpu;
    void *user;
} mv_custom;

/* Its parameters are halo, border and value from `halo_param` on, and then only numbers. `kernel` may be
 * NULL, and the compiler's messages call it `label`. */
mivox_status mv_plan_custom(mv_stage *stage, int halo_param, const char *kernel, const char *label);
mivox_status mv_run_custom(const mv_task *task);

#endif
