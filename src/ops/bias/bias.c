/* The gain is fitted on the host, to a few thousand voxels. The device picks those, and divides. */
#include <math.h>

#include "ops/bias/gain.h"
#include "ops/registry.h"

MV_KERNEL_FILE(bias);

enum { MASK, WIDTH };
enum { SURVEYED = 32768, SAMPLES = 20000, FEWEST_SAMPLES = 64, MOST_POINTS = 1 << 22, LINES_ACROSS = 64 };

#define USUAL_WIDTH_MM 60.0

static const mv_param params[] = {
    [MASK] = {"mask", MV_PARAM_IMAGE,
              .help = "where to judge the gain; by default, all that is brighter than the background"},
    [WIDTH] = {"width", MV_PARAM_LENGTHS,
               "how far the gain takes to change; by default 60 mm, or a third of a smaller object",
               .high = INFINITY},
    {0},
};

typedef struct fitting {
    const mv_task *task;
    mv_scope host;
    mv_lattice lattice;
    f32 *values; /* at its points: 0 for those that do not count */
    int count;   /* of those that do */
    double background;
} fitting;

static mivox_status plan(mv_stage *stage) {
    if (stage->args[WIDTH].given)
        MV_TRY(mv_stage_lengths(stage, WIDTH, INFINITY, stage->state));
    stage->out.type = mv_float_type(stage->in.type);
    stage->outputs[0] = mv_bare_layout(MIVOX_F32, &stage->in.geometry);
    stage->tables = MOST_POINTS * sizeof(f32) + (size_t)stage->in.geometry.size[0] * (LINES_ACROSS + 2) *
                                                    (LINES_ACROSS + 2) * sizeof(f32);
    stage->cost = 1;
    return MIVOX_OK;
}

static mv_kernel kernel(const mv_task *task, const char *name, mivox_type type) {
    return mv_kernel_get(task->scope, &mv_kernels_bias, name, "IN=%s", mivox_type_name(type));
}

static int point_count(const mv_lattice *lattice) {
    return lattice->count[0] * lattice->count[1] * lattice->count[2];
}

/* Spreads about so many points over the lattice's box, equally far apart, but never closer than the voxels.
 */
static void spread(mv_lattice *lattice, const double *spacing, double points) {
    double gap = 0;
    for (int round = 0; round < 3; round++) {
        double extent = 1 / fmin(points, MOST_POINTS / 4.0), axes = 0;
        for (int axis = 0; axis < 3; axis++) {
            const bool is_free =
                lattice->length[axis] > 1 &&
                (!round || (gap > spacing[axis] && gap < lattice->length[axis] * spacing[axis]));
            extent *= is_free                ? lattice->length[axis] * spacing[axis]
                      : gap <= spacing[axis] ? lattice->length[axis]
                                             : 1;
            axes += is_free;
        }
        gap = axes ? pow(extent, 1 / axes) : gap;
    }
    for (int axis = 0; axis < 3; axis++)
        lattice->count[axis] =
            (int)fmax(round(lattice->length[axis] * spacing[axis] / fmax(gap, spacing[axis])), 1);
}

static f32 *pick(fitting *self, const mv_volume *volume) {
    mv_scope *scope = self->task->scope;
    const int *counts = self->lattice.count, mark = mv_scope_mark(scope);
    const mv_array picked = mv_scope_alloc(scope, (size_t)point_count(&self->lattice) * sizeof(f32));
    f32 *values = mv_scope_alloc(&self->host, picked.bytes).host;
    mv_scope_note(scope, self->host.failure);
    mv_launch(kernel(self->task, "pick", volume->type), mv_grid_3d(counts[0], counts[1], counts[2]),
              MV_VOXELS(*volume), MV_ARRAY(picked), MV_VALUE(self->lattice), MV_I32(volume->nx),
              MV_I32(volume->ny));
    mv_get(scope, values, picked, 0, picked.bytes);
    mv_scope_rewind(scope, mark);
    return values;
}

/* Halfway between the means of the darker and the brighter values, which is where Otsu's threshold lies.
 * Roots keep a bright rim from taking the upper class for itself. */
static double find_background(const f32 *values, int count) {
    f32 level = 0;
    for (int round = 0; round < 8; round++) {
        double sums[2] = {0}, counts[2] = {0};
        for (int i = 0; i < count; i++) {
            const f32 root = sqrtf(values[i]);
            sums[root > level] += root;
            counts[root > level]++;
        }
        level = (f32)(round ? (sums[0] / fmax(counts[0], 1) + sums[1] / fmax(counts[1], 1)) / 2
                            : (sums[0] + sums[1]) / count);
    }
    return level * level;
}

static mivox_status sample(fitting *self, double points, bool is_survey) {
    const mv_task *task = self->task;
    spread(&self->lattice, task->stage->in.geometry.spacing, points);
    const int count = point_count(&self->lattice);
    f32 *values = self->values = pick(self, &task->in);
    const f32 *mask = task->stage->operands[0] ? pick(self, &task->operands[0]) : NULL;
    MV_TRY(mv_scope_status(task->scope));
    for (int i = 0; i < count; i++)
        values[i] =
            values[i] > 0 && isfinite(values[i]) && (!mask || mask[i] > 0 || mask[i] < 0) ? values[i] : 0;
    if (is_survey && !mask)
        self->background = find_background(values, count);
    self->count = 0;
    for (int i = 0; i < count; i++) {
        values[i] = values[i] > self->background ? values[i] : 0;
        self->count += values[i] > 0;
    }
    return MIVOX_OK;
}

/* Shrinks the lattice to the box around the points that count, and gives the share of it that they fill. */
static double close_in(fitting *self) {
    mv_lattice *lattice = &self->lattice;
    int low[3] = {lattice->count[0], lattice->count[1], lattice->count[2]}, high[3] = {0};
    for (int i = 0, count = point_count(lattice); i < count; i++)
        for (int axis = 0, rest = i; axis < 3 && self->values[i] > 0; rest /= lattice->count[axis++]) {
            low[axis] = (int)mv_min(low[axis], rest % lattice->count[axis]);
            high[axis] = (int)mv_max(high[axis], rest % lattice->count[axis] + 1);
        }
    double share = self->count;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t length = lattice->length[axis], count = lattice->count[axis];
        lattice->first[axis] = (int)(low[axis] * length / count);
        lattice->length[axis] = (int)mv_ceil_div(high[axis] * length, count) - lattice->first[axis];
        share /= high[axis] - low[axis];
    }
    return share;
}

static mivox_status fit(fitting *self, mv_gain *gain) {
    const mv_stage *stage = self->task->stage;
    const mivox_geometry *grid = &stage->in.geometry;
    for (int axis = 0; axis < 3; axis++)
        self->lattice.length[axis] = (int)grid->size[axis];
    MV_TRY(sample(self, SURVEYED, true));
    if (self->count < FEWEST_SAMPLES) /* a small object in a large field */
        MV_TRY(sample(self, MOST_POINTS, true));
    if (self->count)
        MV_TRY(sample(self, SAMPLES / close_in(self), false));
    if (self->count < FEWEST_SAMPLES) /* nothing tells of a gain */
        return stage->operands[0]
                   ? mv_fail(MIVOX_ERROR_DATA, "the mask holds fewer than %d voxels above 0", FEWEST_SAMPLES)
                   : MIVOX_OK;
    double width = 0;
    for (int axis = 0; axis < grid->dimensions && axis < 3; axis++)
        width = fmax(width, self->lattice.length[axis] * grid->spacing[axis] / 3);
    width = grid->spacing_known ? fmin(width, USUAL_WIDTH_MM) : width;
    for (int axis = 0; axis < 3; axis++) {
        const double given = ((const double *)stage->state)[axis];
        gain->widths[axis] = given > 0 ? given : width / grid->spacing[axis];
        const double margin =
            2 * gain->widths[axis] / 3; /* a cosine is flat at its ends, and a gain need not be */
        gain->first[axis] = self->lattice.first[axis] - 0.5 - margin;
        gain->length[axis] = grid->size[axis] > 1 ? self->lattice.length[axis] + 2 * margin : 0;
    }
    return mv_fit_gain(&self->host, &self->lattice, self->values, gain);
}

static mivox_status divide(fitting *self, const mv_gain *gain) {
    const mv_task *task = self->task;
    const int64_t *size = task->stage->in.geometry.size;
    int counts[3];
    double scales[3];
    f32 *cosines[3];
    for (int axis = 0; axis < 3; axis++) {
        scales[axis] = axis ? fmin((double)LINES_ACROSS / (double)size[axis], 1) : 1;
        counts[axis] = (int)(axis ? mv_min(size[axis], LINES_ACROSS) + 1 : size[0]);
        cosines[axis] = mv_scope_alloc(&self->host, (size_t)counts[axis] * MV_COSINES * sizeof(f32)).host;
        for (int i = 0; i < counts[axis] && cosines[axis]; i++)
            mv_gain_cosines(gain, axis, i / scales[axis], cosines[axis] + (ptrdiff_t)i * MV_COSINES);
    }
    const size_t rows = (size_t)counts[1] * (size_t)counts[2];
    const mv_array terms = mv_scope_alloc(&self->host, rows * MV_COSINES * sizeof(f32));
    MV_TRY(mv_scope_status(&self->host));
    mv_gain_rows(gain->coefficients, cosines[1], counts[1], cosines[2], counts[2], terms.host);
    const mv_array lines = mv_scope_alloc(task->scope, rows * (size_t)size[0] * sizeof(f32));
    mv_launch(kernel(task, "make_lines", task->in.type), mv_grid_3d(counts[0], counts[1], counts[2]),
              MV_ARRAY(mv_scope_copy(task->scope, terms.host, terms.bytes)),
              MV_ARRAY(mv_scope_copy(task->scope, cosines[0], (size_t)size[0] * MV_COSINES * sizeof(f32))),
              MV_ARRAY(lines), MV_I32(size[0]), MV_I32(counts[1]));
    mv_launch(kernel(task, "divide", task->in.type), mv_grid_3d(size[0], size[1], size[2]),
              MV_VOXELS(task->in), MV_VOXELS(task->out), MV_VOXELS(task->outputs[0]), MV_ARRAY(lines),
              MV_I32(size[0]), MV_I32(size[1]), MV_I32(counts[1]), MV_F32(scales[1]), MV_F32(scales[2]));
    return mv_scope_status(task->scope);
}

static mivox_status run(const mv_task *task) {
    fitting self = {.task = task, .host = mv_scope_on(task->context, NULL)};
    mv_gain gain = {0};
    mivox_status status = fit(&self, &gain);
    if (!status)
        status = divide(&self, &gain);
    mv_scope_close(&self.host);
    return status;
}

const mv_op mv_bias_op = {
    .name = "bias",
    .summary = "Divide out a smooth gain, such as an MRI coil's",
    .details = "Finds the smooth gain that leaves the histogram of the values' logarithms sharpest, and "
               "divides the whole "
               "image by it. Only voxels above 0 count, and their mean stays. Each volume of a series has a "
               "gain of its "
               "own. Gives f32 (f64 from f64).",
    .example = "bias",
    .params = params,
    .operands = {{MASK, MV_SAME_GRID}},
    .outputs = {{"gain", "what each voxel was divided by"}},
    .gives = MV_GIVES_SAME_UNIT,
    .consumes = MV_SPACE,
    .state_size = 3 * sizeof(double),
    .plan = plan,
    .run = run,
};
