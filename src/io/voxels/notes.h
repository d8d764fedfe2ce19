/* What an image means, as lines of "mivox_KEY=VALUE", for formats that have room but no field for it. Only
 * what is listed in notes.c is written, so nothing that identifies a person is. */
#ifndef MV_IO_NOTES_H
#define MV_IO_NOTES_H

#include "core/image.h"
#include "core/text.h"

enum { MV_MOST_NAMED_LABELS = 1 << 16 };

/* What a format has fields of its own for. */
enum { MV_HAS_SPACE = 1, MV_HAS_COMPONENTS = 2, MV_HAS_LABELS = 4, MV_HAS_NO_POSITION = 8 };

/* `equals` parts each key from its value: "=", " = " or ":=". */
void mv_write_notes(const mivox_image *image, unsigned has, const char *equals, mv_text *text);
/* Adds those of these lines that are notes. */
void mv_gather_notes(mv_text *notes, const char *lines);
/* The value of a note, up to the line's end; or NULL. */
const char *mv_find_note(const mv_text *notes, const char *key);
/* Notes that do not fit the image are passed over: another program may have copied them. */
mivox_status mv_apply_notes(const mv_text *notes, mivox_image *image);

/* Programs copy a label map's header to probabilities, so floats are left to be judged by their content. */
void mv_doubt_float_labels(mivox_image *image);

#endif
