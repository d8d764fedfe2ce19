/* A weighted sum of up to 3x3x3 elements. A thread walks along z with a few rows' sums for three planes in
 * registers, so each sum still takes its terms in SciPy's order. */
#include "ops/arrays/cube.h"
#include "ops/arrays/elements.h"

#define ROWS MV_CUBE_ROWS
#define EACH(i, count)                                                                                       \
    UNROLL                                                                                                   \
    for (int i = 0; i < (count); i++)

KERNEL_DENSE(weigh_cube, 128, 4)(GLOBAL const u8 *RESTRICT in, GLOBAL u8 *RESTRICT out, const mv_cube cube) {
    const int nx = cube.size[0], ny = cube.size[1], nz = cube.size[2];
    const int band = GROUP_X / cube.across, layer = band / cube.down, volume = layer / cube.layers;
    const int x = (GROUP_X - band * cube.across) * 32 + THREAD_X % 32;
    const int y = ((band - layer * cube.down) * 4 + THREAD_X / 32) * ROWS;
    const int first = (layer - volume * cube.layers) * cube.depth, end = min(first + cube.depth, nz);
    if (x >= nx || y >= ny)
        return;
    int columns[3], rows[ROWS + 2];
    u32 outside = 0; /* a bit for each column, and then for each row */
    EACH(i, 3) {
        const int index = mv_array_index(x + i - cube.before[0], nx, cube.border[0]);
        columns[i] = max(index, 0);
        outside |= (u32)(index < 0) << i;
    }
    EACH(j, ROWS + 2) {
        const int index = mv_array_index(y + j - cube.before[1], ny, cube.border[1]);
        rows[j] = max(index, 0) * nx;
        outside |= (u32)(index < 0) << (3 + j);
    }
    /* A flat window has its weights in the last plane. */
    const int lag = cube.counted << 14 ? 2 : 0;
    f64 sums[3][ROWS] = {{0}};
    for (int z = first - lag; z < end; z++) {
        const int source = mv_array_index(z + 2 - cube.before[2], nz, cube.border[2]);
        const int plane = (volume * nz + max(source, 0)) * ny * nx;
        f64 values[ROWS + 2][3];
        MV_WITH_ANY_TYPE(cube.in_type, EACH(j, ROWS + 2) EACH(i, 3) values[j][i] =
                                           mv_element(in, KNOWN, (u32)(plane + rows[j] + columns[i])))
        if (outside || source < 0)
            EACH(j, ROWS + 2)
        EACH(i, 3) values[j][i] = source < 0 || outside & (1 << i | 8 << j) ? cube.value : values[j][i];
        EACH(row, ROWS) sums[2][row] = sums[1][row], sums[1][row] = sums[0][row], sums[0][row] = 0;
#define ADD(k) EACH(row, ROWS) sums[k / 9][row] += cube.weights[k] * values[row + k / 3 % 3][k % 3]
        if (cube.counted == (1 << 27) - 1) {
            EACH(k, 27) ADD(k);
        } else {
            EACH(k, 27) if (cube.counted >> k & 1) ADD(k);
        }
        const u32 target = (u32)(((volume * nz + z) * ny + y) * nx + x);
        if (z >= first)
            MV_WITH_ANY_TYPE(cube.out_type, EACH(row, ROWS) if (y + row < ny) mv_set_element(
                                                out, KNOWN, target + (u32)(row * nx), sums[2][row]))
    }
}
