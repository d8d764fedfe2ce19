/* Every conversion passes through f32 where that is exact, and otherwise through f64. Most loops are
 * plain so that the compiler vectorises them. */
#include <string.h>

#include "core/vector.h"
#include "ops/common/convert.h"

enum { BLOCK = 1024 };

#define DEFINE_WIDEN(R)                                                                                      \
    static void to_##R(R *restrict to, mivox_type type, const void *restrict from, int64_t count) {          \
        switch (type) { MV_ALL_TYPES(WIDEN_CASE) }                                                           \
    }
#define WIDEN_CASE(id, T, low, high)                                                                         \
    case id:                                                                                                 \
        for (int64_t i = 0; i < count; i++)                                                                  \
            to[i] = (__typeof__(*to))((const T *)from)[i];                                                   \
        break;
DEFINE_WIDEN(f32)
DEFINE_WIDEN(f64)

/* Adding 1.5 times 2^52, or 2^23 for f32, leaves no bits for a fraction, and so rounds half to even. */
static void from_f64(void *restrict to, mivox_type type, const f64 *restrict from, int64_t count) {
    switch (type) {
#define NARROW_CASE(id, T, low, high)                                                                        \
    case id:                                                                                                 \
        for (int64_t i = 0; i < count; i++) {                                                                \
            f64 value = from[i] == from[i] ? from[i] : 0;                                                    \
            value = value > (f64)(low) ? value : (f64)(low);                                                 \
            value = value < (f64)(high) ? value : (f64)(high);                                               \
            ((T *)to)[i] = (T)(value + 0x1.8p52 - 0x1.8p52);                                                 \
        }                                                                                                    \
        break;
        MV_INTEGER_TYPES(NARROW_CASE)
    default:
        break;
    }
}

/* The whole number is the low bits of the result. */
MV_INLINE vu32 rounded(vf32 values, vf32 low, vf32 high) {
    values = (vf32)((vi32)values & (values == values)); /* NOLINT(misc-redundant-expression): NaN gives 0 */
    return (vu32)(mv_min_f32(mv_max_f32(values, low), high) + 0x1.8p23F);
}

/* For types of up to 16 bits. */
static void from_f32(void *restrict to, mivox_type type, const f32 *restrict from, int64_t count) {
    const vf32 low = MV_SPLAT(vf32, (f32)mv_type_lowest(type)),
               high = MV_SPLAT(vf32, (f32)mv_type_highest(type));
    const bool to_bytes = mivox_type_size(type) == 1;
    for (int64_t done = 0; done < count; done += BLOCK) {
        const int64_t part = mv_min(BLOCK, count - done);
        u32 bits[BLOCK];
        int64_t x = 0;
        for (; x + MV_LANES(f32) <= part; x += MV_LANES(f32))
            MV_AT(vu32, bits + x) = rounded(MV_AT(vf32, from + done + x), low, high);
        if (x < part)
            MV_AT(vu32, bits + x) =
                rounded((vf32)mv_load_part(from + done + x, (size_t)(part - x) * sizeof(f32)), low, high);
        if (to_bytes)
            for (int64_t i = 0; i < part; i++)
                ((u8 *)to)[done + i] = (u8)bits[i];
        else
            for (int64_t i = 0; i < part; i++)
                ((u16 *)to)[done + i] = (u16)bits[i];
    }
}

static bool f32_holds(mivox_type type) {
    return type == MIVOX_F32 || mivox_type_size(type) <= 2;
}

void MV_SIMD(mv_convert)(mivox_type to_type, void *to, mivox_type from_type, const void *from,
                         int64_t count) {
    const size_t to_size = mivox_type_size(to_type), from_size = mivox_type_size(from_type);
    if (to_type == from_type) {
        memcpy(to, from, (size_t)count * to_size);
    } else if (to_type == MIVOX_F32) {
        to_f32(to, from_type, from, count);
    } else if (to_type == MIVOX_F64) {
        to_f64(to, from_type, from, count);
    } else if (from_type == MIVOX_F32 && f32_holds(to_type)) {
        from_f32(to, to_type, from, count);
    } else {
        for (int64_t done = 0; done < count; done += BLOCK) {
            const int64_t part = mv_min(BLOCK, count - done);
            const char *source = (const char *)from + (size_t)done * from_size;
            char *target = (char *)to + (size_t)done * to_size;
            if (f32_holds(from_type) && f32_holds(to_type)) {
                f32 between[BLOCK];
                to_f32(between, from_type, source, part);
                from_f32(target, to_type, between, part);
            } else {
                f64 between[BLOCK];
                to_f64(between, from_type, source, part);
                from_f64(target, to_type, between, part);
            }
        }
    }
}
