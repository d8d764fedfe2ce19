/* The parts of interpolation that go one axis at a time. */
#include "ops/arrays/spline.h"

#ifdef MV_KERNEL_CODE
#define SIDE_BY_SIDE 1
#define BATCH 1
#define EACH(l) for (int l = 0; l < 1; l++)
#else
#define SIDE_BY_SIDE 64
#define BATCH 256
#define EACH(l) INDEPENDENT for (i64 l = 0; l < width; l++)
#endif
#define AT(i) line[(i)*along + l * across]

/* Unser's recursive filter with one pole, forwards and backwards, on `width` lines at once. Each direction
 * starts from the sum over the border's extension, as far as that matters. */
DEVICE void filter_pole(GLOBAL f64 *line, i64 along, i64 across, int width, int n, int border, f64 z,
                        f64 gain, f64 z_end) {
    const int terms = min(n, 64);
    f64 state[SIDE_BY_SIDE], power = z;
    (void)width;
    EACH(l) state[l] = AT(0) * gain + (border == MV_BORDER_WRAP ? 0 : z_end * (AT(n - 1) * gain));
    for (int i = 1; i < min(terms, n - (border == MV_BORDER_MIRROR)); i++, power *= z)
        if (border == MV_BORDER_WRAP) {
            EACH(l) state[l] += power * (AT(n - i) * gain);
        } else if (i < n - 1) {
            EACH(l) state[l] += power * (AT(i) * gain + z_end * (AT(n - 1 - i) * gain));
        } else { /* SciPy's last term reads the sum so far, in place of the first element */
            EACH(l) state[l] += power * (AT(i) * gain + z_end * state[l]);
        }
    EACH(l) {
        AT(0) = state[l] = border == MV_BORDER_WRAP     ? state[l] / (1 - z_end)
                           : border == MV_BORDER_MIRROR ? state[l] / (1 - z_end * z_end)
                                                        : state[l] * (z / (1 - z_end * z_end)) + AT(0) * gain;
    }
#ifdef MV_KERNEL_CODE
#pragma unroll 8
#endif
    for (int i = 1; i < n; i++)
        EACH(l) AT(i) = state[l] = AT(i) * gain + z * state[l];
    power = z;
    for (int i = 0; i < min(terms, n - 1) && border == MV_BORDER_WRAP; i++, power *= z)
        EACH(l) state[l] += power * AT(i);
    EACH(l) {
        AT(n - 1) = state[l] = border == MV_BORDER_WRAP     ? state[l] * (z / (z_end - 1))
                               : border == MV_BORDER_MIRROR ? (z * AT(n - 2) + state[l]) * z / (z * z - 1)
                                                            : state[l] * (z / (z - 1));
    }
#ifdef MV_KERNEL_CODE
#pragma unroll 8
#endif
    for (int i = n - 2; i >= 0; i--)
        EACH(l) AT(i) = state[l] = z * (state[l] - AT(i));
}

/* The runs lie across the lines. `z_end` is the pole to the power of the length, less one for a mirror. */
PLAIN_KERNEL(filter_spline, 256)
(GLOBAL f64 *values, mv_runs runs, int stride, int n, int border, f64 z, f64 gain, f64 z_end) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        if (stride == 1)
            filter_pole(values + (i64)run.x * n, 1, n, run.end - run.x, n, border, z, gain, z_end);
        else
            filter_pole(values + (i64)run.row * n + run.x, stride, 1, run.end - run.x, n, border, z, gain,
                        z_end);
    }
}

DEVICE void stretch_row(GLOBAL const u8 *in, int type, i64 row, GLOBAL const int *index,
                        GLOBAL const f64 *weights, int taps, int count, f64 value, f64 *sums) {
    for (int l = 0; l < count; l++) {
        f64 sum = 0;
        for (int k = l * taps; k < (l + 1) * taps; k++)
            sum += (index[k] < 0 ? value : mv_element(in, type, row + index[k])) * weights[k];
        sums[l] = sum;
    }
}

/* Resamples one axis, from `length` elements. The tables have `taps` entries for each place of the result,
 * along x, y and z in turn, and this axis begins at place `start`. After them, `index` marks the places that
 * are outside. */
PLAIN_KERNEL(stretch, 256)
(GLOBAL const u8 *RESTRICT in, int in_type, GLOBAL u8 *RESTRICT out, int out_type, mv_runs runs, int axis,
 int length, int taps, GLOBAL const int *RESTRICT index, GLOBAL const f64 *RESTRICT weights, int start,
 f64 value, int marks_outside) {
    FOR_ITEMS (item, runs.count)
        for (mv_run run = mv_run_at(runs, item); run.x < run.end; run.x += BATCH) {
            const int count = BATCH == 1 ? 1 : min(BATCH, run.end - run.x);
            const i64 first = (i64)(start + (axis == 2 ? run.z : axis ? run.y : run.x)) * taps;
            f64 sums[BATCH];
            if (axis == 0) {
                const i64 row = (i64)(run.row / runs.nx) * length;
                if (taps == 4 && in_type == MV_F64S)
                    stretch_row(in, MV_F64S, row, index + first, weights + first, 4, count, value, sums);
                else
                    MV_WITH_USUAL_TYPE(in_type, stretch_row(in, KNOWN, row, index + first, weights + first,
                                                            taps, count, value, sums))
            }
            for (int l = 0; l < count && axis; l++)
                sums[l] = 0;
            for (int k = 0; k < taps && axis; k++) {
                const int source = index[first + k];
                const f64 weight = weights[first + k];
                const i64 row = axis == 2 ? ((i64)run.volume * length + source) * runs.ny + run.y
                                          : ((i64)run.volume * runs.nz + run.z) * length + source;
                if (source < 0)
                    for (int l = 0; l < count; l++)
                        sums[l] += value * weight;
                else
                    MV_WITH_TYPE(in_type, for (int l = 0; l < count; l++) sums[l] +=
                                          mv_element(in, KNOWN, row * runs.nx + run.x + l) * weight)
            }
            if (marks_outside) {
                GLOBAL const int *marks = index + (i64)(runs.nx + runs.ny + runs.nz) * taps;
                const int row_is_outside = marks[runs.nx + run.y] | marks[runs.nx + runs.ny + run.z];
                for (int l = 0; l < count; l++)
                    sums[l] = row_is_outside | marks[run.x + l] ? value : sums[l];
            }
            MV_WITH_TYPE(out_type, for (int l = 0; l < count; l++)
                                       mv_set_rounded(out, KNOWN, (i64)run.row + run.x + l, sums[l]))
        }
}
