/* Binary erosion on one bit an element. Each row has whole words of border on both sides, and there are rows
 * of it too, so a place in the window is a fixed number of words and bits from any element. */
#include "ops/arrays/elements.h"

#if !defined(MV_KERNEL_CODE) && defined(__AVX2__)
#include <immintrin.h>
#define HAS_BYTE_MASKS 1
#else
#define HAS_BYTE_MASKS 0
#endif

DEVICE u32 bits_of(GLOBAL const u8 *bytes, int count) {
    u32 bits = 0;
#if HAS_BYTE_MASKS
    if (count == 32)
        return ~(u32)_mm256_movemask_epi8(
            _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), _mm256_setzero_si256()));
#endif
#ifdef MV_KERNEL_CODE
    if (count == 32 && (u64)bytes % 8 == 0)
#else
    if (count == 32)
#endif
    {
        UNROLL
        for (int i = 0; i < 4; i++) {
            u64 eight;
#ifdef MV_KERNEL_CODE
            eight = ((GLOBAL const u64 *)bytes)[i];
#else
            memcpy(&eight, bytes + 8 * i, 8);
#endif
            const u64 low = 0x7F7F7F7F7F7F7F7F, tops = (((eight & low) + low) | eight) & ~low;
            bits |= (u32)((tops >> 7) * 0x0102040810204080 >> 56) << 8 * i;
        }
        return bits;
    }
    for (int i = 0; i < count; i++)
        bits |= (u32)(bytes[i] != 0) << i;
    return bits;
}

/* The CPU reads a whole word's bytes where the row has them, which is quicker than a few. */
DEVICE u32 last_bits(GLOBAL const u8 *row, int x, int count) {
#ifndef MV_KERNEL_CODE
    if (x)
        return bits_of(row + x + count - 32, 32) >> (32 - count);
#endif
    return bits_of(row + x, count);
}

/* `pad` counts words along x, apart from its size. With `ones` it reads nothing, and sets every element. */
PLAIN_KERNEL(pack_truths, 256)
(GLOBAL const u8 *RESTRICT in, GLOBAL u32 *RESTRICT out, mv_padding pad, mv_runs runs, int margin, u32 flip,
 u32 outside, int ones) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        const int row = mv_source_row(pad, run);
        GLOBAL u32 *words = out + margin + run.row;
        const int whole_end = row < 0 ? 0 : min(run.end, pad.before[0] + pad.size[0] / 32);
        for (int word = run.x; word < run.end; word++) {
            for (; word >= pad.before[0] && word < whole_end; word++)
                words[word] = ones ? ~0U : bits_of(in + row + (word - pad.before[0]) * 32, 32) ^ flip;
            if (word == run.end)
                break;
            const int x = (word - pad.before[0]) * 32,
                      count = row < 0 || x < 0 ? 0 : clamp(pad.size[0] - x, 0, 32);
            const u32 inside = count == 32 ? ~0U : (1U << count) - 1;
            const u32 bits = ones || !count ? ~0U : last_bits(in + row, x, count) ^ flip;
            words[word] = (bits & inside) | (outside & ~inside);
        }
    }
}

#ifdef MV_KERNEL_CODE
#define WORDS 1
#define PACK u32
#else
#include <core/vector.h> /* in angle brackets, so that it is not pasted into kernels */
#define WORDS 32
#define PACK vu32
#endif
#define PACK_WORDS ((int)sizeof(PACK) / 4)
#define EACH(p)                                                                                              \
    UNROLL                                                                                                   \
    for (int p = 0; p < WORDS / PACK_WORDS; p++)
#define AT(words, p) (*(GLOBAL PACK *)((words) + (p)*PACK_WORDS))

/* Only the bits of `mask` change. It and `changed` may be null. `taps` holds pairs of words and bits. */
PLAIN_KERNEL(erode_truths, 256)
(GLOBAL const u32 *RESTRICT in, GLOBAL u32 *RESTRICT out, GLOBAL const u32 *RESTRICT mask, int margin,
 int items, GLOBAL const int *RESTRICT taps, int count, GLOBAL int *changed) {
    FOR_ITEMS (item, items) {
        const i64 first = margin + item * WORDS;
        PACK all[WORDS / PACK_WORDS], any = {0};
        const PACK every = ~any;
        EACH(p) all[p] = every;
        for (int k = 0; k < count; k++) {
            GLOBAL const u32 *tap = in + first + taps[2 * k];
            const int shift = taps[2 * k + 1];
            if (shift) {
                EACH(p) all[p] &= AT(tap, p) >> shift | AT(tap + 1, p) << (32 - shift);
            } else {
                EACH(p) all[p] &= AT(tap, p);
            }
        }
        EACH(p) {
            const PACK flips = (all[p] ^ AT(in + first, p)) & (mask ? AT(mask + first, p) : every);
            AT(out + first, p) = AT(in + first, p) ^ flips;
            any |= flips;
        }
        u32 moved = 0;
        for (int i = 0; i < PACK_WORDS && changed; i++)
            moved |= ((const u32 *)&any)[i];
#ifdef MV_KERNEL_CODE
        if (moved)
            *changed = 1;
#else
        if (moved && !__atomic_load_n(changed, __ATOMIC_RELAXED))
            atomic_or(changed, 1);
#endif
    }
}

/* The runs count bytes of bits, each of which gives eight elements. */
PLAIN_KERNEL(unpack_truths, 256)
(GLOBAL const u8 *RESTRICT in, GLOBAL u8 *RESTRICT out, mv_padding pad, mv_runs runs, int margin, u32 flip) {
    FOR_ITEMS (item, runs.count) {
        mv_run run = mv_run_at(runs, item);
        GLOBAL u8 *row = out + (i64)(run.row / runs.nx) * pad.size[0];
        run.y += pad.before[1];
        run.z += pad.before[2];
        GLOBAL const u8 *bits = in + 4 * ((i64)margin + mv_padded_row(pad, run) + pad.before[0]);
#if HAS_BYTE_MASKS
        for (; run.x + 4 <= run.end && 8 * run.x + 32 <= pad.size[0]; run.x += 4) {
            const __m256i word = _mm256_set1_epi32((int)(*(const u32 *)(bits + run.x) ^ flip));
            const __m256i which =
                _mm256_setr_epi64x(0, 0x0101010101010101, 0x0202020202020202, 0x0303030303030303);
            const __m256i picked =
                _mm256_shuffle_epi8(word, which) & _mm256_set1_epi64x((i64)0x8040201008040201);
            _mm256_storeu_si256((void *)(row + 8 * run.x), _mm256_min_epu8(picked, _mm256_set1_epi8(1)));
        }
#endif
        for (int i = run.x; i < run.end; i++) {
            const u64 spread = (u64)(u8)(bits[i] ^ flip) * 0x0101010101010101 & 0x8040201008040201;
            const u64 eight = (spread + 0x7F7F7F7F7F7F7F7F) >> 7 & 0x0101010101010101;
            const int count = min(pad.size[0] - 8 * i, 8);
#ifdef MV_KERNEL_CODE
            if (count == 8 && (u64)row % 8 == 0)
                ((GLOBAL u64 *)row)[i] = eight;
#else
            if (count == 8)
                memcpy(row + 8 * i, &eight, 8);
#endif
            else
                for (int k = 0; k < count; k++)
                    row[8 * i + k] = (u8)(eight >> 8 * k);
        }
    }
}

PLAIN_KERNEL(flag_truths, 256)(GLOBAL const u8 *RESTRICT in, int type, GLOBAL u8 *RESTRICT out, int count) {
    FOR_ITEMS (item, count)
        out[item] = fabs(mv_element(in, type, item)) > 0;
}
