/* What a displacement field or a cubic B-spline does to a point, and undoing it, for C and for kernels. A
 * place is in the grid's own voxels, as the float type REAL. */
#include "ops/resample/vector_grid.h"

#define MOST_NEWTON_STEPS 40
#define FAR_OFF 0.01F /* voxels */

/* As in ITK, nothing moves beyond a field's voxels, or where a spline lacks coefficients. */
DEVICE REAL reach_below(bool is_spline) {
    return is_spline ? 1 : (REAL)-0.5;
}

DEVICE REAL reach_above(int size, bool is_spline) {
    return (REAL)(size - 1) - reach_below(is_spline);
}

DEVICE bool is_reached(const mv_vector_grid *grid, const REAL place[3], bool is_spline) {
    bool reached = true;
    UNROLL
    for (int axis = 0; axis < 3; axis++)
        reached &= axis >= grid->components || (place[axis] >= reach_below(is_spline) &&
                                                place[axis] <= reach_above(grid->size[axis], is_spline));
    return reached;
}

/* Gives the first of two voxels, or four, along an axis: their weights, and how those change with the place.
 */
DEVICE int vector_taps(REAL place, int size, bool is_spline, REAL weights[4], REAL slopes[4]) {
    const REAL last = (REAL)(size - 1), inside = place > 0 ? (place < last ? place : last) : 0;
    const int most = size - 2 - is_spline, below = (int)inside < most ? (int)inside : most;
    const REAL t = inside - (REAL)below, u = 1 - t;
    weights[0] = is_spline ? u * u * u / 6 : u;
    weights[1] = is_spline ? (4 + t * t * (3 * t - 6)) / 6 : t;
    weights[2] = (4 + u * u * (3 * u - 6)) / 6;
    weights[3] = t * t * t / 6;
    slopes[0] = is_spline ? -u * u / 2 : -1;
    slopes[1] = is_spline ? t * (3 * t - 4) / 2 : 1;
    slopes[2] = -u * (3 * u - 4) / 2;
    slopes[3] = t * t / 2;
    return below - is_spline;
}

/* The displacement in millimetres at a place that is reached, and its slope along each axis. */
DEVICE void vector_at(GLOBAL const f32 *RESTRICT vectors, const mv_vector_grid *grid, const REAL place[3],
                      bool is_spline, REAL mm[3], REAL slope[3][3]) {
    const int taps = is_spline ? 4 : 2;
    REAL weights[3][4], slopes[3][4];
    i64 strides[3], volume = 1;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int size = grid->size[axis];
        strides[axis] = size > 1 ? volume : 0;
        vectors += strides[axis] * vector_taps(size > 1 ? place[axis] : 1, size > 1 ? size : 4, is_spline,
                                               weights[axis], slopes[axis]);
        volume *= size;
    }
    UNROLL
    for (int component = 0; component < 3; component++) {
        mm[component] = slope[component][0] = slope[component][1] = slope[component][2] = 0;
        for (int k = 0; k < taps && component < grid->components; k++)
            for (int j = 0; j < taps; j++) {
                GLOBAL const f32 *row = vectors + component * volume + k * strides[2] + j * strides[1];
                REAL value = 0, rise = 0;
                UNROLL
                for (int i = 0; i < taps; i++) {
                    value += weights[0][i] * row[i * strides[0]];
                    rise += slopes[0][i] * row[i * strides[0]];
                }
                mm[component] += weights[1][j] * weights[2][k] * value;
                slope[component][0] += weights[1][j] * weights[2][k] * rise;
                slope[component][1] += slopes[1][j] * weights[2][k] * value;
                slope[component][2] += weights[1][j] * slopes[2][k] * value;
            }
    }
}

DEVICE void displace(GLOBAL const f32 *RESTRICT vectors, const mv_vector_grid *grid, const REAL place[3],
                     bool is_spline, REAL mm[3]) {
    REAL slope[3][3];
    mm[0] = mm[1] = mm[2] = 0;
    if (is_reached(grid, place, is_spline))
        vector_at(vectors, grid, place, is_spline, mm, slope);
}

/* The displacement to the point that lands on `target`. Newton's method searches within the grid, halving a
 * step that comes no closer. False if the grid moves the target away and nothing onto it. */
DEVICE bool displace_back(GLOBAL const f32 *RESTRICT vectors, const mv_vector_grid *grid,
                          const REAL target[3], bool is_spline, REAL close_enough, REAL mm[3]) {
    REAL best[3] = {target[0], target[1], target[2]}, step[3] = {0, 0, 0}, least = (REAL)1e30;
    mm[0] = mm[1] = mm[2] = 0;
    for (int turn = 0; turn < MOST_NEWTON_STEPS && least > close_enough * close_enough; turn++) {
        REAL at[3], there[3], slope[3][3], miss[3], jacobian[3][3], squared = 0, moved = 0;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const REAL low = reach_below(is_spline), high = reach_above(grid->size[axis], is_spline),
                       next = best[axis] + step[axis];
            at[axis] = axis >= grid->components ? next : next > low ? (next < high ? next : high) : low;
            moved += (at[axis] - best[axis]) * (at[axis] - best[axis]);
        }
        if (turn && moved < close_enough * close_enough / 64) /* it is held at a side */
            break;
        vector_at(vectors, grid, at, is_spline, there, slope);
        UNROLL
        for (int row = 0; row < 3; row++) {
            const f32 *into = grid->to_voxels[row];
            miss[row] = at[row] - target[row] + into[0] * there[0] + into[1] * there[1] + into[2] * there[2];
            squared += miss[row] * miss[row];
            UNROLL
            for (int axis = 0; axis < 3; axis++)
                jacobian[row][axis] = (REAL)(row == axis) + into[0] * slope[0][axis] +
                                      into[1] * slope[1][axis] + into[2] * slope[2][axis];
        }
        const bool is_closer = squared < least;
        const REAL determinant = MV_DETERMINANT(jacobian);
        least = is_closer ? squared : least;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            best[axis] = is_closer ? at[axis] : best[axis];
            mm[axis] = is_closer ? -there[axis] : mm[axis];
            step[axis] = !is_closer ? step[axis] / 2
                         : determinant * determinant > (REAL)1e-6
                             ? -MV_SOLVED(jacobian, miss, axis) / determinant
                             : -miss[axis];
        }
    }
    if (least < FAR_OFF * FAR_OFF)
        return true;
    if (is_reached(grid, target, is_spline))
        return false;
    mm[0] = mm[1] = mm[2] = 0;
    return true;
}
