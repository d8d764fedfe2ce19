/* Names a batch's outputs, and refuses those that would collide or stray. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/formats.h"
#include "pipeline/batch_files.h"

static const char *ending_for(const mv_batch_job *job, const char *name, size_t known) {
    int ending;
    const mv_file_format *format = mv_format_of_name(name, &ending);
    if (job->ending)
        return job->ending;
    /* Pictures and raw data cannot hold every result, and some formats are only read. */
    const bool suits =
        known && ending < format->written_endings && format != &mv_png_format && format != &mv_raw_format;
    return suits ? name + strlen(name) - known : ".nii.gz";
}

/* `below` is the folders that its output keeps, each with its slash. */
static mivox_status name_file(const mv_batch_job *job, const char *below, mv_batch_file *file) {
    const char *input = file->input;
    const bool is_folder = mv_is_folder(input);
    size_t length = strlen(input);
    while (length > 1 && input[length - 1] == '/')
        length--;
    /* "." and ".." say nothing of what they hold. */
    char *path = is_folder && input[length - 1] == '.' ? realpath(input, NULL) : strndup(input, length);
    if (!path)
        return mv_fail_memory();
    free(file->output);
    free(file->record);
    file->output = file->record = NULL;
    const char *name = mv_base_name(path);
    const size_t known = is_folder ? 0 : mv_format_ending_length(name);
    const int stem = (int)(strlen(name) - known);
    const char *ending = ending_for(job, name, known);
    mv_text output = {0}, record = {0};
    mv_text_printf(&output, "%s/%s%.*s%s", job->folder, below, stem, name, ending);
    mv_text_printf(&record, "%s/" MV_BATCH_RECORDS "/%s%.*s%s", job->folder, below, stem, name, ending);
    free(path);
    const mivox_status status = mv_text_finish(&output, &file->output);
    MV_TRY(mv_text_finish(&record, &file->record));
    MV_TRY(status);
    file->name = file->output + strlen(job->folder) + 1;
    file->stem_length = strlen(below) + (size_t)stem;
    if (!stem || strcmp(file->name, ".") == 0 || strcmp(file->name, "..") == 0)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the input '%s' has no name to give its output", input);
    if (strncasecmp(file->name, ".mivox-", 7) == 0 || mv_same_text(file->name, job->summary_name))
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "the output of %s would collide with the batch's own %s: rename it", input,
                       file->name[0] == '.' ? "records" : job->summary_name);
    return MIVOX_OK;
}

static mivox_status add_file(void *batch, const char *input) {
    mv_batch *all = batch;
    MV_TRY(MV_APPEND(all->files, (mv_batch_file){0}));
    mv_batch_file *file = &all->files.items[all->files.count - 1];
    return (file->input = strdup(input)) ? name_file(all->job, "", file) : mv_fail_memory();
}

static int by_stem(const void *a, const void *b) {
    const mv_batch_file *one = a, *other = b;
    const int order = strncasecmp(one->name, other->name,
                                  (size_t)mv_min((int64_t)one->stem_length, (int64_t)other->stem_length));
    return order ? order : (int)one->stem_length - (int)other->stem_length;
}

static bool has_partner(const char *path) {
    char partner[MV_PATH_SIZE];
    return !mv_partner_path(partner, path, 0) && *partner;
}

/* Letter case does not tell names apart, since some file systems ignore it. Two formats that have a
 * header and a data file may give the data the same name. */
static mivox_status refuse_shared_names(const mv_batch *all) {
    mv_batch_file *sorted = malloc(all->files.count * sizeof *sorted);
    if (!sorted)
        return mv_fail_memory();
    memcpy(sorted, all->files.items, all->files.count * sizeof *sorted);
    qsort(sorted, all->files.count, sizeof *sorted, by_stem);
    mivox_status status = MIVOX_OK;
    for (int64_t i = 0; i < all->files.count && !status; i++)
        for (int64_t j = i + 1; j < all->files.count && !status && by_stem(&sorted[i], &sorted[j]) == 0; j++)
            if (mv_same_text(sorted[i].name, sorted[j].name) ||
                (has_partner(sorted[i].name) && has_partner(sorted[j].name)))
                status = mv_fail(MIVOX_ERROR_ARGUMENT,
                                 "the outputs of %s and %s would collide at %s: rename one, or run them into "
                                 "separate folders",
                                 sorted[i].input, sorted[j].input, sorted[i].output);
    free(sorted);
    return status;
}

/* Names the outputs again, with the folders below the inputs' common parent. */
static mivox_status keep_folders(mv_batch *all) {
    char below[MV_PATH_SIZE];
    for (mv_batch_file *file = all->files.items; file < all->files.items + all->files.count; file++) {
        MV_TRY(mv_find_subfolder((mv_subject){file->input, all->parent}, below));
        MV_TRY(name_file(all->job, below, file));
    }
    return MIVOX_OK;
}

mivox_status mv_batch_list_files(mv_batch *all, const char *const *inputs, size_t count) {
    const mv_batch_job *job = all->job;
    MV_TRY(mv_join_path(all->records, job->folder, MV_BATCH_RECORDS));
    if (!*job->folder)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the output folder's name is empty");
    MV_TRY(mv_list_inputs(inputs, count, job->values[MV_BATCH_LIST].text, add_file, all, all->parent));
    if (!refuse_shared_names(all))
        return MIVOX_OK;
    MV_TRY(keep_folders(all));
    return refuse_shared_names(all);
}
