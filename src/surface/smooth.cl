#include "surface/smooth_steps.h"

/* Without `neighbours` it only counts them. */
KERNEL(list_neighbours, 256)
(GLOBAL const u32 *corners, GLOBAL u32 *cursors, GLOBAL u32 *neighbours, i64 count) {
    if (ITEM >= count)
        return;
    const u32 corner = (u32)ITEM, place = atomic_add(cursors + corners[corner], 1);
    if (neighbours)
        neighbours[place] = corners[MV_NEXT_CORNER(corner)];
}

KERNEL(sort_neighbours, 256)(GLOBAL const u32 *starts, GLOBAL u32 *neighbours, i64 count) {
    if (ITEM < count)
        mv_sort_neighbours(ITEM, starts, neighbours);
}

KERNEL(relax, 256)
(GLOBAL const u32 *starts, GLOBAL const u32 *neighbours, GLOBAL const f32 *from, GLOBAL f32 *to, i64 count,
 f32 share) {
    if (ITEM < count)
        mv_relax_vertex(ITEM, starts, neighbours, from, to, share);
}
