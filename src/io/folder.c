#include "io/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "core/sources.h"
#include "io/formats/dicom/study.h"

enum { MOST_DEPTH = 8, MOST_FILES = 200000 };

static const char digits[] = "0123456789";

static int lower(char letter) {
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : (u8)letter;
}

/* Orders names as people count: 2 before 10, whatever the letters' case. */
static int compare_naturally(const char *first, const char *second) {
    const char *a = first, *b = second;
    while (*a && *b) {
        size_t length = 1;
        int order = lower(*a) - lower(*b);
        if (strchr(digits, *a) && strchr(digits, *b)) {
            a += strspn(a, "0");
            b += strspn(b, "0");
            length = strspn(a, digits);
            order = length != strspn(b, digits) ? (int)length - (int)strspn(b, digits) : memcmp(a, b, length);
        }
        if (order)
            return order;
        a += length;
        b += length;
    }
    return *a || *b ? (u8)*a - (u8)*b : strcmp(first, second);
}

static int compare_paths(const void *a, const void *b) {
    return compare_naturally(*(char *const *)a, *(char *const *)b);
}

static mivox_status list_files(const mivox_context *context, const char *folder, int depth,
                               mv_path_list *paths);

static mivox_status add_entry(const mivox_context *context, const char *folder, const struct dirent *entry,
                              int depth, mv_path_list *paths) {
    char path[MV_PATH_SIZE];
    if (mv_format(path, sizeof path, "%s%s%s", folder, mv_ends_with(folder, "/") ? "" : "/", entry->d_name) >=
        MV_PATH_SIZE)
        return mv_fail(MIVOX_ERROR_FILE, "a name in %s is too long", folder);
    if (entry->d_type != DT_REG && !mv_is_file(path)) {
        const bool descends = depth > 0 && entry->d_type != DT_LNK && mv_is_folder(path);
        return descends ? list_files(context, path, depth - 1, paths) : MIVOX_OK;
    }
    if (paths->count == MOST_FILES)
        return mv_fail(MIVOX_ERROR_DATA, "there are more files than the limit of %d", MOST_FILES);
    char *copy = strdup(path);
    if (copy && MV_APPEND(*paths, copy) == MIVOX_OK)
        return MIVOX_OK;
    free(copy);
    return mv_fail_memory();
}

/* Adds the files that are not hidden, down to `depth` folders below. */
static mivox_status list_files(const mivox_context *context, const char *folder, int depth,
                               mv_path_list *paths) {
    DIR *listing = opendir(folder);
    if (!listing)
        return mv_fail(MIVOX_ERROR_FILE, "cannot read %s: %s", folder, strerror(errno));
    mivox_status status = mv_check_cancelled(context);
    for (const struct dirent *entry; !status && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            status = add_entry(context, folder, entry, depth, paths);
    closedir(listing);
    return status;
}

typedef mivox_status (*files_reader)(const mv_reading *reading, char *const *paths, i64 count,
                                     mivox_image **image);

static mivox_status list_sorted(const mivox_context *context, const char *folder, int depth,
                                mv_path_list *paths) {
    MV_TRY(list_files(context, folder, depth, paths));
    if (paths->count)
        qsort((void *)paths->items, (size_t)paths->count, sizeof(char *), compare_paths);
    return MIVOX_OK;
}

mivox_status mv_list_tree(const mivox_context *context, const char *folder, mv_path_list *paths) {
    return list_sorted(context, folder, MOST_DEPTH, paths);
}

void mv_path_list_discard(mv_path_list *paths) {
    for (i64 i = 0; i < paths->count; i++)
        free(paths->items[i]);
    MV_DISCARD(*paths);
}

static mivox_status read_listed(const mv_reading *reading, int depth, files_reader read,
                                mivox_image **image) {
    mv_path_list paths = {0};
    mivox_status status = list_sorted(reading->context, reading->input.path, depth, &paths);
    if (!status && paths.count)
        status = read(reading, paths.items, paths.count, image);
    mv_path_list_discard(&paths);
    return status;
}

mivox_status mv_read_folder(mivox_context *context, const char *path, const mv_value *options,
                            mivox_image **image) {
    const mv_reading reading = {
        .context = context, .options = options, .input = {.descriptor = -1, .path = path}};
    MV_TRY(read_listed(&reading, MOST_DEPTH, mv_dicom_read_files, image));
    if (!*image)
        MV_TRY(read_listed(&reading, 0, mv_read_stack, image));
    return *image ? MIVOX_OK
                  : mv_fail(MIVOX_ERROR_DATA,
                            "the folder holds no DICOM images, and no PNG, JPEG or TIFF slices");
}

/* A file that cannot be opened counts, since the reader will fail on it. */
static mivox_status note_slices(const mv_reading *reading, char *const *paths, i64 count, bool pictures) {
    for (i64 i = 0; i < count; i++) {
        mv_reading file;
        mv_sources *sources = mv_sources_use(NULL);
        const bool is_slice = mv_reading_open(&file, reading->context, reading->options, paths[i]) ||
                              (pictures ? mv_picture_format(&file) != NULL
                                        : mv_dicom_format.recognise(&file) || mv_ends_with(paths[i], ".dcm"));
        mv_input_close(&file.input);
        mv_sources_use(sources);
        if (is_slice)
            MV_TRY(mv_note_source(paths[i], NULL));
    }
    return MIVOX_OK;
}

static mivox_status note_dicom(const mv_reading *reading, char *const *paths, i64 count,
                               mivox_image **image) {
    (void)image;
    return note_slices(reading, paths, count, false);
}

static mivox_status note_pictures(const mv_reading *reading, char *const *paths, i64 count,
                                  mivox_image **image) {
    (void)image;
    return note_slices(reading, paths, count, true);
}

mivox_status mv_survey_folder(mivox_context *context, const char *path, const mv_value *options) {
    const mv_reading reading = {
        .context = context, .options = options, .input = {.descriptor = -1, .path = path}};
    MV_TRY(read_listed(&reading, MOST_DEPTH, note_dicom, NULL));
    return read_listed(&reading, 0, note_pictures, NULL);
}
