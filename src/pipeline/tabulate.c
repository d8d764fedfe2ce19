#include "pipeline/tabulate.h"

#include <string.h>

#include "core/list.h"
#include "core/numbers.h"
#include "core/sources.h"
#include "core/text.h"
#include "engine/device_set.h"
#include "pipeline/workers.h"

enum { BYTES_A_NUMBER = 6 }; /* a team can only sum doubles, which hold this many exactly */

typedef struct entry {
    char *input, *csv;
    mv_sources sources; /* for the caller's thread */
} entry;

typedef struct tabulation {
    mivox_context *context;
    const mv_table_job *job;
    MV_LIST(entry) entries;
    char parent[MV_PATH_SIZE];
    double *lengths; /* of each table, or 0 after a failure; and then the tickets that were taken */
} tabulation;

static mivox_status add_entry(void *shared, const char *input) {
    tabulation *all = shared;
    MV_TRY(MV_APPEND(all->entries, (entry){0}));
    return (all->entries.items[all->entries.count - 1].input = strdup(input)) ? MIVOX_OK : mv_fail_memory();
}

/* A single input has no worker, and its `context` does all. */
static mivox_status make_table(const mv_table_job *job, mivox_context *context, mv_worker *worker,
                               mv_subject input, char **csv) {
    mivox_image *images[2] = {0};
    const mv_admission *before = mv_admission_use(worker ? &worker->admission : NULL);
    mivox_status status = job->read(job->shared, context, input, images);
    mv_admission_use(before);
    if (!status) {
        status = job->make(job->shared, worker ? mv_worker_take_devices(worker) : context, input.path, images,
                           csv);
        if (worker)
            mv_worker_leave_devices(worker);
    }
    mivox_image_release(images[0]);
    mivox_image_release(images[1]);
    return status;
}

static mivox_status fill_entry(void *shared, mv_worker *worker, int64_t item) {
    tabulation *all = shared;
    entry *own = &all->entries.items[item];
    worker->input = own->input;
    mv_sources *before = mv_sources_use(&own->sources);
    const mivox_status status =
        make_table(all->job, worker->context, worker, (mv_subject){own->input, all->parent}, &own->csv);
    mv_sources_use(before);
    if (status == MIVOX_CANCELLED)
        return status;
    char message[MV_MESSAGE_SIZE];
    mv_format(message, sizeof message, "%s", mivox_error_message());
    if (!status)
        all->lengths[item] = (double)strlen(own->csv);
    else if (!mv_worker_defers(worker, status))
        mv_worker_warn(worker, message);
    return MIVOX_OK;
}

/* Gives every member the others' tables. */
static mivox_status exchange(tabulation *all) {
    size_t total = 0, at = 0;
    mivox_status status = MIVOX_OK;
    for (int64_t i = 0; i < all->entries.count; i++)
        total += (size_t)all->lengths[i];
    double *numbers = calloc(total / BYTES_A_NUMBER + 1, sizeof *numbers);
    for (int64_t i = 0; numbers && i < all->entries.count; at += (size_t)all->lengths[i++]) {
        entry *own = &all->entries.items[i];
        for (size_t k = 0; own->csv && own->csv[k]; k++)
            numbers[(at + k) / BYTES_A_NUMBER] +=
                (double)((uint64_t)(uint8_t)own->csv[k] << 8 * ((at + k) % BYTES_A_NUMBER));
        if (!own->csv && all->lengths[i] && !(own->csv = calloc((size_t)all->lengths[i] + 1, 1)))
            status = mv_fail_memory();
    }
    status = mv_team_agree(all->context, numbers ? status : mv_fail_memory());
    if (!status && numbers) {
        mv_team_sum(all->context, numbers, total / BYTES_A_NUMBER + 1);
        at = 0;
        for (int64_t i = 0; i < all->entries.count; i++)
            for (char *csv = all->entries.items[i].csv, *to = csv; csv && to < csv + (size_t)all->lengths[i];
                 at++)
                *to++ = (char)((uint64_t)numbers[at / BYTES_A_NUMBER] >> 8 * (at % BYTES_A_NUMBER));
    }
    free(numbers);
    return status;
}

static mivox_status join_tables(const tabulation *all, char **csv) {
    mv_text text = {0};
    long long failed = 0;
    for (const entry *own = all->entries.items; own < all->entries.items + all->entries.count; own++) {
        const char *rows = own->csv && text.length ? own->csv + strcspn(own->csv, "\n") + 1 : own->csv;
        if (rows)
            mv_text_append(&text, rows, strlen(rows));
        failed += !rows;
    }
    if (failed < all->entries.count)
        MV_TRY(mv_text_finish(&text, csv));
    return failed ? mv_fail(MIVOX_ERROR_DATA,
                            "%lld of %lld files failed, and have no rows: the warnings say why", failed,
                            (long long)all->entries.count)
                  : MIVOX_OK;
}

static mivox_status tabulate(tabulation *all, char **csv) {
    mivox_context *context = all->context;
    const mv_work work = {"measuring", all->entries.count, .run = fill_entry, .shared = all};
    mivox_status status = mv_share_work(context, &work, &all->lengths[work.count]);
    for (int64_t i = 0; i < work.count && !status; i++)
        status = mv_note_sources(&all->entries.items[i].sources);
    mv_team_sum(context, all->lengths, (size_t)all->entries.count + 1);
    context->tickets_taken += context->team.size > 1 ? (int64_t)all->lengths[all->entries.count] : 0;
    MV_TRY(mv_team_agree(context, status));
    if (context->team.size > 1)
        MV_TRY(exchange(all));
    return join_tables(all, csv);
}

mivox_status mv_tabulate(mivox_context *context, const char *const *inputs, size_t count, const char *list,
                         const mv_table_job *job, char **csv) {
    tabulation all = {.context = context, .job = job};
    mv_device_set devices;
    *csv = NULL;
    if (count == 1 && !list)
        return make_table(job, context, NULL, (mv_subject){.path = inputs[0]}, csv);
    mivox_status own = mv_list_inputs(inputs, count, list, add_entry, &all, all.parent);
    if (!own) /* an absent device is no fault of a file */
        own = mv_choose_devices(context, (mv_estimate){0}, &devices);
    if (!own && !(all.lengths = calloc((size_t)all.entries.count + 1, sizeof *all.lengths)))
        own = mv_fail_memory();
    mivox_status status = mv_team_agree(context, own);
    if (!own && !status)
        status = tabulate(&all, csv);
    for (int64_t i = 0; i < all.entries.count; i++) {
        free(all.entries.items[i].input);
        free(all.entries.items[i].csv);
        mv_sources_clear(&all.entries.items[i].sources);
    }
    MV_DISCARD(all.entries);
    free(all.lengths);
    return status;
}
