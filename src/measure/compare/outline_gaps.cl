#include "measure/compare/outlines.h"

#define FAR 0x1p126F

DEVICE f32 squared(int voxels, f32 spacing) {
    return (f32)voxels * spacing * ((f32)voxels * spacing);
}

typedef struct query {
    GLOBAL const u32 *ends, *others; /* from the label's first cell */
    int x, y, z;
    int low_y, low_z, height, depth; /* of the label's box */
} query;

/* The square of the way along x to the nearest voxel in a row of the box. A cell's voxels start where those
 * of the one before it end. Most rows only cross the surface twice, or lie in it, and need no search. */
DEVICE f32 along_row(const query *own, int y, int z, mv_outline_shape shape) {
    GLOBAL const u32 *cell = own->ends + (i64)(z - own->low_z) * own->height + (y - own->low_y);
    u32 first = cell[-1];
    const u32 count = *cell - first, wanted = (u32)((z * shape.ny + y) * shape.nx + own->x);
    if (!count)
        return FAR;
    int a = (int)(wanted - own->others[first]), b = (int)(own->others[first + count - 1] - wanted);
    if ((count > 2) & (a > 0) & (b > 0)) {
        if ((u32)(a + b) < count)
            return 0;
        for (u32 left = count - 1; left > 1; left -= left / 2)
            first += own->others[first + left / 2] <= wanted ? left / 2 : 0;
        a = (int)(wanted - own->others[first]), b = (int)(own->others[first + 1] - wanted);
    }
    return squared(min(max(a, -a), max(b, -b)), shape.spacing[0]);
}

/* Searches the whole box: planes to one side and the other in turns, and in each the rows outwards. */
DEVICE f32 search_box(const query *own, f32 least_x, f32 best, mv_outline_shape shape) {
    const int high_y = own->low_y + own->height - 1, high_z = own->low_z + own->depth - 1,
              near_y = clamp(own->y, own->low_y, high_y), near_z = clamp(own->z, own->low_z, high_z);
    for (int turn = 0, open = 3; open; turn++) {
        const int z = turn % 2 ? near_z + (turn + 1) / 2 : near_z - turn / 2;
        const f32 by_z = squared(z - own->z, shape.spacing[2]);
        if (z < own->low_z || z > high_z || by_z + least_x >= best) {
            open &= ~(1 << turn % 2);
            continue;
        }
        for (int way = -1; way <= 1; way += 2)
            for (int y = near_y + (way > 0); y >= own->low_y && y <= high_y; y += way) {
                const f32 by_row = by_z + squared(y - own->y, shape.spacing[1]);
                if (by_row + least_x >= best)
                    break;
                best = min(best, by_row + along_row(own, y, z, shape));
            }
    }
    return best;
}

/* Each surface voxel's distance to its label's surface in the other map, whose `boxes` go by the labels'
 * numbers. */
PLAIN_KERNEL(find_gaps, 256)
(GLOBAL const u32 *RESTRICT points, GLOBAL const u32 *RESTRICT numbers,
 GLOBAL const mv_label_box *RESTRICT boxes, GLOBAL const u32 *RESTRICT ends,
 GLOBAL const u32 *RESTRICT others, GLOBAL const mv_near_row *RESTRICT nearest, GLOBAL f32 *RESTRICT gaps,
 u32 count, mv_outline_shape shape) {
    FOR_ITEMS (i, (i64)count) {
        const mv_label_box box = boxes[numbers[i] - 1];
        const u32 row = points[i] / (u32)shape.nx, z = row / (u32)shape.ny;
        const query own = {ends + box.cells,
                           others,
                           (int)(points[i] - row * (u32)shape.nx),
                           (int)(row - z * (u32)shape.ny),
                           (int)z,
                           (int)~box.low[1],
                           (int)~box.low[2],
                           (int)mv_box_length(box, 1),
                           (int)mv_box_length(box, 2)};
        const f32 least_x =
            squared(own.x - clamp(own.x, (int)~box.low[0], (int)box.high[0]), shape.spacing[0]);
        f32 best = FAR;
        int next = 0;
        for (; next < MV_NEAR_ROWS && nearest[next].square + least_x < best; next++) {
            const int at_y = own.y + nearest[next].y, at_z = own.z + nearest[next].z;
            if (((u32)(at_y - own.low_y) < (u32)own.height) & ((u32)(at_z - own.low_z) < (u32)own.depth))
                best = min(best, nearest[next].square + along_row(&own, at_y, at_z, shape));
        }
        gaps[i] = sqrt(next < MV_NEAR_ROWS ? best : search_box(&own, least_x, best, shape));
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
