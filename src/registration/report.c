/* report.html: the two images in two colours, before and after. */
#include <math.h>

#include "registration/algebra.h"
#include "registration/registration.h"
#include "render/report.h"
#include "render/scene.h"

enum { FIXED_COLOUR = 0xFF00FF, MOVING_COLOUR = 0x00FF00, GAP = 6 };

/* The fixed image's three planes, through which every picture is cut. */
typedef struct cutter {
    mivox_context *context;
    mv_scan scans[2];
    mv_scene scene;
    mivox_image *fixed[3];
    int width, height;
} cutter;

static mivox_status cut(const cutter *self, mivox_image *image, int panel, mivox_image **plane) {
    const mv_section *section = &self->scene.panels[panel];
    mv_affine place = section->to_viewer;
    for (int row = 0; row < 3; row++)
        place.m[row][2] = row == section->normal;
    place = mv_affine_then(&place, &self->scene.frame);
    mivox_geometry geometry = mv_geometry(3, section->width, section->height, 1);
    mv_geometry_set_affine(&geometry, &place);
    geometry.spacing_known = image->geometry.spacing_known;
    mivox_image *like;
    MV_TRY(mv_image_new(MIVOX_F32, &geometry, &like));
    const mivox_status status = mv_move_image(self->context, image, like, NULL, "1", plane);
    mivox_image_release(like);
    return status ? status : mivox_image_voxels(*plane, &(const void *){NULL});
}

static int level_of(double value, const mv_scan *scan) {
    const double share = (value - scan->low) / (scan->high - scan->low);
    return share > 0 ? (int)(255 * (share < 1 ? share : 1)) : 0;
}

/* With `scale`, it shows the logarithm of `other` alone, where the fixed image has content. */
static mivox_status draw(const cutter *self, mivox_image *other, const mv_scale *scale, mv_canvas *canvas) {
    MV_TRY(mv_canvas_create(canvas, self->width, self->height, MV_BLACK));
    for (int panel = 0, left = 0; panel < self->scene.panel_count;
         left += self->scene.panels[panel++].width + GAP) {
        const int width = self->scene.panels[panel].width, height = self->scene.panels[panel].height;
        mivox_image *plane = NULL;
        const mivox_image *fixed = self->fixed[panel];
        const mivox_status status = cut(self, other, panel, &plane);
        for (int i = 0; !status && i < width * height; i++) {
            const double own = mv_voxel_load(fixed->type, fixed->buffer.host, i),
                         theirs = mv_voxel_load(plane->type, plane->buffer.host, i);
            const mv_colour colour = !scale ? (mv_colour)(level_of(own, &self->scans[MV_FIXED]) * 0x10001 +
                                                          level_of(theirs, &self->scans[MV_MOVING]) * 0x100)
                                     : own > self->scans[MV_FIXED].floor && theirs > 0
                                         ? mv_scale_colour(scale, log2(theirs))
                                         : MV_BLACK;
            u8 *pixel = canvas->pixels +
                        3 * ((size_t)((self->height - height) / 2 + i / width) * (size_t)self->width +
                             (size_t)(left + i % width));
            for (int channel = 0; channel < 3; channel++)
                pixel[channel] = (u8)(colour >> (16 - 8 * channel));
        }
        mivox_image_release(plane);
        MV_TRY(status);
    }
    return MIVOX_OK;
}

static void add_picture(mv_report *report, const cutter *self, mivox_image *other, const mv_scale *scale,
                        const char *caption) {
    mv_canvas canvas = {0};
    if (mv_report_check(report, draw(self, other, scale, &canvas)))
        mv_report_picture(report, &canvas, scale, caption);
    mv_canvas_destroy(&canvas);
}

static mivox_status open_cutter(cutter *self, const mivox_registration *registration) {
    for (int image = 0; image < 2; image++)
        MV_TRY(mv_scan_survey(&self->scans[image], registration->images[image], NULL, "reported"));
    mivox_options *options;
    MV_TRY(mivox_options_create(&options));
    mivox_status status = mivox_options_set(options, "panel-size", "360");
    if (!status)
        status = mv_scene_build(self->context, registration->images[MV_FIXED], options, &self->scene);
    mivox_options_destroy(options);
    for (int i = 0; !status && i < self->scene.panel_count; i++) {
        self->width += self->scene.panels[i].width + (i ? GAP : 0);
        self->height = (int)mv_max(self->height, self->scene.panels[i].height);
        status = cut(self, registration->images[MV_FIXED], i, &self->fixed[i]);
    }
    return status;
}

mivox_status mv_write_registration_report(mivox_context *context, const mivox_registration *registration,
                                          mivox_image *moved, const char *title, const char *path) {
    mv_report report;
    mv_report_begin(&report, "Registration", title);
    mv_report_fact(&report, "Model", "%s", mv_model_names[registration->model]);
    mv_report_fact(&report, "Turned by", "%.1f°", mv_turn_degrees(&registration->linear));
    mv_report_fact(&report, "Shifted by", "%.1f %s", mv_shift_mm(registration),
                   moved->geometry.spacing_known ? "mm" : "voxels");
    if (registration->model != MV_RIGID)
        mv_report_fact(&report, "Volume ratio", "%.2f", mv_affine_determinant(&registration->linear));
    mv_report_fact(&report, "Overlap", "%.0f%%", 100 * registration->fit.overlap);
    mv_report_fact(&report, "Edges' agreement", "%.2f", registration->fit.agreement);
    cutter self = {.context = context};
    if (mv_report_check(&report, open_cutter(&self, registration))) {
        mv_report_section(&report, "Before and after");
        mv_report_key(&report, FIXED_COLOUR, "Fixed");
        mv_report_key(&report, MOVING_COLOUR, "Moving");
        mv_report_text(
            &report,
            "Where the two match, each edge shows once. With the same contrast they then add up to grey.");
        add_picture(&report, &self, registration->images[MV_MOVING], NULL,
                    "Before: where the files' headers put them");
        add_picture(&report, &self, moved, NULL, "After");
    }
    if (registration->warp && !report.status) {
        mv_report_section(&report, "The warp");
        mv_report_fact(&report, "SD of the log Jacobian", "%.2f", registration->log_jacobian_sd);
        mv_report_fact(&report, "Folded voxels", "%.3g%%", 100 * registration->folded_share);
        if (moved->geometry.spacing_known)
            mv_report_fact(&report, "Mean error of the inverse", "%.3f mm", registration->inverse_error_mm);
        add_picture(&report, &self, registration->jacobian,
                    &(mv_scale){MV_MAP_DIVERGING, -1.5, 1.5, "log₂ of the Jacobian"},
                    "The Jacobian: at 1, a part is twice as large in the moving image");
    }
    for (int i = 0; i < 3; i++)
        mivox_image_release(self.fixed[i]);
    return mv_report_save(&report, path);
}
