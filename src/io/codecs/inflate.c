#include "io/codecs/inflate.h"

#include <inttypes.h>
#include <stdlib.h>

#define ZLIB_CONST
#include <isa-l/igzip_lib.h>
#include <libdeflate.h>
#include <zlib.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "io/bytes.h"

enum {
    CHUNK = 1 << 16,
    STEP = 4 << 20,
    MOST_AT_ONCE = 64 << 20,
    GZIP_OR_ZLIB = 32 + MAX_WBITS,
    BARE = -MAX_WBITS
};

static mivox_status fail_short(i64 count) {
    return mv_fail(MIVOX_ERROR_DATA,
                   "the file is cut off or its header is wrong: the compressed data are not the %" PRId64
                   " bytes that it declares",
                   count);
}

static mivox_status fail_long(i64 count) {
    return mv_fail(MIVOX_ERROR_DATA,
                   "the compressed data hold more than the %" PRId64 " bytes that the header declares",
                   count);
}

static mivox_status fail_damaged(void) {
    return mv_fail(MIVOX_ERROR_DATA, "the compressed data are damaged or cut off");
}

/* zlib, fed from a file. */
typedef struct stream {
    z_stream zlib;
    const mv_input *input;
    i64 offset;
    bool ended;
    u8 chunk[CHUNK];
} stream;

static mivox_status stream_open(stream **opened, const mv_input *input, i64 offset, int wrapper) {
    stream *from = *opened = calloc(1, sizeof *from);
    if (!from || inflateInit2(&from->zlib, wrapper) != Z_OK) {
        free(from);
        return mv_fail_memory();
    }
    from->input = input;
    from->offset = offset;
    return MIVOX_OK;
}

static void stream_close(stream *from) {
    inflateEnd(&from->zlib);
    free(from);
}

/* Goes on into the next gzip member, if there is one. */
static void next_member(stream *from) {
    u8 magic[2] = {0};
    const i64 next = from->offset - from->zlib.avail_in;
    from->ended = from->input->size - next < 2 || mv_input_read(from->input, next, magic, 2) ||
                  memcmp(magic, "\x1F\x8B", 2) != 0 || inflateReset(&from->zlib) != Z_OK;
}

/* Gives fewer than `room` bytes only at the stream's end, or with a failure. */
static mivox_status stream_read(stream *from, u8 *bytes, i64 room, i64 *count) {
    from->zlib.next_out = bytes;
    from->zlib.avail_out = (uInt)room;
    for (*count = 0; *count < room && !from->ended;) {
        if (from->zlib.avail_in == 0) {
            const i64 size = mv_clamp(from->input->size - from->offset, 0, room < 4096 ? 4096 : CHUNK);
            MV_TRY(mv_input_read(from->input, from->offset, from->chunk, size));
            from->offset += size;
            from->zlib.next_in = from->chunk;
            from->zlib.avail_in = (uInt)size;
        }
        const int result = inflate(&from->zlib, Z_NO_FLUSH);
        *count = room - from->zlib.avail_out;
        if (result == Z_STREAM_END)
            next_member(from);
        else if (result != Z_OK)
            return fail_damaged();
    }
    return MIVOX_OK;
}

mivox_status mv_inflate_start(const mv_input *input, u8 *bytes, int room, int *count) {
    stream *from;
    MV_TRY(stream_open(&from, input, 0, GZIP_OR_ZLIB));
    i64 got;
    const mivox_status status = stream_read(from, bytes, room, &got);
    stream_close(from);
    *count = (int)got;
    return status == MIVOX_ERROR_DATA ? MIVOX_OK : status;
}

mivox_status mv_inflate_bare(const mv_input *input, i64 offset, i64 limit, u8 **bytes, i64 *count) {
    stream *from;
    MV_TRY(stream_open(&from, input, offset, BARE));
    mivox_status status = MIVOX_OK;
    for (*bytes = NULL, *count = 0; !status && !from->ended && *count < limit;) {
        i64 room = mv_min(mv_clamp(*count, CHUNK, 16 * STEP), limit - *count), got = 0;
        u8 *grown = realloc(*bytes, (size_t)(*count + room));
        *bytes = grown ? grown : *bytes;
        status = grown ? stream_read(from, grown + *count, room, &got) : mv_fail_memory();
        *count += got;
    }
    stream_close(from);
    if (status) {
        free(*bytes);
        *bytes = NULL;
    }
    return status;
}

static bool starts_member(const u8 *at) {
    return memcmp(at, "\x1F\x8B\x08", 3) == 0 && at[3] < 32 && (at[8] & ~6) == 0 &&
           (at[9] < 14 || at[9] == 255);
}

static mivox_status find_second_member(const mv_input *input, i64 offset, bool *found) {
    u8 chunk[CHUNK];
    for (*found = false, offset++; !*found && input->size - offset >= 10; offset += CHUNK - 9) {
        const i64 size = mv_min(CHUNK, input->size - offset);
        MV_TRY(mv_input_read(input, offset, chunk, size));
        const u8 *last = chunk + size - 9;
        for (const u8 *at = chunk; !*found && (at = memchr(at, 0x1F, (size_t)(last - at))); at++)
            *found = starts_member(at);
    }
    return MIVOX_OK;
}

/* A small file that claims much memory is first inflated into nothing, to see if it keeps its word. */
static mivox_status rehearse(const mv_input *input, i64 offset, int wrapper, i64 count) {
    if (count < (i64)(128 * MV_MIB) || count / 32 < input->size - offset)
        return MIVOX_OK;
    stream *from;
    MV_TRY(stream_open(&from, input, offset, wrapper));
    mivox_status status = MIVOX_OK;
    u8 discarded[2 * CHUNK];
    i64 done = 0;
    for (i64 got = 0; !status && !from->ended && done <= count; done += got)
        status = stream_read(from, discarded, sizeof discarded, &got);
    stream_close(from);
    MV_TRY(status);
    return done < count ? fail_short(count) : done > count && wrapper != BARE ? fail_long(count) : MIVOX_OK;
}

mivox_status mv_inflate_check_bare(const mv_input *input, i64 offset, i64 count) {
    return count / MV_MOST_DEFLATE_RATIO > input->size ? fail_short(count)
                                                       : rehearse(input, offset, BARE, count);
}

mivox_status mv_inflate_check(const mv_input *input, i64 offset, i64 count) {
    const i64 size = input->size - offset;
    if (offset < 0 || size < 6 || count / MV_MOST_DEFLATE_RATIO > size)
        return fail_short(count);
    if (count < (i64)(64 * MV_MIB)) /* inflating it is quick, and gives the better message */
        return MIVOX_OK;
    /* A gzip file of one member ends with its inflated size, perhaps before some padding. */
    u8 magic[2], tail[1024];
    MV_TRY(mv_input_read(input, offset, magic, 2));
    MV_TRY(mv_input_read(input, input->size - (i64)sizeof tail, tail, sizeof tail));
    const u32 declared = (u32)count;
    if (magic[0] == 0x1F && memmem(tail, sizeof tail, &declared, sizeof declared))
        return MIVOX_OK;
    bool plausible = magic[0] != 0x1F;
    if (!plausible)
        MV_TRY(find_second_member(input, offset, &plausible));
    return plausible ? rehearse(input, offset, GZIP_OR_ZLIB, count) : fail_short(count);
}

static mivox_status inflate_in_steps(mivox_context *context, const mv_input *input, i64 offset, u8 *bytes,
                                     i64 count) {
    stream *from;
    MV_TRY(stream_open(&from, input, offset, GZIP_OR_ZLIB));
    mivox_status status = MIVOX_OK;
    i64 done = 0, got = 0;
    for (; !status && done < count && !from->ended; done += got) {
        status = stream_read(from, bytes + done, mv_min(STEP, count - done), &got);
        if (!status)
            status = mv_progress(context, "reading", (double)done / (double)count);
    }
    u8 surplus;
    if (!status)
        status = done < count ? fail_short(count) : stream_read(from, &surplus, 1, &got);
    stream_close(from);
    return !status && got ? fail_long(count) : status;
}

mivox_status mv_inflate_memory(const u8 *stream_bytes, i64 size, u8 *bytes, i64 least, i64 room) {
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        return mv_fail_memory();
    enum libdeflate_result result;
    size_t taken = 0, made = 0;
    do {
        size_t used = 0, count = 0;
        const bool gzip = size > 0 && stream_bytes[0] == 0x1F;
        result = (gzip ? libdeflate_gzip_decompress_ex
                       : libdeflate_zlib_decompress_ex)(inflater, stream_bytes + taken, (size_t)size - taken,
                                                        bytes + made, (size_t)room - made, &used, &count);
        taken += used;
        made += count;
    } while (!result && (size_t)size - taken >= 2 && memcmp(stream_bytes + taken, "\x1F\x8B", 2) == 0);
    libdeflate_free_decompressor(inflater);
    if (result)
        return result == LIBDEFLATE_INSUFFICIENT_SPACE ? fail_long(room) : fail_damaged();
    return (i64)made < least ? fail_short(least) : MIVOX_OK;
}

/* ISA-L, fed from a file. */
typedef struct fast_stream {
    struct inflate_state state;
    u8 chunk[16 * CHUNK];
} fast_stream;

/* Inflates one member from *offset on into the bytes from *done on, and moves both past it. */
static mivox_status inflate_member(mivox_context *context, fast_stream *from, const mv_input *input,
                                   i64 *offset, u8 *bytes, i64 *done, i64 count) {
    struct inflate_state *state = &from->state;
    const i64 start = *offset;
    MV_TRY(mv_input_read(input, start, from->chunk, 1));
    isal_inflate_init(state);
    state->crc_flag = from->chunk[0] == 0x1F ? ISAL_GZIP : ISAL_ZLIB;
    while (state->block_state != ISAL_BLOCK_FINISH) {
        if (!state->avail_in) {
            /* Short at a member's start, as BGZF has thousands of them. */
            const i64 size =
                mv_min(input->size - *offset, mv_clamp(*offset - start, CHUNK, sizeof from->chunk));
            MV_TRY(mv_input_read(input, *offset, from->chunk, size));
            *offset += size;
            state->next_in = from->chunk;
            state->avail_in = (u32)size;
        }
        u8 surplus;
        const u32 room = (u32)mv_clamp(count - *done, 1, STEP), offered = state->avail_in;
        state->next_out = *done < count ? bytes + *done : &surplus;
        state->avail_out = room;
        if (isal_inflate(state) != ISAL_DECOMP_OK)
            return fail_damaged();
        if ((*done += room - state->avail_out) > count)
            return fail_long(count);
        if (state->avail_out == room && state->avail_in == offered && state->block_state != ISAL_BLOCK_FINISH)
            return fail_damaged();
        MV_TRY(mv_progress(context, "reading", (double)*done / (double)count));
    }
    *offset -= state->avail_in;
    return MIVOX_OK;
}

static mivox_status inflate_large(mivox_context *context, const mv_input *input, i64 offset, u8 *bytes,
                                  i64 count) {
    fast_stream *from = malloc(sizeof *from);
    if (!from)
        return mv_fail_memory();
    mivox_status status;
    i64 done = 0;
    u8 magic[2];
    do
        status = inflate_member(context, from, input, &offset, bytes, &done, count);
    while (!status && input->size - offset >= 2 && !(status = mv_input_read(input, offset, magic, 2)) &&
           memcmp(magic, "\x1F\x8B", 2) == 0);
    free(from);
    return !status && done < count ? fail_short(count) : status;
}

mivox_status mv_inflate_file(mivox_context *context, const mv_input *input, i64 offset, u8 *bytes,
                             i64 count) {
    /* libdeflate is a little faster than ISA-L, but needs the whole stream in memory and cannot be stopped.
     */
    if (mv_max(count, input->size - offset) > MOST_AT_ONCE)
        return inflate_large(context, input, offset, bytes, count);
    u8 *whole;
    MV_TRY(mv_input_load(input, offset, input->size - offset, &whole));
    const mivox_status status = mv_inflate_memory(whole, input->size - offset, bytes, count, count);
    mv_free(whole);
    if (status == MIVOX_ERROR_DATA) /* zlib tells a cut-off stream from an overlong one more surely */
        return inflate_in_steps(context, input, offset, bytes, count);
    return status ? status : mv_check_cancelled(context);
}
