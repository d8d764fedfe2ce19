/* A registration as text and as files. */
#include <mivox/io.h>

#include "core/files.h"
#include "core/json.h"
#include "core/transaction.h"
#include "io/transforms/transforms.h"
#include "registration/algebra.h"
#include "registration/registration.h"

enum { MOVED, TRANSFORM, SUMMARY, REPORT, WARP, INVERSE_WARP, JACOBIAN, ATLAS, FILE_COUNT };

const char *const mv_registration_files[] = {"moved.nii.gz",    "transform.tfm", "summary.json",
                                             "report.html",     "warp.nii.gz",   "inverse_warp.nii.gz",
                                             "jacobian.nii.gz", "atlas.nii.gz",  NULL};

double mv_shift_mm(const mivox_registration *self) {
    double shift[3];
    mv_affine_apply(&self->linear, self->centre, shift);
    for (int axis = 0; axis < 3; axis++)
        shift[axis] -= self->centre[axis];
    return sqrt(mv_dot3(shift, shift));
}

static void write_json(const mivox_registration *self, mv_text *text) {
    json_t *json = json_object(), *matrix = json_array();
    const bool in_mm = self->images[MV_FIXED]->geometry.spacing_known;
    for (int row = 0; row < 3; row++)
        mv_json_add(&matrix, NULL, mv_json_numbers(self->linear.m[row], 4, NULL));
    mv_json_add(&json, "model", json_string(mv_model_names[self->model]));
    mv_json_add(&json, "matrix", matrix);
    mv_json_add(&json, "rotation_degrees", mv_json_number(mv_turn_degrees(&self->linear)));
    mv_json_add(&json, "shift_mm", mv_json_number(in_mm ? mv_shift_mm(self) : NAN));
    mv_json_add(&json, "volume_ratio", mv_json_number(mv_affine_determinant(&self->linear)));
    mv_json_add(&json, "overlap", mv_json_number(self->fit.overlap));
    mv_json_add(&json, "mutual_information", mv_json_number(self->fit.information));
    mv_json_add(&json, "agreement", mv_json_number(self->fit.agreement));
    if (self->warp) {
        mv_json_add(&json, "folded_share", mv_json_number(self->folded_share));
        mv_json_add(&json, "log_jacobian_sd", mv_json_number(self->log_jacobian_sd));
        mv_json_add(&json, "inverse_error_mm", mv_json_number(in_mm ? self->inverse_error_mm : NAN));
    }
    mv_json_add(&json, "device", json_string(self->device));
    mv_json_add(&json, "ms", mv_json_number(ceil(self->ms)));
    mv_json_write(text, json, 17);
}

static void write_plain(const mivox_registration *self, mv_text *text) {
    mv_text_printf(text, "model        %s\nturned by    %.2f degrees\nshifted by   %.2f %s\n",
                   mv_model_names[self->model], mv_turn_degrees(&self->linear), mv_shift_mm(self),
                   self->images[MV_FIXED]->geometry.spacing_known ? "mm" : "voxels");
    if (self->model != MV_RIGID)
        mv_text_printf(text, "volume ratio %.3f\n", mv_affine_determinant(&self->linear));
    mv_text_printf(text, "overlap      %.0f%%\nagreement    %.2f\n", 100 * self->fit.overlap,
                   self->fit.agreement);
    if (self->warp)
        mv_text_printf(text,
                       "Jacobian     the SD of its logarithm is %.2f, and %.3g%% of the voxels are folded\n",
                       self->log_jacobian_sd, 100 * self->folded_share);
    mv_text_printf(text, "time         %.0f ms on %s\n", self->ms, self->device);
}

mivox_status mivox_registration_describe(const mivox_registration *registration, mivox_text_format format,
                                         char **text) {
    MV_REQUIRE(registration);
    MV_REQUIRE(text);
    mv_text built = {0};
    (format == MIVOX_JSON ? write_json : write_plain)(registration, &built);
    return mv_text_finish(&built, text);
}

static mivox_status declare(const char *folder, bool deforms, bool has_atlas) {
    const char *names[FILE_COUNT + 1] = {0};
    for (int file = 0, count = 0; file < FILE_COUNT; file++)
        if (file == ATLAS ? has_atlas : file < WARP || deforms)
            names[count++] = mv_registration_files[file];
    return mv_declare_results(folder, &(mv_results){.names = names, .possible = mv_registration_files});
}

mivox_status mivox_registration_declare(const char *folder, const mivox_options *options) {
    MV_REQUIRE(folder);
    mv_value values[MV_REGISTER_PARAM_COUNT];
    MV_TRY(mv_params_parse(mv_register_params, options, values));
    return declare(folder, values[MV_REGISTER_MODEL].integer == MV_DEFORMABLE,
                   values[MV_REGISTER_ATLAS].given);
}

static const char *path_in(char path[static MV_PATH_SIZE], const char *folder, int file) {
    mv_format(path, MV_PATH_SIZE, "%s/%s", folder, mv_registration_files[file]);
    return path;
}

static mivox_status write_atlas(mivox_context *context, const mivox_registration *self, const char *path) {
    mivox_image *atlas;
    MV_TRY(mivox_registration_image(context, self, "atlas", &atlas));
    const mivox_status status = mivox_write(context, atlas, path, NULL);
    mivox_image_release(atlas);
    return status;
}

mivox_status mv_write_registration(mivox_context *context, const mivox_registration *self, const char *folder,
                                   const char *title) {
    char path[MV_PATH_SIZE];
    mv_text summary = {0};
    MV_TRY(declare(folder, self->warp, self->atlas));
    MV_TRY(mv_write_itk_matrix(&self->linear, self->dimensions, path_in(path, folder, TRANSFORM)));
    write_json(self, &summary);
    MV_TRY(mv_text_save(&summary, path_in(path, folder, SUMMARY)));
    mivox_image *moved, *fields[] = {self->warp, self->inverse_warp, self->jacobian};
    for (int i = 0; i < 3 && self->warp; i++)
        MV_TRY(mivox_write(context, fields[i], path_in(path, folder, WARP + i), NULL));
    if (self->atlas)
        MV_TRY(write_atlas(context, self, path_in(path, folder, ATLAS)));
    MV_TRY(mivox_registration_image(context, self, "moved", &moved));
    mivox_status status = mivox_write(context, moved, path_in(path, folder, MOVED), NULL);
    if (!status)
        status = mv_write_registration_report(context, self, moved, title, path_in(path, folder, REPORT));
    mivox_image_release(moved);
    return status;
}

mivox_status mv_begin_saving(const mivox_options *options, const char **title) {
    enum { TITLE, OVERWRITE };
    static const mv_param params[] = {{.name = "title", .kind = MV_PARAM_TEXT}, MV_OVERWRITE_PARAM, {0}};
    mv_value values[MV_COUNT(params)];
    MV_TRY(mv_params_parse(params, options, values));
    *title = values[TITLE].text;
    return mv_transaction_begin(values[OVERWRITE].integer);
}

mivox_status mivox_registration_save(mivox_context *context, const mivox_registration *registration,
                                     const char *folder, const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(registration);
    MV_REQUIRE(folder);
    const char *title;
    MV_TRY(mv_begin_saving(options, &title));
    return mivox_transaction_end(mv_write_registration(context, registration, folder, title));
}
