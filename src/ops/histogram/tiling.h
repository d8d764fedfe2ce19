/* What clahe.c tells clahe.cl. */
#ifndef MV_OPS_TILING_H
#define MV_OPS_TILING_H

enum { MV_CLAHE_TOP = 16383 }; /* the greatest grey level */

typedef struct mv_tiling {
    int size[3], tile[3], tiles[3];
    int bins, bin_width, limit;
    float low, scale; /* from values to 16 bits, through which scikit-image rounds them */
} mv_tiling;

#endif
