#include "ops/nlm/nlm.h"

#include <float.h>
#include <math.h>

#include "ops/common/long_work.h"
#include "ops/common/pointwise.h"
#include "ops/common/statistics/noise.h"
#include "ops/registry.h"
#include "ops/remap/remap.h"

MV_KERNEL_FILE(nlm);

enum { PATCH, SEARCH, STRENGTH, BORDER };
enum { ROWS = 8, LARGEST_SEARCH = 64 };

static const mv_param params[] = {
    [PATCH] = {"patch", MV_PARAM_LENGTHS, "the radius of the patches that are compared, up to 8 voxels", "1",
               .high = INFINITY},
    [SEARCH] = {"search", MV_PARAM_LENGTHS, "how far to look for like patches, up to 64 voxels", "2",
                .high = INFINITY},
    [STRENGTH] = {"strength", MV_PARAM_NUMBER,
                  "the standard deviation of the noise; by default it is estimated", .high = INFINITY},
    MV_BORDER_PARAMS,
    {0},
};

static double box_voxels(const int64_t radius[3]) {
    return (double)((2 * radius[0] + 1) * (2 * radius[1] + 1) * (2 * radius[2] + 1));
}

static mivox_status plan(mv_stage *stage) {
    mv_nlm *self = stage->state;
    MV_TRY(mv_stage_counts(stage, PATCH, MV_LARGEST_PATCH, self->patch));
    MV_TRY(mv_stage_counts(stage, SEARCH, LARGEST_SEARCH, self->search));
    for (int axis = 0; axis < 3; axis++)
        self->reach[axis] = self->patch[axis] + self->search[axis];
    stage->out.type = mv_float_type(stage->in.type);
    stage->consumes = !stage->args[STRENGTH].given ? MV_SPACE : 0;
    /* The rows that a column of 4 rows by 8 planes compares, for each that it makes. */
    const double rows = (double)((2 + self->patch[1]) * (4 + self->patch[2])) / 8;
    stage->cost = box_voxels(self->search) * (0.15 + 0.04 * rows * (double)(2 * self->patch[0] + 1));
    MV_TRY(mv_refuse_endless(stage));
    mv_refuse_long_groups(stage);
    mv_stage_pads(stage, self->reach, ROWS);
    return mv_stage_border(stage, BORDER, &self->border);
}

static mivox_status launch(const mv_task *task, const mv_nlm *self) {
    const mv_volume padded = mv_padded(task, self->reach, ROWS, self->border), *out = &task->out;
    const int64_t *patch = self->patch, *search = self->search;
    mv_grid grid = mv_grid_3d(out->nx, mv_ceil_div(out->ny, ROWS), out->nz);
    grid.groups[0] = mv_ceil_div(out->nx, 64 - 2 * patch[0]);
    double allowance, factor;
    const int compiled_in =
        out->type == MIVOX_F32 && patch[1] <= 2 && (patch[2] == 0 || patch[2] == patch[1]);
    const mv_kernel kernel =
        mv_kernel_get(task->scope, &mv_kernels_nlm, "nlm", "REAL=%s PATCH_Y=%d PATCH_Z=%d",
                      mivox_type_name(out->type), compiled_in * (int)patch[1], compiled_in * (int)patch[2]);
    mv_partial_launch part = {.task = task, .whole = grid};
    while (mv_next_part(&part))
        mv_launch(kernel, part.grid, MV_MEM(padded.mem), MV_MEM(out->mem), MV_I32(out->nx), MV_I32(out->ny),
                  MV_I32(patch[0]), MV_I32(patch[1]), MV_I32(patch[2]), MV_I32(search[0]), MV_I32(search[1]),
                  MV_I32(search[2]), mv_voxel_arg(out->type, self->allowance, &allowance),
                  mv_voxel_arg(out->type, self->factor, &factor), MV_I32(part.first[0]),
                  MV_I32(part.first[1]), MV_I32(part.first[2]));
    return part.status;
}

static mivox_status run(const mv_task *task) {
    mv_nlm self = *(const mv_nlm *)task->stage->state;
    double noise = task->stage->args[STRENGTH].number;
    if (!task->stage->args[STRENGTH].given)
        MV_TRY(mv_estimate_noise(task, &noise));
    const double largest = task->out.type == MIVOX_F32 ? FLT_MAX : DBL_MAX;
    self.allowance = 2 * M_LOG2E;
    self.factor = -fmin(M_LOG2E / (noise * noise * box_voxels(self.patch)), largest);
    return task->scope->device ? launch(task, &self) : MV_SIMD_PICK(mv_nlm_on_cpu)(task, &self);
}

const mv_op mv_nlm_op = {
    .name = "nlm",
    .summary = "Remove noise by averaging voxels whose surroundings look alike (non-local means)",
    .details =
        "The mean over the search box, weighted by exp(-max(D / strength^2 - 2, 0)), where D is the mean "
        "squared difference between the two voxels' patches. Gives f32 (f64 from f64). Estimating the "
        "noise needs the whole volume at once, and finds too little in an image that was interpolated.",
    .example = "nlm:patch=1,search=2",
    .params = params,
    .gives = MV_GIVES_SAME_UNIT,
    .state_size = sizeof(mv_nlm),
    .plan = plan,
    .run = run,
};
