/* What a view shows: its options checked, and its images placed in the viewer's space. That space is in
 * millimetres, and its axes lie near L, P and S but follow the image's own slices. */
#ifndef MV_RENDER_SCENE_H
#define MV_RENDER_SCENE_H

#include "render/section.h"
#include "render/window.h"

typedef enum mv_overlay_style {
    MV_OVERLAY_AUTO,
    MV_OVERLAY_LABELS,
    MV_OVERLAY_OUTLINE,
    MV_OVERLAY_HEAT
} mv_overlay_style;

typedef struct mv_scene {
    mv_affine frame; /* from the viewer's space to LPS */
    mv_section panels[3];
    int panel_count;
    double pixel;            /* mm */
    bool measured, oriented; /* whether lengths, and sides of the patient, mean anything */

    mv_placed_volume rows[2]; /* the image, and any that it is compared with */
    const char *titles[2];
    int row_count;
    mv_projection projection;
    mv_colour_map colours;
    mv_grey_window window;
    bool interpolate, bare;

    mv_placed_volume overlay; /* no voxels if there is none */
    mv_overlay_style overlay_style;
    mv_grey_window overlay_window;
    bool overlay_window_given;
    mv_projection overlay_peak; /* which of its values count most */
    double opacity;

    mivox_image *partners[2]; /* the compared image and the overlay, as they are drawn */
} mv_scene;

/* The scene borrows from the image and the options. Discard it in any case. */
mivox_status mv_scene_build(const mivox_context *context, mivox_image *image, const mivox_options *options,
                            mv_scene *scene);
void mv_scene_discard(mv_scene *scene);

#endif
