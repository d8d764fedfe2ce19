/* Reads the records of version 0.1.0. The first line is "mivox-batch 1", a word for how the file ended, and
 * hashes of the settings, the input's stamp with its place, and the output's stamp. The rest ends its row. */
#include <dirent.h>
#include <stdlib.h>

#include "core/hash.h"
#include "core/numbers.h"
#include "io/formats.h"
#include "pipeline/batch_files.h"

#define HEADING "mivox-batch 1 done "
enum { HASH_WIDTH = 17, SETTINGS = 0, INPUT, OUTPUT, HASH_COUNT, MOST_PARTS = 3, MOST_DEPTH = 8 };

/* The files that a stamp covers, from 0: `path` itself, and the usual names of its other half. */
static bool name_part(const char *path, int index, char part[static MV_PATH_SIZE]) {
    static const char *const endings[][MOST_PARTS] = {
        {".hdr", ".img", ".img.gz"},    {".hdr.gz", ".img", ".img.gz"}, {".img", ".hdr", ".hdr.gz"},
        {".img.gz", ".hdr", ".hdr.gz"}, {".mhd", ".raw", ".zraw"},      {".nhdr", ".raw", ".raw.gz"}};
    if (index == 0)
        return mv_format(part, MV_PATH_SIZE, "%s", path) < MV_PATH_SIZE;
    for (size_t i = 0; i < MV_COUNT(endings) && index < MOST_PARTS; i++)
        if (mv_ends_with(path, endings[i][0]))
            return mv_sibling_path(part, path, strlen(endings[i][0]), endings[i][index]) == MIVOX_OK;
    return false;
}

static uint64_t stamp_file(const struct stat *file, const char *name) {
    const int64_t facts[] = {file->st_size, file->st_mtim.tv_sec, file->st_mtim.tv_nsec};
    return mv_hash_numbers(mv_hash_text(MV_HASH_START, name), facts, MV_COUNT(facts));
}

static uint64_t stamp_path(const char *path) {
    DIR *folder = opendir(path);
    char part[MV_PATH_SIZE];
    struct stat found;
    uint64_t stamp = folder != NULL;
    for (int i = 0; !folder && name_part(path, i, part); i++)
        stamp += stat(part, &found) == 0 ? stamp_file(&found, "") : 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && fstatat(dirfd(folder), entry->d_name, &found, 0) == 0)
            stamp += stamp_file(&found, entry->d_name);
    if (folder)
        closedir(folder);
    return stamp;
}

/* When a file last entered or left a folder below this one. */
static int64_t newest_subfolder(const char *path, int depth) {
    DIR *folder = depth < MOST_DEPTH ? opendir(path) : NULL;
    int64_t newest = 0;
    char inner[MV_PATH_SIZE];
    struct stat found;
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG && !mv_join_path(inner, path, entry->d_name) &&
            lstat(inner, &found) == 0 && S_ISDIR(found.st_mode))
            newest =
                mv_max(newest, mv_max(mv_nanoseconds(found.st_mtim), newest_subfolder(inner, depth + 1)));
    if (folder)
        closedir(folder);
    return newest;
}

/* The stamp misses what lies deep in a folder, and data files with unusual names. */
static bool changed_unseen(const mv_batch_file *file) {
    struct stat record;
    return stat(file->record, &record) != 0 ||
           ((file->source_count > 1 || mv_is_folder(file->input)) &&
            mv_max(file->newest, newest_subfolder(file->input, 0)) > mv_nanoseconds(record.st_mtim));
}

static uint64_t hash_at(const char *text, size_t index) {
    return strtoull(text + strlen(HEADING) + index * HASH_WIDTH, NULL, 16);
}

bool mv_batch_1_row(char *text, mv_record *record) {
    char *row = strchr(text, '\n'), *comma = row ? strchr(row, ',') : NULL;
    if (strncmp(text, HEADING, strlen(HEADING)) != 0 || !comma ||
        (size_t)(row + 1 - text) != strlen(HEADING) + (size_t)HASH_COUNT * HASH_WIDTH)
        return false;
    *comma = '\0';
    return !mv_record_set_fact(record, MV_FACT_SECONDS, row + 1) &&
           !mv_record_set_fact(record, MV_FACT_WARNINGS, "") &&
           !mv_record_set_fact(record, MV_FACT_CELLS, comma + 1);
}

static void adopt_output(const mv_batch *batch, const mv_batch_file *file, mv_record *record) {
    const mv_batch_job *job = batch->job;
    char name[MV_PATH_SIZE];
    for (const char *const *inner = job->names; inner && *inner; inner++)
        if (!mv_join_path(name, file->name, *inner))
            mv_record_adopt(record, job->folder, name);
    if (job->names)
        return;
    mv_record_adopt(record, job->folder, file->name);
    for (int compression = 0; compression <= 1; compression++) {
        char partner[MV_PATH_SIZE];
        if (!mv_partner_path(partner, file->output, compression) && *partner &&
            mv_image_has_part(batch->quiet, file->output, partner)) {
            mv_record_adopt(record, job->folder, mv_base_name(partner));
            break;
        }
    }
}

mv_verdict mv_batch_1_judge(const mv_batch *batch, const mv_batch_file *file, char *text, mv_record *record) {
    char earlier_real[MV_PATH_SIZE], first[MV_PATH_SIZE];
    if (!mv_batch_1_row(text, record))
        return MV_DUE;
    const bool input_as_it_was = hash_at(text, INPUT) == mv_hash_text(stamp_path(file->input), file->place);
    const char *earlier = mv_batch_earlier_input(batch, file->name);
    if (!input_as_it_was &&
        !(earlier && realpath(earlier, earlier_real) && strcmp(earlier_real, file->place) == 0))
        return MV_DUE;
    if (hash_at(text, OUTPUT) != stamp_path(file->output)) {
        const char *const *names = batch->job->names;
        return mv_is_file(names && !mv_join_path(first, file->output, *names) ? first : file->output)
                   ? MV_CHANGED
                   : MV_DUE;
    }
    const bool current =
        input_as_it_was && hash_at(text, SETTINGS) == batch->settings && !changed_unseen(file);
    if (!current || batch->job->values[MV_BATCH_REDO].integer)
        adopt_output(batch, file, record);
    return current ? MV_FINISHED : MV_DUE;
}
