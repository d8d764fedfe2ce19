/* Applies an mv_voxel_map to a thread's voxels, which lie `stride` apart. Of `count`, the first `wanted`
 * are in the image. Every branch is the same for all threads. */
#include "ops/common/maps/map_steps.inc"
#include "ops/common/type_ids.inc"

#ifdef CONSTANT_STRIDE /* the offsets then go into the instructions, where STRIDED would hide them */
#define MAPPED_VOXEL(T, voxels) ((GLOBAL T *)(voxels) + first)[i * stride]
#else
#define MAPPED_VOXEL(T, voxels) STRIDED(T, (GLOBAL T *)(voxels) + first, i * sizeof(T), stride)
#endif

DEVICE void map_values(f32 *values, const f32 *others, int count, const mv_voxel_map *map) {
    NO_UNROLL
    for (int index = 0; index < map->count; index++)
        take_map_step(values, others, count, &map->steps[index]);
}

/* Stores values that have been through the map. */
DEVICE void store_mapped(const f32 *values, int count, int wanted, GLOBAL void *out, i64 first, int stride,
                         const mv_voxel_map *map) {
    if (map->out_type == TYPE_f32) {
        EACH_MAPPED if (i < wanted) MAPPED_VOXEL(f32, out) = values[i];
    } else if (map->out_type == TYPE_u8) { /* a whole number is the low bits of this sum */
        EACH_MAPPED if (i < wanted) MAPPED_VOXEL(u8, out) = (u8)f32_bits(values[i] + 0x1.8p23F);
    } else {
        EACH_MAPPED if (i < wanted) MAPPED_VOXEL(u16, out) = (u16)f32_bits(values[i] + 0x1.8p23F);
    }
}
