#include "ops/arrays/arrays.h"

mv_elements mv_new_elements(mv_scope *scope, int type, const int size[4]) {
    mv_elements array = {.type = type, .size = {size[0], size[1], size[2], size[3]}};
    array.memory =
        mv_scope_alloc(scope, (size_t)mv_element_count(&array) * mv_element_bytes(type) + MV_CPU_RUN_BYTES);
    return array;
}

mivox_status mv_check_element_count(double count) {
    return count < INT32_MAX - 1024.0
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_UNSUPPORTED,
                         "%.3g elements, with their border, are beyond the limit of 2^31", count);
}

mv_runs mv_runs_of(const int size[4], int width) {
    const int per_row = (int)mv_ceil_div(size[0], width);
    return (mv_runs){size[0], size[1], size[2], width, per_row, per_row * size[1] * size[2] * size[3]};
}

mv_runs mv_plain_runs(const mv_scope *scope, const int size[4]) {
    return mv_runs_of(size, scope->device ? 1 : MV_PLAIN_RUN);
}

mv_grid mv_grid_of_runs(const mv_scope *scope, mv_runs runs) {
    return mv_grid_1d(runs.count, scope->device ? 256 : (int)mv_ceil_div(4096, mv_min(runs.width, runs.nx)));
}
