#ifndef MV_SURFACE_SURFACE_H
#define MV_SURFACE_SURFACE_H

#include <mivox/surface.h>

#include "engine/job.h"

struct mivox_points {
    int64_t count;
    mv_buffer buffer; /* three f32 for each */
};

struct mivox_surface {
    mivox_points *vertices;
    int64_t triangle_count;
    mv_buffer corners;  /* three u32 for each */
    bool counts_voxels; /* and not millimetres, as its image had no spacing */
};

/* These have no content yet, on the host or on a device. */
mivox_status mv_points_new(int64_t count, mivox_points **points);
mivox_status mv_surface_new(int64_t vertex_count, int64_t triangle_count, bool counts_voxels,
                            mivox_surface **surface);

/* The three rows of an affine map, as kernels take them. */
void mv_affine_floats(const mv_affine *affine, f32 rows[12]);
/* Refuses a volume that a series does not have. */
mivox_status mv_check_volume(const mivox_image *image, int64_t volume);

/* Rounds of Taubin's smoothing, in place. The surface must be closed. */
mivox_status mv_smooth(mv_scope *scope, mv_array vertices, int64_t vertex_count, mv_array corners,
                       int64_t triangle_count, int64_t rounds);

/* The triangles of each of a cube's 256 cases: see cubes.h. */
const u8 *mv_cube_cases(void);

#endif
