/* Resamples one axis. The tables have `taps` entries for each place of the result, along x, y and z in turn.
 * After them, `index` marks the places that are outside. */
#include "ops/arrays/spline.h"

#define MARKS (index + (i64)(runs.nx + runs.ny + runs.nz) * how.taps)

#ifdef MV_KERNEL_CODE
#define EACH(l)                                                                                              \
    UNROLL                                                                                                   \
    for (int l = 0; l < MV_DEVICE_RUN; l++)

/* A thread's results share their place along the axis. They are in rows that follow one another if that is x,
 * and else a share of the inner elements apart. */
DEVICE void stretch_item(GLOBAL const u8 *RESTRICT in, GLOBAL u8 *RESTRICT out, mv_runs runs, mv_stretch how,
                         GLOBAL const int *RESTRICT index, GLOBAL const f64 *RESTRICT weights, u32 item) {
    const u32 places = how.axis == 2 ? runs.nz : how.axis ? runs.ny : runs.nx, inner = how.inner;
    const u32 share = (inner + MV_DEVICE_RUN - 1) / MV_DEVICE_RUN, row = item / share,
              part = item - row * share;
    const u32 band = row / places, place = row - band * places,
              outer = how.axis ? band : band * MV_DEVICE_RUN;
    const u32 target = (outer * places + place) * inner + part, target_step = how.axis ? share : places;
    const u32 end = how.axis ? (row + 1) * inner : (u32)runs.count;
    u32 sources[MV_DEVICE_RUN];
    f64 sums[MV_DEVICE_RUN];
    EACH(l) {
        sources[l] = outer * how.length * inner + part +
                     (target + l * target_step < end ? l : 0) * (how.axis ? share : how.length);
        sums[l] = 0;
    }
#define ADD_TAP(type, k)                                                                                     \
    {                                                                                                        \
        const int tap = (how.start + place) * how.taps + (k), source = index[tap];                           \
        EACH(l) {                                                                                            \
            const f64 value = mv_element(in, type, sources[l] + max(source, 0) * inner);                     \
            sums[l] = fma(source < 0 ? how.value : value, weights[tap], sums[l]);                            \
        }                                                                                                    \
    }
    if (how.taps == 4 && how.in_type == MV_F64S) {
        UNROLL
        for (int k = 0; k < 4; k++)
            ADD_TAP(MV_F64S, k)
    } else {
        MV_WITH_USUAL_TYPE(how.in_type, NO_UNROLL for (int k = 0; k < how.taps; k++) ADD_TAP(KNOWN, k))
    }
    EACH(l) if (target + l * target_step < end) {
        const u32 own = target + l * target_step;
        if (how.marks_outside) {
            const mv_run at = mv_run_at(runs, own);
            sums[l] =
                MARKS[at.x] | MARKS[runs.nx + at.y] | MARKS[runs.nx + runs.ny + at.z] ? how.value : sums[l];
        }
        mv_set_element(out, how.out_type == MV_F32S ? MV_F32S : MV_F64S, own, sums[l]);
    }
}
#else
#define BATCH 256

DEVICE void stretch_row(const u8 *in, int type, i64 row, const int *index, const f64 *weights, int taps,
                        int count, f64 value, f64 *sums) {
    for (int l = 0; l < count; l++) {
        f64 sum = 0;
        for (int k = l * taps; k < (l + 1) * taps; k++)
            sum += (index[k] < 0 ? value : mv_element(in, type, row + index[k])) * weights[k];
        sums[l] = sum;
    }
}

DEVICE void stretch_item(const u8 *RESTRICT in, u8 *RESTRICT out, mv_runs runs, mv_stretch how,
                         const int *RESTRICT index, const f64 *RESTRICT weights, u32 item) {
    const int axis = how.axis, taps = how.taps, in_type = how.in_type, length = how.length;
    const f64 value = how.value;
    for (mv_run run = mv_run_at(runs, item); run.x < run.end; run.x += BATCH) {
        const int count = min(BATCH, run.end - run.x);
        const i64 first = (i64)(how.start + (axis == 2 ? run.z : axis ? run.y : run.x)) * taps;
        f64 sums[BATCH];
        if (axis == 0) {
            const i64 row = (i64)(run.row / runs.nx) * length;
            if (taps == 4 && in_type == MV_F64S)
                stretch_row(in, MV_F64S, row, index + first, weights + first, 4, count, value, sums);
            else
                MV_WITH_USUAL_TYPE(in_type, stretch_row(in, KNOWN, row, index + first, weights + first, taps,
                                                        count, value, sums))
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
        if (how.marks_outside) {
            const int *marks = MARKS;
            const int row_is_outside = marks[runs.nx + run.y] | marks[runs.nx + runs.ny + run.z];
            for (int l = 0; l < count; l++)
                sums[l] = row_is_outside | marks[run.x + l] ? value : sums[l];
        }
        for (int l = 0; l < count && how.out_type == MV_F32S; l++)
            mv_set_element(out, MV_F32S, (i64)run.row + run.x + l, sums[l]);
        for (int l = 0; l < count && how.out_type == MV_F64S; l++)
            mv_set_element(out, MV_F64S, (i64)run.row + run.x + l, sums[l]);
    }
}
#endif

/* The result is of floats. */
PLAIN_KERNEL(stretch, 256)
(GLOBAL const u8 *RESTRICT in, GLOBAL u8 *RESTRICT out, mv_runs runs, mv_stretch how,
 GLOBAL const int *RESTRICT index, GLOBAL const f64 *RESTRICT weights, int items) {
    FOR_ITEMS (item, items)
        stretch_item(in, out, runs, how, index, weights, (u32)item);
}
