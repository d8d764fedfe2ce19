#include <float.h>
#include <math.h>

#include "engine/call.h"
#include "ops/common/long_work.h"
#include "ops/common/pointwise.h"
#include "ops/common/statistics/noise.h"
#include "ops/registry.h"
#include "ops/stencil/stencil.h"

enum { ITERATIONS, CONDUCTANCE };

#define CONDUCTANCE_PER_NOISE 1.5

static const mv_param params[] = {
    [ITERATIONS] = {"iterations", MV_PARAM_INTEGER, "how many steps to take", "5", .low = 1,
                    .high = MV_MAX_RADIUS},
    [CONDUCTANCE] = {"conductance", MV_PARAM_NUMBER,
                     "the difference between neighbours above which an edge is kept; by default 1.5 times "
                     "the estimated noise",
                     .high = INFINITY},
    {0},
};

/* Lengths count in the finest spacing. The step leaves a voxel at least the weight of its nearest
 * neighbour, so no new extreme can arise. */
static void choose_step(const mv_stage *stage, double conductance, mv_stencil *step) {
    const mivox_geometry *geometry = &stage->in.geometry;
    double finest = INFINITY, weights[3], total = 1;
    for (int axis = 0; axis < 3; axis++)
        finest = geometry->size[axis] > 1 ? fmin(finest, geometry->spacing[axis]) : finest;
    for (int axis = 0; axis < 3; axis++) {
        weights[axis] =
            geometry->size[axis] > 1 && conductance > 0 ? pow(finest / geometry->spacing[axis], 2) : 0;
        total += 2 * weights[axis];
    }
    const double largest = stage->out.type == MIVOX_F32 ? FLT_MAX : DBL_MAX;
    for (int axis = 0; axis < 3; axis++) {
        step->rate[axis] = weights[axis] / total;
        step->sharpness[axis] =
            weights[axis] > 0 ? fmin(weights[axis] / conductance / conductance, largest) : 0;
    }
}

static mivox_status plan(mv_stage *stage) {
    const int64_t iterations = stage->args[ITERATIONS].integer;
    mv_plan_stencil(stage, MV_DIFFUSE, stage->state);
    choose_step(stage, stage->args[CONDUCTANCE].number, stage->state);
    for (int axis = 0; axis < 3; axis++)
        stage->halo[axis] *= iterations;
    stage->consumes = !stage->args[CONDUCTANCE].given ? MV_SPACE : 0;
    stage->scratch += (double)mv_min(iterations - 1, 2) * (double)mivox_type_size(stage->out.type);
    stage->cost = 1.2 * (double)iterations;
    return MIVOX_OK;
}

/* Each step but the last makes only the planes that the later ones need. */
static mivox_status iterate(const mv_task *task, const mv_call *step) {
    const int64_t iterations = task->stage->args[ITERATIONS].integer;
    mv_volume spare[2] = {task->in, task->in};
    for (int i = 0; i < 2 && i + 1 < iterations; i++) {
        spare[i].type = task->out.type;
        MV_TRY(mv_volume_alloc(task->scope, &spare[i]));
    }
    mv_task pass = *task;
    int64_t first = 0; /* of pass.in, within the task's input */
    for (int64_t left = iterations - 1; left >= 0; left--) {
        const int64_t from = mv_max(task->shift - left, 0),
                      to = mv_min(task->shift + task->out.nz + left, task->in.nz);
        pass.out = left ? spare[(left - 1) % 2] : task->out;
        pass.out.nz = to - from;
        pass.shift = from - first;
        MV_TRY(mv_call_run_task(step, pass));
        pass.in = pass.out;
        first = from;
    }
    return MIVOX_OK;
}

/* It plans a single step of itself, and runs that again and again. A stencil takes any type, so the first
 * step's plan serves the floats that follow. */
static mivox_status run(const mv_task *task) {
    const mv_value *args = task->stage->args;
    if (args[ITERATIONS].integer == 1 && args[CONDUCTANCE].given)
        return mv_run_stencil(task, task->stage->state);
    double conductance = args[CONDUCTANCE].number;
    if (!args[CONDUCTANCE].given) {
        MV_TRY(mv_estimate_noise(task, &conductance));
        conductance *= CONDUCTANCE_PER_NOISE;
    }
    mv_call *step;
    MV_TRY(mv_call_plan(task->context, &mv_diffuse_op, &task->stage->in, NULL, &step,
                        "iterations=1,conductance=%.17g", conductance));
    const mivox_status status = iterate(task, step);
    mv_call_destroy(step);
    return status;
}

const mv_op mv_diffuse_op = {
    .name = "diffuse",
    .summary = "Smooth within regions and not across edges, by Perona-Malik diffusion",
    .details =
        "Each step adds w d / (1 + w (d / conductance)^2) / (1 + W) from every face neighbour, where d is "
        "how much brighter it is, w is (finest spacing / spacing along that axis)^2, and W is the sum of "
        "w over the neighbours. That is stable, and nothing flows through the border. Gives f32 (f64 from "
        "f64). Estimating the noise needs the whole volume at once.",
    .example = "diffuse:iterations=5",
    .params = params,
    .gives = MV_GIVES_SAME_UNIT,
    .state_size = sizeof(mv_stencil),
    .plan = plan,
    .run = run,
};
