/* VTK's XML polydata, .vtp: arrays as text, in base 64 or appended, with or without zlib. */
#include <stdlib.h>
#include <string.h>

#include "apps/track/airway/polydata.h"
#include "core/text.h"
#include "io/codecs/inflate.h"

enum { VALUE_SIZE = 64 };
#define LARGEST_ARRAY ((u64)128 << 20)

/* Bytes from raw or base 64 text. */
typedef struct source {
    const char *at, *end;
    bool encoded;
    u32 bits;
    int bit_count;
} source;

typedef struct document {
    const char *text; /* which ends where appended data starts */
    source appended;
    int header_size;
    bool big_endian, compressed;
} document;

/* The value of an attribute of the tag that starts at `tag`; empty if it has none. */
static const char *attribute(const char *tag, const char *name, char value[VALUE_SIZE]) {
    const char *end = tag + strcspn(tag, ">");
    const size_t length = strlen(name);
    *value = '\0';
    for (const char *at = tag; (at = memmem(at + 1, (size_t)mv_max(end - at - 1, 0), name, length));)
        if (strchr(" \t\r\n", at[-1]) && at[length] == '=' && at + length + 1 < end) {
            at += length + 2;
            mv_format(value, VALUE_SIZE, "%.*s", (int)mv_min((i64)strcspn(at, "\"'"), VALUE_SIZE), at);
            break;
        }
    return value;
}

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

static mivox_status take_array(const document *file, const char *tag, mv_numbers *numbers) {
    char value[VALUE_SIZE];
    const char *inside = tag + strcspn(tag, ">");
    inside += *inside != '\0';
    if (strcmp(attribute(tag, "format", value), "ascii") == 0)
        return mv_scan_numbers(&inside, -1, numbers);
    source from = {inside, inside + strlen(inside), true, 0, 0};
    if (strcmp(value, "appended") == 0) {
        const double offset = mv_strtod(attribute(tag, "offset", value), NULL);
        from = file->appended;
        if (!from.at || !(offset >= 0 && offset <= (double)(from.end - from.at)))
            return cut_off();
        from.at += (size_t)offset;
    }
    attribute(tag, "type", value);
    const long bits = strtol(value + strcspn(value, "1368"), NULL, 10);
    const mv_number_format format = {*value == 'F'   ? 'f'
                                     : *value == 'U' ? 'u'
                                                     : 'i',
                                     (int)(bits / 8 % 16), file->big_endian};
    if (bits != 32 && bits != 64 && (format.kind == 'f' || (bits != 8 && bits != 16)))
        return mv_fail(MIVOX_ERROR_DATA, "an array's type '%s' is not understood", value);
    u8 *bytes = NULL;
    u64 size;
    mivox_status status = (file->compressed ? inflate_blocks : take_plain)(file, from, &bytes, &size);
    if (!status)
        status = mv_decode_numbers(bytes, (i64)size / format.size, format, numbers);
    free(bytes);
    return status;
}

static mivox_status take_arrays(const document *file, mv_polydata *data) {
    const char *section = "";
    int pieces = 0;
    char name[VALUE_SIZE];
#define STARTS(text, start) (strncmp(text, start, strlen(start)) == 0)
    for (const char *tag = file->text; (tag = strchr(tag, '<')); tag++) {
        if (STARTS(tag, "<Piece") && ++pieces > 1)
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "it is in several pieces: save it as one");
        if (!STARTS(tag, "<DataArray")) {
            const bool within_array =
                STARTS(tag, "</") || STARTS(tag, "<Information") || STARTS(tag, "<Value");
            section = within_array ? section : tag;
            continue;
        }
        attribute(tag, "Name", name);
        if (STARTS(section, "<Points"))
            MV_TRY(take_array(file, tag, &data->points));
        else if (STARTS(section, "<PointData") && mv_names_radius(name))
            MV_TRY(take_array(file, tag, &data->radii));
        else if (STARTS(section, "<Lines"))
            MV_TRY(take_array(file, tag, strcmp(name, "offsets") == 0 ? &data->ends : &data->indices));
    }
    return MIVOX_OK;
}

mivox_status mv_parse_xml_vtk(const char *content, size_t size, mv_polydata *data) {
    char value[VALUE_SIZE];
    const char *head = strstr(content, "<VTKFile"), *appended = strstr(content, "<AppendedData");
    if (!head || strcmp(attribute(head, "type", value), "PolyData") != 0)
        return mv_fail(MIVOX_ERROR_DATA, "it is a VTK file, but not PolyData");
    document file = {.header_size = strcmp(attribute(head, "header_type", value), "UInt64") == 0 ? 8 : 4};
    file.big_endian = strcmp(attribute(head, "byte_order", value), "BigEndian") == 0;
    file.compressed = *attribute(head, "compressor", value);
    if (file.compressed && strcmp(value, "vtkZLibDataCompressor") != 0)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "it is compressed by %s: save it with zlib, or with none",
                       value);
    const char *start = appended ? strchr(appended, '_') : NULL;
    if (start)
        file.appended = (source){start + 1, content + size,
                                 strcmp(attribute(appended, "encoding", value), "raw") != 0, 0, 0};
    char *text = strndup(content, appended ? (size_t)(appended - content) : size);
    file.text = text;
    const mivox_status status = text ? take_arrays(&file, data) : mv_fail_memory();
    free(text);
    return status;
}
