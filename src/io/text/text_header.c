#include "io/text/text_header.h"

#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "io/text/lines.h"

static const char byte_order_mark[] = "\xEF\xBB\xBF";

mivox_status mv_read_line(mv_line_reader *reader, char **line) {
    enum { PIECE = 256 };
    *line = NULL;
    if (reader->offset >= reader->input->size)
        return MIVOX_OK;
    const bool first = reader->offset == 0;
    size_t length = 0;
    for (const char *end = NULL; !end && reader->offset < reader->input->size;) {
        if (reader->offset > (i64)(32 * MV_MIB))
            return mv_fail(MIVOX_ERROR_DATA, "the header is longer than the limit of 32 MiB");
        char piece[PIECE + 2] = ""; /* with a byte to look ahead, and a zero */
        const i64 size = mv_min(PIECE + 1, reader->input->size - reader->offset);
        MV_TRY(mv_input_read(reader->input, reader->offset, piece, size));
        const size_t count = (size_t)mv_min((i64)strcspn(piece, "\r\n"), PIECE);
        if (count < PIECE && (i64)count < size && !piece[count])
            return mv_fail(MIVOX_ERROR_DATA, "the header is damaged: it runs into binary data");
        end = count < PIECE && piece[count] ? piece + count : NULL;
        const size_t kept = (size_t)mv_min((i64)count, (i64)(MV_LONGEST_LINE - 1 - length));
        memcpy(reader->line + length, piece, kept);
        length += kept;
        reader->offset += (i64)count + (!end ? 0 : end[0] == '\r' && end[1] == '\n' ? 2 : 1);
    }
    reader->line[length] = '\0';
    *line = mv_trim(reader->line + (first && strncmp(reader->line, byte_order_mark, 3) == 0 ? 3 : 0));
    return MIVOX_OK;
}

const char *mv_head_text(const mv_reading *reading) {
    const char *text = (const char *)reading->head;
    text += strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    return text + strspn(text, " \t\r\n");
}

bool mv_same_key(const char *a, const char *b) {
    for (;; a++, b++) {
        a += strspn(a, " \t-_");
        b += strspn(b, " \t-_");
        if (!*a || !*b || (*a | 32) != (*b | 32))
            return !*a && !*b;
    }
}

/* With `decimal_commas`, only spaces part the numbers. */
static bool parse_numbers(const char *text, bool decimal_commas, double *numbers, int count) {
    const char *separators = decimal_commas ? " \t()" : " \t(),";
    for (int i = 0; i < count; i++) {
        text += strspn(text, separators);
        const size_t length = strcspn(text, separators);
        char word[400];
        mv_format(word, sizeof word, "%.*s", (int)length, text);
        if (strchr(word, ','))
            *strchr(word, ',') = '.';
        if (!mv_parse_number(word, &numbers[i]))
            return false;
        text += length;
    }
    return !text[strspn(text, separators)];
}

mivox_status mv_header_numbers(const char *field, const char *text, double *numbers, int count) {
    if (parse_numbers(text, false, numbers, count) || parse_numbers(text, true, numbers, count))
        return MIVOX_OK;
    return mv_fail(MIVOX_ERROR_DATA, "%s must be %d number%s, not '%.80s'", field, count,
                   count == 1 ? "" : "s", text);
}

mivox_status mv_header_integers(const char *field, const char *text, i64 *numbers, int count) {
    double parsed[8];
    MV_TRY(mv_header_numbers(field, text, parsed, count));
    for (int i = 0; i < count; i++) {
        if (parsed[i] != floor(parsed[i]) || fabs(parsed[i]) > 0x1p53)
            return mv_fail(MIVOX_ERROR_DATA, "%s must be whole and below 2^53, not '%.80s'", field, text);
        numbers[i] = (i64)parsed[i];
    }
    return MIVOX_OK;
}

double mv_millimetres_in(const char *unit) {
    static const struct {
        const char *name;
        double mm;
    } units[] = {{"mm", 1},          {"millimeter", 1},   {"millimetre", 1},    {"cm", 10},
                 {"centimeter", 10}, {"m", 1e3},          {"meter", 1e3},       {"metre", 1e3},
                 {"um", 1e-3},       {"\xC2\xB5m", 1e-3}, {"\xB5m", 1e-3},      {"\xCE\xBCm", 1e-3},
                 {"\\u00B5m", 1e-3}, {"micron", 1e-3},    {"micrometer", 1e-3}, {"micrometre", 1e-3},
                 {"nm", 1e-6},       {"nanometer", 1e-6}, {"inch", 25.4}};
    for (size_t i = 0; i < MV_COUNT(units); i++) {
        const size_t length = strlen(units[i].name);
        if (strncasecmp(unit, units[i].name, length) == 0 &&
            (!unit[length] || (length > 3 && mv_same_text(unit + length, "s"))))
            return units[i].mm;
    }
    return 0;
}

void mv_text_numbers(mv_text *text, const double *numbers, int count, const char *separator) {
    for (int i = 0; i < count; i++) {
        char digits[32];
        for (int precision = 15; precision <= 17; precision++) {
            mv_format(digits, sizeof digits, "%.*g", precision, numbers[i] + 0.0);
            if (mv_strtod(digits, NULL) == numbers[i])
                break;
        }
        mv_text_printf(text, "%s%s", i ? separator : "", digits);
    }
}

bool mv_geometry_is_stated(const mivox_geometry *geometry) {
    const mivox_geometry plain = MIVOX_GEOMETRY_INIT;
    bool stated = geometry->spacing_known;
    for (int i = 0; i < 9; i++)
        stated |= geometry->direction[i] != plain.direction[i] || geometry->origin[i % 3] != 0 ||
                  geometry->spacing[i % 4] != 1;
    return stated;
}

mivox_status mv_write_detached(mv_writing *writing, mv_text *header, const char *key, const char *ending,
                               mv_wrapper wrapper) {
    char path[MV_PATH_SIZE];
    MV_TRY(mv_sibling_path(path, writing->path, strlen(writing->ending), ending));
    const char *name = mv_base_name(path);
    if (strpbrk(name, "\r\n"))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a header cannot name a file with a line break in its name");
    mv_text_printf(header, "%s%s%s\n", key, *name == ' ' || strncasecmp(name, "LIST", 4) == 0 ? "./" : "",
                   name);
    if (header->failed)
        return mv_fail_memory();
    MV_TRY(mv_output_write(&writing->output, header->data, header->length));
    MV_TRY(mv_output_open(&writing->partner, path));
    return mv_write_payload(writing, &writing->partner, wrapper, NULL, 0, NULL);
}
