/* Points and directions in three dimensions. */
#ifndef MV_TRACK_POINT_H
#define MV_TRACK_POINT_H

#include <math.h>

#include "core/geometry.h"

typedef struct mv_point {
    double x, y, z;
} mv_point;

/* a + factor * b */
static inline mv_point mv_moved(mv_point a, double factor, mv_point b) {
    return (mv_point){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

static inline mv_point mv_minus(mv_point a, mv_point b) {
    return mv_moved(a, -1, b);
}

static inline mv_point mv_between(mv_point a, mv_point b, double share) {
    return mv_moved(a, share, mv_minus(b, a));
}

static inline mv_point mv_from_ras(mv_point a) {
    return (mv_point){-a.x, -a.y, a.z};
}

static inline double mv_dot(mv_point a, mv_point b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline mv_point mv_cross(mv_point a, mv_point b) {
    return (mv_point){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static inline double mv_apart(mv_point a, mv_point b) {
    return sqrt(mv_dot(mv_minus(a, b), mv_minus(a, b)));
}

/* `fallback` stands in for a vector with no length. */
static inline mv_point mv_unit(mv_point a, mv_point fallback) {
    const double length = sqrt(mv_dot(a, a));
    return length > 1e-9 && isfinite(length) ? mv_moved((mv_point){0}, 1 / length, a) : fallback;
}

/* The unit vector at right angles to a unit `axis` that is nearest to `wanted`. */
static inline mv_point mv_square_to(mv_point axis, mv_point wanted) {
    const mv_point other = fabs(axis.x) < 0.7 ? (mv_point){1, 0, 0} : (mv_point){0, 1, 0};
    return mv_unit(mv_moved(wanted, -mv_dot(wanted, axis), axis), mv_unit(mv_cross(axis, other), other));
}

static inline mv_point mv_turned(const mv_affine *map, mv_point a) {
    const double(*m)[4] = map->m;
    return (mv_point){m[0][0] * a.x + m[0][1] * a.y + m[0][2] * a.z,
                      m[1][0] * a.x + m[1][1] * a.y + m[1][2] * a.z,
                      m[2][0] * a.x + m[2][1] * a.y + m[2][2] * a.z};
}

static inline mv_point mv_mapped(const mv_affine *map, mv_point a) {
    return mv_moved(mv_turned(map, a), 1, (mv_point){map->m[0][3], map->m[1][3], map->m[2][3]});
}

static inline mv_point mv_point_of(const double numbers[3]) {
    return (mv_point){numbers[0], numbers[1], numbers[2]};
}

static inline void mv_point_store(mv_point point, float words[3]) {
    words[0] = (float)point.x;
    words[1] = (float)point.y;
    words[2] = (float)point.z;
}

#endif
