/* Numbers at unaligned places, in either byte order. */
#ifndef MV_IO_BYTES_H
#define MV_IO_BYTES_H

#include <string.h>

#include "core/types.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "mivox needs a little-endian processor");

static inline u16 mv_get_u16(const u8 *at, bool big_endian) {
    u16 value;
    memcpy(&value, at, sizeof value);
    return big_endian ? __builtin_bswap16(value) : value;
}

static inline u32 mv_get_u32(const u8 *at, bool big_endian) {
    u32 value;
    memcpy(&value, at, sizeof value);
    return big_endian ? __builtin_bswap32(value) : value;
}

static inline u64 mv_get_u64(const u8 *at, bool big_endian) {
    u64 value;
    memcpy(&value, at, sizeof value);
    return big_endian ? __builtin_bswap64(value) : value;
}

static inline f32 mv_get_f32(const u8 *at, bool big_endian) {
    return (union {
               u32 bits;
               f32 value;
           }){mv_get_u32(at, big_endian)}
        .value;
}

static inline f64 mv_get_f64(const u8 *at, bool big_endian) {
    return (union {
               u64 bits;
               f64 value;
           }){mv_get_u64(at, big_endian)}
        .value;
}

/* Stores the low `size` bytes of `value`. */
static inline void mv_put(u8 *at, u64 value, int size, bool big_endian) {
    for (int i = 0; i < size; i++)
        at[big_endian ? size - 1 - i : i] = (u8)(value >> 8 * i);
}

static inline void mv_swap_bytes(u8 *samples, i64 count, int size) {
    if (size == 2)
        for (i64 i = 0; i < count; i++)
            ((u16 *)samples)[i] = __builtin_bswap16(((u16 *)samples)[i]);
    else if (size == 4)
        for (i64 i = 0; i < count; i++)
            ((u32 *)samples)[i] = __builtin_bswap32(((u32 *)samples)[i]);
    else if (size == 8)
        for (i64 i = 0; i < count; i++)
            ((u64 *)samples)[i] = __builtin_bswap64(((u64 *)samples)[i]);
}

#endif
