/* What sobel gives, for C and for kernels. */
#ifndef MV_OPS_STENCIL_COMPONENTS_H
#define MV_OPS_STENCIL_COMPONENTS_H

enum { MV_SOBEL_X, MV_SOBEL_Y, MV_SOBEL_Z, MV_SOBEL_MAGNITUDE };

#endif
