#include "measure/compare/outlines.h"

DEVICE f32 squared(int voxels, f32 spacing) {
    return (f32)voxels * spacing * ((f32)voxels * spacing);
}

/* Each surface voxel's distance to its label's surface in the other map, whose `boxes` go by the labels'
 * numbers. A cell's voxels start where those of the one before it end. */
PLAIN_KERNEL(find_gaps, 256)
(GLOBAL const u32 *RESTRICT points, GLOBAL const u32 *RESTRICT numbers,
 GLOBAL const mv_label_box *RESTRICT boxes, GLOBAL const u32 *RESTRICT ends,
 GLOBAL const u32 *RESTRICT others, GLOBAL f32 *RESTRICT gaps, u32 count, mv_outline_shape shape) {
    FOR_ITEMS (i, (i64)count) {
        const mv_label_box box = boxes[numbers[i] - 1];
        const u32 row = points[i] / (u32)shape.nx;
        const int x = (int)(points[i] - row * (u32)shape.nx), z = (int)(row / (u32)shape.ny),
                  y = (int)row - z * shape.ny;
        const int low_y = (int)~box.low[1], high_y = (int)box.high[1], low_z = (int)~box.low[2],
                  high_z = (int)box.high[2], near_y = clamp(y, low_y, high_y),
                  near_z = clamp(z, low_z, high_z);
        const f32 least_x = squared(x - clamp(x, (int)~box.low[0], (int)box.high[0]), shape.spacing[0]);
        f32 best = 0x1p127F;
        for (int turn = 0, open = 3; open; turn++) { /* planes, to one side and the other in turns */
            const int at_z = turn % 2 ? near_z + (turn + 1) / 2 : near_z - turn / 2;
            const f32 by_z = squared(at_z - z, shape.spacing[2]);
            if (at_z < low_z || at_z > high_z || by_z + least_x >= best) {
                open &= ~(1 << turn % 2);
                continue;
            }
            GLOBAL const u32 *plane = ends + box.cells + (i64)(at_z - low_z) * (high_y - low_y + 1);
            for (int way = -1; way <= 1; way += 2)
                for (int at_y = near_y + (way > 0); at_y >= low_y && at_y <= high_y; at_y += way) {
                    const f32 by_row = by_z + squared(at_y - y, shape.spacing[1]);
                    if (by_row + least_x >= best)
                        break;
                    u32 first = plane[at_y - low_y - 1];
                    const u32 end = plane[at_y - low_y],
                              wanted = (u32)((at_z * shape.ny + at_y) * shape.nx + x);
                    if (first == end)
                        continue;
                    for (u32 left = end - first; left > 1; left -= left / 2)
                        first += others[first + left / 2] <= wanted ? left / 2 : 0;
                    const f32 a = squared((int)(others[first] - wanted), shape.spacing[0]),
                              b = squared((int)(others[min(first + 1, end - 1)] - wanted), shape.spacing[0]);
                    best = min(best, by_row + min(a, b));
                }
        }
        gaps[i] = sqrt(best);
    }
}

/* For each span of cells: the sum of its gaps, how many are within the tolerance, and their count. */
PLAIN_KERNEL(sum_cells, 256)
(GLOBAL const u32 *RESTRICT ends, GLOBAL const f32 *RESTRICT gaps, GLOBAL const u32 *RESTRICT firsts,
 GLOBAL f32 *RESTRICT sums, u32 count, f32 tolerance) {
    FOR_ITEMS (span, (i64)count) {
        f32 sum = 0, excess = 0;
        u32 within = 0;
        const u32 first = ends[firsts[span] - 1], end = ends[firsts[span + 1] - 1];
        for (u32 i = first; i < end; i++) {
            const f32 corrected = gaps[i] - excess, total = sum + corrected;
            excess = (total - sum) - corrected;
            sum = total;
            within += gaps[i] <= tolerance;
        }
        sums[3 * span] = sum;
        sums[3 * span + 1] = (f32)within;
        sums[3 * span + 2] = (f32)(end - first);
    }
}
