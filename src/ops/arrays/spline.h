/* Where a B-spline's taps lie and what they weigh, for C and for kernels. */
#ifndef MV_OPS_ARRAYS_SPLINE_H
#define MV_OPS_ARRAYS_SPLINE_H

#include "ops/arrays/elements.h"

enum { MV_MAP_MATRIX, MV_MAP_AXES, MV_MAP_LISTED };

enum { MV_POINTS_A_THREAD = 8, MV_SPLINE_LINES = 64 };

/* An interpolated axis, as a device wants it. An unused slot has size 0. */
typedef struct mv_sampled_axis {
    f64 row[3], offset, scale, last;
    int axis, size, stride;
    int list; /* its volume of the listed coordinates */
} mv_sampled_axis;

typedef struct mv_spline_sampling {
    f64 matrix[9], offset[3], centre, value;
    int size[3]; /* of the coefficients, with their margin */
    int margin, order, axes, border, mapping;
    int in_type, out_type, listed_type, cuts, unused;
    int blends;               /* a device may work in f32 */
    mv_sampled_axis slots[3]; /* one axis takes the last, and two the first */
    int kept_strides[4];      /* of the axes that keep their index, and of volumes */
} mv_spline_sampling;

/* One pole's recursive filter, on lines of `n` elements that lie `stride` apart. */
typedef struct mv_pole {
    f64 z, gain;
    f64 z_end; /* the pole to the power of the length, less one for a mirror */
    int stride, n, border;
    int rereads;       /* see mivox_spline */
    int terms, unused; /* how many powers of the pole matter */
} mv_pole;

/* Resampling one axis from `length` elements, of which `inner` lie side by side. */
typedef struct mv_stretch {
    f64 value;
    int in_type, out_type, axis, length, inner, taps;
    int start, marks_outside; /* the axis's first place in the tables */
} mv_stretch;

/* Brings a coordinate into the array, or to within one element of it. Gives -1 where the constant is. */
DEVICE f64 mv_spline_fold(f64 at, int size, int border) {
    if (!(fabs(at) < 1e15) || border == MV_BORDER_CUT)
        return -1;
    if (size == 1)
        return 0;
    const f64 period = border == MV_BORDER_MIRROR    ? 2.0 * size - 2
                       : border == MV_BORDER_REFLECT ? 2.0 * size
                       : border == MV_BORDER_WRAP    ? size
                                                     : size - 1;
    if (at > 0) {
        at -= period * trunc(at / period);
        return at < size || border > MV_BORDER_MIRROR ? at : period - at - (border == MV_BORDER_REFLECT);
    }
    if (border > MV_BORDER_MIRROR)
        return at + period * (trunc(((border == MV_BORDER_WRAP ? -1 : 0) - at) / period) + 1);
    if (border == MV_BORDER_MIRROR || at < -period)
        at += period * trunc(-at / period);
    if (border == MV_BORDER_MIRROR)
        return at <= 1 - size ? at + period : -at;
    return at < -size ? at + period : (at > -1e-15 ? 1e-15 : -at) - 1;
}

DEVICE f64 mv_spline_knot(f64 at, int order) {
    return floor(order & 1 ? at : at + 0.5);
}

/* `x` is the distance from the knot. The last weight makes the sum 1. */
DEVICE void mv_spline_weights(f64 x, int order, f64 *w) {
    const f64 z = 1 - x, h = 0.5 - x;
    if (order == 1) {
        w[0] = z;
    } else if (order == 2) {
        w[0] = 0.5 * h * h;
        w[1] = 0.75 - x * x;
    } else if (order == 3) {
        w[0] = mv_quotient(z * z * z, 6, 1.0 / 6);
        w[1] = mv_quotient(x * x * (x - 2) * 3 + 4, 6, 1.0 / 6);
        w[2] = mv_quotient(z * z * (z - 2) * 3 + 4, 6, 1.0 / 6);
    } else if (order == 4) {
        w[0] = h * h * (h * h) / 24;
        w[2] = x * x * (x * x * 0.25 - 0.625) + 115.0 / 192;
        for (int side = 0; side < 2; side++) {
            const f64 y = side ? z : 1 + x;
            w[1 + 2 * side] = y * (y * (y * (5 - y) / 6 - 1.25) + 5.0 / 24) + 55.0 / 96;
        }
    } else if (order == 5) {
        w[0] = z * (z * z) * (z * z) / 120;
        for (int side = 0; side < 2; side++) {
            const f64 inner = side ? z : x, t = inner * inner, y = inner + 1;
            w[2 + side] = t * (t * (0.25 - inner / 12) - 0.5) + 0.55;
            w[1 + 3 * side] = y * (y * (y * (y * (y / 24 - 0.375) + 1.25) - 1.75) + 0.625) + 0.425;
        }
    }
    f64 rest = 1;
    for (int k = 0; k < order; k++)
        rest -= w[k];
    w[order] = rest;
}

/* The taps of any coordinate along one axis. False if the result is the constant. */
DEVICE bool mv_spline_taps(f64 at, int size, int order, int border, int *index, f64 *weights) {
    const bool extends = border == MV_BORDER_NEAREST || border == MV_BORDER_CONSTANT;
    if (!extends && !(at >= 0 && at <= size - 1)) {
        at = mv_spline_fold(at, size, border);
        if (at <= -1)
            return false;
    }
    const f64 knot = mv_spline_knot(at, order);
    mv_spline_weights(at - knot, order, weights);
    const int first = (knot > size + 8 ? size + 8 : knot > -8 ? (int)knot : -8) - order / 2;
    for (int k = 0; k <= order; k++)
        index[k] = mv_array_index(first + k, size, border > MV_BORDER_WRAP ? (int)MV_BORDER_MIRROR : border);
    return true;
}

DEVICE f64 mv_zoomed(const mv_spline_sampling *how, int axis, int index) {
    return (index + how->offset[axis] + how->centre) * how->matrix[4 * axis] - how->centre + how->margin;
}

/* Rounds half away from zero, and saturates; but bytes may be cut. */
DEVICE void mv_set_rounded(GLOBAL u8 *out, int type, i64 index, f64 value, bool cuts) {
    if (type != MV_F32S && type != MV_F64S && !(type == MV_U8 && cuts)) {
        const bool is_signed = type == MV_I64S || (type <= MV_I32 && type & 1);
        const f64 range = type <= MV_I8 ? 0x1p8 : type <= MV_I16 ? 0x1p16 : type <= MV_I32 ? 0x1p32 : 0x1p64;
        const f64 low = is_signed ? -0.5 * range : 0, high = low + range -
                                                             (type <= MV_I32 ? 1
                                                              : is_signed    ? 1024
                                                                             : 2048);
        value += value > 0 ? 0.5 : -0.5;
        value = value > high ? high : value < low ? low : value;
    }
    mv_set_element(out, type, index, value);
}

#endif
