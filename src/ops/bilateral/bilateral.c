#include "ops/bilateral/bilateral.h"

#include <float.h>
#include <math.h>

#include "ops/common/long_work.h"
#include "ops/common/pointwise.h"
#include "ops/registry.h"
#include "ops/remap/remap.h"

MV_KERNEL_FILE(bilateral);

enum { SIGMA, RANGE, BORDER };
enum { ROWS = 8, LARGEST_SIGMA = 64 };

static const mv_param params[] = {
    [SIGMA] = {"sigma", MV_PARAM_LENGTHS, "the Gaussian's width in space, up to 64 voxels", .required = true,
               .high = INFINITY},
    [RANGE] = {"range", MV_PARAM_NUMBER, "its width in value; about three times the noise suits",
               .required = true, .high = INFINITY},
    MV_BORDER_PARAMS,
    {0},
};

static double exponent_factor(double sigma, mivox_type real) {
    return -fmin(M_LOG2E / (2 * sigma * sigma), real == MIVOX_F32 ? FLT_MAX : DBL_MAX);
}

static mivox_status plan(mv_stage *stage) {
    mv_bilateral *self = stage->state;
    double sigma[3];
    MV_TRY(mv_stage_lengths(stage, SIGMA, LARGEST_SIGMA, sigma));
    stage->out.type = mv_float_type(stage->in.type);
    stage->cost = 0.15;
    for (int axis = 0; axis < 3; axis++) {
        self->radius[axis] = (int64_t)ceil(2 * sigma[axis] - 1e-6); /* files store spacing as f32 */
        self->by_offset[axis] = self->radius[axis] ? exponent_factor(sigma[axis], stage->out.type) : 0;
        stage->cost *= (double)(2 * self->radius[axis] + 1);
    }
    MV_TRY(mv_refuse_endless(stage));
    mv_refuse_long_groups(stage);
    self->by_value = exponent_factor(stage->args[RANGE].number, stage->out.type);
    mv_stage_pads(stage, self->radius, ROWS);
    return mv_stage_border(stage, BORDER, &self->border);
}

static mivox_status run_cpu(const mv_task *task) {
    return MV_SIMD_PICK(mv_bilateral_on_cpu)(task);
}

static mivox_status run_gpu(const mv_task *task) {
    const mv_bilateral *self = task->stage->state;
    const mv_volume padded = mv_padded(task, self->radius, ROWS, self->border), *out = &task->out;
    double factors[4];
    const mv_kernel kernel =
        mv_kernel_get(task->scope, &mv_kernels_bilateral, "bilateral", "REAL=%s", mivox_type_name(out->type));
    mv_partial_launch part = {.task = task,
                              .whole = mv_grid_3d(out->nx, mv_ceil_div(out->ny, ROWS), out->nz)};
    while (mv_next_part(&part))
        mv_launch(kernel, part.grid, MV_MEM(padded.mem), MV_MEM(out->mem), MV_I32(out->nx), MV_I32(out->ny),
                  MV_I32(self->radius[0]), MV_I32(self->radius[1]), MV_I32(self->radius[2]),
                  mv_voxel_arg(out->type, self->by_offset[0], &factors[0]),
                  mv_voxel_arg(out->type, self->by_offset[1], &factors[1]),
                  mv_voxel_arg(out->type, self->by_offset[2], &factors[2]),
                  mv_voxel_arg(out->type, self->by_value, &factors[3]), MV_I32(part.first[0]),
                  MV_I32(part.first[1]), MV_I32(part.first[2]));
    return part.status;
}

const mv_op mv_bilateral_op = {
    .name = "bilateral",
    .summary = "Smooth with a Gaussian that ignores voxels of very different value",
    .details = "The mean over a box of radius ceil(2 sigma), weighted by exp(-distance^2 / (2 sigma^2) - "
               "difference^2 / (2 range^2)). Gives f32 (f64 from f64).",
    .example = "bilateral:sigma=1,range=100",
    .params = params,
    .gives = MV_GIVES_SAME_UNIT,
    .state_size = sizeof(mv_bilateral),
    .plan = plan,
    .run = run_cpu,
    .run_on_device = run_gpu,
};
