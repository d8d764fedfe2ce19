#include <math.h>
#include <string.h>

#include "core/vector.h"
#include "ops/common/bits/bits.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { BLOCK = 1024 };

#define IS_ZERO(voxel)                                                                                       \
    _Generic((voxel), f32                                                                                    \
             : !(fabsf((f32)(voxel)) > 0), f64                                                               \
             : !(fabs((f64)(voxel)) > 0), default                                                            \
             : (voxel) == 0)

void MV_SIMD(mv_flag_zeros)(u8 *restrict flags, mivox_type type, const void *restrict voxels, int64_t count) {
    switch (type) {
#define FLAG(id, T, lowest, highest)                                                                         \
    case id:                                                                                                 \
        for (int64_t i = 0; i < count; i++)                                                                  \
            flags[i] = IS_ZERO(((const T *)voxels)[i]);                                                      \
        break;
        MV_ALL_TYPES(FLAG)
    }
}

void MV_SIMD(mv_replace_flagged)(void *restrict to, const void *restrict from, size_t size,
                                 const u8 *restrict flags, const void *value, int64_t count) {
#define REPLACE(T)                                                                                           \
    if (size == sizeof(T)) {                                                                                 \
        T other;                                                                                             \
        memcpy(&other, value, sizeof other);                                                                 \
        for (int64_t i = 0; i < count; i++) {                                                                \
            const T own = ((const T *)from)[i];                                                              \
            ((T *)to)[i] = flags[i] ? other : own;                                                           \
        }                                                                                                    \
    }
    REPLACE(u8)
    REPLACE(u16)
    REPLACE(u32)
    REPLACE(u64)
}

/* A bit for each of 64 bytes that is zero. */
MV_INLINE u64 zero_bytes(const u8 *bytes) {
    u64 bits = 0;
#ifdef __SSE2__
    for (int i = 0; i < 64; i += 16) {
        const __m128i part = _mm_loadu_si128((const void *)(bytes + i));
        bits |= (u64)_mm_movemask_epi8(_mm_cmpeq_epi8(part, _mm_setzero_si128())) << i;
    }
#else
    for (int i = 0; i < 64; i += 8) {
        const u64 low_bits = 0x7F7F7F7F7F7F7F7F;
        u64 part;
        memcpy(&part, bytes + i, 8);
        part = ~(((part & low_bits) + low_bits) | part | low_bits);
        bits |= (part >> 7) * 0x0102040810204080 >> 56 << i;
    }
#endif
    return bits;
}

MV_INLINE void pack_bytes(u64 *words, const u8 *bytes, int64_t count, u64 flip) {
    const int64_t whole = count / 64, rest = count % 64;
    for (int64_t i = 0; i < whole; i++)
        words[i] = zero_bytes(bytes + 64 * i) ^ flip;
    if (rest) {
        u8 padded[64] = {0};
        if (!whole)
            memcpy(padded + 64 - rest, bytes, (size_t)rest);
        words[whole] = (zero_bytes(whole ? bytes + count - 64 : padded) ^ flip) >> (64 - rest);
    }
}

void MV_SIMD(mv_pack_row)(u64 *words, mivox_type type, const void *voxels, int64_t count, bool inverted) {
    if (type == MIVOX_U8 || type == MIVOX_I8) {
        pack_bytes(words, voxels, count, inverted ? 0 : UINT64_MAX);
        return;
    }
    for (int64_t done = 0; done < count; done += BLOCK) {
        u8 flags[BLOCK];
        const int64_t part = mv_min(BLOCK, count - done);
        MV_SIMD(mv_flag_zeros)
        (flags, type, (const char *)voxels + (size_t)done * mivox_type_size(type), part);
        pack_bytes(words + done / 64, flags, part, inverted ? UINT64_MAX : 0);
    }
}
