// variants: T=u8|u16|u32|f32|f64
/* The median of any window, by bisection on its value: count the keys below a guess, and halve the
 * range. It reads a copy of the keys that is padded along x and y, so its loops know no border. */
#include "ops/common/border_index.h"
#include "ops/common/frame.h"
#include "ops/common/keys.inc"
#include "ops/median/search_shape.h"

#define ROWS MV_SEARCH_ROWS
#define BINS 256

/* Plane nz of the copy holds the constant. */
KERNEL(pad_keys, 256)
(GLOBAL const BITS *RESTRICT in, GLOBAL BITS *RESTRICT keys, const mv_frame frame,
 const mv_search_shape shape, u64 outside, u64 flip) {
    if (VOXEL_X >= shape.width || VOXEL_Y >= shape.height)
        return;
    const int x = mv_border_index(VOXEL_X - shape.rx, frame.nx, frame.border);
    const int y = mv_border_index(VOXEL_Y - shape.ry, frame.ny, frame.border), z = VOXEL_Z;
    const KEY bits = (x | y) < 0 || z == frame.nz ? (KEY)outside : in[((i64)z * frame.ny + y) * frame.nx + x];
    keys[((i64)z * shape.height + VOXEL_Y) * shape.width + VOXEL_X] = (BITS)key_of(bits, (KEY)flip);
}

/* Where the window of this thread's output in row y starts, dz planes from its own. */
DEVICE GLOBAL const BITS *window_row(GLOBAL const BITS *keys, const mv_frame frame,
                                     const mv_search_shape shape, int y, int dz) {
    const int z = mv_border_index(VOXEL_Z + frame.shift + dz, frame.nz, frame.border);
    return keys + ((i64)(z < 0 ? frame.nz : z) * shape.height + y) * shape.width + VOXEL_X;
}

/* The least key in the windows of some rows, and in `range` how far the greatest is above it. */
DEVICE KEY find_range(GLOBAL const BITS *keys, const mv_frame frame, const mv_search_shape shape, int y,
                      int rows, KEY *range) {
    KEY least = ~(KEY)0, most = 0;
    for (int k = -shape.rz; k <= shape.rz; k++) {
        GLOBAL const BITS *line = window_row(keys, frame, shape, y, k);
        for (int j = 0; j < 2 * shape.ry + rows; j++, line += shape.width)
            for (int i = 0; i <= 2 * shape.rx; i++) {
                least = min(least, (KEY)line[i]);
                most = max(most, (KEY)line[i]);
            }
    }
    *range = most - least;
    return least;
}

#if BYTES(T) <= 2
/* Finds the medians' first eight bits, from a histogram that gains and loses one row of the window at each
 * step. Writes the least key that each can be, and how many bits are left to the search. */
KERNEL(median_slide, MV_SLIDE_THREADS)
(GLOBAL const BITS *RESTRICT keys, GLOBAL BITS *RESTRICT out, GLOBAL u8 *RESTRICT bits_left,
 const mv_frame frame, const mv_search_shape shape) {
    SHARED u16 histograms[BINS * MV_SLIDE_THREADS];
    LOCAL u16 *own = histograms + THREAD_X % 32 * 2 + THREAD_X / 32; /* a bank to itself within its warp */
#define COUNT(bin) own[(bin)*MV_SLIDE_THREADS]
    const int first = GROUP_Y * MV_SLIDE_ROWS, end = min(first + MV_SLIDE_ROWS, frame.ny);
    if (VOXEL_X >= frame.nx)
        return;
    KEY range = BINS - 1;
    const KEY least = BYTES(T) == 1 ? 0 : find_range(keys, frame, shape, first, end - first, &range);
    const int shift = 24 - (int)clz(range | (BINS - 1));
    bits_left[((i64)VOXEL_Z * shape.slides + GROUP_Y) * frame.nx + VOXEL_X] = (u8)shift;
    for (int bin = 0; bin < BINS; bin++)
        COUNT(bin) = 0;
    int bin = 0, below = 0;
    for (int y = first - 2 * shape.ry; y < end; y++) {
        const int loses = y > first, back = loses * (2 * shape.ry + 1) * shape.width;
        for (int k = -shape.rz; k <= shape.rz; k++) {
            GLOBAL const BITS *line = window_row(keys, frame, shape, y + 2 * shape.ry, k);
            for (int i = 0; i <= 2 * shape.rx; i++) {
                const int gained = (int)(line[i] - least) >> shift,
                          lost = (int)(line[i - back] - least) >> shift;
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
        out[((i64)VOXEL_Z * frame.ny + y) * frame.nx + VOXEL_X] = (BITS)(least + ((KEY)bin << shift));
    }
}
#endif

/* Each key that a thread loads is counted for all its rows. `bits_left` is NULL unless median_slide has run.
 */
KERNEL(median_search, 256)
(GLOBAL const BITS *RESTRICT keys, GLOBAL BITS *RESTRICT out, GLOBAL const u8 *RESTRICT bits_left,
 const mv_frame frame, const mv_search_shape shape, u64 flip) {
    const int y = VOXEL_Y * ROWS;
    if (VOXEL_X >= frame.nx || y >= frame.ny)
        return;
    out += ((i64)VOXEL_Z * frame.ny + y) * frame.nx + VOXEL_X;
    KEY range, medians[ROWS];
    const KEY least = bits_left ? 0 : find_range(keys, frame, shape, y, ROWS, &range);
    if (bits_left)
        range =
            ((KEY)1 << bits_left[((i64)VOXEL_Z * shape.slides + y / MV_SLIDE_ROWS) * frame.nx + VOXEL_X]) - 1;
    UNROLL
    for (int row = 0; row < ROWS; row++)
        medians[row] = bits_left && y + row < frame.ny ? out[row * frame.nx] : least;
    for (; range; range /= 2) {
        const KEY step = range - range / 2;
        int below[ROWS] = {0};
        for (int k = -shape.rz; k <= shape.rz; k++) {
            GLOBAL const BITS *line = window_row(keys, frame, shape, y, k);
            for (int j = 0; j < 2 * shape.ry + ROWS; j++, line += shape.width) {
                int counts[ROWS] = {0};
                for (int i = 0; i <= 2 * shape.rx; i++) {
                    const KEY key = line[i];
                    UNROLL
                    for (int row = 0; row < ROWS; row++)
                        counts[row] += key < medians[row] + step;
                }
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    below[row] += j >= row && j <= row + 2 * shape.ry ? counts[row] : 0;
            }
        }
        UNROLL
        for (int row = 0; row < ROWS; row++)
            medians[row] += below[row] <= shape.rank ? step : 0;
    }
    UNROLL
    for (int row = 0; row < ROWS; row++)
        if (y + row < frame.ny)
            out[row * frame.nx] = (BITS)bits_of(medians[row], (KEY)flip);
}
