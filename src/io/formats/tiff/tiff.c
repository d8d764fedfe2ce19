/* TIFF and BigTIFF as a format: the chain of pages becomes a stack. */
#include "io/formats/tiff/tiff.h"

#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/parallel.h"
#include "io/codecs/codecs.h"
#include "io/voxels/notes.h"
#include "io/voxels/palette.h"

enum { MOST_CHANNELS = 4096, PART_BYTES = 256 << 10 };
enum { MOST_RATIO = 40000 }; /* of compression: Zstandard reaches 32768 */

typedef struct stack {
    const mv_reading *reading;
    mv_tiff first;
    mv_input other; /* the file of the first plane, if it is another of a set */
    mv_tiff_pages pages;
    mv_ome ome;
    i64 parts;             /* into which the decoding of each page is cut */
    const u16 *palette[3]; /* the levels of red, green and blue, or NULL */
    i32 *colours;          /* of the indices, where those are labels */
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
    const int count = 1 << page->bits;
    if (!(work->colours = calloc((size_t)count, sizeof *work->colours)))
        return mv_fail_memory();
    for (int i = 0; i < 3 * count; i++)
        work->colours[i / 3] = work->colours[i / 3] << 8 | work->palette[i % 3][i / 3] >> 8;
    if (mv_palette_holds_labels(work->reading, work->colours, count)) {
        *work->palette = NULL;
    } else {
        free(work->colours);
        work->colours = NULL;
    }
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

/* Close both the page and `other`, which it opens for a plane in another file. */
static mivox_status open_plane(const stack *work, i64 index, mv_input *other, mv_tiff *page) {
    const mv_tiff_plane plane =
        work->ome.planes ? work->ome.planes[index] : (mv_tiff_plane){NULL, work->pages.items[index]};
    *page = (mv_tiff){0};
    if (plane.path)
        MV_TRY(mv_input_open(other, plane.path));
    return mv_tiff_open(plane.path ? other : &work->reading->input, plane.offset, page);
}

static i64 page_count(const stack *work) {
    const mv_ome *ome = &work->ome;
    return ome->planes ? mv_ome_count(ome, 'Z') * mv_ome_count(ome, 'C') * mv_ome_count(ome, 'T')
                       : work->pages.count;
}

static mivox_status decode_part(void *shared, int64_t item, int worker) {
    (void)worker;
    const stack *work = shared;
    const mv_tiff *first = &work->first;
    const i64 index = item / work->parts;
    const mv_picture plane = plane_of(work, index);
    mv_tiff page;
    mv_input other = {.descriptor = -1};
    mivox_status status = open_plane(work, index, &other, &page);
    if (!status && (page.width != first->width || page.height != first->height || page.bits != first->bits ||
                    page.channels != first->channels || page.sample_format != first->sample_format))
        status = mv_fail(MIVOX_ERROR_DATA,
                         "page %lld differs from the first in size or type, so the pages are not one volume",
                         (long long)index + 1);
    if (!status)
        status = mv_tiff_decode(&page, item % work->parts, work->parts, plane.sample_size, plane.samples);
    mv_tiff_close(&page);
    mv_input_close(&other);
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
    const i64 planes = axes->geometry.size[2] * axes->geometry.size[3], pages = page_count(work);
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
    if (bytes / (compressed ? MOST_RATIO : 1) > (double)page->input->size + (double)work->ome.other_bytes)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the file is cut off or its header is wrong: it cannot hold %.0f bytes of pixels",
                       bytes);
    MV_TRY(mv_raster_allocate(&work->raster));
    work->parts = mv_max(mv_min((i64)(bytes / PART_BYTES) / planes, mv_tiff_chunk_count(page)), 1);
    MV_TRY(mv_parallel_reporting(context, "reading", 0, 1, planes * work->parts, decode_part, work));
    return *work->palette ? mv_parallel(context, planes, apply_palette, work) : MIVOX_OK;
}

static void take_notes(stack *work) {
    const char *text = mv_tiff_description(&work->first);
    mv_gather_notes(&work->raster.notes, text);
    work->raster.is_unplaced = !strstr(text, "\nlps_direction=");
}

static mivox_status find_planes(stack *work) {
    const mv_reading *reading = work->reading;
    MV_TRY(mv_tiff_list_pages(&reading->input, false, &work->pages));
    MV_TRY(open_plane(work, 0, &work->other, &work->first));
    const mivox_status status = mv_ome_parse(reading, &work->first, &work->ome);
    if (status)
        return status == MIVOX_ERROR_FILE ? status : mv_fail_within(status, "its OME description");
    MV_TRY(mv_ome_place_planes(reading, &work->ome));
    if (!work->ome.planes)
        return MIVOX_OK;
    mv_tiff_close(&work->first);
    return open_plane(work, 0, &work->other, &work->first);
}

static mivox_status read_stack(stack *work, mv_tiff_axes *axes) {
    const mv_reading *reading = work->reading;
    MV_TRY(find_planes(work));
    MV_TRY(take_sample_type(&work->first, &work->raster));
    MV_TRY(mv_tiff_find_axes(&work->first, page_count(work), &work->ome, axes));
    const bool is_for_display = (axes->from_imagej || work->ome.pixels) && !mv_wants_labels(reading);
    if (work->first.photometric == PHOTOMETRIC_PALETTE && !is_for_display)
        MV_TRY(take_palette(work));
    MV_TRY(take_layout(work, axes));
    MV_TRY(read_planes(work, axes));
    take_notes(work);
    if (!axes->geometry.spacing_known && !reading->options[MV_READ_SPACING].given)
        mv_warn(reading->context, "%s holds no position and no complete spacing: give --spacing",
                reading->input.path);
    return MIVOX_OK;
}

static mivox_status read_tiff(const mv_reading *reading, mivox_image **image) {
    stack work = {.reading = reading, .other.descriptor = -1};
    mv_tiff_axes axes = {0};
    mivox_status status = mv_raster_finish(reading, &work.raster, read_stack(&work, &axes), image);
    if (!status && axes.has_channels)
        (*image)->meaning.series = MIVOX_SERIES_CHANNELS;
    if (!status && work.colours)
        status = mv_colour_labels(*image, work.colours, 1 << work.first.bits);
    else if (!status && axes.from_imagej)
        status = mv_imagej_calibrate(reading->context, mv_tiff_description(&work.first), image);
    mv_tiff_close(&work.first);
    mv_input_close(&work.other);
    mv_ome_discard(&work.ome);
    free(work.pages.items);
    free(work.colours);
    return status;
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
