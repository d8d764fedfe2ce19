/* What a run may write. */
#include "core/transaction.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_LINKS = 40 };

static _Thread_local mv_transaction *current;

mv_transaction *mv_transaction_current(void) {
    return current;
}

mv_transaction *mv_transaction_suspend(void) {
    mv_transaction *suspended = current;
    current = NULL;
    return suspended;
}

void mv_transaction_resume(mv_transaction *transaction) {
    current = transaction;
}

bool mv_transaction_overwrites(void) {
    return current && current->overwrite_depth;
}

static mivox_status spare_input(const mv_declared *file) {
    if (!file->exists || (file->how & MV_IN_PLACE) || !mv_sources_hold(&current->sources, &file->existing))
        return MIVOX_OK;
    current->refused_input = true;
    return mv_fail(MIVOX_ERROR_FILE, "%s is an input, and a result would replace it: choose another %s",
                   file->path, file->ledger ? "folder" : "name");
}

static mivox_status spare_inputs(void) {
    for (const mv_declared *file = current ? current->latest : NULL; file; file = file->earlier)
        MV_TRY(spare_input(file));
    return MIVOX_OK;
}

mivox_status mv_transaction_begin(bool overwrite) {
    if (!current) {
        current = calloc(1, sizeof *current);
        if (!current)
            return mv_fail_memory();
        current->sources.vet = spare_inputs;
        current->sources_before = mv_sources_use(&current->sources);
    }
    current->depth++;
    if (overwrite && !current->overwrite_depth)
        current->overwrite_depth = current->depth;
    return MIVOX_OK;
}

mivox_status mivox_transaction_begin(const mivox_options *options) {
    static const mv_param params[] = {MV_OVERWRITE_PARAM, {0}};
    mv_value overwrite;
    MV_TRY(mv_params_parse(params, options, &overwrite));
    return mv_transaction_begin(overwrite.integer);
}

static void destroy(mv_transaction *transaction) {
    mv_staging_clear(&transaction->staging);
    mv_sources_use(transaction->sources_before);
    mv_sources_clear(&transaction->sources);
    for (mv_declared *file; (file = transaction->latest); free(file)) {
        transaction->latest = file->earlier;
        free(file->path);
        free(file->target);
    }
    for (mv_ledger *ledger; (ledger = transaction->ledgers); free(ledger)) {
        transaction->ledgers = ledger->next;
        mv_record_clear(&ledger->record);
        mv_text_discard(&ledger->patterns);
        free(ledger->folder);
        free(ledger->path);
    }
    free(transaction);
}

mivox_status mivox_transaction_end(mivox_status status) {
    if (!current)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "this thread has no transaction to end");
    if (current->overwrite_depth == current->depth)
        current->overwrite_depth = 0;
    if (--current->depth > 0) {
        current->failure = current->failure ? current->failure : status;
        return status;
    }
    if (!status && current->failure)
        status = mv_fail(current->failure, "nothing was written, because a part of the transaction failed");
    if (!status)
        status = mv_commit(current);
    destroy(current);
    current = NULL;
    return status;
}

mivox_status mivox_declare_input(const char *path) {
    MV_REQUIRE(path);
    return mv_note_source(path, NULL);
}

mivox_status mv_add_ledger(const char *folder, const char *path, mv_record *record, mv_ledger **ledger) {
    mv_ledger **end = &current->ledgers;
    while (*end)
        end = &(*end)->next;
    *ledger = calloc(1, sizeof **ledger);
    if (!*ledger)
        return mv_fail_memory();
    **ledger = (mv_ledger){.folder = strdup(folder), .path = strdup(path), .record = *record};
    *record = (mv_record){0};
    *end = *ledger;
    return (*ledger)->folder && (*ledger)->path ? MIVOX_OK : mv_fail_memory();
}

const char *mv_ledger_name(const mv_ledger *ledger, const char *path) {
    const size_t length = strlen(ledger->folder);
    if (strncmp(path, ledger->folder, length) != 0 || path[length] != '/')
        return NULL;
    const char *name = path + length + 1, *patterns = ledger->patterns.data;
    for (size_t at = 0; at < ledger->patterns.length; at += strlen(patterns + at) + 1)
        if (fnmatch(patterns + at, name, FNM_PATHNAME) == 0)
            return name;
    return ledger->is_batch ? name : NULL;
}

/* The file that a link names is replaced, or made, and the link stays. */
static mivox_status follow_links(const char *path, char target[static MV_PATH_SIZE]) {
    char link[MV_PATH_SIZE], joined[MV_PATH_SIZE];
    bool fits = mv_format(target, MV_PATH_SIZE, "%s", path) < MV_PATH_SIZE;
    for (int count = 0; fits && count < MOST_LINKS; count++) {
        const ssize_t length = readlink(target, link, sizeof link);
        if (length <= 0)
            return MIVOX_OK;
        const int kept = *link == '/' ? 0 : (int)(mv_base_name(target) - target);
        fits = mv_format(joined, sizeof joined, "%.*s%.*s", kept, target, (int)length, link) < MV_PATH_SIZE;
        memcpy(target, joined, strlen(joined) + 1);
    }
    errno = fits ? ELOOP : ENAMETOOLONG;
    return mv_fail_on("write", path);
}

static mivox_status check_folder(const mv_declared *file) {
    char folder[MV_PATH_SIZE], inner[MV_PATH_SIZE];
    const bool may_be_made = file->ledger && strcmp(file->path, file->target) == 0;
    for (mv_folder_of(folder, file->target); access(folder, W_OK) != 0; mv_folder_of(folder, inner)) {
        if (errno != ENOENT || !may_be_made || strlen(folder) <= 2)
            return mv_fail(MIVOX_ERROR_FILE, "cannot write %s: %s", file->path,
                           errno == ENOENT ? "its folder does not exist" : strerror(errno));
        mv_format(inner, sizeof inner, "%.*s", (int)strlen(folder) - 2, folder); /* without the "/." */
    }
    return MIVOX_OK;
}

static mivox_status look_at(mv_declared *file) {
    file->exists = stat(file->path, &file->existing) == 0;
    file->direct = file->exists && !S_ISREG(file->existing.st_mode);
    if (!file->exists && errno != ENOENT)
        return mv_fail_on("write", file->path);
    if (file->exists && S_ISDIR(file->existing.st_mode))
        return mv_fail(MIVOX_ERROR_FILE, "cannot write %s: it is a folder", file->path);
    return MIVOX_OK;
}

static mivox_status check_permission(const mv_declared *file) {
    if (file->exists && access(file->path, W_OK) != 0)
        return mv_fail_on("write", file->path);
    if (file->exists && !(file->existing.st_mode & 0222)) /* which would not stop root */
        return mv_fail(MIVOX_ERROR_FILE, "cannot write %s: it is write-protected", file->path);
    return MIVOX_OK;
}

mivox_status mv_check_writable(const char *path) {
    char target[MV_PATH_SIZE];
    mv_declared file = {.path = (char *)path, .target = target};
    MV_TRY(follow_links(path, target));
    MV_TRY(look_at(&file));
    MV_TRY(check_permission(&file));
    return file.direct ? MIVOX_OK : check_folder(&file);
}

static mivox_status check_ownership(const mv_declared *file) {
    if (!file->exists || file->direct || file->overwrite || (file->how & MV_NAMED))
        return MIVOX_OK;
    mv_ledger *ledger = (mv_ledger *)file->ledger;
    const char *name = ledger ? mv_ledger_name(ledger, file->path) : NULL;
    if (name && mv_record_match(&ledger->record, ledger->folder, name, ledger->quick))
        return MIVOX_OK;
    bool listed = false;
    if (name)
        MV_EACH_RECORDED(entry, &ledger->record)
    listed |= strcmp(entry->name, name) == 0;
    return mv_fail(MIVOX_ERROR_FILE, "%s %s: move it, or give --overwrite to replace it", file->path,
                   listed ? "was changed after mivox wrote it"
                   : ledger && ledger->is_batch
                       ? "is in the way, and is not known to come from this batch's inputs"
                       : "is in the way, and mivox is not known to have written it");
}

mivox_status mv_vet_declared(mv_declared *file) {
    MV_TRY(look_at(file));
    MV_TRY(spare_input(file));
    MV_TRY(check_permission(file));
    return check_ownership(file);
}

mv_declared *mv_find_declared(const char *path) {
    mv_declared *file = current ? current->latest : NULL;
    while (file && strcmp(file->path, path) != 0)
        file = file->earlier;
    return file;
}

bool mv_is_declared(const char *path) {
    return mv_find_declared(path) != NULL;
}

static mivox_status fail_twice(const char *path) {
    return mv_fail(MIVOX_ERROR_ARGUMENT, "two results would be written to %s: give each a name of its own",
                   path);
}

static mivox_status add_declared(const char *path, mv_declared **added) {
    char target[MV_PATH_SIZE];
    MV_TRY(follow_links(path, target));
    for (const mv_declared *other = current->latest; other; other = other->earlier)
        if (!other->direct && mv_same_place(other->target, target))
            return fail_twice(target);
    mv_declared file = {.earlier = current->latest, .path = strdup(path), .target = strdup(target)};
    *added = file.path && file.target ? malloc(sizeof file) : NULL;
    if (!*added) {
        free(file.path);
        free(file.target);
        return mv_fail_memory();
    }
    **added = file;
    current->latest = *added;
    return MIVOX_OK;
}

mivox_status mv_declare_file(const char *path, unsigned how) {
    if (!current)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "an output can only be declared within a transaction");
    mv_declared *file = mv_find_declared(path);
    if (file && !file->direct && (how & MV_ONCE))
        return fail_twice(path);
    const bool is_new = !file;
    if (is_new) {
        MV_TRY(add_declared(path, &file));
        for (const mv_ledger *ledger = current->ledgers; ledger && !file->ledger; ledger = ledger->next)
            file->ledger = mv_ledger_name(ledger, path) ? ledger : NULL;
        file->how = file->ledger ? 0 : how;
    }
    file->overwrite |= mv_transaction_overwrites();
    MV_TRY(mv_vet_declared(file));
    return is_new && !file->direct ? check_folder(file) : MIVOX_OK;
}

mivox_status mivox_declare_output(const char *path) {
    MV_REQUIRE(path);
    return mv_declare_file(path, MV_NAMED | MV_ONCE);
}
