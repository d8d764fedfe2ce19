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

/* Keeps the least of the sums times `sign`. Rounding keeps their order, so floats can leave it until later.
 */
DEVICE void lift(f64 *least, GLOBAL const f64 *tap, int step, int type, f64 height, f64 sign) {
    const f64 range = type <= MV_I8    ? 0x1p8
                      : type <= MV_I16 ? 0x1p16
                                       : 0x1p32,
              low = type & 1 ? -0.5 * range : 0;
    height = type == MV_U64S ? trunc(height) : mv_narrowed(type, height);
    const f64 way = height < 0 ? -1 : 1, limit = height < 0 ? -low : low + range - 1; /* where it wraps */
#ifndef MV_KERNEL_CODE
    NO_UNROLL /* which would come before the making of vectors, and spoil it */
#endif
    EACH(l) {
        f64 sum = tap[l * step] + height;
        if (type <= MV_I32)
            sum = sum * way > limit ? sum - way * range : sum;
        else if (type >= MV_I64S)
            sum = mv_narrowed(type, sum);
        least[l] = sum * sign < least[l] ? sum * sign : least[l];
    }
}

/* SciPy adds the first height in f64, and the others in the input's type. `sign` is -1 for the maximum. */
PLAIN_KERNEL(extreme_with_heights, 256)
(GLOBAL const f64 *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, GLOBAL const f64 *RESTRICT heights, int in_type, f64 sign) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const f64 *corner = in + mv_padded_row(pad, run) + FIRST_X;
        f64 least[RUN];
        EACH(l) least[l] = INFINITY;
        MV_WITH_ANY_TYPE(in_type, for (int k = 1; k < count; k++)
                                      lift(least, corner + offsets[k], STEP, KNOWN, heights[k], sign))
        EACH_INSIDE(l) {
            const f64 first = mv_narrowed(in_type, corner[offsets[0] + l * STEP]) + heights[0];
            const f64 other = in_type == MV_F32S ? (f32)least[l] : least[l];
            mv_set_element(out, type, RESULT_AT(l), other < first * sign ? other * sign : first);
        }
    }
}
