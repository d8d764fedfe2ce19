/* Files. Every failure here names the path. */
#ifndef MV_CORE_FILES_H
#define MV_CORE_FILES_H

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

#include "core/text.h"

enum { MV_PATH_SIZE = 4096 };

/* What follows the last slash. */
const char *mv_base_name(const char *path);
bool mv_is_folder(const char *path);
bool mv_is_file(const char *path);

/* FOLDER/NAME, unless that is too long. */
mivox_status mv_join_path(char path[static MV_PATH_SIZE], const char *folder, const char *name);
/* The folder that `path` lies in, ending with a dot. */
const char *mv_folder_of(char folder[static MV_PATH_SIZE], const char *path);
/* Whether two paths are the same name in the same folder. A link to a file is another place. */
bool mv_same_place(const char *a, const char *b);

static inline bool mv_same_file(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline int64_t mv_nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec);
}

/* "cannot ACTION PATH: " and errno's text. */
#define mv_fail_on(action, path) mv_fail(MIVOX_ERROR_FILE, "cannot %s %s: %s", action, path, strerror(errno))

/* A file that appears under its name once it is whole and its transaction ends; see transaction.h. One thread
 * opens and closes it. */
typedef struct mv_output {
    int descriptor;
    char *path;
    struct mv_declared *declared;
    struct {
        int record;
        int64_t offset, turn;
    } live;
} mv_output;

mivox_status mv_output_open(mv_output *output, const char *path);
mivox_status mv_output_write(mv_output *output, const void *bytes, size_t count);
/* Overwrites bytes that were written earlier. */
mivox_status mv_output_patch(mv_output *output, int64_t offset, const void *bytes, size_t count);
/* For a stream that cannot be had again: commits the transaction so far, after which each write reaches the
 * file under its own name. */
mivox_status mv_output_go_live(mv_output *output);
/* Keeps the file if `status` is MIVOX_OK, and else fails the transaction. Gives the final status. */
mivox_status mv_output_close(mv_output *output, mivox_status status);

/* Writes a built text, whole or not at all, and discards it. */
mivox_status mv_text_save(mv_text *text, const char *path);

/* Reads a file of at most `limit` bytes, and ends it with a zero byte. Free it with free(). */
mivox_status mv_file_load(const char *path, size_t limit, char **content, size_t *size);

/* The same for a regular file that is no input, such as a record. NULL if it cannot be read. */
char *mv_file_peek(const char *path, size_t limit);

/* Makes a folder and any missing parents. */
mivox_status mv_make_folder(const char *path);

#endif
