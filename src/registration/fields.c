/* From the field that was fitted to the images that users get: the warp, its inverse and the Jacobian. */
#include <stdlib.h>

#include "registration/algebra.h"
#include "registration/registration.h"

MV_KERNEL_FILE(deformable);
MV_KERNEL_FILE(fields);

enum { MOST_GROUPS = 2048, LEAST_SHARE = 4096, INVERTED_ROWS = 12 };

/* Readers take a field as linear between its voxels. The inverse is curved there, and on average a chord
 * misses a curve by this share of its second difference: the stored values allow for that. */
#define CHORD_SAG (1.0 / 12)

typedef struct moments {
    double count, not_above, mean, deviation;
} moments;

static moments moments_of(mv_scope *scope, mv_array values, const mv_level *level, double low,
                          bool takes_logarithms) {
    const int64_t count = mv_voxel_count(&level->values),
                  share = mv_max(LEAST_SHARE, mv_ceil_div(count, MOST_GROUPS));
    const int64_t groups = mv_ceil_div(count, share);
    const mv_array results = mv_scope_alloc(scope, (size_t)groups * 4 * sizeof(f32));
    mv_launch(mv_kernel_get(scope, &mv_kernels_fields, "sum_values", NULL), mv_grid_1d(128 * groups, 128),
              MV_ARRAY(values), MV_VOXELS(*(level->mask.nx ? &level->mask : &level->content)),
              MV_ARRAY(results), MV_I64(count), MV_I32(share), MV_F32(low), MV_I32(takes_logarithms));
    f32 parts[MOST_GROUPS * 4] = {0};
    double sums[4] = {0};
    mv_get(scope, parts, results, 0, results.bytes);
    for (int64_t i = 0; i < 4 * groups; i++)
        sums[i % 4] += parts[i];
    const double used = fmax(sums[0] - sums[1], 1), mean = sums[2] / used;
    return (moments){sums[0], sums[1], mean, sqrt(fmax(sums[3] / used - mean * mean, 0))};
}

mivox_status mv_new_result_like(const mivox_image *like, int components, mivox_image **image) {
    mivox_geometry geometry = like->geometry;
    geometry.dimensions = components > 1 ? 4 : (int)mv_min(geometry.dimensions, 3);
    geometry.size[3] = components;
    mivox_image_release(*image); /* a device that then failed may have had a try */
    *image = NULL;
    MV_TRY(mv_image_new(MIVOX_F32, &geometry, image));
    mv_layout layout = mv_bare_layout(MIVOX_F32, &geometry);
    layout.placed = like;
    layout.meaning = (mivox_meaning){sizeof layout.meaning, components, MIVOX_HOLDS_VALUES, MIVOX_SERIES_TIME,
                                     like->meaning.space};
    return mv_image_inherit(*image, &layout);
}

static void write_displacements(mv_scope *scope, const mv_field *shifts, const mivox_geometry *grid,
                                mv_affine of_place, mv_affine of_shift, double sharpening,
                                mivox_image *image) {
    const mv_size size = mv_size_of(grid);
    const mv_map maps[] = {mv_map_of(of_place), mv_map_of(of_shift)};
    mv_launch(mv_kernel_get(scope, &mv_kernels_fields, "write_displacements", NULL), mv_grid_over(grid),
              MV_FIELD(*shifts), MV_ARRAY(mv_scope_write(scope, &image->buffer)), MV_VALUE(size),
              MV_I32(image->meaning.components), MV_VALUE(maps[0]), MV_VALUE(maps[1]), MV_F32(sharpening));
}

mivox_status mv_finish_fields(mv_scope *scope, const mv_scan scans[2], const mv_level natives[2],
                              const mv_field *field, mivox_registration *self) {
    const mivox_geometry *fixed = &scans[MV_FIXED].geometry, *moving = &scans[MV_MOVING].geometry;
    MV_TRY(mv_new_result_like(self->images[MV_FIXED], self->dimensions, &self->warp));
    MV_TRY(mv_new_result_like(self->images[MV_MOVING], self->dimensions, &self->inverse_warp));
    MV_TRY(mv_new_result_like(self->images[MV_FIXED], 1, &self->jacobian));
    const mv_size size = mv_size_of(fixed), moving_size = mv_size_of(moving);
    /* From the voxels of each image, to the patient. */
    const mv_affine own = mv_affine_chain(mv_geometry_affine(fixed), MV_IDENTITY, scans[MV_FIXED].to_world);
    const mv_affine other =
        mv_affine_chain(mv_geometry_affine(moving), MV_IDENTITY, scans[MV_MOVING].to_world);
    const mv_affine onto = mv_affine_then(&own, &self->linear);

    write_displacements(scope, field, fixed, mv_affine_difference(onto, own), onto, 0, self->warp);

    const mv_affine to_fixed =
        mv_affine_chain(mv_geometry_affine(moving), mv_inverse(&self->fit.map), mv_to_voxels(fixed));
    const mv_map back = mv_map_of(to_fixed);
    const mv_field inverse = mv_new_field(scope, moving);
    const mv_volume misses = mv_new_floats(scope, moving);
    mv_launch(mv_kernel_get(scope, &mv_kernels_fields, "invert", NULL),
              mv_grid_3d(moving_size.x, mv_ceil_div(moving_size.y, INVERTED_ROWS), moving_size.z),
              MV_FIELD(*field), MV_FIELD(inverse), MV_VOXELS(misses), MV_VALUE(moving_size), MV_VALUE(size),
              MV_VALUE(back), MV_I32(INVERTED_ROWS));
    write_displacements(scope, &inverse, moving, mv_affine_difference(mv_affine_then(&to_fixed, &own), other),
                        own, CHORD_SAG, self->inverse_warp);

    const mv_array jacobian = mv_scope_write(scope, &self->jacobian->buffer);
    mv_launch(mv_kernel_get(scope, &mv_kernels_deformable, "find_jacobian", NULL), mv_grid_over(fixed),
              MV_FIELD(*field), MV_ARRAY(jacobian), MV_VALUE(size),
              MV_F32(fabs(mv_affine_determinant(&self->fit.map))));

    const moments volumes = moments_of(scope, jacobian, &natives[MV_FIXED], 0, true);
    self->folded_share = volumes.not_above / fmax(volumes.count, 1);
    self->log_jacobian_sd = volumes.deviation;
    self->inverse_error_mm =
        moments_of(scope, mv_array_of(&misses), &natives[MV_MOVING], -1, false).mean * mv_mean_spacing(fixed);
    return mv_scope_status(scope);
}
