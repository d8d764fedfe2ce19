/* Weighted sums over a window of any size, on a GPU: the general path of every linear filter. */
#ifndef MV_OPS_CORRELATE_H
#define MV_OPS_CORRELATE_H

#include "ops/common/border.h"

/* Output voxel p is the sum of weights[t] * in[p - before + t], with x fastest in t. Zero weights are
 * skipped, so NaN does not spread through them. */
typedef struct mv_weights {
    int64_t size[3], before[3];
    const double *weights;
    mv_border border;
} mv_weights;

/* The task's input has a float type, which the output keeps unless maps.after changes it. */
mivox_status mv_correlate_on_device(const mv_task *task, const mv_weights *window);
/* The scratch memory that holds its weights, in that float type. */
size_t mv_correlation_table_bytes(const mv_weights *window, mivox_type type);

/* A window along x alone has a kernel of its own, which applies no map. */
static inline bool mv_is_along_x(const mv_weights *window) {
    return window->size[0] > 1 && window->size[1] * window->size[2] == 1;
}

#endif
