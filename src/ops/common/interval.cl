// variants: IN=u8|i8|u16|i16|u32|i32|f32|f64
#define OUT u8
#include "ops/common/packed_map.inc"

KERNEL(threshold, 256)(GLOBAL const IN *RESTRICT in, GLOBAL u8 *RESTRICT out, i64 count, IN low, IN high) {
    MAP_PACKED(in, out, count, voxel >= low && voxel <= high)
}
