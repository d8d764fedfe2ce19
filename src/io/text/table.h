/* The reader of every CSV table: comma, semicolon, tab or spaces; decimal commas; title, comment and
 * empty rows; columns found by name in any order. Failures name the file, the line and the cause.
 *
 *   enum { ID, X, NOTE };
 *   static const mv_column columns[] = {
 *       {"source|id", .whole = true}, {"x|tx", .unit = "mm"}, {"note", .text = true, .optional = true}, {0}};
 *   MV_TRY(mv_table_read(path, columns, &table));
 *   ... mv_table_number(table, row, X) ...
 */
#ifndef MV_IO_TABLE_H
#define MV_IO_TABLE_H

#include "core/error.h"
#include "core/types.h"

enum { MV_MAX_COLUMNS = 32 };

/* A wanted column. A list of them ends with {0}, and must outlive the table. */
typedef struct mv_column {
    /* Its names, parted by |, the usual one first. Case, spaces and punctuation do not count. */
    const char *names;
    /* "mm", "s", "1/mm" or NULL. A heading such as x_cm or "Time (ms)" is then converted. */
    const char *unit;
    /* Headings that people give an optional column, beside slips of the pen. They are refused in its absence.
     */
    const char *resembles;
    bool optional;     /* the column may be absent */
    bool may_be_blank; /* a cell may be empty, NaN, NA or the like, and then reads as NaN */
    bool whole;        /* whole numbers only */
    bool text;         /* not numbers */
    bool may_be_word;  /* a word that is no unit, such as inf or MISSING, reads as NaN */
} mv_column;

typedef struct mv_table mv_table;

/* Reads a whole file, which must have at least one row of data. */
mivox_status mv_table_read(const char *path, const mv_column *columns, mv_table **table);
/* The same for text in memory, which messages call `name`. */
mivox_status mv_table_parse(const char *name, const char *bytes, size_t size, const mv_column *columns,
                            mv_table **table);

/* For lines that arrive one by one. Such a table holds only the row of the latest line: after each
 * mv_table_feed it has one row or none. A refused row does not spoil later ones. */
mivox_status mv_table_start(const char *name, const mv_column *columns, mv_table **table);
mivox_status mv_table_feed(mv_table *table, const char *line);
/* In place of mv_table_feed: all the text at once. */
mivox_status mv_table_fill(mv_table *table, const char *bytes, size_t size);
/* Lets `rename` replace the headings of each line that may be the header, before they are matched. */
typedef mivox_status (*mv_headings_fn)(void *shared, const char **headings, int count);
void mv_table_rename(mv_table *table, mv_headings_fn rename, void *shared);
/* Makes a line of empty cells a row, where it would be skipped. */
void mv_table_keep_empty_rows(mv_table *table);
/* At the end of the lines: fails if no header came. */
mivox_status mv_table_end(const mv_table *table);

void mv_table_destroy(mv_table *table);

i64 mv_table_rows(const mv_table *table);
/* `column` counts the wanted columns. */
bool mv_table_has(const mv_table *table, int column);
/* Whether any heading gives its column's unit. */
bool mv_table_states_units(const mv_table *table);
/* NaN for a blank cell or an absent column; else finite. */
double mv_table_number(const mv_table *table, i64 row, int column);
/* Of a text column; "" where it is absent. */
const char *mv_table_text(const mv_table *table, i64 row, int column);
/* The row's line in the file, from 1, for messages. */
i64 mv_table_line(const mv_table *table, i64 row);

#endif
