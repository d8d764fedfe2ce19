/* The median of bytes, from a histogram that gains and loses one row of the window at each step along y. */
#include "ops/median/slide_shape.h"

#define BINS 256
#define COUNT(bin) own[(bin)*MV_SLIDE_THREADS]

/* `padded` has the whole halo. `flip` turns a voxel into its bin. */
KERNEL(median_slide, MV_SLIDE_THREADS)
(GLOBAL const u8 *RESTRICT padded, GLOBAL u8 *RESTRICT out, const mv_slide_shape shape, int flip) {
    SHARED u16 histograms[BINS * MV_SLIDE_THREADS];
    LOCAL u16 *own = histograms + THREAD_X % 32 * 2 + THREAD_X / 32; /* a bank to itself within its warp */
    const int x = (int)ITEM, first = GROUP_Y * MV_SLIDE_ROWS, end = min(first + MV_SLIDE_ROWS, shape.ny);
    const int width = shape.nx + 2 * shape.rx, height = shape.ny + 2 * shape.ry;
    if (x >= shape.nx)
        return;
    for (int bin = 0; bin < BINS; bin++)
        COUNT(bin) = 0;
    int bin = 0, below = 0;
    for (int y = first - 2 * shape.ry; y < end; y++) {
        const int loses = y > first, back = loses * (2 * shape.ry + 1) * width;
        for (int k = 0; k <= 2 * shape.rz; k++) {
            GLOBAL const u8 *line = padded + ((i64)(GROUP_Z + k) * height + y + 2 * shape.ry) * width + x;
            for (int i = 0; i <= 2 * shape.rx; i++) {
                const int gained = line[i] ^ flip, lost = line[i - back] ^ flip;
                COUNT(gained)++;
                COUNT(lost) -= loses;
                below += (gained < bin) - (lost < bin) * loses;
            }
        }
        if (y < first)
            continue;
        while (below > shape.rank)
            below -= COUNT(--bin);
        while (below + COUNT(bin) <= shape.rank)
            below += COUNT(bin++);
        out[((i64)GROUP_Z * shape.ny + y) * shape.nx + x] = (u8)(bin ^ flip);
    }
}
