#include "registration/deformable.h"

#include "device/control.h"
#include "engine/call.h"
#include "ops/registry.h"
#include "registration/algebra.h"
#include "registration/gaps.h"

MV_KERNEL_FILE(deformable);

enum { MOST_LEVELS = 10, STEPS_BETWEEN_WEIGHINGS = 10, MOST_EASINGS = 40 };

/* Lengths count in a level's coarseness. */
#define WINDOW_RADIUS 2.0
#define GRADIENT_SIGMA 2.0
#define FIELD_SIGMA 0.85
#define LONGEST_STEP 0.25
#define FEWEST_VOXELS_ACROSS 24
/* In the square of the scaled values, and in the units of the gradient. */
#define LEAST_VARIANCE 1e-5
#define CALM 1e-3
#define MOMENTUM 0.7
#define ENERGY_MOMENTUM 0.99
#define LEAST_JACOBIAN 0.05
#define MOST_GAP 0.1 /* the share of a window at which it stops counting */

/* Where contrasts differ, an edge in one image may have none in the other, and a supple warp would follow it.
 */
#define CROSS_STIFFNESS 3
#define STEEP 0.2 /* a rise of the scaled values within one voxel */

/* From the finest level; the last serves all coarser ones. Differing contrasts rely on the finest. */
static const int step_counts[2][3] = {{10, 30, 40}, {20, 30, 30}};

typedef struct stage {
    mv_scope *scope;
    const mv_level *fixed, *moving;
    mv_size size, moving_size;
    int64_t count;
    mv_map to_moving, fine;
    int padded;
    mv_call *box, *smooth_gradient, *smooth_field;
    mv_field field, momentum, one, other;
    mv_volume warped, weights, energy, fixed_means, fixed_squares;
} stage;

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_deformable, name, NULL);
}

static void filter(const stage *self, const mv_call *call, mv_volume in, mv_volume out) {
    if (!mv_scope_status(self->scope))
        mv_scope_note(self->scope, mv_call_run(call, self->scope, in, out));
}

static void filter_field(const stage *self, const mv_call *call, const mv_field *in, const mv_field *out) {
    for (int axis = 0; axis < 3; axis++)
        filter(self, call, in->along[axis], out->along[axis]);
}

static mivox_status plan_filters(stage *self, double coarseness, double smoothness) {
    const mivox_geometry *geometry = &self->fixed->geometry;
    const mv_layout layout = mv_bare_layout(MIVOX_F32, geometry);
    mivox_context *context = self->scope->context;
    double radius[3];
    for (int axis = 0; axis < 3; axis++) {
        const double voxels = geometry->size[axis] > 1 ? coarseness / geometry->spacing[axis] : 0;
        self->fine.m[axis][axis] = (f32)voxels;
        radius[axis] = voxels > 0 ? fmax(round(WINDOW_RADIUS * voxels), 1) : 0;
    }
    MV_TRY(mv_call_plan(context, &mv_mean_op, &layout, NULL, &self->box, "radius=%gx%gx%g", radius[0],
                        radius[1], radius[2]));
    MV_TRY(mv_call_plan(context, &mv_gaussian_op, &layout, NULL, &self->smooth_gradient, "sigma=%.9gmm",
                        GRADIENT_SIGMA * smoothness * coarseness));
    return mv_call_plan(context, &mv_gaussian_op, &layout, NULL, &self->smooth_field, "sigma=%.9gmm",
                        FIELD_SIGMA * sqrt(smoothness) * coarseness);
}

/* The rim of a gap is an edge that the other image lacks, so a window that reaches one does not count. */
static void weigh(const stage *self) {
    mv_scope *scope = self->scope;
    const bool is_fixed = self->padded == MV_FIXED;
    const mv_volume gaps = self->padded == MV_NEITHER ? (mv_volume){0} : self->one.along[0],
                    nearness = self->one.along[1],
                    own = is_fixed ? self->fixed->content : self->fixed->values,
                    theirs = is_fixed ? self->moving->values : self->moving->content;
    mv_launch(kernel(scope, "weigh"), mv_grid_over(&self->fixed->geometry), MV_VOXELS(self->fixed->mask),
              MV_VOXELS(self->moving->mask), MV_FIELD(self->field), MV_VOXELS(self->weights), MV_VOXELS(own),
              MV_VOXELS(theirs), MV_VOXELS(gaps), MV_VALUE(self->size), MV_VALUE(self->moving_size),
              MV_VALUE(self->to_moving), MV_I32(is_fixed), MV_F32(MV_BRIGHT));
    if (self->padded == MV_NEITHER)
        return;
    filter(self, self->box, gaps, nearness);
    mv_fill(scope, mv_array_of(&gaps), 0);
    mv_launch(kernel(scope, "ease"), mv_grid_1d(self->count, 256), MV_VOXELS(self->weights), MV_VOXELS(gaps),
              MV_VOXELS(nearness), MV_I64(self->count), MV_F32(1 / MOST_GAP));
}

static void take_step(const stage *self, int step) {
    mv_scope *scope = self->scope;
    const mv_grid voxels = mv_grid_over(&self->fixed->geometry), items = mv_grid_1d(self->count, 256);
    const mv_field *one = &self->one, *other = &self->other;
    if (step % STEPS_BETWEEN_WEIGHINGS == 0)
        weigh(self);
    mv_launch(kernel(scope, "warp_moving"), voxels, MV_VOXELS(self->fixed->values),
              MV_VOXELS(self->moving->values), MV_FIELD(self->field), MV_VOXELS(self->warped),
              MV_VOXELS(one->along[1]), MV_VOXELS(one->along[2]), MV_VALUE(self->size),
              MV_VALUE(self->moving_size), MV_VALUE(self->to_moving));
    filter_field(self, self->box, &(mv_field){{self->warped, one->along[1], one->along[2]}}, other);
    mv_launch(kernel(scope, "find_coefficients"), items, MV_VOXELS(self->fixed_means),
              MV_VOXELS(self->fixed_squares), MV_VOXELS(self->weights), MV_FIELD(*other), MV_I64(self->count),
              MV_F32(LEAST_VARIANCE));
    filter_field(self, self->box, other, one);
    mv_launch(kernel(scope, "find_gradient"), voxels, MV_VOXELS(self->fixed->values), MV_VOXELS(self->warped),
              MV_VOXELS(self->weights), MV_FIELD(*one), MV_VALUE(self->size));
    filter_field(self, self->smooth_gradient, one, other);
    mv_launch(kernel(scope, "find_step"), items, MV_FIELD(*other), MV_FIELD(self->momentum),
              MV_VOXELS(self->energy), MV_I64(self->count), MV_VALUE(self->fine),
              MV_F32((1 - MOMENTUM) / (1 - pow(MOMENTUM, step + 1))),
              MV_F32((1 - ENERGY_MOMENTUM) / (1 - pow(ENERGY_MOMENTUM, step + 1))), MV_F32(LONGEST_STEP),
              MV_F32(CALM));
    mv_launch(kernel(scope, "compose"), voxels, MV_FIELD(self->field), MV_FIELD(*other),
              MV_VALUE(self->size));
    filter_field(self, self->smooth_field, other, &self->field);
}

/* Small steps make folds rare, and smoothing the field around any that remain takes them out. */
static mivox_status unfold(const stage *self) {
    mv_scope *scope = self->scope;
    const mv_grid items = mv_grid_1d(self->count, 256);
    const mv_array flag = mv_scope_alloc(scope, sizeof(int));
    for (int round = 0; round < MOST_EASINGS; round++) {
        int found = 0;
        mv_fill(scope, flag, 0);
        mv_launch(kernel(scope, "find_jacobian"), mv_grid_over(&self->fixed->geometry), MV_FIELD(self->field),
                  MV_VOXELS(self->warped), MV_VALUE(self->size), MV_F32(1));
        mv_launch(kernel(scope, "mark_folds"), items, MV_VOXELS(self->warped), MV_ARRAY(flag),
                  MV_I64(self->count), MV_F32(LEAST_JACOBIAN));
        mv_get(scope, &found, flag, 0, sizeof found);
        if (!found)
            break;
        filter(self, self->box, self->warped, self->energy);
        filter(self, self->box, self->energy, self->weights);
        filter_field(self, self->box, &self->field, &self->one);
        for (int axis = 0; axis < 3; axis++)
            mv_launch(kernel(scope, "ease"), items, MV_VOXELS(self->field.along[axis]),
                      MV_VOXELS(self->one.along[axis]), MV_VOXELS(self->weights), MV_I64(self->count),
                      MV_F32(self->size.z > 1 ? 250 : 50));
    }
    return mv_scope_status(scope);
}

static mivox_status run_stage(stage *self, int steps, const double progress[2]) {
    mv_scope *scope = self->scope;
    const mivox_geometry *geometry = &self->fixed->geometry;
    mv_field *fields[] = {&self->momentum, &self->one, &self->other};
    mv_volume *volumes[] = {&self->warped, &self->weights, &self->energy, &self->fixed_means,
                            &self->fixed_squares};
    for (size_t i = 0; i < MV_COUNT(fields); i++)
        *fields[i] = mv_new_field(scope, geometry);
    for (size_t i = 0; i < MV_COUNT(volumes); i++)
        *volumes[i] = mv_new_floats(scope, geometry);
    mv_fill(scope, mv_array_of(&self->energy), 0);
    for (int axis = 0; axis < 3; axis++)
        mv_fill(scope, mv_array_of(&self->momentum.along[axis]), 0);
    mv_launch(kernel(scope, "square"), mv_grid_1d(self->count, 256), MV_VOXELS(self->fixed->values),
              MV_VOXELS(self->warped), MV_I64(self->count));
    filter(self, self->box, self->fixed->values, self->fixed_means);
    filter(self, self->box, self->warped, self->fixed_squares);
    for (int step = 0; step < steps; step++) {
        if (scope->device &&
            !mv_device_about(scope->device)->is_gpu) /* too slow to run far ahead of Ctrl-C */
            mv_await_compute(scope->device);
        MV_TRY(mv_scope_status(scope));
        MV_TRY(
            mv_progress(scope->context, "warping", progress[0] + (progress[1] - progress[0]) * step / steps));
        take_step(self, step);
    }
    return unfold(self);
}

static void enlarge(mv_scope *scope, const mivox_geometry *from, const mv_field *coarse,
                    const mivox_geometry *to, const mv_field *fine) {
    const mv_map map = mv_map_of(mv_affine_chain(mv_geometry_affine(to), MV_IDENTITY, mv_to_voxels(from)));
    const mv_size size = mv_size_of(to), coarse_size = mv_size_of(from);
    for (int axis = 0; axis < 3; axis++)
        mv_launch(kernel(scope, "enlarge"), mv_grid_over(to), MV_VOXELS(coarse->along[axis]),
                  MV_VOXELS(fine->along[axis]), MV_VALUE(size), MV_VALUE(coarse_size), MV_VALUE(map),
                  MV_F32(from->spacing[axis] / to->spacing[axis]));
}

static int count_levels(const mivox_geometry *geometry) {
    double longest = 0;
    for (int axis = 0; axis < geometry->dimensions; axis++)
        longest = fmax(longest, (double)geometry->size[axis] * geometry->spacing[axis]);
    return (int)fmax(
        fmin(floor(log2(longest / mv_mean_spacing(geometry) / FEWEST_VOXELS_ACROSS)) + 1, MOST_LEVELS), 1);
}

static mv_level edges_of(mv_scope *scope, mv_level level, double coarseness) {
    const mv_volume values = level.values;
    const mv_size size = mv_size_of(&level.geometry);
    mv_map fine = {0};
    for (int axis = 0; axis < 3; axis++)
        fine.m[axis][axis] = (f32)(coarseness / level.geometry.spacing[axis]);
    level.values = mv_new_floats(scope, &level.geometry);
    mv_launch(kernel(scope, "find_edges"), mv_grid_over(&level.geometry), MV_VOXELS(values),
              MV_VOXELS(level.values), MV_VALUE(size), MV_VALUE(fine), MV_F32(STEEP));
    return level;
}

static mivox_status fit_levels(mv_scope *scope, const mv_level natives[2], const mv_linear_fit *linear,
                               double smoothness, const mv_field *field) {
    smoothness *= linear->contrasts_differ ? CROSS_STIFFNESS : 1;
    const int count = count_levels(&natives[MV_FIXED].geometry);
    const double finest = mv_mean_spacing(&natives[MV_FIXED].geometry);
    mv_level levels[MOST_LEVELS][2] = {{natives[MV_FIXED], natives[MV_MOVING]}};
    mv_field fields[MOST_LEVELS] = {*field};
    if (1.5 * mv_mean_spacing(&natives[MV_MOVING].geometry) < finest)
        levels[0][MV_MOVING] = mv_coarser_level(scope, &natives[MV_MOVING], finest);
    for (int level = 1; level < count; level++) {
        for (int image = 0; image < 2; image++) {
            /* Blurred, two contrasts mix their tissues differently and no longer look alike. Their edges
             * still do. */
            const mv_level finer = level == 1 && linear->contrasts_differ
                                       ? edges_of(scope, levels[0][image], finest)
                                       : levels[level - 1][image];
            levels[level][image] = mv_coarser_level(scope, &finer, ldexp(finest, level));
        }
        fields[level] = mv_new_field(scope, &levels[level][MV_FIXED].geometry);
    }
    for (int axis = 0; axis < 3; axis++)
        mv_fill(scope, mv_array_of(&fields[count - 1].along[axis]), 0);
    for (int level = count - 1; level >= 0; level--) {
        const mv_level *fixed = &levels[level][MV_FIXED], *moving = &levels[level][MV_MOVING];
        if (level < count - 1)
            enlarge(scope, &levels[level + 1][MV_FIXED].geometry, &fields[level + 1], &fixed->geometry,
                    &fields[level]);
        stage self = {scope,
                      fixed,
                      moving,
                      mv_size_of(&fixed->geometry),
                      mv_size_of(&moving->geometry),
                      mv_volume_voxels(&fixed->geometry),
                      mv_map_of(mv_affine_chain(mv_geometry_affine(&fixed->geometry), linear->map,
                                                mv_to_voxels(&moving->geometry))),
                      .padded = linear->padded,
                      .field = fields[level]};
        const int mark = mv_scope_mark(scope);
        mivox_status status = plan_filters(&self, ldexp(finest, level), smoothness);
        if (!status)
            status = run_stage(&self, step_counts[linear->contrasts_differ][mv_min(level, 2)],
                               (double[]){pow(0.3, level + 1), pow(0.3, level)});
        mv_scope_rewind(scope, mark);
        mv_call_destroy(self.box);
        mv_call_destroy(self.smooth_gradient);
        mv_call_destroy(self.smooth_field);
        MV_TRY(status);
    }
    return MIVOX_OK;
}

mivox_status mv_fit_deformable(mv_scope *scope, const mv_level natives[2], const mv_linear_fit *linear,
                               double smoothness, const mv_field *field) {
    const int mark = mv_scope_mark(scope);
    const mivox_status status = fit_levels(scope, natives, linear, smoothness, field);
    mv_scope_rewind(scope, mark);
    return status;
}
