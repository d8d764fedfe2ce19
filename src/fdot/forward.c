/* What the detectors see of each source: steadily, or after a pulse. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "fdot/model.h"

#define LIGHT_SPEED 299.792458 /* mm/ns */

enum { FIELDS, DURATION, GATES, PARAM_COUNT };

static const mv_param params[PARAM_COUNT + 1] = {
    [FIELDS] = {"fields", .kind = MV_PARAM_FLAG},
    [DURATION] = {"duration", MV_PARAM_NUMBER, .low = 1e-3, .high = 1e3},
    [GATES] = {"gates", MV_PARAM_INTEGER, .fallback = "100", .low = 1, .high = 1e5},
};

typedef struct survey {
    f32 *seen[MV_MAX_DEVICES];  /* each member's probe rows */
    f32 *block[MV_MAX_DEVICES]; /* and a block of its fields, if they are wanted */
    double *values;             /* [source][detector][gate] */
    f32 *fields;
    i64 gates;
    double duration;
} survey;

static mivox_status find_steady(mivox_fdot *model, mv_share *share, void *shared) {
    const survey *job = shared;
    const mv_body *body = &model->body;
    const i64 detectors = model->detectors.count, voxels = mv_volume_voxels(&body->grid);
    f32 *seen = job->seen[share - model->shares], *copy = job->block[share - model->shares];
    mv_worker *worker = &share->worker;
    const int mark = worker->store_count;
    mv_light light;
    mv_light_open(&light, worker, body, model->settings, &share->record);
    const mv_store fields = mv_store_new(worker, NULL, mv_block_bytes(body->count));
    const mv_probes probes =
        mv_probes_new(worker, model->detectors.stencils[MV_EXCITATION], model->detectors.count);
    for (i64 block = 0; block < mv_blocks_of(&model->sources); block++) {
        if (!mv_share_owns(model, share, block))
            continue;
        MV_TRY(mv_share_solve(model, &light, &model->sources, MV_EXCITATION, block, fields));
        mv_probes_read(worker, &probes, fields, seen);
        if (copy)
            mv_store_read(worker, fields, copy, fields.bytes);
        for (i64 lane = 0; lane < mv_block_width(&model->sources, block); lane++) {
            const i64 source = block * MV_BLOCK + lane;
            for (i64 d = 0; d < detectors; d++)
                job->values[source * detectors + d] = fmax(seen[d * MV_BLOCK + lane], 0) / MV_POWER;
            for (i64 cell = 0; copy && cell < body->count; cell++)
                job->fields[source * voxels + body->systems->levels->voxel[cell]] =
                    fmaxf(copy[cell * MV_BLOCK + lane], 0) / MV_POWER;
        }
    }
    mv_worker_rewind(worker, mark);
    return MIVOX_OK;
}

/* Spreads one step's light over the gates that it overlaps. Times are in gates. */
static void add_step(const survey *job, const f32 *seen, i64 detectors, int width, double from, double to,
                     double *values) {
    for (i64 gate = (i64)fmax(from, 0); (double)gate < to && gate < job->gates; gate++) {
        const double start = gate == 0 ? from : fmax(from, (double)gate);
        const double share = (fmin(to, (double)gate + 1) - start) / (to - from) / MV_POWER;
        for (i64 lane = 0; lane < width; lane++)
            for (i64 d = 0; d < detectors; d++)
                values[(lane * detectors + d) * job->gates + gate] += share * seen[d * MV_BLOCK + lane];
    }
}

/* With a step of one voxel the lattice follows the time-dependent P1 equation. */
static mivox_status follow_pulse(mivox_fdot *model, mv_share *share, void *shared) {
    const survey *job = shared;
    const mv_body *body = &model->body;
    const double *side = body->grid.spacing, length = fmin(side[0], fmin(side[1], side[2]));
    const double step = length * body->index / LIGHT_SPEED / (job->duration / (double)job->gates);
    const i64 detectors = model->detectors.count;
    f32 *seen = job->seen[share - model->shares];
    mv_worker *worker = &share->worker;
    const int mark = worker->store_count;
    mv_light light;
    mv_light_open(&light, worker, body, (mv_light_settings){.method = MV_LATTICE, .step_length = length},
                  &share->record);
    const mv_store fields = mv_store_new(worker, NULL, mv_block_bytes(body->count));
    const mv_probes probes =
        mv_probes_new(worker, model->detectors.stencils[MV_EXCITATION], model->detectors.count);
    for (i64 block = 0; block < mv_blocks_of(&model->sources); block++) {
        if (!mv_share_owns(model, share, block))
            continue;
        const int width = mv_block_width(&model->sources, block);
        double *values = job->values + block * MV_BLOCK * detectors * job->gates;
        memset(values, 0, (size_t)(width * detectors * job->gates) * sizeof *values);
        /* A pulse within one step would light every other voxel, so it takes two, around time zero. */
        mv_light_shine(&light, model->sources.stencils[MV_EXCITATION] + block * MV_BLOCK, width);
        mv_run_pass(worker, (mv_pass){MV_PASS_rescale, 0, body->count, .a = light.sources[0], .value = 0.5f});
        for (i64 k = 0; (double)(k - 1) * step < (double)job->gates; k++) {
            if (k == 2)
                mv_store_clear(worker, light.sources[0]);
            mv_light_step(&light, k, fields);
            mv_probes_read(worker, &probes, fields, seen);
            MV_TRY(mv_worker_status(worker));
            add_step(job, seen, detectors, width, (double)(k - 1) * step, (double)k * step, values);
        }
    }
    mv_worker_rewind(worker, mark);
    return MIVOX_OK;
}

static mivox_status add_transient(mivox_fdot *model, survey job, mv_arena *scratch) {
    const i64 count = (i64)model->sources.count * model->detectors.count * job.gates;
    double *row;
    MV_TRY(mv_fdot_add_table(model, "transient", "source,detector,time_ns,fluence_per_ns", count, &row));
    MV_TAKE(scratch, job.values, count);
    MV_TRY(mv_fdot_share_out(model, follow_pulse, &job));
    mv_team_sum(model->context, job.values, (size_t)count);
    const double width = job.duration / (double)job.gates;
    for (i64 i = 0; i < count; i++, row += 4) {
        row[0] = model->sources.ids[i / job.gates / model->detectors.count];
        row[1] = model->detectors.ids[i / job.gates % model->detectors.count];
        row[2] = ((double)(i % job.gates) + 0.5) * width;
        row[3] = job.values[i] / width;
    }
    return MIVOX_OK;
}

static mivox_status forward(mivox_fdot *model, const mv_value *values, mv_arena *scratch) {
    if (!values[DURATION].given)
        MV_TRY(mv_fdot_refuse(params, values, GATES, GATES, "a duration, in ns"));
    MV_TRY(mv_fdot_need_detectors(model));
    MV_TRY(mv_fdot_gather_crew(model, model->sources.count));
    const double start = mv_now_ms();
    const i64 detectors = model->detectors.count, pairs = model->sources.count * detectors;
    survey job = {.gates = values[GATES].integer, .duration = values[DURATION].number};
    double *row;
    MV_TRY(mv_fdot_add_table(model, "readings", "source,detector,fluence,exitance", pairs, &row));
    MV_TAKE(scratch, job.values, pairs);
    if (values[FIELDS].integer)
        MV_TRY(mv_fdot_add_volumes(model, "fluence", model->sources.count, &job.fields));
    for (int member = 0; member < model->share_count; member++) {
        MV_TAKE(scratch, job.seen[member], detectors * MV_BLOCK);
        if (job.fields)
            MV_TAKE(scratch, job.block[member], (i64)model->body.count * MV_BLOCK);
    }
    MV_TRY(mv_fdot_share_out(model, find_steady, &job));
    MV_TRY(mv_fdot_check_settled(model));
    mv_team_sum(model->context, job.values, (size_t)pairs);
    if (job.fields)
        mv_team_sum_floats(model->context, job.fields,
                           model->sources.count * mv_volume_voxels(&model->body.grid));
    for (i64 i = 0; i < pairs; i++, row += 4) {
        row[0] = model->sources.ids[i / detectors];
        row[1] = model->detectors.ids[i % detectors];
        row[2] = job.values[i];
        row[3] = job.values[i] / (2 * model->body.robin);
    }
    model->findings.fields_ms = mv_now_ms() - start;
    return values[DURATION].given ? add_transient(model, job, scratch) : MIVOX_OK;
}

mivox_status mivox_fdot_forward(mivox_fdot *model, const mivox_options *options) {
    MV_REQUIRE(model);
    return mv_fdot_run(model, "forward", params, options, forward);
}
