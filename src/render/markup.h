/* Text for HTML and SVG. */
#ifndef MV_RENDER_MARKUP_H
#define MV_RENDER_MARKUP_H

#include "core/text.h"

/* Appends a string, which may be NULL, so that it stays text in an element or a quoted attribute. */
void mv_text_html(mv_text *text, const char *string);
void mv_text_base64(mv_text *text, const void *bytes, size_t count);

#endif
