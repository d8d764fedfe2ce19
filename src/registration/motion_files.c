/* A motion correction as figures, files and a report. */
#include <stdlib.h>

#include <mivox/io.h>

#include "core/files.h"
#include "core/json.h"
#include "core/transaction.h"
#include "io/transforms/transforms.h"
#include "registration/algebra.h"
#include "registration/motion.h"
#include "registration/registration.h"
#include "render/report.h"

enum { FIGURES = MIVOX_MOTION_FIGURES, DISPLACEMENT = FIGURES - 1 };

/* Power et al. 2012 count a rotation by how far it moves the cortex, and call a frame above the limit spoilt.
 */
#define HEAD_RADIUS_MM 50
#define LARGE_STEP_MM 0.5

static void find_parameters(const mivox_motion *self, int64_t volume, double parameters[6]) {
    const mv_affine *map = &self->maps[volume];
    double middle[3];
    mv_grid_middle(&self->series->geometry, middle);
    mv_affine_apply(map, middle, parameters);
    for (int axis = 0; axis < 3; axis++)
        parameters[axis] = self->series->geometry.spacing_known ? parameters[axis] - middle[axis] : NAN;
    parameters[3] = atan2(map->m[2][1], map->m[2][2]);
    parameters[4] = asin(fmax(fmin(-map->m[2][0], 1), -1));
    parameters[5] = atan2(map->m[1][0], map->m[0][0]);
}

void mivox_motion_figures(const mivox_motion *self, int64_t volume, double figures[MIVOX_MOTION_FIGURES]) {
    double before[6];
    find_parameters(self, mv_clamp(volume, 0, self->count - 1), figures);
    find_parameters(self, mv_clamp(volume - 1, 0, self->count - 1), before);
    figures[DISPLACEMENT] = 0;
    for (int i = 0; i < 6; i++)
        figures[DISPLACEMENT] += i < 3 ? fabs(figures[i] - before[i])
                                       : HEAD_RADIUS_MM * fabs(remainder(figures[i] - before[i], 2 * M_PI));
}

typedef struct summary {
    double mean, most, large;
} summary;

static summary summarise(const mivox_motion *self) {
    summary all = {0};
    for (int64_t volume = 1; volume < self->count; volume++) {
        double figures[FIGURES];
        mivox_motion_figures(self, volume, figures);
        all.mean += figures[DISPLACEMENT] / (double)(self->count - 1);
        all.most = fmax(all.most, figures[DISPLACEMENT]);
        all.large += figures[DISPLACEMENT] > LARGE_STEP_MM;
    }
    return isnan(all.mean) ? (summary){NAN, NAN, NAN} : all;
}

mivox_status mivox_motion_describe(const mivox_motion *self, mivox_text_format format, char **text) {
    MV_REQUIRE(self);
    MV_REQUIRE(text);
    const summary all = summarise(self);
    mv_text built = {0};
    if (format == MIVOX_JSON) {
        json_t *json = json_object();
        mv_json_add(&json, "volumes", json_integer(self->count));
        mv_json_add(&json, "reference", json_integer(self->reference));
        mv_json_add(&json, "mean_framewise_displacement_mm", mv_json_number(all.mean));
        mv_json_add(&json, "largest_framewise_displacement_mm", mv_json_number(all.most));
        mv_json_add(&json, "by_mutual_information", json_integer(self->by_information));
        mv_json_add(&json, "device", json_string(self->device));
        mv_json_add(&json, "ms", mv_json_number(self->ms));
        mv_json_write(&built, json, 6);
        return mv_text_finish(&built, text);
    }
    mv_text_printf(&built, "volumes      %lld, moved onto volume %lld\n", (long long)self->count,
                   (long long)self->reference);
    if (!isnan(all.mean))
        mv_text_printf(&built, "framewise    %.2f mm on average and %.2f mm at most; %.0f above %g mm\n",
                       all.mean, all.most, all.large, LARGE_STEP_MM);
    mv_text_printf(&built, "time         %.0f ms on %s\n", self->ms, self->device);
    return mv_text_finish(&built, text);
}

static mivox_status write_table(const mivox_motion *self, const char *path) {
    mv_text text = {0};
    mv_text_printf(&text, "volume,trans_x,trans_y,trans_z,rot_x,rot_y,rot_z,framewise_displacement\n");
    for (int64_t volume = 0; volume < self->count; volume++) {
        double figures[FIGURES];
        mivox_motion_figures(self, volume, figures);
        mv_text_printf(&text, "%lld", (long long)volume);
        for (int i = 0; i < FIGURES; i++)
            if (isnan(figures[i]))
                mv_text_printf(&text, ",");
            else
                mv_text_printf(&text, ",%.6f", figures[i] + 0.0);
        mv_text_printf(&text, "\n");
    }
    return mv_text_save(&text, path);
}

static void add_plot(mv_report *report, double (*figures)[FIGURES], int64_t count, int first,
                     const char *unit, const char *caption) {
    static const char *const axes[] = {"x (to the left)", "y (to the back)", "z (to the head)"};
    mv_curve curves[3];
    for (int i = 0; i < 3; i++)
        curves[i] = (mv_curve){first == DISPLACEMENT ? NULL : axes[i],
                               .y = &figures[0][mv_min(first + i, DISPLACEMENT)], .count = count,
                               .stride = sizeof *figures};
    mv_report_plot(report,
                   &(mv_plot){curves, first == DISPLACEMENT ? 1 : 3, .x_label = "Volume", .y_label = unit},
                   caption);
}

static mivox_status write_report(const mivox_motion *self, const char *title, const char *path) {
    double(*figures)[FIGURES] = calloc((size_t)self->count, sizeof *figures);
    if (!figures)
        return mv_fail_memory();
    for (int64_t volume = 0; volume < self->count; volume++) {
        mivox_motion_figures(self, volume, figures[volume]);
        for (int i = 3; i < 6; i++)
            figures[volume][i] *= 180 / M_PI;
    }
    const summary all = summarise(self);
    mv_report report;
    mv_report_begin(&report, "Motion correction", title);
    mv_report_fact(&report, "Volumes", "%lld", (long long)self->count);
    mv_report_fact(&report, "Reference", "volume %lld", (long long)self->reference);
    if (!isnan(all.mean)) {
        mv_report_fact(&report, "Mean framewise displacement", "%.2f mm", all.mean);
        mv_report_fact(&report, "Largest", "%.2f mm", all.most);
        mv_report_fact(&report, "Volumes above 0.5 mm", "%.0f", all.large);
    }
    if (self->by_information)
        mv_report_text(&report,
                       "Matched by mutual information, being unlike the reference: %lld of the volumes.",
                       (long long)self->by_information);
    mv_report_section(&report, "Movement from the reference");
    if (!isnan(all.mean))
        add_plot(&report, figures, self->count, 0, "mm", "The shift of the image's middle");
    add_plot(&report, figures, self->count, 3, "degrees", "The rotation about each axis");
    if (!isnan(all.mean))
        add_plot(&report, figures, self->count, DISPLACEMENT, "mm",
                 "Framewise displacement: the movement since the volume before");
    free(figures);
    return mv_report_save(&report, path);
}

mivox_status mivox_motion_declare(const char *folder) {
    static const char *const names[] = {"corrected.nii.gz", "motion.csv", "report.html",
                                        "transforms/0000.tfm", NULL};
    static const char *const possible[] = {"transforms/[0-9]*.tfm", NULL};
    MV_REQUIRE(folder);
    return mv_declare_results(folder, &(mv_results){.names = names, .possible = possible});
}

static mivox_status write_files(mivox_context *context, const mivox_motion *self, const char *folder,
                                const char *title) {
    char path[MV_PATH_SIZE], name[48];
    MV_TRY(mivox_motion_declare(folder));
    for (int64_t volume = 0; volume < self->count; volume++) {
        mv_format(name, sizeof name, "transforms/%04lld.tfm", (long long)volume);
        MV_TRY(mv_join_path(path, folder, name));
        MV_TRY(mv_write_itk_matrix(&self->maps[volume], 3, path));
    }
    MV_TRY(mv_join_path(path, folder, "motion.csv"));
    MV_TRY(write_table(self, path));
    MV_TRY(mv_join_path(path, folder, "corrected.nii.gz"));
    MV_TRY(mivox_write(context, self->corrected, path, NULL));
    MV_TRY(mv_join_path(path, folder, "report.html"));
    return write_report(self, title, path);
}

mivox_status mivox_motion_save(mivox_context *context, const mivox_motion *motion, const char *folder,
                               const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(motion);
    MV_REQUIRE(folder);
    const char *title;
    MV_TRY(mv_begin_saving(options, &title));
    return mivox_transaction_end(write_files(context, motion, folder, title));
}
