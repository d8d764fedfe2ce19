#include "core/text.h"

#include <locale.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static locale_t plain_locale;

static void make_plain_locale(void) {
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

static locale_t c_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain_locale);
    return plain_locale;
}

int mv_vformat(char *buffer, size_t size, const char *format, va_list arguments) {
    const locale_t callers = uselocale(c_locale());
    const int length = vsnprintf(buffer, size, format, arguments);
    uselocale(callers);
    return length;
}

int mv_format(char *buffer, size_t size, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = mv_vformat(buffer, size, format, arguments);
    va_end(arguments);
    return length;
}

double mv_strtod(const char *text, char **end) {
    return strtod_l(text, end, c_locale());
}

bool mv_parse_number(const char *text, double *number) {
    char *end;
    *number = mv_strtod(text, &end);
    /* strtod would read the sizes 0x2 as the hexadecimal number 2. */
    return end != text && end[strspn(end, " \t\r\n")] == '\0' && !strpbrk(text, "xX");
}

const char *mv_format_bytes(char buffer[static 24], double bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    int unit = 0;
    for (; bytes >= 1000 && unit < 4; unit++)
        bytes /= 1024;
    mv_format(buffer, 24, "%.3g %s", bytes, units[unit]);
    return buffer;
}

bool mv_same_text(const char *a, const char *b) {
    return strcasecmp_l(a, b, c_locale()) == 0;
}

bool mv_ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && mv_same_text(text + length - tail, ending);
}

static bool reserve(mv_text *text, size_t more) {
    if (text->failed)
        return false;
    if (text->data && text->length + more < text->capacity)
        return true;
    const size_t capacity = 2 * (text->length + more) + 64;
    char *data = realloc(text->data, capacity);
    if (!data) {
        text->failed = true;
        return false;
    }
    text->data = data;
    text->capacity = capacity;
    return true;
}

void mv_text_append(mv_text *text, const char *bytes, size_t count) {
    if (!reserve(text, count))
        return;
    memcpy(text->data + text->length, bytes, count);
    text->length += count;
    text->data[text->length] = '\0';
}

void mv_text_printf(mv_text *text, const char *format, ...) {
    for (size_t room = 128; reserve(text, room);) {
        va_list arguments;
        va_start(arguments, format);
        const int length = mv_vformat(text->data + text->length, room + 1, format, arguments);
        va_end(arguments);
        if (length < 0) {
            text->failed = true;
        } else if ((size_t)length <= room) {
            text->length += (size_t)length;
            return;
        }
        room = (size_t)length;
    }
}

void mv_text_json(mv_text *text, const char *string) {
    mv_text_append(text, "\"", 1);
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\')
            mv_text_printf(text, "\\%c", *c);
        else if ((unsigned char)*c < ' ' || *c == '<') /* '<' could end a script element */
            mv_text_printf(text, "\\u%04x", (unsigned)*c);
        else
            mv_text_append(text, c, 1);
    }
    mv_text_append(text, "\"", 1);
}

void mv_text_csv(mv_text *text, const char *string) {
    const bool formula = *string && strchr("=+-@\t\r", *string);
    const bool quoted = formula || strpbrk(string, ",;\"\r\n\t");
    mv_text_append(text, "\"'", (size_t)quoted + (size_t)formula);
    for (const char *c = string; *c; c++)
        mv_text_append(text, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    mv_text_append(text, "\"", quoted);
}

mivox_status mv_text_finish(mv_text *text, char **string) {
    mv_text_append(text, "", 0);
    if (text->failed) {
        mv_text_discard(text);
        return mv_fail_memory();
    }
    *string = text->data;
    *text = (mv_text){0};
    return MIVOX_OK;
}

void mv_text_discard(mv_text *text) {
    free(text->data);
    *text = (mv_text){0};
}
