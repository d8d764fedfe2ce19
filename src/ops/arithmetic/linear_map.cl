// variants: IN=u8|i8|u16|i16|u32|i32|f32 OUT=f32
// variants: IN=f64 OUT=f64
#include "device/qualifiers.h"
#include "ops/arithmetic/formulas.h"
#include "ops/common/exact_type.inc"
#include "ops/common/packed_map.inc"

MV_DEFINE_LINEAR_MAP(linear, REAL)

KERNEL(linear_map, 256)(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, i64 count, linear map) {
    MAP_PACKED(in, out, count, (OUT)linear_apply(map, voxel))
}
