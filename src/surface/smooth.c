/* Taubin's smoothing: a step towards the neighbours, and a slightly longer one away, which undoes the
 * shrinking and leaves only the roughness removed. */
#include "ops/common/bits/bits.h"
#include "surface/surface.h"

MV_KERNEL_FILE(smooth);

static const f32 shares[] = {0.5F, -0.52F};

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_smooth, name, NULL);
}

mivox_status mv_smooth(mv_scope *scope, mv_array vertices, int64_t vertex_count, mv_array corners,
                       int64_t triangle_count, int64_t rounds) {
    const int64_t corner_count = 3 * triangle_count;
    const mv_grid by_corner = mv_grid_1d(corner_count, 256), by_vertex = mv_grid_1d(vertex_count, 256);
    const mv_array starts = mv_scope_zeros(scope, (size_t)(vertex_count + 1) * sizeof(u32));
    const mv_array cursors = mv_scope_alloc(scope, starts.bytes);
    const mv_array neighbours = mv_scope_alloc(scope, (size_t)corner_count * sizeof(u32));
    const mv_array places[] = {vertices, mv_scope_alloc(scope, (size_t)vertex_count * 3 * sizeof(f32))};
    mv_launch(kernel(scope, "list_neighbours"), by_corner, MV_ARRAY(corners), MV_ARRAY(starts), MV_MEM(NULL),
              MV_I64(corner_count));
    mv_scan(scope, starts, vertex_count + 1);
    mv_copy(scope, cursors, 0, starts, 0, starts.bytes);
    mv_launch(kernel(scope, "list_neighbours"), by_corner, MV_ARRAY(corners), MV_ARRAY(cursors),
              MV_ARRAY(neighbours), MV_I64(corner_count));
    mv_launch(kernel(scope, "sort_neighbours"), by_vertex, MV_ARRAY(starts), MV_ARRAY(neighbours),
              MV_I64(vertex_count));
    for (int step = 0; step < 2 * rounds; step++) {
        MV_TRY(mv_progress(scope->context, "smoothing", step / (2 * (double)rounds)));
        mv_launch(kernel(scope, "relax"), by_vertex, MV_ARRAY(starts), MV_ARRAY(neighbours),
                  MV_ARRAY(places[step % 2]), MV_ARRAY(places[1 - step % 2]), MV_I64(vertex_count),
                  MV_F32(shares[step % 2]));
    }
    return mv_scope_status(scope);
}
