/* Whether a voxel of a mask of any mivox_type is neither zero nor NaN. */
#include "ops/common/type_ids.inc"

DEVICE bool is_set(GLOBAL const u8 *mask, int type, i64 at) {
    if (type <= TYPE_i8)
        return mask[at] != 0;
    if (type <= TYPE_i16)
        return ((GLOBAL const u16 *)mask)[at] != 0;
    if (type <= TYPE_i32)
        return ((GLOBAL const u32 *)mask)[at] != 0;
    if (type == TYPE_f32)
        return (((GLOBAL const u32 *)mask)[at] & 0x7FFFFFFFU) - 1 < 0x7F800000U;
    return (((GLOBAL const u64 *)mask)[at] << 1) - 1 < (u64)0xFFE00000U << 32;
}
