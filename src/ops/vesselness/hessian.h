/* What vesselness.c tells vesselness.cl. The rows of its arrays have a margin at each end that repeats the
 * border. */
#ifndef MV_OPS_HESSIAN_H
#define MV_OPS_HESSIAN_H

typedef struct mv_hessian_pass {
    int nx, ny, nz;
    int margin, pitch;
    int first, planes; /* of this chunk */
    int radius[3];
    int taps[3];  /* where each axis has its weights: three for each distance, by their order */
    float sign;   /* -1 for dark tubes */
    float gain;   /* 1 / (2 contrast^2) */
    int is_first; /* of the scales */
} mv_hessian_pass;

#endif
