/* Dealing blocks of fields to devices and ranks. */
#include <stdlib.h>

#include "apps/fdot/model.h"
#include "core/parallel.h"
#include "engine/fleet.h"

/* Rough times for one cell of one block, on one thread and on a GPU. */
#define CPU_MS 1e-3
#define GPU_MS 3e-5
#define LATTICE_SLOWER 8

static void open_share(mivox_fdot *model, mv_share *share, mv_device *device) {
    *share = (mv_share){0};
    if (device)
        mv_device_lock(device, model->context->threads);
    mv_worker_open(&share->worker, model->context, device);
    if (device)
        mv_device_unlock(device);
}

static void close_share(mv_share *share) {
    mv_worker_close(&share->worker);
    free(share->fields);
    *share = (mv_share){0};
}

mivox_status mv_fdot_gather_crew(mivox_fdot *model, i64 fields) {
    if (model->predicted)
        return MIVOX_OK;
    mv_fdot_dismiss_crew(model);
    const double work = (double)mv_ceil_div(fields, MV_BLOCK) * model->body.count /
                        model->context->team.size *
                        (model->settings.method == MV_LATTICE ? LATTICE_SLOWER : 1);
    mv_crew crew = {0};
    const mv_estimate estimate = {work * CPU_MS / (double)mv_min(model->context->threads, 8),
                                  1 + work * GPU_MS};
    MV_TRY(mv_team_agree(model->context, mv_choose_crew(model->context, estimate, &crew)));
    for (model->share_count = 0; model->share_count < crew.count; model->share_count++)
        open_share(model, &model->shares[model->share_count], crew.members[model->share_count]);
    return MIVOX_OK;
}

void mv_fdot_drop_fields(mivox_fdot *model) {
    for (mv_share *share = model->shares; share < model->shares + model->share_count; share++) {
        mv_worker_rewind(&share->worker, MV_OWN_STORES);
        free(share->fields);
        *share = (mv_share){.worker = share->worker};
    }
    mv_arena_clear(&model->kept);
    model->predicted = NULL;
    model->rows = NULL;
    model->support = NULL;
    model->support_count = 0;
}

void mv_fdot_dismiss_crew(mivox_fdot *model) {
    mv_fdot_drop_fields(model);
    while (model->share_count)
        close_share(&model->shares[--model->share_count]);
}

mivox_status mv_share_check_room(const mivox_fdot *model, const mv_share *share, i64 kept_blocks) {
    const mv_device *device = share->worker.device;
    if (device && mv_device_about(device)->is_gpu)
        return MIVOX_OK;
    const double blocks = (double)kept_blocks + (model->settings.method == MV_LATTICE ? 8 : 4.5);
    return mv_check_room(blocks * (double)mv_block_bytes(model->body.count), "the light fields");
}

bool mv_share_owns(const mivox_fdot *model, const mv_share *share, i64 block) {
    const mivox_team *team = &model->context->team;
    return block % team->size == team->rank &&
           block / team->size % model->share_count == share - model->shares;
}

mivox_status mv_share_solve(mivox_fdot *model, mv_light *light, const mv_fdot_points *points, int colour,
                            i64 block, mv_store fields) {
    if (light->worker == &model->shares->worker)
        MV_TRY(mv_progress(model->context,
                           points == &model->sources ? "light of the sources" : "light of the detectors",
                           (double)block / (double)mv_blocks_of(points)));
    mv_light_shine(light, points->stencils[colour] + block * MV_BLOCK, mv_block_width(points, block));
    mv_light_solve(light, colour, fields);
    return mv_worker_status(light->worker);
}

typedef struct outing {
    mivox_fdot *model;
    mv_share_fn job;
    void *shared;
    mivox_status statuses[MV_MAX_DEVICES];
    char messages[MV_MAX_DEVICES][512];
} outing;

static mivox_status run_share(void *shared, int64_t member, int thread) {
    (void)thread;
    outing *all = shared;
    mv_share *share = &all->model->shares[member];
    mv_device *device = share->worker.device;
    if (device)
        mv_device_lock(device, all->model->context->threads);
    mivox_status status = mv_share_check_room(all->model, share, 1);
    if (!status)
        status = all->job(all->model, share, all->shared);
    if (!status)
        status = mv_worker_status(&share->worker);
    if (device) {
        const mivox_status late = mv_device_finish(device);
        status = late ? late : status;
        mv_device_unlock(device);
    }
    all->statuses[member] = status;
    if (status)
        mv_format(all->messages[member], sizeof *all->messages, "%s", mivox_error_message());
    return MIVOX_OK;
}

static mivox_status run_shares(outing *all) {
    mivox_fdot *model = all->model;
    MV_TRY(mv_parallel(model->context, model->share_count, run_share, all));
    for (int member = 0; member < model->share_count; member++) {
        mv_share *share = &model->shares[member];
        if (all->statuses[member] && share->worker.device) {
            mv_set_message("%s", all->messages[member]);
            MV_TRY(
                mv_fall_back(model->context, share->worker.device, all->statuses[member], "the light model"));
            close_share(share);
            open_share(model, share, NULL);
            run_share(all, member, 0);
        }
        if (all->statuses[member])
            return mv_fail(all->statuses[member], "%s", all->messages[member]);
    }
    return MIVOX_OK;
}

mivox_status mv_fdot_share_out(mivox_fdot *model, mv_share_fn job, void *shared) {
    const mivox_status status =
        mv_team_agree(model->context, run_shares(&(outing){.model = model, .job = job, .shared = shared}));
    if (status) /* a later call starts afresh */
        mv_fdot_dismiss_crew(model);
    return status;
}

mv_light_record mv_fdot_record(const mivox_fdot *model) {
    mv_light_record all = model->shares->record;
    for (int i = 1; i < model->share_count; i++) {
        const mv_light_record *record = &model->shares[i].record;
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
    mv_fdot_dismiss_crew(model);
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
