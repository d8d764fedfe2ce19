#include "io/codecs/huffman.h"

#include <string.h>

enum { SYMBOL_BITS = 9, MOST_BITS = 15 };

/* Sorts `count << SYMBOL_BITS | symbol` by count, a byte at a time. */
static void sort_leaves(u32 *leaves, int count) {
    u32 other[MV_MOST_SYMBOLS];
    for (int shift = SYMBOL_BITS; shift < 32; shift += 8) {
        int starts[257] = {0};
        for (int i = 0; i < count; i++)
            starts[1 + (leaves[i] >> shift & 255)]++;
        for (int i = 1; i < 256; i++)
            starts[i] += starts[i - 1];
        for (int i = 0; i < count; i++)
            other[starts[leaves[i] >> shift & 255]++] = leaves[i];
        memcpy(leaves, other, (size_t)count * sizeof *leaves);
    }
}

/* Counts the leaves at each depth of the Huffman tree, with those that lie too deep at `longest`. */
static void count_depths(const u32 *leaves, int count, int longest, int *at_depth) {
    u32 weights[2 * MV_MOST_SYMBOLS] = {0};
    int parents[2 * MV_MOST_SYMBOLS] = {0}, depths[2 * MV_MOST_SYMBOLS] = {0};
    for (int i = 0; i < count; i++)
        weights[i] = leaves[i] >> SYMBOL_BITS;
    for (int made = count, leaf = 0, node = count; made < 2 * count - 1; made++)
        for (int child = 0; child < 2; child++) {
            const int lightest =
                leaf < count && (node == made || weights[leaf] <= weights[node]) ? leaf++ : node++;
            weights[made] += weights[lightest];
            parents[lightest] = made;
        }
    for (int i = 2 * count - 3; i >= 0; i--) {
        depths[i] = depths[parents[i]] + 1;
        if (i < count)
            at_depth[depths[i] < longest ? depths[i] : longest]++;
    }
}

/* Each round pairs one of the deepest leaves with a shallower one, which frees one code. */
static void fit_depths(int *at_depth, int longest) {
    int excess = -(1 << longest);
    for (int depth = 1; depth <= longest; depth++)
        excess += at_depth[depth] << (longest - depth);
    for (; excess > 0; excess--) {
        int depth = longest - 1;
        while (!at_depth[depth])
            depth--;
        at_depth[depth]--;
        at_depth[depth + 1] += 2;
        at_depth[longest]--;
    }
}

static u32 reverse_bits(u32 code, u32 length) {
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0F0F) << 4 | (code >> 4 & 0x0F0F);
    return (u32)__builtin_bswap16((u16)code) >> (16 - length);
}

void mv_huffman_codes(const u32 *counts, int symbol_count, int longest, u32 *codes) {
    u32 leaves[MV_MOST_SYMBOLS];
    int count = 0;
    for (int symbol = 0; symbol < symbol_count; symbol++)
        if (counts[symbol])
            leaves[count++] = counts[symbol] << SYMBOL_BITS | (u32)symbol;
    for (int symbol = 0; count < 2; symbol++)
        if (!counts[symbol])
            leaves[count++] = (u32)symbol;
    sort_leaves(leaves, count);
    int at_depth[MOST_BITS + 1] = {0};
    count_depths(leaves, count, longest, at_depth);
    fit_depths(at_depth, longest);

    u32 next_code[MOST_BITS + 1] = {0};
    for (int depth = 1; depth < longest; depth++)
        next_code[depth + 1] = (next_code[depth] + (u32)at_depth[depth]) << 1;
    memset(codes, 0, (size_t)symbol_count * sizeof *codes);
    for (int depth = longest, leaf = 0; depth > 0; depth--)
        for (int i = 0; i < at_depth[depth] && leaf < count; i++)
            codes[leaves[leaf++] & ((1 << SYMBOL_BITS) - 1)] = (u32)depth;
    for (int symbol = 0; symbol < symbol_count; symbol++)
        if (codes[symbol])
            codes[symbol] |= reverse_bits(next_code[codes[symbol]]++, codes[symbol]) << 8;
}
