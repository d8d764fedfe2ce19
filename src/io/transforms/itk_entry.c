/* What the numbers of ITK's transforms mean. */
#include <string.h>

#include "io/transforms/transforms.h"

static mv_affine euler_matrix(const double angles[3], bool zyx) {
    const mv_affine x = mv_rotation_about(0, angles[0]), y = mv_rotation_about(1, angles[1]);
    return mv_affine_chain(zyx ? x : y, zyx ? y : x, mv_rotation_about(2, angles[2]));
}

static mv_affine versor_matrix(const double v[3]) {
    const double sine = sqrt(v[0] * v[0] + v[1] * v[1] + v[2] * v[2]);
    const double scale = sine > 0 ? 2 * asin(fmin(sine, 1)) / sine : 0;
    return mv_rotation((double[]){scale * v[0], scale * v[1], scale * v[2]});
}

static mv_affine scaled(mv_affine map, double scale, int n) {
    for (int i = 0; i < n * n; i++)
        map.m[i / n][i % n] *= scale;
    return map;
}

bool mv_itk_is(const mv_itk_entry *self, const char *kind) {
    return strncmp(self->name, kind, strlen(kind)) == 0 && self->name[strlen(kind)] == '_';
}

enum { MOST_NUMBERS = 15, NO_SHIFT = -1 };

/* The matrix, how many parameters make it, and where the shift begins among them. False for an unknown kind.
 */
static bool matrix_of(const mv_itk_entry *self, const double *p, int n, mv_affine *map, int *count,
                      int *shift_at) {
    *map = MV_IDENTITY;
    *count = 6;
    *shift_at = 3;
    if (mv_itk_is(self, "AffineTransform") || mv_itk_is(self, "MatrixOffsetTransformBase") ||
        mv_itk_is(self, "Rigid3DTransform")) {
        for (int i = 0; i < n * n; i++)
            map->m[i / n][i % n] = p[i];
        *shift_at = n * n;
        *count = n * n + n;
    } else if (mv_itk_is(self, "Euler3DTransform")) {
        *map = euler_matrix(p, self->fixed.count > 3 && self->fixed.items[3] != 0);
    } else if (mv_itk_is(self, "Euler2DTransform") || mv_itk_is(self, "Rigid2DTransform")) {
        *map = mv_rotation_about(2, p[0]);
        *shift_at = 1;
        *count = 3;
    } else if (mv_itk_is(self, "Similarity2DTransform")) {
        *map = scaled(mv_rotation_about(2, p[1]), p[0], 2);
        *shift_at = 2;
        *count = 4;
    } else if (mv_itk_is(self, "VersorRigid3DTransform")) {
        *map = versor_matrix(p);
    } else if (mv_itk_is(self, "VersorTransform")) {
        *map = versor_matrix(p);
        *shift_at = NO_SHIFT;
        *count = 3;
    } else if (mv_itk_is(self, "Similarity3DTransform")) {
        *map = scaled(versor_matrix(p), p[6], 3);
        *count = 7;
    } else if (mv_itk_is(self, "ScaleVersor3DTransform") || mv_itk_is(self, "ScaleSkewVersor3DTransform")) {
        *map = versor_matrix(p); /* ITK adds the scales and skews to it, and does not multiply */
        *count = mv_itk_is(self, "ScaleVersor3DTransform") ? 9 : 15;
        for (int i = 0, skew = 9; i < 9; i++)
            map->m[i / 3][i % 3] += i % 4 == 0 ? p[6 + i / 4] - 1 : p[skew++];
    } else if (mv_itk_is(self, "ScaleTransform")) {
        for (int axis = 0; axis < n; axis++)
            map->m[axis][axis] = p[axis];
        *shift_at = NO_SHIFT;
        *count = n;
    } else if (mv_itk_is(self, "TranslationTransform")) {
        *shift_at = 0;
        *count = n;
    } else {
        *count = 0;
        return mv_itk_is(self, "IdentityTransform") || mv_itk_is(self, "CompositeTransform");
    }
    return true;
}

static mivox_status add_matrix(const mv_itk_entry *self, int n, mivox_transform *transform) {
    double p[MOST_NUMBERS] = {0}, centre[3] = {0};
    for (int i = 0; i < self->moving.count && i < MOST_NUMBERS; i++)
        p[i] = self->moving.items[i];
    mv_affine map;
    int count, shift_at;
    if (!matrix_of(self, p, n, &map, &count, &shift_at))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "%s is not supported: save it as an AffineTransform or a displacement field",
                       self->name);
    if (self->moving.count != count)
        return mv_fail(MIVOX_ERROR_DATA, "%s has %lld parameters, and needs %d", self->name,
                       (long long)self->moving.count, count);
    if (count && shift_at != 0 && (self->fixed.count < n || self->fixed.count > n + 1))
        return mv_fail(MIVOX_ERROR_DATA, "%s needs %d fixed parameters, for its centre", self->name, n);
    for (int axis = 0; axis < n && axis < self->fixed.count; axis++)
        centre[axis] = self->fixed.items[axis];
    for (int row = 0; row < n; row++) {
        map.m[row][3] = (shift_at == NO_SHIFT ? 0 : p[shift_at + row]) + centre[row];
        for (int column = 0; column < n; column++)
            map.m[row][3] -= map.m[row][column] * centre[column];
    }
    MV_TRY(mv_transform_add_matrix(transform, &map));
    transform->links[transform->count - 1].is_flat |= n == 2;
    return MIVOX_OK;
}

/* The fixed parameters are the grid's size, origin, spacing and direction. */
static mivox_status grid_of(const mv_itk_entry *self, int n, mivox_geometry *grid) {
    const double *fixed = self->fixed.items;
    if (self->fixed.count != n * (3 + n))
        return mv_fail(MIVOX_ERROR_DATA, "%s needs %d fixed parameters, for its grid", self->name,
                       n * (3 + n));
    *grid = mv_geometry(n, 1, 1, 1);
    grid->spacing_known = 1;
    for (int axis = 0; axis < n; axis++) {
        grid->size[axis] = fixed[axis] >= 1 && fixed[axis] <= MV_MAX_AXIS ? (int64_t)fixed[axis] : 0;
        grid->origin[axis] = fixed[n + axis];
        grid->spacing[axis] = fixed[2 * n + axis];
        for (int column = 0; column < n; column++)
            grid->direction[3 * axis + column] = fixed[(3 + axis) * n + column];
    }
    MV_TRY(mv_geometry_check(grid));
    if (self->moving.count != n * mv_volume_voxels(grid))
        return mv_fail(MIVOX_ERROR_DATA, "%s has %lld parameters, and its grid needs %lld", self->name,
                       (long long)self->moving.count, (long long)(n * mv_volume_voxels(grid)));
    return MIVOX_OK;
}

/* A spline lists each component whole, and a field each vector. */
static mivox_status add_vectors(const mv_itk_entry *self, int n, bool is_spline, mivox_transform *transform) {
    mivox_geometry grid;
    mivox_image *vectors;
    void *voxels;
    MV_TRY(grid_of(self, n, &grid));
    MV_TRY(mv_vectors_new(&grid, n, &vectors));
    mivox_status status = mivox_image_edit_voxels(vectors, &voxels);
    const int64_t count = mv_volume_voxels(&grid);
    for (int64_t i = 0; i < self->moving.count && !status; i++)
        ((f32 *)voxels)[is_spline ? i : i % n * count + i / n] = (f32)self->moving.items[i];
    if (!status)
        status = mv_transform_add_vectors(transform, vectors, is_spline);
    mivox_image_release(vectors);
    return status;
}

mivox_status mv_itk_add(const mv_itk_entry *self, mivox_transform *transform) {
    /* Any other ending, as of a spline that is not cubic, has a different meaning. */
    const char *sizes = strchr(self->name, '_') ? strchr(strchr(self->name, '_') + 1, '_') : NULL;
    const int n = !sizes ? 0 : strcmp(sizes, "_3_3") == 0 ? 3 : strcmp(sizes, "_2_2") == 0 ? 2 : 0;
    const bool is_spline =
        mv_itk_is(self, "BSplineTransform") || mv_itk_is(self, "BSplineDeformableTransform");
    if (!n)
        return mv_fail(MIVOX_ERROR_DATA, "'%s' is no 2D or 3D transform%s", self->name,
                       is_spline ? " of the cubic kind" : "");
    return is_spline || mv_itk_is(self, "DisplacementFieldTransform")
               ? add_vectors(self, n, is_spline, transform)
               : add_matrix(self, n, transform);
}

static mivox_status spline_entry(mivox_image *coefficients, int n, mv_itk_entry *entry) {
    const mivox_geometry *grid = &coefficients->geometry;
    const void *voxels;
    MV_TRY(mivox_image_voxels(coefficients, &voxels));
    for (int64_t i = 0; i < mv_total_voxels(grid); i++)
        MV_TRY(MV_APPEND(entry->moving, ((const f32 *)voxels)[i]));
    for (int i = 0; i < 3 * n; i++)
        MV_TRY(MV_APPEND(entry->fixed, i < n       ? (double)grid->size[i]
                                       : i < 2 * n ? grid->origin[i - n]
                                                   : grid->spacing[i - 2 * n]));
    for (int i = 0; i < n * n; i++)
        MV_TRY(MV_APPEND(entry->fixed, grid->direction[3 * (i / n) + i % n]));
    return MIVOX_OK;
}

mivox_status mv_itk_entry_of(const mv_link *link, int n, mv_itk_entry *entry) {
    *entry = (mv_itk_entry){0};
    mv_format(entry->name, sizeof entry->name, "%sTransform_double_%d_%d",
              link->vectors ? "BSpline" : "Affine", n, n);
    if (link->vectors)
        return spline_entry(link->vectors, n, entry);
    for (int i = 0; i < n * n; i++)
        MV_TRY(MV_APPEND(entry->moving, link->matrix.m[i / n][i % n]));
    for (int row = 0; row < n; row++) {
        MV_TRY(MV_APPEND(entry->moving, link->matrix.m[row][3]));
        MV_TRY(MV_APPEND(entry->fixed, 0));
    }
    return MIVOX_OK;
}
