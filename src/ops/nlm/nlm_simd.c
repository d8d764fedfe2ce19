#include "ops/common/blocks/float_blocks.h"
#include "ops/common/blocks/float_vectors.h"
#include "ops/nlm/nlm.h"

enum { PLANES = 8 };

#define REAL f32
#include "ops/nlm/nlm_block.inc"
#define REAL f64
#include "ops/nlm/nlm_block.inc"

mivox_status MV_SIMD(mv_nlm_on_cpu)(const mv_task *task, const mv_nlm *settings) {
    return MV_SIMD(mv_for_float_blocks)(task, settings->reach, settings->border, false,
                                        task->out.type == MIVOX_F32 ? nlm_f32 : nlm_f64, settings);
}
