/* Filters along one axis after another. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "ops/arrays/arrays.h"
#include "ops/arrays/short_line.h"
#include "ops/gaussian/separable.h"

MV_KERNEL_FILE(lines);
MV_KERNEL_FILE(short_lines);

enum { NARROWEST_STRIP = 16 };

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

static bool as_short_line(const mivox_array_line *line, const double *weights, mv_short_line *held) {
    *held = (mv_short_line){.value = line->value,
                            .share = 1.0 / line->size,
                            .first = -line->before,
                            .last = line->size - 1 - line->before,
                            .reduction = reduction_of(line, weights),
                            .border = line->border};
    if (mv_max(-held->first, held->last) > MV_SHORT_REACH ||
        (line->stride > 1 ? line->stride : line->length) < NARROWEST_STRIP ||
        (held->reduction >= MV_EVEN_SUM && held->last != line->before))
        return false;
    if (line->reduction == MV_SUM)
        memcpy(held->weights + MV_SHORT_REACH + held->first, weights, (size_t)line->size * sizeof *weights);
    return true;
}

static const double *weights_after(const mivox_array_line *line, const double *weights) {
    return line->reduction == MV_SUM ? weights + line->size : weights;
}

/* A device takes a short filter down the columns together with one along the rows that follows it. */
static int lines_in_pass(const mv_scope *scope, const mivox_array_line *lines, int left,
                         const double *weights) {
    mv_short_line held;
    return 1 + (scope->device && left > 1 && lines[1].stride == 1 && lines->stride % lines[1].length == 0 &&
                as_short_line(lines, weights, &held) &&
                as_short_line(lines + 1, weights_after(lines, weights), &held));
}

static bool launch_short(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                         const mivox_array_line *lines, int count, const double *weights) {
    const mivox_array_line *last = lines + count - 1;
    const bool has_rows = last->stride == 1, has_columns = lines->stride > 1;
    mv_short_line column = {.reduction = MV_MOST}, row = column;
    if ((has_columns && !as_short_line(lines, weights, &column)) ||
        (has_rows && !as_short_line(last, has_columns ? weights_after(lines, weights) : weights, &row)))
        return false;
    const int nx = has_rows ? last->length : lines->stride, rows = (int)(mv_element_count(in) / nx);
    const int length = has_columns ? lines->length : rows;
    const mv_strips shape = {nx,
                             has_columns ? lines->stride / nx : 1,
                             length,
                             (int)mv_ceil_div(nx, MV_STRIP_WIDTH),
                             (int)mv_ceil_div(length, MV_STRIP_HEIGHT),
                             in->type,
                             has_columns ? out->type : MIVOX_F64,
                             out->type};
    const int64_t reach = mv_max(mv_max(-column.first, column.last), mv_max(-row.first, row.last));
    const mv_grid grid = {{(int64_t)shape.across * shape.down * (rows / length), 1, 1},
                          {MV_STRIP_WIDTH + has_rows * 2 * MV_SHORT_REACH, 1, 1}};
    const mv_arg args[] = {MV_ARRAY(in->memory), MV_ARRAY(out->memory), MV_VALUE(shape), MV_VALUE(column),
                           MV_VALUE(row)};
    mv_launch_list(mv_kernel_get(scope, &mv_kernels_short_lines,
                                 has_rows ? "filter_strips" : "filter_columns", "REACH=%d",
                                 reach <= 4   ? 4
                                 : reach <= 8 ? 8
                                              : MV_SHORT_REACH),
                   grid, args, 4 + has_rows);
    return true;
}

static mivox_status filter_in_passes(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                                     const mivox_array_line *lines, int count, const double *weights) {
    int passes = 0;
    const double *own = weights;
    for (int i = 0; i < count; passes++)
        for (int taken = lines_in_pass(scope, lines + i, count - i, own); taken; taken--)
            own = weights_after(lines + i++, own);
    const mv_elements spare = passes > 1 ? mv_new_elements(scope, out->type, out->size) : *out;
    for (int i = 0; passes; passes--) {
        MV_TRY(mv_scope_status(scope));
        const mv_elements *to = passes % 2 ? out : &spare;
        int taken = lines_in_pass(scope, lines + i, count - i, weights);
        mivox_array_line line = lines[i];
        line.reduction = reduction_of(&line, weights);
        if (!scope->device)
            MV_TRY(MV_SIMD_PICK(mv_filter_line_cpu)(scope, in, to, &line, weights));
        else if (!launch_short(scope, in, to, lines + i, taken, weights))
            launch(scope, in, to, &line, weights);
        for (; taken; taken--)
            weights = weights_after(lines + i++, weights);
        in = to;
    }
    return mv_scope_status(scope);
}

/* Whether the filters are sums of three with whole weights along different axes, as Sobel's are. For narrow
 * elements and a float result their product is then one window, whose sums f64 holds all but exactly. */
static bool as_cube(const mv_elements *in, const mv_elements *out, const mivox_array_line *lines, int count,
                    const double *weights, mivox_array_window *window, double product[27]) {
    const double *factors[3] = {0};
    *window = (mivox_array_window){.size = {1, 1, 1}, .reduction = MIVOX_WEIGHTED_SUM};
    if (count < 2 || in->type > MIVOX_F32 || (out->type != MIVOX_F32 && out->type != MIVOX_F64) ||
        !mv_suits_cube(in))
        return false;
    for (const mivox_array_line *line = lines; line < lines + count; line++, weights += 3) {
        const int axis = axis_of(in, line);
        if (axis < 0 || factors[axis] || line->reduction != MV_SUM || line->size != 3 ||
            (line->border == MIVOX_BORDER_CONSTANT && line->value != 0))
            return false;
        for (int k = 0; k < 3; k++)
            if (weights[k] != rint(weights[k]))
                return false;
        factors[axis] = weights;
        window->size[axis] = 3;
        window->before[axis] = line->before;
        window->border[axis] = line->border;
    }
    for (int i = 0; i < (count == 3 ? 27 : 9); i++) {
        product[i] = 1;
        for (int axis = 0, rest = i; axis < 3; rest /= window->size[axis++])
            product[i] *= factors[axis] ? factors[axis][rest % 3] : 1;
    }
    return true;
}

static mivox_status smooth(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                           const mv_separable *filter) {
    const mv_task task = {
        .scope = scope, .context = scope->context, .in = mv_as_volume(in), .out = mv_as_volume(out)};
    return mv_run_separable(&task, filter);
}

mivox_status mv_filter_lines(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                             const mivox_array_line *lines, int count, const double *weights) {
    mv_separable smoothing;
    if ((in->type == MIVOX_F32 || !scope->device) &&
        as_smoothing(in, out, lines, count, -1, weights, &smoothing)) {
        const int64_t *radius = smoothing.radius;
        MV_TRY(smooth(scope, in, out, &smoothing));
        double gain = 1;
        for (int axis = 0; axis < 3; axis++)
            gain *= mv_sum_of(smoothing.weights[axis], 2 * radius[axis] + 1);
        mv_keep_plateaus(scope, in, out, radius, 2 * (radius[0] + radius[1] + radius[2]) + 3, gain);
        return mv_scope_status(scope);
    }
    mivox_array_window window;
    double product[27];
    if (scope->device && as_cube(in, out, lines, count, weights, &window, product))
        return mv_filter_window(scope, in, out, &window, NULL, product);
    /* A derivative along one axis can go first, and leave the others to that code. */
    const double *own = weights;
    for (int i = 0; i < count && count > 1 && in->type == MIVOX_F32 && lines[i].reduction == MV_SUM;
         own += lines[i++].size) {
        if (lines[i].value != 0 || !as_smoothing(in, out, lines, count, i, weights, &smoothing))
            continue;
        const mv_elements between = mv_new_elements(scope, out->type, out->size);
        MV_TRY(mv_scope_status(scope));
        MV_TRY(mv_filter_lines(scope, in, &between, lines + i, 1, own));
        return smooth(scope, &between, out, &smoothing);
    }
    return filter_in_passes(scope, in, out, lines, count, weights);
}
