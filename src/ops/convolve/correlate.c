#include "ops/convolve/correlate.h"

#include <stdlib.h>

#include "ops/common/pointwise.h"
#include "ops/convolve/correlate_shape.h"

MV_KERNEL_FILE(correlate);

/* The axis along which the weights lie in padded lines. */
static int line_axis(const mv_weights *window) {
    return window->size[0] * window->size[1] == 1 ? 2 : mv_is_along_x(window) ? 0 : 1;
}

size_t mv_correlation_table_bytes(const mv_weights *window, mivox_type type) {
    const int64_t *size = window->size, length = size[line_axis(window)];
    const int64_t lines = size[0] * size[1] * size[2] / length;
    /* A kernel fetches four weights ahead. */
    return (size_t)(lines * mv_round_up(length, MV_RUN) + 4) * mivox_type_size(type);
}

static mivox_status upload_lines(mv_scope *scope, const mv_weights *window, mivox_type type,
                                 mv_mem **uploaded) {
    const int axis = line_axis(window);
    const int64_t *size = window->size, count = size[0] * size[1] * size[2];
    const int64_t length = size[axis], padded = mv_round_up(length, MV_RUN), stride = axis == 1 ? size[0] : 1;
    const size_t bytes = mv_correlation_table_bytes(window, type);
    void *lines = calloc(1, bytes);
    if (!lines)
        return mv_fail_memory();
    for (int64_t i = 0; i < count; i++) {
        const int64_t line = i / (stride * length) * stride + i % stride;
        mv_voxel_store(type, lines, line * padded + i / stride % length, window->weights[i]);
    }
    *uploaded = mv_scope_copy(scope, lines, bytes).mem;
    free(lines);
    return MIVOX_OK;
}

mivox_status mv_correlate_on_device(const mv_task *task, const mv_weights *window) {
    mv_scope *scope = task->scope;
    const mv_volume *in = &task->in, *out = &task->out;
    const int64_t shift = task->shift;
    const int64_t *size = window->size, *before = window->before;
    const int axis = line_axis(window);
    const char *type = mivox_type_name(in->type);
    mv_mem *weights;
    double storage;
    const mv_arg outside = mv_voxel_arg(in->type, window->border.value, &storage);
    MV_TRY(upload_lines(scope, window, in->type, &weights));
    mv_correlation shape = {
        (int)in->nx,        (int)in->ny,  (int)in->nz,     (int)in->ny,     (int)size[0],
        (int)size[1],       (int)size[2], (int)-before[0], (int)-before[1], (int)(shift - before[2]),
        window->border.rule};
    if (axis == 0) {
        const int64_t rows = out->ny * out->nz, height = MV_ROWS_TILE_Y((int64_t)mivox_type_size(in->type));
        const mv_grid grid = {{mv_ceil_div(in->nx, MV_ROWS_TILE_X) * mv_ceil_div(rows, height), 1, 1},
                              {(int)height * MV_ROWS_TILE_X / MV_RUN, 1, 1}};
        mv_launch(mv_kernel_get(scope, &mv_kernels_correlate, "correlate_rows", "T=%s", type), grid,
                  MV_MEM(in->mem), MV_MEM(out->mem), MV_MEM(weights), MV_VALUE(shape), outside,
                  MV_I64(shift * in->ny), MV_I64(rows));
        return mv_scope_status(scope);
    }
    if (axis == 1 && size[0] * size[2] > 1) {
        const int64_t tiles = mv_ceil_div(in->nx, MV_PATCH_TILE_X) * mv_ceil_div(in->ny, MV_PATCH_TILE_Y);
        mv_launch(mv_kernel_get(scope, &mv_kernels_correlate, "correlate_patches", "T=%s", type),
                  ((mv_grid){{tiles, 1, out->nz}, {128, 1, 1}}), MV_MEM(in->mem), MV_MEM(out->mem),
                  MV_MEM(weights), MV_VALUE(shape), outside, MV_VALUE(task->maps));
        return mv_scope_status(scope);
    }
    if (axis == 2) /* each plane serves as one long row */
        shape =
            (mv_correlation){shape.nx * shape.ny, shape.nz, 1,           (int)out->nz, 1, shape.taps_z, 1, 0,
                             shape.from_z,        0,        shape.border};
    const mv_grid grid = {
        {mv_ceil_div(shape.nx, 128) * mv_ceil_div(shape.out_ny, MV_RUN), 1, axis == 2 ? 1 : out->nz},
        {128, 1, 1}};
    mv_launch(mv_kernel_get(scope, &mv_kernels_correlate, "correlate_columns", "T=%s", type), grid,
              MV_MEM(in->mem), MV_MEM(out->mem), MV_MEM(weights), MV_VALUE(shape), outside,
              MV_VALUE(task->maps));
    return mv_scope_status(scope);
}
