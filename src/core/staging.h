/* Files that are written under temporary names, and then put in place together.
 *
 * A temporary lies beside its target, as .mivox-TOKEN-N.part. Number 0 is locked while its process lives,
 * which tells the leftovers of a killed run from a running one's files, also across containers and hosts. */
#ifndef MV_CORE_STAGING_H
#define MV_CORE_STAGING_H

#include <sys/stat.h>

#include "core/files.h"
#include "core/list.h"

typedef struct mv_staged {
    struct mv_staged *earlier;
    char *target;
    char *temporary; /* NULL to remove the target */
    char *backup;    /* a link to the old target, while the others are put in place */
    uint64_t token;
    int lock;
    bool wanted;    /* set it once the file is whole */
    bool is_record; /* true of the old files and the new alike, so it need not appear with them */
    bool existed, placed;
} mv_staged;

/* Start from {0}. */
typedef struct mv_staging {
    mv_staged *latest;
    unsigned serial;
    bool swept;                   /* the caller has cleared the folders of leftovers */
    MV_LIST(char *) made_folders; /* outermost first */
} mv_staging;

/* Makes the folder that `path` lies in, and its parents. They go again if they are left empty. */
mivox_status mv_staging_make_parent(mv_staging *staging, const char *path);
/* Opens a temporary for `target`, which is no link, with the owner and permissions of `replaced` if given. */
mivox_status mv_staging_open(mv_staging *staging, const char *target, const struct stat *replaced,
                             mv_staged **staged, int *descriptor);
mivox_status mv_staging_remove(mv_staging *staging, const char *path);

/* Puts all that is wanted in place, latest first, or leaves everything as it was. */
mivox_status mv_staging_publish(mv_staging *staging);
/* Removes the temporaries that remain, and makes the staging ready for more. */
void mv_staging_clear(mv_staging *staging);

/* Removes the temporaries that killed processes left in a folder. */
void mv_remove_leftovers(const char *folder);

#endif
