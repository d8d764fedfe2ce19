#include "io/text/table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/files.h"
#include "core/list.h"
#include "core/numbers.h"
#include "io/text/lines.h"
#include "io/text/table_cells.h"

enum { MOST_TITLE_LINES = 100 };

/* Where one line would put the wanted columns, if it were the header. */
typedef struct layout {
    char delimiter;
    int cell_count, matched, missing;
    int place[MV_MAX_COLUMNS]; /* -1 where absent */
    int name_index[MV_MAX_COLUMNS];
    double factor[MV_MAX_COLUMNS];
    bool repeated[MV_MAX_COLUMNS];
    bool states_units;
    char likeness[MV_MAX_COLUMNS][48]; /* a heading that names no column, but seems meant for this one */
    i64 line;
} layout;

/* How the numbers so far have used a point, or a comma. */
typedef struct mark_use {
    i64 sure_line, doubtful_line;
    char doubtful_cell[16];
} mark_use;

struct mv_table {
    char *name;
    const mv_column *columns;
    int column_count;
    mv_headings_fn rename;
    void *shared;
    bool keeps_empty_rows;
    char *header;  /* NULL until it is found */
    layout layout; /* of the header, or until then of the likeliest line */
    mark_use point, comma;
    i64 line, rows, title_lines;
    MV_LIST(double)
    numbers; /* for each row its line, then a double a column; of text, its place in `strings` */
    mv_text strings;
};

#define fail_at(table, at, format, ...)                                                                      \
    mv_fail(MIVOX_ERROR_DATA, "%s, line %" PRId64 ": " format, (table)->name, (i64)(at), __VA_ARGS__)
#define USUAL_NAME(column) (int)strcspn((column)->names, "|"), (column)->names

static void place_heading(const mv_table *table, const char *heading, layout *found) {
    bool is_known = false;
    for (int i = 0; i < table->column_count; i++) {
        double factor;
        const int index = mv_match_heading(&table->columns[i], heading, &factor);
        if (index < 0)
            continue;
        is_known = true;
        found->states_units |= table->columns[i].unit && strpbrk(heading, "_ /([");
        if (found->place[i] >= 0 && index >= found->name_index[i]) {
            found->repeated[i] |= index == found->name_index[i];
            continue;
        }
        found->place[i] = found->cell_count;
        found->name_index[i] = index;
        found->factor[i] = factor;
        found->repeated[i] = false;
    }
    for (int i = 0; !is_known && i < table->column_count; i++)
        if (table->columns[i].optional && mv_heading_resembles(&table->columns[i], heading))
            mv_format(found->likeness[i], sizeof found->likeness[i], "%s", heading);
}

static mivox_status try_layout(const mv_table *table, const char *line, char delimiter, layout *found) {
    char *copy = strdup(line + strspn(line, "#%")), *rest = copy;
    const char **headings = (const char **)malloc((strlen(line) + 2) * sizeof *headings);
    mivox_status status = copy && headings ? MIVOX_OK : mv_fail_memory();
    int count = 0;
    while (!status && (headings[count] = mv_next_cell(&rest, delimiter)) != NULL)
        count++;
    if (!status && table->rename && (status = table->rename(table->shared, headings, count)) != MIVOX_OK)
        status = mv_fail_within(status, "%s", table->name);
    *found = (layout){.delimiter = delimiter, .line = table->line};
    memset(found->place, -1, sizeof found->place);
    for (; found->cell_count < count; found->cell_count++)
        place_heading(table, headings[found->cell_count], found);
    free((void *)headings);
    free(copy);
    MV_TRY(status);
    for (int i = 0; i < table->column_count; i++) {
        found->matched += found->place[i] >= 0;
        found->missing += found->place[i] < 0 && !table->columns[i].optional;
    }
    return MIVOX_OK;
}

static mivox_status fail_headerless(const mv_table *table) {
    const layout *best = &table->layout;
    mv_text names = {0};
    for (int i = 0; i < table->column_count; i++)
        if (!table->columns[i].optional && (!best->matched || best->place[i] < 0))
            mv_text_printf(&names, "%s%.*s", names.length ? ", " : "", USUAL_NAME(&table->columns[i]));
    const char *list = names.data && !names.failed ? names.data : "its columns";
    const mivox_status status =
        best->matched ? fail_at(table, best->line, "the header has no column for %s", list)
                      : mv_fail(MIVOX_ERROR_DATA, "%s has no header: start it with a line that names %s",
                                table->name, list);
    mv_text_discard(&names);
    return status;
}

static mivox_status seek_header(mv_table *table, const char *line) {
    layout *best = &table->layout;
    for (const char *delimiter = "\t;,| "; *delimiter; delimiter++) {
        layout tried;
        /* Words in a title or comment may happen to be the columns' names. */
        if (*delimiter == ' ' && strpbrk(line, ";,:"))
            continue;
        MV_TRY(try_layout(table, line, *delimiter, &tried));
        if (tried.matched && (!best->matched || tried.missing < best->missing ||
                              (tried.missing == best->missing && tried.matched > best->matched)))
            *best = tried;
    }
    if (!best->matched || best->missing)
        return ++table->title_lines > MOST_TITLE_LINES ? fail_headerless(table) : MIVOX_OK;
    for (int i = 0; i < table->column_count; i++) {
        const mv_column *column = &table->columns[i];
        if (best->repeated[i])
            return fail_at(table, best->line, "two columns are named %.*s: remove one", USUAL_NAME(column));
        if (best->place[i] < 0 && *best->likeness[i])
            return fail_at(table, best->line,
                           "the column '%s' would be passed over: call it %.*s, or remove it",
                           best->likeness[i], USUAL_NAME(column));
        if (best->place[i] >= 0 && best->factor[i] == 0)
            return fail_at(table, best->line, "the unit of %.*s is unknown: give it in %s",
                           USUAL_NAME(column), column->unit);
    }
    table->header = strdup(line);
    return table->header ? MIVOX_OK : mv_fail_memory();
}

static mivox_status fail_doubtful(const mv_table *table, const mark_use *use) {
    return fail_at(table, use->doubtful_line,
                   "'%s' could have decimals or thousands: save the table with decimal points only, and no "
                   "mark between thousands",
                   use->doubtful_cell);
}

/* 1.234 and 1,234 have decimals unless the table's other numbers say otherwise. */
static mivox_status note_mark(mv_table *table, const char *cell, const mv_cell_number *number) {
    mark_use point = table->point, comma = table->comma, *use = number->mark == '.' ? &point : &comma;
    if (!number->doubtful) {
        use->sure_line = table->line;
    } else if (!use->doubtful_line) {
        use->doubtful_line = table->line;
        mv_format(use->doubtful_cell, sizeof use->doubtful_cell, "%s", cell);
    }
    if (comma.doubtful_line && (point.sure_line || point.doubtful_line))
        return fail_doubtful(table, &comma);
    if (point.doubtful_line && comma.sure_line)
        return fail_doubtful(table, &point);
    table->point = point;
    table->comma = comma;
    return MIVOX_OK;
}

static mivox_status take_cell(mv_table *table, int index, const char *cell, double *value) {
    const mv_column *column = &table->columns[index];
    if (column->text) {
        *value = (double)table->strings.length;
        mv_text_append(&table->strings, cell, strlen(cell) + 1);
        return MIVOX_OK;
    }
    if (column->may_be_word && !strpbrk(cell, "0123456789`")) {
        if (*cell && mv_is_unit_of(column, cell))
            return fail_at(table, table->line, "%.*s is '%s': put units in the headings, as in x_cm",
                           USUAL_NAME(column), cell);
        cell = "";
    }
    mv_cell_number number;
    if (!mv_parse_cell(cell, &number) ||
        !(isnan(number.value) || isfinite(number.value * table->layout.factor[index])))
        return fail_at(table, table->line, "%.*s is '%.40s', which is not a finite number",
                       USUAL_NAME(column), cell);
    if (isnan(number.value) && !column->may_be_blank)
        return fail_at(table, table->line, "%.*s has no value", USUAL_NAME(column));
    if (column->whole && (fabs(number.value - round(number.value)) > 0 || fabs(number.value) > 0x1p53))
        return fail_at(table, table->line, "%.*s is '%.40s', which is not a whole number", USUAL_NAME(column),
                       cell);
    *value = number.value * table->layout.factor[index];
    return number.mark ? note_mark(table, cell, &number) : MIVOX_OK;
}

static mivox_status take_row(mv_table *table, char *line) {
    const layout *header = &table->layout;
    const char *cells[MV_MAX_COLUMNS] = {0};
    int place = 0;
    for (const char *cell; (cell = mv_next_cell(&line, header->delimiter)); place++) {
        if (place >= header->cell_count && *cell)
            return fail_at(
                table, table->line, "there are more cells than the header's %d%s", header->cell_count,
                header->delimiter == ',' ? ": with decimal commas, part the cells by semicolons" : "");
        for (int i = 0; i < table->column_count; i++)
            if (header->place[i] == place)
                cells[i] = cell;
    }
    double row[1 + MV_MAX_COLUMNS] = {(double)table->line};
    for (int i = 0; i < table->column_count; i++) {
        row[1 + i] = NAN;
        if (header->place[i] >= 0)
            MV_TRY(take_cell(table, i, cells[i] ? cells[i] : "", &row[1 + i]));
    }
    for (int i = 0; i <= table->column_count; i++)
        MV_TRY(MV_APPEND(table->numbers, row[i]));
    if (table->strings.failed)
        return mv_fail_memory();
    table->rows++;
    return MIVOX_OK;
}

/* A spreadsheet's failed cell starts with # too, and its row must not vanish. */
static bool is_comment(const char *line) {
    static const char *const failures[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                           "#NUM!", "#NAME?",  "#NULL!"};
    for (size_t i = 0; i < MV_COUNT(failures); i++)
        if (strncasecmp(line, failures[i], strlen(failures[i])) == 0)
            return false;
    return line[0] == '#';
}

static mivox_status take_line(mv_table *table, char *line) {
    table->line++;
    const char delimiter = table->layout.delimiter;
    const bool kept = table->keeps_empty_rows && table->header && delimiter != ' ' && strchr(line, delimiter);
    if (!kept && !line[strspn(line, " \t,;|\"")])
        return MIVOX_OK;
    if (!table->header)
        return seek_header(table, line);
    return is_comment(line) || strcmp(line, table->header) == 0 ? MIVOX_OK : take_row(table, line);
}

mivox_status mv_table_start(const char *name, const mv_column *columns, mv_table **table) {
    mv_table *made = *table = calloc(1, sizeof *made);
    if (!made || !(made->name = strdup(name))) {
        free(made);
        *table = NULL;
        return mv_fail_memory();
    }
    made->columns = columns;
    while (made->column_count < MV_MAX_COLUMNS && columns[made->column_count].names)
        made->column_count++;
    return MIVOX_OK;
}

mivox_status mv_table_feed(mv_table *table, const char *line) {
    table->rows = table->numbers.count = 0;
    table->strings.length = 0;
    char *text;
    MV_TRY(mv_text_decode(line, strlen(line), &text));
    text[strcspn(text, "\n")] = '\0';
    const mivox_status status = take_line(table, text);
    free(text);
    return status;
}

mivox_status mv_table_end(const mv_table *table) {
    return table->header ? MIVOX_OK : fail_headerless(table);
}

static mivox_status take_text(mv_table *table, char *text) {
    for (bool last = false; !last;) {
        const size_t length = table->header && *text != '#' ? mv_record_length(text, table->layout.delimiter)
                                                            : strcspn(text, "\n");
        last = !text[length];
        text[length] = '\0';
        int inner_breaks = 0;
        for (const char *at = text; (at = strchr(at, '\n')); at++)
            inner_breaks++;
        MV_TRY(take_line(table, text));
        table->line += inner_breaks;
        text += length + 1;
    }
    MV_TRY(mv_table_end(table));
    /* Semicolons go with decimal commas; nothing else vouches for a comma. */
    if (table->comma.doubtful_line && !table->comma.sure_line && table->layout.delimiter != ';')
        return fail_doubtful(table, &table->comma);
    return table->rows ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "%s has a header but no rows", table->name);
}

void mv_table_rename(mv_table *table, mv_headings_fn rename, void *shared) {
    table->rename = rename;
    table->shared = shared;
}

void mv_table_keep_empty_rows(mv_table *table) {
    table->keeps_empty_rows = true;
}

mivox_status mv_table_fill(mv_table *table, const char *bytes, size_t size) {
    char *text;
    mivox_status status = mv_text_decode(bytes, size, &text);
    if (status)
        return mv_fail_within(status, "%s", table->name);
    status = take_text(table, text);
    free(text);
    return status;
}

mivox_status mv_table_parse(const char *name, const char *bytes, size_t size, const mv_column *columns,
                            mv_table **table) {
    MV_TRY(mv_table_start(name, columns, table));
    const mivox_status status = mv_table_fill(*table, bytes, size);
    if (status) {
        mv_table_destroy(*table);
        *table = NULL;
    }
    return status;
}

mivox_status mv_table_read(const char *path, const mv_column *columns, mv_table **table) {
    *table = NULL;
    if (mv_ends_with(path, ".xlsx") || mv_ends_with(path, ".xls") || mv_ends_with(path, ".ods"))
        return mv_fail(MIVOX_ERROR_DATA, "%s is a spreadsheet: save it as CSV", path);
    char *bytes;
    size_t size;
    MV_TRY(mv_file_load(path, 1024 * MV_MIB, &bytes, &size));
    const mivox_status status = mv_table_parse(path, bytes, size, columns, table);
    free(bytes);
    return status;
}

void mv_table_destroy(mv_table *table) {
    if (!table)
        return;
    free(table->numbers.items);
    mv_text_discard(&table->strings);
    free(table->name);
    free(table->header);
    free(table);
}

i64 mv_table_rows(const mv_table *table) {
    return table->rows;
}

bool mv_table_has(const mv_table *table, int column) {
    return table->header && table->layout.place[column] >= 0;
}

bool mv_table_states_units(const mv_table *table) {
    return table->layout.states_units;
}

double mv_table_number(const mv_table *table, i64 row, int column) {
    return table->numbers.items[row * (1 + table->column_count) + 1 + column];
}

const char *mv_table_text(const mv_table *table, i64 row, int column) {
    return mv_table_has(table, column) ? table->strings.data + (size_t)mv_table_number(table, row, column)
                                       : "";
}

i64 mv_table_line(const mv_table *table, i64 row) {
    return (i64)mv_table_number(table, row, -1);
}
