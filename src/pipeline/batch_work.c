/* Takes each of a batch's files that is due from its input to its output and its row. */
#include <stdlib.h>

#include <mivox/io.h>

#include "core/system.h"
#include "pipeline/batch_files.h"
#include "pipeline/workers.h"

typedef struct backlog {
    const mv_batch *batch;
    mv_batch_file **files;
} backlog;

typedef struct turn {
    const mv_batch *batch;
    mv_worker *worker;
    mv_batch_file *file;
    double started;
    char seconds[24];
} turn;

static mivox_status read_input(const turn *self, mivox_image **input) {
    mv_worker *worker = self->worker;
    const mv_admission *before = mv_admission_use(&worker->admission);
    /* The files' size stands in until a header has been read. */
    mivox_status status = mv_admit(self->file->bytes / 2, self->file->bytes);
    if (!status)
        status = mivox_read(worker->context, self->file->input, self->batch->job->read_options, input);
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

static mivox_status process(const turn *self, const void *shared, mv_text *cells) {
    const mv_batch_job *job = self->batch->job;
    mivox_image *input;
    void *result = NULL;
    MV_TRY(read_input(self, &input));
    mivox_status status = job->compute(shared, mv_worker_take_devices(self->worker), input, &result);
    mv_worker_leave_devices(self->worker);
    mivox_image_release(input);
    if (!status) {
        if (!(status = make_folders(self->file)))
            status = job->write(job->shared, self->worker->context, result, self->file->output, cells);
        job->release(result);
    }
    return !status && cells->failed ? mv_fail_memory() : status;
}

static mivox_status make_output(turn *self, mv_record *record, mv_text *cells) {
    const mv_batch *batch = self->batch;
    mv_transaction *suspended;
    mivox_status status = mv_batch_begin(batch, self->file->record, record, &suspended);
    void *own = NULL;
    if (!status && batch->job->pair)
        status = batch->job->pair(batch->job->shared, self->worker->context,
                                  (mv_subject){self->file->input, batch->parent}, &own);
    if (!status)
        status = process(self, own ? own : batch->job->shared, cells);
    if (own)
        batch->job->unpair(own);
    mv_format(self->seconds, sizeof self->seconds, "%.3f", 1e-3 * (mv_now_ms() - self->started));
    if (!status)
        status = mv_batch_state_facts(batch, self->file, self->seconds, self->worker->warnings,
                                      cells->data ? cells->data : "");
    return mv_batch_end(suspended, status);
}

static mivox_status fill_row(const turn *self, mivox_status status, bool had_output, const char *cells) {
    const mv_batch *batch = self->batch;
    char failure[MV_MESSAGE_SIZE] = "";
    if (status) {
        mv_format(failure, sizeof failure, "%s%s", mivox_error_message(),
                  had_output ? "; the output of an earlier run is left as it was" : "");
        mv_worker_warn(self->worker, failure);
    }
    batch->outcomes[self->file - batch->files.items] = status ? MV_FAILED : MV_DONE;
    return mv_batch_spell_row(batch->job, self->seconds, failure, self->worker->warnings,
                              status || !cells ? "" : cells, &self->file->row);
}

static mivox_status run_due(turn *self, mv_record *record) {
    const bool had_output = record->files.count;
    mv_text cells = {0};
    mivox_status status = make_output(self, record, &cells);
    if (mv_worker_defers(self->worker, status))
        status = MIVOX_OK;
    else if (status != MIVOX_CANCELLED)
        status = fill_row(self, status, had_output, cells.data);
    mv_text_discard(&cells);
    return status;
}

static mivox_status run_file(void *shared, mv_worker *worker, int64_t item) {
    const backlog *pending = shared;
    const mv_batch *batch = pending->batch;
    turn self = {batch, worker, pending->files[item], .started = mv_now_ms()};
    worker->input = self.file->input;
    mv_sources sources = {0};
    mivox_status status = self.file->place ? MIVOX_OK : mv_batch_survey(batch, self.file, &sources);
    mv_sources_clear(&sources);
    MV_TRY(status);
    mv_record record = {0};
    /* Someone may have corrected the output while the batch ran. */
    const mv_verdict verdict = mv_batch_judge(batch, self.file, false, &record);
    status = verdict == MV_DUE ? run_due(&self, &record) : mv_batch_keep(batch, self.file, verdict, &record);
    mv_record_clear(&record);
    return status;
}

mivox_status mv_batch_work(mv_batch *batch) {
    const mv_value *jobs = &batch->job->values[MV_BATCH_JOBS];
    backlog pending = {batch, calloc(batch->files.count, sizeof(mv_batch_file *))};
    mv_work work = {"batch", .workers = jobs->given ? jobs->integer : 0, run_file, &pending};
    for (int64_t i = 0; i < batch->files.count; i++) {
        if (pending.files && batch->outcomes[i] == MV_NOT_RUN)
            pending.files[work.count++] = &batch->files.items[i];
        batch->outcomes[i] *= batch->context->team.rank == 0; /* they will be summed again */
    }
    if (!pending.files)
        return mv_fail_memory();
    const mivox_status status = mv_share_work(batch->context, &work, &batch->outcomes[batch->files.count]);
    free((void *)pending.files);
    return status;
}
