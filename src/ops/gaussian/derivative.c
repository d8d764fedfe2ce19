#include "ops/gaussian/derivative.h"

#include <math.h>

#include "ops/common/launch.h"
#include "ops/registry.h"

void mv_gaussian_weights(double sigma, int order, int64_t radius, double *weights) {
    double sum = 0;
    for (int64_t i = -radius; i <= radius; i++) {
        const double at = i ? (double)i / sigma : 0, bell = exp(-0.5 * at * at);
        double before = 0, hermite = 1;
        for (int n = 0; n < order; n++) {
            const double next = -(at * hermite + n * before / sigma) / sigma;
            before = hermite;
            hermite = next;
        }
        weights[i + radius] = hermite * bell;
        sum += bell;
    }
    for (int64_t i = 0; i <= 2 * radius; i++)
        weights[i] /= sum;
}

static mivox_status plan_pass(mv_stage *stage, const mv_layout *in, int axis, double sigma, int order,
                              int border, mv_call **call) {
    mivox_geometry line = mv_geometry(axis == 2 ? 3 : 2, 1, 1, 1);
    mivox_image *kernel;
    mivox_options *images = NULL;
    void *weights;
    line.size[axis] = 2 * mv_gaussian_radius(sigma) + 1;
    MV_TRY(mv_image_allocate(MIVOX_F64, &line, &kernel, &weights));
    mv_gaussian_weights(sigma, order, line.size[axis] / 2, weights);
    mivox_status status = mivox_options_create(&images);
    if (!status)
        status = mivox_options_set_image(images, "kernel", kernel);
    if (!status && stage->args[border + 1].given)
        status = mivox_options_set(images, "value", stage->args[border + 1].text);
    if (!status)
        status = mv_call_plan(stage->context, &mv_convolve_op, in, images, call, "border=%s",
                              stage->args[border].text);
    mivox_options_destroy(images);
    mivox_image_release(kernel);
    return status;
}

mivox_status mv_plan_derivative(mv_stage *stage, const double sigma[3], const int orders[3], int border,
                                mv_derivative *filter) {
    mv_layout in = stage->in;
    stage->out.type = mv_float_type(in.type);
    stage->gives = MV_GIVES_VALUES;
    stage->scratch = 2 * (double)mivox_type_size(stage->out.type);
    for (int axis = 2; axis >= 0; axis--) {
        if (orders[axis] && !(sigma[axis] > 0))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "a derivative along %c needs a sigma above 0 there",
                           "xyz"[axis]);
        if (!(sigma[axis] > 0))
            continue;
        mv_call **call = &filter->passes[filter->count++];
        MV_TRY(plan_pass(stage, &in, axis, sigma[axis], orders[axis], border, call));
        mv_stage_keep_call(stage, *call);
        stage->halo[axis] = mv_gaussian_radius(sigma[axis]);
        stage->cost += (*call)->stage.cost;
        stage->tables += (*call)->stage.tables;
        in.type = stage->out.type;
    }
    return MIVOX_OK;
}

/* The passes write to the output and a spare volume in turns. */
mivox_status mv_run_derivative(const mv_task *task, const mv_derivative *filter) {
    const mv_volume spare =
        filter->count > 1 ? mv_volume_like(task->scope, task->out, task->out.type) : task->out;
    mv_task pass = *task;
    for (int i = 0; i < filter->count; i++) {
        pass.out = (filter->count - i) % 2 ? task->out : spare;
        MV_TRY(mv_call_run_task(filter->passes[i], pass));
        pass.in = pass.out;
        pass.shift = 0;
    }
    return MIVOX_OK;
}
