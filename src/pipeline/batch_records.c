/* Whether an output is still what the job would make, and whether it is the batch's to replace. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/numbers.h"
#include "core/options.h"
#include "core/transform.h"
#include "io/formats.h"
#include "pipeline/batch_files.h"

enum { HASH_SIZE = 17 };

uint64_t mv_hash_options(uint64_t hash, const mivox_options *options) {
    uint64_t in_any_order = 0;
    for (int i = 0; options && i < options->count; i++)
        in_any_order +=
            mv_hash_text(mv_hash_text(MV_HASH_START, options->entries[i].name), options->entries[i].text);
    return mv_hash(hash, &in_any_order, sizeof in_any_order);
}

mivox_status mv_hash_image(mivox_image *image, uint64_t *hash) {
    const void *voxels;
    MV_TRY(mivox_image_voxels(image, &voxels));
    *hash = mv_hash(*hash, &image->geometry, sizeof image->geometry);
    *hash = mv_hash(mv_hash_text(*hash, mivox_type_name(image->type)), voxels, image->buffer.bytes);
    return MIVOX_OK;
}

uint64_t mv_hash_labels(uint64_t hash, const mivox_image *image) {
    const mivox_label *label;
    for (size_t i = 0; (label = mivox_image_label(image, i)); i++)
        hash = mv_hash(mv_hash_text(hash, label->name), &label->colour, sizeof label->colour);
    return hash;
}

mivox_status mv_hash_transform(const mivox_transform *transform, uint64_t *hash) {
    for (const mv_link *link = transform->links; link < transform->links + transform->count; link++) {
        *hash = mv_hash(*hash, (uint8_t[]){(uint8_t)link->kind, link->is_inverted}, 2);
        *hash = mv_hash(*hash, &link->matrix, sizeof link->matrix);
        if (link->vectors)
            MV_TRY(mv_hash_image(link->vectors, hash));
    }
    return MIVOX_OK;
}

void mv_batch_locate_folder(mv_batch *batch) {
    char real[MV_PATH_SIZE];
    if (realpath(batch->job->folder, real))
        mv_format(batch->real_folder, sizeof batch->real_folder, "%s/", real);
}

static uint64_t hash_route(const mv_batch *batch, const mv_batch_file *file) {
    const char *folder = batch->real_folder, *input = file->place;
    size_t shared = 0;
    for (size_t i = 0; folder[i] && folder[i] == input[i]; i++)
        shared = folder[i] == '/' ? i + 1 : shared;
    return mv_hash_text(mv_hash_text(MV_HASH_START, folder + shared), input + shared);
}

mivox_status mv_batch_survey(const mv_batch *batch, mv_batch_file *file, mv_sources *sources) {
    mv_sources *before = mv_sources_use(sources);
    /* What is wrong with a file is told when its turn comes. */
    const mivox_status status = mv_survey(batch->quiet, file->input, batch->job->read_options);
    if (batch->job->survey)
        batch->job->survey(batch->job->shared, batch->quiet, (mv_subject){file->input, batch->parent});
    mv_sources_use(before);
    file->place = realpath(file->input, NULL);
    file->exists = file->place;
    if (!file->place && !(file->place = strdup(file->input)))
        return mv_fail_memory();
    file->stamp = sources->stamp;
    file->source_count = sources->count;
    file->bytes = sources->bytes;
    file->newest = sources->newest;
    return status == MIVOX_CANCELLED || status == MIVOX_ERROR_MEMORY ? status : MIVOX_OK;
}

static const char *spell_hash(char text[static HASH_SIZE], uint64_t hash) {
    mv_format(text, HASH_SIZE, "%016" PRIx64, hash);
    return text;
}

static bool states(const mv_record *record, int fact, uint64_t hash) {
    return record->facts[fact] && strtoull(record->facts[fact], NULL, 16) == hash;
}

static mv_verdict judge(const mv_batch *batch, const mv_batch_file *file, bool quick, mv_record *record) {
    if (!states(record, MV_FACT_PLACE, mv_hash_text(MV_HASH_START, file->place)) &&
        !states(record, MV_FACT_ROUTE, hash_route(batch, file))) {
        mv_record_clear(record);
        return MV_DUE;
    }
    bool current = states(record, MV_FACT_SETTINGS, batch->settings) &&
                   states(record, MV_FACT_STAMP, file->stamp) && file->source_count && record->files.count;
    MV_EACH_RECORDED(entry, record) {
        char path[MV_PATH_SIZE];
        if (entry->superseded || mv_join_path(path, batch->job->folder, entry->name))
            continue;
        const mv_recorded *match = mv_record_match(record, batch->job->folder, entry->name, quick);
        if (!match && mv_is_file(path))
            return MV_CHANGED;
        current &= match == entry;
    }
    return current ? MV_FINISHED : MV_DUE;
}

mv_verdict mv_batch_judge(const mv_batch *batch, const mv_batch_file *file, bool quick, mv_record *record) {
    char *text = mv_file_peek(file->record, 64 * MV_MIB);
    if (!text)
        return MV_DUE;
    mv_record_parse(text, record);
    const mv_verdict verdict =
        record->found ? judge(batch, file, quick, record) : mv_batch_1_judge(batch, file, text, record);
    free(text);
    const bool again = verdict == MV_CHANGED ? batch->overwrite : batch->job->values[MV_BATCH_REDO].integer;
    return again || !record->facts[MV_FACT_CELLS] ? MV_DUE : verdict;
}

mivox_status mv_batch_keep(const mv_batch *batch, mv_batch_file *file, mv_verdict verdict,
                           const mv_record *record) {
    static const char changed[] =
        "was changed after it was made, and is kept as it is: --overwrite makes it again";
    char note[MV_MESSAGE_SIZE] = "";
    if (verdict == MV_CHANGED) {
        mv_format(note, sizeof note, "%s %s", file->output, changed);
        mv_warn(batch->context, "%s", note);
    }
    batch->outcomes[file - batch->files.items] = MV_KEPT;
    char *const *facts = record->facts;
    return mv_batch_spell_row(batch->job, facts[MV_FACT_SECONDS], note, facts[MV_FACT_WARNINGS],
                              facts[MV_FACT_CELLS], &file->row);
}

mivox_status mv_batch_begin(const mv_batch *batch, const char *path, mv_record *record,
                            mv_transaction **suspended) {
    *suspended = mv_transaction_suspend();
    MV_TRY(mv_transaction_begin(batch->overwrite));
    mv_transaction *transaction = mv_transaction_current();
    transaction->sources.outer = batch->sources;
    transaction->staging.swept = true;
    mv_ledger *ledger;
    MV_TRY(mv_add_ledger(batch->job->folder, path, record, &ledger));
    ledger->is_batch = true;
    return MIVOX_OK;
}

mivox_status mv_batch_end(mv_transaction *suspended, mivox_status status) {
    const mv_transaction *transaction = mv_transaction_current();
    if (transaction) /* outputs among the inputs are wrong usage */
        status = mivox_transaction_end(status && transaction->refused_input ? MIVOX_ERROR_ARGUMENT : status);
    mv_transaction_resume(suspended);
    return status;
}

mivox_status mv_batch_state_facts(const mv_batch *batch, const mv_batch_file *file, const char *seconds,
                                  const char *warnings, const char *cells) {
    char hashes[4][HASH_SIZE];
    const char *facts[] = {[MV_FACT_TABLE] = batch->job->summary_name,
                           [MV_FACT_INPUT] = file->input,
                           [MV_FACT_PLACE] = spell_hash(hashes[0], mv_hash_text(MV_HASH_START, file->place)),
                           [MV_FACT_ROUTE] = spell_hash(hashes[1], hash_route(batch, file)),
                           [MV_FACT_SETTINGS] = spell_hash(hashes[2], batch->settings),
                           [MV_FACT_STAMP] = spell_hash(hashes[3], file->stamp),
                           [MV_FACT_SECONDS] = seconds,
                           [MV_FACT_WARNINGS] = warnings,
                           [MV_FACT_CELLS] = cells};
    for (int i = 0; i < (int)MV_COUNT(facts); i++)
        MV_TRY(mv_record_set_fact(&mv_transaction_current()->ledgers->record, i, facts[i]));
    return MIVOX_OK;
}
