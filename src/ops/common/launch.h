/* Shorthand for launchers of plain kernels that count in 32 bits. */
#ifndef MV_OPS_LAUNCH_H
#define MV_OPS_LAUNCH_H

#include "engine/op.h"

static inline mv_grid mv_items(int64_t count) {
    return mv_grid_1d(count, 256);
}

static inline mv_array mv_words(mv_scope *scope, int64_t count) {
    return mv_scope_alloc(scope, (size_t)mv_max(count, 1) * sizeof(u32));
}

/* With each of their bytes set to `byte`. */
static inline mv_array mv_filled_words(mv_scope *scope, int64_t count, u8 byte) {
    const mv_array words = mv_words(scope, count);
    mv_fill(scope, words, byte);
    return words;
}

/* Waits for a word. It is 0 after a failure. */
static inline u32 mv_word_at(mv_scope *scope, mv_array words, int64_t index) {
    u32 word = 0;
    mv_get(scope, &word, words, (size_t)index * sizeof word, sizeof word);
    return mv_scope_status(scope) ? 0 : word;
}

/* An array's content in memory of `host`, a scope on the CPU. NULL after a failure, which sticks in `scope`.
 */
static inline void *mv_fetched(mv_scope *scope, mv_scope *host, mv_array array) {
    void *copy = scope->device ? mv_scope_alloc(host, array.bytes).host : array.host;
    if (mv_scope_note(scope, mv_scope_status(host)) && scope->device)
        mv_get(scope, copy, array, 0, array.bytes);
    return mv_scope_status(scope) ? NULL : copy;
}

/* A volume of the same shape, in scratch memory. */
static inline mv_volume mv_volume_like(mv_scope *scope, mv_volume shape, mivox_type type) {
    shape.type = type;
    mv_volume_alloc(scope, &shape);
    return shape;
}

static inline mivox_status mv_limit_voxels(const mivox_geometry *geometry, int bits) {
    return mv_volume_voxels(geometry) >> bits
               ? mv_fail(MIVOX_ERROR_UNSUPPORTED, "it takes volumes of fewer than 2^%d voxels: crop this one",
                         bits)
               : MIVOX_OK;
}

#endif
