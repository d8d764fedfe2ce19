#ifndef MV_CORE_GEOMETRY_H
#define MV_CORE_GEOMETRY_H

#include <stdbool.h>

#include <mivox/image.h>

/* Kernels index an axis with 32 bits, and leave room for windows that reach beyond it. */
#define MV_MAX_AXIS ((int64_t)1 << 28)
#define MV_MAX_VOXELS ((int64_t)1 << 40)

/* A unit grid at the origin, with unknown spacing. */
mivox_geometry mv_geometry(int dimensions, int64_t nx, int64_t ny, int64_t nz);
/* Refuses sizes beyond the limits, spacing that is not positive, and axes that span no volume. */
mivox_status mv_geometry_check(const mivox_geometry *geometry);

/* The voxels in one volume, and in all of them. */
int64_t mv_volume_voxels(const mivox_geometry *geometry);
int64_t mv_total_voxels(const mivox_geometry *geometry);

/* Whether two axes, each longer than a voxel, are not at right angles, as in a CT with a tilted gantry. */
bool mv_axes_are_sheared(const mivox_geometry *geometry, int one, int other);
bool mv_is_sheared(const mivox_geometry *geometry);
/* Refuses a grid along whose axes distances cannot be taken one by one. */
mivox_status mv_check_upright(const mivox_geometry *geometry);

/* An affine map as three rows: y = m[.][0..2] * x + m[.][3]. */
typedef struct mv_affine {
    double m[3][4];
} mv_affine;

/* From voxel indices to LPS millimetres. */
mv_affine mv_geometry_affine(const mivox_geometry *geometry);
/* Sets spacing, origin and direction from such a map. Shear is kept. */
void mv_geometry_set_affine(mivox_geometry *geometry, const mv_affine *affine);
void mv_affine_apply(const mv_affine *affine, const double point[3], double result[3]);
/* The map that applies `first` and then `second`. */
mv_affine mv_affine_then(const mv_affine *first, const mv_affine *second);
/* False if the map flattens space. */
bool mv_affine_invert(const mv_affine *affine, mv_affine *inverse);
double mv_affine_determinant(const mv_affine *affine);

/* Refuses two grids that differ in size, or anywhere by more than 1e-3 of a voxel. */
mivox_status mv_geometry_match(const mivox_geometry *a, const mivox_geometry *b);

#endif
