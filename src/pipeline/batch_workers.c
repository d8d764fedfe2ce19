/* Several workers each take a file through reading, computing and writing. Only one computes at a time,
 * so the others' reading and writing overlap it, and the devices start once. */
#include <stdlib.h>

#include <mivox/io.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/system.h"
#include "io/admission.h"
#include "pipeline/batch_files.h"

enum { MOST_WORKERS = 64 };
/* Beside a file's voxels, as read and as converted: an f32 result, and an f32 image between two steps. */
enum { COPIES_OF_INPUT = 2, RESULT_BYTES_A_VOXEL = 8 };

typedef struct queue {
    mv_batch *batch;
    mivox_context *computing;
    size_t *pending, pending_count;
    size_t *crowded_out, crowded_out_count; /* files that ran out of memory beside others */
    bool alone;

    pthread_mutex_t compute_lock, lock;
    pthread_cond_t memory_freed;
    int64_t tickets, last_ticket;
    int64_t room, reserved; /* bytes */
    mivox_status stop;      /* why no more files are taken */
    char stop_message[MV_MESSAGE_SIZE];
} queue;

typedef struct worker {
    queue *queue;
    mivox_context *context;
    mv_batch_file *file;
    int64_t reserved;
    double started;
    char seconds[24], warnings[MV_MESSAGE_SIZE];
} worker;

static void pass_on(const worker *self, const char *message) {
    const char *input = self->file->input;
    if (strstr(message, input))
        mv_warn(self->queue->batch->context, "%s", message);
    else
        mv_warn(self->queue->batch->context, "%s: %s", input, message);
}

static void take_warning(void *user, const char *message) {
    worker *self = user;
    const size_t length = strlen(self->warnings);
    mv_format(self->warnings + length, sizeof self->warnings - length, "%s%s", length ? "; " : "", message);
    pass_on(self, message);
}

/* Nothing is held during the wait, or two workers could wait for each other. */
static void reserve(worker *self, int64_t bytes) {
    queue *all = self->queue;
    pthread_mutex_lock(&all->lock);
    all->reserved -= self->reserved;
    pthread_cond_broadcast(&all->memory_freed);
    while (bytes && all->reserved && all->reserved + bytes > all->room)
        pthread_cond_wait(&all->memory_freed, &all->lock);
    all->reserved += self->reserved = bytes;
    pthread_mutex_unlock(&all->lock);
}

static mivox_status admit(void *user, i64 voxels, i64 bytes) {
    worker *self = user;
    const double wanted = COPIES_OF_INPUT * (double)bytes + RESULT_BYTES_A_VOXEL * (double)voxels;
    const int64_t granted = wanted < (double)self->queue->room ? (int64_t)wanted : self->queue->room;
    if (granted > self->reserved)
        reserve(self, granted);
    return mv_check_cancelled(self->context);
}

static mivox_status read_input(worker *self, mivox_image **input) {
    /* The files' size stands in until a header has been read. */
    MV_TRY(admit(self, self->file->bytes / 2, self->file->bytes));
    const mv_admission admission = {admit, self}, *before = mv_admission_use(&admission);
    const mivox_status status =
        mivox_read(self->context, self->file->input, self->queue->batch->job->read_options, input);
    mv_admission_use(before);
    return status;
}

/* Of an output that keeps its input's folders. */
static mivox_status make_folders(const mv_batch_file *file) {
    char folder[MV_PATH_SIZE];
    if (!strchr(file->name, '/'))
        return MIVOX_OK;
    MV_TRY(mv_make_folder(mv_folder_of(folder, file->record)));
    return mv_make_folder(mv_folder_of(folder, file->output));
}

static mivox_status process(worker *self, const void *shared, mv_text *cells) {
    queue *all = self->queue;
    const mv_batch_job *job = all->batch->job;
    mivox_image *input;
    void *result = NULL;
    MV_TRY(read_input(self, &input));
    pthread_mutex_lock(&all->compute_lock);
    mivox_context_on_warning(all->computing, take_warning, self);
    mivox_status status = job->compute(shared, all->computing, input, &result);
    pthread_mutex_unlock(&all->compute_lock);
    mivox_image_release(input);
    if (!status) {
        if (!(status = make_folders(self->file)))
            status = job->write(job->shared, self->context, result, self->file->output, cells);
        job->release(result);
    }
    return !status && cells->failed ? mv_fail_memory() : status;
}

static mivox_status make_output(worker *self, mv_record *record, mv_text *cells) {
    const mv_batch *batch = self->queue->batch;
    mv_transaction *suspended;
    mivox_status status = mv_batch_begin(batch, self->file->record, record, &suspended);
    void *own = NULL;
    if (!status && batch->job->pair)
        status = batch->job->pair(batch->job->shared, self->context,
                                  (mv_subject){self->file->input, batch->parent}, &own);
    if (!status)
        status = process(self, own ? own : batch->job->shared, cells);
    if (own)
        batch->job->unpair(own);
    reserve(self, 0);
    mv_format(self->seconds, sizeof self->seconds, "%.3f", 1e-3 * (mv_now_ms() - self->started));
    if (!status)
        status = mv_batch_state_facts(batch, self->file, self->seconds, self->warnings,
                                      cells->data ? cells->data : "");
    return mv_batch_end(suspended, status);
}

static mivox_status fill_row(worker *self, mivox_status status, bool had_output, const char *cells) {
    const mv_batch *batch = self->queue->batch;
    char failure[MV_MESSAGE_SIZE] = "";
    if (status) {
        mv_format(failure, sizeof failure, "%s%s", mivox_error_message(),
                  had_output ? "; the output of an earlier run is left as it was" : "");
        pass_on(self, failure);
    }
    batch->outcomes[self->file - batch->files.items] = status ? MV_FAILED : MV_DONE;
    return mv_batch_spell_row(batch->job, self->seconds, failure, self->warnings,
                              status || !cells ? "" : cells, &self->file->row);
}

static mivox_status run_due(worker *self, size_t index, mv_record *record) {
    queue *all = self->queue;
    const bool had_output = record->files.count;
    mv_text cells = {0};
    mivox_status status = make_output(self, record, &cells);
    if (status == MIVOX_ERROR_MEMORY && !all->alone) {
        pthread_mutex_lock(&all->lock);
        all->crowded_out[all->crowded_out_count++] = index;
        pthread_mutex_unlock(&all->lock);
        status = MIVOX_OK;
    } else if (status != MIVOX_CANCELLED) {
        status = fill_row(self, status, had_output, cells.data);
    }
    mv_text_discard(&cells);
    return status;
}

/* Gives a failure only if the whole batch must stop. */
static mivox_status run_file(worker *self, size_t index) {
    const mv_batch *batch = self->queue->batch;
    self->file = &batch->files.items[index];
    self->started = mv_now_ms();
    *self->warnings = '\0';
    mv_sources sources = {0};
    mivox_status status = self->file->place ? MIVOX_OK : mv_batch_survey(batch, self->file, &sources);
    mv_sources_clear(&sources);
    MV_TRY(status);
    mv_record record = {0};
    /* Someone may have corrected the output while the batch ran. */
    const mv_verdict verdict = mv_batch_judge(batch, self->file, false, &record);
    status = verdict == MV_DUE ? run_due(self, index, &record)
                               : mv_batch_keep(batch, self->file, verdict, &record);
    mv_record_clear(&record);
    return status;
}

/* The caller holds the lock. */
static bool take_file(queue *all, size_t *index) {
    const mivox_context *context = all->batch->context;
    const mivox_team *team = &context->team;
    if (all->stop || all->last_ticket >= (int64_t)all->pending_count)
        return false;
    all->last_ticket = team->size > 1 ? team->take_ticket(team->user) - context->tickets_taken : all->tickets;
    all->tickets++;
    if (all->last_ticket >= (int64_t)all->pending_count)
        return false;
    *index = all->pending[all->last_ticket];
    return true;
}

static void note_stop(queue *all, mivox_status status) {
    if (status && !all->stop) {
        all->stop = status;
        mv_format(all->stop_message, sizeof all->stop_message, "%s", mivox_error_message());
    }
}

static void *work(void *shared) {
    worker *self = shared;
    queue *all = self->queue;
    pthread_mutex_lock(&all->lock);
    for (size_t index; take_file(all, &index);) {
        const double fraction = (double)all->last_ticket / (double)all->pending_count;
        pthread_mutex_unlock(&all->lock);
        mivox_status status = mv_progress(all->batch->context, "batch", fraction);
        if (!status)
            status = run_file(self, index);
        pthread_mutex_lock(&all->lock);
        note_stop(all, status);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

static int worker_count(const queue *all) {
    const mivox_context *context = all->batch->context;
    const mv_value *jobs = &all->batch->job->values[MV_BATCH_JOBS];
    const int64_t members = context->team.size, files = (int64_t)all->pending_count;
    /* A member that took many files ahead would leave the others idle at the end. */
    const int64_t fair = members > 1 ? files / (2 * members) : files;
    const int64_t wanted = jobs->given ? jobs->integer : mv_min(mv_clamp(context->threads, 3, 16), fair);
    return (int)mv_clamp(mv_min(wanted, mv_thread_limit()), 1, MOST_WORKERS);
}

static mivox_status run_workers(queue *all, worker *workers, int wanted) {
    pthread_t threads[MOST_WORKERS];
    int count = 0;
    all->alone = wanted == 1;
    for (; count < wanted && !mv_context_create_child(all->batch->context, &workers[count].context);
         count++) {
        workers[count].queue = all;
        mivox_context_on_warning(workers[count].context, take_warning, &workers[count]);
        if (count > 0 && !mv_thread_start(&threads[count], MV_SMALL_STACK, work, &workers[count]))
            break;
    }
    if (count > 0)
        work(&workers[0]);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
    all->alone = true;
    for (size_t i = 0; i < all->crowded_out_count && !all->stop; i++) {
        mv_drop_spare_memory();
        note_stop(all, run_file(&workers[0], all->crowded_out[i]));
    }
    for (int i = 0; i < wanted; i++)
        mivox_context_destroy(workers[i].context);
    return all->stop ? mv_fail(all->stop, "%s", all->stop_message) : count ? MIVOX_OK : mv_fail_memory();
}

/* The devices move to a context of their own, whose warnings can name the file. */
static mivox_status run_pending(queue *all) {
    mivox_context *context = all->batch->context;
    const int count = worker_count(all);
    all->room = (int64_t)(mv_memory_available() / 2) / context->team.node_size + 1;
    MV_TRY(mv_context_create_child(context, &all->computing));
    mv_context_hand_over_devices(context, all->computing);
    worker *workers = calloc((size_t)count, sizeof *workers);
    const mivox_status status = workers ? run_workers(all, workers, count) : mv_fail_memory();
    free(workers);
    mv_context_hand_over_devices(all->computing, context);
    mivox_context_destroy(all->computing);
    return status;
}

mivox_status mv_batch_work(mv_batch *batch) {
    queue all = {.batch = batch,
                 .pending = calloc(2 * batch->files.count, sizeof *all.pending),
                 .compute_lock = PTHREAD_MUTEX_INITIALIZER,
                 .lock = PTHREAD_MUTEX_INITIALIZER,
                 .memory_freed = PTHREAD_COND_INITIALIZER};
    for (int64_t i = 0; i < batch->files.count; i++) {
        if (all.pending && batch->outcomes[i] == MV_NOT_RUN)
            all.pending[all.pending_count++] = i;
        batch->outcomes[i] *= batch->context->team.rank == 0; /* they will be summed again */
    }
    if (!all.pending)
        return mv_fail_memory();
    all.crowded_out = all.pending + batch->files.count;
    const mivox_status status = all.pending_count ? run_pending(&all) : MIVOX_OK;
    batch->outcomes[batch->files.count] = (double)all.tickets;
    free(all.pending);
    return status;
}
