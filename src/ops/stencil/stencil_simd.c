#include "ops/common/blocks/float_blocks.h"
#include "ops/common/blocks/float_vectors.h"
#include "ops/stencil/stencil.h"

#define FLUX(difference, rate, sharpness)                                                                    \
    ((rate) * (difference) / (1 + (sharpness) * (difference) * (difference)))

#define REAL f32
#include "ops/stencil/stencil_blocks.inc"
#define REAL f64
#include "ops/stencil/stencil_blocks.inc"

mivox_status MV_SIMD(mv_stencil_on_cpu)(const mv_task *task, const mv_stencil *stencil) {
    static const mv_float_block_fn filters[][2] = {[MV_SOBEL] = {sobel_f32, sobel_f64},
                                                   [MV_LAPLACIAN] = {laplacian_f32, laplacian_f64},
                                                   [MV_DIFFUSE] = {diffuse_f32, diffuse_f64}};
    return MV_SIMD(mv_for_float_blocks)(task, (int64_t[]){1, 1, !stencil->flat}, stencil->border, true,
                                        filters[stencil->kind][task->in.type == MIVOX_F64], stencil);
}
