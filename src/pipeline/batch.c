/* Several workers each take a file through reading, computing and writing. Only one computes at a time,
 * so the others' reading and writing overlap it, and the devices start once. */
#include "pipeline/batch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mivox/io.h>

#include "core/files.h"
#include "core/system.h"
#include "engine/fleet.h"
#include "io/formats.h"
#include "pipeline/batch_files.h"

/* Summed over a team, so each is set by one member. */
enum { NOT_RUN, KEPT, DONE, FAILED };
enum { MOST_WORKERS = 64 };
/* A compressed 16-bit scan and its f32 result take about this many times the file. */
#define MEMORY_FOR_FILE_BYTE 10.0

typedef struct batch {
    mivox_context *context, *computing;
    const mv_batch_job *job;
    mv_batch_files list;
    double *outcomes;
    size_t *pending, pending_count;

    pthread_mutex_t compute_lock, lock;
    pthread_cond_t memory_freed;
    int64_t tickets, last_ticket;
    double bytes_in_hand;
    mivox_status stop; /* why no more files are taken */
    char stop_message[MV_MESSAGE_SIZE];
} batch;

typedef struct worker {
    batch *batch;
    mivox_context *context;
    const mv_batch_file *file;
} worker;

static void pass_on_warning(void *user, const char *message) {
    const worker *self = user;
    const char *input = self->file->input;
    if (strstr(message, input))
        mv_warn(self->batch->context, "%s", message);
    else
        mv_warn(self->batch->context, "%s: %s", input, message);
}

static mivox_status process(worker *self, mv_text *cells) {
    batch *all = self->batch;
    const mv_batch_job *job = all->job;
    mivox_image *input;
    void *result = NULL;
    MV_TRY(mivox_read(self->context, self->file->input, job->read_options, &input));
    pthread_mutex_lock(&all->compute_lock);
    mivox_context_on_warning(all->computing, pass_on_warning, self);
    mivox_status status = job->compute(job->shared, all->computing, input, &result);
    pthread_mutex_unlock(&all->compute_lock);
    mivox_image_release(input);
    if (!status) {
        status = job->write(job->shared, self->context, result, self->file->output, cells);
        job->release(result);
    }
    return status;
}

static void empty_cells(const mv_batch_job *job, mv_text *row) {
    for (const char *c = job->columns; *c; c++)
        mv_text_append(row, ",", *c == ',');
}

/* Gives a failure only if the whole batch must stop. */
static mivox_status run_file(worker *self, size_t index, uint64_t stamp) {
    const mv_batch_job *job = self->batch->job;
    const double started = mv_now_ms();
    mv_text cells = {0}, row = {0};
    const mivox_status status = process(self, &cells);
    mv_text_printf(&row, "%.3f,", 1e-3 * (mv_now_ms() - started));
    if (status) {
        mv_text_csv(&row, mivox_error_message());
        empty_cells(job, &row);
    } else if (cells.data) {
        mv_text_append(&row, cells.data, cells.length);
    }
    mv_text_discard(&cells);
    if (status && status != MIVOX_CANCELLED)
        pass_on_warning(self, mivox_error_message());
    mivox_status stop = status == MIVOX_CANCELLED ? status : row.failed ? mv_fail_memory() : MIVOX_OK;
    if (!stop)
        stop = mv_batch_record(job, self->file, stamp, !status, row.data);
    if (!stop)
        self->batch->outcomes[index] = status ? FAILED : DONE;
    mv_text_discard(&row);
    return stop;
}

/* The caller holds the lock. */
static bool take_file(batch *all, size_t *index) {
    const mivox_team *team = &all->context->team;
    if (all->stop || all->last_ticket >= (int64_t)all->pending_count)
        return false;
    all->last_ticket =
        team->size > 1 ? team->take_ticket(team->user) - all->context->tickets_taken : all->tickets;
    all->tickets++;
    if (all->last_ticket >= (int64_t)all->pending_count)
        return false;
    *index = all->pending[all->last_ticket];
    return true;
}

static void *work(void *shared) {
    worker *self = shared;
    batch *all = self->batch;
    const double room = (double)mv_machine_memory() / 2 / all->context->team.node_size;
    pthread_mutex_lock(&all->lock);
    for (size_t index; take_file(all, &index);) {
        const double fraction = (double)all->last_ticket / (double)all->pending_count;
        double bytes = 0;
        self->file = &all->list.files[index];
        const uint64_t stamp = mv_path_stamp(self->file->input, &bytes);
        while (all->bytes_in_hand > 0 && (all->bytes_in_hand + bytes) * MEMORY_FOR_FILE_BYTE > room)
            pthread_cond_wait(&all->memory_freed, &all->lock);
        all->bytes_in_hand += bytes;
        pthread_mutex_unlock(&all->lock);
        mivox_status status = mv_progress(all->context, "batch", fraction);
        if (!status)
            status = run_file(self, index, stamp);
        pthread_mutex_lock(&all->lock);
        all->bytes_in_hand -= bytes;
        pthread_cond_broadcast(&all->memory_freed);
        if (status && !all->stop) {
            all->stop = status;
            mv_format(all->stop_message, sizeof all->stop_message, "%s", mivox_error_message());
        }
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static int worker_count(const batch *all) {
    const mv_value *jobs = &all->job->values[MV_BATCH_JOBS];
    const int64_t members = all->context->team.size, files = (int64_t)all->pending_count;
    /* A member that took many files ahead would leave the others idle at the end. */
    const int64_t fair = members > 1 ? files / (2 * members) : files;
    return (int)mv_clamp(jobs->given ? jobs->integer : mv_min(mv_clamp(all->context->threads, 3, 16), fair),
                         1, MOST_WORKERS);
}

static mivox_status run_workers(batch *all) {
    worker workers[MOST_WORKERS] = {0};
    pthread_t threads[MOST_WORKERS];
    const int wanted = worker_count(all);
    int count = 0;
    for (; count < wanted && !mv_context_create_child(all->context, &workers[count].context); count++) {
        workers[count].batch = all;
        mivox_context_on_warning(workers[count].context, pass_on_warning, &workers[count]);
        if (count > 0 && pthread_create(&threads[count], NULL, work, &workers[count]) != 0)
            break;
    }
    if (count > 0)
        work(&workers[0]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < wanted; i++)
        mivox_context_destroy(workers[i].context);
    return all->stop ? mv_fail(all->stop, "%s", all->stop_message) : count ? MIVOX_OK : mv_fail_memory();
}

static mivox_status write_summary(const batch *all, const char *path) {
    static const char *const words[] = {"not run", "kept", "done", "failed"};
    mv_text summary = {0};
    mv_text_printf(&summary, "input,output,status,seconds,message%s\n", all->job->columns);
    for (size_t i = 0; i < all->list.count; i++) {
        const mv_batch_file *file = &all->list.files[i];
        const int outcome = (int)all->outcomes[i];
        mv_text_csv(&summary, file->input);
        mv_text_printf(&summary, ",");
        mv_text_csv(&summary, outcome == KEPT || outcome == DONE ? file->name : "");
        mv_text_printf(&summary, ",%s,", words[outcome]);
        if (outcome == NOT_RUN || !mv_batch_recorded_row(file, &summary)) {
            mv_text_printf(&summary, ",");
            empty_cells(all->job, &summary);
        }
        mv_text_printf(&summary, "\n");
    }
    return mv_text_save(&summary, path);
}

/* The devices move to a context of their own, whose warnings can name the file. */
static mivox_status run_pending(batch *all) {
    mivox_context *context = all->context;
    MV_TRY(mv_context_create_child(context, &all->computing));
    mv_context_hand_over_devices(context, all->computing);
    const mivox_status status = run_workers(all);
    mv_context_hand_over_devices(all->computing, context);
    mivox_context_destroy(all->computing);
    return status;
}

static mivox_status run_files(batch *all, const char *summary) {
    mivox_context *context = all->context;
    const size_t count = all->list.count;
    const bool leads = context->team.rank == 0;
    for (size_t i = 0; leads && i < count; i++)
        all->outcomes[i] = mv_batch_keep_finished(all->job, &all->list.files[i]) ? KEPT : NOT_RUN;
    if (leads)
        unlink(summary); /* if this run is killed, an old one would speak for it */
    mv_team_sum(context, all->outcomes, count);
    for (size_t i = 0; i < count; i++) {
        if (all->outcomes[i] == NOT_RUN)
            all->pending[all->pending_count++] = i;
        all->outcomes[i] *= leads;
    }
    mivox_status status = all->pending_count ? run_pending(all) : MIVOX_OK;
    all->outcomes[count] = (double)all->tickets;
    mv_team_sum(context, all->outcomes, count + 1);
    context->tickets_taken += (int64_t)all->outcomes[count];
    const mivox_status written = leads ? write_summary(all, summary) : MIVOX_OK;
    status =
        status ? mv_fail(status, "%s", *all->stop_message ? all->stop_message : "out of memory") : written;
    MV_TRY(mv_team_agree(context, status));
    size_t failed = 0;
    for (size_t i = 0; i < count; i++)
        failed += all->outcomes[i] == FAILED;
    return failed ? mv_fail(MIVOX_ERROR_DATA, "%zu of %zu files failed: %s says why", failed, count, summary)
                  : MIVOX_OK;
}

static mivox_status prepare(batch *all, const char *const *inputs, size_t count, int *lock) {
    mv_crew crew;
    MV_TRY(mv_check_read_options(all->job->read_options));
    MV_TRY(mv_batch_files_create(all->job, inputs, count, &all->list));
    all->outcomes = calloc(all->list.count + 1, sizeof *all->outcomes);
    all->pending = calloc(all->list.count + 1, sizeof *all->pending);
    if (!all->outcomes || !all->pending)
        return mv_fail_memory();
    /* An absent device is no fault of a file. */
    MV_TRY(mv_choose_crew(all->context, (mv_estimate){0}, &crew));
    return all->context->team.rank == 0 ? mv_batch_claim_folder(all->job, lock) : MIVOX_OK;
}

mivox_status mv_run_batch(mivox_context *context, const mv_batch_job *job, const char *const *inputs,
                          size_t count) {
    batch all = {.context = context,
                 .job = job,
                 .compute_lock = PTHREAD_MUTEX_INITIALIZER,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .memory_freed = PTHREAD_COND_INITIALIZER};
    char summary[MV_PATH_SIZE];
    int lock = -1;
    mv_format(summary, sizeof summary, "%s/%s", job->folder, job->summary_name);
    const mivox_status own = prepare(&all, inputs, count, &lock);
    mivox_status status = mv_team_agree(context, own);
    if (!own && !status)
        status = run_files(&all, summary);
    if (lock >= 0)
        close(lock);
    mv_batch_files_destroy(&all.list);
    free(all.outcomes);
    free(all.pending);
    return status;
}
