/* What nearest.c tells its kernels. */
#ifndef MV_OPS_ARRAYS_NEAREST_SHAPE_H
#define MV_OPS_ARRAYS_NEAREST_SHAPE_H

#ifndef MV_KERNEL_CODE
#include <math.h>
#endif

#include "device/qualifiers.h"

#define MV_ENVELOPE_FAN 8
#define MV_SURE_DISTANCE 512 /* below it, an f32 distance tells which whole number its square is */

typedef struct mv_nearest_shape {
    double spacing[3];
    int size[3];
    int axes;
} mv_nearest_shape;

/* SciPy's site then lies just before the first element, along the first axis. For two or three axes. */
DEVICE double mv_distance_without_zeros(mv_nearest_shape shape, int index) {
    const int row = index / shape.size[0], plane = row / shape.size[1];
    const double x = index % shape.size[0] * shape.spacing[0],
                 y = (row % shape.size[1] + (shape.axes == 2)) * shape.spacing[1],
                 z = (plane + (shape.axes == 3)) * shape.spacing[2];
    return sqrt(z * z + y * y + x * x);
}

#endif
