#include <tgmath.h>

#include "ops/common/convert.h"
#include "ops/common/interval.h"
#include "ops/common/maps/maps.h"

#include "ops/common/maps/functions.inc"
#include "ops/common/maps/map_steps.inc"

enum { BLOCK = 512 };

static void take_any_step(f32 *restrict values, const f32 *restrict others, int count,
                          const mv_map_step *step) {
    if (step->kind < MV_MAP_DIVIDE)
        take_map_step(values, others, count, step);
    else
        TAKE_FUNCTION_STEP(*step);
}

static void run_map(const mv_voxel_map *map, mivox_type to_type, char *to, const char *from,
                    const char *operand, int64_t count) {
    const mivox_type from_type = (mivox_type)map->in_type, operand_type = (mivox_type)map->operand_type;
    if (map->count == 1 && map->steps->kind == MV_MAP_THRESHOLD &&
        to_type == MIVOX_U8) { /* needs no floats */
        MV_SIMD(mv_threshold)
        ((u8 *)to, from_type, from, count, (mv_interval){map->steps->least, map->steps->most});
        return;
    }
    /* The conversion to an integer type rounds as the last step would. */
    const int steps = map->count - (to_type != MIVOX_F32 && map->steps[map->count - 1].kind == MV_MAP_ROUND);
    for (size_t done = 0; done < (size_t)count; done += BLOCK) {
        const int part = (int)mv_min(BLOCK, count - (int64_t)done);
        f32 block[BLOCK], others[BLOCK], *values = to_type == MIVOX_F32 ? (f32 *)to + done : block;
        MV_SIMD(mv_convert)(MIVOX_F32, values, from_type, from + done * mivox_type_size(from_type), part);
        if (operand)
            MV_SIMD(mv_convert)
        (MIVOX_F32, others, operand_type, operand + done * mivox_type_size(operand_type), part);
        for (int i = 0; i < steps; i++)
            take_any_step(values, operand ? others : NULL, part, &map->steps[i]);
        if (values == block)
            MV_SIMD(mv_convert)(to_type, to + done * mivox_type_size(to_type), MIVOX_F32, block, part);
    }
}

void MV_SIMD(mv_map_voxels)(const mv_voxel_map *map, void *to, const void *from, int64_t count) {
    run_map(map, (mivox_type)map->out_type, to, from, NULL, count);
}

void MV_SIMD(mv_load_mapped)(const mv_task *task, void *values, const void *voxels, int64_t count) {
    if (task->maps.before.count)
        run_map(&task->maps.before, MIVOX_F32, values, voxels, NULL, count);
    else
        MV_SIMD(mv_convert)(mv_float_type(task->in.type), values, task->in.type, voxels, count);
}

void MV_SIMD(mv_store_mapped)(const mv_task *task, void *voxels, const void *results, int64_t count) {
    const mv_volume *out = &task->out, *operand = &task->operands[0];
    if (!task->maps.after.count) {
        MV_SIMD(mv_convert)(out->type, voxels, out->type, results, count);
        return;
    }
    const size_t first = (size_t)((char *)voxels - (char *)out->voxels) / mivox_type_size(out->type);
    run_map(&task->maps.after, out->type, voxels, results,
            operand->voxels ? (char *)operand->voxels + first * mivox_type_size(operand->type) : NULL, count);
}
