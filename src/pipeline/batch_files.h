/* A batch under way. FOLDER/.mivox-batch/NAME is the record of the output NAME, and of the table. */
#ifndef MV_PIPELINE_BATCH_FILES_H
#define MV_PIPELINE_BATCH_FILES_H

#include "core/transaction.h"
#include "pipeline/batch.h"

#define MV_BATCH_RECORDS ".mivox-batch"

/* The facts of an output's record. The hashes say whether it is current, and the rest fills its row. */
enum {
    MV_FACT_TABLE,
    MV_FACT_INPUT,
    MV_FACT_PLACE, /* of the input */
    MV_FACT_ROUTE, /* from the folder to the input, which lasts when both are moved */
    MV_FACT_SETTINGS,
    MV_FACT_STAMP,
    MV_FACT_SECONDS,
    MV_FACT_WARNINGS,
    MV_FACT_CELLS,
};

/* Summed over a team, so each is set by one member. */
typedef enum mv_batch_outcome { MV_NOT_RUN, MV_KEPT, MV_DONE, MV_FAILED } mv_batch_outcome;

typedef struct mv_batch_file {
    char *input, *output, *record;
    const char *name; /* the end of `output` */
    size_t stem_length;
    bool exists;
    char *place; /* the input with its links followed; NULL until it is surveyed */
    uint64_t stamp;
    int64_t source_count, bytes, newest;
    char *row; /* from the seconds on; NULL until it has an outcome */
} mv_batch_file;

/* A finished output in the table that an earlier run left. */
typedef struct mv_earlier_row {
    const char *name, *input;
} mv_earlier_row;

typedef struct mv_batch {
    mivox_context *context;
    mivox_context *quiet; /* without callbacks, for any thread */
    const mv_batch_job *job;
    uint64_t settings;
    bool overwrite;
    char records[MV_PATH_SIZE];
    char parent[MV_PATH_SIZE];      /* of the inputs */
    char real_folder[MV_PATH_SIZE]; /* with a slash at its end, once the folder exists */
    mv_sources *sources;            /* of all files, and of the steps */

    MV_LIST(mv_batch_file) files;
    double *outcomes; /* and after them the tickets that were taken */

    char *earlier_text;
    mv_text earlier_rows; /* sorted by name */
    bool adopts_table;
} mv_batch;

/* batch_names.c: refuses outputs that would collide, or lie outside the folder. It writes nothing. */
mivox_status mv_batch_list_files(mv_batch *batch, const char *const *inputs, size_t count);

/* batch_records.c */
void mv_batch_locate_folder(mv_batch *batch);
/* Finds what the input consists of, and adds that to `sources`. */
mivox_status mv_batch_survey(const mv_batch *batch, mv_batch_file *file, mv_sources *sources);
typedef enum mv_verdict { MV_DUE, MV_FINISHED, MV_CHANGED } mv_verdict;
/* Loads a surveyed file's record, which lists only what came from this input. `quick` is mv_record_match's.
 */
mv_verdict mv_batch_judge(const mv_batch *batch, const mv_batch_file *file, bool quick, mv_record *record);
/* Gives a file that is not due its row, and warns if it was changed. */
mivox_status mv_batch_keep(const mv_batch *batch, mv_batch_file *file, mv_verdict verdict,
                           const mv_record *record);
/* Begins a transaction that is apart from the thread's own, with `record` as its ledger at `path`. Pass
 * `suspended` to mv_batch_end, whatever this gives. */
mivox_status mv_batch_begin(const mv_batch *batch, const char *path, mv_record *record,
                            mv_transaction **suspended);
mivox_status mv_batch_end(mv_transaction *suspended, mivox_status status);
/* Within that: the facts of an output that is about to be committed. */
mivox_status mv_batch_state_facts(const mv_batch *batch, const mv_batch_file *file, const char *seconds,
                                  const char *warnings, const char *cells);

/* batch_records_1.c: the records of version 0.1.0. `text` is a record's, and may be changed. */
/* False if it is no such record, or one of a failure. Else `record` gets the facts of the row. */
bool mv_batch_1_row(char *text, mv_record *record);
mv_verdict mv_batch_1_judge(const mv_batch *batch, const mv_batch_file *file, char *text, mv_record *record);

/* batch_table.c */
/* The end of a row. `note` goes before the message, and either may be empty. */
mivox_status mv_batch_spell_row(const mv_batch_job *job, const char *seconds, const char *note,
                                const char *message, const char *cells, char **row);
mivox_status mv_batch_load_table(mv_batch *batch);
/* The input that the earlier table gives for an output, or NULL. */
const char *mv_batch_earlier_input(const mv_batch *batch, const char *name);
/* With `dry`, it only checks that the table may be written. */
mivox_status mv_batch_write_table(const mv_batch *batch, bool dry);

/* batch_work.c: makes the outputs that are not run yet, as far as this member of the team takes them. */
mivox_status mv_batch_work(mv_batch *batch);

#endif
