#include "io/voxels/storage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "core/sources.h"

enum { MOST_FILES = 100000 };

static mivox_status store_number(const mv_raster *raster, i64 index, double value) {
    const int bits = 8 * mv_sample_size(raster->sample);
    const char kind = mv_sample_kind(raster->sample);
    const double beyond = ldexp(1, (int)mv_min(bits - (kind == 'i'), 53));
    if (kind != 'f' && !(value == floor(value) && value < beyond && value >= (kind == 'i' ? -beyond : 0)))
        return mv_fail(MIVOX_ERROR_DATA, "the value %g does not fit the declared type", value);
    if (raster->sample < MV_TYPE_COUNT)
        mv_voxel_store((mivox_type)raster->sample, raster->samples, index, value);
    else
        ((i64 *)raster->samples)[index] = (i64)value;
    return MIVOX_OK;
}

static mivox_status parse_text(const mivox_context *context, char *text, const mv_raster *raster, i64 count) {
    static const char separators[] = " \t\r\n\v\f,";
    for (i64 i = 0; i < count; i++) {
        char *word = text + strspn(text, separators);
        const double value = mv_strtod(word, &text);
        if (text == word || !strchr(separators, *text))
            return mv_fail(MIVOX_ERROR_DATA, "value %lld of %lld is %s", (long long)i + 1, (long long)count,
                           *word ? "not a number" : "missing: the file is cut off");
        MV_TRY(store_number(raster, i, value));
        if (i % 65536 == 0)
            MV_TRY(mv_check_cancelled(context));
    }
    if (text[strspn(text, separators)])
        return mv_fail(MIVOX_ERROR_DATA, "there are more values than the %lld that the header declares",
                       (long long)count);
    return MIVOX_OK;
}

static mivox_status parse_hex(const char *text, u8 *bytes, i64 count) {
    static const char digits[] = "0123456789abcdef";
    for (i64 i = 0; i < 2 * count; i++) {
        text += strspn(text, " \t\r\n");
        const char *digit = *text >= '0' ? strchr(digits, *text++ | 32) : NULL;
        if (!digit)
            return mv_fail(MIVOX_ERROR_DATA, "the hexadecimal data are damaged or cut off");
        bytes[i / 2] = (u8)((i % 2 ? bytes[i / 2] << 4 : 0) | (digit - digits));
    }
    return MIVOX_OK;
}

static mivox_status read_written_out(const mivox_context *context, const mv_input *input, i64 offset,
                                     bool hex, mv_raster *raster) {
    i64 bytes;
    MV_TRY(mv_raster_bytes(raster, &bytes));
    const i64 count = bytes / mv_sample_size(raster->sample);
    MV_TRY(mv_input_require(input, offset, hex ? 2 * bytes : 2 * count - 1));
    MV_TRY(mv_raster_allocate(raster));
    u8 *text;
    MV_TRY(mv_input_load(input, offset, input->size - offset, &text));
    const mivox_status status = hex ? parse_hex((char *)text, raster->samples, bytes)
                                    : parse_text(context, (char *)text, raster, count);
    mv_free(text);
    return status;
}

static mivox_status skip_lines(const mv_input *input, i64 count, i64 *offset) {
    while (count > 0) {
        char piece[4096];
        const i64 size = mv_clamp(input->size - *offset, 1, sizeof piece);
        MV_TRY(mv_input_read(input, *offset, piece, size));
        for (i64 i = 0; i < size && count > 0; i++, ++*offset)
            count -= piece[i] == '\n';
    }
    return MIVOX_OK;
}

static mivox_status read_stored(mivox_context *context, const mv_input *input, i64 offset,
                                const mv_storage *storage, mv_raster *raster) {
    i64 bytes;
    MV_TRY(mv_raster_bytes(raster, &bytes));
    MV_TRY(skip_lines(input, storage->skipped_lines, &offset));
    const i64 skip = storage->skipped_bytes;
    if (skip < (storage->encoding == MV_ENCODING_RAW ? -1 : 0))
        return mv_fail(MIVOX_ERROR_DATA, "the header asks to skip %lld bytes of these data", (long long)skip);
    switch (storage->encoding) {
    case MV_ENCODING_RAW:
        return mv_raster_load(context, raster, input,
                              skip < 0 ? mv_max(offset, input->size - bytes) : offset + skip);
    case MV_ENCODING_DEFLATE:
        MV_TRY(mv_input_require(input, offset, storage->packed_bytes));
        return storage->skips_inflated ? mv_raster_inflate(context, raster, input, offset, skip)
                                       : mv_raster_inflate(context, raster, input, offset + skip, 0);
    default:
        return read_written_out(context, input, offset + skip, storage->encoding == MV_ENCODING_HEX, raster);
    }
}

/* A header from a stranger must not pull other files of the user's into an image. */
mivox_status mv_check_inside(const char *header, const char *path, const char *name) {
    char folder[MV_PATH_SIZE];
    mv_format(folder, sizeof folder, "%.*s.", (int)(mv_base_name(header) - header), header);
    char *root = realpath(folder, NULL), *real = realpath(path, NULL);
    const size_t length = root ? strlen(root) : 0;
    const bool inside =
        root && real && strncmp(real, root, length) == 0 && (real[length] == '/' || length == 1);
    const bool exists = real;
    free(root);
    free(real);
    if (inside)
        return MIVOX_OK;
    return mv_fail(MIVOX_ERROR_DATA, "its data file %s %s", name,
                   exists ? "lies outside the header's folder: give --allow-outside-data if you trust it"
                          : "is missing");
}

enum { DATA_PATH_SIZE = 2 * MV_PATH_SIZE };

static const char *find_data_file(const char *header, const char *name, char path[static DATA_PATH_SIZE]) {
    const int folder_length = (int)(mv_base_name(header) - header);
    mv_format(path, DATA_PATH_SIZE, "%.*s%s", *name == '/' ? 0 : folder_length, header, name);
    for (char *slash = path + strlen(path) - strlen(name);
         !mv_is_file(path) && (slash = strchr(slash, '\\'));)
        *slash = '/'; /* written on Windows */
    return path;
}

static mivox_status read_data_file(const mv_reading *reading, const char *name, const mv_storage *storage,
                                   mv_raster *raster) {
    const char *header = reading->input.path;
    char path[DATA_PATH_SIZE];
    find_data_file(header, name, path);
    if (!reading->options[MV_READ_OUTSIDE_DATA].integer)
        MV_TRY(mv_check_inside(header, path, name));
    if (!mv_is_file(path))
        return mv_fail(MIVOX_ERROR_DATA, "its data file %s is missing", name);
    mv_input input;
    MV_TRY(mv_input_open(&input, path));
    const mivox_status status = read_stored(reading->context, &input, 0, storage, raster);
    mv_input_close(&input);
    return status == MIVOX_ERROR_DATA ? mv_fail_within(status, "%s", name) : status;
}

/* Names, each ended by a zero byte. */
typedef struct name_list {
    mv_text names;
    i64 count;
} name_list;

static mivox_status add_name(name_list *list, const char *name) {
    mv_text_append(&list->names, name, strlen(name) + 1);
    if (++list->count > MOST_FILES || list->names.length > 32 * MV_MIB)
        return mv_fail(MIVOX_ERROR_DATA, "the header names more files than the limit of %d", MOST_FILES);
    return list->names.failed ? mv_fail_memory() : MIVOX_OK;
}

/* Lists nothing if `text` is no pattern. It never reaches printf as a format. */
static mivox_status expand_pattern(const char *text, name_list *list) {
    const char *percent = strchr(text, '%');
    if (!percent)
        return MIVOX_OK;
    const char *letter = percent + 1 + strspn(percent + 1, "0123456789."),
               *range = letter + strcspn(letter, " \t");
    i64 numbers[4] = {0, 0, 1};
    int given = 4;
    while (given >= 2 && mv_header_integers("", range, numbers, given))
        given--;
    if (given < 2 || !*letter || !strchr("diu", *letter) || numbers[2] == 0)
        return MIVOX_OK;
    const bool zeros = percent[1] == '0' || percent[1] == '.';
    const int width = (int)mv_min(strtol(percent + 1 + (percent[1] == '.'), NULL, 10), 32);
    for (i64 i = numbers[0]; numbers[2] > 0 ? i <= numbers[1] : i >= numbers[1]; i += numbers[2]) {
        char number[48], name[MV_PATH_SIZE];
        mv_format(number, sizeof number, zeros ? "%0*lld" : "%*lld", width, (long long)i);
        mv_format(name, sizeof name, "%.*s%s%.*s", (int)(percent - text), text, number,
                  (int)(range - letter - 1), letter + 1);
        MV_TRY(add_name(list, name));
    }
    return MIVOX_OK;
}

bool mv_is_file_list(const char *files) {
    return strncasecmp(files, "LIST", 4) == 0 && !files[4 + strspn(files + 4, " \t0123456789Dd")];
}

static mivox_status list_names(mv_line_reader *header, const char *files, name_list *list) {
    if (!mv_is_file_list(files)) {
        MV_TRY(expand_pattern(files, list));
        return list->count ? MIVOX_OK : add_name(list, files);
    }
    for (char *line;;) {
        MV_TRY(mv_read_line(header, &line));
        if (!line)
            return list->count ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "the list of data files is empty");
        if (*line)
            MV_TRY(add_name(list, line));
    }
}

static mivox_status read_parts(const mv_reading *reading, const name_list *list, const mv_storage *storage,
                               mv_raster *raster) {
    i64 bytes;
    MV_TRY(mv_raster_bytes(raster, &bytes));
    const i64 samples = bytes / mv_sample_size(raster->sample), part_bytes = bytes / list->count;
    if (samples % list->count)
        return mv_fail(MIVOX_ERROR_DATA, "the voxels do not divide among %lld data files",
                       (long long)list->count);
    const char *name = list->names.data;
    char path[DATA_PATH_SIZE];
    for (i64 i = 0; i < list->count; i++, name += strlen(name) + 1) /* a survey stops at the first */
        MV_TRY(mv_note_source(find_data_file(reading->input.path, name, path), NULL));
    name = list->names.data;
    for (i64 i = 0; i < list->count; i++, name += strlen(name) + 1) {
        mv_raster part = {.sample = raster->sample, .geometry = mv_geometry(2, samples / list->count, 1, 1)};
        mivox_status status = read_data_file(reading, name, storage, &part);
        if (!status && i == 0)
            status = mv_raster_allocate(raster);
        if (!status)
            memcpy(raster->samples + i * part_bytes, part.samples, (size_t)part_bytes);
        mv_free(part.block);
        MV_TRY(status);
    }
    return MIVOX_OK;
}

mivox_status mv_read_storage(const mv_reading *reading, mv_line_reader *header, const mv_storage *storage,
                             mv_raster *raster) {
    raster->big_endian &= storage->encoding != MV_ENCODING_TEXT;
    if (!storage->files)
        return read_stored(reading->context, &reading->input, header->offset, storage, raster);
    name_list list = {0};
    mivox_status status = list_names(header, storage->files, &list);
    if (!status)
        status = list.count == 1 ? read_data_file(reading, list.names.data, storage, raster)
                                 : read_parts(reading, &list, storage, raster);
    mv_text_discard(&list.names);
    return status;
}
