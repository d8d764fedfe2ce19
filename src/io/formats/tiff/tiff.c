/* TIFF and BigTIFF as a format: the chain of pages becomes a stack. */
#include "io/formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

#include "core/list.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "io/codecs/codecs.h"
#include "io/voxels/notes.h"

enum { MOST_PAGES = 200000, MOST_CHANNELS = 4096, PART_BYTES = 256 << 10 };
enum { MOST_RATIO = 40000 }; /* of compression: Zstandard reaches 32768 */

typedef struct stack {
    const mv_reading *reading;
    mv_tiff first;
    MV_LIST(u64) pages;    /* the offsets of their directories */
    i64 parts;             /* into which the decoding of each page is cut */
    const u16 *palette[3]; /* the levels of red, green and blue, or NULL */
    mv_raster raster;
} stack;

static bool recognise(const mv_reading *reading) {
    static const char starts[][4] = {
        {'I', 'I', 42, 0}, {'M', 'M', 0, 42}, {'I', 'I', 43, 0}, {'M', 'M', 0, 43}};
    for (size_t i = 0; i < MV_COUNT(starts); i++)
        if (memcmp(reading->head, starts[i], 4) == 0)
            return true;
    return false;
}

/* Thumbnails and masks are left out, unless the file has nothing else. */
static mivox_status list_pages(stack *work, mv_tiff *page) {
    MV_TRY(mv_tiff_open(&work->reading->input, 0, page));
    const u64 first = TIFFCurrentDirOffset(page->handle);
    for (int seen = 1; seen <= MOST_PAGES; seen++) {
        u32 kind = 0;
        TIFFGetField(page->handle, TIFFTAG_SUBFILETYPE, &kind);
        if (!(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
            MV_TRY(MV_APPEND(work->pages, TIFFCurrentDirOffset(page->handle)));
        if (TIFFLastDirectory(page->handle))
            return work->pages.count ? MIVOX_OK : MV_APPEND(work->pages, first);
        MV_TRY(mv_tiff_next(page));
    }
    return mv_fail(MIVOX_ERROR_DATA, "there are more pages than the limit of %d", MOST_PAGES);
}

static mivox_status take_sample_type(const mv_tiff *page, mv_raster *raster) {
    const int format = page->sample_format, photometric = page->photometric;
    if (format == SAMPLEFORMAT_COMPLEXINT || format == SAMPLEFORMAT_COMPLEXIEEEFP)
        return mv_fail_complex();
    const bool colour = photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_YCBCR;
    if (photometric > PHOTOMETRIC_MASK && !colour)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "this is a colour image, and not RGB: save it as grey");
    if (page->channels < (colour ? 3 : 1) || page->channels > MOST_CHANNELS)
        return mv_fail(MIVOX_ERROR_DATA, "the page cannot have %d samples a pixel", page->channels);
    const int bits = page->bits, size = bits <= 8 ? 1 : bits <= 16 ? 2 : bits <= 32 ? 4 : 8;
    const char kind = (char)(format == SAMPLEFORMAT_INT ? 'i' : format == SAMPLEFORMAT_IEEEFP ? 'f' : 'u');
    raster->sample = mv_sample_of(kind, size);
    if (raster->sample < 0 || bits < 1 || (bits != 8 * size && (kind != 'u' || bits > 16)))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read TIFF samples of %d bits in format %d",
                       bits, format);
    return MIVOX_OK;
}

static mivox_status take_palette(stack *work) {
    const mv_tiff *page = &work->first;
    if (page->bits > 16 || page->channels > 1 || page->sample_format != SAMPLEFORMAT_UINT ||
        !TIFFGetField(page->handle, TIFFTAG_COLORMAP, &work->palette[0], &work->palette[1],
                      &work->palette[2]))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read this kind of colour palette");
    return MIVOX_OK;
}

/* Channels that are neither colour nor alpha become the fourth axis. */
static mivox_status take_layout(stack *work, const mv_tiff_axes *axes) {
    const mv_tiff *page = &work->first;
    mv_raster *raster = &work->raster;
    raster->geometry = axes->geometry;
    MV_TRY(mv_geometry_check(&raster->geometry));
    raster->channels = *work->palette ? 3 : page->channels;
    const i64 row = (i64)page->width * raster->channels, plane = row * page->height;
    const i64 strides[5] = {raster->channels, row, plane * axes->strides[0], plane * axes->strides[1], 1};
    memcpy(raster->strides, strides, sizeof strides);
    u16 extra_count = 0;
    const u16 *extras;
    TIFFGetField(page->handle, TIFFTAG_EXTRASAMPLES, &extra_count, &extras);
    const bool alpha = page->channels == 2 && extra_count && *extras != EXTRASAMPLE_UNSPECIFIED;
    if (page->channels == 1 || alpha || (page->photometric > PHOTOMETRIC_MINISBLACK && page->channels <= 4))
        return MIVOX_OK;
    if (raster->geometry.size[3] > 1)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "with its channels the image has more than 4 dimensions");
    raster->geometry.dimensions = 4;
    raster->geometry.size[3] = page->channels;
    raster->strides[3] = raster->channels = 1;
    return MIVOX_OK;
}

static mv_picture plane_of(const stack *work, i64 index) {
    const int size = mv_sample_size(work->raster.sample);
    return (mv_picture){.sample_size = size,
                        .samples = work->raster.samples +
                                   index * work->first.height * work->raster.strides[1] * size};
}

static mivox_status decode_part(void *shared, int64_t item, int worker) {
    (void)worker;
    const stack *work = shared;
    const mv_tiff *first = &work->first;
    const i64 index = item / work->parts;
    const mv_picture plane = plane_of(work, index);
    mv_tiff page;
    mivox_status status = mv_tiff_open(first->input, work->pages.items[index], &page);
    if (!status && (page.width != first->width || page.height != first->height || page.bits != first->bits ||
                    page.channels != first->channels || page.sample_format != first->sample_format))
        status = mv_fail(MIVOX_ERROR_DATA,
                         "page %lld differs from the first in size or type, so the pages are not one volume",
                         (long long)index + 1);
    if (!status)
        status = mv_tiff_decode(&page, item % work->parts, work->parts, plane.sample_size, plane.samples);
    mv_tiff_close(&page);
    return status;
}

/* In place, from the end, as colours take more room than indices. */
static mivox_status apply_palette(void *shared, int64_t index, int worker) {
    (void)worker;
    const stack *work = shared;
    const mv_picture plane = plane_of(work, index);
    for (i64 i = 3 * (i64)work->first.width * work->first.height - 1; i >= 0; i--)
        mv_picture_store(&plane, i,
                         plane.sample_size == 1 ? work->palette[i % 3][plane.samples[i / 3]] >> 8
                                                : work->palette[i % 3][((const u16 *)plane.samples)[i / 3]]);
    return MIVOX_OK;
}

static mivox_status read_planes(stack *work, const mv_tiff_axes *axes) {
    const mv_tiff *page = &work->first;
    mivox_context *context = work->reading->context;
    const i64 planes = axes->geometry.size[2] * axes->geometry.size[3], pages = work->pages.count;
    const bool compressed = page->compression != COMPRESSION_NONE;
    /* Past 4 GiB, ImageJ writes one directory and then all the planes in a row. */
    if (axes->from_imagej && pages == 1 && planes > 1 && !compressed && !TIFFIsTiled(page->handle) &&
        page->bits == 8 * mv_sample_size(work->raster.sample)) {
        work->raster.big_endian = TIFFIsBigEndian(page->handle);
        return mv_raster_load(context, &work->raster, page->input, (i64)TIFFGetStrileOffset(page->handle, 0));
    }
    if (planes > pages || (axes->from_imagej && planes < pages))
        return mv_fail(MIVOX_ERROR_DATA, "the description declares %lld planes, but the file has %lld",
                       (long long)planes, (long long)pages);
    const double bytes = (double)(planes * page->width * page->height) * page->channels * page->bits / 8;
    if (bytes / (compressed ? MOST_RATIO : 1) > (double)page->input->size)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the file is cut off or its header is wrong: it cannot hold %.0f bytes of pixels",
                       bytes);
    MV_TRY(mv_raster_allocate(&work->raster));
    work->parts = mv_max(mv_min((i64)(bytes / PART_BYTES) / planes, mv_tiff_chunk_count(page)), 1);
    MV_TRY(mv_parallel_reporting(context, "reading", 0, 1, planes * work->parts, decode_part, work));
    return *work->palette ? mv_parallel(context, planes, apply_palette, work) : MIVOX_OK;
}

static void take_notes(stack *work) {
    const char *text = "";
    TIFFGetField(work->first.handle, TIFFTAG_IMAGEDESCRIPTION, &text);
    mv_gather_notes(&work->raster.notes, text);
    work->raster.is_unplaced = !strstr(text, "\nlps_direction=");
}

static mivox_status read_stack(stack *work) {
    const mv_reading *reading = work->reading;
    MV_TRY(list_pages(work, &work->first));
    mv_tiff_close(&work->first);
    MV_TRY(mv_tiff_open(&reading->input, *work->pages.items, &work->first));
    MV_TRY(take_sample_type(&work->first, &work->raster));
    mv_tiff_axes axes;
    MV_TRY(mv_tiff_find_axes(reading, &work->first, work->pages.count, &axes));
    if (work->first.photometric == PHOTOMETRIC_PALETTE &&
        !axes.from_imagej) /* ImageJ's is only for display */
        MV_TRY(take_palette(work));
    MV_TRY(take_layout(work, &axes));
    take_notes(work);
    MV_TRY(read_planes(work, &axes));
    if (mv_tiff_short(&work->first, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT) > ORIENTATION_TOPLEFT)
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
    mv_tiff_close(&work.first);
    free(work.pages.items);
    return mv_raster_finish(reading, &work.raster, status, image);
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
