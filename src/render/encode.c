/* A canvas as PNG or JPEG bytes. */
#include <setjmp.h>
#include <stdio.h>

#include <jpeglib.h>
#include <zlib.h>

#include "core/memory.h"
#include "render/canvas.h"

static void put_u32(u8 *to, size_t value) {
    for (int i = 0; i < 4; i++)
        to[i] = (u8)(value >> (24 - 8 * i));
}

static void append_chunk(mv_text *png, const char *name, const void *content, size_t size) {
    u8 length[4], check[4];
    put_u32(length, size);
    put_u32(check, crc32_z(crc32_z(0, (const u8 *)name, 4), content, size));
    mv_text_append(png, (char *)length, 4);
    mv_text_append(png, name, 4);
    mv_text_append(png, content, size);
    mv_text_append(png, (char *)check, 4);
}

/* PNG's filter 2, each byte less the one above it. */
static void filter_rows(const mv_canvas *canvas, u8 *to) {
    const size_t size = (size_t)3 * canvas->width;
    for (int y = 0; y < canvas->height; y++) {
        const u8 *row = canvas->pixels + y * size;
        *to++ = 2;
        for (size_t i = 0; i < size; i++)
            *to++ = (u8)(y ? row[i] - (row - size)[i] : row[i]);
    }
}

mivox_status mv_canvas_png(const mv_canvas *canvas, mv_text *bytes) {
    const size_t size = ((size_t)3 * canvas->width + 1) * canvas->height;
    uLongf packed = compressBound(size);
    u8 *rows = mv_alloc(size + packed);
    if (!rows)
        return MIVOX_ERROR_MEMORY;
    filter_rows(canvas, rows);
    const bool compressed = compress2(rows + size, &packed, rows, size, 3) == Z_OK;
    if (compressed) {
        u8 header[13] = {[8] = 8, [9] = 2}; /* eight bits, RGB */
        put_u32(header, (size_t)canvas->width);
        put_u32(header + 4, (size_t)canvas->height);
        mv_text_append(bytes, "\x89PNG\r\n\x1A\n", 8);
        append_chunk(bytes, "IHDR", header, sizeof header);
        append_chunk(bytes, "IDAT", rows + size, packed);
        append_chunk(bytes, "IEND", "", 0);
    }
    mv_free(rows);
    return compressed && !bytes->failed ? MIVOX_OK : mv_fail_memory();
}

typedef struct jpeg_writer {
    struct jpeg_compress_struct codec;
    struct jpeg_error_mgr errors;
    struct jpeg_destination_mgr destination;
    jmp_buf escape;
    mv_text *bytes;
    JOCTET piece[4096];
} jpeg_writer;

static void escape(j_common_ptr codec) {
    longjmp(((jpeg_writer *)codec)->escape, 1);
}

static void start_piece(j_compress_ptr codec) {
    jpeg_writer *writer = (jpeg_writer *)codec;
    writer->destination.next_output_byte = writer->piece;
    writer->destination.free_in_buffer = sizeof writer->piece;
}

static boolean take_full_piece(j_compress_ptr codec) {
    jpeg_writer *writer = (jpeg_writer *)codec;
    mv_text_append(writer->bytes, (char *)writer->piece, sizeof writer->piece);
    start_piece(codec);
    return TRUE;
}

static void take_last_piece(j_compress_ptr codec) {
    jpeg_writer *writer = (jpeg_writer *)codec;
    mv_text_append(writer->bytes, (char *)writer->piece,
                   sizeof writer->piece - writer->destination.free_in_buffer);
}

static bool write_jpeg(jpeg_writer *writer, const mv_canvas *canvas) {
    struct jpeg_compress_struct *codec = &writer->codec;
    if (setjmp(writer->escape))
        return false;
    jpeg_create_compress(codec);
    codec->dest = &writer->destination;
    codec->image_width = (JDIMENSION)canvas->width;
    codec->image_height = (JDIMENSION)canvas->height;
    codec->input_components = 3;
    codec->in_color_space = JCS_RGB;
    jpeg_set_defaults(codec);
    jpeg_set_quality(codec, 85, TRUE);
    /* Colour at full resolution keeps thin lines clean. */
    codec->comp_info[0].h_samp_factor = codec->comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(codec, TRUE);
    while (codec->next_scanline < codec->image_height) {
        JSAMPROW row = canvas->pixels + (size_t)3 * canvas->width * codec->next_scanline;
        jpeg_write_scanlines(codec, &row, 1);
    }
    jpeg_finish_compress(codec);
    return true;
}

mivox_status mv_canvas_jpeg(const mv_canvas *canvas, mv_text *bytes) {
    jpeg_writer writer = {.bytes = bytes,
                          .destination = {.init_destination = start_piece,
                                          .empty_output_buffer = take_full_piece,
                                          .term_destination = take_last_piece}};
    writer.codec.err = jpeg_std_error(&writer.errors);
    writer.errors.error_exit = escape;
    const bool written = write_jpeg(&writer, canvas);
    jpeg_destroy_compress(&writer.codec);
    return written && !bytes->failed ? MIVOX_OK : mv_fail_memory();
}
