/* Vectors of the instruction set's own width, for *_simd.c files. They load from and store to any
 * address that suits their element: MV_AT(vf32, pointer) is an lvalue. */
#ifndef MV_CORE_VECTOR_H
#define MV_CORE_VECTOR_H

#include "core/simd.h"
#include "core/types.h"

#if defined(__AVX512F__)
#define MV_VECTOR_BYTES 64
#elif defined(__AVX2__)
#define MV_VECTOR_BYTES 32
#else
#define MV_VECTOR_BYTES 16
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
#define MV_UNROLL _Pragma("GCC unroll 128")

/* Defines mv_min_u8, mv_max_u8 and so on. Compilers turn each loop into one instruction. */
#define MV_DEFINE_MIN_MAX(T)                                                                                 \
    MV_INLINE v##T mv_min_##T(v##T a, v##T b) {                                                              \
        v##T least = a;                                                                                      \
        for (int i = 0; i < MV_LANES(T); i++)                                                                \
            least[i] = a[i] < b[i] ? a[i] : b[i];                                                            \
        return least;                                                                                        \
    }                                                                                                        \
    MV_INLINE v##T mv_max_##T(v##T a, v##T b) {                                                              \
        v##T most = a;                                                                                       \
        for (int i = 0; i < MV_LANES(T); i++)                                                                \
            most[i] = a[i] > b[i] ? a[i] : b[i];                                                             \
        return most;                                                                                         \
    }
MV_DEFINE_MIN_MAX(u8)
MV_DEFINE_MIN_MAX(i16)
MV_DEFINE_MIN_MAX(u16)
MV_DEFINE_MIN_MAX(i32)
MV_DEFINE_MIN_MAX(i64)
MV_DEFINE_MIN_MAX(f32)

/* a * b + c. The build turns off automatic contraction, so that a voxel's bits never depend on
 * which unrolled copy of a loop computed it; this is the way to ask for a fused one. */
#if defined(__AVX512F__)
#define mv_fma_f32(a, b, c) ((vf32)__builtin_ia32_vfmaddps512_mask(a, b, c, 0xFFFF, 4))
#elif defined(__AVX2__)
#define mv_fma_f32(a, b, c) ((vf32)__builtin_ia32_vfmaddps256(a, b, c))
#else
#define mv_fma_f32(a, b, c) ((a) * (b) + (c))
#endif
#define mv_fma_f64(a, b, c) ((a) * (b) + (c))

/* Subtracting zero keeps the sign of -0. */
#define MV_SPLAT(vector, value) ((value) - (vector){0})

#endif
