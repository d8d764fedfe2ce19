/* B-splines of order 0 to 5. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ops/arrays/arrays.h"
#include "ops/arrays/spline.h"

MV_KERNEL_FILE(spline_axes);
MV_KERNEL_FILE(spline_samples);

/* No filter continues a spline with the nearest element or a constant, so SciPy pads the array by this much.
 */
enum { MARGIN = 12 };

static const double poles[6][2] = {
    [2] = {-0.171572875253809902396622551580603843},
    {-0.267949192431122706472553658494127633},
    {-0.361341225900220177092212841325675255, -0.013725429297339121360331226939128204},
    {-0.430575347099973791851434783493520110, -0.043096288203264653822712376822550182}};

static void filter_axis(mv_scope *scope, const mv_elements *values, int axis, int order, int border) {
    const int length = values->size[axis];
    const int stride = axis == 0 ? 1 : values->size[0] * (axis == 2 ? values->size[1] : 1);
    const int lines = (int)(mv_element_count(values) / length);
    const mv_runs runs =
        stride == 1 ? mv_runs_of((const int[]){lines, 1, 1, 1}, scope->device ? 1 : 7)
                    : mv_runs_of((const int[]){stride, lines / stride, 1, 1}, scope->device ? 1 : 64);
    double gain = 1;
    for (int i = 0; i < order / 2; i++)
        gain *= (1 - poles[order][i]) * (1 - 1 / poles[order][i]);
    for (int i = 0; i < order / 2 && length > 1; i++)
        mv_launch(mv_kernel_get(scope, &mv_kernels_spline_axes, "filter_spline", NULL),
                  mv_grid_1d(runs.count, scope->device
                                             ? 64
                                             : (int)mv_ceil_div(16384, mv_min(runs.width, runs.nx) * length)),
                  MV_ARRAY(values->memory), MV_VALUE(runs), MV_I32(stride), MV_I32(length), MV_I32(border),
                  MV_F64(poles[order][i]), MV_F64(i ? 1 : gain),
                  MV_F64(pow(poles[order][i], length - (border == MV_BORDER_MIRROR))));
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
            filter_axis(scope, out, axis, spline->order,
                        border <= MV_BORDER_REFLECT ? MV_BORDER_REFLECT
                        : border == MV_BORDER_WRAP  ? border
                                                    : MV_BORDER_MIRROR);
    return mv_scope_status(scope);
}

/* As the kernel `stretch` reads them. Gives whether any place is outside. */
static bool make_tables(mv_scope *scope, const mv_sampling *how, const int size[4], mv_array *index,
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

/* One axis at a time. x is the dearest, so it comes when the array is smallest. */
static void stretch(mv_scope *scope, mv_elements from, const mv_elements *out, const mv_sampling *how) {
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
        mv_launch(mv_kernel_get(scope, &mv_kernels_spline_axes, "stretch", NULL),
                  mv_grid_of_runs(scope, runs), MV_ARRAY(from.memory), MV_I32(from.type), MV_ARRAY(to.memory),
                  MV_I32(to.type), MV_VALUE(runs), MV_I32(axis), MV_I32(from.size[axis]),
                  MV_I32(how->order + 1), MV_ARRAY(index), MV_ARRAY(weights),
                  MV_I32((axis > 0 ? out->size[0] : 0) + (axis > 1 ? out->size[1] : 0)), MV_F64(how->value),
                  MV_I32(any_outside && !left));
        from = to;
    }
}

mivox_status mv_interpolate(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                            const mv_elements *coordinates, const mivox_spline *spline) {
    const bool filters = spline->prefilter && spline->order > 1;
    const bool pads =
        filters && (spline->border == MIVOX_BORDER_NEAREST || spline->border == MIVOX_BORDER_CONSTANT);
    mv_sampling how = {.centre = spline->centre,
                       .value = spline->value,
                       .margin = pads ? MARGIN : 0,
                       .order = spline->order,
                       .axes = spline->axes,
                       .border = spline->border,
                       .mapping = (int)spline->mapping,
                       .out_type = out->type,
                       .listed_type = coordinates ? coordinates->type : 0};
    memcpy(how.matrix, spline->matrix, sizeof how.matrix);
    memcpy(how.offset, spline->offset, sizeof how.offset);
    mv_elements source = *in;
    double count = in->size[3];
    for (int axis = 0; axis < 3; axis++)
        count *= how.size[axis] = source.size[axis] += how.axes >> axis & 1 ? 2 * how.margin : 0;
    MV_TRY(mv_check_element_count(count));
    if (filters) {
        source = mv_new_elements(scope, MIVOX_F64, source.size);
        MV_TRY(mv_spline_coefficients(scope, in, &source, spline, how.margin));
    }
    how.in_type = source.type;
    /* Sums by axis round otherwise than SciPy's, which would show in a whole result that is near a half. */
    const bool is_float = out->type == MIVOX_F32 || out->type == MIVOX_F64;
    if (how.mapping == MV_MAP_AXES && is_float && how.order && mv_element_count(out) >= MV_WORTH_TUNING) {
        stretch(scope, source, out, &how);
        return mv_scope_status(scope);
    }
    const mv_runs runs = mv_plain_runs(scope, out->size);
    mv_launch(mv_kernel_get(scope, &mv_kernels_spline_samples, "sample_spline", "ORDER=%d",
                            how.order < 2 || how.order == 3 ? how.order : 9),
              mv_grid_of_runs(scope, runs), MV_ARRAY(source.memory),
              MV_ARRAY(coordinates ? coordinates->memory : (mv_array){0}), MV_ARRAY(out->memory),
              MV_VALUE(how), MV_VALUE(runs));
    return mv_scope_status(scope);
}
