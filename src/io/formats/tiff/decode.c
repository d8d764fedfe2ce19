/* Decoding the strips or tiles of a TIFF page. Both are called chunks here. */
#include "core/memory.h"
#include "core/numbers.h"
#include "io/bytes.h"
#include "io/codecs/codecs.h"
#include "io/codecs/inflate.h"
#include "io/formats/tiff/tiff.h"

enum { MOST_TILE_OVERHANG = 4096 };

typedef struct page_decoding {
    mv_tiff *page;
    int sample_size;
    u8 *samples;
    bool tiled, pictures; /* the latter: each chunk is a JPEG or JPEG 2000 stream */
    int channels;         /* of a chunk */
    i64 width, height, row_bytes, across, down;
    u8 *spare_row, *spare_chunk;
} page_decoding;

/* libtiff lacks JPEG 2000, and 12-bit and lossless JPEG. It ignores a predictor under PackBits, and takes
 * damaged deflate data as good if they inflate to too much. */
static bool is_left_to_libtiff(int compression) {
    return compression != COMPRESSION_JP2000 && compression != COMPRESSION_JPEG &&
           compression != COMPRESSION_PACKBITS && compression != COMPRESSION_ADOBE_DEFLATE &&
           compression != COMPRESSION_DEFLATE;
}

/* Chunks may share their JPEG tables, which then go in front, less their end marker. */
static mivox_status decode_picture(const page_decoding *work, const u8 *stream, i64 size, i64 rows,
                                   u8 *bytes) {
    mv_picture picture = {work->width,    rows,
                          work->channels, work->sample_size,
                          bytes,          .stored_as_rgb = work->page->photometric == PHOTOMETRIC_RGB};
    if (work->page->compression == COMPRESSION_JP2000)
        return mv_decode_jpeg2000(stream, size, &picture);
    u32 tables_size = 0;
    const char *tables = "";
    TIFFGetField(work->page->handle, TIFFTAG_JPEGTABLES, &tables_size, &tables);
    const size_t lead = tables_size > 4 && size > 2 ? tables_size - 2 : 0, dropped = lead ? 2 : 0;
    mv_text whole = {0};
    mv_text_append(&whole, lead ? tables : "", lead);
    mv_text_append(&whole, (const char *)stream + dropped, (size_t)size - dropped);
    mv_picture shape = {0};
    mivox_status status =
        whole.failed ? mv_fail_memory() : mv_jpeg_shape((u8 *)whole.data, (i64)whole.length, &shape);
    if (shape.height == work->height) /* some writers pad the last strip */
        picture.height = work->height;
    if (!status)
        status = mv_decode_jpeg((u8 *)whole.data, (i64)whole.length, &picture);
    mv_text_discard(&whole);
    return status;
}

static void add_up(u8 *row, i64 count, int size, int channels) {
#define ADD_UP(T)                                                                                            \
    for (i64 i = channels; i < count; i++)                                                                   \
    ((T *)row)[i] = (T)(((T *)row)[i] + ((T *)row)[i - channels])
    if (size == 1)
        ADD_UP(u8);
    else if (size == 2)
        ADD_UP(u16);
    else if (size == 4)
        ADD_UP(u32);
    else
        ADD_UP(u64);
#undef ADD_UP
}

/* Undoes the file's byte order and predictor. */
static void restore_row(const page_decoding *work, u8 *row) {
    const i64 count = work->width * work->channels;
    const int size = work->sample_size;
    if (work->page->predictor == PREDICTOR_FLOATINGPOINT) { /* the highest bytes of all samples come first */
        add_up(row, count * size, 1, work->channels);
        const u8 *parted = memcpy(work->spare_row, row, (size_t)(count * size));
        for (int byte = 0; byte < size; byte++)
            for (i64 i = 0; i < count; i++)
                row[i * size + size - 1 - byte] = parted[byte * count + i];
        return;
    }
    if (TIFFIsByteSwapped(work->page->handle))
        mv_swap_bytes(row, count, size);
    if (work->page->predictor == PREDICTOR_HORIZONTAL)
        add_up(row, count, size, work->channels);
}

static mivox_status load_chunk(const page_decoding *work, u32 chunk, i64 rows, u8 *bytes) {
    const mv_tiff *page = work->page;
    const i64 count = rows * work->row_bytes, offset = (i64)TIFFGetStrileOffset(page->handle, chunk);
    if (offset == 0)
        return mv_fail(MIVOX_ERROR_DATA, "a strip or tile of the picture is cut off or was never written");
    if (is_left_to_libtiff(page->compression))
        return (work->tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(page->handle, chunk, bytes,
                                                                          count) == count
                   ? MIVOX_OK
                   : mv_tiff_failure(page);
    const i64 size = (i64)TIFFGetStrileByteCount(page->handle, chunk);
    u8 *stream;
    MV_TRY(mv_input_load(page->input, offset, size, &stream));
    if (mv_tiff_short(page, TIFFTAG_FILLORDER, FILLORDER_MSB2LSB) == FILLORDER_LSB2MSB)
        TIFFReverseBits(stream, size);
    const mivox_status status =
        work->pictures ? decode_picture(work, stream, size, rows, bytes)
        : page->compression == COMPRESSION_PACKBITS
            ? mv_decode_packbits(stream, size, bytes, count, 1)
            : mv_inflate_memory(stream, size, bytes, count, work->height * work->row_bytes);
    mv_free(stream);
    for (i64 y = 0; !status && !work->pictures && page->bits == 8 * work->sample_size && y < rows; y++)
        restore_row(work, bytes + y * work->row_bytes);
    return status;
}

static const u8 *unpack_bits(const page_decoding *work, const u8 *row) {
    const mv_picture to = {.sample_size = work->sample_size, .samples = work->spare_row};
    const int bits = work->page->bits;
    u64 held = 0;
    for (i64 i = 0, count = 0; i < work->width * work->channels; i++) {
        for (; count < bits; count += 8)
            held = held << 8 | *row++;
        count -= bits;
        mv_picture_store(&to, i, (i32)(held >> count & (((u64)1 << bits) - 1)));
    }
    return to.samples;
}

static mivox_status decode_chunk(const page_decoding *work, i64 chunk) {
    const mv_tiff *page = work->page;
    const i64 left = chunk % work->across * work->width,
              top = chunk / work->across % work->down * work->height;
    const i64 columns = mv_min(work->width, page->width - left),
              rows = mv_min(work->height, page->height - top);
    const i64 size = work->sample_size, pixel = page->channels * size,
              channel = chunk / work->across / work->down;
    u8 *corner = work->samples + (top * page->width + left) * pixel + channel * size;
    const bool packed = page->bits != 8 * size && !work->pictures;
    if (!work->tiled && !packed && work->channels == page->channels && rows == work->height)
        return load_chunk(work, (u32)chunk, rows, corner);
    MV_TRY(load_chunk(work, (u32)chunk, work->tiled ? work->height : rows, work->spare_chunk));
    for (i64 y = 0; y < rows; y++) {
        const u8 *row = work->spare_chunk + y * work->row_bytes;
        row = packed ? unpack_bits(work, row) : row;
        u8 *to = corner + y * page->width * pixel;
        if (work->channels == page->channels)
            memcpy(to, row, (size_t)(columns * pixel));
        else
            for (i64 x = 0; x < columns; x++)
                memcpy(to + x * pixel, row + x * size, (size_t)size);
    }
    return MIVOX_OK;
}

static mivox_status check(const page_decoding *work) {
    const mv_tiff *page = work->page;
    if (is_left_to_libtiff(page->compression) && !TIFFIsCODECConfigured(page->compression))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "mivox cannot read TIFF compression %d: save it with LZW, deflate or none",
                       page->compression);
    if (work->width < 1 || work->height < 1 || work->width - page->width > MOST_TILE_OVERHANG ||
        work->height - page->height > MOST_TILE_OVERHANG)
        return mv_fail(MIVOX_ERROR_DATA, "strips or tiles of %lldx%lld do not suit the page",
                       (long long)work->width, (long long)work->height);
    if (page->predictor > PREDICTOR_FLOATINGPOINT ||
        (page->predictor > PREDICTOR_NONE && page->bits != 8 * work->sample_size))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot undo TIFF predictor %d on %d bits",
                       page->predictor, page->bits);
    if (page->photometric == PHOTOMETRIC_YCBCR &&
        (page->compression != COMPRESSION_JPEG || work->channels != 3))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "this is a colour image in YCbCr, which mivox reads only from JPEG");
    return MIVOX_OK;
}

i64 mv_tiff_chunk_count(const mv_tiff *page) {
    return (TIFFIsTiled(page->handle) ? TIFFNumberOfTiles : TIFFNumberOfStrips)(page->handle);
}

mivox_status mv_tiff_decode(mv_tiff *page, i64 part, i64 parts, int sample_size, u8 *samples) {
    page_decoding work = {page, sample_size, samples, .tiled = TIFFIsTiled(page->handle)};
    u32 width = page->width, height = page->height;
    TIFFGetField(page->handle, work.tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, &height);
    TIFFGetField(page->handle, TIFFTAG_TILEWIDTH, &width);
    work.width = width;
    work.height = work.tiled ? height : mv_min(height, page->height);
    work.pictures = page->compression == COMPRESSION_JPEG || page->compression == COMPRESSION_JP2000;
    work.channels =
        mv_tiff_short(page, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE ? 1 : page->channels;
    MV_TRY(check(&work));
    work.row_bytes =
        mv_ceil_div(work.width * work.channels * (work.pictures ? 8 * sample_size : page->bits), 8);
    work.across = mv_ceil_div(page->width, work.width);
    work.down = mv_ceil_div(page->height, work.height);
    const i64 chunks = work.across * work.down * (page->channels / work.channels);
    const i64 spare_bytes = mv_round_up(work.width * work.channels * sample_size, 8);
    const bool whole_page =
        chunks == 1 && !work.tiled && page->bits == 8 * sample_size; /* decoded in place */
    if (!(work.spare_row = mv_alloc((size_t)(spare_bytes + (whole_page ? 0 : work.height * work.row_bytes)))))
        return MIVOX_ERROR_MEMORY;
    work.spare_chunk = work.spare_row + spare_bytes;
    mivox_status status = MIVOX_OK;
    for (i64 chunk = chunks * part / parts; !status && chunk < chunks * (part + 1) / parts; chunk++)
        status = decode_chunk(&work, chunk);
    mv_free(work.spare_row);
    return status;
}
