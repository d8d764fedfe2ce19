/* Reading and writing headers of text lines, as NRRD, MetaImage and TIFF's descriptions have. */
#ifndef MV_IO_TEXT_HEADER_H
#define MV_IO_TEXT_HEADER_H

#include "io/voxels/payload.h"

enum { MV_LONGEST_LINE = 4096 };

/* Start from {.input = input}. */
typedef struct mv_line_reader {
    const mv_input *input;
    i64 offset; /* of the next line */
    char line[MV_LONGEST_LINE];
} mv_line_reader;

/* Gives the next line, trimmed and perhaps shortened, or NULL at the file's end. */
mivox_status mv_read_line(mv_line_reader *reader, char **line);
/* The start of the text in a file's head, past any byte-order mark and white space. */
const char *mv_head_text(const mv_reading *reading);

/* Compares as headers are spelled in practice: without regard to case, spaces, - and _. */
bool mv_same_key(const char *a, const char *b);
/* Parses exactly `count` numbers, parted by spaces or commas, or fails naming the field. */
mivox_status mv_header_numbers(const char *field, const char *text, double *numbers, int count);
/* The same for whole numbers. */
mivox_status mv_header_integers(const char *field, const char *text, i64 *numbers, int count);
/* The millimetres in a unit of length, or 0 if it is none. */
double mv_millimetres_in(const char *unit);

/* Appends numbers so that they read back exactly. */
void mv_text_numbers(mv_text *text, const double *numbers, int count, const char *separator);
/* Whether the geometry says anything beyond the size. */
bool mv_geometry_is_stated(const mivox_geometry *geometry);
/* Writes the voxels to a file beside the header, named by `ending`, and the header with a last line
 * of `key` and that name. */
mivox_status mv_write_detached(mv_writing *writing, mv_text *header, const char *key, const char *ending,
                               mv_wrapper wrapper);

#endif
