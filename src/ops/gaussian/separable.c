#include "ops/gaussian/separable.h"

#include <math.h>

#include "ops/common/convert.h"
#include "ops/common/tiles/tile.h"
#include "ops/convolve/correlate.h"
#include "ops/gaussian/separable_taps.h"

MV_KERNEL_FILE(separable);

enum { WIDEST_MAPPED = 8 };

static const char *variant_for(mivox_type type, const int64_t radius[3], int64_t radius_z) {
    return type == MIVOX_F64
               ? NULL
               : mv_variant_reaching(&mv_kernels_separable, mv_max(radius[0], radius[1]), radius_z);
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
    const bool one_pass = variant_for(stage->in.type, radius, radius[2]);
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
    stage->fusion.maps_input = variant_for(type, radius, 0) && mv_max(radius[0], radius[1]) <= WIDEST_MAPPED;
    stage->fusion.maps_output =
        stage->fusion.maps_input || (!variant_for(type, radius, radius[2]) && (radius[1] || radius[2]));
}

static void launch_tiled(const mv_task *task, const mv_separable *filter, const char *variant) {
    const mv_volume *out = &task->out;
    const int64_t *radius = filter->radius;
    const int halo = mv_variant_number(variant, " HALO="), halo_z = mv_variant_number(variant, " HALO_Z=");
    mv_separable_taps taps = {.rx = (int)radius[0], .ry = (int)radius[1], .rz = halo_z ? (int)radius[2] : 0};
    for (int k = 0; k < (int)MV_COUNT(taps.z); k++) {
        taps.x[k] = k <= taps.rx ? (float)filter->weights[0][taps.rx + k] : 0;
        taps.y[k] = k <= taps.ry ? (float)filter->weights[1][taps.ry + k] : 0;
        taps.z[k] = k <= 2 * taps.rz ? (float)filter->weights[2][k] : 0;
    }
    const mv_volume in = mv_tiled_input(task->scope, &task->in);
    mv_frame frame = mv_frame_of(&in, out, task->shift, filter->border.rule);
    const mv_tiled_kernel tiled =
        mv_tiled_kernel_get(task->scope, &mv_kernels_separable, "separable", mv_is_mapped(task),
                            "IN=%s HALO=%d HALO_Z=%d", mivox_type_name(in.type), halo, halo_z);
    const mv_grid grid = mv_tile_grid(task->scope, &frame, tiled.shape, 1, 2 * taps.rz);
    mv_launch(tiled.kernel, grid, MV_MEM(in.mem), MV_MEM(out->mem), MV_VALUE(frame), MV_VALUE(taps),
              MV_F32(filter->border.value), MV_VALUE(task->maps));
}

/* x and y together if they fit a tile, and then a pass for each axis that is left. */
static mivox_status run_in_passes(const mv_task *task, const mv_separable *filter) {
    const int64_t *radius = filter->radius;
    const char *variant = variant_for(task->in.type, radius, 0);
    mv_task pass = {.scope = task->scope, .in = task->in, .out = task->in, .maps.before = task->maps.before};
    pass.out.type = mv_float_type(task->in.type);
    pass.out.mem = NULL;
    if (variant) {
        pass.out.mem = mv_scope_alloc(task->scope, mv_volume_bytes(&pass.out)).mem;
        launch_tiled(&pass, filter, variant);
        pass.in = pass.out;
    } else {
        pass.in = mv_converted(task->scope, &task->in, pass.out.type);
    }
    const int last = radius[2] ? 2 : radius[1] ? 1 : 0;
    for (int axis = variant ? 2 : 0;; axis++) {
        mv_weights line = {.size = {1, 1, 1}, .weights = filter->weights[axis], .border = filter->border};
        line.size[axis] = 2 * radius[axis] + 1;
        line.before[axis] = radius[axis];
        if (axis == last) {
            mv_task final = *task;
            final.in = pass.in;
            return mv_correlate_on_device(&final, &line);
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
    if (!variant)
        return run_in_passes(task, filter);
    launch_tiled(task, filter, variant);
    return mv_scope_status(task->scope);
}

mivox_status mv_run_separable(const mv_task *task, const mv_separable *filter) {
    return task->scope->device ? run_on_device(task, filter) : MV_SIMD_PICK(mv_separable_cpu)(task, filter);
}
