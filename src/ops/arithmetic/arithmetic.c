/* add, subtract and multiply. */
#include "ops/arithmetic/arithmetic.h"

#include <math.h>

#include "ops/common/maps/maps.h"
#include "ops/common/pointwise.h"
#include "ops/common/workers.h"
#include "ops/registry.h"

MV_KERNEL_FILE(linear_map);
MV_KERNEL_FILE(combine);

enum { SPAN = 1 << 16 };

typedef struct arithmetic {
    int operation;
    mivox_type real;   /* with an image: the type to compute in */
    mv_linear_map map; /* with a number */
} arithmetic;

static const mv_param params[] = {
    {"with", MV_PARAM_OPERAND, "an image on the same grid, or a number", .required = true},
    {0},
};

mv_linear_map mv_linear_map_of(double shift, double scale) {
    const f32 rounded = (f32)shift, rest = isfinite(rounded) ? (f32)(shift - rounded) : 0;
    return (mv_linear_map){{rounded, rest, (f32)scale, -INFINITY, INFINITY},
                           {shift, 0, scale, -INFINITY, INFINITY}};
}

mv_map_step mv_linear_step(const mv_linear_map *map) {
    const mv_map32 *narrow = &map->narrow;
    return (mv_map_step){MV_MAP_LINEAR, narrow->shift, narrow->shift_rest,
                         narrow->scale, narrow->least, narrow->most};
}

typedef struct mapping {
    const mv_task *task;
    const mv_linear_map *map;
} mapping;

static void map_range(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const mapping *job = shared;
    MV_SIMD_PICK(mv_map_span)(job->task, job->map, first, end);
}

mivox_status mv_apply_linear_map(const mv_task *task, const mv_linear_map *map) {
    const mivox_type in = task->in.type, out = task->out.type;
    const int64_t count = mv_voxel_count(&task->out);
    if (!task->scope->device)
        return mv_for_ranges(task->context, count, SPAN, 0, map_range, &(mapping){task, map});
    const mv_kernel kernel = mv_kernel_get(task->scope, &mv_kernels_linear_map, "linear_map", "IN=%s OUT=%s",
                                           mivox_type_name(in), mivox_type_name(out));
    mv_launch(kernel, mv_grid_packed(count, in, out), MV_MEM(task->in.mem), MV_MEM(task->out.mem),
              MV_I64(count), mv_exact_type(in) == MIVOX_F32 ? MV_VALUE(map->narrow) : MV_VALUE(map->wide));
    return mv_scope_status(task->scope);
}

static mivox_status plan(mv_stage *stage) {
    arithmetic *self = stage->state;
    const mv_value *with = stage->args;
    const mivox_type in = stage->in.type, other = with->image ? with->image->type : in;
    self->operation = stage->op == &mv_add_op        ? MV_ADD
                      : stage->op == &mv_subtract_op ? MV_SUBTRACT
                                                     : MV_MULTIPLY;
    self->real = mv_exact_type(in) == MIVOX_F64 ? MIVOX_F64 : mv_exact_type(other);
    self->map = self->operation == MV_MULTIPLY
                    ? mv_linear_map_of(0, with->number)
                    : mv_linear_map_of(self->operation == MV_ADD ? with->number : -with->number, 1);
    stage->out.type = other == MIVOX_F64 ? MIVOX_F64 : mv_float_type(in);
    stage->gives = with->image || with->number == floor(with->number) ? MV_GIVES_SUMS : MV_GIVES_VALUES;
    stage->cost = with->image ? 0.3 : 0.2;
    mv_stage_offer_map(stage, with->image ? (mv_map_step){.kind = MV_MAP_ADD + self->operation}
                                          : mv_linear_step(&self->map));
    return MIVOX_OK;
}

static void combine_span(const mv_task *task, int64_t first, int64_t count) {
    const arithmetic *self = task->stage->state;
    MV_SIMD_PICK(mv_combine_span)(task, self->operation, self->real, first, first + count);
}

static mivox_status run(const mv_task *task) {
    const arithmetic *self = task->stage->state;
    if (!task->stage->operands[0])
        return mv_apply_linear_map(task, &self->map);
    if (!task->scope->device)
        return mv_for_spans(task, combine_span);
    const int64_t count = mv_voxel_count(&task->out);
    const mv_kernel kernel = mv_kernel_get(task->scope, &mv_kernels_combine, "combine", "REAL=%s OUT=%s",
                                           mivox_type_name(self->real), mivox_type_name(task->out.type));
    mv_launch(kernel, mv_grid_1d(mv_ceil_div(count, 8), 256), MV_MEM(task->in.mem), MV_I32(task->in.type),
              MV_MEM(task->operands[0].mem), MV_I32(task->operands[0].type), MV_MEM(task->out.mem),
              MV_I64(count), MV_I32(self->operation));
    return mv_scope_status(task->scope);
}

#define ARITHMETIC(word, what, number)                                                                       \
    const mv_op mv_##word##_op = {                                                                           \
        .name = #word,                                                                                       \
        .summary = (what),                                                                                   \
        .details = "Voxel by voxel. Gives f32, or f64 if either image is f64, so nothing wraps round. "      \
                   "One volume serves every volume of a series.",                                            \
        .example = #word ":with=" number,                                                                    \
        .params = params,                                                                                    \
        .operands = {{0, MV_SAME_GRID}},                                                                     \
        .state_size = sizeof(arithmetic),                                                                    \
        .plan = plan,                                                                                        \
        .run = run,                                                                                          \
    }

ARITHMETIC(add, "Add an image or a number", "1024");
ARITHMETIC(subtract, "Subtract an image or a number", "1024");
ARITHMETIC(multiply, "Multiply by an image or a number", "0.5");
