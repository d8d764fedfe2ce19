/* A batch's files: their names, and the records that let a later run resume.
 *
 * FOLDER/.mivox-batch/NAME records one output. Its first line is "mivox-batch 1", a word for how it
 * ended, and hashes of the settings, the input's stamp and the output's. The rest ends its summary row. */
#ifndef MV_PIPELINE_BATCH_FILES_H
#define MV_PIPELINE_BATCH_FILES_H

#include "core/files.h"
#include "pipeline/batch.h"

typedef struct mv_batch_file {
    char *input, *output, *record;
    const char *name; /* the end of `output` */
    size_t stem_length;
} mv_batch_file;

typedef struct mv_batch_files {
    mv_batch_file *files;
    size_t count;
} mv_batch_files;

/* Refuses outputs that would collide with each other or with an input. It writes nothing. */
mivox_status mv_batch_files_create(const mv_batch_job *job, const char *const *inputs, size_t count,
                                   mv_batch_files *all);
void mv_batch_files_destroy(mv_batch_files *all);

/* The files that an image may consist of, from 0: `path` itself, and where a format keeps its header and its
 * data apart, the usual names of the other. False past the last. */
enum { MV_BATCH_MOST_PARTS = 3 };
bool mv_batch_part(const char *path, int index, char part[static MV_PATH_SIZE]);

/* Makes the folders, keeps other batches out until `lock` is closed, and clears up after a killed one. */
mivox_status mv_batch_claim_folder(const mv_batch_job *job, int *lock);
/* Changes when the file, or a file in the folder, does. Gives their size too, if that is wanted. */
uint64_t mv_path_stamp(const char *path, double *bytes);

/* True if the output is there, and is what this job would make. One made otherwise is removed. */
bool mv_batch_keep_finished(const mv_batch_job *job, const mv_batch_file *file);
mivox_status mv_batch_record(const mv_batch_job *job, const mv_batch_file *file, uint64_t input_stamp,
                             bool succeeded, const char *row_end);
/* Appends the end of the summary row, if there is a record. */
bool mv_batch_recorded_row(const mv_batch_file *file, mv_text *summary);

#endif
