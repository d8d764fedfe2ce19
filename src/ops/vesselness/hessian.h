/* What vesselness.c tells vesselness.cl. The rows of its arrays repeat their last voxel up to `pitch`. */
#ifndef MV_OPS_HESSIAN_H
#define MV_OPS_HESSIAN_H

#define MV_WIDEST_HESSIAN 256 /* of a radius */
/* The pass along z gives three rows for each, and a gap that spreads them over the cache's sets. */
#define MV_TRIPLE_PITCH(pass) (3 * (i64)(pass).pitch + 16)

typedef struct mv_hessian_pass {
    int nx, ny, nz;
    int pitch;         /* a multiple of 64 */
    int first, planes; /* of this chunk */
    int radius[3];
    int taps[3];  /* where each axis has its weights: three for each distance, by their order */
    float sign;   /* -1 for dark tubes */
    float gain;   /* 1 / (2 contrast^2) */
    int is_first; /* of the scales */
} mv_hessian_pass;

#endif
