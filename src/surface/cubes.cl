#include "surface/cubes.h"

/* The counts have one entry more, which gets the total when they are scanned. */
KERNEL(count_cuts, 256)
(GLOBAL const u32 *bits, GLOBAL const u8 *cases, GLOBAL u32 *edges, GLOBAL u32 *vertex_counts,
 GLOBAL u32 *triangle_counts, i64 items, mv_lattice lattice) {
    if (ITEM < items)
        mv_count_cuts(&lattice, mv_item_at(&lattice, ITEM), bits, cases, edges, vertex_counts,
                      triangle_counts);
    else if (ITEM == items)
        vertex_counts[items] = triangle_counts[items] = 0;
}

KERNEL(make_surface, 256)
(GLOBAL const u32 *bits, GLOBAL const u8 *cases, GLOBAL const u32 *edges, GLOBAL const u32 *vertices_before,
 GLOBAL const u32 *triangles_before, GLOBAL const u8 *voxels, GLOBAL f32 *vertices, GLOBAL u32 *corners,
 i64 items, mv_lattice lattice) {
    if (ITEM >= items || triangles_before[ITEM] == triangles_before[ITEM + 1])
        return;
    const mv_item item = mv_item_at(&lattice, ITEM);
    mv_place_vertices(&lattice, item, voxels, edges, vertices + 3 * (i64)vertices_before[ITEM]);
    mv_join_vertices(&lattice, item, bits, cases, edges, vertices_before,
                     corners + 3 * (i64)triangles_before[ITEM]);
}
