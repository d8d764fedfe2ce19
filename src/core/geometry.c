#include "core/geometry.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/error.h"

static const char *const axis_names[] = {"x", "y", "z", "time"};

mivox_geometry mv_geometry(int dimensions, int64_t nx, int64_t ny, int64_t nz) {
    mivox_geometry geometry = MIVOX_GEOMETRY_INIT;
    geometry.dimensions = dimensions;
    geometry.size[0] = nx;
    geometry.size[1] = ny;
    geometry.size[2] = nz;
    return geometry;
}

mivox_status mv_geometry_check(const mivox_geometry *geometry) {
    if (geometry->struct_size < sizeof *geometry)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the geometry's struct_size is wrong: use MIVOX_GEOMETRY_INIT");
    if (geometry->dimensions < 2 || geometry->dimensions > 4)
        return mv_fail(MIVOX_ERROR_DATA, "an image has 2 to 4 dimensions, not %d", geometry->dimensions);
    double voxels = 1;
    for (int axis = 0; axis < 4; axis++) {
        const int64_t size = geometry->size[axis], most = axis < geometry->dimensions ? MV_MAX_AXIS : 1;
        if (size < 1 || size > most)
            return mv_fail(MIVOX_ERROR_DATA, "the size along %s is %" PRId64 ", outside 1 to %" PRId64,
                           axis_names[axis], size, most);
        if (!(geometry->spacing[axis] > 0) || !isfinite(geometry->spacing[axis]))
            return mv_fail(MIVOX_ERROR_DATA, "the spacing along %s is %g, but must be positive",
                           axis_names[axis], geometry->spacing[axis]);
        voxels *= (double)size;
    }
    if (voxels > (double)MV_MAX_VOXELS)
        return mv_fail(MIVOX_ERROR_DATA, "%.3g voxels are more than the limit of 2^40", voxels);
    if (!isfinite(geometry->origin[0] + geometry->origin[1] + geometry->origin[2]))
        return mv_fail(MIVOX_ERROR_DATA, "the origin is not finite");
    const mv_affine affine = mv_geometry_affine(geometry);
    const double *spacing = geometry->spacing;
    const double span = fabs(mv_affine_determinant(&affine)) / (spacing[0] * spacing[1] * spacing[2]);
    if (!(span > 1e-6) || !isfinite(span))
        return mv_fail(MIVOX_ERROR_DATA, "the axis directions span no volume");
    return MIVOX_OK;
}

int64_t mv_volume_voxels(const mivox_geometry *geometry) {
    return geometry->size[0] * geometry->size[1] * geometry->size[2];
}

int64_t mv_total_voxels(const mivox_geometry *geometry) {
    return mv_volume_voxels(geometry) * geometry->size[3];
}

bool mv_axes_are_sheared(const mivox_geometry *geometry, int one, int other) {
    const double *a = geometry->direction + one, *b = geometry->direction + other;
    const double cosine = a[0] * b[0] + a[3] * b[3] + a[6] * b[6];
    return geometry->size[one] > 1 && geometry->size[other] > 1 && fabs(cosine) > 1e-3;
}

bool mv_is_sheared(const mivox_geometry *geometry) {
    return mv_axes_are_sheared(geometry, 0, 1) || mv_axes_are_sheared(geometry, 0, 2) ||
           mv_axes_are_sheared(geometry, 1, 2);
}

mivox_status mv_check_upright(const mivox_geometry *geometry) {
    return mv_is_sheared(geometry)
               ? mv_fail(MIVOX_ERROR_DATA,
                         "the grid is sheared, as by a tilted gantry, so distances would be "
                         "wrong: make it upright first, with the step resample:spacing=0")
               : MIVOX_OK;
}

mv_affine mv_geometry_affine(const mivox_geometry *geometry) {
    mv_affine affine;
    for (int row = 0; row < 3; row++) {
        for (int axis = 0; axis < 3; axis++)
            affine.m[row][axis] = geometry->direction[3 * row + axis] * geometry->spacing[axis];
        affine.m[row][3] = geometry->origin[row];
    }
    return affine;
}

void mv_geometry_set_affine(mivox_geometry *geometry, const mv_affine *affine) {
    for (int axis = 0; axis < 3; axis++) {
        const double length = hypot(hypot(affine->m[0][axis], affine->m[1][axis]), affine->m[2][axis]);
        geometry->spacing[axis] = length;
        geometry->origin[axis] = affine->m[axis][3];
        for (int row = 0; row < 3; row++)
            geometry->direction[3 * row + axis] = length > 0 ? affine->m[row][axis] / length : 0;
    }
    geometry->spacing_known = 1;
}

void mv_affine_apply(const mv_affine *affine, const double point[3], double result[3]) {
    double mapped[3];
    for (int row = 0; row < 3; row++) {
        const double *m = affine->m[row];
        mapped[row] = m[0] * point[0] + m[1] * point[1] + m[2] * point[2] + m[3];
    }
    memcpy(result, mapped, sizeof mapped);
}

mv_affine mv_affine_then(const mv_affine *first, const mv_affine *second) {
    mv_affine both;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 4; column++) {
            both.m[row][column] = column == 3 ? second->m[row][3] : 0;
            for (int k = 0; k < 3; k++)
                both.m[row][column] += second->m[row][k] * first->m[k][column];
        }
    return both;
}

static double cofactor(const mv_affine *affine, int row, int column) {
    const double *a = affine->m[(row + 1) % 3], *b = affine->m[(row + 2) % 3];
    return a[(column + 1) % 3] * b[(column + 2) % 3] - a[(column + 2) % 3] * b[(column + 1) % 3];
}

double mv_affine_determinant(const mv_affine *affine) {
    double sum = 0;
    for (int column = 0; column < 3; column++)
        sum += affine->m[0][column] * cofactor(affine, 0, column);
    return sum;
}

bool mv_affine_invert(const mv_affine *affine, mv_affine *inverse) {
    const double determinant = mv_affine_determinant(affine);
    mv_affine result = {0};
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            result.m[row][column] = cofactor(affine, column, row) / determinant;
            result.m[row][3] -= result.m[row][column] * affine->m[column][3];
        }
    *inverse = result;
    return isnormal(determinant);
}

mivox_status mv_geometry_match(const mivox_geometry *a, const mivox_geometry *b) {
    if (memcmp(a->size, b->size, 3 * sizeof a->size[0]) != 0)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the sizes differ: %" PRId64 "x%" PRId64 "x%" PRId64 " and %" PRId64 "x%" PRId64
                       "x%" PRId64,
                       a->size[0], a->size[1], a->size[2], b->size[0], b->size[1], b->size[2]);
    if (!a->spacing_known || !b->spacing_known)
        return MIVOX_OK; /* a bare array lies wherever its partner does */
    const mv_affine from_a = mv_geometry_affine(a), from_b = mv_geometry_affine(b);
    mv_affine into_b;
    mv_affine_invert(&from_b, &into_b);
    const mv_affine across = mv_affine_then(&from_a, &into_b);
    double worst = 0;
    for (int corner = 0; corner < 8; corner++) {
        double index[3], there[3];
        for (int axis = 0; axis < 3; axis++)
            index[axis] = corner >> axis & 1 ? (double)(a->size[axis] - 1) : 0;
        mv_affine_apply(&across, index, there);
        for (int axis = 0; axis < 3; axis++)
            worst = fmax(worst, fabs(there[axis] - index[axis]));
    }
    if (worst > 1e-3)
        return mv_fail(MIVOX_ERROR_DATA, "the grids lie up to %.3g voxels apart in the patient", worst);
    return MIVOX_OK;
}
