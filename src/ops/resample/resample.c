#include "ops/resample/resample.h"

#include <math.h>

#include "core/content.h"
#include "ops/common/convert.h"
#include "ops/common/pointwise.h"
#include "ops/gaussian/separable.h"
#include "ops/registry.h"
#include "ops/resample/displacement.h"

MV_KERNEL_FILE(resample);
MV_KERNEL_FILE(warp);

enum { SPACING, STEP, LIKE, TRANSFORM, ORDER, VALUE };

static const char *const orders[] = {"0", "1", "3", NULL};

static const mv_param params[] = {
    [SPACING] = {"spacing", MV_PARAM_LENGTHS,
                 "the new spacing, in mm unless it has a unit; 0 leaves an axis alone", .high = INFINITY},
    [STEP] = {"step", MV_PARAM_LENGTHS, "the new spacing in the input's voxels: 2 halves the size",
              .high = INFINITY},
    [LIKE] = {"like", MV_PARAM_IMAGE, .help = "an image whose grid the result takes"},
    [TRANSFORM] =
        {"transform", MV_PARAM_TRANSFORM,
         .help = "an ITK text transform or displacement field, from the result's points to the input's"},
    [ORDER] = {"order", MV_PARAM_CHOICE,
               "nearest voxel (the default for labels), linear (for all else), or cubic B-spline",
               .choices = orders},
    [VALUE] = {"value", MV_PARAM_NUMBER,
               .help = "what lies outside the input; by default air for a CT, and else 0"},
    {0},
};

typedef struct resampler {
    mv_sampling grid;
    mv_displacement field;
    int order;
    double outside;
    bool prepares;       /* the input is first converted to floats, and for order 3 filtered */
    mv_separable filter; /* from voxels to B-spline coefficients */
} resampler;

static void take_grid(mv_layout *layout, const mivox_image *image) {
    const mivox_geometry *like = &image->geometry;
    mivox_geometry *out = &layout->geometry;
    layout->placed = image;
    layout->meaning.space = image->meaning.space;
    const mivox_geometry own = *out;
    *out = *like;
    out->dimensions = own.dimensions == 4 ? 4 : (int)mv_min(like->dimensions, 3);
    out->size[3] = own.size[3];
    out->spacing[3] = own.spacing[3];
}

/* A bare array lies wherever a partner of its size does. For another size, only a transform can say. */
static mivox_status plan_like(mv_stage *stage, mivox_geometry *in) {
    const mivox_image *like = stage->args[LIKE].image;
    if (in->spacing_known == like->geometry.spacing_known || stage->args[TRANSFORM].given) {
        take_grid(&stage->out, like);
        return MIVOX_OK;
    }
    if (mv_geometry_match(in, &like->geometry))
        return mv_fail(MIVOX_ERROR_DATA,
                       "%s holds no spacing, so the two cannot be laid over each other: give it one",
                       in->spacing_known ? "the image of `like`" : "the input");
    if (!in->spacing_known) {
        take_grid(&stage->out, like);
        *in = stage->out.geometry;
    }
    return MIVOX_OK;
}

static mivox_status plan_grid(mv_stage *stage, mivox_geometry *in) {
    const mv_value *args = stage->args;
    const int grids = args[SPACING].given + args[STEP].given + args[LIKE].given;
    if (grids > 1)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give only one of spacing, step and like");
    if (!grids && !args[TRANSFORM].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give spacing, step, like or transform");
    if (args[LIKE].given)
        return plan_like(stage, in);
    mv_lengths asked = args[args[STEP].given ? STEP : SPACING].lengths;
    asked.physical |= args[SPACING].given;
    return grids ? mv_respace(&stage->out.geometry, &asked) : MIVOX_OK;
}

static mivox_status plan_values(const mv_stage *stage, resampler *self) {
    const mv_value *args = stage->args;
    bool holds_labels = false;
    if (!args[ORDER].given)
        MV_TRY(mv_holds_labels(&stage->in, &holds_labels));
    self->order = args[ORDER].given ? orders[args[ORDER].integer][0] - '0' : !holds_labels;
    self->outside = args[VALUE].number;
    /* A new spacing on an upright grid samples nothing outside. */
    const bool looks_outside =
        args[LIKE].given || args[TRANSFORM].given || mv_is_sheared(&stage->in.geometry);
    return args[VALUE].given || !looks_outside ? MIVOX_OK : mv_surrounding_value(&stage->in, &self->outside);
}

static mv_affine to_voxels_of(const mivox_geometry *geometry) {
    mv_affine map = mv_geometry_affine(geometry);
    mv_affine_invert(&map, &map);
    return map;
}

/* Where the voxels of `out` lie among those of `in`, after a transform that may be NULL. */
static mivox_status plan_positions(const mivox_geometry *in, const mivox_geometry *out,
                                   const mv_affine *transform, mv_sampling *grid) {
    const mv_affine into = to_voxels_of(in);
    mv_affine map = mv_geometry_affine(out);
    if (transform)
        map = mv_affine_then(&map, transform);
    map = mv_affine_then(&map, &into);
    const bool in_plane = in->dimensions == 2 && out->dimensions == 2;
    for (int axis = 0; axis < (in_plane ? 2 : 3); axis++) {
        double reach = fabs(map.m[axis][3]);
        for (int along = 0; along < 3; along++)
            reach += fabs(map.m[axis][along]) * (double)(out->size[along] + 3);
        if (!(reach < 0x1p30))
            return mv_fail(MIVOX_ERROR_DATA, "the new grid lies over 2^30 voxels from the image");
        grid->start[axis] = llround(0x1p32 * map.m[axis][3]);
        for (int along = 0; along < 3; along++)
            grid->steps[along][axis] = llround(0x1p32 * map.m[axis][along]);
    }
    grid->half_voxel = ((i64)1 << 31) + 1;
    for (int axis = 0; axis < 3; axis++) {
        grid->in_size[axis] = (int)in->size[axis];
        grid->out_size[axis] = (int)out->size[axis];
        grid->half_voxel += (out->size[axis] + 1) / 2;
    }
    return MIVOX_OK;
}

static mivox_status plan_field(mv_stage *stage, const mivox_image *field, mv_displacement *plan) {
    const mivox_geometry *in = &stage->in.geometry, *out = &stage->out.geometry;
    mivox_geometry own = field->geometry;
    plan->components = field->meaning.components;
    if (own.size[3] != plan->components ||
        (plan->components != 3 && (plan->components != 2 || own.size[2] > 1)))
        return mv_fail(MIVOX_ERROR_DATA,
                       "%s is no displacement field, which has one vector a voxel, as ITK and ANTs save it",
                       stage->args[TRANSFORM].text);
    own.dimensions = plan->components;
    if (!own.spacing_known && !mv_geometry_match(&own, out)) /* a bare array lies wherever its partner does */
        own = *out;
    plan->is_on_grid = !mv_geometry_match(&own, out);
    const mv_affine into = to_voxels_of(in);
    for (int i = 0; i < (in->dimensions == 2 && out->dimensions == 2 ? 6 : 9); i++)
        plan->to_voxels[i / 3][i % 3] = (f32)into.m[i / 3][i % 3];
    stage->tables = field->type == MIVOX_F32 ? 0 : (size_t)mv_total_voxels(&field->geometry) * sizeof(f32);
    return plan_positions(&own, out, NULL, &plan->places);
}

static mivox_status plan_transform(mv_stage *stage, const mivox_geometry *in, resampler *self) {
    const mv_value *transform = &stage->args[TRANSFORM];
    mv_affine affine;
    if (transform->image)
        MV_TRY(plan_field(stage, transform->image, &self->field));
    const mivox_status status =
        transform->content ? mv_parse_itk_transform(transform->content, &affine) : MIVOX_OK;
    if (status)
        return mv_fail_within(status, "%s", transform->text);
    return plan_positions(in, &stage->out.geometry, transform->content ? &affine : NULL, &self->grid);
}

/* The inverse of sampling a cubic B-spline falls off so fast that a short line of weights is exact. */
static mivox_status plan_prefilter(mv_stage *stage, mv_separable *filter) {
    filter->border.rule = MV_BORDER_MIRROR;
    for (int axis = 0; axis < 3; axis++) {
        const int radius = stage->in.geometry.size[axis] == 1 ? 0 : stage->out.type == MIVOX_F64 ? 27 : 12;
        double *weights = mv_stage_alloc(stage, (size_t)(2 * radius + 1) * sizeof *weights);
        if (!weights)
            return MIVOX_ERROR_MEMORY;
        for (int i = -radius; i <= radius; i++)
            weights[radius + i] = radius ? sqrt(3) * pow(sqrt(3) - 2, i < 0 ? -i : i) : 1;
        filter->radius[axis] = radius;
        filter->weights[axis] = weights;
    }
    return MIVOX_OK;
}

static mivox_status plan(mv_stage *stage) {
    const mv_value *args = stage->args;
    const mivox_type type = stage->in.type;
    resampler *self = stage->state;
    mivox_geometry in = stage->in.geometry;
    MV_TRY(plan_grid(stage, &in));
    MV_TRY(plan_transform(stage, &in, self));
    MV_TRY(plan_values(stage, self));
    stage->out.changed |= args[TRANSFORM].given ? MV_CHANGED_GRID | MV_CHANGED_AXES : 0;
    self->prepares = self->order == 3 ||
                     (self->order == 1 && (type == MIVOX_I8 || type == MIVOX_I32 || type == MIVOX_U32));
    stage->out.type = self->order ? mv_float_type(type) : type;
    stage->gives = self->order ? MV_GIVES_SAME_UNIT : MV_GIVES_OWN_VOXELS;
    stage->scratch = (double)mivox_type_size(stage->out.type) * self->prepares * self->order;
    stage->cost = (args[LIKE].given || args[TRANSFORM].given ? 5 : 1) * (self->order == 3 ? 6 : 1);
    mv_stage_counts_in_32_bits(stage);
    if (self->order == 3)
        MV_TRY(plan_prefilter(stage, &self->filter));
    return mv_check_voxel_value(stage->out.type, self->outside);
}

static mv_kernel kernel(mv_scope *scope, const mv_kernel_file *file, const char *name,
                        const mv_resampling *job) {
    static const char *const words[] = {[1] = "u8", [2] = "u16", [4] = "u32", [8] = "u64"};
    return mv_kernel_get(scope, file, name, "ORDER=%d IN=%s", job->order,
                         job->order ? mivox_type_name(job->in.type) : words[mivox_type_size(job->in.type)]);
}

static mivox_status launch(mv_scope *scope, const mv_resampling *job) {
    double outside;
    const mv_sampling *places = &job->grid;
    const bool z_is_apart =
        !places->steps[2][0] && !places->steps[2][1] && !places->steps[0][2] && !places->steps[1][2];
    const bool shares_planes = places->steps[2][2] >= 0 && places->steps[2][2] < (i64)(job->order + 1) << 32;
    /* The walk indexes a plane with 32 bits, and has a group for every four rows. */
    const bool fits = job->out.nx * job->out.ny <= INT32_MAX && job->out.ny <= 4 * 65535;
    const bool walks = job->order && job->out.nz > 1 && z_is_apart && shares_planes && fits;
    const mv_grid grid =
        walks ? mv_grid_3d(job->out.nx, job->out.ny, mv_ceil_div(job->out.nz, MV_RESAMPLED_PLANES))
              : (mv_grid){{mv_ceil_div(job->out.nx, 32), mv_ceil_div(job->out.ny, 32), job->out.nz},
                          {32, 8, 1}};
    mv_launch(kernel(scope, &mv_kernels_resample, walks ? "resample_along_z" : "resample", job), grid,
              MV_MEM(job->in.mem), MV_MEM(job->out.mem), MV_VALUE(job->grid),
              mv_voxel_arg(job->out.type, job->outside, &outside));
    return mv_scope_status(scope);
}

static mivox_status warp(const mv_task *task, const mv_resampling *job, const mv_displacement *displacement) {
    mv_volume field = task->operands[0];
    field.nz *= displacement->components;
    field = mv_converted(task->scope, &field, MIVOX_F32);
    double outside;
    mv_launch(kernel(task->scope, &mv_kernels_warp, "warp", job),
              mv_grid_3d(job->out.nx, job->out.ny, job->out.nz), MV_VOXELS(job->in), MV_VOXELS(job->out),
              MV_VOXELS(field), MV_VALUE(job->grid), MV_VALUE(*displacement),
              mv_voxel_arg(job->out.type, job->outside, &outside));
    return mv_scope_status(task->scope);
}

static mivox_status prepare(const mv_task *task, mv_volume *prepared) {
    const resampler *self = task->stage->state;
    prepared->type = task->out.type;
    MV_TRY(mv_volume_alloc(task->scope, prepared));
    mv_task filtering = *task;
    filtering.out = *prepared;
    if (self->order == 3)
        return mv_run_separable(&filtering, &self->filter);
    mv_convert_volume(task->scope, prepared, &task->in);
    return mv_scope_status(task->scope);
}

static mivox_status run(const mv_task *task) {
    const resampler *self = task->stage->state;
    mv_resampling job = {task->in, task->out, self->grid, self->order, self->outside};
    if (self->prepares)
        MV_TRY(prepare(task, &job.in));
    return task->stage->operands[0] ? warp(task, &job, &self->field)
           : task->scope->device    ? launch(task->scope, &job)
                                    : MV_SIMD_PICK(mv_resample_on_cpu)(task->context, &job);
}

const mv_op mv_resample_op = {
    .name = "resample",
    .summary = "Put the image on another grid, or move it by a transform",
    .details =
        "Samples in physical space, as ITK's resampler does, and ties round up. A new spacing keeps the "
        "middle of the image and, to the nearest voxel, its extent, and makes a sheared grid upright. "
        "Order 0 keeps the type, and is the default for a label map or mask, whether stated or seen in the "
        "content; the others give f32 (f64 from f64). Nothing is smoothed first, so put a gaussian before "
        "a much coarser grid. A displacement field holds LPS millimetres on a grid of its own, is "
        "linear between its voxels, and moves nothing beyond them.",
    .example = "resample:spacing=1.5mm",
    .params = params,
    .operands = {{TRANSFORM, MV_OWN_GRID}},
    .consumes = MV_SPACE,
    .state_size = sizeof(resampler),
    .plan = plan,
    .run = run,
};
