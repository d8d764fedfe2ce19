/* The files that were read. Whatever opens one notes it in the calling thread's set, so a reader that hands
 * files to other threads notes them first. */
#ifndef MV_CORE_SOURCES_H
#define MV_CORE_SOURCES_H

#include <sys/stat.h>

#include "core/files.h"

/* The same for every name and link of one file. The time tells it from a later file that reuses its inode. */
typedef struct mv_source {
    uint64_t device, inode;
    int64_t modified;
    struct mv_source *earlier;
} mv_source;

/* Start from {0}. */
typedef struct mv_sources {
    void *tree;
    mv_source *latest;
    const struct mv_sources *outer; /* also searched, but never added to */
    mivox_status (*vet)(void);      /* may object to what has been noted */
    uint64_t stamp;                 /* changes when any of the files does */
    int64_t count, bytes, newest;
} mv_sources;

/* Makes this the calling thread's set, or with NULL stops the noting. Gives the one before, to be put back.
 */
mv_sources *mv_sources_use(mv_sources *sources);
bool mv_sources_hold(const mv_sources *sources, const struct stat *file);
void mv_sources_clear(mv_sources *sources);

/* `file` may be NULL. What is absent, or no regular file, is passed over. */
mivox_status mv_note_source(const char *path, const struct stat *file);
/* Notes what an object was made from, when it is used in a later call. */
mivox_status mv_note_sources(const mv_sources *sources);
/* Puts back the set `before`, and notes in it what the present one holds. Gives the final status. */
mivox_status mv_sources_return(mv_sources *before, mivox_status status);

#endif
