// variants: REAL=f32|f64 OUT=f32
// variants: REAL=f64 OUT=f64
#include "ops/arithmetic/formulas.h"
#include "ops/common/type_ids.inc"

/* A thread's 8 voxels lie 256 apart. The type, a mivox_type, is the same for all threads. */
DEVICE void load(REAL *values, GLOBAL const u8 *voxels, int type, i64 first, i64 count) {
#define LOAD(T)                                                                                              \
    if (type == TYPE_##T) {                                                                                  \
        UNROLL                                                                                               \
        for (int i = 0; i < 8; i++)                                                                          \
            values[i] = ((GLOBAL const T *)voxels)[min(first + 256 * i, count - 1)];                         \
    }
    LOAD(u8)
    LOAD(i8)
    LOAD(u16)
    LOAD(i16)
    LOAD(f32)
#if BYTES(REAL) == 8
    LOAD(u32)
    LOAD(i32)
    LOAD(f64)
#endif
}

KERNEL(combine, 256)
(GLOBAL const u8 *in, int in_type, GLOBAL const u8 *other, int other_type, GLOBAL OUT *out, i64 count,
 int operation) {
    const i64 first = (i64)GROUP_X * 2048 + THREAD_X;
    REAL a[8] = {0}, b[8] = {0};
    load(a, in, in_type, first, count);
    load(b, other, other_type, first, count);
    UNROLL
    for (int i = 0; i < 8; i++)
        if (first + 256 * i < count)
            out[first + 256 * i] = (OUT)MV_COMBINED(operation, a[i], b[i]);
}
