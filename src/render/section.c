#include "render/section.h"

#include <math.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/parallel.h"

static int axis_along(const mv_placed_volume *volume, int normal) {
    mv_affine to_viewer;
    mv_affine_invert(&volume->to_index, &to_viewer);
    int best = 0;
    double best_cosine = 0;
    for (int axis = 0; axis < 3; axis++) {
        const double length = hypot(hypot(to_viewer.m[0][axis], to_viewer.m[1][axis]), to_viewer.m[2][axis]);
        const double cosine = fabs(to_viewer.m[normal][axis]) / length;
        if (cosine > best_cosine) {
            best_cosine = cosine;
            best = axis;
        }
    }
    return best;
}

typedef struct flattening {
    const mv_placed_volume *volume;
    int axis;
    mv_projection projection;
    f32 *flat;
} flattening;

static bool beats(mv_projection projection, double value, double kept) {
    return projection == MV_PROJECT_MAX   ? value > kept
           : projection == MV_PROJECT_MIN ? value < kept
                                          : fabs(value) > fabs(kept);
}

/* Takes in a row of voxels, either each into a place of its own (step 1) or all into one (step 0). */
static void gather(mv_projection projection, const double *row, int64_t length, int step, double *kept,
                   double *counts) {
    for (int64_t x = 0; x < length; x++, kept += step, counts += step) {
        if (isnan(row[x]))
            continue;
        if (projection == MV_PROJECT_MEAN)
            *kept += row[x];
        else if (*counts == 0 || beats(projection, row[x], *kept))
            *kept = row[x];
        ++*counts;
    }
}

/* One line of the result: that at y for a projection along z, and else that at z. */
static mivox_status flatten_line(void *shared, int64_t line, int worker) {
    (void)worker;
    const flattening *job = shared;
    const int64_t *size = job->volume->size, length = size[job->axis == 0],
                  rows = size[job->axis == 2 ? 2 : 1];
    double *kept = calloc((size_t)(2 * length + size[0]), sizeof *kept);
    if (!kept)
        return mv_fail_memory();
    double *counts = kept + length, *row = counts + length;
    for (int64_t i = 0; i < rows; i++) {
        const int64_t first = size[0] * (job->axis == 2 ? i * size[1] + line : line * size[1] + i);
        const int64_t place = job->axis == 0 ? i : 0;
        mv_voxels_load(job->volume->type, job->volume->voxels, first, size[0], row);
        gather(job->projection, row, size[0], job->axis != 0, kept + place, counts + place);
    }
    for (int64_t i = 0; i < length; i++)
        job->flat[line * length + i] =
            counts[i] == 0 ? NAN : (f32)(job->projection == MV_PROJECT_MEAN ? kept[i] / counts[i] : kept[i]);
    free(kept);
    return MIVOX_OK;
}

mivox_status mv_volume_project(const mivox_context *context, const mv_placed_volume *volume, int normal,
                               mv_projection projection, mv_placed_volume *flat) {
    flattening job = {volume, axis_along(volume, normal), projection, NULL};
    *flat = *volume;
    flat->type = MIVOX_F32;
    flat->size[job.axis] = 1;
    for (int column = 0; column < 4; column++)
        flat->to_index.m[job.axis][column] = 0;
    flat->voxels = job.flat = mv_alloc((size_t)(flat->size[0] * flat->size[1] * flat->size[2]) * sizeof(f32));
    if (!job.flat)
        return MIVOX_ERROR_MEMORY;
    return mv_parallel(context, volume->size[job.axis == 2 ? 1 : 2], flatten_line, &job);
}

static double voxel_at(const mv_placed_volume *volume, const int64_t at[3]) {
    return mv_voxel_load(volume->type, volume->voxels,
                         (at[2] * volume->size[1] + at[1]) * volume->size[0] + at[0]);
}

static double sample(const mv_placed_volume *volume, const double index[3], bool interpolate) {
    int64_t nearest[3];
    double offset[3];
    for (int axis = 0; axis < 3; axis++) {
        if (!(index[axis] >= -0.5 && index[axis] < (double)volume->size[axis] - 0.5))
            return NAN;
        nearest[axis] = mv_min((int64_t)(index[axis] + 0.5), volume->size[axis] - 1);
        offset[axis] = index[axis] - (double)nearest[axis];
    }
    double sum = 0, weights = 0;
    for (int corner = 0; interpolate && corner < 8; corner++) {
        int64_t at[3];
        double weight = 1;
        for (int axis = 0; axis < 3; axis++) {
            const int beyond = corner >> axis & 1;
            at[axis] =
                mv_clamp(nearest[axis] + (offset[axis] < 0 ? -beyond : beyond), 0, volume->size[axis] - 1);
            weight *= beyond ? fabs(offset[axis]) : 1 - fabs(offset[axis]);
        }
        if (weight > 1e-6) {
            sum += weight * voxel_at(volume, at);
            weights += weight;
        }
    }
    /* A NaN or an infinity must not spread to its neighbours. */
    return interpolate && isfinite(sum) ? sum / weights : voxel_at(volume, nearest);
}

typedef struct cutting {
    const mv_placed_volume *volume;
    mv_affine to_index;
    int width;
    bool interpolate;
    f32 *values;
} cutting;

static mivox_status cut_row(void *shared, int64_t row, int worker) {
    (void)worker;
    const cutting *job = shared;
    for (int column = 0; column < job->width; column++) {
        double index[3] = {column, (double)row, 0};
        mv_affine_apply(&job->to_index, index, index);
        job->values[row * job->width + column] = (f32)sample(job->volume, index, job->interpolate);
    }
    return MIVOX_OK;
}

mivox_status mv_volume_cut(const mivox_context *context, const mv_placed_volume *volume,
                           const mv_section *section, bool interpolate, f32 *values) {
    cutting job = {volume, mv_affine_then(&section->to_viewer, &volume->to_index), section->width,
                   interpolate, values};
    return mv_parallel(context, section->height, cut_row, &job);
}

/* The middle of the first run of highest entries. */
static double highest(const double *profile, int64_t length) {
    int64_t first = 0;
    for (int64_t i = 1; i < length; i++)
        if (profile[i] > profile[first])
            first = i;
    int64_t last = first;
    while (last + 1 < length && profile[last + 1] == profile[first])
        last++;
    return floor((double)(first + last) / 2);
}

mivox_status mv_volume_focus(const mv_placed_volume *volume, mv_projection peak, double index[3],
                             bool *found) {
    const int64_t *size = volume->size;
    double *row = calloc((size_t)(2 * size[0] + size[1] + size[2]), sizeof *row), best = 0;
    if (!row)
        return mv_fail_memory();
    double *profiles[3] = {row + size[0], row + 2 * size[0], row + 2 * size[0] + size[1]};
    for (int64_t z = 0; z < size[2]; z++)
        for (int64_t y = 0; y < size[1]; y++) {
            mv_voxels_load(volume->type, volume->voxels, (z * size[1] + y) * size[0], size[0], row);
            for (int64_t x = 0; x < size[0]; x++) {
                if (row[x] == 0 || !isfinite(row[x]))
                    continue;
                profiles[0][x]++, profiles[1][y]++, profiles[2][z]++;
                if (best == 0 || beats(peak, row[x], best)) {
                    best = row[x];
                    index[0] = (double)x, index[1] = (double)y, index[2] = (double)z;
                }
            }
        }
    *found = best != 0;
    for (int axis = 0; axis < 3 && *found && !peak; axis++)
        index[axis] = highest(profiles[axis], size[axis]);
    free(row);
    return MIVOX_OK;
}
