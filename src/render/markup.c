#include "render/markup.h"

#include <string.h>

void mv_text_html(mv_text *text, const char *string) {
    while (string && *string) {
        const size_t plain = strcspn(string, "&<>\"'");
        mv_text_append(text, string, plain);
        string += plain;
        if (*string)
            mv_text_printf(text, "&#%d;", *string++);
    }
}

void mv_text_base64(mv_text *text, const void *bytes, size_t count) {
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const unsigned char *from = bytes;
    char piece[1024];
    size_t filled = 0;
    for (size_t i = 0; i < count; i += 3) {
        const bool second = i + 1 < count, third = i + 2 < count;
        const int bits = from[i] << 16 | (second ? from[i + 1] << 8 : 0) | (third ? from[i + 2] : 0);
        piece[filled++] = digits[bits >> 18];
        piece[filled++] = digits[bits >> 12 & 63];
        piece[filled++] = second ? digits[bits >> 6 & 63] : '=';
        piece[filled++] = third ? digits[bits & 63] : '=';
        if (filled == sizeof piece || i + 3 >= count) {
            mv_text_append(text, piece, filled);
            filled = 0;
        }
    }
}
