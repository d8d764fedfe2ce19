/* Text files as people save them. */
#ifndef MV_IO_LINES_H
#define MV_IO_LINES_H

#include "core/text.h"

/* Loads a text file with \n line ends and no byte-order mark. UTF-16, which such a mark declares, becomes
 * UTF-8; other bytes stay as they are. Free the text with free(). */
mivox_status mv_text_load(const char *path, size_t limit, char **text);
/* The same for bytes in memory. The message of a failure names no file. */
mivox_status mv_text_decode(const char *bytes, size_t size, char **text);

/* Cuts the next line off `*rest`, in place and without its \n. NULL after the last. */
char *mv_next_line(char **rest);
/* Drops white space from both ends, in place. */
char *mv_trim(char *text);

#endif
