#include "ops/bilateral/bilateral.h"
#include "ops/common/blocks/float_blocks.h"
#include "ops/common/blocks/float_vectors.h"

/* Vectors that are summed side by side. */
enum { ABREAST = MV_VECTOR_BYTES == 64 ? 2 : 4 };

/* 2 to a power of at most 0, within 3e-6. Below 2^-80 it is 0, which avoids the slow denormals and keeps a
 * huge neighbour out. NaN gives 0: the difference that it weighs is NaN too. */
MV_INLINE vf32 weight_f32(vf32 power) {
    static const f32 terms[] = {0.05591786032F, 0.2402474483F, 0.6931218148F, 0.9999992614F};
    const vf32 shifted = power + 0x1.8p23F, fraction = power - (shifted - 0x1.8p23F);
    vf32 weight = MV_SPLAT(vf32, 0.009570101908F);
    for (int i = 0; i < 4; i++)
        weight = mv_fma_f32(weight, fraction, MV_SPLAT(vf32, terms[i]));
    return (vf32)(((vu32)weight + ((vu32)shifted << 23)) & (vu32)(power > -80.0F));
}
#define weight_f64 mv_decay_f64

static bool holds_row(const mv_block *block, int64_t y, int64_t z) {
    return y >= 0 && y < block->filled_ny && z >= 0 && z < block->nz;
}

/* The scratch memory has such a row of weights for each offset along x, and then the sum of each output's. */
static int64_t weight_row(const mv_bilateral *self, int64_t nx) {
    return nx + 2 * mv_round_up(self->radius[0], MV_LINE_BYTES / sizeof(f32));
}

static int64_t weight_count(const mv_bilateral *self, int64_t nx) {
    return (2 * self->radius[0] + 1) * weight_row(self, nx);
}

static size_t scratch_bytes(const mv_task *task, const int64_t size[3]) {
    const int64_t count = weight_count(task->stage->state, size[0]) + size[0] * size[1] * size[2];
    return (size_t)count * mivox_type_size(mv_float_type(task->in.type));
}

#define REAL f32
#include "ops/bilateral/bilateral_block.inc"
#define REAL f64
#include "ops/bilateral/bilateral_block.inc"

mivox_status MV_SIMD(mv_bilateral_on_cpu)(const mv_task *task) {
    const mv_bilateral *self = task->stage->state;
    const int64_t *radius = self->radius;
    const mv_block_filter filter = {.before = {radius[0], radius[1], radius[2]},
                                    .after = {radius[0], radius[1], radius[2]},
                                    .most_planes = radius[2] ? 12 : 4,
                                    .scratch_bytes = scratch_bytes,
                                    .by_planes = !radius[2],
                                    .compute = task->out.type == MIVOX_F32 ? bilateral_f32 : bilateral_f64};
    return MV_SIMD(mv_filter_as_floats)(task, filter, self->border);
}
