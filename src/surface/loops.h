/* Where the surface crosses a cube's edges, before it is cut into triangles. Cases and edges are as in
 * cubes.h. */
#ifndef MV_SURFACE_LOOPS_H
#define MV_SURFACE_LOOPS_H

#include "core/types.h"

enum { MV_MOST_LOOPS = 4, MV_LONGEST_LOOP = 12 };

typedef struct mv_cube_loop {
    int length;
    u8 edges[MV_LONGEST_LOOP];
} mv_cube_loop;

/* Gives their count. */
int mv_cube_loops(int inside, mv_cube_loop loops[MV_MOST_LOOPS]);
bool mv_edges_share_a_face(int a, int b);

#endif
