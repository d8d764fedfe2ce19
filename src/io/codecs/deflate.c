#include "io/codecs/deflate.h"

#include <isa-l/igzip_lib.h>
#include <stdlib.h>
#define ZLIB_CONST
#include <zlib.h>

static mivox_status deflate_quickly(const u8 *bytes, size_t count, bool floats, u8 *packed,
                                    size_t *packed_size) {
    struct encoder {
        struct isal_zstream stream;
        u8 tables[ISAL_DEF_LVL1_EXTRA_LARGE];
    } *encoder = malloc(sizeof *encoder);
    if (!encoder)
        return mv_fail_memory();
    struct isal_zstream *stream = &encoder->stream;
    isal_deflate_stateless_init(stream);
    stream->level = 1;
    /* A short window is quicker. Voxels seldom repeat from far back, and floats hardly at all. */
    stream->hist_bits = floats ? 8 : 12;
    stream->level_buf = encoder->tables;
    stream->level_buf_size = sizeof encoder->tables;
    stream->flush = FULL_FLUSH;
    stream->next_in = (u8 *)bytes;
    stream->avail_in = (u32)count;
    stream->next_out = packed;
    stream->avail_out = (u32)mv_deflate_bound(count);
    const int result = isal_deflate_stateless(stream);
    *packed_size = stream->total_out;
    free(encoder);
    return result == COMP_OK ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "ISA-L failed with code %d", result);
}

mivox_status mv_deflate_piece(const u8 *bytes, size_t count, int level, bool floats, u8 *packed,
                              size_t *packed_size) {
    if (level < 0 || level == 1)
        return deflate_quickly(bytes, count, floats, packed, packed_size);
    z_stream zlib = {.next_in = bytes, .avail_in = (uInt)count, .next_out = packed};
    zlib.avail_out = (uInt)mv_deflate_bound(count);
    if (deflateInit2(&zlib, level, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
        return mv_fail_memory();
    deflate(&zlib, Z_SYNC_FLUSH);
    *packed_size = zlib.total_out;
    deflateEnd(&zlib);
    return MIVOX_OK;
}
