// variants: ORDER=0|1|3|9
/* A spline at any coordinates. ORDER=9 serves the rarer orders. */
#include "ops/arrays/spline.h"

#ifdef MV_KERNEL_CODE
#include "ops/arrays/spline_points.inc"
#else
#include "ops/arrays/spline_batches.inc"
#endif

PLAIN_KERNEL(sample_spline, 256)
(GLOBAL const u8 *RESTRICT in, GLOBAL const u8 *RESTRICT listed, GLOBAL u8 *RESTRICT out,
 const mv_spline_sampling how, mv_runs runs, i64 items) {
    FOR_ITEMS (item, items)
        sample_item(in, listed, out, &how, runs, item);
}
