/* Host arrays that are freed together. Start from {0}. */
#ifndef MV_FDOT_ARENA_H
#define MV_FDOT_ARENA_H

#include "core/error.h"
#include "core/types.h"

typedef struct mv_arena {
    struct mv_arena_block *latest;
} mv_arena;

/* Zeroed, and aligned to 64 bytes. On failure gives NULL and sets the error message. */
void *mv_arena_take(mv_arena *arena, i64 count, size_t size);
void mv_arena_clear(mv_arena *arena);

/* Fails if the machine has less. The system would grant each piece, and end the process as they fill. */
mivox_status mv_check_room(double bytes, const char *what);

/* Points `pointer` at `count` new elements, or returns the failure. */
#define MV_TAKE(arena, pointer, count)                                                                       \
    do {                                                                                                     \
        (pointer) = mv_arena_take(arena, count, sizeof *(pointer));                                          \
        if (!(pointer))                                                                                      \
            return MIVOX_ERROR_MEMORY;                                                                       \
    } while (0)

#endif
