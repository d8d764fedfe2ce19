/* Cutting and projecting one volume into a rectangle of values. */
#ifndef MV_RENDER_SECTION_H
#define MV_RENDER_SECTION_H

#include "core/context.h"
#include "core/geometry.h"
#include "core/types.h"

typedef struct mv_placed_volume {
    mivox_type type;
    const void *voxels;
    int64_t size[3];
    mv_affine to_index; /* from the viewer's space */
} mv_placed_volume;

/* Pixels in a plane of the viewer's space. */
typedef struct mv_section {
    int width, height;
    int normal;          /* the axis that the viewer looks along */
    mv_affine to_viewer; /* from column, row and 0 */
} mv_section;

typedef enum mv_projection {
    MV_PROJECT_NONE,
    MV_PROJECT_MAX,
    MV_PROJECT_MEAN,
    MV_PROJECT_MIN,
    MV_PROJECT_STRONGEST /* the farthest from 0 */
} mv_projection;

/* Flattens the volume along its axis nearest to the viewer's axis `normal`, passing over NaN.
 * Free the result's voxels with mv_free. */
mivox_status mv_volume_project(const mivox_context *context, const mv_placed_volume *volume, int normal,
                               mv_projection projection, mv_placed_volume *flat);

/* Fills width * height values, with NaN outside the volume. */
mivox_status mv_volume_cut(const mivox_context *context, const mv_placed_volume *volume,
                           const mv_section *section, bool interpolate, f32 *values);

/* The voxel to cut through: the one that the projection `peak` would keep, or with none, where the fullest
 * slice along each axis meets the others. Nothing is found if all voxels are zero. */
mivox_status mv_volume_focus(const mv_placed_volume *volume, mv_projection peak, double index[3],
                             bool *found);

#endif
