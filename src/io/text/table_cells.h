/* The cells of one line of a table: splitting them, and reading headings and numbers. */
#ifndef MV_IO_TABLE_CELLS_H
#define MV_IO_TABLE_CELLS_H

#include "io/text/table.h"

/* Cuts the next cell off `*rest`, in place, trimmed and unquoted. NULL after the last.
 * A delimiter of ' ' stands for any run of spaces and tabs. */
char *mv_next_cell(char **rest, char delimiter);
/* The length of the record that starts `text`: its line, or more where a quoted cell has line breaks. */
size_t mv_record_length(const char *text, char delimiter);

/* Which of the column's names the heading is, from 0, or -1 for none. `factor` converts the heading's
 * unit into the column's, and is 0 for a unit that cannot be converted. */
int mv_match_heading(const mv_column *column, const char *heading, double *factor);

/* Whether a heading that names no column seems meant for this one. */
bool mv_heading_resembles(const mv_column *column, const char *heading);

/* Whether the text is a unit that the column's can be converted from. */
bool mv_is_unit_of(const mv_column *column, const char *text);

typedef struct mv_cell_number {
    double value;  /* NaN for a blank */
    char mark;     /* the decimal mark, or 0 */
    bool doubtful; /* the mark could as well part thousands, as in 1,234 */
} mv_cell_number;

bool mv_parse_cell(const char *cell, mv_cell_number *number);

#endif
