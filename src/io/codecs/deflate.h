/* Compressing pieces that join, in any number, into one deflate stream. */
#ifndef MV_IO_DEFLATE_H
#define MV_IO_DEFLATE_H

#include "core/error.h"
#include "core/types.h"

static inline size_t mv_deflate_bound(size_t count) {
    return count + count / 256 + 1024;
}

/* Compresses into `packed`, which has room for mv_deflate_bound(count).
 * The result refers to nothing before it, ends on a byte, and has no final block.
 * `level` is 0 to 9, or -1 for the default, which is 1. */
mivox_status mv_deflate_piece(const u8 *bytes, size_t count, int level, bool floats, u8 *packed,
                              size_t *packed_size);

#endif
