/* Files. Every failure here names the path. */
#ifndef MV_CORE_FILES_H
#define MV_CORE_FILES_H

#include <stdbool.h>

#include "core/text.h"

/* A file that appears under its name only once it is whole. */
typedef struct mv_output {
    int descriptor;
    char *path;
    char *temporary; /* NULL for a pipe or device, which is written directly */
} mv_output;

mivox_status mv_output_open(mv_output *output, const char *path);
mivox_status mv_output_write(mv_output *output, const void *bytes, size_t count);
/* Puts the file in place if `status` is MIVOX_OK, and else removes it. Gives the final status. */
mivox_status mv_output_close(mv_output *output, mivox_status status);

/* Removes the unfinished outputs that killed processes left in a folder. */
void mv_remove_abandoned_outputs(const char *folder);

/* Writes a built text, whole or not at all, and discards it. */
mivox_status mv_text_save(mv_text *text, const char *path);

/* Reads a file of at most `limit` bytes, and ends it with a zero byte. Free it with free(). */
mivox_status mv_file_load(const char *path, size_t limit, char **content, size_t *size);

/* Fails if `input`, which may be NULL, is one of the files in `folder` that `names` lists up to a NULL. */
mivox_status mv_spare_input(const char *input, const char *folder, const char *const *names);

/* Makes a folder and any missing parents. */
mivox_status mv_make_folder(const char *path);

#endif
