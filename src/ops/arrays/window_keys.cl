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
        T best[RUN];
        EACH(l) best[l] = most ? (T)TOP : (T)(TOP - 1);
        for (int k = 0; k < count && most; k++) {
            GLOBAL const T *tap = corner + offsets[k];
            EACH(l) best[l] = tap[l * STEP] > best[l] ? tap[l * STEP] : best[l];
        }
        for (int k = 0; k < count && !most; k++) {
            GLOBAL const T *tap = corner + offsets[k];
            EACH(l) best[l] = tap[l * STEP] < best[l] ? tap[l * STEP] : best[l];
        }
        MV_WITH_TYPE(type, EACH_INSIDE(l) set_key(out, KNOWN, RESULT_AT(l), best[l]))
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
        T found[RUN], trial[RUN];
        UNSIGNED below[RUN];
        EACH(l) found[l] = (T)(0 - first);
        for (UNSIGNED bit = first; bit; bit >>= 1) {
            EACH(l) {
                trial[l] = (T)((UNSIGNED)found[l] + bit);
                below[l] = 0;
            }
            for (int k = 0; k < count; k++) {
                GLOBAL const T *tap = corner + offsets[k];
                EACH(l) below[l] += tap[l * STEP] < trial[l];
            }
            EACH(l) found[l] = below[l] <= (UNSIGNED)rank ? trial[l] : found[l];
        }
        MV_WITH_TYPE(type, EACH_INSIDE(l) set_key(out, KNOWN, RESULT_AT(l), found[l]))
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
