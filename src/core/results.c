/* An application's folder of results. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/transaction.h"

#define RECORD_NAME ".mivox-results"
#define LONGEST_SAVE_NS INT64_C(600000000000)

/* 0 if there is no such file. */
static int64_t time_of(const char *folder, const char *name) {
    char path[MV_PATH_SIZE];
    struct stat found;
    return !mv_join_path(path, folder, name) && lstat(path, &found) == 0 && S_ISREG(found.st_mode)
               ? mv_nanoseconds(found.st_mtim)
               : 0;
}

static bool holds(const char *folder, const char *name, const char *wanted) {
    char path[MV_PATH_SIZE];
    char *text = mv_join_path(path, folder, name) ? NULL : mv_file_peek(path, 256 * MV_MIB);
    const bool found = text && strstr(text, wanted);
    free(text);
    return found;
}

/* A file that was edited is newer than the last, and one that was there before is older than the first. */
static void adopt_unrecorded(mv_ledger *ledger, const mv_results *results) {
    const char *folder = ledger->folder;
    const int64_t last = time_of(folder, results->last ? results->last : "report.html");
    if (!last || !(results->last || holds(folder, "report.html", "<footer>Made by mivox 0.1.0.")))
        return;
    int64_t first = time_of(folder, results->first);
    if (first > last || last - first > LONGEST_SAVE_NS || !holds(folder, results->marked, results->mark))
        first =
            results->last
                ? 0
                : time_of(folder, "summary.json"); /* another task's, which has only these two in common */
    if (first > last || last - first > LONGEST_SAVE_NS)
        return;
    const char *const *lists[] = {results->names, results->possible};
    for (size_t i = 0; i < MV_COUNT(lists); i++)
        for (const char *const *name = lists[i]; name && *name; name++)
            if (time_of(folder, *name) >= first && time_of(folder, *name) <= last)
                mv_record_adopt(&ledger->record, folder, *name);
}

static mivox_status find_ledger(const char *folder, mv_ledger **ledger) {
    char path[MV_PATH_SIZE];
    MV_TRY(mv_join_path(path, folder, RECORD_NAME));
    for (*ledger = mv_transaction_current()->ledgers; *ledger; *ledger = (*ledger)->next)
        if (strcmp((*ledger)->path, path) == 0)
            return MIVOX_OK;
    mv_record record = {0};
    mv_record_load(path, &record);
    return mv_add_ledger(folder, path, &record, ledger);
}

static mivox_status declare_each(const char *folder, const char *const *names, bool only_inputs) {
    for (; names && *names; names++) {
        char path[MV_PATH_SIZE];
        struct stat found;
        MV_TRY(mv_join_path(path, folder, *names));
        if (!only_inputs ||
            (stat(path, &found) == 0 && mv_sources_hold(&mv_transaction_current()->sources, &found)))
            MV_TRY(mv_declare_file(path, 0));
    }
    return MIVOX_OK;
}

mivox_status mv_declare_results(const char *folder, const mv_results *results) {
    if (!mv_transaction_current())
        return mv_fail(MIVOX_ERROR_ARGUMENT, "results can only be declared within a transaction");
    if (!*folder)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the output folder's name is empty");
    mv_ledger *ledger;
    MV_TRY(find_ledger(folder, &ledger));
    const char *const *lists[] = {results->names, results->possible};
    for (size_t i = 0; i < MV_COUNT(lists); i++)
        for (const char *const *name = lists[i]; name && *name; name++)
            mv_text_append(&ledger->patterns, *name, strlen(*name) + 1);
    if (ledger->patterns.failed)
        return mv_fail_memory();
    if (!ledger->record.found && results->first)
        adopt_unrecorded(ledger, results);
    /* A clash with an input is told first, since --overwrite would not help. */
    MV_TRY(declare_each(folder, results->names, true));
    return declare_each(folder, results->names, false);
}
