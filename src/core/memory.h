/* Host memory for voxels and scratch. Large blocks are reused, as fresh pages cost more to touch
 * than most filters cost to run. */
#ifndef MV_CORE_MEMORY_H
#define MV_CORE_MEMORY_H

#include <stddef.h>

/* Uninitialised and aligned to 64 bytes. On failure gives NULL and sets the error message. */
void *mv_alloc(size_t bytes);
void mv_free(void *memory);
/* Gives the blocks that wait for reuse back to the system. */
void mv_drop_spare_memory(void);

#endif
