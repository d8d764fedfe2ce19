/* Windows with weights or heights, in f64. */
#include "ops/arrays/elements.h"
#define T f64
#define READ(type, index) mv_element(in, type, index)
#include "ops/arrays/padded.inc"

PLAIN_KERNEL(pad_numbers, 256)
(GLOBAL const u8 *RESTRICT in, int type, GLOBAL f64 *RESTRICT out, mv_padding pad, mv_runs runs,
 f64 outside) {
    FOR_ITEMS (item, runs.count)
        pad_run(in, type, out, pad, runs, mv_run_at(runs, item), outside);
}

PLAIN_KERNEL(weigh, 256)
(GLOBAL const f64 *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, GLOBAL const f64 *RESTRICT weights) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const f64 *corner = in + mv_padded_row(pad, run) + FIRST_X;
        const PACK(f64) zero = {0};
        PACK(f64) sums[PACKS], kept[PACKS];
        EACH_PACK(p) sums[p] = zero;
        for (int k = 0; k < count; k++) {
            EACH_PACK(p) sums[p] += weights[k] * TAP(corner + offsets[k], p);
        }
        EACH_PACK(p) kept[p] = sums[p];
        MV_WITH_TYPE(type, EACH_INSIDE(l) mv_set_element(out, KNOWN, RESULT_AT(l), LANE_OF(kept, l)))
    }
}

DEVICE void lift(f64 *best, GLOBAL const f64 *tap, int step, int type, f64 height, f64 sign) {
    height = type == MV_U64S ? trunc(height) : mv_narrowed(type, height);
#ifndef MV_KERNEL_CODE
    NO_UNROLL /* which would come before the making of vectors, and spoil it */
#endif
    EACH(l) {
        const f64 value = mv_narrowed(type, tap[l * step] + height);
        best[l] = value * sign < best[l] * sign ? value : best[l];
    }
}

/* SciPy adds the first height in f64, and the others in the input's type. `sign` is -1 for the maximum. */
PLAIN_KERNEL(extreme_with_heights, 256)
(GLOBAL const f64 *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, GLOBAL const f64 *RESTRICT heights, int in_type, f64 sign) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const f64 *corner = in + mv_padded_row(pad, run) + FIRST_X;
        f64 best[RUN];
        EACH(l) best[l] = mv_narrowed(in_type, corner[offsets[0] + l * STEP]) + heights[0];
        MV_WITH_TYPE(in_type, for (int k = 1; k < count; k++)
                                  lift(best, corner + offsets[k], STEP, KNOWN, heights[k], sign))
        EACH_INSIDE(l) mv_set_element(out, type, RESULT_AT(l), best[l]);
    }
}
