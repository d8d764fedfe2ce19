/* What the detectors see of each source: steadily, or after a pulse. */
#include <math.h>
#include <string.h>

#include "apps/fdot/forward/survey.h"
#include "core/system.h"

#define LIGHT_SPEED 299.792458 /* mm/ns */

enum { FIELDS, DURATION, GATES, PARAM_COUNT };

static const mv_param params[PARAM_COUNT + 1] = {
    [FIELDS] = {"fields", .kind = MV_PARAM_FLAG},
    [DURATION] = {"duration", MV_PARAM_NUMBER, .low = 1e-3, .high = 1e3},
    [GATES] = {"gates", MV_PARAM_INTEGER, .fallback = "100", .low = 1, .high = 1e5},
};

typedef struct steady {
    double *values; /* [source][detector] */
    f32 *volumes;   /* of each source's light, if they are wanted */
} steady;

static mivox_status find_steady(mv_survey *survey, const void *shared) {
    const steady *job = shared;
    const mv_body *body = &survey->model->body;
    MV_TRY(mv_survey_solve(survey));
    mv_survey_note(survey, MV_EXCITATION, 1 / MV_POWER, job->values);
    if (!job->volumes)
        return MIVOX_OK;
    const f32 *fields = mv_survey_copy(survey, MV_EXCITATION);
    for (i64 lane = 0; lane < survey->width; lane++) {
        f32 *volume = job->volumes + (survey->first_source + lane) * mv_volume_voxels(&body->grid);
        for (i64 cell = 0; cell < body->count; cell++)
            volume[mv_voxel_of(body, cell)] = fmaxf(fields[cell * MV_BLOCK + lane], 0) / MV_POWER;
    }
    return MIVOX_OK;
}

static mivox_status add_readings(mivox_fdot *model, bool with_volumes, mv_arena *scratch) {
    const i64 sources = model->sources.count, detectors = model->detectors.count, pairs = sources * detectors;
    steady job = {0};
    double *row;
    MV_TRY(mv_fdot_add_table(model, "readings", "source,detector,fluence,exitance", pairs, &row));
    MV_TAKE(scratch, job.values, pairs);
    if (with_volumes)
        MV_TRY(mv_fdot_add_volumes(model, "fluence", sources, &job.volumes));
    MV_TRY(
        mv_run_survey(model, (mv_survey_plan){model->settings, 1, with_volumes, find_steady, &job}, scratch));
    mv_team_sum(model->context, job.values, (size_t)pairs);
    if (with_volumes)
        mv_team_sum_floats(model->context, job.volumes, sources * mv_volume_voxels(&model->body.grid));
    for (i64 i = 0; i < pairs; i++, row += 4) {
        row[0] = model->sources.ids[i / detectors];
        row[1] = model->detectors.ids[i % detectors];
        row[2] = job.values[i];
        row[3] = job.values[i] / (2 * model->body.robin);
    }
    return MIVOX_OK;
}

typedef struct pulse {
    double *values; /* [source][detector][gate] */
    i64 gates;
    double step; /* of the lattice, in gates */
} pulse;

/* Spreads one step's light over the gates that it overlaps. Times are in gates. */
static void add_step(const pulse *job, const f32 *seen, i64 detectors, int width, double from, double to,
                     double *values) {
    for (i64 gate = (i64)fmax(from, 0); (double)gate < to && gate < job->gates; gate++) {
        const double start = gate == 0 ? from : fmax(from, (double)gate);
        const double share = (fmin(to, (double)gate + 1) - start) / (to - from) / MV_POWER;
        for (i64 lane = 0; lane < width; lane++)
            for (i64 d = 0; d < detectors; d++)
                values[(lane * detectors + d) * job->gates + gate] += share * seen[d * MV_BLOCK + lane];
    }
}

static mivox_status follow_pulse(mv_survey *survey, const void *shared) {
    const pulse *job = shared;
    const mivox_fdot *model = survey->model;
    mv_light *light = &survey->light;
    const i64 detectors = model->detectors.count;
    double *values = job->values + survey->first_source * detectors * job->gates;
    /* A device that then failed may have been here before. */
    memset(values, 0, (size_t)(survey->width * detectors * job->gates) * sizeof *values);
    /* A pulse within one step would light every other voxel, so it takes two, around time zero. */
    mv_light_shine(light, model->sources.stencils[MV_EXCITATION] + survey->first_source, survey->width);
    mv_run_field_pass(light->workspace, (mv_field_pass){MV_PASS_rescale, 0, model->body.count,
                                                        .out = light->sources[0], .given.factor = 0.5f});
    for (i64 k = 0; (double)(k - 1) * job->step < (double)job->gates; k++) {
        if (k == 2)
            mv_fill(&light->workspace->scope, light->sources[0], 0);
        mv_light_step(light, k, survey->fields);
        const f32 *seen = mv_survey_read(survey, MV_EXCITATION);
        MV_TRY(mv_scope_status(&light->workspace->scope));
        add_step(job, seen, detectors, survey->width, (double)(k - 1) * job->step, (double)k * job->step,
                 values);
    }
    return MIVOX_OK;
}

static mivox_status add_transient(mivox_fdot *model, double duration, i64 gates, mv_arena *scratch) {
    /* With a step of one voxel the lattice follows the time-dependent P1 equation. */
    const mv_light_settings settings = {.method = MV_LATTICE, .step_length = model->body.finest_side};
    const double gate_ns = duration / (double)gates;
    pulse job = {.gates = gates, .step = settings.step_length * model->body.index / LIGHT_SPEED / gate_ns};
    const i64 count = (i64)model->sources.count * model->detectors.count * gates;
    double *row;
    MV_TRY(mv_fdot_add_table(model, "transient", "source,detector,time_ns,fluence_per_ns", count, &row));
    MV_TAKE(scratch, job.values, count);
    MV_TRY(mv_run_survey(model, (mv_survey_plan){settings, 1, false, follow_pulse, &job}, scratch));
    mv_team_sum(model->context, job.values, (size_t)count);
    for (i64 i = 0; i < count; i++, row += 4) {
        row[0] = model->sources.ids[i / gates / model->detectors.count];
        row[1] = model->detectors.ids[i / gates % model->detectors.count];
        row[2] = ((double)(i % gates) + 0.5) * gate_ns;
        row[3] = job.values[i] / gate_ns;
    }
    return MIVOX_OK;
}

static mivox_status forward(mivox_fdot *model, const mv_value *values, mv_arena *scratch) {
    if (!values[DURATION].given)
        MV_TRY(mv_fdot_refuse(params, values, GATES, GATES, "a duration, in ns"));
    MV_TRY(mv_fdot_need_detectors(model));
    MV_TRY(mv_fdot_set_decay(model, 1));
    MV_TRY(mv_fdot_choose_devices(model, model->sources.count));
    const double start = mv_now_ms();
    MV_TRY(add_readings(model, values[FIELDS].integer, scratch));
    model->findings.fields_ms = mv_now_ms() - start;
    return values[DURATION].given
               ? add_transient(model, values[DURATION].number, values[GATES].integer, scratch)
               : MIVOX_OK;
}

mivox_status mivox_fdot_forward(mivox_fdot *model, const mivox_options *options) {
    MV_REQUIRE(model);
    return mv_fdot_run(model, "forward", params, options, forward);
}
