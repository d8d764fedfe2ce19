#include "io/codecs/deflate_fast.h"

#include <stdlib.h>

#include "core/vector.h"
#include "io/bytes.h"
#include "io/codecs/huffman.h"

enum {
    BLOCK = 65535 & ~63, /* fits a stored block */
    WINDOW = 32768,
    HASH_BITS = 13,
    LONGEST_MATCH = 258,
    END_OF_BLOCK = 256,
    LITERAL_SYMBOLS = 286,
    DISTANCE_SYMBOLS = 30,
    LONGEST_CODE = 14, /* four codes fit between two flushes */
    TALLIES = 4
};

/* Some literals, and then a match unless the length is 0. */
typedef struct sequence {
    u16 literals, length, distance;
} sequence;

typedef struct encoder {
    u32 last_seen[1 << HASH_BITS];
    u32 literal_counts[TALLIES][MV_MOST_SYMBOLS]; /* several, so that equal bytes do not wait on each other */
    u32 distance_counts[DISTANCE_SYMBOLS];
    u32 literal_codes[LITERAL_SYMBOLS], distance_codes[DISTANCE_SYMBOLS];
    size_t extra_bits;
    int sequence_count;
    sequence sequences[BLOCK / 3 + 2];
} encoder;

typedef struct bit_writer {
    u8 *at;
    u64 bits;
    u32 count;
} bit_writer;

MV_INLINE void put_bits(bit_writer *out, u64 bits, u32 count) {
    out->bits |= bits << out->count;
    out->count += count;
}

MV_INLINE void put_code(bit_writer *out, u32 code) {
    put_bits(out, code >> 8, code & 255);
}

MV_INLINE void flush_bits(bit_writer *out) {
    memcpy(out->at, &out->bits, sizeof out->bits);
    out->at += out->count >> 3;
    out->bits >>= out->count & 56;
    out->count &= 7;
}

/* A length or distance as its symbol and the bits that follow it. */
typedef struct coded {
    u32 symbol, extra, extra_count;
} coded;

MV_INLINE coded code_length(u32 length) {
    const u32 rest = length - 3, count = 29 - (u32)__builtin_clz(rest | 4);
    if (length == LONGEST_MATCH)
        return (coded){285, 0, 0};
    return (coded){257 + 4 * count + (rest >> count), rest & ((1U << count) - 1), count};
}

MV_INLINE coded code_distance(u32 distance) {
    const u32 rest = distance - 1, count = 30 - (u32)__builtin_clz(rest | 2);
    return (coded){2 * count + (rest >> count), rest & ((1U << count) - 1), count};
}

MV_INLINE void add_sequence(encoder *work, const u8 *literals, u32 count, u32 length, u32 distance) {
    work->sequences[work->sequence_count++] = (sequence){(u16)count, (u16)length, (u16)distance};
    u32 i = 0;
    for (; i + TALLIES <= count; i += TALLIES) {
        MV_UNROLL
        for (int tally = 0; tally < TALLIES; tally++)
            work->literal_counts[tally][literals[i + tally]]++;
    }
    for (; i < count; i++)
        work->literal_counts[i % TALLIES][literals[i]]++;
    if (length) {
        const coded by_length = code_length(length), by_distance = code_distance(distance);
        work->literal_counts[0][by_length.symbol]++;
        work->distance_counts[by_distance.symbol]++;
        work->extra_bits += by_length.extra_count + by_distance.extra_count;
    }
}

MV_INLINE u32 match_length(const u8 *here, const u8 *there, u32 most) {
    u32 length = 0;
    for (; length + 8 <= most; length += 8) {
        const u64 difference = mv_get_u64(here + length, false) ^ mv_get_u64(there + length, false);
        if (difference)
            return length + (u32)__builtin_ctzll(difference) / 8;
    }
    while (length < most && here[length] == there[length])
        length++;
    return length;
}

/* Finds repeats of at least `shortest` bytes that start on a sample. The step grows while none is found. */
static void find_matches(encoder *work, const u8 *bytes, u32 start, u32 end, u32 sample_size, u32 shortest) {
    const u32 unused_bits = 64 - 8 * shortest;
    u32 pending = start;
    for (u32 at = start + (start ? 0 : sample_size), misses = 0; at + 8 <= end;) {
        const u64 word = mv_get_u64(bytes + at, false) << unused_bits;
        u32 *seen = &work->last_seen[word * 0x9E3779B97F4A7C15U >> (64 - HASH_BITS)];
        const bool run = word == mv_get_u64(bytes + at - sample_size, false) << unused_bits;
        const u32 distance = run ? sample_size : at - *seen;
        *seen = at;
        if (distance - 1 >= WINDOW || word != mv_get_u64(bytes + at - distance, false) << unused_bits) {
            at += sample_size * (1 + (u32)mv_min(misses++ >> 4, 7));
            continue;
        }
        u32 length = match_length(bytes + at, bytes + at - distance, end - at);
        const u32 next = (at + length + sample_size - 1) & -sample_size;
        for (; at > pending && at > distance && bytes[at - 1] == bytes[at - 1 - distance]; at--)
            length++;
        while (length >= 3) {
            const u32 part = (u32)mv_min(length, LONGEST_MATCH);
            add_sequence(work, bytes + pending, at - pending, part, distance);
            pending = at += part;
            length -= part;
        }
        at = next;
        misses = 0;
    }
    add_sequence(work, bytes + pending, end - pending, 0, 0);
}

/* Gives the bits that the block's data will take. */
static size_t choose_codes(encoder *work) {
    u32 *counts = work->literal_counts[0];
    for (int symbol = 0; symbol < END_OF_BLOCK; symbol++)
        for (int tally = 1; tally < TALLIES; tally++)
            counts[symbol] += work->literal_counts[tally][symbol];
    counts[END_OF_BLOCK] = 1;
    mv_huffman_codes(counts, LITERAL_SYMBOLS, LONGEST_CODE, work->literal_codes);
    mv_huffman_codes(work->distance_counts, DISTANCE_SYMBOLS, LONGEST_CODE, work->distance_codes);
    size_t bits = work->extra_bits;
    for (int symbol = 0; symbol < LITERAL_SYMBOLS; symbol++)
        bits += counts[symbol] * (work->literal_codes[symbol] & 255);
    for (int symbol = 0; symbol < DISTANCE_SYMBOLS; symbol++)
        bits += work->distance_counts[symbol] * (work->distance_codes[symbol] & 255);
    return bits;
}

/* RFC 1951, 3.2.7: the code lengths, with runs of zeros shortened, under a code of their own. */
static void put_block_header(const encoder *work, bit_writer *out) {
    enum { ALL = LITERAL_SYMBOLS + DISTANCE_SYMBOLS, LENGTH_SYMBOLS = 19 };
    static const u8 order[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                             11, 4,  12, 3, 13, 2, 14, 1, 15};
    u8 lengths[ALL];
    for (int i = 0; i < LITERAL_SYMBOLS; i++)
        lengths[i] = (u8)work->literal_codes[i];
    for (int i = 0; i < DISTANCE_SYMBOLS; i++)
        lengths[LITERAL_SYMBOLS + i] = (u8)work->distance_codes[i];
    coded items[ALL];
    u32 counts[LENGTH_SYMBOLS] = {0}, codes[LENGTH_SYMBOLS], item_count = 0;
    for (u32 i = 0, zeros; i < ALL; i += zeros < 3 ? 1 : zeros) {
        for (zeros = 0; zeros < 138 && i + zeros < ALL && !lengths[i + zeros];)
            zeros++;
        items[item_count] = zeros < 3    ? (coded){lengths[i], 0, 0}
                            : zeros < 11 ? (coded){17, zeros - 3, 3}
                                         : (coded){18, zeros - 11, 7};
        counts[items[item_count++].symbol]++;
    }
    mv_huffman_codes(counts, LENGTH_SYMBOLS, 7, codes);
    put_bits(out, 4 | (LITERAL_SYMBOLS - 257) << 3 | (DISTANCE_SYMBOLS - 1) << 8 | (LENGTH_SYMBOLS - 4) << 13,
             17);
    for (int i = 0; i < LENGTH_SYMBOLS; i++) {
        put_bits(out, codes[order[i]] & 255, 3);
        flush_bits(out);
    }
    for (u32 i = 0; i < item_count; i++) {
        put_code(out, codes[items[i].symbol]);
        put_bits(out, items[i].extra, items[i].extra_count);
        flush_bits(out);
    }
}

static void put_block_data(const encoder *work, const u8 *bytes, bit_writer *writer) {
    bit_writer out = *writer; /* a local copy stays in registers */
    const u32 *codes = work->literal_codes;
    const sequence *last = work->sequences + work->sequence_count;
    for (const sequence *next = work->sequences; next < last; bytes += next++->length) {
        const u8 *end = bytes + next->literals;
        for (; end - bytes >= 4; bytes += 4) {
            bit_writer four = {0};
            MV_UNROLL
            for (int i = 0; i < 4; i++)
                put_code(&four, codes[bytes[i]]);
            put_bits(&out, four.bits, four.count);
            flush_bits(&out);
        }
        while (bytes < end)
            put_code(&out, codes[*bytes++]);
        flush_bits(&out);
        if (next->length) {
            const coded length = code_length(next->length), distance = code_distance(next->distance);
            put_code(&out, codes[length.symbol]);
            put_bits(&out, length.extra, length.extra_count);
            put_code(&out, work->distance_codes[distance.symbol]);
            put_bits(&out, distance.extra, distance.extra_count);
            flush_bits(&out);
        }
    }
    put_code(&out, codes[END_OF_BLOCK]);
    flush_bits(&out);
    *writer = out;
}

static void put_stored_block(bit_writer *out, const u8 *bytes, u32 count) {
    out->count = (out->count + 3 + 7) & ~7U;
    put_bits(out, count | (~count & 0xFFFF) << 16, 32);
    flush_bits(out);
    memcpy(out->at, bytes, count);
    out->at += count;
}

mivox_status MV_SIMD(mv_deflate_fast)(const u8 *bytes, size_t count, int sample_size, u8 *packed,
                                      size_t *packed_size) {
    encoder *work = malloc(sizeof *work);
    if (!work)
        return mv_fail_memory();
    memset(work->last_seen, 0, sizeof work->last_seen);
    bit_writer out = {.at = packed};
    for (u32 start = 0; start < count; start += BLOCK) {
        const u32 size = (u32)mv_min(BLOCK, (i64)count - start);
        memset(work->literal_counts, 0, sizeof work->literal_counts);
        memset(work->distance_counts, 0, sizeof work->distance_counts);
        work->extra_bits = 0;
        work->sequence_count = 0;
        find_matches(work, bytes, start, start + size, (u32)sample_size, sample_size == 1 ? 5 : 6);
        const size_t data_bits = choose_codes(work);
        const bit_writer before = out;
        put_block_header(work, &out);
        if ((size_t)(out.at - before.at) + data_bits / 8 < size) {
            put_block_data(work, bytes + start, &out);
        } else {
            out = before;
            put_stored_block(&out, bytes + start, size);
        }
    }
    put_stored_block(&out, bytes, 0); /* ends the piece on a byte */
    *packed_size = (size_t)(out.at - packed);
    free(work);
    return MIVOX_OK;
}
