/* Every conversion passes through f32 where that is exact, and otherwise through f64. The loops are
 * plain so that the compiler vectorises them. */
#include <string.h>

#include "core/vector.h"
#include "ops/cast/cast.h"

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

/* Adding and subtracting `big` leaves no bits for a fraction, and so rounds half to even. */
#define DEFINE_NARROW(R, big_number)                                                                         \
    static void from_##R(void *restrict to, mivox_type type, const R *restrict from, int64_t count) {        \
        const R big = big_number;                                                                            \
        switch (type) {                                                                                      \
            MV_INTEGER_TYPES(NARROW_CASE)                                                                    \
        default:                                                                                             \
            break;                                                                                           \
        }                                                                                                    \
    }
#define NARROW_CASE(id, T, low, high)                                                                        \
    case id:                                                                                                 \
        for (int64_t i = 0; i < count; i++) {                                                                \
            __typeof__(big + 0) value = from[i] == from[i] ? from[i] : 0;                                    \
            value = value > (__typeof__(big))(low) ? value : (__typeof__(big))(low);                         \
            value = value < (__typeof__(big))(high) ? value : (__typeof__(big))(high);                       \
            ((T *)to)[i] = (T)(value + big - big);                                                           \
        }                                                                                                    \
        break;
DEFINE_NARROW(f32, 0x1.8p23F)
DEFINE_NARROW(f64, 0x1.8p52)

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
