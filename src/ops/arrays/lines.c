/* Filters along one axis after another. */
#include <float.h>
#include <math.h>

#include "ops/arrays/arrays.h"
#include "ops/gaussian/separable.h"

MV_KERNEL_FILE(lines);

/* A sum whose weights are even or odd about their centre takes the elements in pairs, which rounds otherwise.
 */
static int reduction_of(const mivox_array_line *line, const double *weights) {
    if (line->reduction != MV_SUM || line->size % 2 == 0)
        return line->reduction;
    bool even = true, odd = true;
    for (int k = 0; k < line->size / 2; k++) {
        even &= !(fabs(weights[k] - weights[line->size - 1 - k]) > DBL_EPSILON);
        odd &= !(fabs(weights[k] + weights[line->size - 1 - k]) > DBL_EPSILON);
    }
    return even ? MV_EVEN_SUM : odd ? MV_ODD_SUM : MV_SUM;
}

/* x, y or z; or -1 for an axis beyond them. */
static int axis_of(const mv_elements *array, const mivox_array_line *line) {
    for (int axis = 0, stride = 1; axis < 3; stride *= array->size[axis++])
        if (line->stride == stride && line->length == array->size[axis])
            return axis;
    return -1;
}

/* Whether the filters are one smoothing of floats, or in f64 an even derivative, which the Gaussian's code
 * does in a single pass. */
static bool as_smoothing(const mv_elements *in, const mv_elements *out, const mivox_array_line *lines,
                         int count, int skipped, const double *weights, mv_separable *filter) {
    static const double one = 1;
    if ((in->type != MIVOX_F32 && in->type != MIVOX_F64) || out->type != in->type || in->size[3] > 1 ||
        in->size[0] < 16 || mv_element_count(in) < MV_WORTH_TUNING || lines->border == MIVOX_BORDER_WRAP)
        return false;
    *filter =
        (mv_separable){.border = {lines->border, lines->border == MIVOX_BORDER_CONSTANT ? lines->value : 0}};
    for (int axis = 0; axis < 3; axis++)
        filter->weights[axis] = (double *)&one;
    for (const mivox_array_line *line = lines; line < lines + count; weights += line++->size) {
        if (line - lines == skipped)
            continue;
        const int axis = axis_of(in, line);
        if (axis < 0 || filter->radius[axis] || line->border != lines->border ||
            line->value != lines->value || line->before != line->size / 2 || line->size == 1 ||
            line->before > MV_MAX_RADIUS || reduction_of(line, weights) != MV_EVEN_SUM)
            return false;
        double sum = 0;
        for (int k = 0; k < line->size; k++)
            sum += weights[k] < 0 ? NAN : weights[k];
        if (!(fabs(sum - 1) < 1e-9) && (in->type == MIVOX_F32 || filter->border.value != 0))
            return false;
        filter->radius[axis] = line->before;
        filter->weights[axis] = (double *)weights;
    }
    return true;
}

static void launch(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                   const mivox_array_line *line, const double *weights) {
    const int64_t count = mv_element_count(in);
    const bool weighs = line->reduction == MV_SUM || line->reduction >= MV_EVEN_SUM;
    const mv_array table = weighs ? mv_scope_constant(scope, weights, (size_t)line->size * 8) : (mv_array){0};
    mv_launch(mv_kernel_get(scope, &mv_kernels_lines, "filter_line", NULL), mv_grid_1d(count, 256),
              MV_ARRAY(in->memory), MV_I32(in->type), MV_ARRAY(out->memory), MV_I32(out->type), MV_I32(count),
              MV_BYTES(line, sizeof *line), MV_ARRAY(table));
}

mivox_status mv_filter_lines(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                             const mivox_array_line *lines, int count, const double *weights) {
    mv_separable smoothing;
    if ((in->type == MIVOX_F32 || !scope->device) &&
        as_smoothing(in, out, lines, count, -1, weights, &smoothing))
        return mv_run_separable(
            &(mv_task){
                .scope = scope, .context = scope->context, .in = mv_as_volume(in), .out = mv_as_volume(out)},
            &smoothing);
    /* A derivative along one axis can go first, and leave the others to that code. */
    const double *own = weights;
    for (int i = 0; i < count && count > 1 && in->type == MIVOX_F32 && lines[i].reduction == MV_SUM;
         own += lines[i++].size) {
        if (lines[i].value != 0 || !as_smoothing(in, out, lines, count, i, weights, &smoothing))
            continue;
        const mv_elements between = mv_new_elements(scope, out->type, out->size);
        MV_TRY(mv_scope_status(scope));
        MV_TRY(mv_filter_lines(scope, in, &between, lines + i, 1, own));
        const mv_task task = {.scope = scope,
                              .context = scope->context,
                              .in = mv_as_volume(&between),
                              .out = mv_as_volume(out)};
        return mv_run_separable(&task, &smoothing);
    }
    const mv_elements spare = count > 1 ? mv_new_elements(scope, out->type, out->size) : *out;
    for (int i = 0; i < count; i++) {
        MV_TRY(mv_scope_status(scope));
        const mv_elements *to = (count - i) % 2 ? out : &spare;
        mivox_array_line line = lines[i];
        line.reduction = reduction_of(&line, weights);
        if (scope->device)
            launch(scope, in, to, &line, weights);
        else
            MV_TRY(MV_SIMD_PICK(mv_filter_line_cpu)(scope, in, to, &line, weights));
        if (lines[i].reduction == MV_SUM)
            weights += line.size;
        in = to;
    }
    return mv_scope_status(scope);
}
