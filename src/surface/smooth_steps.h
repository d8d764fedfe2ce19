/* What smoothing does for each vertex, for C and for kernels. Vertex v has the neighbours from starts[v] up
 * to starts[v + 1]. On a closed surface, each follows it in exactly one triangle. */
#ifndef MV_SURFACE_SMOOTH_STEPS_H
#define MV_SURFACE_SMOOTH_STEPS_H

#include "ops/common/shared.h"

#define MV_NEXT_CORNER(corner) ((corner) % 3 == 2 ? (corner)-2 : (corner) + 1)

/* A fixed order makes the sums repeatable. */
MV_BOTH void mv_sort_neighbours(i64 vertex, MV_GLOBAL const u32 *starts, MV_GLOBAL u32 *neighbours) {
    for (u32 i = starts[vertex] + 1; i < starts[vertex + 1]; i++) {
        const u32 neighbour = neighbours[i];
        u32 place = i;
        for (; place > starts[vertex] && neighbours[place - 1] > neighbour; place--)
            neighbours[place] = neighbours[place - 1];
        neighbours[place] = neighbour;
    }
}

/* Moves a vertex a share of the way to the mean of its neighbours. */
MV_BOTH void mv_relax_vertex(i64 vertex, MV_GLOBAL const u32 *starts, MV_GLOBAL const u32 *neighbours,
                             MV_GLOBAL const f32 *from, MV_GLOBAL f32 *to, f32 share) {
    f32 pull[3] = {0, 0, 0};
    for (u32 i = starts[vertex]; i < starts[vertex + 1]; i++)
        for (int axis = 0; axis < 3; axis++)
            pull[axis] += from[3 * (i64)neighbours[i] + axis] - from[3 * vertex + axis];
    share /= (f32)(starts[vertex + 1] - starts[vertex]);
    for (int axis = 0; axis < 3; axis++)
        to[3 * vertex + axis] = from[3 * vertex + axis] + share * pull[axis];
}

#endif
