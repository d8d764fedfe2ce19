/* Vectors of the instruction set's own width, for *_simd.c files. They load from and store to any
 * address that suits their element: MV_AT(vf32, pointer) is an lvalue. */
#ifndef MV_CORE_VECTOR_H
#define MV_CORE_VECTOR_H

#include "core/simd.h"
#include "core/types.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__x86_64__)
#include <emmintrin.h>
#endif

#if defined(__AVX512F__)
#define MV_VECTOR_BYTES 64
#define MV_X86(name) _mm512##name
#define MV_X86_INTEGERS __m512i
#elif defined(__AVX2__)
#define MV_VECTOR_BYTES 32
#define MV_X86(name) _mm256##name
#define MV_X86_INTEGERS __m256i
#else
#define MV_VECTOR_BYTES 16
#define MV_X86(name) _mm##name
#define MV_X86_INTEGERS __m128i
#endif

#define MV_LANES(T) (MV_VECTOR_BYTES / (int)sizeof(T))
#define MV_DEFINE_VECTOR(T)                                                                                  \
    typedef T v##T __attribute__((vector_size(MV_VECTOR_BYTES), aligned(sizeof(T)), may_alias))
MV_DEFINE_VECTOR(u8);
MV_DEFINE_VECTOR(i8);
MV_DEFINE_VECTOR(u16);
MV_DEFINE_VECTOR(i16);
MV_DEFINE_VECTOR(u32);
MV_DEFINE_VECTOR(i32);
MV_DEFINE_VECTOR(u64);
MV_DEFINE_VECTOR(i64);
MV_DEFINE_VECTOR(f32);
MV_DEFINE_VECTOR(f64);

#define MV_AT(vector, pointer) (*(vector *)(pointer))
#define MV_INLINE static inline __attribute__((always_inline, unused))
/* For vectors that are kept on the stack, which could otherwise straddle cache lines. */
#define MV_ALIGNED _Alignas(MV_VECTOR_BYTES)
#define MV_UNROLL _Pragma("GCC unroll 128")

/* Keeps the compiler from loading a vector again for each use. */
#ifdef __x86_64__
#define MV_IN_REGISTER(vector) __asm__("" : "+v"(vector))
#else
#define MV_IN_REGISTER(vector) ((void)0)
#endif

/* The first `bytes` of a vector, for rows shorter than one. */
MV_INLINE vu8 mv_load_part(const void *from, size_t bytes) {
    vu8 part = {0};
    __builtin_memcpy(&part, from, bytes);
    return part;
}

/* mv_min_u8, mv_max_u8 and so on, for u8, i16, u16, i32, i64 and f32. Compilers take minutes over a sorting
 * network of loops over the lanes, and leave much of it scalar, so x86 and NEON name their instructions. */
#define MV_MIN_MAX_BY_LANES(T)                                                                               \
    MV_INLINE v##T mv_min_##T(v##T a, v##T b) {                                                              \
        for (int i = 0; i < MV_LANES(T); i++)                                                                \
            a[i] = a[i] < b[i] ? a[i] : b[i];                                                                \
        return a;                                                                                            \
    }                                                                                                        \
    MV_INLINE v##T mv_max_##T(v##T a, v##T b) {                                                              \
        for (int i = 0; i < MV_LANES(T); i++)                                                                \
            a[i] = a[i] > b[i] ? a[i] : b[i];                                                                \
        return a;                                                                                            \
    }
#define MV_MIN_MAX_BY_MASK(T)                                                                                \
    MV_INLINE v##T mv_min_##T(v##T a, v##T b) {                                                              \
        return b ^ ((a ^ b) & (v##T)(a < b));                                                                \
    }                                                                                                        \
    MV_INLINE v##T mv_max_##T(v##T a, v##T b) {                                                              \
        return a ^ ((a ^ b) & (v##T)(a < b));                                                                \
    }
#define MV_MIN_MAX_BY_NAME(T, native, suffix)                                                                \
    MV_INLINE v##T mv_min_##T(v##T a, v##T b) {                                                              \
        return (v##T)MV_X86(_min_##suffix)((native)a, (native)b);                                            \
    }                                                                                                        \
    MV_INLINE v##T mv_max_##T(v##T a, v##T b) {                                                              \
        return (v##T)MV_X86(_max_##suffix)((native)a, (native)b);                                            \
    }

#ifdef __x86_64__
MV_MIN_MAX_BY_NAME(u8, MV_X86_INTEGERS, epu8)
MV_MIN_MAX_BY_NAME(i16, MV_X86_INTEGERS, epi16)
MV_MIN_MAX_BY_NAME(f32, vf32, ps)
#elif !defined(__aarch64__)
MV_MIN_MAX_BY_LANES(u8)
MV_MIN_MAX_BY_LANES(i16)
MV_MIN_MAX_BY_LANES(f32)
#endif
#ifdef __AVX2__
MV_MIN_MAX_BY_NAME(u16, MV_X86_INTEGERS, epu16)
MV_MIN_MAX_BY_NAME(i32, MV_X86_INTEGERS, epi32)
#elif !defined(__aarch64__)
MV_MIN_MAX_BY_MASK(u16)
MV_MIN_MAX_BY_MASK(i32)
#endif
MV_MIN_MAX_BY_MASK(i64)

/* Stores to an aligned address without first reading it into the cache. It suits outputs too large to
 * stay there. Call mv_stream_fence before another thread reads them. */
#if defined(__x86_64__) && !defined(MV_SANITIZE)
#define mv_stream(pointer, vector) MV_X86(_stream_ps)((float *)(pointer), (vf32)(vector))
#define mv_stream_fence() _mm_sfence()
#else
#define mv_stream(pointer, vector) (MV_AT(vf32, pointer) = (vf32)(vector))
#define mv_stream_fence() ((void)0)
#endif
#define MV_STREAM_FROM_BYTES (16 * MV_MIB)

/* a * b + c. The build turns off automatic contraction, so that a voxel's bits never depend on
 * which unrolled copy of a loop computed it; this is the way to ask for a fused one. */
#ifdef __AVX2__
#define mv_fma_f32(a, b, c) ((vf32)MV_X86(_fmadd_ps)(a, b, c))
#elif defined(__aarch64__)
#define mv_fma_f32(a, b, c) ((vf32)vfmaq_f32(c, a, b))
#else
#define mv_fma_f32(a, b, c) ((a) * (b) + (c))
#endif
#define mv_fma_f64(a, b, c) ((a) * (b) + (c))

/* Subtracting zero keeps the sign of -0. */
#define MV_SPLAT(vector, value) ((value) - (vector){0})

#ifdef __aarch64__
#include <arm_neon.h>

#define MV_MIN_MAX_BY_NEON(T, suffix)                                                                        \
    MV_INLINE v##T mv_min_##T(v##T a, v##T b) {                                                              \
        return vminq_##suffix(a, b);                                                                         \
    }                                                                                                        \
    MV_INLINE v##T mv_max_##T(v##T a, v##T b) {                                                              \
        return vmaxq_##suffix(a, b);                                                                         \
    }
MV_MIN_MAX_BY_NEON(u8, u8)
MV_MIN_MAX_BY_NEON(i16, s16)
MV_MIN_MAX_BY_NEON(u16, u16)
MV_MIN_MAX_BY_NEON(i32, s32)

/* As on x86, a NaN on either side gives `b`, which NEON's own minimum does not. */
MV_INLINE vf32 mv_min_f32(vf32 a, vf32 b) {
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

MV_INLINE vf32 mv_max_f32(vf32 a, vf32 b) {
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}
#endif

#endif
