/* JPEG-LS, through CharLS. */
#include <charls/charls.h>

#include "core/memory.h"
#include "core/text.h"
#include "io/codecs/jpeg_stream.h"

static mivox_status judge(charls_jpegls_errc error) {
    return error ? mv_fail(MIVOX_ERROR_DATA, "the JPEG-LS data are damaged or cut off: %s",
                           charls_get_error_message(error))
                 : MIVOX_OK;
}

/* Some archives pad the data after the last sample. */
static mivox_status decode_samples(charls_jpegls_decoder *decoder, bool one_scan, u8 *samples, size_t bytes) {
    const charls_jpegls_errc error = charls_jpegls_decoder_decode_to_buffer(decoder, samples, bytes, 0);
    return one_scan && error == CHARLS_JPEGLS_ERRC_JPEG_MARKER_START_BYTE_NOT_FOUND ? MIVOX_OK : judge(error);
}

static mivox_status decode(charls_jpegls_decoder *decoder, const u8 *stream, i64 size, mv_picture *picture) {
    charls_interleave_mode mode;
    MV_TRY(judge(charls_jpegls_decoder_set_source_buffer(decoder, stream, (size_t)size)));
    MV_TRY(judge(charls_jpegls_decoder_read_header(decoder)));
    MV_TRY(judge(charls_jpegls_decoder_get_interleave_mode(decoder, &mode)));
    const int sample_size = picture->precision > 8 ? 2 : 1, channels = picture->channels;
    const bool planar = channels > 1 && mode == CHARLS_INTERLEAVE_MODE_NONE;
    const i64 pixels = picture->width * picture->height;
    const size_t bytes = (size_t)(pixels * channels * sample_size);
    if (!planar && sample_size == picture->sample_size)
        return decode_samples(decoder, true, picture->samples, bytes);
    u8 *samples = mv_alloc(bytes);
    if (!samples)
        return MIVOX_ERROR_MEMORY;
    const mivox_status status = decode_samples(decoder, !planar, samples, bytes);
    for (i64 i = 0; !status && i < pixels * channels; i++)
        mv_picture_store(picture, planar ? i % pixels * channels + i / pixels : i,
                         sample_size == 1 ? samples[i] : ((const u16 *)samples)[i]);
    mv_free(samples);
    return status;
}

mivox_status mv_decode_with_charls(const u8 *stream, i64 size, mv_picture *picture) {
    /* The end marker is added: some archives drop it, and CharLS takes seconds to refuse data without one. */
    mv_text ended = {0};
    mv_text_append(&ended, (const char *)stream, (size_t)size);
    mv_text_append(&ended, "\xFF\xD9", 2);
    charls_jpegls_decoder *decoder = charls_jpegls_decoder_create();
    const mivox_status status = decoder && !ended.failed
                                    ? decode(decoder, (const u8 *)ended.data, (i64)ended.length, picture)
                                    : mv_fail_memory();
    mv_text_discard(&ended);
    charls_jpegls_decoder_destroy(decoder);
    return status;
}
