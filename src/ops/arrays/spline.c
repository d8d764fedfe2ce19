/* B-splines of order 0 to 5. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ops/arrays/arrays.h"
#include "ops/arrays/spline.h"

MV_KERNEL_FILE(spline_filter);
MV_KERNEL_FILE(spline_stretch);
MV_KERNEL_FILE(spline_samples);

/* No filter continues a spline with the nearest element or a constant, so SciPy pads the array by this much.
 */
enum { MARGIN = 12 };
/* With less of the result in view, sampling just those places is quicker than a pass along each axis. */
#define LEAST_STRETCHED_SHARE 0.05

const double mv_spline_poles[6][2] = {
    [2] = {-0.171572875253809902396622551580603843},
    {-0.267949192431122706472553658494127633},
    {-0.361341225900220177092212841325675255, -0.013725429297339121360331226939128204},
    {-0.430575347099973791851434783493520110, -0.043096288203264653822712376822550182}};

static void filter_axis(mv_scope *scope, const mv_elements *values, int axis, const mivox_spline *spline) {
    const int order = spline->order, border = spline->border <= MV_BORDER_REFLECT ? MV_BORDER_REFLECT
                                              : spline->border == MV_BORDER_WRAP  ? MV_BORDER_WRAP
                                                                                  : MV_BORDER_MIRROR;
    const int length = values->size[axis];
    const int stride = axis == 0 ? 1 : values->size[0] * (axis == 2 ? values->size[1] : 1);
    const int lines = (int)(mv_element_count(values) / length);
    const mv_runs runs =
        stride == 1 ? mv_runs_of((const int[]){lines, 1, 1, 1}, scope->device ? 1 : 7)
                    : mv_runs_of((const int[]){stride, lines / stride, 1, 1}, scope->device ? 1 : 64);
    double gain = 1;
    for (int i = 0; i < order / 2; i++)
        gain *= (1 - mv_spline_poles[order][i]) * (1 - 1 / mv_spline_poles[order][i]);
    const int together =
        scope->device ? MV_SPLINE_LINES : (int)mv_ceil_div(16384, mv_min(runs.width, runs.nx) * length);
    const mv_grid grid = mv_grid_1d(runs.count, together);
    for (int i = 0; i < order / 2 && length > 1; i++) {
        const double z = mv_spline_poles[order][i];
        const mv_pole pole = {z,
                              i ? 1 : gain,
                              pow(z, length - (border == MV_BORDER_MIRROR)),
                              stride,
                              length,
                              border,
                              spline->prefilter == MIVOX_PREFILTER_REREADING,
                              .terms = (int)ceil(log(1e-23) / log(-z))};
        if (scope->device && stride == 1 && border != MV_BORDER_WRAP)
            mv_launch(mv_kernel_get(scope, &mv_kernels_spline_filter, "filter_spline_rows", NULL), grid,
                      MV_ARRAY(values->memory), MV_I32(lines), MV_VALUE(pole));
        else
            mv_launch(mv_kernel_get(scope, &mv_kernels_spline_filter, "filter_spline", NULL), grid,
                      MV_ARRAY(values->memory), MV_VALUE(runs), MV_VALUE(pole));
    }
}

mivox_status mv_spline_coefficients(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                                    const mivox_spline *spline, int margin) {
    const int border = spline->border;
    mv_padding pad;
    for (int axis = 0; axis < 3; axis++) {
        pad.size[axis] = in->size[axis];
        pad.padded[axis] = out->size[axis];
        pad.before[axis] = spline->axes >> axis & 1 ? margin : 0;
        pad.border[axis] = border;
    }
    mv_pad_numbers(scope, in, out, pad, spline->value);
    for (int axis = 2; axis >= 0; axis--)
        if (spline->axes >> axis & 1)
            filter_axis(scope, out, axis, spline);
    return mv_scope_status(scope);
}

/* As the kernel `stretch` reads them. Gives whether any place is outside. */
static bool make_tables(mv_scope *scope, const mv_spline_sampling *how, const int size[4], mv_array *index,
                        mv_array *weights) {
    const size_t taps = (size_t)how->order + 1, places = (size_t)size[0] + (size_t)size[1] + (size_t)size[2];
    double *factors = calloc(places, taps * sizeof(double) + (taps + 1) * sizeof(int));
    if (!factors)
        return mv_scope_note(scope, mv_fail_memory());
    int *sources = (int *)(factors + places * taps), *outside = sources + places * taps;
    bool any = false;
    size_t place = 0;
    for (int axis = 0; axis < 3; axis++)
        for (int i = 0; i < size[axis]; i++, place++) {
            outside[place] = how->axes >> axis & 1 &&
                             !mv_spline_taps(mv_zoomed(how, axis, i), how->size[axis], how->order,
                                             how->border, sources + place * taps, factors + place * taps);
            any |= outside[place];
        }
    *weights = mv_scope_copy(scope, factors, places * taps * sizeof *factors);
    *index = mv_scope_copy(scope, sources, places * (taps + 1) * sizeof *sources);
    free(factors);
    return any;
}

/* The share of the result that is not the constant. */
static double share_in_view(const mv_spline_sampling *how, const int size[4]) {
    double share = 1;
    for (int axis = 0; axis < 3 && how->border == MIVOX_BORDER_CUT; axis++) {
        int inside = 0;
        for (int i = 0; i < size[axis]; i++) {
            const double at = mv_zoomed(how, axis, i);
            inside += !(how->axes >> axis & 1) || (at >= 0 && at <= how->size[axis] - 1);
        }
        share *= (double)inside / size[axis];
    }
    return share;
}

/* One axis at a time. x is the dearest, so it comes when the array is smallest. */
static void stretch(mv_scope *scope, mv_elements from, const mv_elements *out,
                    const mv_spline_sampling *how) {
    mv_array index = {0}, weights = {0};
    const bool any_outside = make_tables(scope, how, out->size, &index, &weights);
    static const int turns[] = {2, 1, 0, 1, 2};
    for (int turn = 0, left = how->axes; left; turn++) {
        const int axis = turns[turn];
        if (!(left >> axis & 1) || (turn < 2 && out->size[axis] > from.size[axis]))
            continue;
        left &= ~(1 << axis);
        int size[4];
        memcpy(size, from.size, sizeof size);
        size[axis] = out->size[axis];
        const mv_elements to = left ? mv_new_elements(scope, MIVOX_F64, size) : *out;
        const mv_runs runs = mv_plain_runs(scope, size);
        const int inner = axis == 0 ? 1 : size[0] * (axis == 2 ? size[1] : 1);
        const mv_stretch pass = {how->value,
                                 from.type,
                                 to.type,
                                 axis,
                                 from.size[axis],
                                 inner,
                                 how->order + 1,
                                 (axis > 0 ? out->size[0] : 0) + (axis > 1 ? out->size[1] : 0),
                                 any_outside && !left};
        mv_runs items = runs;
        if (scope->device)
            items.count = (int)(axis ? runs.count / inner * mv_ceil_div(inner, MV_DEVICE_RUN)
                                     : size[0] * mv_ceil_div(runs.count / size[0], MV_DEVICE_RUN));
        mv_launch(mv_kernel_get(scope, &mv_kernels_spline_stretch, "stretch", NULL),
                  mv_grid_of_runs(scope, items), MV_ARRAY(from.memory), MV_ARRAY(to.memory), MV_VALUE(runs),
                  MV_VALUE(pass), MV_ARRAY(index), MV_ARRAY(weights), MV_I32(items.count));
        from = to;
    }
}

static void fill_slots(mv_spline_sampling *how) {
    const int count = __builtin_popcount((unsigned)how->axes);
    int stride = 1;
    for (int axis = 0, slot = count == 1 ? 2 : 0; axis < 3; stride *= how->size[axis++]) {
        const double *row = how->matrix + 3 * (size_t)axis;
        if (how->axes >> axis & 1)
            how->slots[slot++] = (mv_sampled_axis){{row[0], row[1], row[2]},
                                                   how->offset[axis],
                                                   row[axis],
                                                   how->size[axis] - 1,
                                                   axis,
                                                   how->size[axis],
                                                   stride,
                                                   count - 1 - axis};
        else if (how->mapping != MV_MAP_LISTED)
            how->kept_strides[axis] = stride;
    }
    how->kept_strides[3] = stride;
}

static void sample(mv_scope *scope, const mv_elements *source, const mv_elements *coordinates,
                   const mv_elements *out, mv_spline_sampling *how) {
    const int64_t rows = mv_element_count(out) / out->size[0];
    const int across = rows < 16 ? 256 : 16;
    const mv_runs runs =
        scope->device ? mv_runs_of(out->size, across * MV_POINTS_A_THREAD) : mv_plain_runs(scope, out->size);
    const int64_t items = scope->device ? mv_ceil_div(rows, 256 / across) * runs.per_row * 256 : runs.count;
    fill_slots(how);
    mv_launch(mv_kernel_get(scope, &mv_kernels_spline_samples, "sample_spline", "ORDER=%d",
                            how->order < 2 || how->order == 3 ? how->order : 9),
              scope->device ? mv_grid_1d(items, 256) : mv_grid_of_runs(scope, runs), MV_ARRAY(source->memory),
              MV_ARRAY(coordinates ? coordinates->memory : (mv_array){0}), MV_ARRAY(out->memory),
              MV_VALUE(*how), MV_VALUE(runs), MV_I64(items));
}

mivox_status mv_interpolate(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                            const mv_elements *coordinates, const mivox_spline *spline) {
    const bool filters = spline->prefilter && spline->order > 1;
    const bool pads =
        filters && (spline->border == MIVOX_BORDER_NEAREST || spline->border == MIVOX_BORDER_CONSTANT);
    mv_spline_sampling how = {.centre = spline->centre,
                              .value = spline->value,
                              .margin = pads ? MARGIN : 0,
                              .order = spline->order,
                              .axes = spline->axes,
                              .border = spline->border,
                              .mapping = spline->mapping,
                              .cuts = spline->cuts,
                              .out_type = out->type,
                              .listed_type = coordinates ? coordinates->type : 0};
    memcpy(how.matrix, spline->matrix, sizeof how.matrix);
    memcpy(how.offset, spline->offset, sizeof how.offset);
    mv_elements source = *in;
    double count = in->size[3];
    for (int axis = 0; axis < 3; axis++)
        count *= how.size[axis] = source.size[axis] += how.axes >> axis & 1 ? 2 * how.margin : 0;
    MV_TRY(mv_check_element_count(count));
    if (filters || (how.order > 1 && in->type != MIVOX_F64)) { /* the higher orders read only f64 */
        mivox_spline filter = *spline;
        filter.order = filters ? how.order : 0;
        source = mv_new_elements(scope, MIVOX_F64, source.size);
        MV_TRY(mv_spline_coefficients(scope, in, &source, &filter, how.margin));
    }
    how.in_type = source.type;
    how.blends =
        scope->device && how.order == 1 && how.axes == 7 && in->type == MIVOX_F32 && out->type == MIVOX_F32;
    for (int axis = 0; axis < 3; axis++)
        how.blends &= in->size[axis] > 1 && in->size[axis] < 1 << 20;
    /* Sums by axis round otherwise than SciPy's, which would show in a whole result that is near a half. */
    const bool is_float = out->type == MIVOX_F32 || out->type == MIVOX_F64;
    if (how.mapping == MV_MAP_AXES && is_float && how.order && !how.blends &&
        mv_element_count(out) >= MV_WORTH_TUNING && share_in_view(&how, out->size) >= LEAST_STRETCHED_SHARE)
        stretch(scope, source, out, &how);
    else
        sample(scope, &source, coordinates, out, &how);
    return mv_scope_status(scope);
}
