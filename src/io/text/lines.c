#include "io/text/lines.h"

#include <stdlib.h>
#include <string.h>

#include "core/files.h"
#include "io/bytes.h"

typedef enum encoding { UTF8, WINDOWS_1252, UTF16_LITTLE, UTF16_BIG } encoding;

static bool is_utf8(const u8 *bytes, size_t size) {
    for (size_t i = 0; i < size;) {
        const u8 lead = bytes[i++];
        if (lead >= 0x80 && (lead < 0xC2 || lead > 0xF4))
            return false;
        for (int more = (lead >= 0xC2) + (lead >= 0xE0) + (lead >= 0xF0); more > 0; more--)
            if (i == size || (bytes[i++] & 0xC0) != 0x80)
                return false;
    }
    return true;
}

static encoding encoding_of(const u8 *bytes, size_t size) {
    if (size >= 2 && ((bytes[0] == 0xFF && bytes[1] == 0xFE) || (bytes[0] && !bytes[1])))
        return UTF16_LITTLE;
    if (size >= 2 && ((bytes[0] == 0xFE && bytes[1] == 0xFF) || (!bytes[0] && bytes[1])))
        return UTF16_BIG;
    return is_utf8(bytes, size) ? UTF8 : WINDOWS_1252;
}

static char *put_utf8(char *to, u32 code) {
    const int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *to++ = (char)(more ? (0xFF80U >> more | code >> 6 * more) : code);
    for (int i = more - 1; i >= 0; i--)
        *to++ = (char)(0x80 | (code >> 6 * i & 63));
    return to;
}

/* The next character, or for UTF-8 the next byte. */
static u32 next_code(encoding kind, const u8 **at, const u8 *end) {
    static const u16 windows_codes[32] = {0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021,
                                          0x2C6,  0x2030, 0x160,  0x2039, 0x152,  0x8D,   0x17D,  0x8F,
                                          0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                          0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    if (kind == UTF8 || kind == WINDOWS_1252) {
        const u8 byte = *(*at)++;
        return kind == WINDOWS_1252 && byte >= 0x80 && byte < 0xA0 ? windows_codes[byte - 0x80] : byte;
    }
    u32 code = mv_get_u16(*at, kind == UTF16_BIG);
    *at += 2;
    if ((code & 0xFC00) == 0xD800 && *at < end && (mv_get_u16(*at, kind == UTF16_BIG) & 0xFC00) == 0xDC00) {
        code = 0x10000 + ((code & 1023) << 10) + (mv_get_u16(*at, kind == UTF16_BIG) & 1023U);
        *at += 2;
    }
    return code;
}

mivox_status mv_text_decode(const char *bytes, size_t size, char **text) {
    const u8 *at = (const u8 *)bytes;
    const encoding kind = encoding_of(at, size);
    const u8 *end = at + (kind >= UTF16_LITTLE ? size & ~(size_t)1 : size);
    char *to = *text = malloc((kind == UTF8 ? size : 3 * size) + 1);
    if (!to)
        return mv_fail_memory();
    if (size >= 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0)
        at += 3;
    for (u32 before = 0, code; at < end; before = code) {
        code = next_code(kind, &at, end);
        if (code == 0) {
            free(*text);
            *text = NULL;
            return mv_fail(MIVOX_ERROR_DATA, "this is not a text file");
        }
        if (code == '\r' || (code == '\n' && before != '\r'))
            *to++ = '\n';
        else if (code == '\n' || code == 0xFEFF || (code == 0x1A && at == end))
            continue;
        else if (kind == UTF8)
            *to++ = (char)code;
        else
            to = put_utf8(to, code);
    }
    *to = '\0';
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
