/* What nearest.c tells nearest.cl. */
#ifndef MV_OPS_ARRAYS_NEAREST_SHAPE_H
#define MV_OPS_ARRAYS_NEAREST_SHAPE_H

typedef struct mv_nearest_shape {
    double spacing[3];
    int size[3];
    int axes;
} mv_nearest_shape;

#endif
