#include "render/scene.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "core/content.h"
#include "core/contours.h"
#include "core/lattice.h"
#include "core/numbers.h"
#include "core/segments.h"
#include "core/text.h"
#include "render/orientation.h"

enum { USUAL_SIDE = 512, LARGEST_DEFAULT_SIDE = 1536, LARGEST_SIDE = 4096 };
enum {
    PLANE,
    PROJECTION,
    AT,
    SPACE,
    VOXEL,
    VOLUME,
    WINDOW,
    COLOURS,
    OVERLAY,
    OVERLAY_STYLE,
    OVERLAY_WINDOW,
    OPACITY,
    COMPARE,
    PANEL_SIZE,
    NEAREST,
    BARE,
    TITLE,
    COMPARE_TITLE,
    PARAM_COUNT
};

/* A plane's index is the axis that it is seen along. */
static const char *const planes[] = {"sagittal", "coronal", "axial", "all", NULL};
static const char *const projections[] = {"none", "max", "mean", "min", NULL};
static const char *const spaces[] = {"lps", "ras", NULL};
static const char *const styles[] = {"auto", "labels", "outline", "heat", NULL};

static const mv_param params[PARAM_COUNT + 1] = {
    [PLANE] = {.name = "plane", .kind = MV_PARAM_CHOICE, .choices = planes, .fallback = "all"},
    [PROJECTION] = {.name = "projection", .kind = MV_PARAM_CHOICE, .choices = projections},
    [AT] = {.name = "at", .kind = MV_PARAM_TEXT},
    [SPACE] = {.name = "space", .kind = MV_PARAM_CHOICE, .choices = spaces},
    [VOXEL] = {.name = "voxel", .kind = MV_PARAM_TEXT},
    [VOLUME] = {.name = "volume", .kind = MV_PARAM_INTEGER, .high = INFINITY},
    [WINDOW] = {.name = "window", .kind = MV_PARAM_TEXT, .fallback = "auto"},
    [COLOURS] = {.name = "colours", .kind = MV_PARAM_CHOICE, .choices = mv_colour_map_names},
    [OVERLAY] = {.name = "overlay", .kind = MV_PARAM_IMAGE},
    [OVERLAY_STYLE] = {.name = "overlay-style", .kind = MV_PARAM_CHOICE, .choices = styles},
    [OVERLAY_WINDOW] = {.name = "overlay-window", .kind = MV_PARAM_TEXT, .fallback = "0,100%"},
    [OPACITY] = {.name = "opacity", .kind = MV_PARAM_NUMBER, .high = 1},
    [COMPARE] = {.name = "compare", .kind = MV_PARAM_IMAGE},
    [PANEL_SIZE] = {.name = "panel-size", .kind = MV_PARAM_INTEGER, .low = 1, .high = LARGEST_SIDE},
    [NEAREST] = {.name = "nearest", .kind = MV_PARAM_FLAG},
    [BARE] = {.name = "bare", .kind = MV_PARAM_FLAG},
    [TITLE] = {.name = "title", .kind = MV_PARAM_TEXT},
    [COMPARE_TITLE] = {.name = "compare-title", .kind = MV_PARAM_TEXT},
};

/* The box around a volume, in the viewer's space. */
static void find_bounds(const mv_placed_volume *volume, double low[3], double high[3]) {
    mv_affine to_viewer;
    mv_affine_invert(&volume->to_index, &to_viewer);
    for (int row = 0; row < 3; row++) {
        low[row] = high[row] = to_viewer.m[row][3];
        for (int axis = 0; axis < 3; axis++) {
            const double step = to_viewer.m[row][axis], last = (double)volume->size[axis] - 0.5;
            low[row] += fmin(-0.5 * step, last * step);
            high[row] += fmax(-0.5 * step, last * step);
        }
    }
}

static mivox_status place(const mv_scene *scene, mivox_image *image, const mivox_geometry *geometry,
                          int64_t number, mv_placed_volume *volume) {
    if (number >= image->geometry.size[3])
        return mv_fail(MIVOX_ERROR_ARGUMENT, "there is no volume %" PRId64 ": the last is %" PRId64, number,
                       image->geometry.size[3] - 1);
    const void *voxels;
    MV_TRY(mivox_image_voxels(image, &voxels));
    volume->type = image->type;
    volume->voxels =
        (const char *)voxels + (size_t)(number * mv_volume_voxels(geometry)) * mivox_type_size(image->type);
    memcpy(volume->size, geometry->size, sizeof volume->size);
    const mv_affine to_patient = mv_geometry_affine(geometry);
    mv_affine from_patient;
    if (!mv_affine_invert(&to_patient, &from_patient))
        return mv_fail(MIVOX_ERROR_DATA, "the spacing is too extreme to draw");
    volume->to_index = mv_affine_then(&scene->frame, &from_patient);
    return MIVOX_OK;
}

/* A projection runs along each image's own axes, so those must be the first image's. */
static bool runs_alongside(const mv_placed_volume *a, const mv_placed_volume *b) {
    mv_affine to_viewer;
    mv_affine_invert(&a->to_index, &to_viewer);
    const mv_affine across = mv_affine_then(&to_viewer, &b->to_index);
    for (int axis = 0; axis < 3; axis++) {
        const double x = fabs(across.m[0][axis]), y = fabs(across.m[1][axis]), z = fabs(across.m[2][axis]);
        if (x + y + z > 1.001 * fmax(x, fmax(y, z)))
            return false;
    }
    return true;
}

/* An image is drawn from its own grid, wherever that lies. Contours, and frames with no step, have none. */
static mivox_status take_partner(const mivox_context *context, const mivox_image *first, mivox_image *given,
                                 mivox_image **partner) {
    if (!given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give the image itself, with mivox_options_set_image");
    if (mv_has_contours(given))
        MV_TRY(mv_image_on_grid(context, given, &first->geometry, partner));
    else if (!mivox_image_property(given, "slice-step") ||
             mv_image_on_grid(context, given, &first->geometry, partner))
        *partner = mivox_image_retain(given);
    return mv_has_layers(first) ? MIVOX_OK : mv_merge_layers(partner);
}

static mivox_status place_partner(const mv_scene *scene, const mivox_image *first, const mv_value *values,
                                  mivox_image *image, mv_placed_volume *volume) {
    const bool placed = image->geometry.spacing_known && first->geometry.spacing_known;
    if (!placed)
        MV_TRY(mv_geometry_match(&first->geometry, &image->geometry));
    MV_TRY(place(scene, image, placed ? &image->geometry : &first->geometry,
                 image->geometry.size[3] > 1 ? values[VOLUME].integer : 0, volume));
    double low[2][3], high[2][3];
    find_bounds(&scene->rows[0], low[0], high[0]);
    find_bounds(volume, low[1], high[1]);
    for (int axis = 0; axis < 3; axis++)
        if (low[0][axis] >= high[1][axis] || low[1][axis] >= high[0][axis])
            return mv_fail(MIVOX_ERROR_DATA, "it lies wholly outside the image: compare their origins");
    if (scene->projection && !runs_alongside(&scene->rows[0], volume))
        return mv_fail(MIVOX_ERROR_DATA,
                       "a projection needs its axes parallel to the image's: resample it first");
    return MIVOX_OK;
}

static mivox_status choose_style(mv_scene *scene) {
    const mv_value *ends = scene->overlay_window.ends;
    if (scene->overlay_style == MV_OVERLAY_AUTO) {
        const mv_layout layout = mv_layout_of(scene->partners[1]);
        bool holds_labels = false;
        if (!scene->overlay_window_given)
            MV_TRY(mv_holds_labels(&layout, &holds_labels));
        scene->overlay_style = holds_labels ? MV_OVERLAY_LABELS : MV_OVERLAY_HEAT;
    }
    const bool hides_negatives = scene->overlay_window_given && ends[0].number >= 0;
    scene->overlay_peak = scene->overlay_style != MV_OVERLAY_HEAT || hides_negatives ? MV_PROJECT_MAX
                          : ends[1].number <= 0                                      ? MV_PROJECT_MIN
                                                                                     : MV_PROJECT_STRONGEST;
    return MIVOX_OK;
}

static mivox_status place_images(const mivox_context *context, mv_scene *scene, mivox_image *image,
                                 const mv_value *values) {
    MV_TRY(place(scene, image, &image->geometry, values[VOLUME].integer, &scene->rows[0]));
    const int partners[] = {COMPARE, OVERLAY};
    for (int i = 0; i < 2; i++) {
        if (!values[partners[i]].given)
            continue;
        mivox_status status = take_partner(context, image, values[partners[i]].image, &scene->partners[i]);
        if (!status)
            status = place_partner(scene, image, values, scene->partners[i],
                                   i ? &scene->overlay : &scene->rows[1]);
        if (status)
            return mv_fail_within(status, "%s", params[partners[i]].name);
    }
    if (scene->overlay.voxels)
        MV_TRY(choose_style(scene));
    const double usual_opacity = scene->overlay_style == MV_OVERLAY_HEAT ? 0.85 : 0.4;
    scene->opacity = values[OPACITY].given ? values[OPACITY].number : usual_opacity;
    return MIVOX_OK;
}

static mivox_status parse_point(const mv_value *values, int which, double point[3]) {
    const char *rest = values[which].text;
    for (int axis = 0; axis < 3; axis++) {
        char *end;
        point[axis] = mv_strtod(rest, &end);
        if (end == rest || *end != (axis < 2 ? ',' : '\0') || !isfinite(point[axis]))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s must be three numbers, such as 10,20,30, not '%s'",
                           params[which].name, values[which].text);
        rest = end + 1;
    }
    return MIVOX_OK;
}

/* The voxel of the image that the planes pass through. */
static mivox_status choose_voxel(const mv_scene *scene, const mivox_geometry *geometry,
                                 const mv_value *values, double index[3]) {
    const int named = values[AT].given ? AT : VOXEL;
    if (values[AT].given && values[VOXEL].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give at or voxel, not both");
    bool found = values[named].given;
    mv_affine back;
    if (found)
        MV_TRY(parse_point(values, named, index));
    else if (scene->overlay.voxels && !scene->projection)
        MV_TRY(mv_volume_focus(
            &scene->overlay, scene->overlay_style == MV_OVERLAY_HEAT ? scene->overlay_peak : MV_PROJECT_NONE,
            index, &found));
    if (found && !values[VOXEL].given) {
        for (int axis = 0; axis < 2 && values[AT].given && values[SPACE].integer; axis++)
            index[axis] = -index[axis];
        mv_affine_invert(values[AT].given ? &scene->frame : &scene->overlay.to_index, &back);
        mv_affine_apply(&back, index, index);
        mv_affine_apply(&scene->rows[0].to_index, index, index);
    }
    for (int axis = 0; axis < 3; axis++) {
        const double last = (double)geometry->size[axis] - 1;
        const double wanted = found ? round(index[axis]) : floor((last + 1) / 2);
        index[axis] = fmin(fmax(wanted, 0), last);
        if (values[named].given && index[axis] != wanted)
            return mv_fail(MIVOX_ERROR_ARGUMENT,
                           "%s %s is outside the image: along %c it is voxel %.0f of 0 to %.0f",
                           params[named].name, values[named].text, "xyz"[axis], wanted, last);
    }
    return MIVOX_OK;
}

/* Sets the panels' normals. An image that is one voxel thick has only its own plane by default. */
static void choose_planes(mv_scene *scene, const mivox_geometry *geometry, int plane) {
    int image_axis[3];
    mv_nearest_axes(geometry, image_axis);
    for (int axis = 2; axis >= 0; axis--)
        for (int normal = 0; normal < 3 && plane == 3; normal++)
            if (image_axis[normal] == axis && geometry->size[axis] == 1)
                plane = normal;
    scene->panel_count = plane == 3 ? 3 : 1;
    for (int i = 0; i < scene->panel_count; i++)
        scene->panels[i].normal = plane == 3 ? 2 - i : plane;
}

/* By default a voxel's shortest side is a whole number of pixels, which avoids moire. */
static double choose_pixel(const mv_scene *scene, const mivox_geometry *geometry, const double extent[3],
                           int64_t side) {
    int image_axis[3];
    mv_nearest_axes(geometry, image_axis);
    double longest = 0, finest = INFINITY;
    for (int axis = 0; axis < 3; axis++)
        if (scene->panel_count > 1 || axis != scene->panels[0].normal) {
            longest = fmax(longest, extent[axis]);
            finest = fmin(finest, geometry->spacing[image_axis[axis]]);
        }
    if (side)
        return longest / (double)side;
    return fmax(finest / fmax(1, round(USUAL_SIDE * finest / longest)), longest / LARGEST_DEFAULT_SIDE);
}

/* As radiologists show them: the patient's left, or else back, is on the right; the head or face is up. */
static void lay_panel(mv_section *panel, double pixel, const double low[3], const double high[3],
                      const double centre[3]) {
    const int across = panel->normal == 0, down = panel->normal == 2 ? 1 : 2;
    const double downward = down == 2 ? -pixel : pixel;
    panel->width = (int)fmax(1, round((high[across] - low[across]) / pixel));
    panel->height = (int)fmax(1, round((high[down] - low[down]) / pixel));
    panel->to_viewer.m[across][0] = pixel;
    panel->to_viewer.m[across][3] = (low[across] + high[across] - pixel * (panel->width - 1)) / 2;
    panel->to_viewer.m[down][1] = downward;
    panel->to_viewer.m[down][3] = (low[down] + high[down] - downward * (panel->height - 1)) / 2;
    panel->to_viewer.m[panel->normal][3] = centre[panel->normal];
}

static mivox_status lay_panels(mv_scene *scene, const mivox_geometry *geometry, const mv_value *values) {
    double centre[3] = {0}, low[3], high[3], extent[3];
    MV_TRY(choose_voxel(scene, geometry, values, centre));
    mv_affine to_viewer;
    mv_affine_invert(&scene->rows[0].to_index, &to_viewer);
    mv_affine_apply(&to_viewer, centre, centre);
    find_bounds(&scene->rows[0], low, high);
    for (int axis = 0; axis < 3; axis++) {
        extent[axis] = high[axis] - low[axis];
        if (!isnormal(extent[axis]))
            return mv_fail(MIVOX_ERROR_DATA, "the spacing or origin is too extreme to draw");
    }
    choose_planes(scene, geometry, (int)values[PLANE].integer);
    scene->pixel = choose_pixel(scene, geometry, extent, values[PANEL_SIZE].integer);
    for (int i = 0; i < scene->panel_count; i++)
        lay_panel(&scene->panels[i], scene->pixel, low, high, centre);
    return MIVOX_OK;
}

/* Stacks of pictures and scans of the eye have a spacing, but their axes are not the patient's. */
static bool has_sides(const mivox_image *image) {
    const mivox_geometry *geometry = &image->geometry, plain = MIVOX_GEOMETRY_INIT;
    const char *modality = mivox_image_property(image, "modality");
    if (modality && (mv_same_text(modality, "OPT") || mv_same_text(modality, "OCT")))
        return false;
    bool placed = false;
    for (int i = 0; i < 9; i++)
        placed |= geometry->direction[i] != plain.direction[i] || geometry->origin[i % 3] != 0;
    return geometry->spacing_known && placed && image->meaning.space != MIVOX_SPACE_UNKNOWN;
}

mivox_status mv_scene_build(const mivox_context *context, mivox_image *image, const mivox_options *options,
                            mv_scene *scene) {
    *scene = (mv_scene){0};
    mv_value values[PARAM_COUNT];
    MV_TRY(mv_params_parse(params, options, values));
    for (int i = OVERLAY_STYLE; i <= OPACITY; i++)
        if (values[i].given && !values[OVERLAY].given)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s needs an overlay", params[i].name);
    *scene = (mv_scene){.frame = mv_upright_frame(&image->geometry),
                        .measured = image->geometry.spacing_known,
                        .oriented = has_sides(image),
                        .titles = {values[TITLE].text, values[COMPARE_TITLE].text},
                        .row_count = values[COMPARE].given ? 2 : 1,
                        .projection = (mv_projection)values[PROJECTION].integer,
                        .colours = (mv_colour_map)values[COLOURS].integer,
                        .interpolate = !values[NEAREST].integer && values[COLOURS].integer != MV_MAP_LABELS,
                        .bare = values[BARE].integer,
                        .overlay_window_given = values[OVERLAY_WINDOW].given,
                        .overlay_style = (mv_overlay_style)values[OVERLAY_STYLE].integer};
    MV_TRY(mv_window_parse(params[WINDOW].name, values[WINDOW].text, &scene->window));
    MV_TRY(mv_window_parse(params[OVERLAY_WINDOW].name, values[OVERLAY_WINDOW].text, &scene->overlay_window));
    MV_TRY(place_images(context, scene, image, values));
    return lay_panels(scene, &image->geometry, values);
}

void mv_scene_discard(mv_scene *scene) {
    for (size_t i = 0; i < MV_COUNT(scene->partners); i++)
        mivox_image_release(scene->partners[i]);
}
