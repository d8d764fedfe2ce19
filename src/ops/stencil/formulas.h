/* The arithmetic of the 3x3x3 filters, for scalars in kernels and vectors on the CPU. */
#ifndef MV_OPS_STENCIL_FORMULAS_H
#define MV_OPS_STENCIL_FORMULAS_H

enum { MV_SOBEL_X, MV_SOBEL_Y, MV_SOBEL_Z, MV_SOBEL_MAGNITUDE };

#define MV_SMOOTHED(before, own, after) ((before) + (after) + ((own) + (own)))

/* What flows in from a neighbour that is `difference` brighter: Perona and Malik's second function. */
#define MV_FLUX(difference, rate, sharpness)                                                                 \
    ((rate) * (difference) / (1 + (sharpness) * (difference) * (difference)))

#endif
