/* The end of a transaction: the records are renewed, and all its files are put in place. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/transaction.h"

enum { LOCK_TRIES = 200, LOCK_PAUSE_US = 10000 };

static bool is_pending(const mv_declared *file) {
    return file->written && file->staged;
}

static bool has_news(const mv_transaction *transaction, const mv_ledger *ledger) {
    for (const mv_declared *file = transaction->latest; file; file = file->earlier)
        if (is_pending(file) && mv_ledger_name(ledger, file->path))
            return true;
    return false;
}

/* Two runs into one folder commit in turn. The wait has an end, since anyone may lock a folder. */
static int lock_folder(mv_ledger *ledger) {
    const int lock = open(ledger->folder, O_RDONLY | O_CLOEXEC);
    for (int i = 0; i < LOCK_TRIES && flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; i++)
        usleep(LOCK_PAUSE_US);
    mv_record latest = {0};
    mv_record_load(ledger->path, &latest);
    if (latest.found) {
        mv_record_clear(&ledger->record);
        ledger->record = latest;
    }
    return lock;
}

static mivox_status take_fingerprint(mv_declared *file) {
    struct stat found;
    if (stat(file->staged->temporary, &found) != 0)
        return mv_fail_on("write", file->path);
    file->print.modified = mv_nanoseconds(found.st_mtim);
    const bool known = !file->patched && file->print.size == found.st_size;
    return known || mv_fingerprint_file(file->staged->temporary, &file->print)
               ? MIVOX_OK
               : mv_fail_on("write", file->path);
}

static bool may_be_removed(const mv_transaction *transaction, const char *path) {
    struct stat found;
    return stat(path, &found) == 0 && (found.st_mode & 0222) &&
           !mv_sources_hold(&transaction->sources, &found);
}

/* Another task's files stay listed. An earlier result that this run does not renew would pass for one of its
 * own, and goes. */
static mivox_status carry_over(mv_transaction *transaction, mv_ledger *ledger, mv_text *text) {
    MV_EACH_RECORDED(entry, &ledger->record) {
        char path[MV_PATH_SIZE];
        MV_TRY(mv_join_path(path, ledger->folder, entry->name));
        const mv_declared *file = mv_find_declared(path);
        const bool renewed = file && file->written, covered = mv_ledger_name(ledger, path) != NULL;
        if (covered && mv_record_match(&ledger->record, ledger->folder, entry->name, false) != entry)
            continue;
        if (covered && !renewed && may_be_removed(transaction, path))
            MV_TRY(mv_staging_remove(&transaction->staging, path));
        mv_record_spell_file(entry->name, entry->print, covered || entry->superseded, text);
    }
    return MIVOX_OK;
}

static mivox_status stage_record(mv_transaction *transaction, const char *path, const mv_text *text) {
    mv_output output = {.path = (char *)path};
    mv_staged *staged;
    struct stat old;
    if (text->failed)
        return mv_fail_memory();
    MV_TRY(mv_staging_open(&transaction->staging, path, stat(path, &old) == 0 ? &old : NULL, &staged,
                           &output.descriptor));
    staged->wanted = staged->is_record = true;
    const mivox_status status = mv_output_write(&output, text->data, text->length);
    return close(output.descriptor) != 0 && !status ? mv_fail_on("write", path) : status;
}

static mivox_status renew_record(mv_transaction *transaction, mv_ledger *ledger) {
    mv_text text = {0};
    mv_record_spell_facts(&ledger->record, &text);
    for (const mv_declared *file = transaction->latest; file; file = file->earlier)
        if (file->written && !file->direct && mv_ledger_name(ledger, file->path))
            mv_record_spell_file(mv_ledger_name(ledger, file->path), file->print, false, &text);
    mivox_status status = carry_over(transaction, ledger, &text);
    if (!status)
        status = stage_record(transaction, ledger->path, &text);
    mv_text_discard(&text);
    return status;
}

static mivox_status publish(mv_transaction *transaction) {
    for (mv_declared *file = transaction->latest; file; file = file->earlier) {
        if (!is_pending(file))
            continue;
        MV_TRY(mv_vet_declared(file)); /* the run may have been long */
        if (file->ledger)
            MV_TRY(take_fingerprint(file));
        file->staged->wanted = true;
    }
    for (mv_ledger *ledger = transaction->ledgers; ledger; ledger = ledger->next)
        if (has_news(transaction, ledger))
            MV_TRY(renew_record(transaction, ledger));
    return mv_staging_publish(&transaction->staging);
}

mivox_status mv_commit(mv_transaction *transaction) {
    mv_ledger *shared = transaction->ledgers;
    while (shared && (shared->is_batch || !has_news(transaction, shared)))
        shared = shared->next;
    const int lock = shared ? lock_folder(shared) : -1;
    const mivox_status status = publish(transaction);
    if (lock >= 0)
        close(lock);
    mv_staging_clear(&transaction->staging);
    for (mv_declared *file = transaction->latest; file; file = file->earlier)
        file->staged = NULL;
    return status;
}
