/* libtiff on an mv_input, with its messages kept from the terminal. */
#include <stdio.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "io/bytes.h"
#include "io/formats/tiff/tiff.h"

enum { MOST_PAGES = 200000 };

static tmsize_t read_bytes(thandle_t shared, void *bytes, tmsize_t count) {
    mv_tiff *page = shared;
    if (mv_input_read(page->input, page->position, bytes, count))
        return 0;
    page->position += count;
    return count;
}

static toff_t seek(thandle_t shared, toff_t offset, int whence) {
    mv_tiff *page = shared;
    offset += (toff_t)(whence == SEEK_CUR ? page->position : whence == SEEK_END ? page->input->size : 0);
    page->position = (i64)offset;
    return offset;
}

static toff_t size_of(thandle_t shared) {
    return (toff_t)((const mv_tiff *)shared)->input->size;
}

static int leave_open(thandle_t shared) {
    (void)shared;
    return 0;
}

#if TIFFLIB_VERSION >= 20221213
__attribute__((format(printf, 4, 0))) static int note(TIFF *handle, void *shared, const char *module,
                                                      const char *format, va_list arguments) {
    (void)handle, (void)module;
    mv_tiff *page = shared;
    mv_vformat(page->complaint, sizeof page->complaint, format, arguments);
    return 1;
}

static TIFF *open_quietly(mv_tiff *page, const char *mode) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    if (!options)
        return NULL;
    TIFFOpenOptionsSetErrorHandlerExtR(options, note, page);
    TIFFOpenOptionsSetWarningHandlerExtR(options, note, page);
    TIFF *handle = TIFFClientOpenExt("TIFF", mode, page, read_bytes, read_bytes, seek, leave_open, size_of,
                                     NULL, NULL, options);
    TIFFOpenOptionsFree(options);
    return handle;
}
#else
/* Before 4.5, libtiff's handlers are the whole process's. */
static TIFF *open_quietly(mv_tiff *page, const char *mode) {
    TIFFSetErrorHandler(NULL);
    TIFFSetWarningHandler(NULL);
    return TIFFClientOpen("TIFF", mode, page, read_bytes, read_bytes, seek, leave_open, size_of, NULL, NULL);
}
#endif

mivox_status mv_tiff_failure(const mv_tiff *page) {
    return mv_fail(MIVOX_ERROR_DATA, "the file is damaged or cut off%s%s", *page->complaint ? ": " : "",
                   page->complaint);
}

u16 mv_tiff_short(const mv_tiff *page, u32 tag, u16 otherwise) {
    TIFFGetField(page->handle, tag, &otherwise);
    return otherwise;
}

static u64 get_offset(const mv_tiff *page, const u8 *at) {
    const bool big = TIFFIsBigEndian(page->handle);
    return page->offset_size == 8 ? mv_get_u64(at, big) & (UINT64_MAX >> 8) : mv_get_u32(at, big);
}

/* libtiff drops a tag that lies beyond the file or a predictor under PackBits, and rounds resolutions. */
static mivox_status review_entry(mv_tiff *page, const u8 *entry) {
    const bool big = TIFFIsBigEndian(page->handle);
    const int tag = mv_get_u16(entry, big), type = mv_get_u16(entry + 2, big);
    const u8 *value = entry + 4 + page->offset_size;
    const i64 size = (i64)get_offset(page, entry + 4) * TIFFDataWidth(type),
              offset = (i64)get_offset(page, value);
    const bool resolution = tag == TIFFTAG_XRESOLUTION || tag == TIFFTAG_YRESOLUTION;
    if (size > page->offset_size &&
        (resolution || tag == TIFFTAG_IMAGEDESCRIPTION || tag == TIFFTAG_COLORMAP))
        MV_TRY(mv_input_require(page->input, offset, size));
    if (tag == TIFFTAG_PREDICTOR && page->compression != COMPRESSION_NONE)
        page->predictor = type == TIFF_LONG ? (u16)mv_get_u32(value, big) : mv_get_u16(value, big);
    if (!resolution)
        return MIVOX_OK;
    float rounded = 0;
    u8 ratio[8];
    TIFFGetField(page->handle, (u32)tag, &rounded);
    memcpy(ratio, value, (size_t)page->offset_size);
    if (type == TIFF_RATIONAL && size > page->offset_size)
        MV_TRY(mv_input_read(page->input, offset, ratio, sizeof ratio));
    page->resolution[tag - TIFFTAG_XRESOLUTION] =
        type == TIFF_RATIONAL && rounded > 0 ? (double)mv_get_u32(ratio, big) / mv_get_u32(ratio + 4, big)
                                             : rounded;
    return MIVOX_OK;
}

/* With the link to the next page, which libtiff would take for the end if it were cut off. */
static mivox_status review_directory(mv_tiff *page) {
    const i64 start = (i64)TIFFCurrentDirOffset(page->handle), count_size = page->offset_size == 8 ? 8 : 2;
    const i64 entry_size = 4 + 2 * page->offset_size;
    u8 stated[8], *entries;
    MV_TRY(mv_input_read(page->input, start, stated, count_size));
    const i64 count =
        count_size == 8 ? (u16)get_offset(page, stated) : mv_get_u16(stated, TIFFIsBigEndian(page->handle));
    MV_TRY(mv_input_load(page->input, start + count_size, count * entry_size + page->offset_size, &entries));
    mivox_status status = MIVOX_OK;
    for (i64 i = 0; !status && i < count; i++)
        status = review_entry(page, entries + i * entry_size);
    mv_free(entries);
    return status;
}

static mivox_status take_page(mv_tiff *page, bool found) {
    if (!found)
        return mv_tiff_failure(page);
    page->predictor = PREDICTOR_NONE;
    *page->complaint = '\0';
    TIFFGetField(page->handle, TIFFTAG_IMAGEWIDTH, &page->width);
    TIFFGetField(page->handle, TIFFTAG_IMAGELENGTH, &page->height);
    page->bits = mv_tiff_short(page, TIFFTAG_BITSPERSAMPLE, 1);
    page->channels = mv_tiff_short(page, TIFFTAG_SAMPLESPERPIXEL, 1);
    page->photometric = mv_tiff_short(page, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
    page->sample_format = mv_tiff_short(page, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    page->compression = mv_tiff_short(page, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    return review_directory(page);
}

mivox_status mv_tiff_open(const mv_input *input, u64 offset, mv_tiff *page) {
    *page = (mv_tiff){.input = input};
    u8 head[4];
    MV_TRY(mv_input_read(input, 0, head, sizeof head));
    page->offset_size = (head[2] | head[3]) == TIFF_VERSION_BIG ? 8 : 4;
    /* m: no mapping, c: strips stay whole, O: their offsets load on demand, h: no page is read yet. */
    page->handle = open_quietly(page, offset ? "rmcOh" : "rmcO");
    return take_page(page, page->handle && (!offset || TIFFSetSubDirectory(page->handle, offset)));
}

mivox_status mv_tiff_next(mv_tiff *page) {
    return take_page(page, TIFFReadDirectory(page->handle));
}

void mv_tiff_close(mv_tiff *page) {
    if (page->handle)
        TIFFClose(page->handle);
    page->handle = NULL;
}

const char *mv_tiff_description(const mv_tiff *page) {
    const char *text = "";
    TIFFGetField(page->handle, TIFFTAG_IMAGEDESCRIPTION, &text);
    return text;
}

static mivox_status list_pages(mv_tiff *page, bool all, mv_tiff_pages *pages) {
    const u64 first = TIFFCurrentDirOffset(page->handle);
    for (int seen = 1; seen <= MOST_PAGES; seen++) {
        u32 kind = 0;
        TIFFGetField(page->handle, TIFFTAG_SUBFILETYPE, &kind);
        if (all || !(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
            MV_TRY(MV_APPEND(*pages, TIFFCurrentDirOffset(page->handle)));
        if (TIFFLastDirectory(page->handle))
            return pages->count ? MIVOX_OK : MV_APPEND(*pages, first);
        MV_TRY(mv_tiff_next(page));
    }
    return mv_fail(MIVOX_ERROR_DATA, "there are more pages than the limit of %d", MOST_PAGES);
}

mivox_status mv_tiff_list_pages(const mv_input *input, bool all, mv_tiff_pages *pages) {
    mv_tiff page;
    mivox_status status = mv_tiff_open(input, 0, &page);
    if (!status)
        status = list_pages(&page, all, pages);
    mv_tiff_close(&page);
    return status;
}
