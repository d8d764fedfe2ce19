#include <math.h>

#include "ops/gaussian/derivative.h"
#include "ops/gaussian/separable.h"
#include "ops/registry.h"

enum { SIGMA, FWHM, ORDER, BORDER };

static const mv_param params[] = {
    [SIGMA] = {"sigma", MV_PARAM_LENGTHS, "the standard deviation", .high = INFINITY},
    [FWHM] = {"fwhm", MV_PARAM_LENGTHS, "the full width at half the maximum, in place of sigma",
              .high = INFINITY},
    [ORDER] = {"order", MV_PARAM_LENGTHS, "of the derivative along each axis, such as 1x0x0",
               .high = MV_HIGHEST_ORDER},
    MV_BORDER_PARAMS,
    {0},
};

typedef struct gaussian {
    mv_separable smoothing;
    mv_derivative derivative;
} gaussian;

static mivox_status find_sigmas(mv_stage *stage, double sigma[3]) {
    const bool by_width = stage->args[FWHM].given;
    if (by_width == stage->args[SIGMA].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, by_width
                                                 ? "give sigma or fwhm, and not both"
                                                 : "sigma is missing: give the standard deviation, or fwhm");
    MV_TRY(mv_stage_lengths(stage, by_width ? FWHM : SIGMA, MV_MAX_RADIUS / 4.0, sigma));
    for (int axis = 0; by_width && axis < 3; axis++)
        sigma[axis] /= sqrt(8 * M_LN2);
    return MIVOX_OK;
}

static mivox_status find_orders(const mv_stage *stage, int orders[3]) {
    const mv_lengths *given = &stage->args[ORDER].lengths;
    for (int axis = 0; axis < 3; axis++) {
        orders[axis] =
            given->count == 1 && axis >= stage->in.geometry.dimensions ? 0 : (int)given->along[axis];
        if (given->physical || given->along[axis] != floor(given->along[axis]))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "order must be whole numbers, such as 1x0x2");
    }
    return MIVOX_OK;
}

static mivox_status plan(mv_stage *stage) {
    mv_border border;
    MV_TRY(mv_stage_border(stage, BORDER, &border));
    gaussian *self = stage->state;
    double sigma[3];
    int orders[3];
    MV_TRY(find_sigmas(stage, sigma));
    MV_TRY(find_orders(stage, orders));
    if (orders[0] || orders[1] || orders[2])
        return mv_plan_derivative(stage, sigma, orders, BORDER, &self->derivative);
    MV_TRY(mv_plan_sigmas(stage, sigma, border, &self->smoothing));
    mv_separable_takes_maps(stage, &self->smoothing);
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    const gaussian *self = task->stage->state;
    return self->derivative.count ? mv_run_derivative(task, &self->derivative)
                                  : mv_run_separable(task, &self->smoothing);
}

const mv_op mv_gaussian_op = {
    .name = "gaussian",
    .summary = "Smooth with a Gaussian, or take its derivatives",
    .details =
        "As scipy.ndimage.gaussian_filter with truncate=4: the window's radius is floor(4 sigma + 0.5) "
        "voxels. Derivatives are per voxel step. Gives f32, or f64 from f64.",
    .example = "gaussian:sigma=1.5mm",
    .params = params,
    .gives = MV_GIVES_SAME_UNIT,
    .state_size = sizeof(gaussian),
    .plan = plan,
    .run = run,
};
