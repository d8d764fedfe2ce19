/* Building and parsing text, with a decimal point whatever the process's locale. */
#ifndef MV_CORE_TEXT_H
#define MV_CORE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>

#include "core/error.h"

/* snprintf in the C locale. */
MV_PRINTF(3) int mv_format(char *buffer, size_t size, const char *format, ...);
__attribute__((format(printf, 3, 0))) int mv_vformat(char *buffer, size_t size, const char *format,
                                                     va_list arguments);
/* strtod in the C locale. */
double mv_strtod(const char *text, char **end);
/* True if the whole of `text`, spaces aside, is one number. */
bool mv_parse_number(const char *text, double *number);
/* "1.5 GiB" */
const char *mv_format_bytes(char buffer[static 24], double bytes);
/* Compares ASCII letters without regard to case. */
bool mv_same_text(const char *a, const char *b);
bool mv_ends_with(const char *text, const char *ending);

/* A growing string. Start from {0}. Running out of memory is remembered until mv_text_finish. */
typedef struct mv_text {
    char *data;
    size_t length, capacity;
    bool failed;
} mv_text;

void mv_text_append(mv_text *text, const char *bytes, size_t count);
MV_PRINTF(2) void mv_text_printf(mv_text *text, const char *format, ...);
/* Appends a quoted JSON string. */
void mv_text_json(mv_text *text, const char *string);
/* Appends one CSV cell that a spreadsheet will show as text and never run as a formula. */
void mv_text_csv(mv_text *text, const char *string);
/* Hands over the string, to be freed with free(). */
mivox_status mv_text_finish(mv_text *text, char **string);
void mv_text_discard(mv_text *text);

/* An mv_text also serves as a growing array of any type. */
#define MV_ITEMS(list, type) ((type *)(list).data)
#define MV_ITEM_COUNT(list, type) ((int64_t)((list).length / sizeof(type)))
#define MV_ADD_ITEM(list, item) mv_text_append(&(list), (const char *)&(item), sizeof(item))

#endif
