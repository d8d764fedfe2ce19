/* Files. Every failure here names the path. */
#ifndef MV_CORE_FILES_H
#define MV_CORE_FILES_H

#include <stdbool.h>

#include "core/text.h"

enum { MV_PATH_SIZE = 4096 };

/* What follows the last slash. */
const char *mv_base_name(const char *path);
bool mv_is_folder(const char *path);
bool mv_is_file(const char *path);

/* The same for every name and link of one file. */
typedef struct mv_file_identity {
    uint64_t device, inode;
} mv_file_identity;

/* False, with an identity of zeros, if there is no such file. */
bool mv_identify_file(const char *path, mv_file_identity *identity);
/* An order for qsort and bsearch. */
int mv_compare_identities(const void *a, const void *b);

/* A file that appears under its name only once it is whole. */
typedef struct mv_output {
    int descriptor;
    char *path;
    char *temporary; /* NULL for a pipe or device, which is written directly */
} mv_output;

mivox_status mv_output_open(mv_output *output, const char *path);
mivox_status mv_output_write(mv_output *output, const void *bytes, size_t count);
/* Overwrites bytes that were written earlier. */
mivox_status mv_output_patch(mv_output *output, int64_t offset, const void *bytes, size_t count);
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
