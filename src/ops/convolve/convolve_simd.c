#include <string.h>

#include "core/vector.h"
#include "ops/cast/cast.h"
#include "ops/common/blocks.h"
#include "ops/convolve/convolve.h"

/* Vectors side by side, as far as there are registers for them. */
#define ABREAST (MV_VECTOR_BYTES == 64 ? 2 : 1)

#define REAL f32
#include "ops/convolve/convolve_block.inc"
#define REAL f64
#include "ops/convolve/convolve_block.inc"

static void load(const mv_task *task, void *elements, const void *voxels, int64_t count) {
    MV_SIMD(mv_convert)(task->out.type, elements, task->in.type, voxels, count);
}

static void store(const mv_task *task, void *voxels, const void *elements, int64_t count) {
    memcpy(voxels, elements, (size_t)count * mivox_type_size(task->out.type));
}

mivox_status MV_SIMD(mv_convolve)(const mv_task *task) {
    const mv_window *window = task->stage->state;
    double outside;
    mv_voxel_store(task->out.type, &outside, 0, window->border.value);
    mv_block_filter filter = {.element_size = mivox_type_size(task->out.type),
                              .most_planes = 4 * window->size[2] - 3,
                              .border = window->border.rule,
                              .outside = &outside,
                              .load = load,
                              .store = store,
                              .compute =
                                  task->out.type == MIVOX_F32 ? convolve_block_f32 : convolve_block_f64};
    for (int axis = 0; axis < 3; axis++) {
        filter.before[axis] = window->before[axis];
        filter.after[axis] = window->size[axis] - 1 - window->before[axis];
    }
    return mv_for_blocks(task, &filter);
}
