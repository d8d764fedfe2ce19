/* What separable.c tells its kernels. */
#ifndef MV_OPS_SEPARABLE_TAPS_H
#define MV_OPS_SEPARABLE_TAPS_H

/* The radii that separable_xy.cl and separable_z.cl take. */
#define MV_NARROWEST_RING 9
#define MV_WIDEST_RING 16

/* A group of separable_xy.cl, and how many of them share a unit. */
#define MV_STRIP_WIDTH 64
#define MV_STRIP_THREADS 256
#define MV_RESIDENT_STRIPS 3

#define MV_SEPARABLE_TAPS(T)                                                                                 \
    struct {                                                                                                 \
        int rx, ry, rz;                                                                                      \
        T x[17], y[17];              /* from the centre out */                                               \
        T z[2 * MV_WIDEST_RING + 1]; /* from end to end */                                                   \
    }

#endif
