#include "ops/median/median.h"

#include <math.h>

#include "ops/common/keys.h"
#include "ops/common/long_work.h"
#include "ops/common/tiles/tile.h"
#include "ops/median/slide_shape.h"
#include "ops/registry.h"
#include "ops/remap/remap.h"

MV_KERNEL_FILE(median_networks);
MV_KERNEL_FILE(median_slide);

enum { RADIUS, BORDER };
enum { LARGEST_WINDOW = 1 << 21 };

static const mv_param params[] = {
    [RADIUS] = {"radius", MV_PARAM_LENGTHS, "how far the box reaches from its centre", .required = true,
                .high = INFINITY},
    MV_BORDER_PARAMS,
    {0},
};

static bool has_gpu_network(const mv_median *median, mivox_type type) {
    return median->has_network && mv_has_key_tile(type);
}

/* Bricks cost as much as the window's volume, and a sliding histogram as its cross-section. */
static bool slides(const mv_median *median, mivox_type type) {
    return mivox_type_size(type) == 1 && mv_median_window(median) <= UINT16_MAX &&
           median->radius[1] >= (median->radius[2] ? 6 : 11);
}

static mivox_status plan(mv_stage *stage) {
    mv_median *median = stage->state;
    const int64_t *radius = median->radius;
    MV_TRY(mv_stage_exact_border(stage, BORDER, &median->border));
    MV_TRY(mv_stage_radii(stage, RADIUS, median->radius));
    const double window = (double)mv_median_window(median);
    if (window > LARGEST_WINDOW)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the window has %.0f voxels, beyond the limit of %d", window,
                       LARGEST_WINDOW);
    memcpy(stage->halo, radius, sizeof stage->halo);
    median->has_network = stage->in.type != MIVOX_F64 && MV_SIMD_PICK(mv_median_network)(radius, 1);
    const double bytes = (double)mivox_type_size(stage->in.type);
    stage->cost = bytes * (0.15 + window * (median->has_network ? 0.015 : 0.03));
    if (slides(median, stage->in.type))
        mv_stage_pads(stage, radius, 0);
    else if (!has_gpu_network(median, stage->in.type))
        mv_median_plan_bricks(stage, median);
    stage->fusion.maps_output = has_gpu_network(median, stage->in.type) && radius[0] == 1;
    if (stage->fusion.maps_output && median->border.rule != MV_BORDER_CONSTANT)
        stage->fusion.ranks_types = 1 << MIVOX_U8 | 1 << MIVOX_I16 | 1 << MIVOX_U16 | 1 << MIVOX_F32;
    mv_stage_limit_planes(stage);
    return mv_refuse_endless(stage);
}

static mivox_status run_cpu(const mv_task *task) {
    return MV_SIMD_PICK(mv_median_cpu)(task);
}

static void launch_network(const mv_task *task, const mv_median *median) {
    mv_frame frame = mv_frame_of(&task->in, &task->out, task->shift, median->border.rule);
    const mivox_type type = task->in.type;
    const int side = 2 * (int)median->radius[0] + 1, planes = (int)mv_network_planes(median->radius);
    const mv_tiled_kernel tiled =
        mv_tiled_kernel_get(task->scope, &mv_kernels_median_networks, "median", mv_is_mapped(task),
                            "T=%s SIDE=%d PLANES=%d", mv_key_variant(type), side, planes);
    const mv_grid grid =
        mv_tile_grid(task->scope, &frame, tiled.shape, mv_key_lanes(type), 2 * (int)median->radius[2]);
    mv_launch(tiled.kernel, grid, MV_MEM(task->in.mem), MV_MEM(task->out.mem), MV_VALUE(frame),
              MV_U32(mv_voxel_bits(type, median->border.value)), MV_U32(mv_key_flip(type, false)),
              MV_VALUE(task->maps));
}

static void launch_slide(const mv_task *task, const mv_median *median) {
    const int64_t *radius = median->radius;
    const mv_volume *out = &task->out, padded = mv_padded(task, radius, 0, median->border);
    const mv_slide_shape shape = {(int)out->nx,   (int)out->ny,   (int)radius[0],
                                  (int)radius[1], (int)radius[2], (int)(mv_median_window(median) / 2)};
    const mv_grid grid = {
        {mv_ceil_div(out->nx, MV_SLIDE_THREADS), mv_ceil_div(out->ny, MV_SLIDE_ROWS), out->nz},
        {MV_SLIDE_THREADS, 1, 1}};
    mv_launch(mv_kernel_get(task->scope, &mv_kernels_median_slide, "median_slide", NULL), grid,
              MV_MEM(padded.mem), MV_MEM(out->mem), MV_VALUE(shape), MV_I32(mv_key_flip(out->type, false)));
}

static mivox_status run_gpu(const mv_task *task) {
    const mv_median *median = task->stage->state;
    if (has_gpu_network(median, task->in.type))
        launch_network(task, median);
    else if (slides(median, task->in.type))
        launch_slide(task, median);
    else
        mv_median_by_bricks(task, median);
    return mv_scope_status(task->scope);
}

const mv_op mv_median_op = {
    .name = "median",
    .summary = "Take the median of a box, which removes noise and keeps edges",
    .details =
        "As scipy.ndimage.median_filter with size 2 radius + 1. Keeps the type and the exact values. NaN "
        "ranks above infinity. Radii 1, 2, 2x2x1, and up to 3 in a square or along x alone are much the "
        "fastest.",
    .example = "median:radius=1",
    .params = params,
    .gives = MV_GIVES_OWN_VOXELS,
    .state_size = sizeof(mv_median),
    .plan = plan,
    .run = run_cpu,
    .run_on_device = run_gpu,
};
