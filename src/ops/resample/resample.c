#include "ops/resample/resample.h"

#include <math.h>

#include "core/content.h"
#include "engine/call.h"
#include "ops/arrays/arrays.h"
#include "ops/common/convert.h"
#include "ops/common/pointwise.h"
#include "ops/gaussian/separable.h"
#include "ops/registry.h"
#include "ops/resample/chain.h"
#include "ops/resample/displacement.h"

MV_KERNEL_FILE(rare_orders);
MV_KERNEL_FILE(resample);
MV_KERNEL_FILE(warp);
MV_KERNEL_FILE(field_rows);

enum { SPACING, STEP, SIZE, LIKE, TRANSFORM, ORDER, VALUE, ANTIALIAS };

const char *const mv_orders[] = {"0", "1", "2", "3", "4", "5", NULL};

static const mv_param params[] = {
    [SPACING] = {"spacing", MV_PARAM_LENGTHS,
                 "the new spacing, in mm unless it has a unit; 0 leaves an axis alone", .high = INFINITY},
    [STEP] = {"step", MV_PARAM_LENGTHS, "the new spacing in the input's voxels: 2 halves the size",
              .high = INFINITY},
    [SIZE] = {"size", MV_PARAM_LENGTHS,
              "the new number of voxels over the same extent; 0 leaves an axis alone", .high = MV_MAX_AXIS},
    [LIKE] = {"like", MV_PARAM_IMAGE, .help = "an image whose grid the result takes"},
    [TRANSFORM] =
        {"transform", MV_PARAM_TRANSFORM,
         .help = "from the result's points to the input's: a file, inverse:FILE, or several joined by +"},
    MV_SAMPLING_PARAMS,
    [ANTIALIAS] = {"antialias", MV_PARAM_FLAG, "whether to smooth first where the new grid is coarser", "0"},
    {0},
};

typedef struct resampler {
    mv_sampling grid;
    mv_displacement field; /* without components for a linear transform */
    mv_affine linear;      /* the transform's matrices */
    mivox_image *vectors;  /* the field, unless the chain must first be made into one */
    mv_call *smooth;
    int order;
    double outside;
    bool prepares;       /* the input is first converted to floats, and from order 2 on filtered */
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

static mivox_status plan_size(mv_lengths size, mivox_geometry *grid) {
    if (mv_is_sheared(grid))
        MV_TRY(mv_respace(grid, &(mv_lengths){.count = 1}));
    for (int axis = 0; axis < 3; axis++) {
        if (size.physical || size.along[axis] != floor(size.along[axis]))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "size must be whole numbers of voxels, such as 128x128x64");
        size.along[axis] = size.along[axis] > 0 ? (double)grid->size[axis] / size.along[axis] : 0;
    }
    return mv_respace(grid, &size);
}

static mivox_status plan_grid(mv_stage *stage, mivox_geometry *in) {
    const mv_value *args = stage->args;
    const int grids = args[SPACING].given + args[STEP].given + args[SIZE].given + args[LIKE].given;
    if (grids > 1)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give only one of spacing, step, size and like");
    if (!grids && !args[TRANSFORM].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give spacing, step, size, like or transform");
    if (args[LIKE].given)
        return plan_like(stage, in);
    if (args[SIZE].given)
        return plan_size(args[SIZE].lengths, &stage->out.geometry);
    mv_lengths asked = args[args[STEP].given ? STEP : SPACING].lengths;
    asked.physical |= args[SPACING].given;
    return grids ? mv_respace(&stage->out.geometry, &asked) : MIVOX_OK;
}

static mivox_status plan_values(const mv_stage *stage, resampler *self) {
    const mv_value *args = stage->args;
    bool holds_labels = false;
    if (!args[ORDER].given)
        MV_TRY(mv_holds_labels(&stage->in, &holds_labels));
    self->order = args[ORDER].given ? (int)args[ORDER].integer : !holds_labels;
    self->outside = args[VALUE].number;
    /* A new spacing on an upright grid samples nothing outside. */
    const bool looks_outside =
        args[LIKE].given || args[TRANSFORM].given || mv_is_sheared(&stage->in.geometry);
    return args[VALUE].given || !looks_outside ? MIVOX_OK : mv_surrounding_value(&stage->in, &self->outside);
}

/* Where the voxels of `out` lie among those of `in`, after a transform that may be NULL. */
static mivox_status plan_positions(const mivox_geometry *in, const mivox_geometry *out,
                                   const mv_affine *transform, mv_sampling *grid) {
    const mv_affine into = mv_to_voxels(in);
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

/* The kernel reads one field between matrices as it is. Any other chain becomes a field on the new grid. */
static mivox_status plan_field(mv_stage *stage, const mivox_geometry *in, const mv_link *warp,
                               resampler *self) {
    const mivox_transform *transform = stage->args[TRANSFORM].transform;
    const mivox_geometry *out = &stage->out.geometry;
    const int index = (int)(warp - transform->links), after = transform->count - index - 1;
    const bool is_direct =
        warp->kind == MV_LINK_FIELD && !warp->is_inverted && (!after || (after == 1 && !warp[1].vectors));
    const mivox_geometry own = is_direct ? mv_link_grid(warp, out) : *out;
    const mv_affine before = mv_matrices_of(transform, 0, is_direct ? index : 0);
    const mv_affine into = mv_affine_chain(mv_matrices_of(transform, index, is_direct ? transform->count : 0),
                                           MV_IDENTITY, mv_to_voxels(in));
    self->vectors = is_direct ? warp->vectors : NULL;
    self->field.components = is_direct ? warp->vectors->meaning.components : 3;
    self->field.is_on_grid = !is_direct || (!index && !mv_geometry_match(&own, out));
    for (int i = 0; i < (in->dimensions == 2 && out->dimensions == 2 ? 6 : 9); i++)
        self->field.to_voxels[i / 3][i % 3] = (f32)into.m[i / 3][i % 3];
    stage->tables = is_direct ? 0 : (size_t)mv_volume_voxels(out) * 3 * sizeof(f32);
    for (const mv_link *link = warp + 1; link < transform->links + transform->count; link++)
        stage->tables += link->vectors ? link->vectors->buffer.bytes : 0;
    stage->cost = is_direct ? 10 : 100;
    const mv_sampling *places = &self->field.places;
    MV_TRY(plan_positions(&own, out, &before, &self->field.places));
    self->field.by_rows =
        !self->field.is_on_grid && 3 * own.size[0] <= out->size[0] &&
        !(places->steps[0][1] | places->steps[0][2] | places->steps[1][0] | places->steps[2][0]);
    if (self->field.by_rows)
        stage->tables += (size_t)(own.size[0] * out->size[1] * out->size[2]) * 3 * sizeof(f32);
    return MIVOX_OK;
}

static mivox_status plan_transform(mv_stage *stage, const mivox_geometry *in, resampler *self) {
    const mivox_transform *transform = stage->args[TRANSFORM].transform;
    const mv_link *warp = transform ? mv_first_warp(transform) : NULL;
    stage->cost = transform || stage->args[LIKE].given ? 5 : 1;
    self->linear = transform ? mv_matrices_of(transform, 0, transform->count) : MV_IDENTITY;
    if (transform && transform->links->kind == MV_LINK_FLIRT) {
        if (!stage->args[LIKE].given)
            return mv_fail(MIVOX_ERROR_ARGUMENT,
                           "a FLIRT matrix counts in its images' voxels: give its reference as like=");
        self->linear = mv_place_flirt(&self->linear, &stage->out.geometry, in);
    }
    if (warp)
        MV_TRY(plan_field(stage, in, warp, self));
    return plan_positions(in, &stage->out.geometry, transform ? &self->linear : NULL, &self->grid);
}

/* As scikit-image does: along each axis, by half of what a step takes beyond one voxel. */
static mivox_status plan_smoothing(mv_stage *stage, resampler *self) {
    double sigma[3];
    for (int axis = 0; axis < 3; axis++) {
        double squares = 0;
        for (int along = 0; along < stage->out.geometry.dimensions && along < 3; along++)
            squares += pow(0x1p-32 * (double)self->grid.steps[along][axis], 2);
        sigma[axis] = fmax((sqrt(squares) - 1) / 2, 0);
    }
    MV_TRY(mv_call_plan(stage->context, &mv_gaussian_op, &stage->in, NULL, &self->smooth,
                        "sigma=%.9fx%.9fx%.9f,border=mirror", sigma[0], sigma[1], sigma[2]));
    mv_stage_keep_call(stage, self->smooth);
    stage->scratch += (double)mivox_type_size(stage->out.type) + self->smooth->stage.scratch;
    return MIVOX_OK;
}

/* The inverse of sampling a B-spline falls off so fast that a short line of weights is exact. Each pole adds
 * its powers. */
static mivox_status plan_prefilter(mv_stage *stage, int order, mv_separable *filter) {
    const double a = mv_spline_poles[order][0], b = mv_spline_poles[order][1];
    const double gain = pow((1 - a) * (1 - b), 2) / ((a - b) * (1 - a * b));
    const int reach = (int)ceil(log(stage->out.type == MIVOX_F64 ? 4e-16 : 1.5e-7) / log(-a));
    filter->border.rule = MV_BORDER_MIRROR;
    for (int axis = 0; axis < 3; axis++) {
        const int radius = stage->in.geometry.size[axis] == 1 ? 0 : reach;
        double *weights = mv_stage_alloc(stage, (size_t)(2 * radius + 1) * sizeof *weights);
        if (!weights)
            return MIVOX_ERROR_MEMORY;
        for (int i = 0; i <= radius; i++)
            weights[radius - i] = weights[radius + i] =
                radius ? gain * (pow(a, i + 1) / (1 - a * a) - pow(b, i + 1) / (1 - b * b)) : 1;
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
    self->prepares =
        self->order > 1 || (self->order == 1 && (type == MIVOX_I8 || type == MIVOX_I32 || type == MIVOX_U32));
    stage->out.type = self->order ? mv_float_type(type) : type;
    stage->gives = self->order ? MV_GIVES_SAME_UNIT : MV_GIVES_OWN_VOXELS;
    stage->scratch = (double)mivox_type_size(stage->out.type) * self->prepares * (self->order > 1 ? 3 : 1);
    stage->cost += self->order == 3  ? fmin(5 * stage->cost, 20)
                   : self->order > 1 ? pow(self->order + 1, 3)
                                     : 0;
    if (args[ANTIALIAS].integer && self->order)
        MV_TRY(plan_smoothing(stage, self));
    mv_stage_counts_in_32_bits(stage);
    if (self->order > 1)
        MV_TRY(plan_prefilter(stage, self->order, &self->filter));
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

static mv_array field_rows(mv_scope *scope, mv_array field, mv_displacement at_columns) {
    mv_sampling *places = &at_columns.places;
    const int *size = places->out_size;
    places->start[0] = 0;
    places->steps[0][0] = (i64)1 << 32;
    places->out_size[0] = places->in_size[0];
    const mv_array shifts = mv_scope_alloc(scope, (size_t)size[0] * size[1] * size[2] * 3 * sizeof(f32));
    mv_launch(mv_kernel_get(scope, &mv_kernels_field_rows, "field_rows", NULL),
              mv_grid_3d(size[0], size[1], size[2]), MV_ARRAY(field), MV_ARRAY(shifts), MV_VALUE(at_columns));
    return shifts;
}

static mv_array field_of(const mv_task *task, const mv_resampling *job) {
    const resampler *self = task->stage->state;
    const mv_displacement *displacement = &self->field;
    mv_array field = mv_array_of(&task->operands[0]);
    if (!self->vectors) {
        field = mv_scope_alloc(task->scope, (size_t)mv_voxel_count(&job->out) * 3 * sizeof(f32));
        mv_follow_chain(task->scope, task->stage->args[TRANSFORM].transform, &task->stage->out.geometry,
                        &self->linear, 3, field);
    } else if (!field.host && !field.mem) { /* a call brings no operands */
        field = mv_scope_read(task->scope, &self->vectors->buffer);
    }
    return displacement->by_rows ? field_rows(task->scope, field, *displacement) : field;
}

static mivox_status sample_rare_order(const mv_task *task, const mv_resampling *job) {
    const mv_displacement *displacement = &((const resampler *)task->stage->state)->field;
    const mv_array field = displacement->components ? field_of(task, job) : (mv_array){0};
    mv_launch(mv_kernel_get(task->scope, &mv_kernels_rare_orders, "sample_rare_order", NULL),
              mv_grid_3d(job->out.nx, job->out.ny, job->out.nz), MV_VOXELS(job->in), MV_VOXELS(job->out),
              MV_ARRAY(field), MV_VALUE(job->grid), MV_VALUE(*displacement), MV_F64(job->outside),
              MV_I32(job->out.type), MV_I32(job->order));
    return mv_scope_status(task->scope);
}

static mivox_status warp(const mv_task *task, const mv_resampling *job) {
    const mv_displacement *displacement = &((const resampler *)task->stage->state)->field;
    const mv_array field = field_of(task, job);
    double outside;
    mv_launch(kernel(task->scope, &mv_kernels_warp, "warp", job),
              mv_grid_3d(job->out.nx, job->out.ny, job->out.nz), MV_VOXELS(job->in), MV_VOXELS(job->out),
              MV_ARRAY(field), MV_VALUE(job->grid), MV_VALUE(*displacement),
              mv_voxel_arg(job->out.type, job->outside, &outside));
    return mv_scope_status(task->scope);
}

/* Replaces the input by its floats, smoothed or filtered as the plan says. */
static mivox_status prepare(mv_task task, mv_volume *prepared, bool smooths) {
    const resampler *self = task.stage->state;
    task.in = *prepared;
    prepared->type = task.out.type;
    MV_TRY(mv_volume_alloc(task.scope, prepared));
    task.out = *prepared;
    if (smooths)
        return mv_call_run(self->smooth, task.scope, task.in, task.out);
    if (self->order > 1)
        return mv_run_separable(&task, &self->filter);
    mv_convert_volume(task.scope, prepared, &task.in);
    return mv_scope_status(task.scope);
}

static mivox_status run(const mv_task *task) {
    const resampler *self = task->stage->state;
    mv_resampling job = {task->in, task->out, self->grid, self->order, self->outside};
    if (self->smooth)
        MV_TRY(prepare(*task, &job.in, true));
    if (self->prepares && (self->order > 1 || !self->smooth))
        MV_TRY(prepare(*task, &job.in, false));
    if (self->order == 2 || self->order > 3)
        return sample_rare_order(task, &job);
    return self->field.components ? warp(task, &job)
           : task->scope->device  ? launch(task->scope, &job)
                                  : MV_SIMD_PICK(mv_resample_on_cpu)(task->context, &job);
}

const mv_op mv_resample_op = {
    .name = "resample",
    .summary = "Put the image on another grid, or move it by a transform",
    .details = "Samples in physical space, as ITK's resampler does, and ties round up. A new spacing or size "
               "keeps the middle of the image and, to the nearest voxel, its extent, and makes a sheared "
               "grid upright. Order 0 keeps the type, is never smoothed, and is the default for a label map "
               "or mask, whether stated or seen in the content; the others give f32 (f64 from f64). A chain "
               "of transforms is applied in one resampling.",
    .example = "resample:spacing=1.5mm",
    .params = params,
    .operands = {{TRANSFORM, MV_OWN_GRID}},
    .consumes = MV_SPACE,
    .state_size = sizeof(resampler),
    .plan = plan,
    .run = run,
};
