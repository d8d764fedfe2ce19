/* JPEG 2000, through OpenJPEG. */
#include "io/codecs/codecs.h"

#ifdef MV_HAVE_OPENJPEG
#include <openjpeg.h>

#include "core/numbers.h"
#include "io/bytes.h"

typedef struct source {
    const u8 *bytes;
    i64 size, at;
} source;

static OPJ_SIZE_T source_read(void *buffer, OPJ_SIZE_T room, void *user) {
    source *from = user;
    const i64 count = mv_min((i64)room, from->size - from->at);
    if (count <= 0)
        return (OPJ_SIZE_T)-1;
    memcpy(buffer, from->bytes + from->at, (size_t)count);
    from->at += count;
    return (OPJ_SIZE_T)count;
}

static OPJ_BOOL source_seek(OPJ_OFF_T offset, void *user) {
    source *from = user;
    from->at = mv_clamp(offset, 0, from->size);
    return from->at == offset;
}

static OPJ_OFF_T source_skip(OPJ_OFF_T count, void *user) {
    return source_seek(((source *)user)->at + count, user) ? count : -1;
}

static mivox_status fail_damaged(void) {
    return mv_fail(MIVOX_ERROR_DATA, "the JPEG 2000 data are damaged or cut off");
}

static mivox_status check_channels(const opj_image_t *image, mv_picture *picture) {
    for (OPJ_UINT32 i = 0; i < image->numcomps; i++)
        MV_TRY(mv_picture_expect(picture, image->comps[i].w, image->comps[i].h, (int)image->numcomps,
                                 (int)mv_min(image->comps[i].prec, 8 * picture->sample_size)));
    return image->numcomps ? MIVOX_OK : fail_damaged();
}

static mivox_status decode(opj_codec_t *codec, opj_stream_t *stream, opj_image_t **image,
                           mv_picture *picture) {
    opj_dparameters_t parameters;
    opj_set_default_decoder_parameters(&parameters);
    if (!opj_setup_decoder(codec, &parameters) || !opj_read_header(stream, codec, image))
        return fail_damaged();
    MV_TRY(check_channels(*image, picture));
    if (!opj_decode(codec, stream, *image))
        return fail_damaged();
    MV_TRY(check_channels(*image, picture));
    const i64 count = picture->width * picture->height;
    for (int channel = 0; channel < picture->channels; channel++) {
        const OPJ_INT32 *values = (*image)->comps[channel].data;
        if (!values)
            return fail_damaged();
        for (i64 i = 0; i < count; i++)
            mv_picture_store(picture, i * picture->channels + channel, values[i]);
    }
    return MIVOX_OK;
}

/* OpenJPEG claims kilobytes for each tile that the header declares, before it reads any. */
static bool tiles_fit(const u8 *bytes, i64 size) {
    enum { SIZES_END = 42, LEAST_TILE_BYTES = 14 };
    if (size < SIZES_END)
        return false;
    double tiles = 1;
    for (int axis = 0; axis < 2; axis++)
        tiles *= ((double)mv_get_u32(bytes + 8 + 4 * axis, true) - mv_get_u32(bytes + 32 + 4 * axis, true)) /
                 (double)mv_max(mv_get_u32(bytes + 24 + 4 * axis, true), 1);
    return tiles * LEAST_TILE_BYTES <= (double)size && mv_get_u16(bytes + 40, true) <= 4;
}

mivox_status mv_decode_jpeg2000(const u8 *bytes, i64 size, mv_picture *picture) {
    /* Some writers leave the boxes of a .jp2 file around the code stream. */
    const u8 *start = memmem(bytes, (size_t)size, "\xFF\x4F\xFF\x51", 4);
    if (!start || !tiles_fit(start, bytes + size - start))
        return fail_damaged();
    source from = {start, bytes + size - start, 0};
    opj_codec_t *codec = opj_create_decompress(OPJ_CODEC_J2K);
    opj_stream_t *stream = opj_stream_create(1 << 16, OPJ_TRUE);
    opj_image_t *image = NULL;
    if (stream) {
        opj_stream_set_user_data(stream, &from, NULL);
        opj_stream_set_user_data_length(stream, (OPJ_UINT64)from.size);
        opj_stream_set_read_function(stream, source_read);
        opj_stream_set_seek_function(stream, source_seek);
        opj_stream_set_skip_function(stream, source_skip);
    }
    const mivox_status status = codec && stream ? decode(codec, stream, &image, picture) : mv_fail_memory();
    opj_image_destroy(image);
    opj_stream_destroy(stream);
    opj_destroy_codec(codec);
    return status;
}
#else
mivox_status mv_decode_jpeg2000(const u8 *bytes, i64 size, mv_picture *picture) {
    (void)bytes, (void)size, (void)picture;
    return mv_fail(MIVOX_ERROR_UNSUPPORTED, "this build cannot read JPEG 2000: build mivox with OpenJPEG");
}
#endif
