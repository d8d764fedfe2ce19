/* Functions of float vectors, for *_simd.c files that are written once for f32 and f64. */
#ifndef MV_OPS_FLOAT_VECTORS_H
#define MV_OPS_FLOAT_VECTORS_H

#include <math.h>

#include "core/vector.h"

#ifdef __x86_64__
#define mv_sqrt_f32(v) ((vf32)MV_X86(_sqrt_ps)(v))
#define mv_sqrt_f64(v) ((vf64)MV_X86(_sqrt_pd)(v))
#else
#define MV_DEFINE_SQRT(T, root)                                                                              \
    MV_INLINE v##T mv_sqrt_##T(v##T v) {                                                                     \
        for (int i = 0; i < MV_LANES(T); i++)                                                                \
            v[i] = root(v[i]);                                                                               \
        return v;                                                                                            \
    }
MV_DEFINE_SQRT(f32, sqrtf)
MV_DEFINE_SQRT(f64, sqrt)
#endif

/* 2 to the power of min(v, 0), within 3e-7 of it. It is 0 from 2^-80 down, far from the slow denormals, and
 * NaN gives NaN. */
MV_INLINE vf32 mv_decay_f32(vf32 v) {
    v = mv_min_f32((vf32){0}, mv_max_f32(MV_SPLAT(vf32, -80.0F), v));
    const vf32 shifted = v + 0x1.8p23F, fraction = v - (shifted - 0x1.8p23F);
    static const f32 terms[] = {0.009675541334F, 0.05550713274F, 0.2402211972F, 0.6931469671F, 1};
    vf32 power = MV_SPLAT(vf32, 0.001327647198F);
    for (int i = 0; i < 5; i++)
        power = mv_fma_f32(power, fraction, MV_SPLAT(vf32, terms[i]));
    return power * (vf32)(((vu32)shifted + 127) << 23 & (vu32)(v > -80.0F));
}

MV_INLINE vf64 mv_decay_f64(vf64 v) {
    for (int i = 0; i < MV_LANES(f64); i++)
        v[i] = exp2(v[i] > 0 ? 0 : v[i]);
    return v;
}

/* Gives every NaN the same bits. Which of two NaNs an instruction passes on depends on the order of its
 * operands, and that may differ between the unrolled copies of a loop. */
MV_INLINE vf32 mv_one_nan_f32(vf32 v) {
    return (vf32)((vi32)v | (v != v)); /* NOLINT(misc-redundant-expression) */
}

MV_INLINE vf64 mv_one_nan_f64(vf64 v) {
    return (vf64)((vi64)v | (vi64)(v != v)); /* NOLINT(misc-redundant-expression) */
}

/* In a file that defines REAL: its vector type, a vector in memory, and name_f32 or name_f64. */
#define VREAL MV_JOIN(v, REAL)
#define VREAL_AT(pointer) MV_AT(VREAL, pointer)
#define OF_REAL(name) MV_JOIN(name##_, REAL)

/* Each vector of the first row of each plane of an mv_block. */
#define MV_FOR_COLUMNS(block, x, z)                                                                          \
    for (int64_t z = 0; z < (block).nz; z++)                                                                 \
        for (int64_t x = 0; x < (block).nx;                                                                  \
             x += MV_LANES(REAL), mv_block_progress(&(block), (block).ny * MV_VECTOR_BYTES))

#endif
