#include "registration/information.h"

#include <string.h>

#include "core/memory.h"

MV_KERNEL_FILE(information);

enum { MOST_CELLS = 1 << 20, MOST_CHUNKS = 256 };

static mv_kernel kernel(mv_scope *scope, const char *name) {
    return mv_kernel_get(scope, &mv_kernels_information, name, NULL);
}

/* Keeps the samples that were not hidden, and turns their voxels into millimetres. */
static void keep_visible(mv_samples *samples, int drawn, const mivox_geometry *geometry) {
    const mv_map to_patient = mv_map_of(mv_geometry_affine(geometry)),
                 back = mv_map_of(mv_to_voxels(geometry));
    double sums[3] = {0}, products[3][3] = {0};
    for (int i = 0; i < drawn && samples->count < MOST_CHUNKS * MV_CHUNK; i++) {
        const mv_sample_point in = samples->points[i];
        if (isnan(in.value))
            continue;
        mv_sample_point *out = &samples->points[samples->count++];
        out->value = in.value;
        for (int a = 0; a < 3; a++) {
            out->place[a] = MV_MAPPED(to_patient, a, in.place[0], in.place[1], in.place[2]);
            out->slope[a] =
                back.m[0][a] * in.slope[0] + back.m[1][a] * in.slope[1] + back.m[2][a] * in.slope[2];
            sums[a] += out->place[a];
            for (int b = 0; b <= a; b++)
                products[a][b] += (double)out->place[a] * out->place[b];
        }
    }
    for (int a = 0; a < 3 && samples->count; a++) {
        samples->centre[a] = sums[a] / samples->count;
        for (int b = 0; b <= a; b++)
            samples->spread[a][b] = samples->spread[b][a] =
                products[a][b] / samples->count - samples->centre[a] * samples->centre[b];
    }
}

mivox_status mv_draw_samples(mv_scope *scope, const mivox_geometry *geometry, mv_volume values, double filled,
                             int wanted, mv_samples *samples) {
    const mv_size size = mv_size_of(geometry);
    const double *spacing = geometry->spacing;
    const double extent[] = {(size.x - 1) * spacing[0], (size.y - 1) * spacing[1], (size.z - 1) * spacing[2]};
    const double whole = extent[0] * extent[1] * (size.z > 1 ? extent[2] : 1);
    const double side = pow(whole / fmin(wanted / filled, MOST_CELLS), size.z > 1 ? 1.0 / 3 : 0.5);
    const mv_size cells = {(int)ceil(extent[0] / side), (int)ceil(extent[1] / side),
                           (int)fmax(ceil(extent[2] / side), 1)};
    const int drawn = cells.x * cells.y * cells.z, mark = mv_scope_mark(scope);
    *samples = (mv_samples){.points = mv_alloc((size_t)drawn * sizeof *samples->points)};
    if (!samples->points)
        return MIVOX_ERROR_MEMORY;
    const mv_array points = mv_scope_alloc(scope, (size_t)drawn * sizeof *samples->points);
    mv_launch(kernel(scope, "draw_samples"), mv_grid_3d(cells.x, cells.y, cells.z), MV_VOXELS(values),
              MV_ARRAY(points), MV_VALUE(size), MV_VALUE(cells));
    mv_get(scope, samples->points, points, 0, points.bytes);
    mv_scope_rewind(scope, mark);
    MV_TRY(mv_scope_status(scope));
    keep_visible(samples, drawn, geometry);
    samples->measure = whole * samples->count / drawn;
    return MIVOX_OK;
}

mv_array mv_upload_samples(mv_scope *scope, const mv_samples *samples, int count, const double centre[3],
                           const mv_bin_edges *edges) {
    f32 *rows = mv_alloc((size_t)count * 4 * sizeof *rows);
    if (!mv_scope_note(scope, rows ? MIVOX_OK : MIVOX_ERROR_MEMORY) || !rows) {
        mv_free(rows);
        return (mv_array){0};
    }
    for (int64_t i = 0; i < count; i++) {
        const mv_sample_point *point = &samples->points[i * samples->count / count];
        for (int64_t axis = 0; axis < 3; axis++)
            rows[axis * count + i] = (f32)(point->place[axis] - centre[axis]);
        int bin = edges ? 0 : (int)mv_clamp((int)(point->value * MV_BINS), 0, MV_BINS - 1);
        while (edges && bin < MV_SEARCH_BINS - 1 && point->value > edges->at[bin])
            bin++;
        rows[3 * (int64_t)count + i] = (f32)bin;
    }
    const mv_array array = mv_scope_copy(scope, rows, (size_t)count * 4 * sizeof *rows);
    mv_free(rows);
    return array;
}

mivox_status mv_information_open(mv_information *self, mv_scope *scope, const mv_samples *samples,
                                 const double centre[3], const mivox_geometry *geometry, mv_volume values) {
    *self = (mv_information){scope,
                             samples->count,
                             (int)mv_ceil_div(samples->count, MV_CHUNK),
                             .size = mv_size_of(geometry),
                             .to_voxels = mv_to_voxels(geometry),
                             .values = values};
    self->stride = MV_BINS + 1 + 12 * self->chunks;
    self->samples = mv_upload_samples(scope, samples, samples->count, centre, NULL);
    self->poses = mv_scope_alloc(scope, MV_MOST_POSES * sizeof(mv_map));
    self->seen = mv_scope_alloc(scope, MV_MOST_POSES * self->samples.bytes);
    self->histograms = mv_scope_zeros(scope, (size_t)MV_MOST_POSES * MV_CELLS * sizeof(int));
    self->logarithms = mv_scope_alloc(scope, (size_t)MV_MOST_POSES * MV_CELLS * sizeof(f32));
    self->results = mv_scope_alloc(scope, (size_t)(MV_MOST_POSES * self->stride) * sizeof(f32));
    return mv_scope_status(scope);
}

static mv_score add_up(const mv_information *self, const f32 *results) {
    const double overlapping = results[MV_BINS];
    mv_score score = {.overlap = overlapping / self->count};
    double by_voxels[12] = {0};
    for (int row = 0; row < MV_BINS; row++)
        score.evidence += results[row];
    for (int i = 0; i < 12 * self->chunks; i++)
        by_voxels[i % 12] += results[MV_BINS + 1 + i];
    for (int i = 0; i < 12 && overlapping > 0; i++)
        for (int axis = 0; axis < 3; axis++)
            score.gradient[axis][i % 4] += self->to_voxels.m[i / 4][axis] * by_voxels[i] / overlapping;
    return score;
}

mivox_status mv_information_score(const mv_information *self, const mv_affine *poses, int count,
                                  mv_score *scores) {
    mv_scope *scope = self->scope;
    mv_map maps[MV_MOST_POSES];
    for (int i = 0; i < count; i++)
        maps[i] = mv_map_of(mv_affine_then(&poses[i], &self->to_voxels));
    mv_put(scope, self->poses, 0, maps, (size_t)count * sizeof *maps);
    mv_launch(kernel(scope, "count_pairs"), ((mv_grid){{self->chunks, count, 1}, {256, 1, 1}}),
              MV_ARRAY(self->samples), MV_VOXELS(self->values), MV_ARRAY(self->poses), MV_ARRAY(self->seen),
              MV_ARRAY(self->histograms), MV_I32(self->count), MV_VALUE(self->size));
    mv_launch(kernel(scope, "take_logarithms"), mv_grid_1d(256 * (int64_t)count, 256),
              MV_ARRAY(self->histograms), MV_ARRAY(self->logarithms), MV_ARRAY(self->results),
              MV_I32(self->stride));
    mv_launch(kernel(scope, "sum_gradient"), ((mv_grid){{self->chunks, count, 1}, {128, 1, 1}}),
              MV_ARRAY(self->samples), MV_ARRAY(self->seen), MV_ARRAY(self->logarithms),
              MV_ARRAY(self->results), MV_I32(self->count), MV_I32(self->stride));
    const size_t bytes = (size_t)(count * self->stride) * sizeof(f32);
    f32 *results = mv_alloc(bytes);
    if (!results)
        return MIVOX_ERROR_MEMORY;
    mv_get(scope, results, self->results, 0, bytes);
    const mivox_status status = mv_scope_status(scope);
    for (int64_t i = 0; i < count && !status; i++)
        scores[i] = add_up(self, results + i * self->stride);
    mv_free(results);
    return status ? status : mv_check_cancelled(scope->context);
}

/* The squared cosine between the two slopes, which is the same for any contrast. Steep places count more, but
 * by the root, so that the outline does not decide alone. */
static mv_likeness likeness_of(const mv_information *self, const mv_samples *samples, const mv_affine *pose,
                               const f32 *seen) {
    const mv_map map = mv_map_of(mv_affine_then(pose, &self->to_voxels));
    const int64_t count = self->count;
    double sum = 0, signed_sum = 0, total = 0;
    for (int64_t i = 0; i < count; i++) {
        const f32 *own = samples->points[i].slope;
        f32 dot = 0, own_squared = 0, other_squared = 0;
        for (int a = 0; a < 3; a++) {
            const f32 other = map.m[0][a] * seen[count + i] + map.m[1][a] * seen[2 * count + i] +
                              map.m[2][a] * seen[3 * count + i];
            dot += own[a] * other;
            own_squared += own[a] * own[a];
            other_squared += other * other;
        }
        const f32 product = own_squared * other_squared;
        if (!isnan(seen[i]) && product > 0) {
            const f32 weight = sqrtf(sqrtf(product));
            sum += weight * dot * dot / product;
            signed_sum += weight * dot * fabsf(dot) / product;
            total += weight;
        }
    }
    return total > 0 ? (mv_likeness){sum / total, signed_sum / total} : (mv_likeness){NAN, NAN};
}

mivox_status mv_information_edges(const mv_information *self, const mv_samples *samples,
                                  const mv_affine *poses, int count, mv_likeness *likeness) {
    f32 *seen = mv_alloc((size_t)count * self->samples.bytes);
    if (!seen)
        return MIVOX_ERROR_MEMORY;
    mv_get(self->scope, seen, self->seen, 0, (size_t)count * self->samples.bytes);
    const mivox_status status = mv_scope_status(self->scope);
    for (int64_t i = 0; i < count && !status; i++)
        likeness[i] = likeness_of(self, samples, &poses[i], seen + 4 * i * self->count);
    mv_free(seen);
    return status;
}
