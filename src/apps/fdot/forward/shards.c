/* Dealing blocks of fields to ranks, and to their shards: one for each device. */
#include <stdlib.h>

#include "apps/fdot/model.h"
#include "core/parallel.h"
#include "engine/job.h"

/* Rough times for one cell of one block, on one thread and on a GPU. */
#define CPU_MS 1e-3
#define GPU_MS 3e-5
#define LATTICE_SLOWER 8

mivox_status mv_fdot_choose_devices(mivox_fdot *model, i64 fields) {
    if (model->predicted)
        return MIVOX_OK;
    mv_fdot_release_devices(model);
    const double work = (double)mv_ceil_div(fields, MV_BLOCK) * model->body.count /
                        model->context->team.size *
                        (model->settings.method == MV_LATTICE ? LATTICE_SLOWER : 1);
    mv_device_set devices = {0};
    const mv_estimate estimate = {work * CPU_MS / (double)mv_min(model->context->threads, 8),
                                  1 + work * GPU_MS};
    MV_TRY(mv_team_agree(model->context, mv_choose_devices(model->context, estimate, &devices)));
    for (model->shard_count = 0; model->shard_count < devices.count; model->shard_count++)
        model->shards[model->shard_count] =
            (mv_shard){.workspace.scope = mv_scope_on(model->context, devices.items[model->shard_count])};
    return MIVOX_OK;
}

void mv_fdot_drop_fields(mivox_fdot *model) {
    for (mv_shard *shard = model->shards; shard < model->shards + model->shard_count; shard++) {
        mv_scope_rewind(&shard->workspace.scope, MV_OWN_ARRAYS);
        free(shard->fields);
        *shard = (mv_shard){.workspace = shard->workspace};
    }
    mv_arena_clear(&model->kept);
    model->predicted = NULL;
    model->rows = model->backgrounds = NULL;
    model->support = NULL;
    model->support_count = 0;
}

void mv_fdot_release_devices(mivox_fdot *model) {
    mv_fdot_drop_fields(model);
    while (model->shard_count)
        mv_scope_close(&model->shards[--model->shard_count].workspace.scope);
}

mivox_status mv_shard_check_room(const mivox_fdot *model, const mv_shard *shard, i64 kept_blocks) {
    const mv_device *device = shard->workspace.scope.device;
    if (device && mv_device_about(device)->is_gpu)
        return MIVOX_OK;
    const double blocks = (double)kept_blocks + (model->settings.method == MV_LATTICE ? 8 : 4.5);
    return mv_check_room(blocks * (double)mv_block_bytes(model->body.count), "the light fields");
}

bool mv_shard_owns(const mivox_fdot *model, const mv_shard *shard, i64 block) {
    const mivox_team *team = &model->context->team;
    return block % team->size == team->rank &&
           block / team->size % model->shard_count == shard - model->shards;
}

mivox_status mv_shard_solve(mivox_fdot *model, mv_light *light, const mv_fdot_points *points, int colour,
                            i64 block, mv_array fields) {
    if (light->workspace == &model->shards->workspace)
        MV_TRY(mv_progress(model->context,
                           points == &model->sources ? "light of the sources" : "light of the detectors",
                           (double)block / (double)mv_blocks_of(points)));
    mv_light_shine(light, points->stencils[colour] + block * MV_BLOCK, mv_block_width(points, block));
    mv_light_solve(light, colour, fields);
    return mv_scope_status(&light->workspace->scope);
}

typedef struct share_run {
    mivox_fdot *model;
    mv_shard *shard;
    mv_shard_fn job;
    void *shared;
    mivox_status status;
    char message[512];
} share_run;

static mivox_status do_shard(mv_scope *scope, void *shared) {
    (void)scope;
    const share_run *run = shared;
    MV_TRY(mv_workspace_prepare(&run->shard->workspace));
    MV_TRY(mv_shard_check_room(run->model, run->shard, 1));
    return run->job(run->model, run->shard, run->shared);
}

static mivox_status run_shard(void *shared, int64_t index, int thread) {
    (void)thread;
    share_run *run = (share_run *)shared + index;
    if ((run->status = mv_scope_run(&run->shard->workspace.scope, do_shard, run)))
        mv_format(run->message, sizeof run->message, "%s", mivox_error_message());
    return MIVOX_OK;
}

static mivox_status run_shards(mivox_fdot *model, mv_shard_fn job, void *shared) {
    share_run runs[MV_MAX_DEVICES];
    for (int i = 0; i < model->shard_count; i++)
        runs[i] = (share_run){model, &model->shards[i], job, .shared = shared};
    MV_TRY(mv_parallel(model->context, model->shard_count, run_shard, runs));
    for (share_run *run = runs; run < runs + model->shard_count; run++)
        if (run->status) {
            mv_set_message("%s", run->message);
            MV_TRY(mv_scope_fall_back(&run->shard->workspace.scope, run->status, "the light model"));
            free(run->shard->fields);
            *run->shard = (mv_shard){.workspace = run->shard->workspace};
            MV_TRY(mv_scope_run(&run->shard->workspace.scope, do_shard, run));
        }
    return MIVOX_OK;
}

mivox_status mv_run_on_shards(mivox_fdot *model, mv_shard_fn job, void *shared) {
    const mivox_status status = mv_team_agree(model->context, run_shards(model, job, shared));
    if (status) /* a later call starts afresh */
        mv_fdot_release_devices(model);
    return status;
}

mv_light_record mv_fdot_record(const mivox_fdot *model) {
    mv_light_record all = model->shards->record;
    for (int i = 1; i < model->shard_count; i++) {
        const mv_light_record *record = &model->shards[i].record;
        all.unsettled_fields += record->unsettled_fields;
        all.lattice_steps += record->lattice_steps;
        all.iterations = (int)mv_max(all.iterations, record->iterations);
        all.solving_ms = fmax(all.solving_ms, record->solving_ms);
    }
    return all;
}

mivox_status mv_fdot_check_settled(mivox_fdot *model) {
    double unsettled = (double)mv_fdot_record(model).unsettled_fields;
    mv_team_sum(model->context, &unsettled, 1);
    if (unsettled == 0)
        return MIVOX_OK;
    mv_fdot_release_devices(model);
    return mv_fail(
        MIVOX_ERROR_DATA,
        "the light did not converge in %d iterations: allow more iterations, or a larger tolerance",
        model->settings.most_iterations);
}

void mv_team_sum_floats(const mivox_context *context, f32 *values, i64 count) {
    double piece[8192];
    for (i64 done = 0; context->team.size > 1 && done < count; done += MV_COUNT(piece)) {
        const i64 length = mv_min(MV_COUNT(piece), count - done);
        for (i64 i = 0; i < length; i++)
            piece[i] = values[done + i];
        mv_team_sum(context, piece, (size_t)length);
        for (i64 i = 0; i < length; i++)
            values[done + i] = (f32)piece[i];
    }
}
