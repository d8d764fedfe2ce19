#include <math.h>

#include "engine/call.h"
#include "ops/parts/parts.h"
#include "ops/registry.h"

enum { SEED, LOW, HIGH, CONNECTIVITY };

static const mv_param params[] = {
    [SEED] = {"seed", MV_PARAM_LENGTHS, "a voxel's indices from 0, or with a unit an LPS position",
              .required = true},
    [LOW] = {"low", MV_PARAM_NUMBER, "the least value to grow into", .fallback = "-inf"},
    [HIGH] = {"high", MV_PARAM_NUMBER, "the greatest value to grow into", .fallback = "inf"},
    [CONNECTIVITY] = MV_CONNECTIVITY_PARAM,
    {0},
};

typedef struct growth {
    int64_t seed[3];
    mv_call *threshold;
} growth;

static mivox_status place_seed(const mv_stage *stage, int64_t seed[3]) {
    const mivox_geometry *geometry = &stage->in.geometry;
    const mv_lengths *given = &stage->args[SEED].lengths;
    const mv_affine affine = mv_geometry_affine(geometry);
    mv_affine inverse;
    double at[3] = {given->along[0], given->along[1], given->along[2]};
    if (given->count < (geometry->size[2] > 1 ? 3 : 2))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "seed needs a number for each axis, as in 120x85x40");
    if (given->physical && (!geometry->spacing_known || !mv_affine_invert(&affine, &inverse)))
        return mv_fail(MIVOX_ERROR_DATA,
                       "the image holds no position: give the seed in voxels, with no unit");
    if (given->physical)
        mv_affine_apply(&inverse, given->along, at);
    for (int axis = 0; axis < 3; axis++) {
        const double index = axis < given->count ? floor(at[axis] + 0.5) : 0;
        if (!(index >= 0 && index < (double)geometry->size[axis]))
            return mv_fail(MIVOX_ERROR_DATA, "the seed is at voxel %g along %c, where the image has %lld",
                           index, "xyz"[axis], (long long)geometry -> size[axis]);
        seed[axis] = (int64_t)index;
    }
    return MIVOX_OK;
}

static mivox_status plan(mv_stage *stage) {
    growth *self = stage->state;
    if (!stage->args[LOW].given && !stage->args[HIGH].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give low, high or both");
    MV_TRY(place_seed(stage, self->seed));
    MV_TRY(mv_call_plan(stage->context, &mv_threshold_op, &stage->in, NULL, &self->threshold,
                        "low=%.17g,high=%.17g", stage->args[LOW].number, stage->args[HIGH].number));
    mv_stage_keep_call(stage, self->threshold);
    stage->out.type = MIVOX_U8;
    return mv_plan_parts(stage);
}

static mivox_status run(const mv_task *task) {
    const growth *self = task->stage->state;
    mv_scope *scope = task->scope;
    MV_TRY(mv_call_run(self->threshold, scope, task->in, task->out));
    const mv_parts parts = mv_find_parts(
        scope, &task->out, (mv_part_rules){.reach = 1 + (int)task->stage->args[CONNECTIVITY].integer});
    const int64_t word =
        (self->seed[2] * task->in.ny + self->seed[1]) * parts.shape.pitch + self->seed[0] / 32;
    const u32 starts = mv_word_at(scope, parts.starts, word) << (31 - self->seed[0] % 32),
              own = mv_word_at(scope, parts.before, word) + (u32)__builtin_popcount(starts) - 1;
    MV_TRY(mv_scope_status(scope));
    if (!mv_word_at(scope, parts.values, own) && !mv_scope_status(scope))
        mv_warn(task->context, "grow: the seed's own value is not from low to high, so the mask is empty");
    mv_fill(scope, parts.sizes, 0);
    mv_put(scope, parts.sizes, mv_word_at(scope, parts.roots, own) * sizeof(u32), &(u32){1}, sizeof(u32));
    mv_drop_small_parts(&parts, 1);
    return mv_paint_parts(&parts, &task->out);
}

const mv_op mv_grow_op = {
    .name = "grow",
    .summary = "Grow a region from a seed",
    .details =
        "Gives u8: 1 in the connected voxels from low to high that hold the seed. If the seed's own value is "
        "outside that range, the mask is empty and there is a warning.",
    .example = "grow:seed=0x0x0,high=1e30",
    .params = params,
    .gives = MV_GIVES_MASK,
    .consumes = MV_SPACE,
    .state_size = sizeof(growth),
    .plan = plan,
    .run = run,
};
