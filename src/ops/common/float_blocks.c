#include "ops/common/float_blocks.h"

#include <string.h>

#include "ops/cast/cast.h"

/* The callbacks get the task, and find the rest behind it. */
typedef struct float_task {
    mv_task task;
    const int64_t *reach;
    mv_float_block_fn compute;
    const void *settings;
} float_task;

static void load(const mv_task *task, void *elements, const void *voxels, int64_t count) {
    MV_SIMD_PICK(mv_convert)(task->out.type, elements, task->in.type, voxels, count);
}

static void store(const mv_task *task, void *voxels, const void *elements, int64_t count) {
    memcpy(voxels, elements, (size_t)count * mivox_type_size(task->out.type));
}

static void compute_centred(const mv_task *task, const mv_block *block) {
    const float_task *self = (const float_task *)task;
    const int64_t centre = self->reach[0] + self->reach[1] * block->in_row + self->reach[2] * block->in_plane;
    mv_block centred = *block;
    centred.in = (const char *)block->in + (size_t)centre * mivox_type_size(task->out.type);
    self->compute(&centred, self->settings);
}

mivox_status mv_for_float_blocks(const mv_task *task, const int64_t reach[3], mv_border border,
                                 mv_float_block_fn compute, const void *settings) {
    double outside;
    mv_voxel_store(task->out.type, &outside, 0, border.value);
    const mv_block_filter filter = {.element_size = mivox_type_size(task->out.type),
                                    .before = {reach[0], reach[1], reach[2]},
                                    .after = {reach[0], reach[1], reach[2]},
                                    .most_planes = reach[2] ? 8 : 1,
                                    .border = border.rule,
                                    .outside = &outside,
                                    .load = load,
                                    .store = store,
                                    .compute = compute_centred};
    const float_task self = {*task, reach, compute, settings};
    return mv_for_blocks(&self.task, &filter);
}
