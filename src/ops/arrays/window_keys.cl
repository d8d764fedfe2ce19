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
        pad_run(in, type, out, pad, mv_run_at(runs, item), key);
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

/* Halves the range of keys until one is left, so a window of any size needs no sorting space. */
PLAIN_KERNEL(search_rank, 256)
(GLOBAL const T *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, int rank) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const T *corner = in + mv_padded_row(pad, run) + FIRST_X;
        const UNSIGNED first = type <= MV_I8 ? (UNSIGNED)128 : TOP;
        const PACK(UNSIGNED) zero = {0};
        PACK(T) found[PACKS], trial[PACKS];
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
        MV_WITH_TYPE(type, EACH_INSIDE(l) set_key(out, KNOWN, RESULT_AT(l), LANE_OF(found, l)))
    }
}

#ifdef MV_KERNEL_CODE
/* A bitonic sort of up to 32 keys, in registers. Its runs are single elements. */
KERNEL(sort_rank, 256)
(GLOBAL const T *RESTRICT in, GLOBAL u8 *RESTRICT out, int type, mv_padding pad, mv_runs runs,
 GLOBAL const int *RESTRICT offsets, int count, int rank) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        GLOBAL const T *corner = in + mv_padded_row(pad, run) + run.x;
        T keys[32];
        UNROLL
        for (int k = 0; k < 32; k++)
            keys[k] = k < count ? corner[offsets[k]] : (T)(TOP - 1);
        UNROLL
        for (int level = 0; level < 5; level++) {
            UNROLL
            for (int step = 0; step < 5; step++) {
                const int across = step > level ? 0 : step ? 1 << (level - step) : (2 << level) - 1;
                UNROLL
                for (int k = 0; k < 32; k++) {
                    const T one = keys[k], other = keys[k ^ across];
                    if ((k ^ across) > k) {
                        keys[k] = min(one, other);
                        keys[k ^ across] = max(one, other);
                    }
                }
            }
        }
        T found = keys[0];
        UNROLL
        for (int k = 1; k < 32; k++)
            found = k == rank ? keys[k] : found;
        set_key(out, type, run.row + run.x, found);
    }
}
#endif
