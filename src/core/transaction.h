/* Everything that mivox writes goes through the calling thread's transaction, which keeps the rules of
 * docs/files.md. An application needs three calls:
 *
 *   MV_TRY(mv_transaction_begin(overwrite));
 *   mivox_status status = mv_declare_results(folder, &(mv_results){.names = names});
 *   if (!status)
 *       status = work(...);  which reads as it likes, and writes FOLDER/NAME with mivox_write or mv_text_save
 *   return mivox_transaction_end(status);
 *
 * Transactions nest, and only the outermost commits. A file that is written outside any gets its own. */
#ifndef MV_CORE_TRANSACTION_H
#define MV_CORE_TRANSACTION_H

#include <mivox/transaction.h>

#include "core/params.h"
#include "core/record.h"
#include "core/sources.h"
#include "core/staging.h"

/* clang-format off */
#define MV_OVERWRITE_PARAM \
    {"overwrite", MV_PARAM_FLAG, .help = "whether to replace files that mivox did not write, or that were changed"}
/* clang-format on */

/* End it with mivox_transaction_end, unless this fails. */
mivox_status mv_transaction_begin(bool overwrite);
/* Whether an open transaction was begun with `overwrite`. */
bool mv_transaction_overwrites(void);

/* The files that an application keeps in its folder, each list ended by NULL. Those that an earlier run wrote
 * and this one does not are removed, unless they have been changed or read. */
typedef struct mv_results {
    const char *const *names;    /* which the run will write: they are checked at once */
    const char *const *possible; /* which it may write; patterns such as "frame*.png" too */
    /* Version 0.1.0 kept no record. Its files are those made from `first` to `last`, in a folder whose file
     * `marked` holds the text `mark`. `last` is report.html if NULL. Newer applications leave all four out.
     */
    const char *first, *marked, *mark, *last;
} mv_results;

/* The folder is made when the first file is written. Several calls for one folder add up. */
mivox_status mv_declare_results(const char *folder, const mv_results *results);

typedef enum mv_declaring {
    MV_NAMED = 1,    /* by the user, so it is replaced whoever wrote it */
    MV_IN_PLACE = 2, /* and even if it is an input */
    MV_ONCE = 4,     /* it is an error if the path is declared already */
} mv_declaring;

/* Refuses a file that the run may not write. Opening one declares it too, as MV_NAMED. Neither that nor
 * MV_IN_PLACE counts for a file of a folder of results. */
mivox_status mv_declare_file(const char *path, unsigned how);
bool mv_is_declared(const char *path);
/* Fails if nothing can be written under this name, or the file is write-protected. */
mivox_status mv_check_writable(const char *path);

/* The rest is for output.c, and for batches, which keep a record for each input. */

/* A folder of results with its record. */
typedef struct mv_ledger {
    struct mv_ledger *next;
    char *folder, *path;
    mv_record record;
    mv_text patterns; /* each ended by a zero byte */
    bool is_batch;    /* it covers every file in the folder, and no other ledger has a say */
    bool quick;       /* as for mv_record_match */
} mv_ledger;

typedef struct mv_declared {
    struct mv_declared *earlier;
    char *path, *target; /* as given, and with links followed */
    unsigned how;
    bool overwrite, exists, direct; /* a pipe or device is written directly */
    struct stat existing;
    const mv_ledger *ledger;
    mv_staged *staged;
    bool written, patched;
    mv_fingerprint print; /* kept up while it is written, if it has a ledger */
} mv_declared;

typedef struct mv_transaction {
    int depth, overwrite_depth;
    mivox_status failure; /* of a nested one */
    bool refused_input;
    mv_sources sources, *sources_before;
    mv_ledger *ledgers;
    mv_declared *latest;
    mv_staging staging;
} mv_transaction;

mv_transaction *mv_transaction_current(void);
/* Sets the thread's transaction aside, so that the next one is independent of it. Pass the result to resume.
 */
mv_transaction *mv_transaction_suspend(void);
void mv_transaction_resume(mv_transaction *transaction);

/* Takes over `record`, which is written to `path` with its facts and the files that are written in `folder`.
 */
mivox_status mv_add_ledger(const char *folder, const char *path, mv_record *record, mv_ledger **ledger);
/* The name within the ledger's folder of a file that it covers, or NULL. */
const char *mv_ledger_name(const mv_ledger *ledger, const char *path);
mv_declared *mv_find_declared(const char *path);
/* Checks a file again, as it is now. */
mivox_status mv_vet_declared(mv_declared *file);
/* Puts in place what has been written so far. */
mivox_status mv_commit(mv_transaction *transaction);

#endif
