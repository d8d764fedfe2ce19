/* Making and combining affine maps. */
#ifndef MV_CORE_AFFINE_H
#define MV_CORE_AFFINE_H

#include <math.h>

#include "core/geometry.h"

/* clang-format off */
#define MV_IDENTITY ((mv_affine){{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}})
/* clang-format on */

/* About the vector, by its length in radians. */
static inline mv_affine mv_rotation(const double vector[3]) {
    const double angle = sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
    const double sine = angle > 1e-9 ? sin(angle) / angle : 1;
    const double rest = angle > 1e-6 ? (1 - cos(angle)) / angle / angle : 0.5;
    mv_affine turn = {0};
    for (int a = 0; a < 3; a++) {
        const int b = (a + 1) % 3, c = (a + 2) % 3;
        turn.m[a][a] = 1 - rest * (vector[b] * vector[b] + vector[c] * vector[c]);
        turn.m[a][b] = rest * vector[a] * vector[b] - sine * vector[c];
        turn.m[b][a] = rest * vector[a] * vector[b] + sine * vector[c];
    }
    return turn;
}

static inline mv_affine mv_rotation_about(int axis, double radians) {
    double vector[3] = {0};
    vector[axis] = radians;
    return mv_rotation(vector);
}

static inline mv_affine mv_translation(const double shift[3], double sign) {
    return (mv_affine){{{1, 0, 0, sign * shift[0]}, {0, 1, 0, sign * shift[1]}, {0, 0, 1, sign * shift[2]}}};
}

/* Of a map that is known to have one. */
static inline mv_affine mv_inverse(const mv_affine *map) {
    mv_affine inverse;
    mv_affine_invert(map, &inverse);
    return inverse;
}

static inline mv_affine mv_to_voxels(const mivox_geometry *geometry) {
    const mv_affine to_patient = mv_geometry_affine(geometry);
    return mv_inverse(&to_patient);
}

/* The three, in this order. */
static inline mv_affine mv_affine_chain(mv_affine first, mv_affine second, mv_affine third) {
    first = mv_affine_then(&first, &second);
    return mv_affine_then(&first, &third);
}

static inline mv_affine mv_affine_difference(mv_affine a, mv_affine b) {
    for (int i = 0; i < 12; i++)
        a.m[i / 4][i % 4] -= b.m[i / 4][i % 4];
    return a;
}

/* The middle of a grid, in millimetres. */
static inline void mv_grid_middle(const mivox_geometry *grid, double middle[3]) {
    const mv_affine affine = mv_geometry_affine(grid);
    for (int axis = 0; axis < 3; axis++)
        middle[axis] = (double)(grid->size[axis] - 1) / 2;
    mv_affine_apply(&affine, middle, middle);
}

#endif
