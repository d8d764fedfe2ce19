/* The area and volume of PyRadiomics' mesh. It differs from that of `surface` in two rules: a cube whose
 * corner (0, 1, 1) is inside takes its complement's triangles, and a loop is cut into those with the most
 * area. */
#include <pthread.h>

#include "measure/radiomics/region.h"
#include "surface/loops.h"

enum { DECIDING_CORNER = 1 << 6, MOST_TRIANGLES = 5 };

typedef struct cube {
    int count;
    u8 triangles[MOST_TRIANGLES][3];
} cube;

static cube cubes[256];

static void place_vertex(int edge, const double spacing[3], double at[3]) {
    for (int axis = 0; axis < 3; axis++)
        at[axis] = ((edge >> axis & 1) + (edge >> 3 == axis ? 0.5 : 0)) * spacing[axis];
}

/* Gives the area, which is also the normal's length. */
static double find_normal(const u8 edges[3], const double spacing[3], double normal[3]) {
    double at[3][3];
    for (int i = 0; i < 3; i++)
        place_vertex(edges[i], spacing, at[i]);
    for (int axis = 0; axis < 3; axis++) {
        const int a = (axis + 1) % 3, b = (axis + 2) % 3;
        normal[axis] =
            ((at[1][a] - at[0][a]) * (at[2][b] - at[0][b]) - (at[1][b] - at[0][b]) * (at[2][a] - at[0][a])) /
            2;
    }
    return sqrt(normal[0] * normal[0] + normal[1] * normal[1] + normal[2] * normal[2]);
}

/* The most area between two vertices of a loop, with no cut that lies in a face. Appends its triangles to
 * `out`. NOLINTNEXTLINE(misc-no-recursion): the span shrinks */
static double cut_loop(const mv_cube_loop *loop, int first, int last, cube *out) {
    const u8 *edges = loop->edges;
    if (last - first < 2)
        return 0;
    if (last - first < loop->length - 1 && mv_edges_share_a_face(edges[first], edges[last]))
        return -100;
    const cube before = *out;
    double most = -INFINITY, normal[3];
    for (int apex = first + 1; apex < last; apex++) {
        cube tried = before;
        u8 *own = tried.triangles[tried.count++];
        own[0] = edges[first], own[1] = edges[apex], own[2] = edges[last];
        double area = find_normal(own, (double[]){1, 1, 1}, normal);
        area += cut_loop(loop, first, apex, &tried);
        area += cut_loop(loop, apex, last, &tried);
        if (area > most + 1e-9) {
            most = area;
            *out = tried;
        }
    }
    return most;
}

static void work_out_cubes(void) {
    for (int inside = 0; inside < 256; inside++) {
        mv_cube_loop loops[MV_MOST_LOOPS];
        for (int i = 0, count = mv_cube_loops(inside & DECIDING_CORNER ? 255 - inside : inside, loops);
             i < count; i++)
            cut_loop(&loops[i], 0, loops[i].length - 1, &cubes[inside]);
    }
}

void mv_mesh_features(const mv_region *region, const mv_cube_census *census) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, work_out_cubes);
    const double *spacing = region->spacing;
    double *f = region->features, area = 0, volume = 0;
    for (int inside = 1; inside < 255; inside++)
        for (int i = 0; i < cubes[inside].count && census->counts[inside]; i++) {
            double normal[3], corner[3];
            area += census->counts[inside] * find_normal(cubes[inside].triangles[i], spacing, normal);
            place_vertex(cubes[inside].triangles[i][0], spacing, corner);
            for (int axis = 0; axis < 3; axis++)
                volume +=
                    (inside & DECIDING_CORNER ? -1 : 1) * normal[axis] / 3 *
                    (census->places[inside][axis] * spacing[axis] + census->counts[inside] * corner[axis]);
        }
    f[MV_shape_MeshVolume] = volume = fabs(volume);
    f[MV_shape_SurfaceArea] = area;
    f[MV_shape_SurfaceVolumeRatio] = area / volume;
    f[MV_shape_Sphericity] = cbrt(36 * M_PI * volume * volume) / area;
}
