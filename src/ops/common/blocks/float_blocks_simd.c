#include "ops/common/blocks/float_blocks.h"

#include "ops/common/maps/maps.h"

/* The callbacks get the task, and find the rest behind it. */
typedef struct float_task {
    mv_task task;
    const int64_t *reach;
    mv_float_block_fn compute;
    const void *settings;
} float_task;

mivox_status MV_SIMD(mv_filter_as_floats)(const mv_task *task, mv_block_filter filter, mv_border border) {
    double outside;
    mv_voxel_store(mv_float_type(task->in.type), &outside, 0, border.value);
    filter.element_size = mivox_type_size(mv_float_type(task->in.type));
    filter.border = border.rule;
    filter.outside = &outside;
    filter.load =
        mv_type_is_float(task->in.type) && !task->maps.before.count ? NULL : MV_SIMD(mv_load_mapped);
    filter.store = task->maps.after.count ? MV_SIMD(mv_store_mapped) : NULL;
    return mv_for_blocks(task, &filter);
}

static void compute_centred(const mv_task *task, const mv_block *block) {
    const float_task *self = (const float_task *)task;
    const int64_t centre = self->reach[0] + self->reach[1] * block->in_row + self->reach[2] * block->in_plane;
    mv_block centred = *block;
    centred.in = (const char *)block->in + (size_t)centre * mivox_type_size(mv_float_type(task->in.type));
    self->compute(&centred, self->settings);
}

mivox_status MV_SIMD(mv_for_float_blocks)(const mv_task *task, const int64_t reach[3], mv_border border,
                                          bool by_planes, mv_float_block_fn compute, const void *settings) {
    const mv_block_filter filter = {.before = {reach[0], reach[1], reach[2]},
                                    .after = {reach[0], reach[1], reach[2]},
                                    .most_planes = reach[2] || by_planes ? 8 : 1,
                                    .by_planes = by_planes,
                                    .compute = compute_centred};
    const float_task self = {*task, reach, compute, settings};
    return MV_SIMD(mv_filter_as_floats)(&self.task, filter, border);
}
