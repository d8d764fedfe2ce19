/* A call's results, in memory and as files. */
#include <math.h>
#include <string.h>

#include <mivox/io.h>

#include "apps/fdot/model.h"
#include "core/files.h"
#include "core/image.h"
#include "core/memory.h"
#include "core/options.h"
#include "core/transaction.h"

enum { MOST_ROWS = 1 << 28, MOST_FILES = MV_MOST_RESULTS + 2, NAME_SIZE = 32 };

static mivox_status add(mivox_fdot *model, const char *name, const char *columns,
                        const mivox_geometry *geometry, void **voxels) {
    mv_fdot_result *result = &model->findings.results[model->findings.result_count++];
    *result = (mv_fdot_result){name, columns, NULL};
    *voxels = NULL;
    if (!mv_total_voxels(geometry))
        return MIVOX_OK;
    MV_TRY(mivox_image_create(columns ? MIVOX_F64 : MIVOX_F32, geometry, &result->image));
    if (columns)
        MV_TRY(mivox_image_set_property(result->image, "columns", columns));
    return mivox_image_edit_voxels(result->image, voxels);
}

mivox_status mv_fdot_add_table(mivox_fdot *model, const char *name, const char *columns, i64 rows,
                               double **values) {
    if (rows > MOST_ROWS)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s would have %.3g rows, which is too many", name,
                       (double)rows);
    i64 width = 1;
    for (const char *letter = columns; *letter; letter++)
        width += *letter == ',';
    const mivox_geometry geometry = mv_geometry(2, width, rows, 1);
    void *voxels;
    MV_TRY(add(model, name, columns, &geometry, &voxels));
    *values = voxels;
    return MIVOX_OK;
}

mivox_status mv_fdot_add_image(mivox_fdot *model, const char *name, const mivox_geometry *geometry,
                               f32 **values) {
    void *voxels;
    MV_TRY(add(model, name, NULL, geometry, &voxels));
    *values = voxels;
    return MIVOX_OK;
}

mivox_status mv_fdot_add_volumes(mivox_fdot *model, const char *name, i64 volumes, f32 **voxels) {
    mivox_geometry geometry = model->body.grid;
    geometry.dimensions = volumes > 1 ? 4 : 3;
    geometry.size[3] = volumes;
    return mv_fdot_add_image(model, name, &geometry, voxels);
}

static mivox_status add_set(mivox_fdot *model, const mv_fdot_points *points, const char *name,
                            const char *columns) {
    double *rows;
    if (!points->generated)
        return MIVOX_OK;
    MV_TRY(mv_fdot_add_table(model, name, columns, points->count, &rows));
    for (i64 k = 0; k < points->count; k++) {
        rows[4 * k] = points->ids[k];
        mv_affine_apply(&model->body.to_world, points->places[k], rows + 4 * k + 1);
    }
    return MIVOX_OK;
}

mivox_status mv_fdot_add_points(mivox_fdot *model) {
    MV_TRY(add_set(model, &model->sources, "sources", "source,x_mm,y_mm,z_mm"));
    return add_set(model, &model->detectors, "detectors", "detector,x_mm,y_mm,z_mm");
}

const mv_fdot_result *mv_fdot_find(const mivox_fdot *model, const char *name) {
    for (int i = 0; i < model->findings.result_count; i++)
        if (strcmp(model->findings.results[i].name, name) == 0)
            return &model->findings.results[i];
    return NULL;
}

const double *mv_fdot_table(const mivox_fdot *model, const char *name, i64 *rows) {
    const mv_fdot_result *result = mv_fdot_find(model, name);
    const void *values = NULL;
    *rows = result && result->image && !mivox_image_voxels(result->image, &values)
                ? result->image->geometry.size[1]
                : 0;
    return values;
}

void mv_fdot_drop_findings(mivox_fdot *model) {
    for (int i = 0; i < model->findings.result_count; i++)
        mivox_image_release(model->findings.results[i].image);
    model->findings = (mv_findings){0};
}

mivox_status mv_fdot_need_findings(const mivox_fdot *model) {
    MV_REQUIRE(model);
    return model->findings.task ? MIVOX_OK : mv_fail(MIVOX_ERROR_ARGUMENT, "the model has no results yet");
}

const char *mivox_fdot_result_name(const mivox_fdot *model, int index) {
    return model && index >= 0 && index < model->findings.result_count ? model->findings.results[index].name
                                                                       : NULL;
}

mivox_status mivox_fdot_result(const mivox_fdot *model, const char *name, mivox_image **result) {
    MV_REQUIRE(result);
    *result = NULL;
    MV_REQUIRE(name);
    MV_TRY(mv_fdot_need_findings(model));
    const mv_fdot_result *found = mv_fdot_find(model, name);
    if (found) {
        *result = found->image ? mivox_image_retain(found->image) : NULL;
        return MIVOX_OK;
    }
    const char *names[MV_MOST_RESULTS];
    for (int i = 0; i < model->findings.result_count; i++)
        names[i] = model->findings.results[i].name;
    return mv_fail_unknown("result", name, names, (size_t)model->findings.result_count);
}

static mivox_status save_table(const mv_fdot_result *result, const char *path) {
    const void *voxels = NULL;
    if (result->image)
        MV_TRY(mivox_image_voxels(result->image, &voxels));
    const double *values = voxels;
    const i64 *size = values ? result->image->geometry.size : (const i64[]){0, 0};
    mv_text text = {0};
    mv_text_printf(&text, "%s\n", result->columns);
    for (i64 i = 0; i < size[0] * size[1]; i++) {
        const bool whole = values[i] == floor(values[i]) && fabs(values[i]) < 0x1p53;
        if (!isnan(values[i]))
            mv_text_printf(&text, "%.*g", whole ? 17 : 7, values[i] + 0.0);
        mv_text_append(&text, (i + 1) % size[0] ? "," : "\n", 1);
    }
    return mv_text_save(&text, path);
}

/* Each task's files in the order of their writing, but for the points, which all tasks share. */
static const struct task_file {
    const char *task, *name;
    const char *with, *without; /* the options that decide whether it is written */
} task_files[] = {
    {"forward", "readings.csv", NULL, NULL},
    {"forward", "fluence.nii.gz", "fields", NULL},
    {"forward", "transient.csv", "duration", NULL},
    {"simulate", "excitation.nii.gz", "camera", NULL},
    {"simulate", "emission.nii.gz", "camera", NULL},
    {"simulate", "true_yield.nii.gz", NULL, NULL},
    {"simulate", "measurements.csv", NULL, "camera"},
    {"reconstruct", "binned.csv", "excitation", NULL},
    {"reconstruct", "yield.nii.gz", NULL, NULL},
    {"reconstruct", "targets.csv", NULL, NULL},
    {"reconstruct", "fit.csv", NULL, NULL},
    {"reconstruct", "concentration.nii.gz", "calibration", NULL},
};

/* Another task's files stay, as one folder may hold a simulation and its reconstruction. */
static mivox_status declare(const char *task, const char *const *names, const char *folder) {
    const char *possible[MV_COUNT(task_files) + 1] = {0};
    for (size_t i = 0, count = 0; i < MV_COUNT(task_files); i++)
        if (strcmp(task_files[i].task, task) == 0)
            possible[count++] = task_files[i].name;
    if (!*possible)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "unknown task '%s': use forward, simulate or reconstruct", task);
    char mark[NAME_SIZE];
    /* The demo's summary is its reconstruction's. */
    mv_format(mark, sizeof mark, "\"task\": \"%s", strcmp(task, "simulate") == 0 ? "" : task);
    return mv_declare_results(
        folder, &(mv_results){names, possible, .first = *names, .marked = "summary.json", .mark = mark});
}

mivox_status mivox_fdot_declare(const mivox_fdot *model, const char *task, const mivox_options *options,
                                const char *folder) {
    MV_REQUIRE(model);
    MV_REQUIRE(task);
    MV_REQUIRE(folder);
    const char *names[MV_COUNT(task_files) + 5] = {0}, **end = names;
    for (const struct task_file *file = task_files; file < task_files + MV_COUNT(task_files); file++)
        if (strcmp(file->task, task) == 0 && (!file->with || mv_options_find(options, file->with)) &&
            !(file->without && mv_options_find(options, file->without)))
            *end++ = file->name;
    if (model->sources.generated)
        *end++ = "sources.csv";
    if (model->detectors.generated)
        *end++ = "detectors.csv";
    const mivox_context *context = model->context;
    end[0] = "summary.json";
    end[1] = "report.html";
    return mv_team_agree(context, context->team.rank == 0 ? declare(task, names, folder) : MIVOX_OK);
}

/* File `index` is a result's, or after those the summary and the report. */
static const char *name_file(const mv_findings *found, int index, char name[NAME_SIZE]) {
    if (index >= found->result_count)
        return index == found->result_count ? "summary.json" : "report.html";
    const mv_fdot_result *result = &found->results[index];
    mv_format(name, NAME_SIZE, "%s.%s", result->name, result->columns ? "csv" : "nii.gz");
    return name;
}

static mivox_status save_file(const mivox_fdot *model, int index, const char *title, const char *path) {
    const mv_fdot_result *result = &model->findings.results[index];
    if (index < model->findings.result_count)
        return result->columns ? save_table(result, path)
                               : mivox_write(model->context, result->image, path, NULL);
    if (index > model->findings.result_count)
        return mv_fdot_report(model, title, path);
    mv_text text = {0};
    mv_fdot_json(model, &text);
    return mv_text_save(&text, path);
}

static mivox_status save(const mivox_fdot *model, const char *folder, const char *title) {
    char path[MV_PATH_SIZE], spelled[MOST_FILES][NAME_SIZE];
    const char *names[MOST_FILES + 1] = {0};
    for (int i = 0; i < model->findings.result_count + 2; i++)
        names[i] = name_file(&model->findings, i, spelled[i]);
    MV_TRY(mv_note_sources(&model->model_files));
    MV_TRY(mv_note_sources(&model->task_files));
    MV_TRY(declare(model->findings.task, names, folder));
    mv_drop_spare_memory(); /* or the report's pictures would come on top of the solvers' blocks */
    for (int i = 0; names[i]; i++) {
        MV_TRY(mv_join_path(path, folder, names[i]));
        MV_TRY(save_file(model, i, title, path));
    }
    return MIVOX_OK;
}

mivox_status mivox_fdot_save(const mivox_fdot *model, const char *folder, const mivox_options *options) {
    enum { TITLE, OVERWRITE };
    static const mv_param params[] = {
        {"title", MV_PARAM_TEXT, .fallback = "Fluorescence tomography"}, MV_OVERWRITE_PARAM, {0}};
    MV_REQUIRE(folder);
    MV_TRY(mv_fdot_need_findings(model));
    mv_value values[MV_COUNT(params)];
    MV_TRY(mv_params_parse(params, options, values));
    mivox_status status = mv_transaction_begin(values[OVERWRITE].integer);
    if (!status)
        status = mivox_transaction_end(
            model->context->team.rank == 0 ? save(model, folder, values[TITLE].text) : MIVOX_OK);
    return mv_team_agree(model->context, status);
}
