/* Lets the caller of mivox_read learn an image's size from its header, and stop or wait before the voxels
 * take any memory. */
#ifndef MV_IO_ADMISSION_H
#define MV_IO_ADMISSION_H

#include "core/error.h"
#include "core/types.h"

/* It may be asked several times for one image: for a slice, say, and then for the whole. */
typedef struct mv_admission {
    mivox_status (*admit)(void *user, i64 voxels, i64 bytes);
    void *user;
} mv_admission;

/* For the calling thread, or none with NULL. Gives the one before, to be put back. */
const mv_admission *mv_admission_use(const mv_admission *admission);
/* Readers call it before they allocate. */
mivox_status mv_admit(i64 voxels, i64 bytes);

#endif
