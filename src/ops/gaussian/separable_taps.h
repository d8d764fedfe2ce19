/* What separable.c tells separable.cl. */
#ifndef MV_OPS_SEPARABLE_TAPS_H
#define MV_OPS_SEPARABLE_TAPS_H

typedef struct mv_separable_taps {
    int rx, ry, rz;
    float x[17], y[17]; /* from the centre out */
    float z[17];        /* from end to end */
} mv_separable_taps;

#endif
