#include "ops/common/blocks/float_blocks.h"
#include "ops/common/blocks/float_vectors.h"
#include "ops/convolve/convolve.h"

/* Eight sums in flight keep two multipliers busy. */
enum { ABREAST = 2, LONGEST_RUN = 7 };

/* Some weights in a row along y, none of them zero. */
typedef struct kernel_run {
    int64_t x, y, z, length;
} kernel_run;

static double weight_at(const mv_weights *window, int64_t x, int64_t y, int64_t z) {
    return window->weights[(z * window->size[1] + y) * window->size[0] + x];
}

/* Moves on to the next run, if there is one. Start from zeros. */
static bool next_run(const mv_weights *window, kernel_run *run) {
    const int64_t *size = window->size;
    for (run->y += run->length, run->length = 0; run->z < size[2]; run->z++, run->x = 0)
        for (; run->x < size[0]; run->x++, run->y = 0)
            for (; run->y < size[1]; run->y++) {
                while (run->length < mv_min(LONGEST_RUN, size[1] - run->y) &&
                       weight_at(window, run->x, run->y + run->length, run->z) != 0)
                    run->length++;
                if (run->length)
                    return true;
            }
    return false;
}

#define REAL f32
#include "ops/convolve/convolve_block.inc"
#define REAL f64
#include "ops/convolve/convolve_block.inc"

static size_t run_list_bytes(const mv_task *task, const int64_t size[3]) {
    (void)size;
    size_t runs = 0;
    for (kernel_run run = {0}; next_run(task->stage->state, &run);)
        runs++;
    return sizeof(run_list_f64) + runs * sizeof(run_f64);
}

mivox_status MV_SIMD(mv_convolve)(const mv_task *task) {
    const mv_weights *window = task->stage->state;
    mv_block_filter filter = {.most_planes = mv_max(4 * window->size[2] - 3, 8),
                              .by_planes = true,
                              .scratch_bytes = run_list_bytes,
                              .compute =
                                  task->in.type == MIVOX_F64 ? convolve_block_f64 : convolve_block_f32};
    for (int axis = 0; axis < 3; axis++) {
        filter.before[axis] = window->before[axis];
        filter.after[axis] = window->size[axis] - 1 - window->before[axis];
    }
    return MV_SIMD(mv_filter_as_floats)(task, filter, window->border);
}
