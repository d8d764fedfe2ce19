/* Smoothing along x within group memory. The kernel defines OUT, THREADS and HALO, and its tile: TILE_ROWS
 * rows, PITCH apart, that give TILE_X outputs each. */
#include "ops/gaussian/separable_taps.h"

#define RUN (16 / BYTES(OUT)) /* the outputs of one thread along x */
DEFINE_PACK(run, OUT, RUN);
typedef MV_SEPARABLE_TAPS(OUT) line_taps;

/* Smooths `count` neighbours, whose values start HALO before the first. */
#define SMOOTH(sums, values, count, weights, radius)                                                         \
    UNROLL                                                                                                   \
    for (int i = 0; i < (count); i++)                                                                        \
        sums[i] = weights[0] * values[HALO + i];                                                             \
    UNROLL                                                                                                   \
    for (int k = 1; k <= HALO; k++)                                                                          \
        if (k <= (radius)) {                                                                                 \
            UNROLL                                                                                           \
            for (int i = 0; i < (count); i++)                                                                \
                sums[i] =                                                                                    \
                    fma(weights[k], values[HALO + i - k], fma(weights[k], values[HALO + i + k], sums[i]));   \
        }

DEVICE void smooth_rows(LOCAL OUT *smoothed, LOCAL const OUT *tile, const line_taps *taps, int radius) {
    const int x = THREAD_X % (TILE_X / RUN) * RUN;
    UNROLL
    for (int top = 0; top < TILE_ROWS; top += RUN * THREADS / TILE_X) {
        const int y = top + THREAD_X / (TILE_X / RUN);
        if (top + RUN * THREADS / TILE_X > TILE_ROWS && y >= TILE_ROWS)
            break;
        OUT values[2 * HALO + RUN];
        UNROLL
        for (int i = 0; i < 2 * HALO + RUN; i += RUN) {
            const run some = *(LOCAL const run *)(tile + y * PITCH + x + i);
            UNROLL
            for (int j = 0; j < RUN; j++)
                values[i + j] = some.v[j];
        }
        run sums;
        SMOOTH(sums.v, values, RUN, taps->x, radius)
        *(LOCAL run *)(smoothed + y * TILE_X + x) = sums;
    }
}
