/* What correlate.c tells correlate.cl. */
#ifndef MV_OPS_CORRELATE_SHAPE_H
#define MV_OPS_CORRELATE_SHAPE_H

/* A thread makes a run of outputs. Each line of weights is padded with zeros to a multiple of it. */
#define MV_RUN 16
#define MV_ROWS_TILE_X 128
#define MV_ROWS_TILE_Y(bytes) (128 / (bytes))

#define MV_PATCH_TILE_X 64
#define MV_PATCH_TILE_Y 32
#define MV_PATCH_TAPS(bytes) (128 / (bytes))

typedef struct mv_correlation {
    int nx, ny, nz, out_ny;
    int taps_x, taps_y, taps_z;
    int from_x, from_y, from_z; /* the first tap of output (0, 0, 0) */
    int border;
} mv_correlation;

#endif
