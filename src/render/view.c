/* Draws a scene: its panels, their letters, and a footer with the scales. */
#include "render/view.h"

#include <math.h>

#include <mivox/view.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "render/legend.h"
#include "render/orientation.h"
#include "render/plot.h"
#include "render/scene.h"

enum { MARGIN = 26, TITLE_HEIGHT = 26, FOOTER_HEIGHT = 30, BAR_WIDTH = 110, LEAST_WIDTH = 440 };
enum { BACKGROUND = 0x14171C, PALE = 0xC9CFD8, AMBER = 0xF2C14E };

/* Values are kept panel after panel. */
typedef struct drawing {
    const mivox_context *context;
    const mv_scene *scene;
    mv_canvas *canvas;
    int64_t pixels; /* of one row of panels */
    f32 *values, *overlay;
    mv_scale scale, overlay_scale;
    mv_legend legend;
} drawing;

/* Either output may be NULL. */
static mivox_status cut_panels(const drawing *work, const mv_placed_volume *volume, mv_projection projection,
                               f32 *nearest, f32 *smooth) {
    const mv_scene *scene = work->scene;
    mivox_status status = MIVOX_OK;
    size_t start = 0;
    for (const mv_section *panel = scene->panels; !status && panel < scene->panels + scene->panel_count;
         panel++) {
        mv_placed_volume source = *volume;
        if (projection)
            status = mv_volume_project(work->context, volume, panel->normal, projection, &source);
        if (!status && nearest)
            status = mv_volume_cut(work->context, &source, panel, false, nearest + start);
        if (!status && smooth)
            status = mv_volume_cut(work->context, &source, panel, true, smooth + start);
        if (projection)
            mv_free((void *)source.voxels);
        start += (size_t)panel->width * panel->height;
    }
    return status;
}

/* Leaves the values to show in `shown`, and fits the window to the voxels' own values. */
static mivox_status cut_and_fit(const drawing *work, const mv_placed_volume *volume, mv_projection projection,
                                bool interpolate, const mv_grey_window *window, mv_scale *scale, f32 *shown) {
    const bool fitted = window && (window->ends[0].percent || window->ends[1].percent);
    f32 *exact = !interpolate ? shown : fitted ? work->values + 2 * work->pixels : NULL;
    MV_TRY(cut_panels(work, volume, projection, exact, interpolate ? shown : NULL));
    return window ? mv_window_fit(window, exact, fitted ? work->pixels : 0, scale) : MIVOX_OK;
}

static bool on_rim(const f32 *label, const mv_section *panel, int x, int y) {
    return (x > 0 && label[-1] != *label) || (x + 1 < panel->width && label[1] != *label) ||
           (y > 0 && label[-panel->width] != *label) ||
           (y + 1 < panel->height && label[panel->width] != *label);
}

static double overlay_opacity(const drawing *work, const mv_section *panel, const f32 *value, int x, int y) {
    const mv_scene *scene = work->scene;
    const mv_scale *scale = &work->overlay_scale;
    if (isnan(*value))
        return 0;
    if (scene->overlay_style == MV_OVERLAY_HEAT) /* a weak signal fades out, and leaves the anatomy clear */
        return scene->opacity * fmin(1, 4 * fabs(mv_heat_strength(scale, *value)));
    if (fabsf(*value) < 0.5f)
        return 0;
    if (on_rim(value, panel, x, y))
        return scene->overlay_style == MV_OVERLAY_OUTLINE ? 1 : fmin(1, 2 * scene->opacity);
    return scene->overlay_style == MV_OVERLAY_OUTLINE ? 0 : scene->opacity;
}

static mv_colour overlay_colour(const drawing *work, double value) {
    return work->scene->overlay_style == MV_OVERLAY_HEAT
               ? mv_scale_colour(&work->overlay_scale, value)
               : mv_colour_of_label(work->scene->partners[1], value);
}

static mivox_status paint_panel(const drawing *work, const mv_section *panel, size_t start, int left,
                                int top) {
    for (int y = 0; y < panel->height; y++) {
        MV_TRY(mv_check_cancelled(work->context));
        for (int x = 0; x < panel->width; x++) {
            const size_t i = start + (size_t)y * panel->width + x;
            mv_colour colour =
                isnan(work->values[i]) ? MV_BLACK : mv_scale_colour(&work->scale, work->values[i]);
            const double opacity = work->overlay ? overlay_opacity(work, panel, &work->overlay[i], x, y) : 0;
            if (work->overlay && opacity > 0)
                colour = mv_colour_mix(colour, overlay_colour(work, work->overlay[i]), opacity);
            mv_canvas_blend(work->canvas, left + x, top + y, colour, 1);
        }
    }
    return MIVOX_OK;
}

static void letter_panel(const drawing *work, const mv_section *panel, int left, int top) {
    const mv_affine to_patient = mv_affine_then(&panel->to_viewer, &work->scene->frame);
    for (int side = 0; side < 4; side++) {
        const int vertical = side / 2, sign = side % 2 ? 1 : -1;
        double vector[3], place[2] = {left + panel->width / 2.0, top + panel->height / 2.0};
        for (int row = 0; row < 3; row++)
            vector[row] = sign * to_patient.m[row][vertical] / work->scene->pixel;
        place[vertical] += sign * ((vertical ? panel->height : panel->width) / 2.0 + 12);
        char letters[4];
        mv_canvas_text(work->canvas, place[0], place[1],
                       &(mv_lettering){.height = 12, .colour = AMBER, .anchor = 0.5}, "%s",
                       mv_direction_letters(letters, vector));
    }
}

/* Gives the left edge of the space that it took. */
static int draw_colour_bar(mv_canvas *canvas, const mv_scale *scale, int right, int y) {
    const int left = right - 56 - BAR_WIDTH;
    mv_canvas_fill(canvas, left - 1, y - 6, BAR_WIDTH + 2, 12, 0x596170);
    for (int x = 0; x < BAR_WIDTH; x++)
        mv_canvas_fill(canvas, left + x, y - 5, 1, 10,
                       mv_scale_colour(scale, scale->low + (scale->high - scale->low) * x / (BAR_WIDTH - 1)));
    for (int end = 0; end < 2; end++) {
        const double value = end ? scale->high : scale->low;
        mv_canvas_text(canvas, end ? left + BAR_WIDTH + 7 : left - 8, y,
                       &(mv_lettering){.height = 9, .colour = PALE, .anchor = !end},
                       fabs(value) >= 100 && fabs(value) < 1e6 ? "%.0f" : "%.3g", value + 0.0);
    }
    return left - 80;
}

static bool shows_heat(const mv_scene *scene) {
    return scene->overlay.voxels && scene->overlay_style == MV_OVERLAY_HEAT;
}

static void draw_footer(const drawing *work) {
    mv_canvas *canvas = work->canvas;
    const int y = canvas->height - FOOTER_HEIGHT / 2 - 2;
    int right = canvas->width - MARGIN;
    if (work->scale.map != MV_MAP_LABELS)
        right = draw_colour_bar(canvas, &work->scale, right, y);
    if (shows_heat(work->scene))
        draw_colour_bar(canvas, &work->overlay_scale, right, y);
    if (!work->scene->measured)
        return;
    const double length = mv_round_step(36 * work->scene->pixel);
    const int pixels = (int)round(length / work->scene->pixel);
    mv_canvas_fill(canvas, MARGIN, y - 1, pixels, 3, PALE);
    mv_canvas_text(canvas, MARGIN + pixels + 8, y, &(mv_lettering){.height = 9, .colour = PALE}, "%g mm",
                   length);
}

/* From the least value to the greatest, and always through 0. */
static mv_scale span_values(const f32 *values, int64_t count) {
    mv_scale scale = {.map = MV_MAP_HEAT};
    for (int64_t i = 0; i < count; i++)
        if (isfinite(values[i])) {
            scale.low = fmin(scale.low, values[i]);
            scale.high = fmax(scale.high, values[i]);
        }
    scale.high += scale.high == scale.low;
    return scale;
}

static mivox_status cut_overlay(drawing *work) {
    const mv_scene *scene = work->scene;
    const mv_projection projection = scene->projection ? scene->overlay_peak : MV_PROJECT_NONE;
    f32 *shown = work->overlay = work->values + work->pixels;
    if (!shows_heat(scene)) {
        MV_TRY(cut_panels(work, &scene->overlay, projection, shown, NULL));
        if (!scene->bare)
            mv_legend_gather(&work->legend, scene->partners[1], shown, work->pixels);
        return MIVOX_OK;
    }
    work->overlay_scale.map = MV_MAP_HEAT;
    if (scene->overlay_window_given)
        return cut_and_fit(work, &scene->overlay, projection, scene->interpolate, &scene->overlay_window,
                           &work->overlay_scale, shown);
    f32 *exact = scene->interpolate ? shown + work->pixels : shown;
    MV_TRY(cut_panels(work, &scene->overlay, projection, exact, scene->interpolate ? shown : NULL));
    work->overlay_scale = span_values(exact, work->pixels);
    return MIVOX_OK;
}

static mivox_status draw(drawing *work) {
    const mv_scene *scene = work->scene;
    const int margin = scene->bare ? 0 : MARGIN;
    const int title = !scene->bare && (scene->titles[0] || scene->titles[1]) ? TITLE_HEIGHT : 0;
    int row_width = 0, tallest = 0;
    for (int i = 0; i < scene->panel_count; i++) {
        row_width += scene->panels[i].width + 2 * margin;
        tallest = (int)mv_max(tallest, scene->panels[i].height);
    }
    const int row_height = title + tallest + 2 * margin;
    const int width = scene->bare ? row_width : (int)mv_max(row_width, LEAST_WIDTH + shows_heat(scene) * 250);
    if (scene->overlay.voxels)
        MV_TRY(cut_overlay(work));
    const int legend_height = mv_legend_height(&work->legend, width - 2 * MARGIN);
    MV_TRY(mv_canvas_create(work->canvas, width,
                            scene->row_count * row_height + legend_height + (scene->bare ? 0 : FOOTER_HEIGHT),
                            scene->bare ? MV_BLACK : BACKGROUND));
    for (int row = 0; row < scene->row_count; row++) {
        MV_TRY(cut_and_fit(work, &scene->rows[row], scene->projection, scene->interpolate,
                           row ? NULL : &scene->window, &work->scale, work->values));
        if (title && scene->titles[row])
            mv_canvas_text(work->canvas, MARGIN, row * row_height + 18,
                           &(mv_lettering){.height = 12, .colour = PALE}, "%s", scene->titles[row]);
        int left = (width - row_width) / 2 + margin;
        size_t start = 0;
        for (const mv_section *panel = scene->panels; panel < scene->panels + scene->panel_count; panel++) {
            const int top = row * row_height + title + margin + (tallest - panel->height) / 2;
            MV_TRY(paint_panel(work, panel, start, left, top));
            if (scene->oriented && !scene->bare)
                letter_panel(work, panel, left, top);
            left += panel->width + 2 * margin;
            start += (size_t)panel->width * panel->height;
        }
    }
    mv_legend_draw(&work->legend, work->canvas, MARGIN, scene->row_count * row_height, width - 2 * MARGIN,
                   PALE);
    if (!scene->bare)
        draw_footer(work);
    return MIVOX_OK;
}

static mivox_status draw_scene(const mivox_context *context, const mv_scene *scene, mv_canvas *canvas) {
    drawing work = {.context = context, .scene = scene, .canvas = canvas, .scale = {.map = scene->colours}};
    for (int i = 0; i < scene->panel_count; i++)
        work.pixels += (int64_t)scene->panels[i].width * scene->panels[i].height;
    work.values = mv_alloc(3 * (size_t)work.pixels * sizeof(f32)); /* the image, the overlay, and scratch */
    const mivox_status status = work.values ? draw(&work) : MIVOX_ERROR_MEMORY;
    mv_free(work.values);
    return status;
}

mivox_status mv_view(const mivox_context *context, mivox_image *image, const mivox_options *options,
                     mv_canvas *canvas) {
    *canvas = (mv_canvas){0};
    mv_scene scene;
    mivox_status status = mv_scene_build(context, image, options, &scene);
    if (!status)
        status = draw_scene(context, &scene, canvas);
    mv_scene_discard(&scene);
    if (status)
        mv_canvas_destroy(canvas);
    return status;
}

mivox_status mivox_view(mivox_context *context, mivox_image *image, const mivox_options *options, void **png,
                        size_t *png_size) {
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    MV_REQUIRE(png);
    MV_REQUIRE(png_size);
    mv_canvas canvas;
    MV_TRY(mv_view(context, image, options, &canvas));
    mv_text bytes = {0};
    const mivox_status status = mv_canvas_png(&canvas, &bytes);
    mv_canvas_destroy(&canvas);
    if (status)
        mv_text_discard(&bytes);
    *png = bytes.data;
    *png_size = bytes.length;
    return status;
}
