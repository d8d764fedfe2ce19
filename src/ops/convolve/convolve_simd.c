#include "core/vector.h"
#include "ops/common/float_blocks.h"
#include "ops/convolve/convolve.h"

/* Vectors side by side, as far as there are registers for them. */
#define ABREAST (MV_VECTOR_BYTES == 64 ? 2 : 1)

#define REAL f32
#include "ops/convolve/convolve_block.inc"
#define REAL f64
#include "ops/convolve/convolve_block.inc"

mivox_status MV_SIMD(mv_convolve)(const mv_task *task) {
    const mv_window *window = task->stage->state;
    mv_block_filter filter = {.most_planes = 4 * window->size[2] - 3,
                              .compute =
                                  task->in.type == MIVOX_F64 ? convolve_block_f64 : convolve_block_f32};
    for (int axis = 0; axis < 3; axis++) {
        filter.before[axis] = window->before[axis];
        filter.after[axis] = window->size[axis] - 1 - window->before[axis];
    }
    return MV_SIMD(mv_filter_as_floats)(task, filter, window->border);
}
