#include "ops/distance/distance.h"

#include "ops/common/bits/bits.h"
#include "ops/common/pointwise.h"
#include "ops/distance/near.h"
#include "ops/registry.h"

MV_KERNEL_FILE(distance);

static const mv_param params[] = {{0}};

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_distance, name, NULL);
}

static void queue_along_x(mv_scope *scope, mv_mask in, mv_mem *out, double spacing) {
    const int mark = mv_scope_mark(scope);
    const mv_bit_rows zeros = mv_pack_rows_on_device(scope, in, true);
    const int64_t words = zeros.pitch * in.volume->ny * in.volume->nz;
    mv_launch(kernel(scope, "along_x"), mv_grid_1d(words, 256), MV_MEM(zeros.mem), MV_MEM(out), MV_U32(words),
              MV_U32(zeros.pitch), MV_I32(in.volume->nx), MV_F32(spacing));
    mv_scope_rewind(scope, mark);
}

static mv_grid line_grid(int64_t lines, int64_t length, int64_t step) {
    const int64_t parts = mv_ceil_div(length, MV_DISTANCE_FAN * step), groups = mv_ceil_div(parts, 4);
    const int64_t layers = mv_ceil_div(groups, 65535);
    return (mv_grid){{mv_ceil_div(lines, 64), mv_ceil_div(groups, layers), layers},
                     {64, (int)mv_min(parts, 4), 1}};
}

static mv_near_gaps near_gaps(f32 spacing) {
    mv_near_gaps gaps;
    for (int i = 0; i < (int)MV_COUNT(gaps.lengths); i++) {
        gaps.lengths[i] = (f32)i * spacing;
        gaps.squares[i] = gaps.lengths[i] * gaps.lengths[i];
    }
    gaps.hopeless = 9 * gaps.squares[MV_NEAR_REACH];
    return gaps;
}

static mv_grid near_grid(int64_t lines, int64_t length) {
    const int64_t parts = mv_ceil_div(length, MV_DISTANCE_FAN), groups = mv_ceil_div(lines, 64);
    const int64_t layers = mv_ceil_div(groups, 65535);
    return (mv_grid){{mv_ceil_div(parts, 4), mv_ceil_div(groups, layers), layers},
                     {64, (int)mv_min(parts, 4), 1}};
}

static void queue_axis(mv_scope *scope, mv_mem *in, mv_mem *out, int64_t voxels, int64_t stride,
                       int64_t length, double spacing, bool takes_root) {
    const int mark = mv_scope_mark(scope);
    const int64_t lines = voxels / length,
                  known = length > MV_DISTANCE_FAN ? mv_ceil_div(length, MV_DISTANCE_FAN) : 0;
    mv_mem *sources = mv_scope_alloc(scope, (size_t)(lines * known) * 4).mem;
    const mv_array is_open = mv_scope_zeros(scope, (size_t)lines);
    const mv_near_gaps gaps = near_gaps((f32)spacing);
    mv_launch(kernel(scope, "solve_near"), near_grid(lines, length), MV_MEM(in), MV_MEM(out),
              MV_ARRAY(is_open), MV_U32(lines), MV_U32(stride), MV_I32(length), MV_VALUE(gaps),
              MV_I32(takes_root));
    for (int64_t step = mv_coarsest_step(length); step > 1; step /= MV_DISTANCE_FAN)
        mv_launch(kernel(scope, "find_sources"), line_grid(lines, length, step), MV_MEM(in), MV_MEM(sources),
                  MV_ARRAY(is_open), MV_U32(lines), MV_U32(stride), MV_I32(length), MV_F32(spacing),
                  MV_I32(step));
    mv_launch(kernel(scope, "solve"), line_grid(lines, length, 1), MV_MEM(in), MV_MEM(sources), MV_MEM(out),
              MV_ARRAY(is_open), MV_U32(lines), MV_U32(stride), MV_I32(length), MV_F32(spacing),
              MV_I32(takes_root));
    mv_scope_rewind(scope, mark);
}

mivox_status mv_distance(mv_scope *scope, mv_mask in, const mv_volume *out, const double spacing[3]) {
    if (!scope->device)
        return MV_SIMD_PICK(mv_distance_on_cpu)(scope->context, in, out, spacing);
    const int mark = mv_scope_mark(scope);
    const int64_t voxels = mv_voxel_count(out);
    const bool flat = out->nz == 1;
    mv_mem *spare = mv_scope_alloc(scope, mv_volume_bytes(out)).mem;
    mv_mem *after_x = flat ? spare : out->mem, *after_y = flat ? out->mem : spare;
    queue_along_x(scope, in, after_x, spacing[0]);
    queue_axis(scope, after_x, after_y, voxels, out->nx, out->ny, spacing[1], flat);
    if (!flat)
        queue_axis(scope, after_y, out->mem, voxels, out->nx * out->ny, out->nz, spacing[2], true);
    mv_scope_rewind(scope, mark);
    return mv_scope_status(scope);
}

static mivox_status plan(mv_stage *stage) {
    stage->out.type = MIVOX_F32;
    stage->scratch = 6 + 2 * mv_bit_rows_cost(&stage->in.geometry);
    stage->cost = 4;
    stage->fusion.maps_input = true;
    mv_stage_counts_in_32_bits(stage);
    return mv_check_upright(&stage->in.geometry);
}

static mivox_status run(const mv_task *task) {
    return mv_distance(task->scope, mv_mask_of(task), &task->out, task->stage->in.geometry.spacing);
}

const mv_op mv_distance_op = {
    .name = "distance",
    .summary = "Give each voxel of a mask its distance from the background",
    .details =
        "scipy.ndimage.distance_transform_edt with the spacing: the exact distance in mm to the centre "
        "of the nearest zero voxel, as f32; in voxels if the image holds no spacing. With no zero voxel, "
        "every distance is infinite. "
        "threshold:high=0 before it gives the distance to a mask from outside.",
    .example = "distance",
    .params = params,
    .consumes = MV_SPACE,
    .plan = plan,
    .run = run,
};
