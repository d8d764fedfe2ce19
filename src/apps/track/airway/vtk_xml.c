/* VTK's XML polydata, .vtp: arrays as text, in base 64 or appended, with or without zlib. */
#include <stdlib.h>
#include <string.h>

#include "apps/track/airway/polydata.h"
#include "io/codecs/inflate.h"
#include "io/text/xml.h"

#define LARGEST_ARRAY ((u64)128 << 20)

/* Bytes from raw or base 64 text. */
typedef struct source {
    const char *at, *end;
    bool encoded;
    u32 bits;
    int bit_count;
} source;

typedef struct document {
    source appended;
    int header_size;
    bool big_endian, compressed;
} document;

static bool take_bytes(source *from, u8 *bytes, u64 count) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (u64 done = 0; done < count;) {
        if (from->at >= from->end || (from->encoded && *from->at == '<'))
            return false;
        const char letter = *from->at++, *digit = from->encoded && letter ? strchr(digits, letter) : NULL;
        if (!from->encoded)
            bytes[done++] = (u8)letter;
        else if (letter == '=') /* a header and its data are padded apart */
            from->bit_count = 0;
        if (!digit)
            continue;
        from->bits = from->bits << 6 | (u32)(digit - digits);
        if ((from->bit_count += 6) >= 8)
            bytes[done++] = (u8)(from->bits >> (from->bit_count -= 8));
    }
    return true;
}

/* Beyond any limit if the source has run out. */
static u64 take_size(const document *file, source *from) {
    u8 bytes[8];
    u64 size = 0;
    if (!take_bytes(from, bytes, (u64)file->header_size))
        return UINT32_MAX;
    for (int i = 0; i < file->header_size; i++)
        size = size << 8 | bytes[file->big_endian ? i : file->header_size - 1 - i];
    return size < UINT32_MAX ? size : UINT32_MAX;
}

static mivox_status cut_off(void) {
    return mv_fail(MIVOX_ERROR_DATA, "an array is cut off, or its size is wrong");
}

/* The sizes of all the blocks come first, and then the blocks. */
static mivox_status inflate_blocks(const document *file, source from, u8 **bytes, u64 *total) {
    const u64 blocks = take_size(file, &from), full = take_size(file, &from), last = take_size(file, &from);
    const u64 left = (u64)(from.end - from.at);
    *total = blocks ? (blocks - 1) * full + (last ? last : full) : 0;
    if (blocks > left || last > full || *total > LARGEST_ARRAY || *total > left * MV_MOST_DEFLATE_RATIO)
        return cut_off();
    source sizes = from;
    for (u64 block = 0; block < blocks; block++)
        take_size(file, &from);
    u8 *packed = malloc(left + 1);
    *bytes = malloc(*total + 1);
    mivox_status status = packed && *bytes ? MIVOX_OK : mv_fail_memory();
    for (u64 block = 0; block < blocks && !status; block++) {
        const u64 size = take_size(file, &sizes), wanted = block + 1 < blocks ? full : *total - block * full;
        status = size <= left && take_bytes(&from, packed, size)
                     ? mv_inflate_memory(packed, (i64)size, *bytes + block * full, (i64)wanted, (i64)wanted)
                     : cut_off();
    }
    free(packed);
    return status;
}

static mivox_status take_plain(const document *file, source from, u8 **bytes, u64 *total) {
    *total = take_size(file, &from);
    if (*total > (u64)(from.end - from.at))
        return cut_off();
    *bytes = malloc(*total + 1);
    return !*bytes ? mv_fail_memory() : take_bytes(&from, *bytes, *total) ? MIVOX_OK : cut_off();
}

static mivox_status take_array(const document *file, const mv_xml_element *array, mv_numbers *numbers) {
    const char *inside = mv_xml_text(array), *form = mv_xml_attribute(array, "format");
    if (strcmp(form, "ascii") == 0)
        return mv_scan_numbers(&inside, -1, numbers);
    source from = {inside, inside + strlen(inside), true, 0, 0};
    if (strcmp(form, "appended") == 0) {
        const double offset = mv_strtod(mv_xml_attribute(array, "offset"), NULL);
        from = file->appended;
        if (!from.at || !(offset >= 0 && offset <= (double)(from.end - from.at)))
            return cut_off();
        from.at += (size_t)offset;
    }
    const char *type = mv_xml_attribute(array, "type"), *value = strcmp(type, "String") == 0 ? "UInt8" : type;
    const long bits = strtol(value + strcspn(value, "1368"), NULL, 10);
    const mv_number_format format = {*value == 'F'   ? 'f'
                                     : *value == 'U' ? 'u'
                                                     : 'i',
                                     (int)(bits / 8 % 16), file->big_endian};
    if (bits != 32 && bits != 64 && (format.kind == 'f' || (bits != 8 && bits != 16)))
        return mv_fail(MIVOX_ERROR_DATA, "an array's type '%.60s' is not understood", value);
    u8 *bytes = NULL;
    u64 size;
    mivox_status status = (file->compressed ? inflate_blocks : take_plain)(file, from, &bytes, &size);
    if (!status)
        status = mv_decode_numbers(bytes, (i64)size / format.size, format, numbers);
    free(bytes);
    return status;
}

static mivox_status take_arrays(const document *file, const mv_xml_element *head, mv_polydata *data) {
    const mv_xml_element *piece = mv_xml_find(head, "Piece"), *array = NULL;
    if (mv_xml_next(head, piece, "Piece"))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "it is in several pieces: save it as one");
    const mv_xml_element *points = mv_xml_find(piece, "Points"), *values = mv_xml_find(piece, "PointData"),
                         *lines = mv_xml_find(piece, "Lines");
    for (int kind = 0; kind < 2; kind++)
        while ((array = mv_xml_next(mv_xml_find(head, "FieldData"), array, kind ? "DataArray" : "Array")))
            if (strcmp(mv_xml_attribute(array, "Name"), "SPACE") == 0)
                MV_TRY(take_array(file, array, &data->space));
    while ((array = mv_xml_next(points, array, "DataArray")))
        MV_TRY(take_array(file, array, &data->points));
    while ((array = mv_xml_next(values, array, "DataArray")))
        if (mv_names_radius(mv_xml_attribute(array, "Name")))
            MV_TRY(take_array(file, array, &data->radii));
    while ((array = mv_xml_next(lines, array, "DataArray")))
        MV_TRY(take_array(file, array,
                          strcmp(mv_xml_attribute(array, "Name"), "offsets") == 0 ? &data->ends
                                                                                  : &data->indices));
    return MIVOX_OK;
}

static mivox_status take_file(const mv_xml *xml, const char *end, mv_polydata *data) {
    const mv_xml_element *head = mv_xml_find(xml->elements.items, "VTKFile");
    if (strcmp(mv_xml_attribute(head, "type"), "PolyData") != 0)
        return mv_fail(MIVOX_ERROR_DATA, "it is a VTK file, but not PolyData");
    const char *compressor = mv_xml_attribute(head, "compressor");
    if (*compressor && strcmp(compressor, "vtkZLibDataCompressor") != 0)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "it is compressed by %.60s: save it with zlib, or with none",
                       compressor);
    document file = {.header_size = strcmp(mv_xml_attribute(head, "header_type"), "UInt64") == 0 ? 8 : 4,
                     .big_endian = strcmp(mv_xml_attribute(head, "byte_order"), "BigEndian") == 0,
                     .compressed = *compressor};
    const char *start = xml->rest ? strchr(xml->rest, '_') : NULL;
    if (start)
        file.appended = (source){
            start + 1, end,
            strcmp(mv_xml_attribute(mv_xml_find(head, "AppendedData"), "encoding"), "raw") != 0, 0, 0};
    return take_arrays(&file, head, data);
}

mivox_status mv_parse_xml_vtk(const char *content, size_t size, mv_polydata *data) {
    mv_xml xml;
    mivox_status status = mv_xml_parse(content, size, "AppendedData", &xml); /* raw bytes are not XML */
    if (!status)
        status = take_file(&xml, content + size, data);
    mv_xml_discard(&xml);
    return status;
}
