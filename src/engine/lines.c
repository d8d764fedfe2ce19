#include "engine/lines.h"

#include <string.h>

#include "core/options.h"
#include "engine/call.h"

MV_KERNEL_FILE(fold_line);

enum { SHORTEST_LINE = 64, NARROWEST_FOLD = 1024, MOST_ROWS_A_PLANE = 64 };

typedef struct line {
    mv_op op; /* the stage's own, but for how it runs */
    mv_call *call;
    int64_t halo, rows; /* of a line that is folded; else 0 */
} line;

/* The one axis that is longer than 1, or -1. */
static int axis_of(const mivox_geometry *geometry) {
    for (int axis = 0; axis < 3; axis++)
        if (geometry->size[axis] == mv_volume_voxels(geometry))
            return axis;
    return -1;
}

#define SWAP(T, a, b)                                                                                        \
    do {                                                                                                     \
        const T held = (a);                                                                                  \
        (a) = (b);                                                                                           \
        (b) = held;                                                                                          \
    } while (0)

static mivox_geometry turned(mivox_geometry geometry, int axis) {
    geometry.dimensions = (int32_t)mv_max(geometry.dimensions, axis + 1);
    SWAP(int64_t, geometry.size[0], geometry.size[axis]);
    SWAP(double, geometry.spacing[0], geometry.spacing[axis]);
    for (int row = 0; row < 9; row += 3)
        SWAP(double, geometry.direction[row], geometry.direction[row + axis]);
    return geometry;
}

/* Where the result is narrower than the kernel, its weights are the sums across. */
static mivox_status turn_weights(mivox_image *kernel, int axis, mivox_image *result) {
    void *from, *to;
    MV_TRY(mv_buffer_host(&kernel->buffer, &from));
    MV_TRY(mv_buffer_host(&result->buffer, &to));
    const int64_t *size = kernel->geometry.size, *other = result->geometry.size;
    memset(to, 0, (size_t)mv_total_voxels(&result->geometry) * sizeof(f64));
    for (int64_t i = 0; i < mv_total_voxels(&kernel->geometry); i++) {
        int64_t at[3] = {i % size[0], i / size[0] % size[1], i / size[0] / size[1]};
        SWAP(int64_t, at[0], at[axis]);
        ((f64 *)to)[(at[2] % other[2] * other[1] + at[1] % other[1]) * other[0] + at[0]] +=
            mv_voxel_load(kernel->type, from, i);
    }
    return MIVOX_OK;
}

/* The call's parameters keep the new image. One on the input's grid needs no voxels: tasks bring them. */
static mivox_status turn_image(const mv_stage *stage, int param, int axis, bool narrows, mv_call *call) {
    const bool is_kernel = stage->op->params[param].kind == MV_PARAM_KERNEL;
    mivox_image *image = is_kernel ? stage->args[param].image : NULL, *result;
    for (int i = 0; i < MV_MAX_OPERANDS; i++)
        if (stage->op->operands[i].grid == MV_SAME_GRID && stage->op->operands[i].param == param)
            image = stage->operands[i];
    if (!image)
        return MIVOX_ERROR_UNSUPPORTED;
    mivox_geometry geometry = turned(image->geometry, axis);
    if (narrows)
        geometry.size[1] = geometry.size[2] = 1;
    MV_TRY(mv_image_new(is_kernel ? MIVOX_F64 : image->type, &geometry, &result));
    mivox_status status = is_kernel ? turn_weights(image, axis, result) : MIVOX_OK;
    if (!status)
        status = mivox_options_set_image(call->parameters, stage->op->params[param].name, result);
    call->args[param].image = result;
    mivox_image_release(result);
    return status;
}

static mivox_status turn_args(const mv_stage *stage, int axis, bool narrows, mv_call *call) {
    for (int i = 0; stage->op->params[i].name; i++) {
        const mv_param *param = &stage->op->params[i];
        mv_value *value = &call->args[i];
        *value = stage->args[i];
        /* Transforms, and borders for each axis, name the axes in ways of their own. */
        if (value->transform || (param->kind == MV_PARAM_TEXT && value->present && strchr(value->text, '+')))
            return MIVOX_ERROR_UNSUPPORTED;
        if (value->image)
            MV_TRY(turn_image(stage, i, axis, narrows, call));
        if (param->kind == MV_PARAM_LENGTHS)
            SWAP(double, value->lengths.along[0], value->lengths.along[axis]);
        if (strcmp(param->name, "axis") == 0 && (value->integer == 0 || value->integer == axis))
            value->integer = axis - value->integer;
    }
    return MIVOX_OK;
}

/* Weights that cancel would hide NaN and infinity. */
static bool may_sum_weights(const mv_stage *stage, mivox_image *kernel) {
    void *weights;
    bool may = !mv_buffer_host(&kernel->buffer, &weights);
    for (int64_t i = 0; may && mv_type_is_float(stage->in.type) && i < mv_total_voxels(&kernel->geometry);
         i++)
        may = mv_voxel_load(kernel->type, weights, i) >= 0;
    return may;
}

/* Whether all that the window sees across the line are copies of the line, which leave its result alone. */
static bool may_narrow(const mv_stage *stage, const mv_step *step) {
    bool may = step->on_lines == MV_LINE_NARROWS && !stage->consumes;
    for (int i = 0; may && stage->op->params[i].name; i++) {
        const mv_param *param = &stage->op->params[i];
        if (strcmp(param->name, "border") == 0)
            may = strcmp(param->choices[stage->args[i].integer], "constant") != 0;
        else if (strcmp(param->name, "order") == 0) /* of a derivative */
            may = !stage->args[i].given;
        else if (param->kind == MV_PARAM_KERNEL)
            may = may_sum_weights(stage, stage->args[i].image);
    }
    return may;
}

/* Narrows the window to the line, which can then be cut into rows that have nothing to do with each other. */
static void fold(const mv_stage *stage, int axis, line *self, mivox_geometry *geometry) {
    for (int i = 0; stage->op->params[i].name; i++) {
        mv_lengths *lengths = &self->call->args[i].lengths;
        *lengths = (mv_lengths){{lengths->along[0]}, 3, lengths->physical};
    }
    const int64_t halo = stage->halo[axis], width = mv_round_up(16 * halo + 1, NARROWEST_FOLD);
    if (geometry->size[0] < 2 * width)
        return;
    self->halo = halo;
    self->rows = mv_ceil_div(geometry->size[0] - 2 * halo, width - 2 * halo);
    geometry->dimensions = (int32_t)mv_max(geometry->dimensions, 3);
    geometry->size[0] = width;
    geometry->size[2] = mv_ceil_div(self->rows, MOST_ROWS_A_PLANE);
    geometry->size[1] = mv_ceil_div(self->rows, geometry->size[2]);
}

static mv_volume as_row(mv_volume volume) {
    volume.nx = mv_voxel_count(&volume);
    volume.ny = volume.nz = 1;
    return volume;
}

static void move_rows(mv_scope *scope, const line *self, mv_volume whole, mv_volume rows, bool unfolds) {
    mv_launch(mv_kernel_get(scope, &mv_kernels_fold_line, "fold_line", NULL),
              mv_grid_3d(rows.nx, rows.ny, rows.nz), MV_ARRAY(mv_array_of(unfolds ? &rows : &whole)),
              MV_ARRAY(mv_array_of(unfolds ? &whole : &rows)), MV_I32(mivox_type_size(whole.type)),
              MV_I32(mv_voxel_count(&whole)), MV_I32(rows.nx), MV_I32(self->halo), MV_I32(self->rows),
              MV_I32(rows.ny), MV_I32(unfolds));
}

static mivox_status run_folded(const mv_task *task) {
    const line *self = (const line *)task->stage->op;
    const mivox_geometry *geometry = &self->call->stage.in.geometry;
    mv_volume in = mv_volume_of(task->in.type, geometry), out = mv_volume_of(task->out.type, geometry);
    MV_TRY(mv_volume_alloc(task->scope, &in));
    MV_TRY(mv_volume_alloc(task->scope, &out));
    move_rows(task->scope, self, task->in, in, false);
    MV_TRY(mv_call_run(self->call, task->scope, in, out));
    move_rows(task->scope, self, task->out, out, true);
    return mv_scope_status(task->scope);
}

static mivox_status run_as_row(const mv_task *task) {
    mv_task along_x = *task;
    along_x.in = as_row(task->in);
    along_x.out = as_row(task->out);
    for (int i = 0; i < MV_MAX_OPERANDS; i++)
        along_x.operands[i] = as_row(task->operands[i]);
    for (int i = 0; i < MV_MAX_OUTPUTS; i++)
        along_x.outputs[i] = as_row(task->outputs[i]);
    return mv_call_run_task(((const line *)task->stage->op)->call, along_x);
}

static mivox_status plan_line(const mv_stage *stage, const mv_step *step, int axis, line *self) {
    mv_step own = *step;
    mv_layout input = stage->in;
    own.args = self->call->args;
    input.geometry = turned(input.geometry, axis);
    MV_TRY(mivox_options_create(&self->call->parameters));
    const bool narrows = may_narrow(stage, step);
    MV_TRY(turn_args(stage, axis, narrows, self->call));
    if (narrows)
        fold(stage, axis, self, &input.geometry);
    return mv_stage_create(stage->context, &own, &input, &self->call->stage);
}

void mv_lay_out_line(mv_stage *stage, const mv_step *step) {
    const int axis = axis_of(&stage->in.geometry);
    if (!step->on_lines || axis < 0 || stage->in.geometry.size[axis] < SHORTEST_LINE ||
        stage->out.geometry.size[axis] != mv_volume_voxels(&stage->out.geometry) ||
        (axis == 0 && !may_narrow(stage, step)))
        return;
    line *self = mv_stage_alloc(stage, sizeof *self);
    if (!self || !(self->call = calloc(1, sizeof *self->call)))
        return;
    if (plan_line(stage, step, axis, self)) { /* the stage as it is gives the same */
        mv_call_destroy(self->call);
        return;
    }
    const mv_stage *inner = &self->call->stage;
    self->op = *stage->op;
    self->op.run = self->op.run_on_device = self->rows ? run_folded : run_as_row;
    stage->op = &self->op;
    stage->consumes |= MV_SPACE;
    stage->fusion = (mv_fusion){0};
    stage->cost = inner->cost;
    stage->tables = inner->tables;
    const double growth =
        (double)mv_volume_voxels(&inner->in.geometry) / (double)stage->in.geometry.size[axis];
    const size_t folded = self->rows ? mivox_type_size(stage->in.type) + mivox_type_size(stage->out.type) : 0;
    stage->scratch = growth * (inner->scratch + (double)folded);
    memset(stage->refusals, 0, sizeof stage->refusals);
    mv_stage_keep_call(stage, self->call);
}
