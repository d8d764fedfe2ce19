/* PackBits, and DICOM's RLE (PS3.5, annex G), which packs each byte of the samples by itself. */
#include "core/numbers.h"
#include "io/bytes.h"
#include "io/codecs/codecs.h"

mivox_status mv_decode_packbits(const u8 *stream, i64 size, u8 *bytes, i64 count, i64 stride) {
    i64 made = 0;
    for (i64 at = 0; made < count && size - at >= 2;) {
        const int control = stream[at++];
        if (control == 128)
            continue;
        const bool literal = control < 128;
        const i64 length = mv_min(literal ? mv_min(control + 1, size - at) : 257 - control, count - made);
        for (i64 i = 0; i < length; i++)
            bytes[made++ * stride] = stream[literal ? at + i : at];
        at += literal ? length : 1;
    }
    return made == count ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "the run-length data are cut off");
}

mivox_status mv_decode_dicom_rle(const u8 *stream, i64 size, mv_picture *picture) {
    enum { HEADER_SIZE = 64, MOST_SEGMENTS = 15 };
    const int bytes = picture->sample_size, segments = picture->channels * bytes;
    if (size < HEADER_SIZE || segments > MOST_SEGMENTS || mv_get_u32(stream, false) != (u32)segments)
        return mv_fail(MIVOX_ERROR_DATA, "the RLE header does not suit the pixels");
    for (int i = 0; i < segments; i++) {
        const i64 start = mv_get_u32(stream + 4 + 4 * i, false);
        const i64 end = i + 1 < segments ? mv_get_u32(stream + 8 + 4 * i, false) : size;
        if (start < HEADER_SIZE || start > end || end > size)
            return mv_fail(MIVOX_ERROR_DATA, "an RLE segment lies outside its frame");
        u8 *first =
            picture->samples + i / bytes * bytes + (bytes - 1 - i % bytes); /* high bytes come first */
        MV_TRY(mv_decode_packbits(stream + start, end - start, first, picture->width * picture->height,
                                  segments));
    }
    return MIVOX_OK;
}
