#include "core/sorting.h"

void mv_sort_keys(u64 *keys, u64 *spare, int64_t count) {
    u64 *from = keys, *to = spare, differing = 0;
    for (int64_t i = 1; i < count; i++)
        differing |= keys[i] ^ keys[0];
    while (differing) {
        const int shift = __builtin_ctzll(differing);
        int64_t places[256] = {0};
        differing &= ~((u64)255 << shift);
        for (int64_t i = 0; i < count; i++)
            places[from[i] >> shift & 255]++;
        for (int64_t digit = 0, before = 0; digit < 256; digit++) {
            before += places[digit];
            places[digit] = before - places[digit];
        }
        for (int64_t i = 0; i < count; i++)
            to[places[from[i] >> shift & 255]++] = from[i];
        u64 *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != keys)
        memcpy(keys, from, (size_t)count * sizeof *keys);
}
