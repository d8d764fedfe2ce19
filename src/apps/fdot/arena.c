#include "apps/fdot/arena.h"

#include <string.h>

#include "core/memory.h"
#include "core/system.h"
#include "core/text.h"

typedef struct mv_arena_block {
    _Alignas(64) struct mv_arena_block *earlier;
} block;

void *mv_arena_take(mv_arena *arena, i64 count, size_t size) {
    if (count < 0 || (double)count * (double)size > 0x1p60) {
        mv_set_message("out of memory");
        return NULL;
    }
    block *taken = mv_alloc(sizeof *taken + (size_t)count * size);
    if (!taken)
        return NULL;
    taken->earlier = arena->latest;
    arena->latest = taken;
    return memset(taken + 1, 0, (size_t)count * size);
}

void mv_arena_clear(mv_arena *arena) {
    for (block *latest; (latest = arena->latest);) {
        arena->latest = latest->earlier;
        mv_free(latest);
    }
}

mivox_status mv_check_room(double bytes, const char *what) {
    char needed[24], there[24];
    if (bytes <= (double)mv_memory_limit())
        return MIVOX_OK;
    return mv_fail(MIVOX_ERROR_MEMORY, "%s would take %s, and this process may use %s: give a larger voxel",
                   what, mv_format_bytes(needed, bytes), mv_format_bytes(there, (double)mv_memory_limit()));
}
