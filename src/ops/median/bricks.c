/* Launches the search of bricks.h. */
#include "ops/median/bricks.h"

#include <math.h>

#include "ops/common/keys.h"
#include "ops/common/statistics/range.h"
#include "ops/common/tiles/tile.h"
#include "ops/median/median.h"

MV_KERNEL_FILE(median_bricks);
MV_KERNEL_FILE(median_search);

enum { WARPS = 8, BRICK_HEIGHT = 4 };
/* What it costs a warp to share its count with others, in words; and the most words that leave registers for
 * a second group on a multiprocessor, without which each costs a sixth more. */
enum { SHARING_COST = 6, FEW_WORDS = 80 };

/* Gives the depth of the padded copy in bricks. */
static int64_t lay_bricks(const mv_median *median, const int64_t size[3], mv_bricks *bricks) {
    const int depth = median->radius[2] ? 2 : 1, sides[3] = {8 / depth, BRICK_HEIGHT, depth};
    *bricks = (mv_bricks){
        .width = sides[0], .depth = depth, .rank = (int)(mv_median_window(median) / 2), .words = 1};
    int64_t padded[3];
    for (int axis = 0; axis < 3; axis++) {
        bricks->radius[axis] = (int)median->radius[axis];
        bricks->footprint[axis] = 1 + (int)mv_ceil_div(2 * median->radius[axis], sides[axis]);
        bricks->words *= bricks->footprint[axis];
        padded[axis] = mv_ceil_div(size[axis], sides[axis]) + bricks->footprint[axis] - 1;
    }
    bricks->across = (int)padded[0];
    bricks->down = (int)padded[1];
    bricks->count = padded[0] * padded[1] * padded[2];
    return padded[2];
}

/* Sets bricks->parts and gives the words of each, or gives 0 if a group cannot hold them all. */
static int share_words(mv_bricks *bricks) {
    int best = 0, least_cost = INT32_MAX;
    bricks->parts = 1;
    for (const char *const *variant = mv_kernels_median_search.variants; *variant; variant++) {
        const int held = mv_variant_number(*variant, " WORDS=");
        for (int parts = 1; parts <= WARPS; parts *= 2) {
            const int own = held + (held > FEW_WORDS ? held / 6 : 0);
            const int cost = parts * (own + (parts > 1 ? SHARING_COST : 0));
            if (parts * held >= bricks->words && cost < least_cost) {
                least_cost = cost;
                best = held;
                bricks->parts = parts;
            }
        }
    }
    return best;
}

void mv_median_plan_bricks(mv_stage *stage, const mv_median *median) {
    const int64_t *size = stage->in.geometry.size, halo = 2 * median->radius[2];
    mv_bricks bricks;
    const int64_t layers = lay_bricks(median, size, &bricks);
    const double growth = 32.0 * (double)bricks.count / (double)(size[0] * size[1] * size[2]);
    /* A slab of one plane reads halo + 1 planes, and its copy has halo + depth, at the same size a plane. */
    const double thinnest =
        growth * (double)(size[2] * (halo + bricks.depth)) / (double)(layers * bricks.depth * (halo + 1));
    stage->scratch = fmax(growth, thinnest) * (double)mivox_type_size(stage->in.type);
    const int held = share_words(&bricks);
    stage->tables = (size_t)held * (size_t)bricks.parts * (32 + 1) * sizeof(u32); /* from list_words */
}

void mv_median_by_bricks(const mv_task *task, const mv_median *median) {
    mv_scope *scope = task->scope;
    const mv_volume *in = &task->in, *out = &task->out;
    const mv_frame frame = mv_frame_of(in, out, task->shift, median->border.rule);
    const uint64_t outside = mv_voxel_bits(in->type, median->border.value),
                   flip = mv_key_flip(in->type, false);
    const char *type = mv_key_variant(in->type);
    mv_bricks bricks;
    const int64_t layers = lay_bricks(median, (int64_t[]){out->nx, out->ny, out->nz}, &bricks);
    const int held = share_words(&bricks);

    mv_mem *ends = mv_type_is_float(in->type) ? NULL : mv_range_on_device(scope, in);
    mv_mem *packed = mv_scope_alloc(scope, (size_t)bricks.count * 32 * mivox_type_size(in->type)).mem;
    mv_launch(mv_kernel_get(scope, &mv_kernels_median_bricks, "pack_bricks", "T=%s", type),
              mv_grid_3d(bricks.across, bricks.down, layers), MV_MEM(in->mem), MV_MEM(packed),
              MV_VALUE(frame), MV_VALUE(bricks), MV_MEM(ends), MV_VALUE(outside), MV_VALUE(flip));
    const mv_grid grid = {{mv_ceil_div(out->nx, bricks.width * WARPS / bricks.parts),
                           mv_ceil_div(out->ny, BRICK_HEIGHT), mv_ceil_div(out->nz, bricks.depth)},
                          {32 * WARPS, 1, 1}};
    if (!held) {
        mv_launch(mv_kernel_get(scope, &mv_kernels_median_bricks, "search_afresh", "T=%s", type), grid,
                  MV_MEM(packed), MV_MEM(out->mem), MV_VALUE(frame), MV_VALUE(bricks), MV_MEM(ends),
                  MV_VALUE(outside), MV_VALUE(flip));
        return;
    }
    const size_t words = (size_t)held * (size_t)bricks.parts;
    mv_mem *windows = mv_scope_alloc(scope, words * 32 * sizeof(u32)).mem,
           *offsets = mv_scope_alloc(scope, words * sizeof(u32)).mem;
    mv_launch(mv_kernel_get(scope, &mv_kernels_median_bricks, "list_words", "T=%s", type),
              mv_grid_1d(32 * (int64_t)words, 32), MV_MEM(windows), MV_MEM(offsets), MV_VALUE(bricks));
    mv_launch(mv_kernel_get(scope, &mv_kernels_median_search, "search", "T=%s WORDS=%d", type, held), grid,
              MV_MEM(packed), MV_MEM(out->mem), MV_VALUE(frame), MV_VALUE(bricks), MV_MEM(ends),
              MV_VALUE(outside), MV_VALUE(flip), MV_MEM(windows), MV_MEM(offsets));
}
