/* A TIFF page's directory of tags. */
#include <math.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "io/bytes.h"
#include "io/formats/tiff/tiff.h"

#define X(name, number) number,
const u16 mv_tiff_tag_numbers[MV_TIFF_TAG_COUNT] = {MV_TIFF_TAGS(X)};
#undef X

enum { MOST_TAGS = 4096 };

static i64 get_integer(const mv_tiff *file, const u8 *at, int size) {
    const bool big = file->big_endian;
    return size == 1   ? *at
           : size == 2 ? mv_get_u16(at, big)
           : size == 4 ? mv_get_u32(at, big)
                       : (i64)(mv_get_u64(at, big) & (UINT64_MAX >> 4));
}

mivox_status mv_tiff_value(const mv_tiff *file, const mv_tiff_field *field, i64 index, i64 *value) {
    if (index >= field->count)
        return mv_fail(MIVOX_ERROR_DATA, "a page lists fewer strips, tiles or colours than it needs");
    u8 bytes[8];
    MV_TRY(mv_input_read(file->input, field->offset + index * field->size, bytes, field->size));
    *value = get_integer(file, bytes, field->size);
    return MIVOX_OK;
}

i64 mv_tiff_integer(const mv_tiff_page *page, mv_tiff_tag tag, i64 otherwise) {
    const mv_tiff_field *field = &page->fields[tag];
    return field->count ? (i64)fmin(fmax(field->first, 0), INT32_MAX) : otherwise;
}

static mivox_status take_field(const mv_tiff *file, const u8 *entry, i64 entry_offset, mv_tiff_field *field) {
    static const u8 sizes[] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4, 0, 0, 8, 8, 8};
    enum { FLOAT = 11, DOUBLE = 12 };
    const int type = mv_get_u16(entry + 2, file->big_endian), width = file->offset_size;
    const int size = type < (int)MV_COUNT(sizes) ? sizes[type] : 0;
    const i64 count = mv_min(get_integer(file, entry + 4, width), INT32_MAX);
    if (!size || !count)
        return MIVOX_OK;
    const u8 *slot = entry + 4 + width;
    const bool within = count * size <= width;
    *field = (mv_tiff_field){count, within ? entry_offset + 4 + width : get_integer(file, slot, width), type,
                             size, 0};
    u8 first[8] = {0};
    if (within)
        memcpy(first, slot, (size_t)size);
    else
        MV_TRY(mv_input_read(file->input, field->offset, first, size));
    field->first = type == MV_TIFF_RATIONAL ? (double)get_integer(file, first, 4) /
                                                  (double)mv_max(get_integer(file, first + 4, 4), 1)
                   : type == FLOAT  ? mv_get_f32(first, file->big_endian)
                   : type == DOUBLE ? mv_get_f64(first, file->big_endian)
                                    : (double)get_integer(file, first, size);
    return MIVOX_OK;
}

mivox_status mv_tiff_read_page(const mv_tiff *file, i64 offset, mv_tiff_page *page) {
    const int count_size = file->offset_size == 8 ? 8 : 2, entry_size = 4 + 2 * file->offset_size;
    u8 start[8], *entries;
    MV_TRY(mv_input_read(file->input, offset, start, count_size));
    const i64 count = get_integer(file, start, count_size);
    if (count > MOST_TAGS)
        return mv_fail(MIVOX_ERROR_DATA, "a page has more tags than the limit of %d", MOST_TAGS);
    MV_TRY(mv_input_load(file->input, offset + count_size, count * entry_size + file->offset_size, &entries));
    *page = (mv_tiff_page){.next = get_integer(file, entries + count * entry_size, file->offset_size)};
    mivox_status status = MIVOX_OK;
    for (i64 at = 0; !status && at < count * entry_size; at += entry_size)
        for (int tag = 0; tag < MV_TIFF_TAG_COUNT; tag++)
            if (mv_get_u16(entries + at, file->big_endian) == mv_tiff_tag_numbers[tag] &&
                !page->fields[tag].count)
                status = take_field(file, entries + at, offset + count_size + at, &page->fields[tag]);
    mv_free(entries);
    page->width = mv_tiff_integer(page, MV_TIFF_WIDTH, 0);
    page->height = mv_tiff_integer(page, MV_TIFF_HEIGHT, 0);
    page->bits = (int)mv_tiff_integer(page, MV_TIFF_BITS, 1);
    page->channels = (int)mv_tiff_integer(page, MV_TIFF_CHANNELS, 1);
    page->photometric = (int)mv_tiff_integer(page, MV_TIFF_PHOTOMETRIC, MV_TIFF_GREY);
    page->sample_format = (int)mv_tiff_integer(page, MV_TIFF_SAMPLE_FORMAT, 1);
    return status;
}
