/* What median.c tells median_slide.cl. */
#ifndef MV_OPS_SLIDE_SHAPE_H
#define MV_OPS_SLIDE_SHAPE_H

#define MV_SLIDE_ROWS 64 /* the outputs of one thread */
#define MV_SLIDE_THREADS 64

typedef struct mv_slide_shape {
    int nx, ny, rx, ry, rz, rank;
} mv_slide_shape;

#endif
