#include "ops/gaussian/separable.h"

#include <math.h>

#include "ops/common/convert.h"
#include "ops/common/pointwise.h"
#include "ops/common/tiles/tile.h"
#include "ops/convolve/correlate.h"
#include "ops/gaussian/separable_taps.h"

MV_KERNEL_FILE(separable);
MV_KERNEL_FILE(separable_xy);
MV_KERNEL_FILE(separable_z);

static const char *variant_for(mivox_type type, const int64_t radius[3], int64_t radius_z) {
    return mv_variant_reaching(&mv_kernels_separable, type == MIVOX_F64 ? "IN=f64" : "IN=f32",
                               mv_max(radius[0], radius[1]), radius_z);
}

static bool suits_strips(mivox_type type, const int64_t radius[3]) {
    const int64_t reach = mv_max(radius[0], radius[1]);
    return type != MIVOX_F64 && reach >= MV_NARROWEST_RING && reach <= MV_WIDEST_RING;
}

static bool takes_one_pass(mivox_type type, const int64_t radius[3]) {
    return variant_for(type, radius, radius[2]) || (!radius[2] && suits_strips(type, radius));
}

/* `sigma` is NULL for equal weights. */
static mivox_status plan_filter(mv_stage *stage, const double *sigma, mv_separable *filter) {
    const int64_t *radius = filter->radius;
    stage->out.type = mv_float_type(stage->in.type);
    stage->cost = 0.6;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t count = 2 * radius[axis] + 1;
        double *weights = mv_stage_alloc(stage, (size_t)count * sizeof *weights), sum = 0;
        if (!weights)
            return MIVOX_ERROR_MEMORY;
        for (int64_t i = 0; i < count; i++) {
            const double distance = sigma && count > 1 ? (double)(i - radius[axis]) / sigma[axis] : 0;
            weights[i] = exp(-0.5 * distance * distance);
            sum += weights[i];
        }
        for (int64_t i = 0; i < count; i++)
            weights[i] /= sum;
        filter->weights[axis] = weights;
        stage->tables += (size_t)count * mivox_type_size(stage->out.type);
        stage->halo[axis] = radius[axis];
        stage->cost += 0.05 * (double)radius[axis];
    }
    const bool one_pass = takes_one_pass(stage->in.type, radius);
    const bool converts =
        stage->in.type == MIVOX_I8 || stage->in.type == MIVOX_I32 || stage->in.type == MIVOX_U32;
    stage->scratch = (double)mivox_type_size(stage->out.type) * (one_pass ? converts : 2);
    mv_stage_limit_planes(stage);
    return MIVOX_OK;
}

mivox_status mv_plan_gaussian(mv_stage *stage, int sigma_param, mv_border border, mv_separable *filter) {
    double sigma[3];
    MV_TRY(mv_stage_lengths(stage, sigma_param, MV_MAX_RADIUS / 4.0, sigma));
    return mv_plan_sigmas(stage, sigma, border, filter);
}

mivox_status mv_plan_sigmas(mv_stage *stage, const double sigma[3], mv_border border, mv_separable *filter) {
    filter->border = border;
    for (int axis = 0; axis < 3; axis++)
        filter->radius[axis] = (int64_t)(4 * sigma[axis] + 0.5);
    return plan_filter(stage, sigma, filter);
}

mivox_status mv_plan_box_mean(mv_stage *stage, int radius_param, mv_border border, mv_separable *filter) {
    MV_TRY(mv_stage_radii(stage, radius_param, filter->radius));
    filter->border = border;
    return plan_filter(stage, NULL, filter);
}

void mv_separable_takes_maps(mv_stage *stage, const mv_separable *filter) {
    const int64_t *radius = filter->radius;
    const mivox_type type = stage->in.type;
    if (type == MIVOX_F64)
        return;
    stage->fusion.maps_input = variant_for(type, radius, 0);
    stage->fusion.maps_output =
        stage->fusion.maps_input || (!takes_one_pass(type, radius) && (radius[1] || radius[2]));
}

typedef union any_taps {
    MV_SEPARABLE_TAPS(f32) narrow;
    MV_SEPARABLE_TAPS(f64) wide;
} any_taps;

/* A kernel's argument, for the radii of the axes that it smooths. */
static mv_arg list_taps(const mv_separable *filter, mivox_type type, const int radius[3], any_taps *taps) {
    const bool is_wide = type == MIVOX_F64;
    *taps = (any_taps){.wide = {radius[0], radius[1], radius[2], .x = {0}}};
    void *const lines[3] = {is_wide ? (void *)taps->wide.x : taps->narrow.x,
                            is_wide ? (void *)taps->wide.y : taps->narrow.y,
                            is_wide ? (void *)taps->wide.z : taps->narrow.z};
    for (int axis = 0; axis < 3; axis++)
        for (int first = axis < 2 ? radius[axis] : 0, k = first; k <= 2 * radius[axis]; k++)
            mv_voxel_store(type, lines[axis], k - first, filter->weights[axis][k]);
    return MV_BYTES(taps, is_wide ? sizeof taps->wide : sizeof taps->narrow);
}

static void launch_tiled(const mv_task *task, const mv_separable *filter, const char *variant) {
    const mv_volume *out = &task->out;
    const mivox_type type = mv_float_type(task->in.type);
    const int halo = mv_variant_number(variant, " HALO="), halo_z = mv_variant_number(variant, " HALO_Z=");
    const int radius[3] = {(int)filter->radius[0], (int)filter->radius[1],
                           halo_z ? (int)filter->radius[2] : 0};
    const mv_volume in = type == MIVOX_F64 ? task->in : mv_tiled_input(task->scope, &task->in);
    mv_frame frame = mv_frame_of(&in, out, task->shift, filter->border.rule);
    const mv_tiled_kernel tiled =
        mv_tiled_kernel_get(task->scope, &mv_kernels_separable, "separable", mv_is_mapped(task),
                            "IN=%s HALO=%d HALO_Z=%d", mivox_type_name(in.type), halo, halo_z);
    const mv_grid grid = mv_tile_grid(task->scope, &frame, tiled.shape, 1, 2 * radius[2]);
    any_taps taps;
    double outside;
    mv_launch(tiled.kernel, grid, MV_MEM(in.mem), MV_MEM(out->mem), MV_VALUE(frame),
              list_taps(filter, type, radius, &taps), mv_voxel_arg(type, filter->border.value, &outside),
              MV_VALUE(task->maps));
}

static void launch_strips(const mv_task *task, const mv_separable *filter) {
    const int radius[3] = {(int)filter->radius[0], (int)filter->radius[1], 0};
    const mv_volume in = mv_tiled_input(task->scope, &task->in);
    mv_frame frame = mv_frame_of(&in, &task->out, task->shift, filter->border.rule);
    /* The tiles down a strip serve as planes. */
    mv_frame strips = {.nx = (int)(mv_ceil_div(in.nx, MV_STRIP_WIDTH) * task->out.nz),
                       .ny = 1,
                       .out_nz = (int)mv_ceil_div(in.ny, 2 * MV_WIDEST_RING)};
    mv_grid grid = mv_tile_grid(task->scope, &strips, (mv_tile_shape){1, 1, 1, MV_RESIDENT_STRIPS}, 1, 0);
    grid.threads[0] = MV_STRIP_THREADS;
    frame.depth = strips.depth;
    any_taps taps;
    mv_launch(
        mv_kernel_get(task->scope, &mv_kernels_separable_xy, "smooth_xy", "IN=%s", mivox_type_name(in.type)),
        grid, MV_VOXELS(in), MV_VOXELS(task->out), MV_VALUE(frame),
        list_taps(filter, MIVOX_F32, radius, &taps), MV_F32(filter->border.value));
}

static bool suits_a_ring(const mv_task *task, int64_t radius) {
    return task->in.type == MIVOX_F32 && !task->maps.after.count && radius >= MV_NARROWEST_RING &&
           radius <= MV_WIDEST_RING;
}

static mivox_status launch_along_z(const mv_task *task, const mv_separable *filter) {
    const int radius[3] = {0, 0, (int)filter->radius[2]};
    mv_frame frame = mv_frame_of(&task->in, &task->out, task->shift, filter->border.rule);
    mv_frame columns = frame; /* each plane serves as one long row */
    columns.nx *= columns.ny;
    columns.ny = 1;
    const mv_grid grid = mv_tile_grid(task->scope, &columns, (mv_tile_shape){256, 1, 1, 3}, 1, 2 * radius[2]);
    frame.depth = columns.depth;
    any_taps taps;
    mv_launch(mv_kernel_get(task->scope, &mv_kernels_separable_z, "smooth_z", NULL), grid,
              MV_VOXELS(task->in), MV_VOXELS(task->out), MV_VALUE(frame),
              list_taps(filter, MIVOX_F32, radius, &taps), MV_F32(filter->border.value));
    return mv_scope_status(task->scope);
}

/* x and y together if they fit a tile or a strip, and then a pass for each axis that is left. */
static mivox_status run_in_passes(const mv_task *task, const mv_separable *filter) {
    const int64_t *radius = filter->radius;
    const char *variant = variant_for(task->in.type, radius, 0);
    mv_task pass = {.scope = task->scope, .in = task->in, .out = task->in, .maps.before = task->maps.before};
    pass.out.type = mv_float_type(task->in.type);
    pass.out.mem = NULL;
    const bool does_planes = variant || suits_strips(task->in.type, radius);
    if (does_planes) {
        pass.out.mem = mv_scope_alloc(task->scope, mv_volume_bytes(&pass.out)).mem;
        if (variant)
            launch_tiled(&pass, filter, variant);
        else
            launch_strips(&pass, filter);
        pass.in = pass.out;
    } else {
        pass.in = mv_converted(task->scope, &task->in, pass.out.type);
    }
    const int last = radius[2] ? 2 : radius[1] ? 1 : 0;
    for (int axis = does_planes ? 2 : 0;; axis++) {
        mv_weights line = {.size = {1, 1, 1}, .weights = filter->weights[axis], .border = filter->border};
        line.size[axis] = 2 * radius[axis] + 1;
        line.before[axis] = radius[axis];
        if (axis == last) {
            mv_task final = *task;
            final.in = pass.in;
            return axis == 2 && suits_a_ring(&final, radius[2]) ? launch_along_z(&final, filter)
                                                                : mv_correlate_on_device(&final, &line);
        }
        if (!radius[axis])
            continue;
        if (!pass.out.mem)
            pass.out.mem = mv_scope_alloc(task->scope, mv_volume_bytes(&pass.out)).mem;
        MV_TRY(mv_correlate_on_device(&pass, &line));
        mv_mem *spent = pass.in.mem;
        pass.in = pass.out;
        pass.out.mem = spent == task->in.mem ? NULL : spent;
    }
}

static mivox_status run_on_device(const mv_task *task, const mv_separable *filter) {
    const char *variant = variant_for(task->in.type, filter->radius, filter->radius[2]);
    if (variant)
        launch_tiled(task, filter, variant);
    else if (takes_one_pass(task->in.type, filter->radius))
        launch_strips(task, filter);
    else
        return run_in_passes(task, filter);
    return mv_scope_status(task->scope);
}

mivox_status mv_run_separable(const mv_task *task, const mv_separable *filter) {
    return task->scope->device ? run_on_device(task, filter) : MV_SIMD_PICK(mv_separable_cpu)(task, filter);
}
