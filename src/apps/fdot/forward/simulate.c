/* The measurements and pictures that a known yield gives. */
#include <math.h>
#include <string.h>

#include "apps/fdot/forward/survey.h"
#include "apps/fdot/instrument/camera.h"
#include "core/parallel.h"
#include "core/random.h"
#include "core/system.h"

/* On the built-in stage a source is read by the detectors within 75 degrees of the far side. */
#define FAR_SIDE (-0.25)

enum { YIELD = MV_CAMERA_PARAM_COUNT, SPHERES, BACKGROUND, LEAKAGE, NOISE, SEED, CAMERA, PARAM_COUNT };

static const mv_param params[PARAM_COUNT + 1] = {
    MV_CAMERA_PARAMS,
    [YIELD] = {"yield", .kind = MV_PARAM_IMAGE},
    [SPHERES] = {"spheres", .kind = MV_PARAM_TEXT},
    [BACKGROUND] = {"background", MV_PARAM_NUMBER, .high = 1e6},
    [LEAKAGE] = {"leakage", MV_PARAM_NUMBER, .high = 1},
    [NOISE] = {"noise", MV_PARAM_NUMBER, .high = 100},
    [SEED] = {"seed", MV_PARAM_INTEGER, .fallback = "1", .high = INFINITY},
    [CAMERA] = {"camera", MV_PARAM_LENGTHS, .low = 1, .high = 16384},
};

typedef struct simulation {
    const mivox_fdot *model;
    double *amounts, inside, outside; /* yield times volume: in each cell, in all, and beside the tissue */
    f32 *glow;                        /* each cell's share of that, for a unit of volume */
    double *readings[MV_COLOURS];     /* [source][detector] */
    mv_camera camera;
    f32 *stacks[MV_COLOURS];
} simulation;

static void deposit(simulation *job, const double world[3], double amount) {
    const mv_body *body = &job->model->body;
    double place[3];
    mv_stencil stencil;
    mv_affine_apply(&body->from_world, world, place);
    const double total = mv_body_corners(body, place, &stencil);
    const bool within = total > 0.1;
    *(within ? &job->inside : &job->outside) += amount;
    for (int corner = 0; corner < 8 && within; corner++)
        job->amounts[stencil.cells[corner]] += amount * stencil.weights[corner] / total;
}

/* The image may have any grid. Voxels larger than the body's are cut into pieces. */
static mivox_status deposit_image(simulation *job, mivox_image *image) {
    const mivox_geometry *geometry = mivox_image_geometry(image);
    if (geometry->size[3] > 1)
        return mv_fail(MIVOX_ERROR_DATA, "the yield must be one volume");
    const void *voxels;
    MV_TRY(mivox_image_voxels(image, &voxels));
    const mv_affine affine = mv_geometry_affine(geometry);
    i64 cuts[3], at[3], piece[3];
    for (int axis = 0; axis < 3; axis++)
        cuts[axis] = (i64)fmin(ceil(geometry->spacing[axis] / job->model->body.finest_side * 0.999), 64);
    const i64 pieces = cuts[0] * cuts[1] * cuts[2];
    for (i64 i = 0; i < mv_volume_voxels(geometry); i++) {
        const double yield = mv_voxel_load(mivox_image_type(image), voxels, i);
        if (yield == 0)
            continue;
        mv_voxel_indices(geometry->size, i, at);
        if (!(yield > 0 && yield < 1e20))
            return mv_fail(MIVOX_ERROR_DATA, "the yield is %g at voxel %d,%d,%d", yield, (int)at[0],
                           (int)at[1], (int)at[2]);
        for (i64 k = 0; k < pieces; k++) {
            double index[3], world[3];
            mv_voxel_indices(cuts, k, piece);
            for (int axis = 0; axis < 3; axis++)
                index[axis] = (double)at[axis] - 0.5 + ((double)piece[axis] + 0.5) / (double)cuts[axis];
            mv_affine_apply(&affine, index, world);
            deposit(job, world, yield * fabs(mv_affine_determinant(&affine)) / (double)pieces);
        }
    }
    return MIVOX_OK;
}

static void deposit_sphere(simulation *job, const double centre[3], double radius, double yield) {
    const i64 across = (i64)fmin(fmax(ceil(4 * radius / job->model->body.finest_side), 16), 256);
    const i64 size[3] = {across, across, across};
    double points = 0;
    for (int depositing = 0; depositing < 2; depositing++)
        for (i64 i = 0, at[3]; i < across * across * across; i++) {
            double world[3], squared = 0;
            mv_voxel_indices(size, i, at);
            for (int axis = 0; axis < 3; axis++) {
                const double offset = (2 * (double)at[axis] + 1) / (double)across - 1;
                squared += offset * offset;
                world[axis] = centre[axis] + radius * offset;
            }
            if (squared <= 1 && depositing)
                deposit(job, world, yield * 4 * M_PI / 3 * pow(radius, 3) / points);
            points += squared <= 1 && !depositing;
        }
}

static mivox_status deposit_spheres(simulation *job, const char *list) {
    for (const char *text = list; text; text = *text ? text + 1 : NULL) {
        double sphere[5];
        text = mv_fdot_numbers(text, 5, sphere);
        if (!text || (*text && *text != '/') || sphere[3] <= 0 || sphere[4] < 0)
            return mv_fail(MIVOX_ERROR_ARGUMENT,
                           "spheres must be X,Y,Z,RADIUS,YIELD, with / between several, not '%s'", list);
        for (int k = 0; k < 2 && job->model->ras; k++)
            sphere[k] = -sphere[k];
        deposit_sphere(job, sphere, sphere[3], sphere[4]);
    }
    return MIVOX_OK;
}

static mivox_status place_yield(mivox_fdot *model, const mv_value *values, simulation *job,
                                mv_arena *scratch) {
    const mv_body *body = &model->body;
    if (!values[YIELD].given && !values[SPHERES].given && !values[BACKGROUND].given && !values[LEAKAGE].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "yield is missing: give an image in 1/mm, or spheres");
    MV_TAKE(scratch, job->amounts, body->count);
    MV_TAKE(scratch, job->glow, body->count);
    if (values[SPHERES].given)
        MV_TRY(deposit_spheres(job, values[SPHERES].text));
    if (values[YIELD].given) {
        mivox_image *image;
        MV_TRY(mv_fdot_load(model->context, &values[YIELD], &image));
        const mivox_status status = deposit_image(job, image);
        mivox_image_release(image);
        MV_TRY(status);
    }
    if (job->outside > 0 && job->inside == 0)
        return mv_fail(MIVOX_ERROR_DATA,
                       "all of the yield lies outside the tissue: check its origin, and RAS against LPS");
    if (job->outside > 0.01 * job->inside)
        mv_fdot_warn(model, "%.0f%% of the yield lies outside the tissue, and is left out",
                     100 * job->outside / (job->inside + job->outside));
    f32 *voxels;
    MV_TRY(mv_fdot_add_volumes(model, "true_yield", 1, &voxels));
    for (i32 i = 0; i < body->count; i++) {
        const double background = values[BACKGROUND].number * mv_cells(body)[i].filled * body->voxel_volume;
        voxels[mv_voxel_of(body, i)] = (f32)(job->amounts[i] / body->voxel_volume);
        job->amounts[i] += background;
        job->inside += background;
    }
    for (i32 i = 0; i < body->count && job->inside > 0; i++)
        job->glow[i] = (f32)(job->amounts[i] / job->inside / body->voxel_volume);
    return MIVOX_OK;
}

typedef struct exposure {
    const simulation *job;
    const f32 *fields[MV_COLOURS];
    i64 first_source;
    double scales[MV_COLOURS];
} exposure;

static mivox_status expose_row(void *shared, int64_t item, int thread) {
    (void)thread;
    const exposure *shot = shared;
    const simulation *job = shot->job;
    const mv_camera *camera = &job->camera;
    const i64 lane = item / camera->height, row = item % camera->height, frame = shot->first_source + lane;
    for (i64 column = 0; column < camera->width; column++) {
        double place[3];
        bool hit = mv_camera_hit(job->model, camera, frame, (double)column, (double)row, place) > 0;
        mv_stencil stencil = {0};
        for (int colour = 0; colour < MV_COLOURS; colour++) {
            if (hit && colour < job->model->body.colours)
                hit = mv_body_stencil(&job->model->body, place, colour, &stencil);
            double sum = 0;
            if (hit)
                for (int k = 0; k < 8; k++)
                    sum += stencil.weights[k] * shot->fields[colour][(i64)stencil.cells[k] * MV_BLOCK + lane];
            job->stacks[colour][(frame * camera->height + row) * camera->width + column] =
                (f32)(fmax(sum, 0) * shot->scales[colour]);
        }
    }
    return MIVOX_OK;
}

static mivox_status find_light(mv_survey *survey, const void *shared) {
    const simulation *job = shared;
    const mv_body *body = &job->model->body;
    mv_light *light = &survey->light;
    const bool pictured = job->camera.width > 0;
    const double exitance = 1 / (2 * body->robin * MV_POWER);
    exposure shot = {job, .first_source = survey->first_source, .scales = {exitance, exitance * job->inside}};
    const mv_array glow =
        mv_scope_copy(&light->workspace->scope, job->glow, (size_t)body->count * sizeof *job->glow);
    MV_TRY(mv_survey_solve(survey));
    for (int colour = 0; colour < MV_COLOURS; colour++) {
        if (colour == MV_EMISSION) {
            mv_run_field_pass(light->workspace,
                              (mv_field_pass){MV_PASS_excite, 0, body->count, .out = light->sources[0],
                                              .in = survey->fields, .second_in = glow});
            mv_light_solve(light, MV_EMISSION, survey->fields);
        }
        mv_survey_note(survey, colour, shot.scales[colour], job->readings[colour]);
        if (pictured)
            shot.fields[colour] = mv_survey_copy(survey, colour);
    }
    return pictured ? mv_parallel(job->model->context, survey->width * job->camera.height, expose_row, &shot)
                    : MIVOX_OK;
}

/* Between 0 and 1. */
static double uniform(u64 *state) {
    return ((double)(mv_scramble(*state += 0x9E3779B97F4A7C15) >> 12) + 0.5) * 0x1p-52;
}

static double with_noise(double value, double percent, u64 *state) {
    const double radius = sqrt(-2 * log(uniform(state)));
    return value * (1 + percent / 100 * radius * cos(2 * M_PI * uniform(state)));
}

static bool is_read(const mivox_fdot *model, i64 source, i64 detector) {
    if (!model->sources.generated || !model->detectors.generated)
        return true;
    double laser[3], world[3], along = 0, up = 0, squared = 0;
    mv_turntable_direction(&model->stage, mv_turntable_angle(model, source), laser);
    mv_affine_apply(&model->body.to_world, model->detectors.places[detector], world);
    for (int axis = 0; axis < 3; axis++) {
        const double offset = world[axis] - model->stage.centre[axis];
        along += offset * laser[axis];
        up += offset * model->stage.up[axis];
        squared += offset * offset;
    }
    return along < FAR_SIDE * sqrt(fmax(squared - up * up, 0));
}

static mivox_status add_measurements(mivox_fdot *model, const simulation *job, double noise, u64 *state) {
    const i64 detectors = model->detectors.count, pairs = model->sources.count * detectors;
    i64 count = 0;
    for (i64 i = 0; i < pairs; i++)
        count += is_read(model, i / detectors, i % detectors);
    double *row;
    MV_TRY(mv_fdot_add_table(model, "measurements", "source,detector,excitation,emission", count, &row));
    for (i64 i = 0; i < pairs; i++)
        if (is_read(model, i / detectors, i % detectors)) {
            *row++ = model->sources.ids[i / detectors];
            *row++ = model->detectors.ids[i % detectors];
            for (int colour = 0; colour < MV_COLOURS; colour++)
                *row++ = with_noise(job->readings[colour][i], noise, state);
        }
    return MIVOX_OK;
}

static mivox_status prepare_camera(mivox_fdot *model, const mv_value *values, simulation *job) {
    const double *size = values[CAMERA].lengths.along;
    if (values[CAMERA].lengths.count > 2 || values[CAMERA].lengths.physical || size[0] != floor(size[0]) ||
        size[1] != floor(size[1]))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "camera must be COLUMNSxROWS, not '%s'", values[CAMERA].text);
    MV_TRY(mv_camera_set(&job->camera, values, (i64)size[0], (i64)size[1]));
    mivox_geometry geometry = mv_geometry(3, job->camera.width, job->camera.height, model->sources.count);
    memcpy(geometry.spacing, job->camera.pixel, sizeof job->camera.pixel);
    geometry.spacing_known = 1;
    MV_TRY(mv_fdot_add_image(model, "excitation", &geometry, &job->stacks[MV_EXCITATION]));
    return mv_fdot_add_image(model, "emission", &geometry, &job->stacks[MV_EMISSION]);
}

static mivox_status simulate(mivox_fdot *model, const mv_value *values, mv_arena *scratch) {
    simulation job = {.model = model};
    if (!values[CAMERA].given)
        MV_TRY(mv_fdot_refuse(params, values, MV_CAMERA_PIXEL, MV_CAMERA_ANGLE, "a camera, as COLUMNSxROWS"));
    MV_TRY(values[CAMERA].given ? prepare_camera(model, values, &job) : mv_fdot_need_detectors(model));
    MV_TRY(place_yield(model, values, &job, scratch));
    MV_TRY(mv_fdot_set_decay(model, 1));
    MV_TRY(mv_fdot_choose_devices(model, 2 * mv_round_up(model->sources.count, MV_BLOCK)));
    const double start = mv_now_ms();
    const i64 pairs = (i64)model->sources.count * model->detectors.count;
    for (int colour = 0; colour < MV_COLOURS; colour++)
        MV_TAKE(scratch, job.readings[colour], pairs);
    const mv_survey_plan plan = {model->settings, MV_COLOURS, values[CAMERA].given, find_light, &job};
    MV_TRY(mv_run_survey(model, plan, scratch));
    model->findings.fields_ms = mv_now_ms() - start;
    u64 state = (u64)values[SEED].integer;
    const i64 pixels = job.camera.width * job.camera.height * model->sources.count;
    for (int colour = 0; colour < MV_COLOURS; colour++) {
        mv_team_sum(model->context, job.readings[colour], (size_t)pairs);
        mv_team_sum_floats(model->context, job.stacks[colour], pixels);
    }
    for (i64 i = 0; i < pairs; i++)
        job.readings[MV_EMISSION][i] += values[LEAKAGE].number * job.readings[MV_EXCITATION][i];
    for (i64 i = 0; i < pixels; i++)
        job.stacks[MV_EMISSION][i] += (f32)values[LEAKAGE].number * job.stacks[MV_EXCITATION][i];
    for (int colour = 0; colour < MV_COLOURS; colour++)
        for (i64 i = 0; i < pixels && values[NOISE].number > 0; i++)
            job.stacks[colour][i] = (f32)with_noise(job.stacks[colour][i], values[NOISE].number, &state);
    return pairs ? add_measurements(model, &job, values[NOISE].number, &state) : MIVOX_OK;
}

mivox_status mivox_fdot_simulate(mivox_fdot *model, const mivox_options *options) {
    MV_REQUIRE(model);
    return mv_fdot_run(model, "simulate", params, options, simulate);
}
