/* Weighted sums over a window of any size, on a GPU: the general path of every linear filter. */
#ifndef MV_OPS_CORRELATE_H
#define MV_OPS_CORRELATE_H

#include "ops/common/border.h"

/* Output voxel p is the sum of weights[t] * in[p - before + t], with x fastest in t. Zero weights are
 * skipped, so NaN does not spread through them. */
typedef struct mv_window {
    int64_t size[3], before[3];
    const double *weights;
    mv_border border;
} mv_window;

/* `in` and `out` have the same float type. */
mivox_status mv_correlate_on_device(mv_device *device, const mv_window *window, const mv_volume *in,
                                    const mv_volume *out, int64_t shift);

#endif
