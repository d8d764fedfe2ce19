/* Works out the triangles of each case of marching cubes. Each face is cut by a rule that looks at that face
 * alone, so two cubes agree on the face between them, and the surface has no holes. */
#include <pthread.h>
#include <string.h>

#include "surface/cubes.h"
#include "surface/loops.h"
#include "surface/surface.h"

enum { EDGE_CODES = 24, NO_EDGE = 255 };

static u8 cases[256][MV_CASE_BYTES];

static u8 edge_between(int a, int b) {
    return (u8)((a & b) | (a ^ b) >> 1 << 3);
}

/* Going anticlockwise round a face as seen from outside, the surface runs from where a stretch of inside
 * corners begins to where it ends. So inside corners that touch only by a diagonal stay apart. */
static void cut_face(int inside, int axis, int side, u8 next[EDGE_CODES]) {
    const int u = 1 << (axis + 2 - side) % 3, v = 1 << (axis + 1 + side) % 3, base = side << axis;
    const int ring[4] = {base, base | u, base | u | v, base | v};
    for (int i = 0; i < 4; i++) {
        const int before = ring[(i + 3) % 4];
        if (!(inside >> ring[i] & 1) || inside >> before & 1)
            continue;
        int last = i;
        while (inside >> ring[(last + 1) % 4] & 1)
            last++;
        next[edge_between(before, ring[i])] = edge_between(ring[last % 4], ring[(last + 1) % 4]);
    }
}

bool mv_edges_share_a_face(int a, int b) {
    return (~(a ^ b) & 7 & ~(1 << (a >> 3)) & ~(1 << (b >> 3))) != 0;
}

/* A fan whose spokes lay in a face could coincide with those of the next cube. */
static int apex_of(const u8 *loop, int length) {
    for (int apex = 0; apex < length; apex++) {
        int spoke = 2;
        while (spoke < length - 1 && !mv_edges_share_a_face(loop[apex], loop[(apex + spoke) % length]))
            spoke++;
        if (spoke >= length - 1)
            return apex;
    }
    return 0;
}

int mv_cube_loops(int inside, mv_cube_loop loops[MV_MOST_LOOPS]) {
    u8 next[EDGE_CODES];
    int count = 0;
    memset(next, NO_EDGE, sizeof next);
    for (int face = 0; face < 6; face++)
        cut_face(inside, face / 2, face % 2, next);
    for (int start = 0; start < EDGE_CODES; start++) {
        mv_cube_loop loop = {0};
        for (u8 edge = (u8)start; next[edge] != NO_EDGE; loop.length++) {
            loop.edges[loop.length] = edge;
            edge = next[edge];
            next[loop.edges[loop.length]] = NO_EDGE;
        }
        if (loop.length)
            loops[count++] = loop;
    }
    return count;
}

static void work_out_cases(void) {
    for (int inside = 0; inside < 256; inside++) {
        u8 *out = cases[inside] + 1;
        mv_cube_loop loops[MV_MOST_LOOPS];
        for (int which = 0, count = mv_cube_loops(inside, loops); which < count; which++) {
            const u8 *loop = loops[which].edges;
            const int length = loops[which].length;
            for (int i = 1, apex = apex_of(loop, length); i < length - 1; i++, cases[inside][0]++) {
                *out++ = loop[apex];
                *out++ = loop[(apex + i) % length];
                *out++ = loop[(apex + i + 1) % length];
            }
        }
    }
}

const u8 *mv_cube_cases(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, work_out_cases);
    return (const u8 *)cases;
}
