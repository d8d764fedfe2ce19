/* The two Huffman-coded JPEG processes of medical archives that libjpeg lacks: lossless, and 12-bit DCT. */
#include <math.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "io/codecs/jpeg_stream.h"

static inline int next_symbol(mv_jpeg_bits *in, const mv_jpeg_code *code) {
    mv_jpeg_refill(in);
    const int quick = code->quick[in->bits >> (64 - MV_JPEG_QUICK_BITS)];
    if (quick) {
        mv_jpeg_take(in, quick >> 8);
        return quick & 255;
    }
    for (int length = MV_JPEG_QUICK_BITS + 1; length <= 16; length++)
        if ((i32)(in->bits >> (64 - length)) < code->limit[length])
            return code->symbols[code->base[length] + (i32)mv_jpeg_take(in, length)];
    in->damaged = true;
    return 0;
}

static inline int signed_bits(mv_jpeg_bits *in, int count) {
    const int value = (int)mv_jpeg_take(in, count);
    return 2 * value < 1 << count ? value - (1 << count) + 1 : value;
}

static inline int next_difference(mv_jpeg_bits *in, const mv_jpeg_code *code) {
    const int count = next_symbol(in, code);
    in->damaged |= count > 16;
    return count >= 16 ? 32768 : signed_bits(in, count);
}

static inline int predict(int predictor, int left, int above, int corner) {
    switch (predictor) {
    case 1:
        return left;
    case 2:
        return above;
    case 3:
        return corner;
    case 4:
        return left + above - corner;
    case 5:
        return left + ((above - corner) >> 1);
    case 6:
        return above + ((left - corner) >> 1);
    default:
        return (left + above) >> 1;
    }
}

/* `above` is NULL in the first row, and after a restart. */
static void decode_row(const mv_jpeg_stream *stream, mv_jpeg_bits *reader, const u16 *above, u16 *row) {
    mv_jpeg_bits in = *reader;
    const int count = stream->scan_channel_count, predictor = stream->scan_parameters[0];
    const int middle = 1 << (stream->precision - stream->scan_parameters[2] - 1);
    for (i64 i = 0; i < stream->picture->width * count;)
        for (int channel = 0; channel < count; channel++, i++) {
            const int predicted = i < count ? (above ? above[i] : middle)
                                  : above   ? predict(predictor, row[i - count], above[i], above[i - count])
                                            : row[i - count];
            row[i] = (u16)(predicted +
                           next_difference(&in, &stream->codes[0][stream->scan_tables[channel] >> 4 & 3]));
        }
    *reader = in;
}

mivox_status mv_jpeg_lossless_scan(mv_jpeg_stream *stream) {
    const mv_picture *picture = stream->picture;
    const int count = stream->scan_channel_count, predictor = stream->scan_parameters[0];
    const int shift = stream->scan_parameters[2];
    bool sound = predictor >= 1 && predictor <= 7 && shift < stream->precision &&
                 stream->restart_interval % picture->width == 0;
    for (int i = 0; i < count; i++)
        sound &= stream->codes[0][stream->scan_tables[i] >> 4 & 3].defined;
    const i64 length = picture->width * count, rows_a_restart = stream->restart_interval / picture->width;
    u16 *rows = calloc(2 * (size_t)length, sizeof *rows);
    if (!rows)
        return mv_fail_memory();
    mv_jpeg_bits in = {.at = stream->at, .end = stream->end};
    for (i64 y = 0; sound && y < picture->height; y++) {
        const bool fresh = y == 0 || (rows_a_restart && y % rows_a_restart == 0);
        if (fresh && y > 0)
            sound = mv_jpeg_restart(&in);
        u16 *row = rows + y % 2 * length;
        decode_row(stream, &in, fresh ? NULL : rows + (y + 1) % 2 * length, row);
        sound &= !mv_jpeg_failed(&in);
        for (int i = 0; i < count; i++)
            for (i64 x = 0; x < picture->width; x++)
                mv_picture_store(picture,
                                 (y * picture->width + x) * picture->channels + stream->scan_channels[i],
                                 row[x * count + i] << shift);
    }
    free(rows);
    stream->at = in.at;
    return sound ? MIVOX_OK : mv_fail_jpeg();
}

typedef struct transform {
    u8 zigzag[64];
    float basis[8][8]; /* [frequency][position] */
} transform;

static transform make_transform(void) {
    transform made;
    for (int diagonal = 0, i = 0; diagonal < 15; diagonal++)
        for (int step = 0; step <= diagonal; step++) {
            const int y = diagonal % 2 ? step : diagonal - step, x = diagonal - y;
            if (x < 8 && y < 8)
                made.zigzag[i++] = (u8)(8 * y + x);
        }
    for (int frequency = 0; frequency < 8; frequency++)
        for (int x = 0; x < 8; x++)
            made.basis[frequency][x] =
                (float)(cos((2 * x + 1) * frequency * M_PI / 16) * (frequency ? 0.5 : sqrt(0.125)));
    return made;
}

/* Transforms the columns and transposes, so that two calls do both axes. */
static void inverse_dct(const transform *dct, const float *from, float *to) {
    for (int x = 0; x < 8; x++)
        for (int y = 0; y < 8; y++) {
            float sum = 0;
            for (int frequency = 0; frequency < 8; frequency++)
                sum += from[8 * frequency + x] * dct->basis[frequency][y];
            to[8 * x + y] = sum;
        }
}

static void decode_block(const mv_jpeg_stream *stream, const transform *dct, mv_jpeg_bits *in, i64 *mean,
                         float block[64]) {
    const u16 *steps = stream->quantisers[stream->quantiser_of[0]];
    *mean += next_difference(in, &stream->codes[0][stream->scan_tables[0] >> 4 & 3]);
    block[0] = (float)*mean * (float)steps[0];
    for (int i = 1; i < 64; i++) {
        const int symbol = next_symbol(in, &stream->codes[1][stream->scan_tables[0] & 3]);
        if (!(symbol & 15) && symbol != 0xF0)
            break;
        i += symbol >> 4;
        in->damaged |= i > 63;
        block[dct->zigzag[i & 63]] = (float)signed_bits(in, symbol & 15) * (float)steps[i & 63];
    }
    float half_done[64];
    inverse_dct(dct, block, half_done);
    inverse_dct(dct, half_done, block);
}

mivox_status mv_jpeg_dct_scan(mv_jpeg_stream *stream) {
    const mv_picture *picture = stream->picture;
    const transform dct = make_transform();
    const i64 across = mv_ceil_div(picture->width, 8), blocks = across * mv_ceil_div(picture->height, 8);
    const float middle = (float)(1 << (stream->precision - 1));
    mv_jpeg_bits in = {.at = stream->at, .end = stream->end};
    for (i64 index = 0, mean = 0; index < blocks; index++) {
        if (index && stream->restart_interval && index % stream->restart_interval == 0) {
            in.damaged = !mv_jpeg_restart(&in);
            mean = 0;
        }
        float block[64] = {0};
        decode_block(stream, &dct, &in, &mean, block);
        if (mv_jpeg_failed(&in))
            return mv_fail_jpeg();
        for (int i = 0; i < 64; i++) {
            const i64 x = index % across * 8 + i % 8, y = index / across * 8 + i / 8;
            const float value = fminf(fmaxf(block[i] + middle, 0), 2 * middle - 1);
            if (x < picture->width && y < picture->height)
                mv_picture_store(picture, y * picture->width + x, (i32)(value + 0.5F));
        }
    }
    stream->at = in.at;
    return MIVOX_OK;
}
