/* Eight-bit lossy JPEG, through libjpeg. */
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>

#include <jerror.h>

#include "io/codecs/jpeg_stream.h"

typedef struct decoder {
    struct jpeg_decompress_struct codec;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
} decoder;

static void escape(j_common_ptr codec) {
    char message[JMSG_LENGTH_MAX];
    codec->err->format_message(codec, message);
    mv_set_message("the JPEG data are damaged or cut off: %s", message);
    longjmp(((decoder *)codec)->escape, 1);
}

/* libjpeg only warns of lost data, and paints the rest grey. */
static void judge_warning(j_common_ptr codec, int level) {
    const int code = codec->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_NOT_SEQUENTIAL && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM)
        escape(codec);
}

static mivox_status decode(decoder *work, const u8 *stream, i64 size, mv_picture *picture) {
    struct jpeg_decompress_struct *codec = &work->codec;
    if (setjmp(work->escape))
        return MIVOX_ERROR_DATA;
    jpeg_create_decompress(codec);
    jpeg_mem_src(codec, stream, (unsigned long)size);
    jpeg_read_header(codec, TRUE);
    MV_TRY(mv_picture_expect(picture, codec->image_width, codec->image_height, codec->num_components, 8));
    if (picture->channels == 3 && picture->stored_as_rgb && !codec->saw_JFIF_marker &&
        !codec->saw_Adobe_marker && codec->comp_info[0].h_samp_factor == 1)
        codec->jpeg_color_space = JCS_RGB;
    jpeg_start_decompress(codec);
    while (codec->output_scanline < codec->output_height) {
        JSAMPROW row = picture->samples + codec->output_scanline * picture->width * picture->channels;
        jpeg_read_scanlines(codec, &row, 1);
    }
    picture->made_rgb = true;
    return MIVOX_OK;
}

mivox_status mv_decode_with_libjpeg(const u8 *stream, i64 size, mv_picture *picture) {
    /* A block takes a bit at least, so a lying header cannot claim a progressive picture's memory. */
    if (picture->width * picture->height / 64 > 8 * size)
        return mv_fail_jpeg();
    decoder work = {0};
    work.codec.err = jpeg_std_error(&work.errors);
    work.errors.error_exit = escape;
    work.errors.emit_message = judge_warning;
    const mivox_status status = decode(&work, stream, size, picture);
    jpeg_destroy_decompress(&work.codec);
    return status;
}
