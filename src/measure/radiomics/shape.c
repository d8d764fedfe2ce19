/* The features of the marching cubes' mesh, whose vertices lie halfway between voxels, and of the principal
 * axes. */
#include <stdlib.h>

#include "core/list.h"
#include "measure/radiomics/region.h"

typedef struct point {
    double radius; /* first, to sort by */
    double at[3];
} point;
typedef MV_LIST(point) points;

/* The least and the greatest u, in half voxels, of the vertices in each row v of each plane across one axis.
 */
typedef struct spans {
    int plane, u, v; /* axes */
    int64_t planes, rows;
    i32 (*ends)[2]; /* both 0 for none */
} spans;

static void note_vertex(spans all[3], const i32 at[3]) {
    for (const spans *own = all; own < all + 3; own++) {
        i32 *ends = own->ends[at[own->plane] * own->rows + at[own->v]];
        const i32 u = at[own->u];
        ends[0] = !ends[0] || u < ends[0] ? u : ends[0];
        ends[1] = u > ends[1] ? u : ends[1];
    }
}

static void march(const mv_region *region, mv_cube_census *census, spans all[3]) {
    const int64_t *size = region->size, plane = size[0] * size[1];
    for (i32 z = 0; z + 1 < size[2]; z++)
        for (i32 y = 0; y + 1 < size[1]; y++) {
            const u16 *row = region->grid + z * plane + y * size[0];
            for (i32 x = 0, inside = 0; x + 1 < size[0]; x++) {
                const u16 *next = row + x + 1;
                inside = (inside >> 1 & 0x55) | next[0] << 1 | next[size[0]] << 3 | next[plane] << 5 |
                         next[plane + size[0]] << 7;
                if (!inside || inside == 255)
                    continue;
                census->counts[inside]++;
                census->places[inside][0] += x;
                census->places[inside][1] += y;
                census->places[inside][2] += z;
                for (int axis = 0; axis < 3; axis++)
                    if ((inside ^ inside >> (1 << axis)) & 1)
                        note_vertex(all,
                                    (i32[]){2 * x + (axis == 0), 2 * y + (axis == 1), 2 * z + (axis == 2)});
            }
        }
}

/* Appends the corners of one side of a plane's convex hull. `chain` has room for a point in each row. */
static mivox_status add_hull(const mv_region *region, const spans *own, int64_t plane, int side,
                             int64_t (*chain)[2], points *hull) {
    int64_t count = 0;
    for (int64_t v = 0; v < own->rows; v++) {
        const int64_t u = own->ends[plane * own->rows + v][side];
        if (!u)
            continue;
        for (; count > 1; count--) {
            const int64_t *a = chain[count - 2], *b = chain[count - 1],
                          bulge = (b[0] - a[0]) * (v - a[1]) - (u - a[0]) * (b[1] - a[1]);
            if (side ? bulge > 0 : bulge < 0)
                break;
        }
        chain[count][0] = u;
        chain[count++][1] = v;
    }
    for (int64_t i = 0; i < count; i++) {
        point corner = {0};
        corner.at[own->plane] = (double)plane * region->spacing[own->plane] / 2;
        corner.at[own->u] = (double)chain[i][0] * region->spacing[own->u] / 2;
        corner.at[own->v] = (double)chain[i][1] * region->spacing[own->v] / 2;
        MV_TRY(MV_APPEND(*hull, corner));
    }
    return MIVOX_OK;
}

static double squared_gap(const double a[3], const double b[3]) {
    return (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]) + (a[2] - b[2]) * (a[2] - b[2]);
}

/* The greater of `best` and the widest pair. Two points are no farther apart than their radii from any
 * centre. */
static double widest(point *all, int64_t count, double best) {
    double centre[3] = {0};
    for (int64_t i = 0; i < 3 * count; i++)
        centre[i % 3] += all[i / 3].at[i % 3] / (double)count;
    for (int64_t i = 0; i < count; i++)
        all[i].radius = sqrt(squared_gap(all[i].at, centre));
    if (count)
        qsort(all, (size_t)count, sizeof *all, mv_compare_doubles);
    for (int64_t i = count - 1; i > 0; i--)
        for (int64_t k = i - 1; k >= 0 && all[i].radius + all[k].radius > best; k--)
            if (squared_gap(all[i].at, all[k].at) > best * best)
                best = sqrt(squared_gap(all[i].at, all[k].at));
    return best;
}

static mivox_status find_diameters(const mv_region *region, const spans all[3], points *hull) {
    static const int places[3] = {MV_shape_Maximum2DDiameterRow, MV_shape_Maximum2DDiameterColumn,
                                  MV_shape_Maximum2DDiameterSlice};
    double *f = region->features, best = 0;
    for (int axis = 0; axis < 3; axis++) {
        int64_t(*chain)[2] = mv_region_alloc(region, all[axis].rows, sizeof *chain);
        MV_TRY(mv_scope_status(region->scratch));
        f[places[axis]] = 0;
        hull->count = 0;
        for (int64_t plane = 0; plane < all[axis].planes; plane++) {
            const int64_t first = hull->count;
            for (int side = 0; side < 2; side++)
                MV_TRY(add_hull(region, &all[axis], plane, side, chain, hull));
            if (hull->count > first)
                f[places[axis]] = widest(hull->items + first, hull->count - first, f[places[axis]]);
        }
        best = fmax(best, f[places[axis]]);
    }
    f[MV_shape_Maximum3DDiameter] = widest(hull->items, hull->count, best);
    return MIVOX_OK;
}

/* Jacobi's rotations leave the eigenvalues on the diagonal. */
static void diagonalise(double m[3][3]) {
    for (int turn = 0; turn < 24; turn++) {
        const int p = turn % 3, q = (p + 1) % 3, r = (p + 2) % 3;
        if (m[p][q] == 0)
            continue;
        const double angle = atan(2 * m[p][q] / (m[q][q] - m[p][p])) / 2, c = cos(angle), s = sin(angle),
                     a = m[r][p], b = m[r][q];
        m[p][p] -= s / c * m[p][q];
        m[q][q] += s / c * m[p][q];
        m[p][q] = m[q][p] = 0;
        m[r][p] = m[p][r] = c * a - s * b;
        m[r][q] = m[q][r] = s * a + c * b;
    }
}

static void find_axes(const mv_region *region) {
    const u32 nx = (u32)region->size[0], ny = (u32)region->size[1];
    double sums[3] = {0}, m[3][3] = {{0}}, *f = region->features;
    for (int64_t i = 0; i < region->count; i++) {
        const u32 row = region->places[i] / nx, z = row / ny;
        const double at[3] = {region->places[i] - row * nx, row - z * ny, z};
        for (int a = 0; a < 3; a++) {
            sums[a] += at[a];
            for (int b = 0; b < 3; b++)
                m[a][b] += at[a] * at[b];
        }
    }
    const double count = (double)region->count;
    for (int a = 0; a < 3; a++)
        for (int b = 0; b < 3; b++)
            m[a][b] =
                (m[a][b] - sums[a] * sums[b] / count) / count * (region->spacing[a] * region->spacing[b]);
    diagonalise(m);
    double lengths[3];
    for (int a = 0; a < 3; a++)
        lengths[a] = 4 * sqrt(fmax(m[a][a], 0));
    qsort(lengths, 3, sizeof *lengths, mv_compare_doubles);
    f[MV_shape_LeastAxisLength] = lengths[0];
    f[MV_shape_MinorAxisLength] = lengths[1];
    f[MV_shape_MajorAxisLength] = lengths[2];
    f[MV_shape_Elongation] = lengths[1] / lengths[2];
    f[MV_shape_Flatness] = lengths[0] / lengths[2];
}

mivox_status mv_shape_features(const mv_region *region) {
    const int mark = mv_scope_mark(region->scratch);
    mv_cube_census census = {0};
    spans all[3];
    for (int axis = 0; axis < 3; axis++) {
        const int v = (axis + 2) % 3;
        all[axis] = (spans){axis, (axis + 1) % 3, v, 2 * region->size[axis], 2 * region->size[v], NULL};
        all[axis].ends = mv_region_alloc(region, all[axis].planes * all[axis].rows, sizeof *all->ends);
    }
    MV_TRY(mv_scope_status(region->scratch));
    march(region, &census, all);
    mv_mesh_features(region, &census);
    region->features[MV_shape_VoxelVolume] =
        (double)region->count * region->spacing[0] * region->spacing[1] * region->spacing[2];
    find_axes(region);
    points hull = {0};
    const mivox_status status = find_diameters(region, all, &hull);
    MV_DISCARD(hull);
    mv_scope_rewind(region->scratch, mark);
    return status;
}
