/* What the decoders of the JPEG family share: the state that markers set, and a reader of coded bits. */
#ifndef MV_IO_JPEG_STREAM_H
#define MV_IO_JPEG_STREAM_H

#include "io/codecs/codecs.h"

enum { MV_JPEG_QUICK_BITS = 9, MV_JPEG_CHANNELS = 4 };

typedef struct mv_jpeg_code {
    bool defined;
    u16 quick[1 << MV_JPEG_QUICK_BITS]; /* length << 8 | symbol, or 0 for a longer code */
    i32 limit[17], base[17];            /* by length: the first code past it, and symbol index less code */
    u8 symbols[256];
} mv_jpeg_code;

typedef struct mv_jpeg_stream {
    const u8 *at, *end;
    mv_picture *picture;
    int process; /* the frame's marker */
    int precision, restart_interval;
    u8 channel_ids[MV_JPEG_CHANNELS], quantiser_of[MV_JPEG_CHANNELS];
    u16 quantisers[4][64];
    mv_jpeg_code codes[2][4]; /* DC and AC */

    int scan_channel_count, scan_channels[MV_JPEG_CHANNELS];
    u8 scan_tables[MV_JPEG_CHANNELS];
    int scan_parameters[3]; /* Ss, Se and Al */
} mv_jpeg_stream;

/* Each decodes the scan at `stream->at`, and moves past it. */
mivox_status mv_jpeg_lossless_scan(mv_jpeg_stream *stream);
mivox_status mv_jpeg_dct_scan(mv_jpeg_stream *stream);
/* Each decodes a whole stream that is known to suit the picture: JPEG-LS, and eight-bit DCT. */
mivox_status mv_decode_with_charls(const u8 *stream, i64 size, mv_picture *picture);
mivox_status mv_decode_with_libjpeg(const u8 *stream, i64 size, mv_picture *picture);

#define mv_fail_jpeg() mv_fail(MIVOX_ERROR_DATA, "the JPEG data are damaged or cut off")

/* Past a marker or the end it gives zeros, and counts them. */
typedef struct mv_jpeg_bits {
    const u8 *at, *end;
    u64 bits; /* the next is the highest */
    int count;
    i64 invented;
    bool damaged;
} mv_jpeg_bits;

static inline bool mv_jpeg_failed(const mv_jpeg_bits *in) {
    return in->damaged || in->invented > in->count;
}

/* Leaves at least 32 bits. After 0xFF, JPEG stuffs a zero byte. */
static inline void mv_jpeg_refill(mv_jpeg_bits *in) {
    if (in->count >= 32)
        return;
    while (in->count <= 48) {
        const bool plain = in->at < in->end && *in->at != 0xFF;
        const bool stuffed = !plain && in->end - in->at >= 2 && in->at[1] == 0;
        const u64 value = plain ? *in->at : stuffed ? 0xFF : 0;
        in->at += plain + 2 * stuffed;
        in->invented += plain || stuffed ? 0 : 8;
        in->count += 8;
        in->bits |= value << (64 - in->count);
    }
}

static inline u32 mv_jpeg_take(mv_jpeg_bits *in, int count) {
    const u32 value = (u32)(in->bits >> 1 >> (63 - count));
    in->bits <<= count;
    in->count -= count;
    return value;
}

/* Moves past the restart marker that must come next. */
static inline bool mv_jpeg_restart(mv_jpeg_bits *in) {
    const u8 *at = in->at;
    while (in->end - at > 2 && at[0] == 0xFF && at[1] == 0xFF)
        at++;
    if (mv_jpeg_failed(in) || in->end - at < 2 || at[0] != 0xFF || (at[1] & 0xF8) != 0xD0)
        return false;
    *in = (mv_jpeg_bits){.at = at + 2, .end = in->end};
    return true;
}

#endif
