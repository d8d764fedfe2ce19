// variants: IN=u8 OUT=i8|u16|i16|u32|i32|f32|f64
// variants: IN=i8 OUT=u8|u16|i16|u32|i32|f32|f64
// variants: IN=u16 OUT=u8|i8|i16|u32|i32|f32|f64
// variants: IN=i16 OUT=u8|i8|u16|u32|i32|f32|f64
// variants: IN=u32 OUT=u8|i8|u16|i16|i32|f32|f64
// variants: IN=i32 OUT=u8|i8|u16|i16|u32|f32|f64
// variants: IN=f32 OUT=u8|i8|u16|i16|u32|i32|f64
// variants: IN=f64 OUT=u8|i8|u16|i16|u32|i32|f32
#include "ops/common/packed_map.inc"

DEVICE OUT converted(IN value) {
#if IS_FLOAT(OUT)
    return (OUT)value;
#elif IS_FLOAT(IN)
    /* An f32 rounds a 32-bit maximum up, so that bound is compared with and never converted back. */
    const IN rounded = rint(value);
    if (rounded >= (IN)HIGHEST(OUT))
        return HIGHEST(OUT);
    return rounded > (IN)LOWEST(OUT) ? (OUT)rounded : (OUT)(value == value ? LOWEST(OUT) : 0);
#elif BYTES(IN) == 4 || BYTES(OUT) == 4
    return (OUT)clamp((i64)value, (i64)LOWEST(OUT), (i64)HIGHEST(OUT));
#else
    return (OUT)clamp((int)value, LOWEST(OUT), HIGHEST(OUT));
#endif
}

KERNEL(cast, 256)(GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, i64 count) {
    MAP_PACKED(in, out, count, converted(voxel))
}
