#include "registration/grid.h"
#include "registration/group_sums.inc"

/* The sum of the second differences along the axes. */
DEVICE f32 bend(GLOBAL const f32 *RESTRICT voxel, mv_size size, int x, int y, int z) {
    const int down = (y > 0 && y + 1 < size.y) * size.x, deep = (z > 0 && z + 1 < size.z) * size.x * size.y;
    f32 across = 0;
    if (x > 0 && x + 1 < size.x)
        across = voxel[1] + voxel[-1] - 2 * *voxel;
    return across + (voxel[down] + voxel[-down] + voxel[deep] + voxel[-deep] - 4 * *voxel);
}

/* Displacements in millimetres: `of_place` of the voxel, and `of_shift` of its shift in fixed voxels. The
 * shifts first lose `sharpening` times their bend. */
PLAIN_KERNEL(write_displacements, 256)
(GLOBAL const f32 *RESTRICT ux, GLOBAL const f32 *RESTRICT uy, GLOBAL const f32 *RESTRICT uz,
 GLOBAL f32 *RESTRICT out, mv_size size, int components, mv_map of_place, mv_map of_shift, f32 sharpening) {
    FOR_VOXELS (x, y, z, size.x, size.y) {
        const int i = (z * size.y + y) * size.x + x;
        const f32 a = ux[i] - sharpening * bend(ux + i, size, x, y, z),
                  b = uy[i] - sharpening * bend(uy + i, size, x, y, z);
        const f32 c = uz[i] - sharpening * bend(uz + i, size, x, y, z);
        UNROLL
        for (int k = 0; k < 3; k++)
            if (k < components)
                out[(i64)k * size.z * size.y * size.x + i] =
                    MV_MAPPED(of_place, k, (f32)x, (f32)y, (f32)z) + MV_TURNED(of_shift, k, a, b, c);
    }
}

#define MOST_NEWTON_STEPS 24
#define CLOSE_ENOUGH 2e-3F /* voxels */

/* Moves `shift` to where s + u(q + s) = 0 by Newton's method, and gives how far it still misses. A step that
 * does not come closer is halved. Unless it starts near the answer, the first slope would mislead. */
DEVICE f32 solve(GLOBAL const f32 *RESTRICT ux, GLOBAL const f32 *RESTRICT uy, GLOBAL const f32 *RESTRICT uz,
                 mv_size size, const f32 q[3], bool is_near, f32 shift[3]) {
    f32 step[3] = {0, 0, 0}, least = 1e30F;
    for (int turn = 0; turn < MOST_NEWTON_STEPS; turn++) {
        const f32 at[3] = {q[0] + shift[0] + step[0], q[1] + shift[1] + step[1], q[2] + shift[2] + step[2]};
        const mv_corners corners = mv_corners_at(size, at[0], at[1], at[2]);
        f32 j[3][3];
        const f32 miss[3] = {shift[0] + step[0] + mv_value_and_slope(ux, corners, j[0]),
                             shift[1] + step[1] + mv_value_and_slope(uy, corners, j[1]),
                             shift[2] + step[2] + mv_value_and_slope(uz, corners, j[2])};
        const f32 squared = miss[0] * miss[0] + miss[1] * miss[1] + miss[2] * miss[2];
        if (squared >= least) {
            for (int k = 0; k < 3; k++)
                step[k] *= 0.5F;
            continue;
        }
        least = squared;
        for (int k = 0; k < 3; k++)
            shift[k] += step[k];
        if (least <= CLOSE_ENOUGH * CLOSE_ENOUGH)
            break;
        const int ends[3] = {size.x - 1, size.y - 1, size.z - 1};
        UNROLL
        for (int k = 0; k < 9; k++) /* beyond the grid the field stays as it is */
            j[k / 3][k % 3] = (at[k % 3] >= 0 && at[k % 3] <= (f32)ends[k % 3] ? j[k / 3][k % 3] : 0) +
                              (k % 4 == 0 ? 1.0F : 0.0F);
        const f32 determinant = MV_DETERMINANT(j);
        UNROLL
        for (int k = 0; k < 3; k++)
            step[k] =
                determinant > 0.02F && (turn || is_near) ? -MV_SOLVED(j, miss, k) / determinant : -miss[k];
    }
    return sqrt(least);
}

/* The shift of each moving voxel, which the linear map takes back to q. A thread goes down `rows` rows, and
 * starts each voxel where the two before it point. */
PLAIN_KERNEL(invert, 256)
(GLOBAL const f32 *RESTRICT ux, GLOBAL const f32 *RESTRICT uy, GLOBAL const f32 *RESTRICT uz,
 GLOBAL f32 *RESTRICT vx, GLOBAL f32 *RESTRICT vy, GLOBAL f32 *RESTRICT vz, GLOBAL f32 *RESTRICT misses,
 mv_size size, mv_size fixed_size, mv_map to_fixed, int rows) {
    FOR_VOXELS (x, band, z, size.x, (size.y + rows - 1) / rows) {
        f32 q[3], shift[3], last[3] = {0, 0, 0}, trend[3] = {0, 0, 0};
        bool is_near = false;
        for (int y = band * rows; y < min((band + 1) * rows, size.y); y++) {
            for (int k = 0; k < 3; k++) {
                q[k] = MV_MAPPED(to_fixed, k, (f32)x, (f32)y, (f32)z);
                shift[k] = last[k] + trend[k];
            }
            const int i = (z * size.y + y) * size.x + x;
            misses[i] = solve(ux, uy, uz, fixed_size, q, is_near, shift);
            vx[i] = shift[0];
            vy[i] = shift[1];
            vz[i] = shift[2];
            for (int k = 0; k < 3; k++) {
                trend[k] = is_near ? shift[k] - last[k] : 0;
                last[k] = shift[k];
            }
            is_near = true;
        }
    }
}

/* For each group, over the voxels with content: their number, how many values are not above `low`, and the
 * sums of the others' values, or logarithms, and of their squares. */
PLAIN_KERNEL(sum_values, 128)
(GLOBAL const f32 *RESTRICT values, GLOBAL const f32 *RESTRICT content, GLOBAL f32 *RESTRICT results,
 i64 count, int share, f32 low, int takes_logarithms) {
    SHARED f32 scratch[4 * 128];
    const i64 first = (i64)GROUP_X * share;
    f32 sums[4] = {0, 0, 0, 0};
    FOR_ALL (i, (int)min(count - first, (i64)share))
        if (content[first + i] > 0) {
            const f32 value = values[first + i], term = !(value > low)     ? 0
                                                        : takes_logarithms ? log(value)
                                                                           : value;
            sums[0] += 1;
            sums[1] += value > low ? 0.0F : 1.0F;
            sums[2] += term;
            sums[3] += term * term;
        }
    sum_over_group(sums, 4, scratch, results + 4 * GROUP_X);
}
