/* A batch from start to end. The team's first member decides what is due, and writes the table. */
#include "pipeline/batch.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include <mivox/io.h>

#include "core/parallel.h"
#include "engine/device_set.h"
#include "io/formats.h"
#include "pipeline/batch_files.h"

typedef struct review {
    mv_batch *batch;
    pthread_mutex_t lock;
    bool has_records;
} review;

static mivox_status survey_file(void *shared, int64_t index, int worker) {
    (void)worker;
    review *work = shared;
    mv_sources own = {0};
    mivox_status status = mv_batch_survey(work->batch, &work->batch->files.items[index], &own);
    pthread_mutex_lock(&work->lock);
    mv_sources *before = mv_sources_use(work->batch->sources);
    if (!status)
        status = mv_note_sources(&own);
    mv_sources_use(before);
    pthread_mutex_unlock(&work->lock);
    mv_sources_clear(&own);
    return status;
}

static mivox_status check_output(const mv_batch *batch, const mv_batch_file *file, mv_record *record) {
    mv_transaction *suspended;
    mivox_status status = mv_batch_begin(batch, file->record, record, &suspended);
    if (!status) {
        mv_transaction_current()->ledgers->quick = true;
        status = batch->job->declare(batch->job->shared, batch->quiet, file->output);
    }
    return mv_batch_end(suspended, status);
}

static mivox_status review_file(void *shared, int64_t index, int worker) {
    (void)worker;
    const review *work = shared;
    const mv_batch *batch = work->batch;
    mv_batch_file *file = &batch->files.items[index];
    if (!file->exists)
        return MIVOX_OK; /* it will fail by itself */
    mv_record record = {0};
    const mv_verdict verdict =
        work->has_records ? mv_batch_judge(batch, file, !batch->overwrite, &record) : MV_DUE;
    const mivox_status status =
        verdict == MV_DUE ? check_output(batch, file, &record) : mv_batch_keep(batch, file, verdict, &record);
    mv_record_clear(&record);
    return status;
}

/* Keeps other batches out until `lock` is closed. */
static mivox_status claim_folder(const mv_batch *batch, int *lock) {
    MV_TRY(mv_make_folder(batch->job->folder));
    MV_TRY(mv_make_folder(batch->records));
    *lock = open(batch->records, O_RDONLY | O_CLOEXEC);
    /* Some network file systems have no locks, and that is no reason to stop. */
    if (flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return mv_fail(MIVOX_ERROR_FILE, "another batch is writing to %s", batch->job->folder);
    mv_remove_leftovers(batch->job->folder);
    mv_remove_leftovers(batch->records);
    for (const mv_batch_file *file = batch->files.items; file < batch->files.items + batch->files.count;
         file++) {
        char folder[MV_PATH_SIZE];
        if (batch->job->names)
            mv_remove_leftovers(file->output);
        if (strchr(file->name, '/')) {
            mv_remove_leftovers(mv_folder_of(folder, file->output));
            mv_remove_leftovers(mv_folder_of(folder, file->record));
        }
    }
    return MIVOX_OK;
}

/* A refused batch leaves no trace. */
static mivox_status review_files(mv_batch *batch, int *lock) {
    review work = {batch, PTHREAD_MUTEX_INITIALIZER, mv_is_folder(batch->records)};
    if (work.has_records)
        MV_TRY(claim_folder(batch, lock));
    mv_batch_locate_folder(batch);
    MV_TRY(mv_batch_load_table(batch));
    MV_TRY(mv_parallel_reporting(batch->context, "checking", 0, 0.5, batch->files.count, survey_file, &work));
    MV_TRY(mv_parallel_reporting(batch->context, "checking", 0.5, 1, batch->files.count, review_file, &work));
    MV_TRY(mv_batch_write_table(batch, true));
    if (!work.has_records)
        MV_TRY(claim_folder(batch, lock));
    bool due = false;
    for (int64_t i = 0; i < batch->files.count; i++)
        due |= batch->outcomes[i] == MV_NOT_RUN;
    /* If this run is killed, the old table must not speak for it. */
    return due && batch->earlier_text ? mv_batch_write_table(batch, false) : MIVOX_OK;
}

static mivox_status prepare(mv_batch *batch, const char *const *inputs, size_t count, int *lock) {
    mv_device_set devices;
    MV_TRY(mv_check_read_options(batch->job->read_options));
    MV_TRY(mv_context_create_child(batch->context, &batch->quiet));
    if (batch->job->sources)
        MV_TRY(mv_note_sources(batch->job->sources));
    MV_TRY(mv_batch_list_files(batch, inputs, count));
    batch->outcomes = calloc(batch->files.count + 1, sizeof *batch->outcomes);
    if (!batch->outcomes)
        return mv_fail_memory();
    /* An absent device is no fault of a file. */
    MV_TRY(mv_choose_devices(batch->context, (mv_estimate){0}, &devices));
    return batch->context->team.rank == 0 ? review_files(batch, lock) : mv_batch_load_table(batch);
}

static const char *rows_path(const mv_batch *batch, int rank, char path[static MV_PATH_SIZE]) {
    mv_format(path, MV_PATH_SIZE, "%s/.mivox-rows-%d", batch->records, rank);
    return path;
}

/* A team can only sum numbers, so the rows travel in a file: each ended by a zero byte, and most of them
 * empty. */
static mivox_status send_rows(const mv_batch *batch) {
    char path[MV_PATH_SIZE];
    mv_text rows = {0};
    for (int64_t i = 0; i < batch->files.count; i++) {
        const char *row = batch->files.items[i].row ? batch->files.items[i].row : "";
        mv_text_append(&rows, row, strlen(row) + 1);
    }
    rows_path(batch, batch->context->team.rank, path);
    const mivox_status status =
        rows.failed ? mv_fail_memory() : mivox_write_bytes(path, rows.data, rows.length);
    mv_text_discard(&rows);
    return status;
}

static void receive_rows(const mv_batch *batch, int rank) {
    char path[MV_PATH_SIZE], *rows;
    size_t size;
    if (mv_file_load(rows_path(batch, rank, path), SIZE_MAX, &rows, &size))
        return;
    const char *row = rows;
    for (int64_t i = 0; i < batch->files.count && row < rows + size; i++, row += strlen(row) + 1)
        if (*row && !batch->files.items[i].row)
            batch->files.items[i].row = strdup(row);
    free(rows);
    unlink(path);
}

static mivox_status run_files(mv_batch *batch) {
    mivox_context *context = batch->context;
    const size_t count = batch->files.count;
    const bool leads = context->team.rank == 0;
    mv_batch_locate_folder(batch);
    mv_team_sum(context, batch->outcomes, count);
    const mivox_status stop = mv_batch_work(batch);
    char why[MV_MESSAGE_SIZE];
    mv_format(why, sizeof why, "%s", mivox_error_message());
    mivox_status status = leads ? MIVOX_OK : send_rows(batch);
    mv_team_sum(context, batch->outcomes, count + 1);
    context->tickets_taken += (int64_t)batch->outcomes[count];
    for (int rank = 1; leads && rank < context->team.size; rank++)
        receive_rows(batch, rank);
    if (leads)
        status = mv_batch_write_table(batch, false);
    MV_TRY(mv_team_agree(context, stop ? mv_fail(stop, "%s", why) : status));
    size_t failed = 0;
    for (size_t i = 0; i < count; i++)
        failed += batch->outcomes[i] == MV_FAILED;
    return failed ? mv_fail(MIVOX_ERROR_DATA, "%zu of %zu files failed: %s/%s says why", failed, count,
                            batch->job->folder, batch->job->summary_name)
                  : MIVOX_OK;
}

static void destroy(mv_batch *batch) {
    for (int64_t i = 0; i < batch->files.count; i++) {
        free(batch->files.items[i].input);
        free(batch->files.items[i].output);
        free(batch->files.items[i].record);
        free(batch->files.items[i].place);
        free(batch->files.items[i].row);
    }
    free(batch->files.items);
    free(batch->outcomes);
    free(batch->earlier_text);
    mv_text_discard(&batch->earlier_rows);
    mivox_context_destroy(batch->quiet);
}

mivox_status mv_run_batch(mivox_context *context, const mv_batch_job *job, const char *const *inputs,
                          size_t count) {
    MV_TRY(mv_transaction_begin(job->values[MV_BATCH_OVERWRITE].integer));
    mv_batch batch = {.context = context,
                      .job = job,
                      .settings = mv_hash_options(job->settings, job->read_options),
                      .overwrite = mv_transaction_overwrites(),
                      .sources = &mv_transaction_current()->sources};
    int lock = -1;
    const mivox_status own = prepare(&batch, inputs, count, &lock);
    mivox_status status = mv_team_agree(context, own);
    if (!own && !status)
        status = run_files(&batch);
    if (lock >= 0)
        close(lock);
    destroy(&batch);
    return mivox_transaction_end(status);
}
