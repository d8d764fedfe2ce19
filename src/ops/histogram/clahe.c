#include <math.h>

#include "ops/arithmetic/arithmetic.h"
#include "ops/common/convert.h"
#include "ops/common/launch.h"
#include "ops/common/statistics/range.h"
#include "ops/histogram/tiling.h"
#include "ops/registry.h"

MV_KERNEL_FILE(clahe);

enum { TILE, LIMIT, BINS };

static const mv_param params[] = {
    [TILE] = {"tile", MV_PARAM_LENGTHS, "the size of a tile; by default an eighth of the image's",
              .high = INFINITY},
    [LIMIT] = {"limit", MV_PARAM_NUMBER, "the greatest share of a tile that one bin may hold; 0 for any",
               "0.01", .high = 1},
    [BINS] = {"bins", MV_PARAM_INTEGER, "of each tile's histogram", "256", .low = 2, .high = 4096},
    {0},
};

static int64_t product(const int three[3]) {
    return (int64_t)three[0] * three[1] * three[2];
}

static mivox_status plan(mv_stage *stage) {
    mv_tiling *grid = stage->state;
    const int64_t *size = stage->in.geometry.size;
    int64_t tile[3] = {size[0] / 8, size[1] / 8, size[2] / 8};
    MV_TRY(mv_limit_voxels(&stage->in.geometry, 31));
    if (stage->args[TILE].given)
        MV_TRY(mv_stage_counts(stage, TILE, MV_MAX_AXIS, tile));
    for (int axis = 0; axis < 3; axis++) {
        grid->size[axis] = (int)size[axis];
        grid->tile[axis] = (int)mv_clamp(tile[axis], 1, size[axis]);
        grid->tiles[axis] = (int)mv_ceil_div(size[axis], grid->tile[axis]);
    }
    const double limit = stage->args[LIMIT].number;
    grid->bins = (int)stage->args[BINS].integer;
    grid->bin_width = 1 + (MV_CLAHE_TOP + 1) / grid->bins;
    grid->limit = (int)fmax((limit > 0 ? limit : 1) * (double)product(grid->tile), 1);
    stage->tables = (size_t)(product(grid->tiles) * grid->bins) * sizeof(u32);
    if (stage->tables > 1024 * MV_MIB)
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "the tiles' histograms would take over 1 GiB: use larger tiles or fewer bins");
    stage->out.type = MIVOX_F32;
    stage->scratch = 2 * sizeof(f32);
    stage->cost = 15;
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    mv_scope *scope = task->scope;
    mv_tiling grid = *(const mv_tiling *)task->stage->state;
    const mv_volume in = mv_converted(scope, &task->in, MIVOX_F32);
    const int64_t tiles = product(grid.tiles), rows = tiles * grid.tile[1] * grid.tile[2];
    const mv_array levels = mv_filled_words(scope, tiles * grid.bins, 0);
    mv_task last = *task;
    last.in = mv_volume_like(scope, in, MIVOX_F32);
    double ends[2];
    MV_TRY(mv_scope_status(scope));
    MV_TRY(mv_find_range(scope, &in, ends));
    grid.low = (f32)ends[0];
    grid.scale = ends[1] > ends[0] ? (f32)(65535 / (ends[1] - ends[0])) : 0;
    mv_launch(mv_kernel_get(scope, &mv_kernels_clahe, "count_tiles", NULL), mv_items(rows), MV_VOXELS(in),
              MV_ARRAY(levels), MV_I64(rows), MV_VALUE(grid));
    mv_launch(mv_kernel_get(scope, &mv_kernels_clahe, "map_tiles", NULL), mv_grid_1d(tiles, 32),
              MV_ARRAY(levels), MV_I64(tiles), MV_VALUE(grid));
    mv_launch(mv_kernel_get(scope, &mv_kernels_clahe, "equalise", NULL), mv_grid_3d(in.nx, in.ny, in.nz),
              MV_VOXELS(in), MV_ARRAY(levels), MV_VOXELS(last.in), MV_VALUE(grid));
    MV_TRY(mv_scope_status(scope));
    MV_TRY(mv_find_range(scope, &last.in, ends));
    mv_linear_map map = mv_linear_map_of(-ends[0], ends[1] > ends[0] ? 1 / (ends[1] - ends[0]) : 0);
    map.narrow.most = 1;
    return mv_apply_linear_map(&last, &map);
}

const mv_op mv_clahe_op = {
    .name = "clahe",
    .summary = "Equalise the histogram in tiles, with limited contrast",
    .details = "skimage.exposure.equalize_adapthist of the image scaled to 0..1, in 2D or 3D. Gives f32 from "
               "0 to 1. "
               "It differs by under 0.001 on average, and more only at voxels that round into the next bin. "
               "A tile of 0 along z works slice by slice. NaN counts as the least value, and stays NaN.",
    .example = "clahe:limit=0.02",
    .params = params,
    .consumes = MV_SPACE,
    .state_size = sizeof(mv_tiling),
    .plan = plan,
    .run = run,
};
