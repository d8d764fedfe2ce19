/* TIFF's LZW. Every string of the dictionary is a stretch of the output so far. */
#include "core/numbers.h"
#include "io/codecs/codecs.h"

enum { CLEAR = 256, END = 257, FIRST_STRING = 258, CODES = 4096 };

mivox_status mv_decode_lzw(const u8 *stream, i64 size, u8 *bytes, i64 count) {
    i64 starts[CODES + 1]; /* string n runs from starts[n] to starts[n + 1], both included */
    int next = FIRST_STRING, held = 0;
    u32 bits = 0;
    i64 made = 0;
    for (const u8 *end = stream + size; made < count;) {
        const int width = 9 + (next >= 512) + (next >= 1024) + (next >= 2048);
        for (; held < width && stream < end; held += 8)
            bits = bits << 8 | *stream++;
        if ((held -= width) < 0)
            break;
        const int code = (int)(bits >> held) & ((1 << width) - 1);
        if (code == CLEAR) {
            next = FIRST_STRING;
            continue;
        }
        if (code == END || code >= next)
            break;
        if (next <= CODES)
            starts[next++] = made;
        if (code < CLEAR) {
            bytes[made++] = (u8)code;
            continue;
        }
        const i64 last = mv_min(starts[code + 1], starts[code] + count - made - 1);
        for (i64 from = starts[code]; from <= last; from++)
            bytes[made++] = bytes[from];
    }
    return made == count ? MIVOX_OK : mv_fail(MIVOX_ERROR_DATA, "the LZW data are damaged or cut off");
}
