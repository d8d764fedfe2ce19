#include "ops/arithmetic/arithmetic.h"
#include "ops/common/convert.h"
#include "ops/common/pointwise.h"

enum { BLOCK = 1024 };

void MV_SIMD(mv_map_span)(const mv_task *task, const mv_linear_map *map, int64_t first, int64_t end) {
    const mv_linear_map own = *map;
    switch (task->in.type) {
#define MAP(id, IN, OUT, apply, part)                                                                        \
    case id: {                                                                                               \
        const IN *restrict in = task->in.voxels;                                                             \
        OUT *restrict out = task->out.voxels;                                                                \
        for (int64_t i = first; i < end; i++)                                                                \
            out[i] = (OUT)apply(own.part, in[i]);                                                            \
        break;                                                                                               \
    }
        MAP(MIVOX_U8, u8, f32, mv_map32_apply, narrow)
        MAP(MIVOX_I8, i8, f32, mv_map32_apply, narrow)
        MAP(MIVOX_U16, u16, f32, mv_map32_apply, narrow)
        MAP(MIVOX_I16, i16, f32, mv_map32_apply, narrow)
        MAP(MIVOX_U32, u32, f32, mv_map64_apply, wide)
        MAP(MIVOX_I32, i32, f32, mv_map64_apply, wide)
        MAP(MIVOX_F32, f32, f32, mv_map32_apply, narrow)
        MAP(MIVOX_F64, f64, f64, mv_map64_apply, wide)
    }
}

/* The voxels themselves if they have that type, and otherwise a converted copy in `block`. */
static const void *as_type(mivox_type type, const mv_volume *volume, int64_t first, int64_t count,
                           void *block) {
    if (volume->type == type)
        return mv_voxel_at(volume, first);
    MV_SIMD(mv_convert)(type, block, volume->type, mv_voxel_at(volume, first), count);
    return block;
}

void MV_SIMD(mv_combine_span)(const mv_task *task, int operation, mivox_type real, int64_t first,
                              int64_t end) {
#define COMBINE(id, REAL)                                                                                    \
    for (; real == (id) && first < end; first += BLOCK) {                                                    \
        const int64_t count = mv_min(BLOCK, end - first);                                                    \
        REAL blocks[3][BLOCK];                                                                               \
        const REAL *restrict a = as_type(id, &task->in, first, count, blocks[0]);                            \
        const REAL *restrict b = as_type(id, &task->operands[0], first, count, blocks[1]);                   \
        REAL *restrict out = task->out.type == (id) ? mv_voxel_at(&task->out, first) : blocks[2];            \
        for (int64_t i = 0; i < count; i++)                                                                  \
            out[i] = MV_COMBINED(operation, a[i], b[i]);                                                     \
        if (task->out.type != (id))                                                                          \
            MV_SIMD(mv_convert)(task->out.type, mv_voxel_at(&task->out, first), id, out, count);             \
    }
    COMBINE(MIVOX_F32, f32)
    COMBINE(MIVOX_F64, f64)
}
