/* A model's options, and its life. */
#include "apps/fdot/model.h"

#include <math.h>
#include <stdlib.h>

#include <mivox/io.h>

#include "core/system.h"

static const char *const spaces[] = {"lps", "ras", NULL};
static const char *const axes[] = {"x", "y", "z", NULL};
static const char *const methods[] = {[MV_MULTIGRID] = "multigrid", [MV_LATTICE] = "lattice", NULL};

static const mv_param params[MV_FDOT_PARAM_COUNT + 1] = {
    [MV_FDOT_CYLINDER] = {"cylinder", MV_PARAM_LENGTHS, .low = 1e-3, .high = 1e5},
    [MV_FDOT_SLAB] = {"slab", MV_PARAM_LENGTHS, .low = 1e-3, .high = 1e5},
    [MV_FDOT_LABELS] = {"labels", .kind = MV_PARAM_IMAGE},
    [MV_FDOT_TISSUES] = {"tissues", .kind = MV_PARAM_IMAGE},
    [MV_FDOT_MUA] = {"mua", MV_PARAM_NUMBER, .high = 1e3},
    [MV_FDOT_MUSP] = {"musp", MV_PARAM_NUMBER, .low = 1e-3, .high = 1e3},
    [MV_FDOT_EMISSION_MUA] = {"emission-mua", MV_PARAM_NUMBER, .high = 1e3},
    [MV_FDOT_EMISSION_MUSP] = {"emission-musp", MV_PARAM_NUMBER, .low = 1e-3, .high = 1e3},
    [MV_FDOT_INDEX] = {"index", MV_PARAM_NUMBER, .fallback = "1.37", .low = 1, .high = 3},
    [MV_FDOT_ROBIN] = {"robin", MV_PARAM_NUMBER, .low = 0.1, .high = 1e3},
    [MV_FDOT_VOXEL] = {"voxel", MV_PARAM_LENGTHS, .fallback = "1", .low = 1e-3, .high = 1e3},
    [MV_FDOT_SOURCES] = {"sources", .kind = MV_PARAM_IMAGE},
    [MV_FDOT_DETECTORS] = {"detectors", .kind = MV_PARAM_IMAGE},
    [MV_FDOT_SPACE] = {"space", MV_PARAM_CHOICE, .choices = spaces},
    [MV_FDOT_STAGE] = {"stage", MV_PARAM_INTEGER, .low = 1, .high = 3600},
    [MV_FDOT_STAGE_STEP] = {"stage-step", MV_PARAM_NUMBER, .low = -360, .high = 360},
    [MV_FDOT_STAGE_AXIS] = {"stage-axis", MV_PARAM_CHOICE, .fallback = "z", .choices = axes},
    [MV_FDOT_STAGE_CENTRE] = {"stage-centre", .kind = MV_PARAM_TEXT},
    [MV_FDOT_METHOD] = {"method", MV_PARAM_CHOICE, .choices = methods},
    [MV_FDOT_TOLERANCE] = {"tolerance", MV_PARAM_NUMBER, .fallback = "1e-3", .low = 1e-5, .high = 0.1},
    [MV_FDOT_ITERATIONS] = {"iterations", MV_PARAM_INTEGER, .low = 1, .high = 1e9},
};

void mv_fdot_warn(mivox_fdot *model, const char *format, ...) {
    char text[sizeof *model->warnings];
    va_list arguments;
    va_start(arguments, format);
    mv_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    if (model->warning_count < MV_MOST_WARNINGS)
        mv_format(model->warnings[model->warning_count++], sizeof text, "%s", text);
    if (model->context->team.rank == 0)
        mv_warn(model->context, "%s", text);
}

mivox_status mv_fdot_refuse(const mv_param *listed, const mv_value *values, int first, int last,
                            const char *needed) {
    for (int i = first; i <= last; i++)
        if (values[i].given)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s needs %s", listed[i].name, needed);
    return MIVOX_OK;
}

mivox_status mv_fdot_load(mivox_context *context, const mv_value *value, mivox_image **image) {
    *image = value->image ? mivox_image_retain(value->image) : NULL;
    return *image ? MIVOX_OK : mivox_read(context, value->text, NULL, image);
}

const char *mv_fdot_numbers(const char *text, int count, double *numbers) {
    for (int i = 0; i < count; i++) {
        if (i > 0 && *text++ != ',')
            return NULL;
        char *end;
        numbers[i] = mv_strtod(text, &end);
        if (end == text || !(fabs(numbers[i]) < 1e9))
            return NULL;
        text = end;
    }
    return text;
}

static mivox_status set_up(mivox_fdot *model, const mivox_options *options) {
    const double start = mv_now_ms();
    mv_value values[MV_FDOT_PARAM_COUNT];
    MV_TRY(mv_params_parse(params, options, values));
    const mv_light_method method = (mv_light_method)values[MV_FDOT_METHOD].integer;
    const i64 usual = method == MV_LATTICE ? 50000 : 200;
    model->settings = (mv_light_settings){
        .method = method,
        .tolerance = values[MV_FDOT_TOLERANCE].number,
        .most_iterations =
            (int)(values[MV_FDOT_ITERATIONS].given ? values[MV_FDOT_ITERATIONS].integer : usual)};
    model->ras = values[MV_FDOT_SPACE].integer;
    MV_TRY(mv_fdot_build_body(model, values));
    MV_TRY(mv_fdot_place_points(model, values));
    model->lasting_warnings = model->warning_count;
    model->grid_ms = mv_now_ms() - start;
    return MIVOX_OK;
}

mivox_status mivox_fdot_create(mivox_context *context, const mivox_options *options, mivox_fdot **model) {
    MV_REQUIRE(model);
    *model = NULL;
    MV_REQUIRE(context);
    mivox_fdot *made = calloc(1, sizeof *made);
    if (!made)
        return mv_team_agree(context, mv_fail_memory());
    made->context = context;
    made->decay_factor = 1;
    mv_sources *before = mv_sources_use(&made->model_files);
    const mivox_status status = mv_team_agree(context, mv_sources_return(before, set_up(made, options)));
    if (status)
        mivox_fdot_destroy(made);
    else
        *model = made;
    return status;
}

void mivox_fdot_destroy(mivox_fdot *model) {
    if (!model)
        return;
    mv_fdot_release_devices(model);
    mv_fdot_drop_findings(model);
    mv_arena_clear(&model->sources.arena);
    mv_arena_clear(&model->detectors.arena);
    mv_arena_clear(&model->body.arena);
    mv_arena_clear(&model->body.systems_arena);
    mv_sources_clear(&model->model_files);
    mv_sources_clear(&model->task_files);
    free(model);
}

mivox_status mv_fdot_run(mivox_fdot *model, const char *name, const mv_param *task_params,
                         const mivox_options *options, mv_fdot_task_fn task) {
    mv_fdot_drop_findings(model);
    model->warning_count = model->lasting_warnings;
    mv_value values[MV_MAX_PARAMS];
    MV_TRY(mv_params_parse(task_params, options, values));
    mv_arena scratch = {0};
    mv_sources_clear(&model->task_files);
    mv_sources *before = mv_sources_use(&model->task_files);
    mivox_status status = task(model, values, &scratch);
    mv_sources_use(before);
    if (!status)
        mv_note_sources(&model->task_files); /* a refusal comes again when the results are saved */
    mv_arena_clear(&scratch);
    if (!status)
        status = mv_fdot_add_points(model);
    if (status)
        mv_fdot_drop_findings(model);
    else
        model->findings.task = name;
    return status;
}
