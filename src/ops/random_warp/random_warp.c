/* A random matrix and B-spline, which `resample` applies. */
#include "core/random.h"
#include "engine/call.h"
#include "ops/registry.h"
#include "ops/resample/chain.h"
#include "ops/resample/resample.h"

enum { SEED, ROTATE, SCALE, SHIFT, ELASTIC, ORDER, VALUE };
/* The spline has so many spans along the longest side, and is sampled so often in each. */
enum { SPANS = 4, SAMPLES_A_SPAN = 8 };

/* A cubic B-spline cannot fold while its coefficients stay below its span over this (Choi and Lee 2000). */
#define SPAN_FOR_REACH 2.5

static const mv_param params[] = {
    [SEED] = {"seed", MV_PARAM_INTEGER, "the same seed moves images on one grid alike", "0", .high = 0x1p53},
    [ROTATE] = {"rotate", MV_PARAM_NUMBER, "the most degrees about each axis", "10", .high = 180},
    [SCALE] = {"scale", MV_PARAM_NUMBER, "the most that each axis grows or shrinks, as a share", "0.1",
               .high = 0.9},
    [SHIFT] = {"shift", MV_PARAM_LENGTHS, "the most that the image moves along each axis", "0",
               .high = INFINITY},
    [ELASTIC] = {"elastic", MV_PARAM_LENGTHS, "the most that a smooth warp moves a point along each axis",
                 "0", .high = INFINITY},
    MV_SAMPLING_PARAMS,
    {0},
};

typedef struct warper {
    mv_call *resample;
    mivox_geometry samples; /* of the spline */
    mivox_transform *spline;
} warper;

/* From -1 to 1. Each use has its own place, so that changing one parameter leaves the rest as they were. */
static double draw(const mv_stage *stage, int64_t place) {
    return (double)(i64)mv_random_bits(mv_scramble((u64)stage->args[SEED].integer), (u64)place + 1) * 0x1p-63;
}

/* About the middle, along the grid's own axes. */
static mv_affine draw_matrix(const mv_stage *stage, const double shift[3]) {
    const mivox_geometry *grid = &stage->in.geometry;
    const bool is_flat = grid->size[2] == 1;
    mv_affine frame = {0}, change = MV_IDENTITY;
    double middle[3];
    mv_grid_middle(grid, middle);
    for (int axis = 0; axis < 3; axis++) {
        const mv_affine turn = mv_rotation_about(
            axis, is_flat && axis < 2 ? 0 : stage->args[ROTATE].number * M_PI / 180 * draw(stage, axis));
        change = mv_affine_then(&change, &turn);
        for (int column = 0; column < 4; column++)
            frame.m[axis][column] = column < 3 ? grid->direction[3 * axis + column] : middle[axis];
    }
    for (int axis = 0; axis < 3 - is_flat; axis++) {
        for (int row = 0; row < 3; row++)
            change.m[row][axis] /= 1 + stage->args[SCALE].number * draw(stage, 3 + axis);
        change.m[axis][3] = shift[axis] * grid->spacing[axis] * draw(stage, 6 + axis);
    }
    return mv_affine_chain(mv_inverse(&frame), change, frame);
}

/* A grid about the image's middle, whose points lie `gap` millimetres apart and reach `margin` of them beyond
 * it. */
static mivox_geometry grid_around(const mivox_geometry *image, double gap, int margin) {
    mivox_geometry grid = *image;
    double middle[3], own[3];
    grid.dimensions = 3;
    grid.size[3] = grid.spacing_known = 1;
    for (int axis = 0; axis < 3; axis++) {
        grid.size[axis] =
            (int64_t)ceil((double)image->size[axis] * image->spacing[axis] / gap) + 1 + 2 * (int64_t)margin;
        grid.spacing[axis] = gap;
    }
    mv_grid_middle(image, middle);
    mv_grid_middle(&grid, own);
    for (int axis = 0; axis < 3; axis++)
        grid.origin[axis] += middle[axis] - own[axis];
    return grid;
}

static mivox_status draw_spline(const mv_stage *stage, const double reach[3], warper *self) {
    const mivox_geometry *image = &stage->in.geometry;
    double span = 0, mm[3];
    for (int axis = 0; axis < 3; axis++) {
        mm[axis] = image->size[axis] > 1 ? reach[axis] * image->spacing[axis] : 0;
        span = fmax(
            span, fmax((double)image->size[axis] * image->spacing[axis] / SPANS, SPAN_FOR_REACH * mm[axis]));
    }
    self->samples = grid_around(image, span / SAMPLES_A_SPAN, 0);
    const mivox_geometry knots = grid_around(&self->samples, span, 1);
    const int64_t count = mv_volume_voxels(&knots);
    mivox_image *coefficients;
    void *voxels;
    MV_TRY(mv_vectors_new(&knots, 3, &coefficients));
    mivox_status status = mivox_image_edit_voxels(coefficients, &voxels);
    for (int64_t i = 0; i < 3 * count && !status; i++) {
        double sum = 0;
        for (int axis = 0; axis < 3; axis++)
            sum +=
                image->direction[3 * (i / count) + axis] * mm[axis] * draw(stage, 9 + 3 * (i % count) + axis);
        ((f32 *)voxels)[i] = (f32)sum;
    }
    if (!status)
        status = mivox_transform_from_spline(coefficients, &self->spline);
    mivox_image_release(coefficients);
    return status;
}

/* The field is only named here: `run` fills it. The spline is an option too, so that it lasts as the call
 * does. */
static mivox_status fill_options(mv_stage *stage, mivox_transform *transform, mivox_options *options) {
    warper *self = stage->state;
    double shift[3], reach[3];
    MV_TRY(mv_stage_lengths(stage, SHIFT, MV_MAX_AXIS, shift));
    MV_TRY(mv_stage_lengths(stage, ELASTIC, MV_MAX_AXIS, reach));
    if (reach[0] + reach[1] + reach[2] > 0) {
        mivox_image *field;
        MV_TRY(draw_spline(stage, reach, self));
        MV_TRY(mv_vectors_new(&self->samples, 3, &field));
        const mivox_status status = mv_transform_add_vectors(transform, field, false);
        mivox_image_release(field);
        MV_TRY(status);
    }
    const mv_affine matrix = draw_matrix(stage, shift);
    MV_TRY(mv_transform_add_matrix(transform, &matrix));
    for (int i = ORDER; i <= VALUE; i++)
        if (stage->args[i].given)
            MV_TRY(mivox_options_set(options, params[i].name, stage->args[i].text));
    return mivox_options_set_transform(options, "transform", transform);
}

static mivox_status plan(mv_stage *stage) {
    warper *self = stage->state;
    mivox_options *options = NULL;
    mivox_transform *transform;
    MV_TRY(mv_transform_new(&transform));
    mivox_status status = mivox_options_create(&options);
    if (!status && !(status = fill_options(stage, transform, options)))
        status = mv_call_plan(stage->context, &mv_resample_op, &stage->in, options, &self->resample, NULL);
    mivox_options_destroy(options);
    mivox_transform_release(transform);
    MV_TRY(status);
    mv_stage_keep_call(stage, self->resample);
    const mv_stage *own = &self->resample->stage;
    stage->out = own->out;
    stage->gives = own->gives;
    stage->scratch = own->scratch;
    stage->tables = own->tables;
    stage->cost = own->cost;
    return MIVOX_OK;
}

static mivox_status run(const mv_task *task) {
    const warper *self = task->stage->state;
    mv_task inner = *task;
    if (self->spline) {
        mv_volume field = mv_volume_of(MIVOX_F32, &self->samples);
        field.nz *= 3;
        MV_TRY(mv_volume_alloc(task->scope, &field));
        mv_follow_chain(task->scope, self->spline, &self->samples, &MV_IDENTITY, 3, mv_array_of(&field));
        inner.operands[0] = field;
    }
    return mv_call_run_task(self->resample, inner);
}

static void release(void *state) {
    mivox_transform_release(((warper *)state)->spline);
}

const mv_op mv_random_warp_op = {
    .name = "random-warp",
    .summary = "Turn, scale and bend the image at random, to augment training data",
    .details = "Each angle, scale and shift is drawn evenly up to its limit, about the middle and along the "
               "grid's own "
               "axes. The elastic part is a cubic B-spline with four spans along the longest side, or fewer "
               "where that "
               "keeps it from folding; few points move by more than half of its limit. The transform depends "
               "only on "
               "the parameters and the grid, and is applied as by resample.",
    .example = "random-warp:seed=7,rotate=15,elastic=6",
    .params = params,
    .consumes = MV_SPACE,
    .state_size = sizeof(warper),
    .plan = plan,
    .run = run,
    .release = release,
};
