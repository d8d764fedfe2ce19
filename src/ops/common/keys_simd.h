/* Keys for rank filters on the CPU: integers in the voxels' order, with NaN above infinity. They are
 * u8, i16, i32 and i64, the types whose minimum the baseline instruction set has or comes nearest. */
#ifndef MV_OPS_KEYS_SIMD_H
#define MV_OPS_KEYS_SIMD_H

#include "core/vector.h"
#include "ops/common/keys.h"

/* What to XOR a voxel with, after any float mapping. `reversed` turns a minimum into a maximum. */
MV_INLINE i64 mv_cpu_key_flip(mivox_type type, bool reversed) {
    const i64 top = type == MIVOX_I8    ? INT8_MIN
                    : type == MIVOX_U16 ? INT16_MIN
                    : type == MIVOX_U32 ? INT32_MIN
                                        : 0;
    return reversed ? ~top : top;
}

/* Negative NaNs sort lowest, and the subtraction wraps them round to the top. */
#define MV_DEFINE_FLOAT_KEYS(F, I, U, sign_shift, nan_count)                                                 \
    MV_INLINE v##I mv_key_##F(v##I bits) {                                                                   \
        return (v##I)(((v##U)bits ^ ((v##U)(bits >> (sign_shift)) >> 1)) - (nan_count));                     \
    }                                                                                                        \
    MV_INLINE v##I mv_unkey_##F(v##I key) {                                                                  \
        key = (v##I)((v##U)key + (nan_count));                                                               \
        return key ^ (v##I)((v##U)(key >> (sign_shift)) >> 1);                                               \
    }
MV_DEFINE_FLOAT_KEYS(f32, i32, u32, 31, 0x7FFFFFU)
MV_DEFINE_FLOAT_KEYS(f64, i64, u64, 63, UINT64_C(0xFFFFFFFFFFFFF))

#endif
