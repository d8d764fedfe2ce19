/* Decoding the strips or tiles of a TIFF page. Both are called chunks here. */
#ifdef MV_HAVE_ZSTD
#include <zstd.h>
#endif

#include "core/memory.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "io/bytes.h"
#include "io/codecs/codecs.h"
#include "io/codecs/inflate.h"
#include "io/formats/tiff/tiff.h"

enum { LZW = 5, JPEG = 7, PACKBITS = 32773, OLD_DEFLATE = 32946, JPEG2000 = 34712, ZSTANDARD = 50000 };
enum { DIFFERENCES = 2, FLOAT_DIFFERENCES = 3 };

typedef struct page_decoding {
    const mv_tiff *file;
    const mv_tiff_page *page;
    int sample_size;
    u8 *samples;
    bool tiled;
    int compression, predictor;
    int channels; /* of a chunk */
    i64 width, height, row_bytes, across, down;
} page_decoding;

static mivox_status decode_zstd(const u8 *stream, i64 size, u8 *bytes, i64 least, i64 room) {
#ifdef MV_HAVE_ZSTD
    const size_t made = ZSTD_decompress(bytes, (size_t)room, stream, (size_t)size);
    return !ZSTD_isError(made) && (i64)made >= least
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_DATA, "the Zstandard data are damaged or cut off");
#else
    (void)stream, (void)size, (void)bytes, (void)least, (void)room;
    return mv_fail(MIVOX_ERROR_UNSUPPORTED, "this build cannot read Zstandard: build mivox with libzstd");
#endif
}

/* Chunks may share their JPEG tables, which then go in front, less their end marker. */
static mivox_status decode_picture(const page_decoding *work, const u8 *stream, i64 size, i64 rows,
                                   u8 *bytes) {
    mv_picture picture = {work->width,       rows,  work->channels,
                          work->sample_size, bytes, .stored_as_rgb = work->page->photometric == MV_TIFF_RGB};
    if (work->compression == JPEG2000)
        return mv_decode_jpeg2000(stream, size, &picture);
    const mv_tiff_field *tables = &work->page->fields[MV_TIFF_JPEG_TABLES];
    const i64 lead = tables->count > 4 && size > 2 ? tables->count - 2 : 0, dropped = lead ? 2 : 0;
    MV_TRY(mv_input_require(work->file->input, tables->offset, lead));
    u8 *whole = mv_alloc((size_t)(lead + size));
    if (!whole)
        return MIVOX_ERROR_MEMORY;
    memcpy(whole + lead, stream + dropped, (size_t)(size - dropped));
    mv_picture shape = {0};
    mivox_status status = mv_input_read(work->file->input, tables->offset, whole, lead);
    if (!status)
        status = mv_jpeg_shape(whole, lead + size - dropped, &shape);
    if (shape.height == work->height) /* some writers pad the last strip */
        picture.height = work->height;
    if (!status)
        status = mv_decode_jpeg(whole, lead + size - dropped, &picture);
    mv_free(whole);
    return status;
}

static bool holds_pictures(const page_decoding *work) {
    return work->compression == JPEG || work->compression == JPEG2000;
}

static mivox_status expand(const page_decoding *work, const u8 *stream, i64 size, i64 rows, u8 *bytes) {
    const i64 count = rows * work->row_bytes, room = work->height * work->row_bytes;
    switch (work->compression) {
    case LZW:
        return mv_decode_lzw(stream, size, bytes, count);
    case MV_TIFF_DEFLATE:
    case OLD_DEFLATE:
        return mv_inflate_memory(stream, size, bytes, count, room);
    case PACKBITS:
        return mv_decode_packbits(stream, size, bytes, count, 1);
    case ZSTANDARD:
        return decode_zstd(stream, size, bytes, count, room);
    default:
        if (holds_pictures(work))
            return decode_picture(work, stream, size, rows, bytes);
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "mivox cannot read TIFF compression %d: save it with LZW, deflate or none",
                       work->compression);
    }
}

static void reverse_bits(u8 *bytes, i64 count) {
    for (i64 i = 0; i < count; i++) {
        unsigned reversed = 0;
        for (int bit = 0; bit < 8; bit++)
            reversed |= (bytes[i] >> bit & 1U) << (7 - bit);
        bytes[i] = (u8)reversed;
    }
}

static mivox_status load_chunk(const page_decoding *work, i64 chunk, i64 rows, u8 *bytes) {
    const mv_tiff_field *fields = work->page->fields;
    const bool reversed = mv_tiff_integer(work->page, MV_TIFF_FILL_ORDER, 1) == 2;
    i64 offset, size;
    MV_TRY(mv_tiff_value(work->file, &fields[work->tiled ? MV_TIFF_TILE_OFFSETS : MV_TIFF_STRIP_OFFSETS],
                         chunk, &offset));
    if (offset == 0)
        return mv_fail(MIVOX_ERROR_DATA, "a strip or tile of the picture was never written");
    if (work->compression == MV_TIFF_UNCOMPRESSED) {
        MV_TRY(mv_input_read(work->file->input, offset, bytes, rows * work->row_bytes));
        reverse_bits(bytes, reversed ? rows * work->row_bytes : 0);
        return MIVOX_OK;
    }
    u8 *stream;
    MV_TRY(mv_tiff_value(work->file, &fields[work->tiled ? MV_TIFF_TILE_SIZES : MV_TIFF_STRIP_SIZES], chunk,
                         &size));
    MV_TRY(mv_input_load(work->file->input, offset, size, &stream));
    reverse_bits(stream, reversed ? size : 0);
    const mivox_status status = expand(work, stream, size, rows, bytes);
    mv_free(stream);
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

static void unpack_bits(const page_decoding *work, const u8 *row, u8 *unpacked) {
    const mv_picture to = {.sample_size = work->sample_size, .samples = unpacked};
    const int bits = work->page->bits;
    u64 held = 0;
    for (i64 i = 0, count = 0; i < work->width * work->channels; i++) {
        for (; count < bits; count += 8)
            held = held << 8 | *row++;
        count -= bits;
        mv_picture_store(&to, i, (i32)(held >> count & (((u64)1 << bits) - 1)));
    }
}

/* Gives the row as whole samples in this machine's order, in place or in `spare`. */
static const u8 *restore_row(const page_decoding *work, u8 *row, u8 *spare) {
    const i64 count = work->width * work->channels;
    const int size = work->sample_size;
    if (holds_pictures(work))
        return row;
    if (work->page->bits != 8 * size) {
        unpack_bits(work, row, spare);
        return spare;
    }
    if (work->predictor == FLOAT_DIFFERENCES) { /* the highest bytes of all samples come first */
        add_up(row, count * size, 1, work->channels);
        for (int byte = 0; byte < size; byte++)
            for (i64 i = 0; i < count; i++)
                spare[i * size + size - 1 - byte] = row[byte * count + i];
        return spare;
    }
    if (work->file->big_endian)
        mv_swap_bytes(row, count, size);
    if (work->predictor == DIFFERENCES)
        add_up(row, count, size, work->channels);
    return row;
}

static mivox_status decode_chunk(void *shared, int64_t chunk, int worker) {
    (void)worker;
    const page_decoding *work = shared;
    const mv_tiff_page *page = work->page;
    const i64 left = chunk % work->across * work->width,
              top = chunk / work->across % work->down * work->height;
    const i64 columns = mv_min(work->width, page->width - left),
              rows = mv_min(work->height, page->height - top);
    const i64 size = work->sample_size, pixel = page->channels * size,
              channel = chunk / work->across / work->down;
    u8 *corner = work->samples + (top * page->width + left) * pixel + channel * size;
    const bool direct = work->row_bytes == page->width * pixel && work->channels == page->channels &&
                        !work->tiled && page->bits == 8 * size && work->predictor != FLOAT_DIFFERENCES &&
                        (rows == work->height || work->compression == MV_TIFF_UNCOMPRESSED);
    const i64 spare_bytes = mv_round_up(work->width * work->channels * size, 8);
    u8 *spare = direct ? NULL : mv_alloc((size_t)(spare_bytes + work->height * work->row_bytes));
    if (!direct && !spare)
        return MIVOX_ERROR_MEMORY;
    u8 *bytes = direct ? corner : spare + spare_bytes;
    const mivox_status status = load_chunk(work, chunk, work->tiled ? work->height : rows, bytes);
    for (i64 y = 0; !status && y < rows; y++) {
        const u8 *row = restore_row(work, bytes + y * work->row_bytes, spare);
        u8 *to = corner + y * page->width * pixel;
        if (work->channels < page->channels)
            for (i64 x = 0; x < columns; x++)
                memcpy(to + x * pixel, row + x * size, (size_t)size);
        else if (!direct)
            memcpy(to, row, (size_t)(columns * pixel));
    }
    mv_free(spare);
    return status;
}

mivox_status mv_tiff_decode(const mivox_context *context, const mv_tiff *file, const mv_tiff_page *page,
                            int sample_size, u8 *samples) {
    page_decoding work = {file, page, sample_size, samples,
                          .tiled = page->fields[MV_TIFF_TILE_OFFSETS].count > 0};
    work.compression = (int)mv_tiff_integer(page, MV_TIFF_COMPRESSION, MV_TIFF_UNCOMPRESSED);
    work.predictor =
        work.compression == MV_TIFF_UNCOMPRESSED ? 1 : (int)mv_tiff_integer(page, MV_TIFF_PREDICTOR, 1);
    work.channels = mv_tiff_integer(page, MV_TIFF_PLANAR, 1) == 2 ? 1 : page->channels;
    work.width = work.tiled ? mv_tiff_integer(page, MV_TIFF_TILE_WIDTH, 0) : page->width;
    work.height = work.tiled ? mv_tiff_integer(page, MV_TIFF_TILE_HEIGHT, 0)
                             : mv_min(mv_tiff_integer(page, MV_TIFF_STRIP_ROWS, page->height), page->height);
    if (work.width < 1 || work.height < 1 ||
        (work.tiled && (work.width > page->width + 4096 || work.height > page->height + 4096)))
        return mv_fail(MIVOX_ERROR_DATA, "strips or tiles of %lldx%lld do not suit the page",
                       (long long)work.width, (long long)work.height);
    if (work.predictor > FLOAT_DIFFERENCES || (work.predictor > 1 && page->bits != 8 * sample_size))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot undo TIFF predictor %d on %d bits",
                       work.predictor, page->bits);
    if (page->photometric == MV_TIFF_YCBCR && (work.compression != JPEG || work.channels != 3))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "this is a colour image in YCbCr, which mivox reads only from JPEG");
    work.row_bytes =
        mv_ceil_div(work.width * work.channels * (holds_pictures(&work) ? 8 * sample_size : page->bits), 8);
    work.across = mv_ceil_div(page->width, work.width);
    work.down = mv_ceil_div(page->height, work.height);
    return mv_parallel(context, work.across * work.down * (page->channels / work.channels), decode_chunk,
                       &work);
}
