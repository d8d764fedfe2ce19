/* PNG, through libpng. The sCAL chunk holds the spacing in millimetres, as ITK reads and writes it. */
#include <math.h>
#include <png.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/codecs/inflate.h"
#include "io/voxels/notes.h"
#include "io/voxels/palette.h"
#include "io/voxels/payload.h"
#include "io/voxels/raster.h"

typedef struct transfer {
    png_structp png;
    png_infop info;
    mivox_status status; /* of a failure that was not libpng's */
    const mv_reading *reading;
    i64 offset;
    mv_raster raster;
    i32 colours[256];
    int colour_count; /* 0 unless the indices are labels */
    mv_writing *writing;
    u8 *row;
    mv_text notes;
} transfer;

static void escape(png_structp png, png_const_charp message) {
    transfer *work = png_get_error_ptr(png);
    if (!work->status)
        work->status =
            mv_fail(MIVOX_ERROR_DATA, "%s: %s", work->writing ? "PNG" : "the PNG data are damaged", message);
    png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void move_bytes(png_structp png, png_bytep bytes, size_t count) {
    transfer *work = png_get_io_ptr(png);
    work->status = work->writing ? mv_output_write(&work->writing->output, bytes, count)
                                 : mv_input_read(&work->reading->input, work->offset, bytes, (i64)count);
    work->offset += (i64)count;
    if (work->status)
        png_error(png, "");
}

static void flush_nothing(png_structp png) {
    (void)png;
}

static bool recognise(const mv_reading *reading) {
    return memcmp(reading->head, "\x89PNG\r\n\x1A\n", 8) == 0;
}

static void take_spacing(transfer *work) {
    int unit;
    char *texts[2];
    double spacing[2];
    if (!png_get_sCAL_s(work->png, work->info, &unit, &texts[0], &texts[1]) || unit != PNG_SCALE_METER)
        return;
    for (int axis = 0; axis < 2; axis++)
        if (!mv_parse_number(texts[axis], &spacing[axis]) || !isnormal(spacing[axis]))
            return;
    memcpy(work->raster.geometry.spacing, spacing, sizeof spacing);
    work->raster.geometry.spacing_known = spacing[0] != 1 || spacing[1] != 1;
}

static void take_notes(transfer *work) {
    png_textp texts;
    const int count = png_get_text(work->png, work->info, &texts, NULL);
    for (int i = 0; i < count; i++)
        mv_gather_notes(&work->raster.notes, texts[i].text);
    work->raster.is_unplaced = true;
}

static void take_palette(transfer *work) {
    png_colorp palette;
    png_get_PLTE(work->png, work->info, &palette, &work->colour_count);
    for (int i = 0; i < work->colour_count; i++)
        work->colours[i] = palette[i].red << 16 | palette[i].green << 8 | palette[i].blue;
    if (mv_palette_holds_labels(work->reading, work->colours, work->colour_count))
        return;
    work->colour_count = 0;
    png_set_palette_to_rgb(work->png);
}

static mivox_status decode(transfer *work) {
    if (setjmp(png_jmpbuf(work->png)))
        return work->status;
    png_set_read_fn(work->png, work, move_bytes);
    png_set_keep_unknown_chunks(work->png, PNG_HANDLE_CHUNK_NEVER,
                                (png_const_bytep) "zTXt\0iTXt\0iCCP\0sPLT\0eXIf\0pCAL", 6);
    png_read_info(work->png, work->info);
    const i64 width = png_get_image_width(work->png, work->info),
              height = png_get_image_height(work->png, work->info);
    if ((i64)png_get_rowbytes(work->png, work->info) * height / MV_MOST_DEFLATE_RATIO >
        work->reading->input.size)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the file is cut off or its header is wrong: it cannot hold %lldx%lld pixels",
                       (long long)width, (long long)height);
    if (png_get_color_type(work->png, work->info) == PNG_COLOR_TYPE_PALETTE)
        take_palette(work);
    png_set_packing(work->png); /* a mask of one bit stays 0 and 1 */
    png_set_swap(work->png);
    const int passes = png_set_interlace_handling(work->png);
    png_read_update_info(work->png, work->info);
    work->raster.sample = png_get_bit_depth(work->png, work->info) == 16 ? MIVOX_U16 : MIVOX_U8;
    work->raster.channels = png_get_channels(work->png, work->info);
    work->raster.geometry = mv_geometry(2, width, height, 1);
    take_spacing(work);
    take_notes(work);
    MV_TRY(mv_raster_allocate(&work->raster));
    for (i64 row = 0; row < passes * height; row++) {
        MV_TRY(mv_check_cancelled(work->reading->context));
        png_read_row(work->png,
                     work->raster.samples + (size_t)(row % height) * png_get_rowbytes(work->png, work->info),
                     NULL);
    }
    png_read_end(work->png, NULL);
    return MIVOX_OK;
}

/* A cut-off file is refused before it is inflated. Some programs pad the end. */
static mivox_status check_end(const mv_input *input) {
    u8 tail[16384];
    const i64 size = mv_min(input->size, sizeof tail);
    MV_TRY(mv_input_read(input, input->size - size, tail, size));
    return memmem(tail, (size_t)size, "IEND", 4) ? MIVOX_OK
                                                 : mv_fail(MIVOX_ERROR_DATA, "the file is cut off");
}

static mivox_status read_png(const mv_reading *reading, mivox_image **image) {
    MV_TRY(check_end(&reading->input));
    transfer work = {.reading = reading};
    work.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, &work, escape, ignore_warning);
    work.info = png_create_info_struct(work.png);
    const mivox_status status = work.info ? decode(&work) : mv_fail_memory();
    png_destroy_read_struct(&work.png, &work.info, NULL);
    MV_TRY(mv_raster_finish(reading, &work.raster, status, image));
    return work.colour_count ? mv_colour_labels(*image, work.colours, work.colour_count) : MIVOX_OK;
}

static void set_spacing(const transfer *work) {
    char texts[2][32];
    for (int axis = 0; axis < 2; axis++)
        mv_format(texts[axis], sizeof texts[axis], "%.17g", work->writing->geometry->spacing[axis]);
    png_set_sCAL_s(work->png, work->info, PNG_SCALE_METER, texts[0], texts[1]);
}

static mivox_status encode(transfer *work, int size) {
    const mv_writing *writing = work->writing;
    const i64 width = writing->geometry->size[0], height = writing->geometry->size[1];
    if (setjmp(png_jmpbuf(work->png)))
        return work->status;
    png_set_write_fn(work->png, work, move_bytes, flush_nothing);
    png_set_compression_level(work->png, writing->compression < 0 ? 3 : writing->compression);
    png_set_IHDR(work->png, work->info, (png_uint_32)width, (png_uint_32)height, 8 * size,
                 PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    if (writing->geometry->spacing_known)
        set_spacing(work);
    if (work->notes.length)
        png_set_text(work->png, work->info,
                     &(png_text){.compression = PNG_TEXT_COMPRESSION_NONE,
                                 .key = (char[]){"Comment"},
                                 .text = work->notes.data},
                     1);
    png_write_info(work->png, work->info);
    for (i64 y = 0; y < height; y++) {
        MV_TRY(mv_check_cancelled(writing->context));
        for (i64 x = 0; x < width; x++)
            mv_put(work->row + x * size, (u64)mv_voxel_load(writing->type, writing->voxels, y * width + x),
                   size, true);
        png_write_row(work->png, work->row);
    }
    png_write_end(work->png, NULL);
    return MIVOX_OK;
}

static mivox_status write_png(mv_writing *writing) {
    const i64 *size = writing->geometry->size;
    if (size[2] * size[3] > 1)
        return mv_fail(MIVOX_ERROR_DATA,
                       "a PNG file holds one slice, not %lld: write .tif, or use mivox view for a picture",
                       (long long)(size[2] * size[3]));
    for (i64 i = 0; i < size[0] * size[1]; i++) {
        const double value = mv_voxel_load(writing->type, writing->voxels, i);
        if (!(value >= 0 && value <= UINT16_MAX && value == floor(value)))
            return mv_fail(
                MIVOX_ERROR_DATA,
                "a PNG file holds whole numbers from 0 to 65535, not %g: cast the image, write .tif, "
                "or use mivox view for a picture",
                value);
    }
    mv_warn_of_lost_geometry(writing, "a PNG file", true);
    transfer work = {.writing = writing, .row = malloc(2 * (size_t)size[0])};
    mv_write_notes(writing->image, MV_HAS_NO_POSITION, "=", &work.notes);
    work.png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &work, escape, ignore_warning);
    work.info = png_create_info_struct(work.png);
    const mivox_status status = work.info && work.row && !work.notes.failed
                                    ? encode(&work, mivox_type_size(writing->type) == 1 ? 1 : 2)
                                    : mv_fail_memory();
    png_destroy_write_struct(&work.png, &work.info);
    free(work.row);
    mv_text_discard(&work.notes);
    return status;
}

const mv_file_format mv_png_format = {
    .name = "PNG",
    .endings = {".png"},
    .written_endings = 1,
    .is_picture = true,
    .recognise = recognise,
    .read = read_png,
    .write = write_png,
};
