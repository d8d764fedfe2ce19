/* Several point-wise steps in one pass. */
#define CONSTANT_STRIDE
#include "ops/common/maps/functions.inc"
#include "ops/common/maps/voxel_map.inc"

#define COUNT 16

DEVICE void load_any(f32 *values, int count, int wanted, GLOBAL const u8 *voxels, int type, i64 first,
                     int stride) {
    if (type == TYPE_f32) {
        EACH_MAPPED values[i] = i < wanted ? MAPPED_VOXEL(const f32, voxels) : 0;
    } else if (type == TYPE_i16) {
        EACH_MAPPED values[i] = i < wanted ? MAPPED_VOXEL(const i16, voxels) : 0;
    } else if (type == TYPE_u16) {
        EACH_MAPPED values[i] = i < wanted ? MAPPED_VOXEL(const u16, voxels) : 0;
    } else {
        EACH_MAPPED values[i] = i < wanted ? MAPPED_VOXEL(const u8, voxels) : 0;
    }
}

DEVICE void take_steps(f32 *values, const f32 *others, int count, const mv_voxel_map *map) {
    NO_UNROLL
    for (int index = 0; index < map->count; index++)
        if (map->steps[index].kind < MV_MAP_DIVIDE)
            take_map_step(values, others, count, &map->steps[index]);
        else
            TAKE_FUNCTION_STEP(map->steps[index]);
}

KERNEL(map_voxels, 256)
(GLOBAL const u8 *RESTRICT in, GLOBAL const u8 *RESTRICT operand, GLOBAL u8 *RESTRICT out, i64 total,
 const mv_voxel_maps maps) {
    const mv_voxel_map *map =
        &maps.after; /* alone, it is small enough for nvcc to index it by a chain of tests */
    const i64 first = (i64)GROUP_X * 256 * COUNT + THREAD_X;
    const int wanted = (int)min((total - first + 255) / 256, (i64)COUNT);
    f32 values[COUNT], others[COUNT];
    load_any(values, COUNT, wanted, in, map->in_type, first, 256);
    if (operand) {
        load_any(others, COUNT, wanted, operand, map->operand_type, first, 256);
        take_steps(values, others, COUNT, map);
    } else {
        take_steps(values, 0, COUNT, map);
    }
    store_mapped(values, COUNT, wanted, out, first, 256, map);
}
