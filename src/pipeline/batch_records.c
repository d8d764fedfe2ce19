/* What a batch leaves in its folder so that it can be resumed. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/files.h"
#include "core/hash.h"
#include "core/numbers.h"
#include "core/options.h"
#include "pipeline/batch_files.h"

#define HEADING "mivox-batch 1 "
enum { LINE_SIZE = 96 };

uint64_t mv_hash_options(uint64_t hash, const mivox_options *options) {
    uint64_t in_any_order = 0;
    for (int i = 0; options && i < options->count; i++)
        in_any_order +=
            mv_hash_text(mv_hash_text(MV_HASH_START, options->entries[i].name), options->entries[i].text);
    return mv_hash(hash, &in_any_order, sizeof in_any_order);
}

mivox_status mv_batch_claim_folder(const mv_batch_job *job, int *lock) {
    char records[MV_PATH_SIZE];
    mv_format(records, sizeof records, "%s/.mivox-batch", job->folder);
    MV_TRY(mv_make_folder(job->folder));
    MV_TRY(mv_make_folder(records));
    *lock = open(records, O_RDONLY | O_CLOEXEC);
    /* Some network file systems have no locks, and that is no reason to stop. */
    if (flock(*lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return mv_fail(MIVOX_ERROR_FILE, "another batch is writing to %s", job->folder);
    mv_remove_abandoned_outputs(job->folder);
    mv_remove_abandoned_outputs(records);
    return MIVOX_OK;
}

static uint64_t stamp_of(const struct stat *file, const char *name, double *bytes) {
    const int64_t facts[] = {file->st_size, file->st_mtim.tv_sec, file->st_mtim.tv_nsec};
    if (bytes)
        *bytes += (double)file->st_size;
    return mv_hash(mv_hash_text(MV_HASH_START, name), facts, sizeof facts);
}

static uint64_t stamp_of_parts(const char *path, double *bytes) {
    char name[MV_PATH_SIZE];
    struct stat found;
    uint64_t stamp = 0;
    for (int part = 0; mv_batch_part(path, part, name); part++)
        if (stat(name, &found) == 0)
            stamp += stamp_of(&found, "", bytes);
    return stamp;
}

uint64_t mv_path_stamp(const char *path, double *bytes) {
    DIR *folder = mv_is_folder(path) ? opendir(path) : NULL;
    if (!folder)
        return stamp_of_parts(path, bytes);
    struct stat found;
    uint64_t stamp = 1;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && fstatat(dirfd(folder), entry->d_name, &found, 0) == 0)
            stamp += stamp_of(&found, entry->d_name, bytes);
    closedir(folder);
    return stamp;
}

static void spell_line(char line[LINE_SIZE], const mv_batch_job *job, const mv_batch_file *file,
                       uint64_t input_stamp, bool succeeded) {
    char *source = realpath(file->input, NULL); /* another scan may have the same name, size and time */
    mv_format(line, LINE_SIZE, HEADING "%s %016" PRIx64 " %016" PRIx64 " %016" PRIx64 "\n",
              succeeded ? "done" : "fail", mv_hash_options(job->settings, job->read_options),
              mv_hash_text(input_stamp, source ? source : ""), mv_path_stamp(file->output, NULL));
    free(source);
}

static char *load_record(const mv_batch_file *file) {
    char *record = NULL;
    size_t size;
    if (!mv_file_load(file->record, MV_MIB, &record, &size) &&
        (strncmp(record, HEADING, strlen(HEADING)) != 0 || !strchr(record, '\n'))) {
        free(record);
        return NULL;
    }
    return record;
}

bool mv_batch_keep_finished(const mv_batch_job *job, const mv_batch_file *file) {
    char *record = load_record(file), line[LINE_SIZE];
    if (!record)
        return false;
    spell_line(line, job, file, mv_path_stamp(file->input, NULL), true);
    const size_t length = strlen(line), settings = strlen(HEADING "done ") + 16, output = length - 17;
    const bool whole = strlen(record) >= length, same = whole && memcmp(record, line, length) == 0;
    /* An output that someone has changed since is theirs, and stays until a new one replaces it. */
    const bool made_otherwise = whole && memcmp(record, line, strlen(HEADING "done")) == 0 &&
                                memcmp(record, line, settings) != 0 &&
                                memcmp(record + output, line + output, 16) == 0;
    free(record);
    if (made_otherwise && job->discard)
        job->discard(file->output);
    else if (made_otherwise)
        unlink(file->output);
    return same && !job->values[MV_BATCH_REDO].integer;
}

mivox_status mv_batch_record(const mv_batch_job *job, const mv_batch_file *file, uint64_t input_stamp,
                             bool succeeded, const char *row_end) {
    char line[LINE_SIZE];
    mv_text record = {0};
    spell_line(line, job, file, input_stamp, succeeded);
    mv_text_printf(&record, "%s%s", line, row_end);
    return mv_text_save(&record, file->record);
}

bool mv_batch_recorded_row(const mv_batch_file *file, mv_text *summary) {
    char *record = load_record(file);
    const bool found = record != NULL;
    if (found)
        mv_text_printf(summary, "%s", strchr(record, '\n') + 1);
    free(record);
    return found;
}
