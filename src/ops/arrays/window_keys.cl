// variants: BITS=16|32|64
/* Windows that pick an element, on keys: signed integers in the elements' order. */
#include "ops/arrays/elements.h"
#define T JOIN(i, BITS)
#define UNSIGNED JOIN(u, BITS)
#define TOP ((UNSIGNED)((UNSIGNED)1 << (BITS - 1)))
#define READ(type, index) key_at(in, type, index)

/* From an element's bits to its key, and back. */
DEVICE T flipped(T bits, int type) {
    if (type == MV_F32S || type == MV_F64S)
        return bits < 0 ? (T)(bits ^ (T)(TOP - 1)) : bits;
    return type == MV_U16 || type == MV_U32 || type == MV_U64S ? (T)(bits ^ (T)TOP) : bits;
}

DEVICE T key_at(GLOBAL const u8 *in, int type, i64 index) {
    if (BITS == 16 && type <= MV_I8)
        return type == MV_U8 ? (T)(in[index] - 128) : (T)(i8)in[index];
    const T bits = ((GLOBAL const T *)in)[index];
    const T infinity = (T)(BITS == 32 ? 0x7F800000 : 0x7FF0000000000000), size = (T)(bits & (T)(TOP - 1));
    return (type == MV_F32S || type == MV_F64S) && size > infinity ? size : flipped(bits, type);
}

DEVICE void set_key(GLOBAL u8 *out, int type, i64 index, T key) {
    if (BITS == 16 && type <= MV_I8)
        out[index] = (u8)(type == MV_U8 ? key + 128 : key);
    else
        ((GLOBAL T *)out)[index] = flipped(key, type);
}

#include "ops/arrays/padded.inc"

/* `outside` has the bits of one element. */
PLAIN_KERNEL(pad_keys, 256)
(GLOBAL const u8 *RESTRICT in, int type, GLOBAL T *RESTRICT out, mv_padding pad, mv_runs runs, i64 outside) {
    const T key = type == MV_U8   ? (T)((u8)outside - 128)
                  : type == MV_I8 ? (T)(i8)outside
                                  : flipped((T)outside, type);
    FOR_ITEMS (item, runs.count)
        pad_run(in, type, out, pad, runs, mv_run_at(runs, item), key);
}

PLAIN_KERNEL(extreme, 256)
(GLOBAL const T *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, int most) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const T *corner = in + mv_padded_row(pad, run) + FIRST_X;
        PACK(T) best[PACKS], kept[PACKS];
        EACH_PACK(p) best[p] = TAP(corner + offsets[0], p);
        for (int k = 1; k < count && most; k++) {
            EACH_PACK(p) best[p] = MOST(best[p], TAP(corner + offsets[k], p));
        }
        for (int k = 1; k < count && !most; k++) {
            EACH_PACK(p) best[p] = LEAST(best[p], TAP(corner + offsets[k], p));
        }
        EACH_PACK(p) kept[p] = best[p];
        MV_WITH_TYPE(type, EACH_INSIDE(l) set_key(out, KNOWN, RESULT_AT(l), LANE_OF(kept, l)))
    }
}

#if BITS > 16
/* Each half shrinks to the keys that lie in it, so this takes some ten turns however long the keys are. */
DEVICE void search(GLOBAL const T *corner, mv_runs runs, UNSIGNED first, GLOBAL const int *RESTRICT offsets,
                   int count, int rank, PACK(T) * low) {
    (void)runs, (void)first;
    const PACK(T) zero = {0};
    PACK(T) high[PACKS], middle[PACKS], under[PACKS], over[PACKS], reached[PACKS];
    EACH_PACK(p) low[p] = high[p] = TAP(corner + offsets[0], p);
    for (int k = 1; k < count; k++) {
        EACH_PACK(p) {
            low[p] = LEAST(low[p], TAP(corner + offsets[k], p));
            high[p] = MOST(high[p], TAP(corner + offsets[k], p));
        }
    }
    for (;;) {
        T differing = 0;
        EACH(l) differing |= LANE_OF(low, l) ^ LANE_OF(high, l);
        if (!differing)
            return;
        EACH_PACK(p) {
            middle[p] = (low[p] & high[p]) + ((low[p] ^ high[p]) >> 1);
            under[p] = low[p], over[p] = high[p], reached[p] = zero;
        }
        for (int k = 0; k < count; k++) {
            EACH_PACK(p) {
                const PACK(T) key = TAP(corner + offsets[k], p);
                under[p] = CHOSEN(key > middle[p], under[p], MOST(under[p], key));
                over[p] = CHOSEN(key > middle[p], LEAST(over[p], key), over[p]);
                reached[p] = CHOSEN(key > middle[p], reached[p], reached[p] + 1);
            }
        }
        EACH_PACK(p) {
            low[p] = CHOSEN(reached[p] <= rank, over[p], CHOSEN(reached[p] == rank + 1, under[p], low[p]));
            high[p] = CHOSEN(reached[p] > rank, under[p], CHOSEN(reached[p] == rank, over[p], high[p]));
        }
    }
}
#else
/* A bit at a time from `first` on, which is quicker for short keys. */
DEVICE void search(GLOBAL const T *corner, mv_runs runs, UNSIGNED first, GLOBAL const int *RESTRICT offsets,
                   int count, int rank, PACK(T) * found) {
    (void)runs;
    const PACK(UNSIGNED) zero = {0};
    PACK(T) trial[PACKS];
    PACK(UNSIGNED) below[PACKS];
    EACH_PACK(p) found[p] = (PACK(T))(zero - first);
    for (UNSIGNED bit = first; bit; bit >>= 1) {
        EACH_PACK(p) {
            trial[p] = (PACK(T))((PACK(UNSIGNED))found[p] + bit);
            below[p] = zero;
        }
        for (int k = 0; k < count; k++) {
            EACH_PACK(p) below[p] -= (PACK(UNSIGNED))WHERE(TAP(corner + offsets[k], p) < trial[p]);
        }
        EACH_PACK(p) found[p] ^= (found[p] ^ trial[p]) & WHERE(below[p] <= (UNSIGNED)rank);
    }
}
#endif

/* Halves the range of keys until one is left, so a window of any size needs no sorting space. */
PLAIN_KERNEL(search_rank, 256)
(GLOBAL const T *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, int rank) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const T *corner = in + mv_padded_row(pad, run) + FIRST_X;
        PACK(T) found[PACKS];
        search(corner, runs, type <= MV_I8 ? (UNSIGNED)128 : TOP, offsets, count, rank, found);
        MV_WITH_TYPE(type, EACH_INSIDE(l) set_key(out, KNOWN, RESULT_AT(l), LANE_OF(found, l)))
    }
}

#if defined(MV_KERNEL_CODE) && BITS == 16
#define KEYS i32 /* a GPU's registers are no narrower */
#else
#define KEYS PACK(T)
#endif
/* The CPU has too few registers for more, and its compilers take long enough over one list. */
#ifdef MV_KERNEL_CODE
#define LONGEST_HALF 32
#define BOTH_LISTS UNROLL
#else
#define LONGEST_HALF 14
#define BOTH_LISTS NO_UNROLL
#endif

/* Batcher's odd-even merge sort. */
DEVICE void sort_keys(KEYS *keys, int count) {
    UNROLL
    for (int level = 0; level < (LONGEST_HALF > 16 ? 5 : 4); level++) {
        UNROLL
        for (int step = 0; step < (LONGEST_HALF > 16 ? 5 : 4); step++) {
            const int gap = 1 << level >> step;
            UNROLL
            for (int i = 0; i < count; i++)
                if (gap && i + gap < count && !(i & gap) == !step &&
                    i >> (level + 1) == (i + gap) >> (level + 1)) {
                    const KEYS one = keys[i], other = keys[i + gap];
                    keys[i] = LEAST(one, other);
                    keys[i + gap] = MOST(one, other);
                }
        }
    }
}

/* Sorts two lists of `each` keys. Any rank + 1 keys that begin the lists end at or above the one sought, and
 * some end with it. */
DEVICE KEYS ranked(GLOBAL const T *corner, GLOBAL const int *RESTRICT offsets, int count, int rank,
                   int each) {
    const KEYS zero = {0}, highest = zero + (T)(TOP - 1);
    KEYS keys[LONGEST_HALF], first[LONGEST_HALF];
    BOTH_LISTS
    for (int list = 0; list < 2; list++) {
        UNROLL
        for (int k = 0; k < each; k++) {
            const KEYS key = *(GLOBAL const PACK(T) *)(corner + offsets[min(list * each + k, count - 1)]);
            keys[k] = list * each + k < count ? key : highest;
        }
        sort_keys(keys, each);
        UNROLL
        for (int k = 0; k < each && !list; k++)
            first[k] = keys[k];
    }
    KEYS found = rank < each ? first[rank] : highest;
    UNROLL
    for (int k = 0; k < each; k++) {
        const int other = rank - 1 - k;
        if (other >= -1 && other < each)
            found = LEAST(found, other < 0 ? keys[k] : MOST(keys[k], first[max(other, 0)]));
    }
    return found;
}

/* For up to twice LONGEST_HALF keys. */
PLAIN_KERNEL(sort_rank, 256)
(GLOBAL const T *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, int rank) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const T *corner = in + mv_padded_row(pad, run) + FIRST_X;
        PACK(T) found[PACKS];
        NO_UNROLL
        for (int p = 0; p < PACKS; p++, corner += PACK_LANES * STEP)
            found[p] =
                (PACK(T))(count <= 4                          ? ranked(corner, offsets, count, rank, 2)
                          : count <= 10                       ? ranked(corner, offsets, count, rank, 5)
                          : count <= 16                       ? ranked(corner, offsets, count, rank, 8)
                          : count <= 28 || LONGEST_HALF == 14 ? ranked(corner, offsets, count, rank, 14)
                          : count <= 34 ? ranked(corner, offsets, count, rank, min(17, LONGEST_HALF))
                          : count <= 50 ? ranked(corner, offsets, count, rank, min(25, LONGEST_HALF))
                                        : ranked(corner, offsets, count, rank, LONGEST_HALF));
        MV_WITH_TYPE(type, EACH_INSIDE(l) set_key(out, KNOWN, RESULT_AT(l), LANE_OF(found, l)))
    }
}

/* The key that `place` others precede, from a sorted list of the least `kept`. */
DEVICE KEYS among_least(GLOBAL const T *corner, GLOBAL const int *RESTRICT offsets, int count, int place,
                        T flip, int kept) {
    const KEYS zero = {0};
    KEYS least[MV_MOST_KEPT_KEYS];
    UNROLL
    for (int i = 0; i < kept; i++)
        least[i] = zero + (T)(TOP - 1);
    for (int k = 0; k < count; k++) {
        const KEYS key = *(GLOBAL const PACK(T) *)(corner + offsets[k]) ^ flip;
        UNROLL
        for (int i = kept - 1; i > 0; i--)
            least[i] = LEAST(least[i], MOST(least[i - 1], key));
        least[0] = LEAST(least[0], key);
    }
    KEYS found = least[0];
    UNROLL
    for (int i = 1; i < kept; i++)
        found = i == place ? least[i] : found;
    return found ^ flip;
}

/* In one pass, for a rank among the first or last MV_MOST_KEPT_KEYS. */
PLAIN_KERNEL(outer_rank, 256)
(GLOBAL const T *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, int rank) {
    const int place = min(rank, count - 1 - rank);
    const T flip = place == rank ? 0 : -1; /* which reverses the keys' order */
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const T *corner = in + mv_padded_row(pad, run) + FIRST_X;
        PACK(T) found[PACKS];
        NO_UNROLL
        for (int p = 0; p < PACKS; p++, corner += PACK_LANES * STEP)
            found[p] =
                (PACK(T))(place < 4   ? among_least(corner, offsets, count, place, flip, 4)
                          : place < 8 ? among_least(corner, offsets, count, place, flip, 8)
                                      : among_least(corner, offsets, count, place, flip, MV_MOST_KEPT_KEYS));
        MV_WITH_TYPE(type, EACH_INSIDE(l) set_key(out, KNOWN, RESULT_AT(l), LANE_OF(found, l)))
    }
}
