/* The marker segments of JPEG (ITU-T T.81), and the choice of decoder. */
#include <stdlib.h>

#include "io/bytes.h"
#include "io/codecs/jpeg_stream.h"

enum {
    EXTENDED = 0xC1,
    LOSSLESS = 0xC3,
    HUFFMAN_TABLES = 0xC4,
    START_OF_SCAN = 0xDA,
    QUANTISERS = 0xDB,
    RESTART_INTERVAL = 0xDD,
    JPEG_LS = 0xF7
};

typedef struct segment {
    int marker, size;
    const u8 *bytes;
} segment;

/* False at the end of the picture or of the data. */
static bool next_segment(const u8 **at, const u8 *end, segment *found) {
    for (; end - *at >= 4; ++*at) {
        const int marker = (*at)[1];
        if (**at != 0xFF || marker < 0xC0 || marker == 0xFF || (marker >= 0xD0 && marker <= 0xD8))
            continue;
        *found = (segment){marker, mv_get_u16(*at + 2, true) - 2, *at + 4};
        if (marker == 0xD9 || found->size < 0 || found->size > end - found->bytes)
            return false;
        *at = found->bytes + found->size;
        return true;
    }
    return false;
}

static bool starts_frame(int marker) {
    return marker == JPEG_LS || (marker <= 0xCF && marker != HUFFMAN_TABLES && marker != 0xCC);
}

static mivox_status find_frame(const u8 *stream, i64 size, segment *frame) {
    for (const u8 *at = stream; next_segment(&at, stream + size, frame);)
        if (starts_frame(frame->marker) && frame->size >= 6 && frame->size >= 6 + 3 * frame->bytes[5])
            return MIVOX_OK;
    return mv_fail_jpeg();
}

mivox_status mv_jpeg_shape(const u8 *stream, i64 size, mv_picture *picture) {
    segment frame;
    MV_TRY(find_frame(stream, size, &frame));
    *picture = (mv_picture){.width = mv_get_u16(frame.bytes + 3, true),
                            .height = mv_get_u16(frame.bytes + 1, true),
                            .channels = frame.bytes[5],
                            .precision = frame.bytes[0],
                            .sample_size = frame.bytes[0] > 8 ? 2 : 1};
    if (picture->channels != 1 && picture->channels != 3)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "a JPEG picture of %d colour channels is neither grey nor RGB", picture->channels);
    return picture->precision < 2 || picture->precision > 16 ? mv_fail_jpeg() : MIVOX_OK;
}

static bool build_code(const u8 *counts, mv_jpeg_code *code) {
    memset(code->quick, 0, sizeof code->quick);
    for (int length = 1, next = 0, index = 0; length <= 16; length++, next <<= 1) {
        code->base[length] = index - next;
        code->limit[length] = next + counts[length - 1];
        if (code->limit[length] > 1 << length)
            return false;
        for (const int spare = MV_JPEG_QUICK_BITS - length; next < code->limit[length]; next++, index++)
            for (int i = 0; spare >= 0 && i < 1 << spare; i++)
                code->quick[next << spare | i] = (u16)(length << 8 | code->symbols[index]);
    }
    return code->defined = true;
}

static mivox_status take_codes(mv_jpeg_stream *stream, const u8 *at, const u8 *end) {
    while (end - at >= 17) {
        int total = 0;
        for (int i = 1; i <= 16; i++)
            total += at[i];
        if ((*at & ~0x13) || total > 256 || total > end - at - 17)
            return mv_fail_jpeg();
        mv_jpeg_code *code = &stream->codes[*at >> 4][*at & 3];
        memcpy(code->symbols, at + 17, (size_t)total);
        if (!build_code(at + 1, code))
            return mv_fail_jpeg();
        at += 17 + total;
    }
    return MIVOX_OK;
}

static void take_quantisers(mv_jpeg_stream *stream, const u8 *at, const u8 *end) {
    while (at < end && end - at > (*at >> 4 ? 128 : 64)) {
        const bool wide = *at >> 4;
        u16 *steps = stream->quantisers[*at++ & 3];
        for (int i = 0; i < 64; i++, at += 1 + wide)
            steps[i] = wide ? mv_get_u16(at, true) : *at;
    }
}

/* `decoded` gains a bit for each channel of the scan. */
static mivox_status decode_scan(mv_jpeg_stream *stream, const segment *header, int *decoded) {
    const int channels = stream->picture->channels, count = header->size ? header->bytes[0] : 0;
    if (count < 1 || count > channels || header->size < 4 + 2 * count)
        return mv_fail_jpeg();
    stream->scan_channel_count = count;
    for (int i = 0; i < count; i++) {
        const u8 *id = channels == 1
                           ? stream->channel_ids
                           : memchr(stream->channel_ids, header->bytes[1 + 2 * i], (size_t)channels);
        if (!id || *decoded >> (id - stream->channel_ids) & 1)
            return mv_fail_jpeg();
        stream->scan_channels[i] = (int)(id - stream->channel_ids);
        stream->scan_tables[i] = header->bytes[2 + 2 * i];
        *decoded |= 1 << stream->scan_channels[i];
    }
    for (int i = 0; i < 3; i++)
        stream->scan_parameters[i] = header->bytes[1 + 2 * count + i];
    stream->scan_parameters[2] &= 15;
    return stream->process == LOSSLESS ? mv_jpeg_lossless_scan(stream) : mv_jpeg_dct_scan(stream);
}

static mivox_status decode_segments(mv_jpeg_stream *stream) {
    segment next;
    for (int decoded = 0; decoded != (1 << stream->picture->channels) - 1;) {
        if (!next_segment(&stream->at, stream->end, &next))
            return mv_fail_jpeg();
        if (next.marker == HUFFMAN_TABLES)
            MV_TRY(take_codes(stream, next.bytes, stream->at));
        else if (next.marker == QUANTISERS)
            take_quantisers(stream, next.bytes, stream->at);
        else if (next.marker == RESTART_INTERVAL && next.size >= 2)
            stream->restart_interval = mv_get_u16(stream->at - 2, true);
        else if (next.marker == START_OF_SCAN)
            MV_TRY(decode_scan(stream, &next, &decoded));
    }
    return MIVOX_OK;
}

static mivox_status take_frame(mv_jpeg_stream *stream, const segment *frame) {
    stream->process = frame->marker;
    stream->precision = frame->bytes[0];
    for (int i = 0; i < stream->picture->channels; i++) {
        const u8 *channel = frame->bytes + 6 + 3 * i;
        if (channel[1] != 0x11 && stream->picture->channels > 1)
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox reads subsampled colour only in 8-bit lossy JPEG");
        stream->channel_ids[i] = channel[0];
        stream->quantiser_of[i] = channel[2] & 3;
    }
    return MIVOX_OK;
}

mivox_status mv_decode_jpeg(const u8 *bytes, i64 size, mv_picture *picture) {
    mv_picture shape;
    segment frame;
    MV_TRY(mv_jpeg_shape(bytes, size, &shape));
    MV_TRY(find_frame(bytes, size, &frame));
    MV_TRY(mv_picture_expect(picture, shape.width, shape.height, shape.channels, shape.precision));
    if (frame.marker == JPEG_LS)
        return mv_decode_with_charls(bytes, size, picture);
    const bool lossless = frame.marker == LOSSLESS;
    if (!lossless && shape.precision == 8 && picture->sample_size == 1)
        return mv_decode_with_libjpeg(bytes, size, picture);
    if (!lossless && (frame.marker > EXTENDED || shape.channels > 1))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox reads 12-bit JPEG only if it is grey and sequential");
    mv_jpeg_stream *stream = malloc(sizeof *stream);
    if (!stream)
        return mv_fail_memory();
    *stream = (mv_jpeg_stream){.at = bytes, .end = bytes + size, .picture = picture};
    mivox_status status = take_frame(stream, &frame);
    if (!status)
        status = decode_segments(stream);
    free(stream);
    return status;
}
