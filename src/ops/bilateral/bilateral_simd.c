#include "ops/bilateral/bilateral.h"
#include "ops/common/float_blocks.h"
#include "ops/common/float_vectors.h"

#define REAL f32
#include "ops/bilateral/bilateral_block.inc"
#define REAL f64
#include "ops/bilateral/bilateral_block.inc"

mivox_status MV_SIMD(mv_bilateral_on_cpu)(const mv_task *task) {
    const mv_bilateral *self = task->stage->state;
    return MV_SIMD(mv_for_float_blocks)(task, self->radius, self->border,
                                        task->out.type == MIVOX_F32 ? bilateral_f32 : bilateral_f64, self);
}
