// variants: IN=u8|i16|u16|f32
#include "ops/common/maps/voxel_map.inc"

#define PACKED (16 / BYTES(IN))
DEFINE_PACK(pack, IN, PACKED);

/* As pack_flat, through maps.before. */
KERNEL(pack_mapped, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL u16 *RESTRICT halves, i64 count, i64 half_count,
 const mv_voxel_maps maps) {
    const int wanted = (int)clamp(count - ITEM * 16, (i64)0, (i64)16);
    f32 values[16];
    if (wanted == 16) {
        UNROLL
        for (int part = 0; part < BYTES(IN); part++) {
            const pack loaded = ((GLOBAL const pack *)in)[ITEM * BYTES(IN) + part];
            UNROLL
            for (int i = 0; i < PACKED; i++)
                values[part * PACKED + i] = loaded.v[i];
        }
    } else {
        UNROLL
        for (int i = 0; i < 16; i++)
            values[i] = i < wanted ? in[ITEM * 16 + i] : 0;
    }
    map_values(values, 0, 16, &maps.before);
    u32 bits = 0;
    UNROLL
    for (int i = 0; i < 16; i++)
        bits |= (u32)(values[i] < 0 || values[i] > 0) << i;
    if (ITEM < half_count)
        halves[ITEM] = (u16)(bits & ((1U << wanted) - 1));
}
