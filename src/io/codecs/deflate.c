#include "io/codecs/deflate.h"

#define ZLIB_CONST
#include <zlib.h>

#include "io/codecs/deflate_fast.h"

mivox_status mv_deflate_piece(const u8 *bytes, size_t count, int level, int sample_size, u8 *packed,
                              size_t *packed_size) {
    if (level < 0 || level == 1)
        return MV_SIMD_PICK(mv_deflate_fast)(bytes, count, sample_size, packed, packed_size);
    z_stream zlib = {.next_in = bytes, .avail_in = (uInt)count, .next_out = packed};
    zlib.avail_out = (uInt)mv_deflate_bound(count);
    if (deflateInit2(&zlib, level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return mv_fail_memory();
    deflate(&zlib, Z_SYNC_FLUSH);
    *packed_size = zlib.total_out;
    deflateEnd(&zlib);
    return MIVOX_OK;
}
