// variants: IN=u8|i8|u16|i16|u32|i32|f32|f64 FORMULA=0|1|2
#include "ops/unsharp/contrast_formula.h"

#if BYTES(IN) == 8
#define OUT f64
#else
#define OUT f32
#endif
#if FORMULA == MV_DIFFERENCE
#define AROUND IN
#else
#define AROUND OUT
#endif
#if FORMULA == MV_DIFFERENCE && !IS_FLOAT(IN) && BYTES(IN) == 4
#define EXACT i64 /* f32 would lose a small difference of large integers */
#else
#define EXACT OUT
#endif
#define RUN 4

KERNEL(contrast, 256)
(GLOBAL const IN *in, GLOBAL const AROUND *surround, GLOBAL OUT *out, i64 first, i64 count, OUT amount) {
    const i64 start = (i64)GROUP_X * 256 * RUN + THREAD_X;
    EXACT voxels[RUN], around[RUN];
    UNROLL
    for (int i = 0; i < RUN; i++) {
        const bool inside = start + 256 * i < count;
        voxels[i] = inside ? in[first + start + 256 * i] : 0;
        around[i] = inside ? surround[start + 256 * i] : 0;
    }
    UNROLL
    for (int i = 0; i < RUN; i++)
        if (start + 256 * i < count)
            out[start + 256 * i] = MV_CONTRAST(FORMULA, voxels[i], around[i], amount);
}
