/* Reading gzip, zlib and bare deflate streams, whose inflated size is known beforehand. */
#ifndef MV_IO_INFLATE_H
#define MV_IO_INFLATE_H

#include "io/input.h"

/* Deflate cannot shrink anything by more than this. */
enum { MV_MOST_DEFLATE_RATIO = 1032 };

/* Inflates up to `room` bytes from the start of a gzip file. Damage only shortens the result. */
mivox_status mv_inflate_start(const mv_input *input, u8 *bytes, int room, int *count);

/* Refuses, with little memory, a stream from `offset` on that plainly does not hold `count` bytes. */
mivox_status mv_inflate_check(const mv_input *input, i64 offset, i64 count);
/* The same for a bare deflate stream, which may hold more. */
mivox_status mv_inflate_check_bare(const mv_input *input, i64 offset, i64 count);
/* Inflates the gzip or zlib stream from `offset` on, which must hold exactly `count` bytes. */
mivox_status mv_inflate_file(mivox_context *context, const mv_input *input, i64 offset, u8 *bytes, i64 count);

/* Inflates a zlib stream in memory, which must hold from `least` to `room` bytes. */
mivox_status mv_inflate_memory(const u8 *stream, i64 size, u8 *bytes, i64 least, i64 room);
/* Inflates a bare deflate stream of unknown size, up to `limit` bytes of it, into memory from malloc. */
mivox_status mv_inflate_bare(const mv_input *input, i64 offset, i64 limit, u8 **bytes, i64 *count);

#endif
