/* What kernels are told of a field or a spline, and of their place in a chain. */
#ifndef MV_OPS_VECTOR_GRID_H
#define MV_OPS_VECTOR_GRID_H

#include "device/qualifiers.h"

typedef struct mv_map {
    f32 m[3][4];
} mv_map;

#define MV_TURNED(map, row, x, y, z) ((map).m[row][0] * (x) + (map).m[row][1] * (y) + (map).m[row][2] * (z))
#define MV_MAPPED(map, row, x, y, z) (MV_TURNED(map, row, x, y, z) + (map).m[row][3])

/* Cramer's rule for an array of 3 x 3: MV_SOLVED is one unknown times the determinant. */
#define MV_COFACTOR(a, r, c)                                                                                 \
    (a[(r + 1) % 3][(c + 1) % 3] * a[(r + 2) % 3][(c + 2) % 3] -                                             \
     a[(r + 1) % 3][(c + 2) % 3] * a[(r + 2) % 3][(c + 1) % 3])
#define MV_DETERMINANT(a)                                                                                    \
    (a[0][0] * MV_COFACTOR(a, 0, 0) + a[0][1] * MV_COFACTOR(a, 0, 1) + a[0][2] * MV_COFACTOR(a, 0, 2))
#define MV_SOLVED(a, b, k)                                                                                   \
    (MV_COFACTOR(a, 0, k) * b[0] + MV_COFACTOR(a, 1, k) * b[1] + MV_COFACTOR(a, 2, k) * b[2])

typedef struct mv_vector_grid {
    int size[3];
    int components;      /* 2 for the field of a 2D image, which moves every plane alike */
    f32 to_voxels[3][3]; /* from a displacement to a shift along its axes */
} mv_vector_grid;

#endif
