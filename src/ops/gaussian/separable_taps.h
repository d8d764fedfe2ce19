/* What separable.c tells its kernels. */
#ifndef MV_OPS_SEPARABLE_TAPS_H
#define MV_OPS_SEPARABLE_TAPS_H

/* The radii that separable_z.cl takes. */
#define MV_NARROWEST_RING 9
#define MV_WIDEST_RING 16

#define MV_SEPARABLE_TAPS(T)                                                                                 \
    struct {                                                                                                 \
        int rx, ry, rz;                                                                                      \
        T x[17], y[17];              /* from the centre out */                                               \
        T z[2 * MV_WIDEST_RING + 1]; /* from end to end */                                                   \
    }

#endif
