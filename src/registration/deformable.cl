#include "registration/grid.h"

#define AT(x, y, z) (((z)*size.y + (y)) * size.x + (x))

/* The moving image on the fixed grid, and the products whose local means give the correlation. */
PLAIN_KERNEL(warp_moving, 256)
(GLOBAL const f32 *RESTRICT fixed, GLOBAL const f32 *RESTRICT moving, GLOBAL const f32 *RESTRICT ux,
 GLOBAL const f32 *RESTRICT uy, GLOBAL const f32 *RESTRICT uz, GLOBAL f32 *RESTRICT warped,
 GLOBAL f32 *RESTRICT squares, GLOBAL f32 *RESTRICT products, mv_size size, mv_size moving_size, mv_map map) {
    FOR_VOXELS (x, y, z, size.x, size.y) {
        const int i = AT(x, y, z);
        const f32 a = (f32)x + ux[i], b = (f32)y + uy[i], c = (f32)z + uz[i];
        const f32 value =
            mv_value_at(moving, mv_corners_at(moving_size, MV_MAPPED(map, 0, a, b, c),
                                              MV_MAPPED(map, 1, a, b, c), MV_MAPPED(map, 2, a, b, c)));
        warped[i] = value;
        squares[i] = value * value;
        products[i] = value * fixed[i];
    }
}

/* How much each voxel counts: nothing outside either mask, or beyond the moving image. `gaps`, if given,
 * says how far one image is blank where the other is bright: `own` and `theirs` are the content of the one
 * and the values of the other. */
PLAIN_KERNEL(weigh, 256)
(GLOBAL const f32 *RESTRICT fixed_mask, GLOBAL const f32 *RESTRICT moving_mask, GLOBAL const f32 *RESTRICT ux,
 GLOBAL const f32 *RESTRICT uy, GLOBAL const f32 *RESTRICT uz, GLOBAL f32 *RESTRICT weights,
 GLOBAL const f32 *RESTRICT own, GLOBAL const f32 *RESTRICT theirs, GLOBAL f32 *RESTRICT gaps, mv_size size,
 mv_size moving_size, mv_map map, int is_fixed_padded, f32 bright) {
    FOR_VOXELS (x, y, z, size.x, size.y) {
        const int i = AT(x, y, z);
        const f32 a = (f32)x + ux[i], b = (f32)y + uy[i], c = (f32)z + uz[i];
        const f32 p = MV_MAPPED(map, 0, a, b, c), q = MV_MAPPED(map, 1, a, b, c),
                  r = MV_MAPPED(map, 2, a, b, c);
        weights[i] = (mv_is_within(moving_size, p, q, r, 0.01F) ? 1.0F : 0.0F) *
                     (fixed_mask ? fixed_mask[i] : 1) *
                     (moving_mask ? mv_value_at(moving_mask, mv_corners_at(moving_size, p, q, r)) : 1);
        if (gaps) {
            const f32 there = mv_value_at(theirs, mv_corners_at(moving_size, p, q, r));
            const f32 content = is_fixed_padded ? own[i] : there, value = is_fixed_padded ? there : own[i];
            gaps[i] = (1 - content) * min(value / bright, 1.0F);
        }
    }
}

PLAIN_KERNEL(square, 256)(GLOBAL const f32 *RESTRICT in, GLOBAL f32 *RESTRICT out, i64 count) {
    FOR_ITEMS (i, count)
        out[i] = in[i] * in[i];
}

/* A window's squared correlation changes with a voxel's warped value w, where the fixed one is f, as
 * a f - b w - c. The three means become a, b and c. `floor` keeps a flat window's noise from counting. */
PLAIN_KERNEL(find_coefficients, 256)
(GLOBAL const f32 *RESTRICT fixed_means, GLOBAL const f32 *RESTRICT fixed_squares,
 GLOBAL const f32 *RESTRICT weights, GLOBAL f32 *RESTRICT means, GLOBAL f32 *RESTRICT squares,
 GLOBAL f32 *RESTRICT products, i64 count, f32 least) {
    FOR_ITEMS (i, count) {
        const f32 f = fixed_means[i], w = means[i], covariance = products[i] - f * w;
        const f32 own = max(fixed_squares[i] - f * f, 0.0F) + least,
                  other = max(squares[i] - w * w, 0.0F) + least;
        const f32 a = weights[i] * covariance / (own * other), b = a * covariance / other;
        means[i] = a;
        squares[i] = b;
        products[i] = a * f - b * w;
    }
}

/* Half the difference across a voxel, and at a side the one difference there is. Along x, the CPU turns a
 * choice of values into vector code, and not a choice of addresses. */
DEVICE f32 slope_x(GLOBAL const f32 *RESTRICT voxel, int x, int length) {
    const f32 own = *voxel;
    f32 ahead = 0, behind = 0;
    if (x + 1 < length)
        ahead = voxel[1] - own;
    if (x > 0)
        behind = own - voxel[-1];
    return (ahead + behind) * ((x > 0) & (x + 1 < length) ? 0.5F : 1.0F);
}

DEVICE f32 slope_across(GLOBAL const f32 *RESTRICT voxel, int at, int length, int stride) {
    const int ahead = at + 1 < length, behind = at > 0;
    return (voxel[ahead * stride] - voxel[-behind * stride]) * (1 - 0.5F * (f32)(ahead * behind));
}

#define SLOPE_X(voxels) slope_x(voxels + i, x, size.x)
#define SLOPE_Y(voxels) slope_across(voxels + i, y, size.y, size.x)
#define SLOPE_Z(voxels) slope_across(voxels + i, z, size.z, size.x * size.y)

/* The local means of a, b and c become the gradient. */
PLAIN_KERNEL(find_gradient, 256)
(GLOBAL const f32 *RESTRICT fixed, GLOBAL const f32 *RESTRICT warped, GLOBAL const f32 *RESTRICT weights,
 GLOBAL f32 *RESTRICT gx, GLOBAL f32 *RESTRICT gy, GLOBAL f32 *RESTRICT gz, mv_size size) {
    FOR_VOXELS (x, y, z, size.x, size.y) {
        const int i = AT(x, y, z);
        const f32 pull = weights[i] * (gx[i] * fixed[i] - gy[i] * warped[i] - gz[i]);
        gx[i] = pull * SLOPE_X(warped);
        gy[i] = pull * SLOPE_Y(warped);
        gz[i] = pull * SLOPE_Z(warped);
    }
}

/* How steep the image is, levelling off at 1 beyond `steep`: a picture of its edges, whatever their contrast.
 */
PLAIN_KERNEL(find_edges, 256)
(GLOBAL const f32 *RESTRICT values, GLOBAL f32 *RESTRICT edges, mv_size size, mv_map fine, f32 steep) {
    FOR_VOXELS (x, y, z, size.x, size.y) {
        const int i = AT(x, y, z);
        const f32 a = SLOPE_X(values) * fine.m[0][0], b = SLOPE_Y(values) * fine.m[1][1],
                  c = SLOPE_Z(values) * fine.m[2][2];
        const f32 slope = sqrt(a * a + b * b + c * c);
        edges[i] = slope / (slope + steep);
    }
}

/* Adam, with one scale for a voxel's three directions. The smoothed gradient becomes the step. `fine` is the
 * level's coarseness over the spacing along each axis, which makes steps equal in millimetres. */
PLAIN_KERNEL(find_step, 256)
(GLOBAL f32 *RESTRICT gx, GLOBAL f32 *RESTRICT gy, GLOBAL f32 *RESTRICT gz, GLOBAL f32 *RESTRICT mx,
 GLOBAL f32 *RESTRICT my, GLOBAL f32 *RESTRICT mz, GLOBAL f32 *RESTRICT energy, i64 count, mv_map fine,
 f32 fresh, f32 fresh_energy, f32 rate, f32 calm) {
    FOR_ITEMS (i, count) {
        const f32 x = gx[i] * fine.m[0][0], y = gy[i] * fine.m[1][1], z = gz[i] * fine.m[2][2];
        const f32 a = mx[i] + fresh * (x - mx[i]), b = my[i] + fresh * (y - my[i]),
                  c = mz[i] + fresh * (z - mz[i]);
        const f32 power = energy[i] + fresh_energy * (x * x + y * y + z * z - energy[i]);
        const f32 scale = rate / (sqrt(max(power, a * a + b * b + c * c)) + calm);
        mx[i] = a;
        my[i] = b;
        mz[i] = c;
        energy[i] = power;
        gx[i] = a * scale * fine.m[0][0];
        gy[i] = b * scale * fine.m[1][1];
        gz[i] = c * scale * fine.m[2][2];
    }
}

/* The step d becomes d(x) + u(x + d(x)), to first order, as a step is under a voxel. */
PLAIN_KERNEL(compose, 256)
(GLOBAL const f32 *RESTRICT ux, GLOBAL const f32 *RESTRICT uy, GLOBAL const f32 *RESTRICT uz,
 GLOBAL f32 *RESTRICT dx, GLOBAL f32 *RESTRICT dy, GLOBAL f32 *RESTRICT dz, mv_size size) {
    FOR_VOXELS (x, y, z, size.x, size.y) {
        const int i = AT(x, y, z);
        const f32 a = dx[i], b = dy[i], c = dz[i];
        dx[i] = ux[i] + a + a * SLOPE_X(ux) + b * SLOPE_Y(ux) + c * SLOPE_Z(ux);
        dy[i] = uy[i] + b + a * SLOPE_X(uy) + b * SLOPE_Y(uy) + c * SLOPE_Z(uy);
        dz[i] = uz[i] + c + a * SLOPE_X(uz) + b * SLOPE_Y(uz) + c * SLOPE_Z(uz);
    }
}

/* One component of a coarser level's field, on this level's grid and in its voxels. */
PLAIN_KERNEL(enlarge, 256)
(GLOBAL const f32 *RESTRICT coarse, GLOBAL f32 *RESTRICT fine, mv_size size, mv_size coarse_size, mv_map map,
 f32 scale) {
    FOR_VOXELS (x, y, z, size.x, size.y)
        fine[AT(x, y, z)] =
            scale * mv_value_at(coarse, mv_corners_at(coarse_size, map.m[0][0] * (f32)x + map.m[0][3],
                                                      map.m[1][1] * (f32)y + map.m[1][3],
                                                      map.m[2][2] * (f32)z + map.m[2][3]));
}

PLAIN_KERNEL(find_jacobian, 256)
(GLOBAL const f32 *RESTRICT ux, GLOBAL const f32 *RESTRICT uy, GLOBAL const f32 *RESTRICT uz,
 GLOBAL f32 *RESTRICT jacobian, mv_size size, f32 scale) {
    FOR_VOXELS (x, y, z, size.x, size.y) {
        const int i = AT(x, y, z);
        const f32 xx = 1 + SLOPE_X(ux), xy = SLOPE_Y(ux), xz = SLOPE_Z(ux), yx = SLOPE_X(uy),
                  yy = 1 + SLOPE_Y(uy);
        const f32 yz = SLOPE_Z(uy), zx = SLOPE_X(uz), zy = SLOPE_Y(uz), zz = 1 + SLOPE_Z(uz);
        jacobian[i] =
            scale * (xx * (yy * zz - yz * zy) - xy * (yx * zz - yz * zx) + xz * (yx * zy - yy * zx));
    }
}

/* The Jacobian becomes 1 where it is below `least`, and else 0. Any such voxel sets `found`. */
PLAIN_KERNEL(mark_folds, 256)
(GLOBAL f32 *RESTRICT jacobian, GLOBAL int *RESTRICT found, i64 count, f32 least) {
    FOR_ITEMS (i, count) {
        jacobian[i] = jacobian[i] >= least ? 0.0F : 1.0F;
        if (jacobian[i] > 0)
            atomic_or(found, 1);
    }
}

/* Moves values towards others, such as their smoothed selves, near the marked voxels. */
PLAIN_KERNEL(ease, 256)
(GLOBAL f32 *RESTRICT u, GLOBAL const f32 *RESTRICT smooth, GLOBAL const f32 *RESTRICT nearness, i64 count,
 f32 gain) {
    FOR_ITEMS (i, count)
        u[i] += min(gain * nearness[i], 1.0F) * (smooth[i] - u[i]);
}
