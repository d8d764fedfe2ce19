#include "io/label_table.h"

#include <math.h>
#include <string.h>

#include <mivox/io.h>

#include "core/error.h"
#include "core/list.h"
#include "core/numbers.h"
#include "io/text/lines.h"
#include "io/text/table.h"

#define LARGEST_TABLE (16 * MV_MIB)

enum { FROM, TO, NAME, COLOUR };

static const mv_column columns[] = {
    [FROM] = {"from|label|old|old label|index|id|value|source|label id|label value", .whole = true},
    [TO] = {"to|new|new label|target", .whole = true, .optional = true},
    [NAME] = {"name|label name|structure|region", .text = true, .optional = true, .may_be_blank = true},
    [COLOUR] = {"colour|color", .text = true, .optional = true, .may_be_blank = true},
    {0},
};

typedef struct row {
    double from, to;
    const char *name;
    int32_t colour;
} row;
typedef MV_LIST(row) rows;

/* Takes up to `most` numbers that white space parts. */
static int take_numbers(char **text, double *numbers, int most) {
    int count = 0;
    for (char *end; count < most; count++, *text = end) {
        numbers[count] = mv_strtod(*text, &end);
        if (end == *text || (*end && *end != ' ' && *end != '\t') || !isfinite(numbers[count]))
            break;
    }
    return count;
}

static int32_t colour_of(const double rgb[3]) {
    int32_t colour = 0;
    for (int i = 0; i < 3; i++)
        colour = colour << 8 | (int32_t)fmin(fmax(rgb[i], 0), 255);
    return colour;
}

/* ITK-SNAP has `1 255 0 0 1 1 1 "liver"`, and FreeSurfer `1 liver 255 0 0 0`. */
static bool parse_colour_line(char *line, row *own) {
    double numbers[7];
    const int count = take_numbers(&line, numbers, 7);
    line += strspn(line, " \t");
    if (!count || numbers[0] != floor(numbers[0]))
        return false;
    char *end = count == 7 && *line == '"' ? strrchr(++line, '"') : count == 1 ? strpbrk(line, " \t") : NULL;
    char *rest = end;
    if (!end || (count == 1 && take_numbers(&rest, numbers + 1, 3) < 3))
        return false;
    *end = '\0';
    *own = (row){numbers[0], numbers[0], line, colour_of(numbers + 1)};
    return true;
}

/* Finds no rows if the text is no such table. */
static mivox_status parse_colour_table(const char *path, char *text, rows *found) {
    int number = 1;
    for (char *line; (line = mv_next_line(&text)); number++) {
        row own;
        line = mv_trim(line);
        if (!*line || *line == '#')
            continue;
        if (parse_colour_line(line, &own))
            MV_TRY(MV_APPEND(*found, own));
        else if (found->count)
            return mv_fail(MIVOX_ERROR_DATA, "%s: line %d lacks a label's number, name or colour", path,
                           number);
        else
            break;
    }
    return MIVOX_OK;
}

static mivox_status parse_csv(const char *path, mv_table **table, rows *found) {
    MV_TRY(mv_table_read(path, columns, table));
    if (!mv_table_has(*table, TO) && !mv_table_has(*table, NAME))
        return mv_fail(MIVOX_ERROR_DATA, "%s needs a column 'to' or 'name' beside its labels", path);
    for (i64 i = 0; i < mv_table_rows(*table); i++) {
        const char *colour = mv_table_text(*table, i, COLOUR);
        const bool is_hex =
            *colour == '#' && strlen(colour) == 7 && strspn(colour + 1, "0123456789abcdefABCDEF") == 6;
        MV_TRY(MV_APPEND(*found, (row){mv_table_number(*table, i, FROM),
                                       mv_table_number(*table, i, mv_table_has(*table, TO) ? TO : FROM),
                                       mv_table_text(*table, i, NAME),
                                       is_hex ? (int32_t)strtol(colour + 1, NULL, 16) : -1}));
    }
    return MIVOX_OK;
}

static mivox_status make_image(const char *path, const rows *found, mivox_image **table) {
    const mivox_geometry shape = mv_geometry(2, 2, found->count, 1);
    void *cells;
    MV_TRY(mv_image_allocate(MIVOX_F64, &shape, table, &cells));
    for (int64_t i = 0; i < found->count; i++) {
        const row *own = &found->items[i];
        if (!(fabs(own->to) <= INT32_MAX))
            return mv_fail(MIVOX_ERROR_DATA, "%s: the label %.15g is not below 2^31", path, own->to);
        ((double *)cells)[2 * i] = own->from;
        ((double *)cells)[2 * i + 1] = own->to;
        const mivox_label *earlier = mv_find_label(*table, (int64_t)own->to);
        if (own->to == 0 || (!*own->name && (earlier || own->colour < 0)))
            continue;
        if (earlier && *earlier->name && strcmp(earlier->name, own->name) != 0)
            return mv_fail(MIVOX_ERROR_DATA, "%s names label %.0f both '%s' and '%s'", path, own->to,
                           earlier->name, own->name);
        MV_TRY(mivox_image_set_label(*table, (int64_t)own->to, own->name, own->colour));
    }
    return MIVOX_OK;
}

mivox_status mv_read_label_table(const char *path, mivox_image **table) {
    char *text;
    mv_table *csv = NULL;
    rows found = {0};
    *table = NULL;
    MV_TRY(mv_text_load(path, LARGEST_TABLE, &text));
    mivox_status status = parse_colour_table(path, text, &found);
    if (!status && !found.count)
        status = parse_csv(path, &csv, &found);
    if (!status && (status = make_image(path, &found, table)) != MIVOX_OK) {
        mivox_image_release(*table);
        *table = NULL;
    }
    MV_DISCARD(found);
    mv_table_destroy(csv);
    free(text);
    return status;
}

mivox_status mivox_read_label_names(mivox_image *image, const char *path) {
    MV_REQUIRE(image);
    MV_REQUIRE(path);
    mivox_image *table;
    const mivox_label *label;
    MV_TRY(mv_read_label_table(path, &table));
    const double *cells = table->buffer.host;
    mivox_status status = MIVOX_OK;
    for (int64_t i = 0; i < table->geometry.size[1] && !status; i++)
        if (cells[2 * i] != cells[2 * i + 1])
            status = mv_fail(MIVOX_ERROR_DATA, "%s renumbers labels: apply it with the step relabel", path);
    for (size_t i = 0; !status && (label = mivox_image_label(table, i)); i++)
        status = mivox_image_set_label(image, label->value, label->name, label->colour);
    mivox_image_release(table);
    return status;
}
