#include "io/text/lines.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

#include "core/files.h"

/* Gives the length in UTF-8, or 0. */
static size_t from_utf16(const char *bytes, size_t size, char *text, size_t room) {
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        return 0;
    char *end = text;
    const size_t result = iconv(converter, (char **)&bytes, &size, &end, &room);
    iconv_close(converter);
    return result == (size_t)-1 ? 0 : (size_t)(end - text);
}

/* In place. Files that were joined have byte-order marks inside, and DOS ends a file with Ctrl-Z. */
static void tidy(char *text) {
    char *to = text;
    for (const char *at = text; *at; at++)
        if (*at == '\xEF' && at[1] == '\xBB' && at[2] == '\xBF')
            at += 2;
        else if (*at == '\r' ? at[1] != '\n' : *at != '\x1A' || at[1])
            *to++ = (char)(*at == '\r' ? '\n' : *at);
    *to = '\0';
}

mivox_status mv_text_decode(const char *bytes, size_t size, char **text) {
    const bool utf16 = size > 3 && (memcmp(bytes, "\xFF\xFE", 2) == 0 || memcmp(bytes, "\xFE\xFF", 2) == 0);
    const size_t room = utf16 ? size / 2 * 3 : size;
    if (!(*text = malloc(room + 1)))
        return mv_fail_memory();
    if (utf16)
        size = from_utf16(bytes, size & ~(size_t)1, *text, room);
    else
        memcpy(*text, bytes, size);
    (*text)[size] = '\0';
    if (strlen(*text) < size || (utf16 && !size)) {
        free(*text);
        *text = NULL;
        return mv_fail(MIVOX_ERROR_DATA, "this is not a text file: save it as UTF-8");
    }
    tidy(*text);
    return MIVOX_OK;
}

mivox_status mv_text_load(const char *path, size_t limit, char **text) {
    char *bytes;
    size_t size;
    MV_TRY(mv_file_load(path, limit, &bytes, &size));
    const mivox_status status = mv_text_decode(bytes, size, text);
    free(bytes);
    return status ? mv_fail_within(status, "%s", path) : MIVOX_OK;
}

char *mv_next_line(char **rest) {
    return *rest && **rest ? strsep(rest, "\n") : NULL;
}

char *mv_trim(char *text) {
    static const char spaces[] = " \t\r\n\v\f", no_break_space[] = "\xC2\xA0";
    while (*(text += strspn(text, spaces)) && strncmp(text, no_break_space, 2) == 0)
        text += 2;
    char *end = text + strlen(text);
    while (end > text) {
        if (strchr(spaces, end[-1]))
            end--;
        else if (end - text >= 2 && memcmp(end - 2, no_break_space, 2) == 0)
            end -= 2;
        else
            break;
    }
    *end = '\0';
    return text;
}
