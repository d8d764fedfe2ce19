/* The inner loops of the reconstructions. Lengths are multiples of MV_ALGEBRA_STEP. */
#ifndef MV_FDOT_ALGEBRA_H
#define MV_FDOT_ALGEBRA_H

#include "core/simd.h"
#include "core/types.h"

enum { MV_ALGEBRA_STEP = 64 };

MV_SIMD_DECLARE(double, mv_dot_product, (const f32 *a, const f32 *b, i64 length));
/* The sum of (a * b) squared. */
MV_SIMD_DECLARE(double, mv_row_energy, (const f32 *a, const f32 *b, i64 length));
/* x += step * last[0] * last[1], and then gives the sum of max(x, 0) * next[0] * next[1]. */
MV_SIMD_DECLARE(double, mv_row_step,
                (f32 * x, f32 step, const f32 *const last[2], const f32 *const next[2], i64 length));

#endif
