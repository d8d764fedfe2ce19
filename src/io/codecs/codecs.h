/* Decoders of compressed pictures, which DICOM, TIFF and JPEG files share. */
#ifndef MV_IO_CODECS_H
#define MV_IO_CODECS_H

#include "core/error.h"
#include "core/types.h"

/* The shape that the container declares, which the stream must have too, and room for its samples. */
typedef struct mv_picture {
    i64 width, height;
    int channels;    /* interleaved */
    int sample_size; /* in bytes */
    u8 *samples;
    bool stored_as_rgb; /* set by the caller: a JPEG stream's channels are not YCbCr */
    bool made_rgb;      /* set by a decoder that turned YCbCr into RGB */
    int precision;      /* set by a decoder whose stream states its bits a sample */
} mv_picture;

static inline i64 mv_picture_bytes(const mv_picture *picture) {
    return picture->width * picture->height * picture->channels * picture->sample_size;
}

/* Fails unless a stream's shape suits the picture, and records its precision. */
mivox_status mv_picture_expect(mv_picture *picture, i64 width, i64 height, int channels, int precision);

static inline void mv_picture_store(const mv_picture *picture, i64 index, i32 value) {
    if (picture->sample_size == 1)
        picture->samples[index] = (u8)value;
    else if (picture->sample_size == 2)
        ((u16 *)picture->samples)[index] = (u16)value;
    else
        ((i32 *)picture->samples)[index] = value;
}

/* The shape that a JPEG or JPEG-LS stream declares. */
mivox_status mv_jpeg_shape(const u8 *stream, i64 size, mv_picture *picture);
/* Baseline, progressive, 12-bit and lossless JPEG, and JPEG-LS. */
mivox_status mv_decode_jpeg(const u8 *stream, i64 size, mv_picture *picture);
mivox_status mv_decode_jpeg2000(const u8 *stream, i64 size, mv_picture *picture);
mivox_status mv_decode_dicom_rle(const u8 *stream, i64 size, mv_picture *picture);

/* Fills `count` bytes that lie `stride` apart. */
mivox_status mv_decode_packbits(const u8 *stream, i64 size, u8 *bytes, i64 count, i64 stride);

#endif
