#include "ops/random_cut/random_cut.h"

#include <math.h>
#include <string.h>

#include "ops/common/bits/bits.h"
#include "ops/common/border.h"
#include "ops/common/pointwise.h"
#include "ops/registry.h"

MV_KERNEL_FILE(random_cut);

enum { PROBABILITY, SEED, VALUE, BLOCK };

static const mv_param params[] = {
    [PROBABILITY] = {"probability", MV_PARAM_NUMBER, "the chance that a block is cut", .required = true,
                     .high = 1},
    [SEED] = {"seed", MV_PARAM_INTEGER, "picks the blocks", "0", .high = INFINITY},
    [VALUE] = {"value", MV_PARAM_NUMBER, "what the cut voxels become", .fallback = "0"},
    [BLOCK] = {"block", MV_PARAM_LENGTHS, "the size of a block, which is at least one voxel", "1",
               .high = INFINITY},
    {0},
};

static mivox_status plan(mv_stage *stage) {
    const mv_value *args = stage->args;
    mv_cut *cut = stage->state;
    int64_t block[3];
    MV_TRY(mv_stage_counts(stage, BLOCK, MV_MAX_AXIS, block));
    for (int axis = 0; axis < 3; axis++)
        cut->block[axis] = (int)mv_max(block[axis], 1);
    memcpy(cut->chunk.offset, stage->place.offset, sizeof cut->chunk.offset);
    memcpy(cut->chunk.whole, stage->place.whole, sizeof cut->chunk.whole);
    cut->key[0] = (u32)args[SEED].integer;
    cut->key[1] = (u32)(args[SEED].integer >> 32);
    cut->limit = (u32)lround(65536 * args[PROBABILITY].number);
    stage->cost = 0.3;
    return mv_check_voxel_value(stage->in.type, args[VALUE].number);
}

static mv_cut cut_of(const mv_task *task) {
    mv_cut cut = *(const mv_cut *)task->stage->state;
    cut.chunk.offset[2] += task->first_plane;
    cut.chunk.offset[3] += task->volume;
    return cut;
}

/* Whether the task's voxels are blocks with consecutive numbers. */
static bool is_consecutive(const mv_cut *cut, const mv_volume *in) {
    return cut->block[0] == 1 && cut->block[1] == 1 && cut->block[2] == 1 && cut->chunk.whole[0] == in->nx &&
           cut->chunk.whole[1] == in->ny;
}

/* Flags `count` voxels of one row, from voxel `first` of the task on. */
static void flag_blocks(u8 *flags, const mv_cut *cut, const mv_volume *in, int64_t first, int64_t count) {
    const int64_t row = first / in->nx, x = cut->chunk.offset[0] + first % in->nx, size = cut->block[0];
    u8 room[MV_DRAW_ROOM];
    const u8 *next =
        MV_SIMD_PICK(mv_draw_cuts)(room, cut, mv_first_block(cut, row % in->ny, row / in->ny) + x / size,
                                   (x + count - 1) / size - x / size + 1, (mv_lookahead[2]){0});
    /* A short block overshoots into the next, or into the room's margin, which spares a call. */
    for (int64_t done = 0, length = size - x % size; done < count; done += length, length = size)
        if (size <= 8)
            memcpy(flags + done, &(u64){*next++ * (UINT64_MAX / UINT8_MAX)}, sizeof(u64));
        else
            memset(flags + done, *next++, (size_t)mv_min(length, count - done));
}

static void cut_span(const mv_task *task, int64_t first, int64_t count) {
    const mv_cut cut = cut_of(task);
    const mv_volume *in = &task->in;
    const bool consecutive = is_consecutive(&cut, in);
    const int64_t size = (int64_t)mivox_type_size(in->type);
    double value;
    mv_voxel_store(in->type, &value, 0, task->stage->args[VALUE].number);
    for (int64_t end = first + count, part; first < end; first += part) {
        _Alignas(MV_LINE_BYTES) u8 room[MV_DRAW_ROOM];
        const u8 *flags = room;
        part = mv_min(mv_min(MV_MOST_DRAWS, end - first), consecutive ? count : in->nx - first % in->nx);
        void *from = mv_voxel_at(in, first), *to = mv_voxel_at(&task->out, first);
        mv_lookahead ahead[2] = {{from, 0, part * size, size}, {to, 0, part * size, size}};
        if (consecutive)
            flags = MV_SIMD_PICK(mv_draw_cuts)(room, &cut, mv_first_block(&cut, 0, 0) + first, part, ahead);
        else
            flag_blocks(room, &cut, in, first, part);
        MV_SIMD_PICK(mv_replace_flagged)(to, from, (size_t)size, flags, &value, part);
    }
}

static mivox_status run_cpu(const mv_task *task) {
    return mv_for_spans(task, cut_span);
}

static mivox_status run_gpu(const mv_task *task) {
    const mv_cut cut = cut_of(task);
    const mv_volume *in = &task->in;
    const bool consecutive = is_consecutive(&cut, in);
    double stored;
    const mv_arg value = mv_voxel_arg(in->type, task->stage->args[VALUE].number, &stored);
    const mv_arg from = MV_MEM(in->mem), to = MV_MEM(task->out.mem), count = MV_I64(mv_voxel_count(in));
    const mv_kernel kernel =
        mv_kernel_get(task->scope, &mv_kernels_random_cut, consecutive ? "cut_voxels" : "cut_blocks",
                      "WORD=u%d", 8 * (int)value.size);
    if (consecutive)
        mv_launch(kernel, mv_grid_replace(in), from, to, count, value, MV_VALUE(cut),
                  MV_I64(mv_first_block(&cut, 0, 0)));
    else
        mv_launch(kernel, mv_grid_replace(in), from, to, count, value, MV_VALUE(cut), MV_I32(in->nx),
                  MV_I32(in->ny));
    return mv_scope_status(task->scope);
}

const mv_op mv_random_cut_op = {
    .name = "random-cut",
    .summary = "Blank out random voxels or blocks, reproducibly",
    .details =
        "Sets each block to `value` with the given probability, to the nearest 1/65536, and keeps the type. "
        "The draws come from Philox4x32-8, keyed by the seed and counted by the block's place in the "
        "image, so they are the same on every device and with any slabs or threads. Each volume of a "
        "series has its own.",
    .example = "random-cut:probability=0.3,seed=1,block=4",
    .params = params,
    .gives = MV_GIVES_OWN_VOXELS,
    .state_size = sizeof(mv_cut),
    .plan = plan,
    .run = run_cpu,
    .run_on_device = run_gpu,
};
