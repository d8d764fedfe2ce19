/* window and clip. */
#include <float.h>
#include <math.h>

#include "ops/arithmetic/arithmetic.h"
#include "ops/common/maps/maps.h"
#include "ops/common/pointwise.h"
#include "ops/common/statistics/quantiles.h"
#include "ops/registry.h"

enum { LOW, HIGH };

static const mv_param params[] = {
    [LOW] = {"low", MV_PARAM_LEVEL, "the value that becomes 0, or a percentile such as 1%", .fallback = "0%"},
    [HIGH] = {"high", MV_PARAM_LEVEL, "the value that becomes 1, or a percentile", .fallback = "100%"},
    {0},
};

static const mv_param clip_params[] = {
    [LOW] = {"low", MV_PARAM_LEVEL, "the least value, or a percentile such as 0.5%", .fallback = "-inf"},
    [HIGH] = {"high", MV_PARAM_LEVEL, "the greatest value, or a percentile", .fallback = "inf"},
    {0},
};

static mv_linear_map clip_map(double low, double high) {
    mv_linear_map map = mv_linear_map_of(0, 1);
    map.narrow.least = (f32)(map.wide.least = low);
    map.narrow.most = (f32)(map.wide.most = high);
    return map;
}

/* The scale is rounded up, so that `high` gives exactly 1. A window with no width is a step. */
static mv_linear_map window_map(double low, double high) {
    const double scale = high > low ? 1 / (high - low) : INFINITY;
    mv_linear_map map = mv_linear_map_of(-low, fmin(nextafter(scale, INFINITY), DBL_MAX));
    map.narrow.scale = (f32)fmin(scale * (1 + FLT_EPSILON), FLT_MAX);
    map.wide.least = map.narrow.least = 0;
    map.wide.most = map.narrow.most = 1;
    return map;
}

static mivox_status plan(mv_stage *stage) {
    const mv_value *low = &stage->args[LOW], *high = &stage->args[HIGH];
    const bool clips = stage->op == &mv_clip_op;
    if (clips && !low->given && !high->given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give low, high or both");
    if (clips ? isnan(low->number) || isnan(high->number) : !isfinite(low->number) || !isfinite(high->number))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "low and high must be finite");
    if (low->percent == high->percent && (clips ? low->number > high->number : low->number >= high->number))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "low (%s) must be below high (%s)", low->text, high->text);
    stage->out.type = mv_float_type(stage->in.type);
    stage->consumes = low->percent || high->percent ? MV_SPACE : 0;
    stage->cost = stage->consumes ? 1.5 : 0.2;
    const mv_linear_map map = (clips ? clip_map : window_map)(low->number, high->number);
    if (stage->consumes)
        mv_stage_counts_in_32_bits(stage);
    else
        mv_stage_offer_map(stage, mv_linear_step(&map));
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    const mv_value *args = task->stage->args;
    double bounds[2] = {args[LOW].number, args[HIGH].number};
    if (task->stage->consumes) {
        const mv_population all = mv_population_of(task);
        mv_quantiles found;
        MV_TRY(mv_find_quantiles(&all, args[LOW].percent ? bounds[LOW] / 100 : 0,
                                 args[HIGH].percent ? bounds[HIGH] / 100 : 0, false, &found));
        for (int i = LOW; i <= HIGH; i++)
            if (args[i].percent)
                bounds[i] = found.count ? found.at[i] : 0;
    }
    const mv_linear_map map =
        (task->stage->op == &mv_clip_op ? clip_map : window_map)(bounds[LOW], bounds[HIGH]);
    return mv_apply_linear_map(task, &map);
}

const mv_op mv_clip_op = {
    .name = "clip",
    .summary = "Limit the values to a range",
    .details =
        "numpy.clip, as f32 (f64 from f64). NaN stays NaN. Percentiles are those of numpy.percentile over a "
        "volume's finite voxels, and need the whole volume at once.",
    .example = "clip:low=0.5%,high=99.5%",
    .params = clip_params,
    .gives = MV_GIVES_SAME_UNIT,
    .plan = plan,
    .run = run,
};

const mv_op mv_window_op = {
    .name = "window",
    .summary = "Map a range of values to 0..1",
    .details = "(value - low) / (high - low), clamped to 0..1, as f32 (f64 from f64). NaN stays NaN. "
               "Percentiles are those of numpy.percentile over a volume's finite voxels, and need the whole "
               "volume at once. If they leave the window no width, values above low give 1 and the others 0.",
    .example = "window:low=1%,high=99%",
    .params = params,
    .plan = plan,
    .run = run,
};
