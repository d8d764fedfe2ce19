// variants: REAL=f32|f64
#include "ops/common/is_set.inc"

/* A group takes the count, sum and sum of squares of 16384 voxels, less `centre`. `mask` may be null. */
PLAIN_KERNEL(sum_deviations, 256)
(GLOBAL const REAL *RESTRICT in, GLOBAL const u8 *RESTRICT mask, int mask_type, GLOBAL REAL *RESTRICT totals,
 i64 count, REAL centre) {
    SHARED REAL counts[256], sums[256], squares[256];
    FOR_ALL (i, 256)
        counts[i] = sums[i] = squares[i] = 0;
    for (i64 first = (i64)GROUP_X * 16384, end = min(first + 16384, count); first < end; first += 256)
        FOR_ALL (i, (int)min(end - first, (i64)256)) {
            const REAL value = in[first + i];
            const bool counts_in = value - value == 0 && (!mask || is_set(mask, mask_type, first + i));
            const REAL gap = counts_in ? value - centre : 0;
            counts[i] += counts_in ? 1 : 0;
            sums[i] += gap;
            squares[i] += gap * gap;
        }
    BARRIER();
    FOR_ALL (which, 3) {
        REAL total = 0;
        for (int i = 0; i < 256; i++)
            total += which == 0 ? counts[i] : which == 1 ? sums[i] : squares[i];
        totals[3 * (i64)GROUP_X + which] = total;
    }
}
