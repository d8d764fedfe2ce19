/* rank, correlate, propagate and nearest-zero: the general filters as steps. */
#include <math.h>
#include <string.h>

#include "ops/arrays/arrays.h"
#include "ops/common/border.h"
#include "ops/registry.h"

enum { FOOTPRINT, BEFORE, BORDER, VALUE, SIZE, PERCENTILE };
enum { STEPS = BEFORE + 1, WITHIN, SHRINK, OUTSIDE };
enum { MOST_PLACES = 65535 };

/* clang-format off */
#define BEFORE_PARAM {"before", MV_PARAM_LENGTHS, "how many of the window's voxels precede its centre, if not half", .high = INFINITY}
#define BORDER_PARAMS \
    {"border", MV_PARAM_TEXT, "nearest, reflect, mirror, constant or wrap; or one for each axis, as wrap+wrap+nearest", .fallback = "nearest"}, \
    {"value", MV_PARAM_NUMBER, "the outside value for border=constant", .fallback = "0"}
/* clang-format on */

static const mv_param rank_params[] = {
    {"footprint", MV_PARAM_KERNEL, "the window, as the voxels of an image or text file that are not zero",
     .required = false},
    BEFORE_PARAM,
    BORDER_PARAMS,
    {"size", MV_PARAM_LENGTHS, "or else the sides of a box, which may be even", .high = INFINITY},
    {"percentile", MV_PARAM_NUMBER, "0 is the minimum, 50 the median and 100 the maximum", "50", .high = 100},
    {0},
};
static const mv_param correlate_params[] = {
    {"kernel", MV_PARAM_KERNEL, "the weights, as an image or a text file", .required = true},
    BEFORE_PARAM,
    BORDER_PARAMS,
    {0},
};
static const mv_param propagate_params[] = {
    {"footprint", MV_PARAM_KERNEL, "the neighbours, if not those across faces", .required = false},
    BEFORE_PARAM,
    {"steps", MV_PARAM_INTEGER, "how many times; 0 is until nothing changes", "1", .high = 1e9},
    {"within", MV_PARAM_IMAGE, "a mask of the voxels that may change", .required = false},
    {"shrink", MV_PARAM_FLAG, "1 to erode instead", .fallback = "0"},
    {"outside", MV_PARAM_FLAG, "1 if what lies outside the image is set", .fallback = "0"},
    {0},
};
static const char *const axis_names[] = {"x", "y", "z", NULL};
static const mv_param nearest_params[] = {
    {"axis", MV_PARAM_CHOICE, "which of its indices to give", .required = true, .choices = axis_names},
    {0},
};

typedef struct shape {
    mivox_array_window window;
    u8 *footprint;
    double *weights;
    int64_t places, count;
} shape;

static mivox_status parse_borders(const mv_stage *stage, mivox_array_window *window) {
    static const char *const names[] = {"nearest", "reflect", "mirror", "constant", "wrap"};
    const char *text = stage->args[BORDER].text;
    bool has_constant = false;
    for (int axis = 0; axis < 3; axis++) {
        const size_t length = strcspn(text, "+");
        int rule = 0;
        while (rule < (int)MV_COUNT(names) &&
               (strlen(names[rule]) != length || strncmp(text, names[rule], length) != 0))
            rule++;
        if (rule == (int)MV_COUNT(names) || (axis == 2 && text[length]))
            return mv_fail_unknown("border", text, names, MV_COUNT(names));
        window->border[axis] = rule;
        has_constant |= rule == MIVOX_BORDER_CONSTANT;
        text += text[length] ? length + 1 : 0;
    }
    window->value = stage->args[VALUE].number;
    return has_constant || window->value == 0
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_ARGUMENT, "value has no effect without border=constant");
}

/* From the step's first parameter, or else a box of `sides`. */
static mivox_status plan_shape(mv_stage *stage, const int64_t sides[3]) {
    shape *self = stage->state;
    mivox_image *given = stage->args[FOOTPRINT].image;
    const int64_t *size = given ? given->geometry.size : sides;
    const void *voxels = NULL;
    int64_t before[3] = {size[0] / 2, size[1] / 2, size[2] / 2};
    self->places = size[0] * size[1] * size[2];
    if (self->places > MOST_PLACES || (given && size[3] > 1))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the window must be one volume of at most %d voxels",
                       MOST_PLACES);
    if (stage->args[BEFORE].given)
        MV_TRY(mv_stage_radii(stage, BEFORE, before));
    for (int axis = 0; axis < 3; axis++) {
        if (before[axis] >= size[axis])
            return mv_fail(MIVOX_ERROR_ARGUMENT, "before must be less than the window's size along %s",
                           axis_names[axis]);
        self->window.size[axis] = (int)size[axis];
        self->window.before[axis] = (int)before[axis];
    }
    self->footprint = mv_stage_alloc(stage, (size_t)self->places);
    self->weights = mv_stage_alloc(stage, (size_t)self->places * sizeof *self->weights);
    if (!self->footprint || !self->weights)
        return MIVOX_ERROR_MEMORY;
    if (given)
        MV_TRY(mivox_image_voxels(given, &voxels));
    for (int64_t i = 0; i < self->places; i++) {
        self->weights[i] = given ? mv_voxel_load(given->type, voxels, i) : 1;
        if (!isfinite(self->weights[i]))
            return mv_fail(MIVOX_ERROR_DATA, "the window holds a number that is not finite");
        self->count += self->footprint[i] = self->weights[i] != 0;
    }
    const int64_t *whole = stage->in.geometry.size;
    const double padded =
        (double)(whole[0] + size[0]) * (double)(whole[1] + size[1]) * (double)(whole[2] + size[2] - 1);
    stage->scratch = 8 * padded / (double)mv_volume_voxels(&stage->in.geometry);
    stage->tables = 12 * (size_t)self->places;
    stage->cost = 1 + 0.04 * (double)self->count;
    return mv_check_element_count(padded);
}

static mivox_status plan_rank(mv_stage *stage) {
    shape *self = stage->state;
    int64_t sides[3] = {1, 1, 1};
    if (stage->args[SIZE].given == stage->args[FOOTPRINT].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give either size or footprint");
    if (stage->args[SIZE].given)
        MV_TRY(mv_stage_radii(stage, SIZE, sides));
    MV_TRY(
        plan_shape(stage, (const int64_t[]){mv_max(sides[0], 1), mv_max(sides[1], 1), mv_max(sides[2], 1)}));
    MV_TRY(parse_borders(stage, &self->window));
    if (!self->count)
        return mv_fail(MIVOX_ERROR_DATA, "the footprint is all zeros");
    const int64_t rank =
        mv_min((int64_t)((double)self->count * stage->args[PERCENTILE].number / 100), self->count - 1);
    self->window.rank = (int)rank;
    self->window.reduction = rank == 0 ? MIVOX_MINIMUM : rank == self->count - 1 ? MIVOX_MAXIMUM : MIVOX_RANK;
    self->weights = NULL;
    stage->cost *= self->window.reduction == MIVOX_RANK ? 8 : 1;
    return mv_check_voxel_value(stage->in.type, self->window.value);
}

static mivox_status plan_correlate(mv_stage *stage) {
    MV_TRY(plan_shape(stage, (const int64_t[]){1, 1, 1, 1}));
    stage->out.type = mv_float_type(stage->in.type);
    return parse_borders(stage, &((shape *)stage->state)->window);
}

static mivox_status run_window(const mv_task *task) {
    const shape *self = task->stage->state;
    const mv_elements in = mv_as_elements(&task->in), out = mv_as_elements(&task->out);
    return mv_filter_window(task->scope, &in, &out, &self->window, self->footprint, self->weights);
}

static mivox_status plan_propagate(mv_stage *stage) {
    shape *self = stage->state;
    mivox_array_window *window = &self->window;
    MV_TRY(plan_shape(stage, (const int64_t[]){3, 3, stage->in.geometry.size[2] > 1 ? 3 : 1, 1}));
    for (int i = 0; i < self->places && !stage->args[FOOTPRINT].image; i++)
        self->footprint[i] = (i % 3 != 1) + (i / 3 % 3 != 1) + (i / 9 != window->size[2] / 2) <= 1;
    window->iterations = (int)stage->args[STEPS].integer;
    window->value = (double)stage->args[OUTSIDE].integer;
    window->reduction = stage->args[SHRINK].integer ? MIVOX_MINIMUM : MIVOX_MAXIMUM;
    const int *before = window->before;
    if (!window->iterations &&
        !self->footprint[(before[2] * window->size[1] + before[1]) * window->size[0] + before[0]])
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "steps=0 might never end with a footprint that lacks its centre");
    if (window->reduction == MIVOX_MAXIMUM) { /* a dilation mirrors its footprint */
        for (int64_t i = 0, j = self->places - 1; i < j; i++, j--) {
            const u8 first = self->footprint[i];
            self->footprint[i] = self->footprint[j];
            self->footprint[j] = first;
        }
        for (int axis = 0; axis < 3; axis++)
            window->before[axis] = window->size[axis] - 1 - before[axis];
    }
    stage->out.type = MIVOX_U8;
    stage->cost = 0.5 + 0.002 * (double)self->count * (window->iterations ? window->iterations : 100);
    return MIVOX_OK;
}

/* One byte a voxel, set unless the voxel is zero or NaN. */
static mv_elements truths_of(mv_scope *scope, const mv_volume *volume) {
    if (volume->type == MIVOX_U8)
        return mv_as_elements(volume);
    const mv_elements in = mv_as_elements(volume), out = mv_new_elements(scope, MIVOX_U8, in.size);
    mv_flag_truths(scope, &in, &out);
    return out;
}

static mivox_status run_propagate(const mv_task *task) {
    const shape *self = task->stage->state;
    const bool has_mask = task->stage->operands[0];
    const mv_elements in = truths_of(task->scope, &task->in), out = mv_as_elements(&task->out);
    const mv_elements mask = has_mask ? truths_of(task->scope, &task->operands[0]) : in;
    return mv_erode_truths(task->scope, &in, &out, has_mask ? &mask : NULL, &self->window, self->footprint);
}

static mivox_status plan_nearest(mv_stage *stage) {
    const int64_t *size = stage->in.geometry.size;
    if (mv_max(mv_max(size[0], size[1]), size[2]) >= 1 << 20)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "an axis is beyond the limit of 2^20");
    stage->out.type = MIVOX_I32;
    stage->scratch = 29;
    stage->cost = 25;
    MV_TRY(mv_check_element_count((double)mv_volume_voxels(&stage->in.geometry)));
    return mv_check_upright(&stage->in.geometry);
}

static mivox_status run_nearest(const mv_task *task) {
    const mv_elements in = truths_of(task->scope, &task->in);
    const mv_elements indices =
        mv_new_elements(task->scope, MIVOX_I32, (const int[]){in.size[0], in.size[1], in.size[2], 3});
    const size_t bytes = mv_volume_bytes(&task->out);
    MV_TRY(mv_nearest_zeros(task->scope, &in, &indices, 3, task->stage->in.geometry.spacing));
    mv_copy(task->scope, mv_array_of(&task->out), 0, indices.memory,
            (size_t)(2 - task->stage->args->integer) * bytes, bytes);
    return mv_scope_status(task->scope);
}

const mv_op mv_rank_op = {
    .name = "rank",
    .summary = "Take a percentile of any box or footprint",
    .details =
        "scipy.ndimage.percentile_filter. Keeps the type and the exact values. NaN ranks above infinity.",
    .example = "rank:size=4x4x1,percentile=80",
    .params = rank_params,
    .gives = MV_GIVES_OWN_VOXELS,
    .consumes = MV_SPACE,
    .state_size = sizeof(shape),
    .plan = plan_rank,
    .run = run_window,
};

const mv_op mv_correlate_op = {
    .name = "correlate",
    .summary = "Correlate with a kernel, with any centre and a border for each axis",
    .details = "scipy.ndimage.correlate. Unlike convolve, it does not mirror the kernel. Gives f32, or f64 "
               "from f64.",
    .example = "correlate:kernel=sharpen.txt,border=wrap",
    .params = correlate_params,
    .consumes = MV_SPACE,
    .state_size = sizeof(shape),
    .plan = plan_correlate,
    .run = run_window,
};

const mv_op mv_propagate_op = {
    .name = "propagate",
    .summary = "Grow or shrink a mask step by step, within another",
    .details =
        "scipy.ndimage.binary_dilation, or binary_erosion, of the voxels that are not zero. With steps=0 and "
        "`within` it is binary_propagation: it keeps what the seeds connect with. Gives u8.",
    .example = "propagate:steps=3",
    .params = propagate_params,
    .operands = {{WITHIN, MV_SAME_GRID}},
    .gives = MV_GIVES_MASK,
    .consumes = MV_SPACE,
    .state_size = sizeof(shape),
    .plan = plan_propagate,
    .run = run_propagate,
};

const mv_op mv_nearest_zero_op = {
    .name = "nearest-zero",
    .summary = "Give each voxel an index of the nearest zero voxel",
    .details = "The indices of scipy.ndimage.distance_transform_edt with the spacing, as i32. With no zero "
               "voxel, z is "
               "-1 and the others are 0.",
    .example = "nearest-zero:axis=z",
    .params = nearest_params,
    .consumes = MV_SPACE,
    .plan = plan_nearest,
    .run = run_nearest,
};
