/* What median.c tells median_search.cl. */
#ifndef MV_OPS_SEARCH_SHAPE_H
#define MV_OPS_SEARCH_SHAPE_H

/* The outputs of one thread, one under the other, in the search and in the sliding histogram. */
#define MV_SEARCH_ROWS 4
#define MV_SLIDE_ROWS 64
#define MV_SLIDE_THREADS 64

typedef struct mv_search_shape {
    int rx, ry, rz, rank;
    int width, height; /* of the padded copy */
    int slides;        /* down a plane */
} mv_search_shape;

#endif
