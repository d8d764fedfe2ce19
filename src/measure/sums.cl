// variants: IN=u8|i8|u16|i16|u32|i32|f32|f64
#include "measure/sums.h"
#include "ops/common/exact_type.inc"

#define ROWS 256

/* Whoever makes the low word wrap round carries into the high one. */
DEVICE void add_sums(GLOBAL mv_sums *total, const mv_sums *own) {
    UNROLL
    for (int i = 0; i < MV_SUM_COUNT; i++) {
        GLOBAL u32 *words = (GLOBAL u32 *)&total->sums[i];
        const u32 low = (u32)own->sums[i], high = (u32)(own->sums[i] >> 32) + (atomic_add(words, low) > ~low);
        if (high)
            atomic_add(words + 1, high);
    }
    UNROLL
    for (int i = 0; i < 6; i++)
        atomic_max(&total->reach[i], own->reach[i]);
}

/* A thread walks down ROWS voxels, and hands in its sums when it enters another region. `scales` has each
 * region's least value, steps to a unit and span in steps. `levels` may be null. */
KERNEL(sum_regions, 256)
(GLOBAL const IN *RESTRICT in, GLOBAL const u32 *RESTRICT regions, GLOBAL const REAL *RESTRICT scales,
 GLOBAL mv_sums *totals, GLOBAL u16 *RESTRICT levels, int level_count, int nx, int ny) {
    const int x = VOXEL_X, top = VOXEL_Y * ROWS;
    const mv_sums none = {{0}, {0}};
    mv_sums sums = none;
    u32 current = 0;
    for (int y = top; x < nx && y < min(top + ROWS, ny); y++) {
        const i64 at = ((i64)VOXEL_Z * ny + y) * nx + x;
        const u32 region = regions ? regions[at] : 1;
        const REAL value = in[at];
        u16 level = MV_NO_LEVEL;
        if (region) {
            if (region != current && current) {
                add_sums(totals + current - 1, &sums);
                sums = none;
            }
            current = region;
            GLOBAL const REAL *scale = scales + 3 * (i64)(region - 1);
            const u32 steps = isfinite(value) ? (u32)rint(MV_STEPS_OF(value, scale[0], scale[1])) : 0;
            mv_add_voxel(&sums, x, y, VOXEL_Z, steps);
            if (levels && isfinite(value))
                level = mv_grey_level(steps, (u32)scale[2], level_count);
        }
        if (levels)
            levels[at] = level;
    }
    if (current)
        add_sums(totals + current - 1, &sums);
}
