/* TIFF and BigTIFF as a format: the chain of pages becomes a stack. */
#include "io/formats/tiff/tiff.h"

#include <stdlib.h>

#include "core/numbers.h"
#include "core/parallel.h"
#include "io/bytes.h"
#include "io/codecs/codecs.h"

enum { MOST_PAGES = 200000, MOST_CHANNELS = 4096 };

typedef struct stack {
    const mv_reading *reading;
    mv_tiff file;
    mv_tiff_page first;
    mv_text offsets; /* of each page, as i64 */
    i64 pages;
    u16 *palette; /* red, green and blue for each index, or NULL */
    mv_array array;
} stack;

static bool recognise(const mv_reading *reading) {
    static const char starts[][4] = {
        {'I', 'I', 42, 0}, {'M', 'M', 0, 42}, {'I', 'I', 43, 0}, {'M', 'M', 0, 43}};
    for (size_t i = 0; i < MV_COUNT(starts); i++)
        if (memcmp(reading->head, starts[i], 4) == 0)
            return true;
    return false;
}

/* Thumbnails and masks are left out. A loop is found by meeting a page that was marked on the way. */
static mivox_status list_pages(stack *work, i64 offset) {
    mv_tiff_page page;
    for (i64 seen = 1, marked = 0; offset; offset = page.next, seen++) {
        if (offset == marked || seen > MOST_PAGES)
            return mv_fail(MIVOX_ERROR_DATA, "the pages form a loop, or pass the limit of %d", MOST_PAGES);
        marked = seen & (seen - 1) ? marked : offset;
        MV_TRY(mv_tiff_read_page(&work->file, offset, &page));
        const bool lesser = mv_tiff_integer(&page, MV_TIFF_SUBFILE_TYPE, 0) & 5;
        if (work->pages == 1 && !lesser && mv_tiff_integer(&work->first, MV_TIFF_SUBFILE_TYPE, 0) & 5)
            work->pages = (i64)(work->offsets.length = 0);
        if (work->pages == 0)
            work->first = page;
        else if (lesser)
            continue;
        MV_ADD_ITEM(work->offsets, offset);
        work->pages++;
    }
    if (work->offsets.failed)
        return mv_fail_memory();
    return work->pages ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "the file has no pages");
}

static mivox_status take_sample_type(const mv_tiff_page *page, mv_array *array) {
    const int format = page->sample_format, photometric = page->photometric;
    if (format == 5 || format == 6)
        return mv_fail_complex();
    const bool colour = photometric == MV_TIFF_RGB || photometric == MV_TIFF_YCBCR;
    if (photometric > MV_TIFF_PALETTE + 1 && !colour)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "this is a colour image, and not RGB: save it as grey");
    if (page->channels < (colour ? 3 : 1) || page->channels > MOST_CHANNELS)
        return mv_fail(MIVOX_ERROR_DATA, "the page cannot have %d samples a pixel", page->channels);
    const int bits = page->bits, size = bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8;
    array->sample = mv_sample_of(format == 2 ? 'i' : format == 3 ? 'f' : 'u', size);
    if (array->sample < 0 || bits < 1 || (bits != 8 * size && (format == 2 || format == 3 || bits > 16)))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read TIFF samples of %d bits in format %d",
                       bits, format);
    return MIVOX_OK;
}

static mivox_status load_palette(stack *work) {
    if (work->first.bits > 16 || work->first.channels > 1 || work->first.sample_format != 1)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read this kind of colour palette");
    const i64 count = (i64)1 << work->first.bits;
    if (!(work->palette = calloc(3 << 16, sizeof *work->palette)))
        return mv_fail_memory();
    for (i64 i = 0, level; i < 3 * count; i++) {
        MV_TRY(mv_tiff_value(&work->file, &work->first.fields[MV_TIFF_COLOUR_MAP], i, &level));
        work->palette[i % count * 3 + i / count] = (u16)(work->first.bits <= 8 ? level >> 8 : level);
    }
    return MIVOX_OK;
}

/* Channels that are neither colour nor alpha become the fourth axis. */
static mivox_status take_layout(stack *work, const mv_tiff_axes *axes) {
    const mv_tiff_page *page = &work->first;
    mv_array *array = &work->array;
    array->geometry = axes->geometry;
    MV_TRY(mv_geometry_check(&array->geometry));
    array->channels = work->palette ? 3 : page->channels;
    const i64 row = page->width * array->channels, plane = row * page->height;
    const i64 strides[5] = {array->channels, row, plane * axes->strides[0], plane * axes->strides[1], 1};
    memcpy(array->strides, strides, sizeof strides);
    const bool alpha = page->channels == 2 && mv_tiff_integer(page, MV_TIFF_EXTRA_CHANNELS, 0) != 0;
    if (page->channels == 1 || alpha || (page->photometric > MV_TIFF_GREY && page->channels <= 4))
        return MIVOX_OK;
    if (array->geometry.size[3] > 1)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "with its channels the image has more than 4 dimensions");
    array->geometry.dimensions = 4;
    array->geometry.size[3] = page->channels;
    array->strides[3] = array->channels = 1;
    return MIVOX_OK;
}

static mivox_status decode_page(void *shared, int64_t index, int worker) {
    (void)worker;
    const stack *work = shared;
    const mv_tiff_page *first = &work->first;
    mv_tiff_page page;
    MV_TRY(mv_tiff_read_page(&work->file, MV_ITEMS(work->offsets, i64)[index], &page));
    if (page.width != first->width || page.height != first->height || page.bits != first->bits ||
        page.channels != first->channels || page.sample_format != first->sample_format)
        return mv_fail(MIVOX_ERROR_DATA,
                       "page %lld differs from the first in size or type, so the pages are not one volume",
                       (long long)index + 1);
    const int size = mv_sample_size(work->array.sample);
    const mv_picture plane = {.sample_size = size,
                              .samples =
                                  work->array.samples + index * page.height * work->array.strides[1] * size};
    MV_TRY(mv_tiff_decode(work->reading->context, &work->file, &page, size, plane.samples));
    /* In place, from the end, as colours take more room than indices. */
    for (i64 i = 3 * page.width * page.height - 1; work->palette && i >= 0; i--) {
        const int entry = size == 1 ? plane.samples[i / 3] : ((const u16 *)plane.samples)[i / 3];
        mv_picture_store(&plane, i, work->palette[3 * entry + i % 3]);
    }
    return MIVOX_OK;
}

static mivox_status read_planes(stack *work, const mv_tiff_axes *axes) {
    const mv_tiff_page *page = &work->first;
    const mv_input *input = work->file.input;
    const i64 planes = axes->geometry.size[2] * axes->geometry.size[3];
    const bool compressed = mv_tiff_integer(page, MV_TIFF_COMPRESSION, 1) != MV_TIFF_UNCOMPRESSED;
    /* Past 4 GiB, ImageJ writes one directory and then all the planes in a row. */
    if (axes->from_imagej && work->pages == 1 && planes > 1 && !compressed &&
        page->bits == 8 * mv_sample_size(work->array.sample)) {
        i64 offset;
        MV_TRY(mv_tiff_value(&work->file, &page->fields[MV_TIFF_STRIP_OFFSETS], 0, &offset));
        work->array.big_endian = work->file.big_endian;
        return mv_array_load(work->reading->context, &work->array, input, offset);
    }
    if (planes > work->pages || (axes->from_imagej && planes < work->pages))
        return mv_fail(MIVOX_ERROR_DATA, "the description declares %lld planes, but the file has %lld",
                       (long long)planes, (long long)work->pages);
    const double bytes = (double)(planes * page->width * page->height) * page->channels * page->bits / 8;
    if (bytes / (compressed ? 40000 : 1) > (double)input->size) /* Zstandard, the strongest, reaches 32768 */
        return mv_fail(MIVOX_ERROR_DATA,
                       "the file is cut off or its header is wrong: it cannot hold %.0f bytes of pixels",
                       bytes);
    MV_TRY(mv_array_allocate(&work->array));
    return mv_parallel_reporting(work->reading->context, "reading", 0, 1, planes, decode_page, work);
}

static mivox_status read_stack(stack *work) {
    const mv_reading *reading = work->reading;
    const bool big_endian = reading->head[0] == 'M', wide = mv_get_u16(reading->head + 2, big_endian) == 43;
    work->file = (mv_tiff){&reading->input, big_endian, wide ? 8 : 4};
    MV_TRY(list_pages(work, wide ? (i64)(mv_get_u64(reading->head + 8, big_endian) & (UINT64_MAX >> 4))
                                 : mv_get_u32(reading->head + 4, big_endian)));
    MV_TRY(take_sample_type(&work->first, &work->array));
    mv_tiff_axes axes;
    MV_TRY(mv_tiff_find_axes(reading, &work->first, work->pages, &axes));
    if (work->first.photometric == MV_TIFF_PALETTE && !axes.from_imagej) /* ImageJ's is only for display */
        MV_TRY(load_palette(work));
    MV_TRY(take_layout(work, &axes));
    MV_TRY(read_planes(work, &axes));
    if (mv_tiff_integer(&work->first, MV_TIFF_ORIENTATION, 1) > 1)
        mv_warn(reading->context, "%s asks to be shown turned or mirrored; it is read as stored",
                reading->input.path);
    if (!axes.geometry.spacing_known && !reading->options[MV_READ_SPACING].given)
        mv_warn(reading->context, "%s holds no position and no complete spacing: give --spacing",
                reading->input.path);
    return MIVOX_OK;
}

static mivox_status read_tiff(const mv_reading *reading, mivox_image **image) {
    stack work = {.reading = reading};
    const mivox_status status = read_stack(&work);
    mv_text_discard(&work.offsets);
    free(work.palette);
    return mv_array_finish(reading, &work.array, status, image);
}

const mv_file_format mv_tiff_format = {
    .name = "TIFF",
    .endings = {".tif", ".tiff"},
    .written_endings = 2,
    .is_picture = true,
    .recognise = recognise,
    .read = read_tiff,
    .write = mv_tiff_write,
};
