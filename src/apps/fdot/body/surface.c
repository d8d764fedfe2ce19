/* Points and rays against the body's surface. */
#include <math.h>
#include <string.h>

#include "apps/fdot/body/body.h"
#include "core/numbers.h"

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void voxel_holding(const mv_body *body, const double place[3], i64 at[3]) {
    for (int axis = 0; axis < 3; axis++)
        at[axis] = (i64)floor(fmax(fmin(place[axis] / body->grid.spacing[axis], 1e9), -1e9));
}

/* Both shapes are what lies within two or three pairs of walls that meet at right angles. */
static double shape_depth(const mv_body *body, const double place[3], double normal[3]) {
    double depths[3], normals[3][3] = {{0}}, offset[3];
    for (int axis = 0; axis < 3; axis++) {
        offset[axis] = place[axis] - body->extent[axis] / 2;
        depths[axis] = body->extent[axis] / 2 - fabs(offset[axis]);
        normals[axis][axis] = offset[axis] < 0 ? -1 : 1;
    }
    if (body->shape == MV_SHAPE_CYLINDER) {
        const double radius = hypot(offset[0], offset[1]);
        depths[0] = body->extent[0] / 2 - radius;
        depths[1] = INFINITY;
        for (int axis = 0; axis < 2 && radius > 0; axis++)
            normals[0][axis] = offset[axis] / radius;
    }
    int nearest = 0;
    double beyond[3] = {0};
    for (int wall = 0; wall < 3; wall++) {
        nearest = depths[wall] < depths[nearest] ? wall : nearest;
        for (int axis = 0; axis < 3; axis++)
            beyond[axis] -= fmin(depths[wall], 0) * normals[wall][axis];
    }
    const double distance = sqrt(dot(beyond, beyond));
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = distance > 0 ? beyond[axis] / distance : normals[nearest][axis];
    return distance > 0 ? -distance : depths[nearest];
}

static bool has_wall(const mv_tissue_voxel *voxel) {
    return voxel->wall[0] != 0 || voxel->wall[1] != 0 || voxel->wall[2] != 0;
}

/* The middle of a voxel's piece of wall, relative to `place`. Gives its area. */
static double wall_piece(const mv_body *body, const i64 at[3], const double place[3], double offset[3],
                         double normal[3]) {
    const mv_tissue_voxel *voxel = &body->voxels[mv_voxel_number(body->grid.size, at)];
    const double wall[3] = {voxel->wall[0], voxel->wall[1], voxel->wall[2]}, area = sqrt(dot(wall, wall));
    for (int axis = 0; axis < 3; axis++) {
        normal[axis] = wall[axis] / area;
        offset[axis] =
            ((double)at[axis] + 0.5) * body->grid.spacing[axis] + voxel->depth * normal[axis] - place[axis];
    }
    return area;
}

/* Fits a plane to the pieces of wall around a place. False if there are none. */
static bool fit_wall(const mv_body *body, const double place[3], double *depth, double normal[3]) {
    i64 low[3], high[3], at[3];
    voxel_holding(body, place, at);
    for (int axis = 0; axis < 3; axis++) {
        low[axis] = mv_max(at[axis] - 2, 0);
        high[axis] = mv_min(at[axis] + 3, body->grid.size[axis]);
    }
    double total = 0, mean[3] = {0}, direction[3] = {0};
    for (at[2] = low[2]; at[2] < high[2]; at[2]++)
        for (at[1] = low[1]; at[1] < high[1]; at[1]++)
            for (at[0] = low[0]; at[0] < high[0]; at[0]++) {
                if (!has_wall(&body->voxels[mv_voxel_number(body->grid.size, at)]))
                    continue;
                double offset[3], facing[3], weight = wall_piece(body, at, place, offset, facing);
                weight *= expf((f32)(-dot(offset, offset) / (body->coarsest_side * body->coarsest_side)));
                total += weight;
                for (int axis = 0; axis < 3; axis++) {
                    mean[axis] += weight * offset[axis];
                    direction[axis] += weight * facing[axis];
                }
            }
    const double length = sqrt(dot(direction, direction));
    if (!(length > 0))
        return false;
    for (int axis = 0; axis < 3; axis++)
        normal[axis] = direction[axis] / length;
    *depth = dot(mean, normal) / total;
    return true;
}

static double nearest_wall(const mv_body *body, const double place[3], bool inside, double normal[3]) {
    double least = INFINITY;
    for (i32 cell = 0; cell < body->count; cell++) {
        const i32 voxel = mv_voxel_of(body, cell);
        if (!has_wall(&body->voxels[voxel]))
            continue;
        i64 at[3];
        double offset[3], facing[3];
        mv_voxel_indices(body->grid.size, voxel, at);
        wall_piece(body, at, place, offset, facing);
        if (dot(offset, offset) >= least * least)
            continue;
        least = sqrt(dot(offset, offset));
        for (int axis = 0; axis < 3; axis++)
            normal[axis] = least > 0 ? offset[axis] / (inside ? least : -least) : facing[axis];
    }
    return least;
}

double mv_body_depth(const mv_body *body, const double place[3], bool thorough, double normal[3]) {
    if (body->shape != MV_SHAPE_LABELS)
        return shape_depth(body, place, normal);
    double depth;
    if (fit_wall(body, place, &depth, normal))
        return depth;
    i64 at[3];
    voxel_holding(body, place, at);
    const bool inside = mv_body_voxel(body, at);
    memset(normal, 0, 3 * sizeof *normal);
    depth = thorough ? nearest_wall(body, place, inside, normal) : INFINITY;
    return inside ? depth : -depth;
}

bool mv_body_hit(const mv_body *body, const double through[3], const double direction[3], double place[3],
                 double normal[3]) {
    const double step = body->finest_side / 2;
    double enters = -INFINITY, leaves = INFINITY;
    for (int axis = 0; axis < 3; axis++) {
        const double pace = fabs(direction[axis]) > 1e-12 ? direction[axis] : 1e-12;
        const double low = -through[axis] / pace, high = (body->extent[axis] - through[axis]) / pace;
        enters = fmax(enters, fmin(low, high));
        leaves = fmin(leaves, fmax(low, high));
    }
    const mv_tissue_voxel *voxel = NULL;
    for (int i = 0; !voxel || voxel->filled < 0.5f; i++) {
        const double along = enters + (i + 0.5) * step;
        if (!(along < leaves))
            return false;
        i64 at[3];
        for (int axis = 0; axis < 3; axis++)
            place[axis] = through[axis] + along * direction[axis];
        voxel_holding(body, place, at);
        voxel = mv_body_voxel(body, at);
    }
    /* Newton's method, in steps short enough not to jump off a wall that the ray only grazes. */
    for (int i = 0; i < 8; i++) {
        const double depth = mv_body_depth(body, place, false, normal), slope = -dot(normal, direction);
        if (fabs(depth) < 0.01 * step || !isfinite(depth))
            return isfinite(depth);
        const double move = fmax(fmin(-depth / fmax(slope, 0.2), body->coarsest_side), -body->coarsest_side);
        mv_move_along(place, direction, move);
    }
    return false;
}

double mv_body_corners(const mv_body *body, const double place[3], mv_stencil *stencil) {
    double shifted[3], total = 0;
    i64 low[3];
    for (int axis = 0; axis < 3; axis++)
        shifted[axis] = place[axis] - body->grid.spacing[axis] / 2;
    voxel_holding(body, shifted, low);
    *stencil = (mv_stencil){0};
    for (int corner = 0; corner < 8; corner++) {
        double weight = 1;
        i64 at[3];
        for (int axis = 0; axis < 3; axis++) {
            at[axis] = low[axis] + (corner >> axis & 1);
            weight *= fmax(1 - fabs(shifted[axis] / body->grid.spacing[axis] - (double)at[axis]), 0);
        }
        const mv_tissue_voxel *voxel = mv_body_voxel(body, at);
        if (voxel) {
            stencil->cells[corner] = voxel->cell;
            stencil->weights[corner] = (f32)weight;
            total += weight;
        }
    }
    return total;
}

mv_optics mv_stencil_optics(const mv_body *body, const mv_stencil *stencil, int colour) {
    int heaviest = 0;
    for (int corner = 1; corner < 8; corner++)
        heaviest = stencil->weights[corner] > stencil->weights[heaviest] ? corner : heaviest;
    return mv_tissue_of(body, stencil->cells[heaviest])->optics[colour];
}

/* Missing corners pull a point along the wall, where light may halve within a millimetre. This tilts the
 * weights, which add up to 1, until their centre is back, or as near as positive weights allow. */
static void recentre(double offsets[8][3], double side, double weights[8]) {
    for (int turn = 0; turn < 4; turn++) {
        double mean[3] = {0}, along[8], variance = 0, total = 0;
        for (int i = 0; i < 24; i++)
            mean[i % 3] += weights[i / 3] * offsets[i / 3][i % 3];
        const double shift = sqrt(dot(mean, mean));
        if (shift < 1e-3 * side)
            return;
        for (int corner = 0; corner < 8; corner++) {
            along[corner] = dot(offsets[corner], mean) / shift - shift;
            variance += weights[corner] * along[corner] * along[corner];
        }
        for (int corner = 0; corner < 8; corner++)
            total += weights[corner] *=
                fmax(1 - shift * along[corner] / (variance + 0.01 * side * side), 0.1);
        for (int corner = 0; corner < 8; corner++)
            weights[corner] /= total;
    }
}

bool mv_body_stencil(const mv_body *body, const double place[3], int colour, mv_stencil *stencil) {
    const double total = mv_body_corners(body, place, stencil);
    if (total > 1 - 1e-9 || total < 1e-9)
        return total > 0.5;
    /* Light falls linearly, to zero at `reach` beyond the wall. */
    const double reach = 2 * body->robin * mv_diffusion(mv_stencil_optics(body, stencil, colour));
    double normal[3], unused[3], weights[8] = {0}, ratios[8] = {0}, offsets[8][3] = {{0}};
    const double depth = mv_body_depth(body, place, false, normal);
    for (int corner = 0; corner < 8; corner++) {
        if (stencil->weights[corner] == 0)
            continue;
        double *offset = offsets[corner];
        mv_body_centre_of(body, stencil->cells[corner], offset);
        const double outward = dot(offset, normal) - dot(place, normal);
        /* Of a label volume's wall no more is known than the plane. */
        const double own =
            body->shape == MV_SHAPE_LABELS ? depth - outward : shape_depth(body, offset, unused);
        const double ratio = fmax(reach + depth, reach / 4) / fmax(reach + own, reach / 4);
        ratios[corner] = isfinite(ratio) && ratio > 0 ? ratio : 1;
        weights[corner] = stencil->weights[corner] / total;
        for (int axis = 0; axis < 3; axis++)
            offset[axis] -= place[axis] + outward * normal[axis];
    }
    recentre(offsets, body->coarsest_side, weights);
    for (int corner = 0; corner < 8; corner++)
        stencil->weights[corner] = (f32)(weights[corner] * ratios[corner]);
    return true;
}
