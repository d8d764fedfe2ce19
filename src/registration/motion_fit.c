/* Inverse-compositional Gauss-Newton on squared differences (Baker and Matthews 2004). The slopes are the
 * reference's, so one Hessian serves every step of every volume. */
#include <string.h>

#include "core/matrix.h"
#include "engine/call.h"
#include "ops/registry.h"
#include "registration/algebra.h"
#include "registration/motion.h"
#include "registration/motion_shape.h"

MV_KERNEL_FILE(motion);

enum { LEVELS = 2, LARGEST_BATCH = 64, FEWEST_SAMPLES = 32, GAIN = MV_UNKNOWNS - 2, OFFSET };

#define BATCH_BYTES (256 * MV_MIB)

static const struct {
    double across,
        least_sigma; /* The blur is the image's breadth over `across`, and at least so many voxels. */
    int cells, most_steps;
    double tolerance; /* in voxels */
} schedule[LEVELS] = {{32, 1, 8192, 30, 0.03}, {256, 0.4, 98304, 20, 0.002}};

typedef struct level {
    mv_call *smooth;
    mv_array samples;
    int count;
    double mean, spread; /* of the reference's values, which the samples hold as 0 and 1 */
    double inverse[MV_UNKNOWNS][MV_UNKNOWNS]; /* of the Hessian, for each sample */
} level;

typedef struct fitter {
    mv_scope *scope;
    mivox_motion *motion;
    mivox_geometry grid;
    mv_affine from_centre, to_centre; /* between millimetres from the middle, and voxels */
    double radius;                    /* which turns radians into millimetres */
    level levels[LEVELS];
    mv_volume smoothed;
    mv_array batch, poses;
} fitter;

typedef struct volume_fit {
    mv_affine pose; /* about the middle */
    double gain, offset, likeness;
    bool done;
} volume_fit;

static void smooth(const fitter *self, const level *at, int64_t volume) {
    const int mark = mv_scope_mark(self->scope);
    const mv_volume in = mv_read_volume(self->scope, self->motion->series, volume);
    if (!mv_scope_status(self->scope))
        mv_scope_note(self->scope, mv_call_run(at->smooth, self->scope, in, self->smoothed));
    mv_scope_rewind(self->scope, mark);
}

/* The ridge holds still what the image cannot show, such as a slice's tilt. */
static void invert(double a[MV_UNKNOWNS][MV_UNKNOWNS]) {
    const double ridge = 1e-5 * (a[0][0] + a[1][1] + a[2][2]);
    for (int k = 0; k < GAIN; k++)
        a[k][k] += ridge;
    mv_invert_in_place(a[0], MV_UNKNOWNS);
}

static f32 steepness(const mv_sample_point *point) {
    return point->slope[0] * point->slope[0] + point->slope[1] * point->slope[1] +
           point->slope[2] * point->slope[2];
}

/* Flat places say nothing of movement, so only the steeper ones are kept. */
static int keep_steep(mv_sample_point *points, int drawn, level *at) {
    double steep = 0, sum = 0, squares = 0;
    int kept = 0;
    for (int i = 0; i < drawn; i++)
        steep += isfinite(steepness(&points[i])) ? steepness(&points[i]) : 0;
    for (int i = 0; i < drawn; i++)
        if (isfinite(steepness(&points[i])) && steepness(&points[i]) > 0.2 * steep / drawn) {
            sum += points[i].value;
            squares += (double)points[i].value * points[i].value;
            points[kept++] = points[i];
        }
    at->mean = kept ? sum / kept : 0;
    at->spread = kept ? sqrt(fmax(squares / kept - at->mean * at->mean, 0)) : 0;
    return at->spread > 1e-5 * fabs(at->mean) ? kept : 0;
}

static void find_slopes(const fitter *self, const mv_sample_point *points, mv_motion_sample *samples,
                        level *at) {
    for (int i = 0; i < at->count; i++) {
        const mv_sample_point *point = &points[i];
        double place[3] = {point->place[0], point->place[1], point->place[2]}, slopes[MV_UNKNOWNS] = {0};
        for (int k = 0; k < 9; k++)
            slopes[k % 3] += self->from_centre.m[k / 3][k % 3] * point->slope[k / 3] / at->spread;
        mv_affine_apply(&self->to_centre, place, place);
        mv_cross3(place, slopes, slopes + 3);
        for (int axis = 0; axis < 3; axis++)
            slopes[3 + axis] /= self->radius;
        slopes[GAIN] = (point->value - at->mean) / at->spread;
        slopes[OFFSET] = 1;
        memcpy(samples[i].place, point->place, sizeof point->place);
        for (int k = 0; k < OFFSET; k++)
            samples[i].slopes[k] = (f32)slopes[k];
        for (int row = 0; row < MV_UNKNOWNS; row++)
            for (int column = 0; column < MV_UNKNOWNS; column++)
                at->inverse[row][column] += slopes[row] * slopes[column];
    }
    for (int k = 0; k < MV_UNKNOWNS * MV_UNKNOWNS; k++)
        at->inverse[k / MV_UNKNOWNS][k % MV_UNKNOWNS] /= at->count;
    invert(at->inverse);
}

static mivox_status prepare_level(fitter *self, int index, mv_scope *host) {
    level *at = &self->levels[index];
    mv_scope *scope = self->scope;
    const mv_size size = mv_size_of(&self->grid);
    const mv_layout layout = mv_bare_layout(self->motion->series->type, &self->grid);
    const double sigma = fmax(4 * self->radius / schedule[index].across,
                              schedule[index].least_sigma * mv_mean_spacing(&self->grid));
    MV_TRY(mv_call_plan(scope->context, &mv_gaussian_op, &layout, NULL, &at->smooth, "sigma=%.9gmm", sigma));
    smooth(self, at, self->motion->reference);
    const double fineness = pow(fmin(schedule[index].cells / (double)mv_volume_voxels(&self->grid), 1),
                                1.0 / self->grid.dimensions);
    const mv_size cells = {(int)ceil(size.x * fineness), (int)ceil(size.y * fineness),
                           (int)ceil(size.z * fineness)};
    const int drawn = cells.x * cells.y * cells.z;
    const mv_array points = mv_scope_alloc(scope, (size_t)drawn * sizeof(mv_sample_point));
    mv_sample_point *drawn_points = mv_scope_alloc(host, points.bytes).host;
    mv_motion_sample *samples = mv_scope_alloc(host, (size_t)drawn * sizeof *samples).host;
    MV_TRY(mv_scope_status(host));
    mv_launch(mv_kernel_get(scope, &mv_kernels_motion, "draw_smooth_samples", NULL),
              mv_grid_3d(cells.x, cells.y, cells.z), MV_VOXELS(self->smoothed), MV_ARRAY(points),
              MV_VALUE(size), MV_VALUE(cells));
    mv_get(scope, drawn_points, points, 0, points.bytes);
    MV_TRY(mv_scope_status(scope));
    if ((at->count = keep_steep(drawn_points, drawn, at)) < FEWEST_SAMPLES)
        return mv_fail(MIVOX_ERROR_DATA, "the reference, volume %lld, is blank",
                       (long long)self->motion->reference);
    find_slopes(self, drawn_points, samples, at);
    at->samples = mv_scope_copy(scope, samples, (size_t)at->count * sizeof *samples);
    return mv_scope_status(scope);
}

static void take_step(const fitter *self, int index, const f32 *parts, int chunks, volume_fit *fit) {
    double sums[MV_MOTION_SUMS] = {0}, step[MV_UNKNOWNS] = {0};
    for (int i = 0; i < chunks * MV_MOTION_SUMS; i++)
        sums[i % MV_MOTION_SUMS] += parts[i];
    const double weight = sums[MV_UNKNOWNS];
    for (int k = 0; k < MV_UNKNOWNS * MV_UNKNOWNS; k++)
        step[k / MV_UNKNOWNS] +=
            self->levels[index].inverse[k / MV_UNKNOWNS][k % MV_UNKNOWNS] * sums[k % MV_UNKNOWNS] / weight;
    /* The values follow the reference's by 1 + step[GAIN], and so does what the movement did to them. */
    const double follows = 1 + step[GAIN];
    fit->likeness = 1 / sqrt(1 + sums[MV_UNKNOWNS + 2] / sums[MV_UNKNOWNS + 1]);
    if (!(follows > 1e-4 && weight > 0.3 * self->levels[index].count)) {
        *fit = (volume_fit){MV_IDENTITY, 1, .done = true};
        return;
    }
    for (int k = 0; k < GAIN; k++)
        step[k] /= follows;
    mv_affine change =
        mv_rotation((double[]){step[3] / self->radius, step[4] / self->radius, step[5] / self->radius});
    for (int axis = 0; axis < 3; axis++)
        change.m[axis][3] = step[axis];
    change = mv_inverse(&change);
    fit->pose = mv_affine_then(&change, &fit->pose);
    fit->gain /= follows;
    fit->offset = (fit->offset - step[OFFSET]) / follows;
    fit->done = sqrt(mv_dot3(step, step) + mv_dot3(step + 3, step + 3)) <
                    schedule[index].tolerance * mv_mean_spacing(&self->grid) &&
                fabs(step[GAIN]) < 0.01;
}

/* A fit's gain and offset are between the two volumes' values, once both are scaled as the reference's
 * samples. */
static mivox_status descend(const fitter *self, int index, volume_fit *fits, int count, mv_array results,
                            f32 *parts) {
    const level *at = &self->levels[index];
    const mv_size size = mv_size_of(&self->grid);
    const int chunks = (int)mv_ceil_div(at->count, MV_CHUNK);
    for (int turn = 0; turn < schedule[index].most_steps; turn++) {
        mv_motion_pose poses[LARGEST_BATCH];
        int active = 0;
        for (int i = 0; i < count; i++)
            if (!(fits[i].done &= turn > 0))
                poses[active++] = (mv_motion_pose){
                    mv_map_of(mv_affine_chain(self->to_centre, fits[i].pose, self->from_centre)),
                    (f32)(fits[i].gain / at->spread),
                    (f32)(fits[i].offset - fits[i].gain * at->mean / at->spread), i};
        if (!active)
            break;
        mv_put(self->scope, self->poses, 0, poses, (size_t)active * sizeof *poses);
        mv_launch(mv_kernel_get(self->scope, &mv_kernels_motion, "sum_misfits", NULL),
                  ((mv_grid){{chunks, active, 1}, {128, 1, 1}}), MV_ARRAY(at->samples), MV_ARRAY(self->batch),
                  MV_ARRAY(self->poses), MV_ARRAY(results), MV_I32(at->count), MV_VALUE(size));
        mv_get(self->scope, parts, results, 0, (size_t)(active * chunks) * MV_MOTION_SUMS * sizeof *parts);
        MV_TRY(mv_scope_status(self->scope));
        MV_TRY(mv_check_cancelled(self->scope->context));
        for (int i = 0; i < active; i++)
            take_step(self, index, parts + (ptrdiff_t)i * chunks * MV_MOTION_SUMS, chunks,
                      &fits[poses[i].volume]);
    }
    return MIVOX_OK;
}

static mivox_status fit_all(fitter *self, mv_scope *host) {
    mv_scope *scope = self->scope;
    mivox_motion *motion = self->motion;
    self->smoothed = mv_new_floats(scope, &self->grid);
    for (int index = 0; index < LEVELS; index++)
        MV_TRY(prepare_level(self, index, host));
    const size_t bytes = mv_volume_bytes(&self->smoothed);
    const int64_t batch = mv_clamp((int64_t)(BATCH_BYTES / bytes), 1, mv_min(LARGEST_BATCH, motion->count));
    const int64_t chunks = mv_ceil_div(mv_max(self->levels[0].count, self->levels[1].count), MV_CHUNK);
    const mv_array results = mv_scope_alloc(scope, (size_t)(batch * chunks) * MV_MOTION_SUMS * sizeof(f32));
    f32 *parts = mv_scope_alloc(host, results.bytes).host;
    self->batch = mv_scope_alloc(scope, (size_t)batch * bytes);
    self->poses = mv_scope_alloc(scope, (size_t)batch * sizeof(mv_motion_pose));
    MV_TRY(mv_scope_status(host));
    const mv_affine points = mv_geometry_affine(&self->grid),
                    outward = mv_affine_then(&self->from_centre, &points);
    for (int64_t first = 0; first < motion->count; first += batch) {
        MV_TRY(mv_progress(scope->context, "aligning", (double)first / (double)motion->count));
        volume_fit fits[LARGEST_BATCH];
        const int count = (int)mv_min(batch, motion->count - first);
        for (int i = 0; i < count; i++)
            fits[i] = (volume_fit){MV_IDENTITY, .gain = 1};
        for (int index = 0; index < LEVELS; index++) {
            for (int i = 0; i < count; i++) {
                smooth(self, &self->levels[index], first + i);
                mv_copy(scope, self->batch, (size_t)i * bytes, mv_array_of(&self->smoothed), 0, bytes);
            }
            MV_TRY(descend(self, index, fits, count, results, parts));
        }
        for (int i = 0; i < count; i++) {
            motion->maps[first + i] = mv_affine_chain(mv_inverse(&outward), fits[i].pose, outward);
            motion->likeness[first + i] = fits[i].done ? fits[i].likeness : 0;
        }
    }
    motion->maps[motion->reference] = MV_IDENTITY;
    return MIVOX_OK;
}

mivox_status mv_fit_motion(mv_scope *scope, mivox_motion *motion) {
    fitter self = {scope, motion, .grid = motion->series->geometry};
    self.grid.dimensions = self.grid.size[2] > 1 ? 3 : 2;
    self.grid.size[3] = self.grid.spacing_known = 1;
    double middle[3];
    mv_grid_middle(&self.grid, middle);
    self.from_centre = mv_affine_chain(mv_translation(middle, 1), MV_IDENTITY, mv_to_voxels(&self.grid));
    self.to_centre = mv_inverse(&self.from_centre);
    for (int axis = 0; axis < self.grid.dimensions; axis++)
        self.radius = fmax(self.radius, (double)self.grid.size[axis] * self.grid.spacing[axis] / 4);
    mv_scope host = mv_scope_on(scope->context, NULL);
    const int mark = mv_scope_mark(scope);
    const mivox_status status = fit_all(&self, &host);
    mv_scope_rewind(scope, mark);
    mv_scope_close(&host);
    for (int index = 0; index < LEVELS; index++)
        mv_call_destroy(self.levels[index].smooth);
    return status;
}
