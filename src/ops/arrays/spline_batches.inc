/* The CPU's way to sample a spline: a batch of one row's points at a time. */
#include <core/vector.h> /* in angle brackets, so that it is not pasted into kernels */

#if ORDER == 9
#define ITS_ORDER how->order
#define FOR_TAPS(k, axis) for (int k = 0; k < TAPS(axis); k++)
#else
#define ITS_ORDER ORDER
#define FOR_TAPS(k, axis)                                                                                    \
    UNROLL                                                                                                   \
    for (int k = 0; k <= ORDER; k++)                                                                         \
        if (k < TAPS(axis))
#endif
#define TAPS(axis) (axes >> (axis)&1 ? ITS_ORDER + 1 : 1)
#define ROOM (ORDER == 9 ? 6 : ORDER + 1)

/* Anywhere, and with SciPy's order of products, which decides how a whole result rounds at a half. */
DEVICE f64 sample_anywhere(const u8 *in, const mv_spline_sampling *how, i64 volume, const f64 *at) {
    const int axes = how->axes;
    int index[3][ROOM] = {{0}};
    f64 weights[3][ROOM] = {{0}}, sum = 0;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        index[axis][0] = axes >> axis & 1 ? 0 : (int)at[axis];
        weights[axis][0] = 1;
        if (axes >> axis & 1 &&
            !mv_spline_taps(at[axis], how->size[axis], ITS_ORDER, how->border, index[axis], weights[axis]))
            return how->value;
    }
    for (int k = 0; k < TAPS(2); k++)
        for (int j = 0; j < TAPS(1); j++) {
            const i64 row = volume + ((i64)index[2][k] * how->size[1] + index[1][j]) * how->size[0];
            FOR_TAPS(i, 0) {
                const bool is_constant = (index[2][k] | index[1][j] | index[0][i]) < 0;
                const f64 value =
                    is_constant ? how->value
                                : mv_element(in, ORDER < 2 ? how->in_type : (int)MV_F64S, row + index[0][i]);
                sum += value * weights[2][k] * weights[1][j] * weights[0][i];
            }
        }
    return sum;
}

/* Where every tap is in the array. */
DEVICE f64 sample_inside(const u8 *in, int type, const mv_spline_sampling *how, int axes, i64 volume,
                         const f64 *at) {
    f64 weights[3][ROOM] = {{0}}, sum = 0;
    const i64 nx = how->size[0], plane = nx * how->size[1];
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int knot = (int)(ITS_ORDER & 1 ? at[axis] : at[axis] + 0.5);
        weights[axis][0] = 1;
        if (axes >> axis & 1)
            mv_spline_weights(at[axis] - knot, ITS_ORDER, weights[axis]);
        volume += (knot - (TAPS(axis) - 1) / 2) * (axis == 2 ? plane : axis ? nx : 1);
    }
    if (ORDER == 0)
        return mv_element(in, type, volume);
    if (how->out_type != MV_F32S && how->out_type != MV_F64S) {
        FOR_TAPS(k, 2)
        FOR_TAPS(j, 1)
        FOR_TAPS(i, 0)
        sum += mv_element(in, type, volume + k * plane + j * nx + i) * weights[2][k] * weights[1][j] *
               weights[0][i];
        return sum;
    }
    f64 columns[ROOM] = {0};
    FOR_TAPS(k, 2) FOR_TAPS(j, 1) {
        const f64 weight = weights[2][k] * weights[1][j];
        FOR_TAPS(i, 0) {
            const f64 term = mv_element(in, type, volume + k * plane + j * nx + i) * weight;
            columns[i] = k || j ? columns[i] + term : term;
        }
    }
    FOR_TAPS(i, 0) sum += columns[i] * weights[0][i];
    return sum;
}

#define BATCH 64
#define DRIFT 1e-6
enum { INSIDE, EDGE, BEYOND };

/* Finds the coordinates of some elements of a row, and what each is near. */
DEVICE void locate(const u8 *listed, const mv_spline_sampling *how, mv_runs runs, mv_run run, int count,
                   f64 *RESTRICT at, int *RESTRICT zones) {
    const i64 each = (i64)runs.nx * runs.ny * runs.nz, first = run.row - run.volume * each + run.x;
    const int last_axis = how->axes >> 2 ? 2 : how->axes >> 1;
    for (int l = 0; l < count; l++)
        zones[l] = INSIDE;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        f64 *line = at + axis * BATCH;
        const int step = axis == 0, start = axis == 2 ? run.z : axis ? run.y : run.x;
        if (!(how->axes >> axis & 1)) {
            for (int l = 0; l < count; l++)
                line[l] = how->mapping == MV_MAP_LISTED ? 0 : start + l * step;
            continue;
        }
        if (how->mapping == MV_MAP_MATRIX) {
            const f64 *row = how->matrix + 3 * axis,
                      base = how->offset[axis] + run.z * row[2] + run.y * row[1];
            for (int l = 0; l < count; l++)
                line[l] = base + (run.x + l) * row[0] + how->margin;
        } else if (how->mapping == MV_MAP_AXES) {
            for (int l = 0; l < count; l++)
                line[l] = mv_zoomed(how, axis, start + l * step);
        } else if (how->listed_type == MV_F32S) {
            for (int l = 0; l < count; l++)
                line[l] = mv_element(listed, MV_F32S, (last_axis - axis) * each + first + l) + how->margin;
        } else {
            for (int l = 0; l < count; l++)
                line[l] = mv_element(listed, MV_F64S, (last_axis - axis) * each + first + l) + how->margin;
        }
        const f64 end = how->size[axis] - 1,
                  reach = ITS_ORDER ? (ITS_ORDER - 1) * 0.5 + (ITS_ORDER & 1 ? 0 : 1e-6) : 0;
        const int outside = how->border == MV_BORDER_CUT ? BEYOND : EDGE;
        for (int l = 0; l < count; l++) {
            const int zone = (line[l] >= reach) & (line[l] < end - reach) ? (int)INSIDE
                             : (line[l] >= 0) & (line[l] <= end)          ? (int)EDGE
                                                                          : outside;
            zones[l] = zone > zones[l] ? zone : zones[l];
        }
    }
}

#define SAMPLE_INSIDE(type, axes)                                                                            \
    for (int l = 0; l < count; l++)                                                                          \
        if (zones[l] == INSIDE) {                                                                            \
            const f64 point[3] = {at[l], at[BATCH + l], at[2 * BATCH + l]};                                  \
            values[l] = sample_inside(in, type, how, axes, volume, point);                                   \
        }

#if ORDER == 1 || ORDER == 3
typedef f64 quad __attribute__((vector_size(32), aligned(8), may_alias));

#ifdef __AVX2__
#define ADD_QUAD(sum, taps, weight) ((quad)_mm256_fmadd_pd(taps, _mm256_set1_pd(weight), sum))
#else
#define ADD_QUAD(sum, taps, weight) ((sum) + (taps) * (weight))
#endif

/* As mv_spline_weights, but without its divisions, whose last bit only a whole result would show. */
DEVICE void quick_weights(f64 x, f64 *w) {
    const f64 z = 1 - x;
#if ORDER == 1
    w[0] = z;
    w[1] = 1 - z;
#else
    w[0] = z * z * z * (1.0 / 6);
    w[1] = x * x * (x * 0.5 - 1) + 2.0 / 3;
    w[2] = z * z * (z * 0.5 - 1) + 2.0 / 3;
    w[3] = x * x * x * (1.0 / 6);
#endif
}

/* In three axes, for a float result: the weights of many points at once, and then four taps at once. */
DEVICE void sample_batch(const u8 *in, int type, const mv_spline_sampling *how, i64 volume, int count,
                         const f64 *at, const int *zones, f64 *RESTRICT values) {
    const i64 nx = how->size[0], plane = nx * how->size[1];
    _Alignas(64) f64 w[3][ROOM][BATCH], sums[BATCH][4];
    int corners[BATCH] = {0};
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const u32 stride = (u32)(axis == 2 ? plane : axis ? nx : 1);
        const f64 highest = (how->size[axis] - 1 - ORDER / 2) * (1 - 0x1p-53);
        for (int l = 0; l < count; l++) {
            const f64 given = at[axis * BATCH + l], low = given > ORDER / 2 ? given : ORDER / 2,
                      point = low < highest ? low : highest;
            const int knot = (int)point;
            f64 weights[ROOM];
            quick_weights(point - knot, weights);
            UNROLL
            for (int k = 0; k <= ORDER; k++)
                w[axis][k][l] = weights[k];
            corners[l] += (int)((u32)(knot - ORDER / 2) * stride);
        }
    }
    /* A point that is not inside reads the nearest that are. One is, so there are some. */
    for (int l = 0; l < count; l++) {
        const i64 corner = volume + corners[l];
#if ORDER == 1
#define E(offset) mv_element(in, type, corner + (offset))
        const quad below = {E(0), E(1), E(nx), E(nx + 1)},
                   above = {E(plane), E(plane + 1), E(plane + nx), E(plane + nx + 1)};
        const quad sum = ADD_QUAD(below * w[2][0][l], above, w[2][1][l]);
#else
        const f64 *row = (const f64 *)in + corner;
        __builtin_prefetch(row + l % 4 * plane + 5 * nx); /* for a later row of the result */
        quad sum = {0};
        UNROLL
        for (int k = 0; k < 4; k++, row += plane) {
            quad square = *(const quad *)row * w[1][0][l];
            UNROLL
            for (int j = 1; j < 4; j++)
                square = ADD_QUAD(square, *(const quad *)(row + j * nx), w[1][j][l]);
            sum = ADD_QUAD(sum, square, w[2][k][l]);
        }
        (void)type;
#endif
        *(quad *)sums[l] = sum;
    }
    const f64 outside = how->value;
    for (int l = 0; l < count; l++) {
        const f64 *s = sums[l];
#if ORDER == 1
        const f64 value = (s[0] * w[1][0][l] + s[2] * w[1][1][l]) * w[0][0][l] +
                          (s[1] * w[1][0][l] + s[3] * w[1][1][l]) * w[0][1][l];
#else
        const f64 value = (s[0] * w[0][0][l] + s[1] * w[0][1][l]) + (s[2] * w[0][2][l] + s[3] * w[0][3][l]);
#endif
        values[l] = zones[l] == INSIDE ? value : outside;
    }
}

typedef f32 floats __attribute__((vector_size(32), aligned(4), may_alias));
typedef i32 wholes __attribute__((vector_size(32), aligned(4), may_alias));
typedef u32 fractions __attribute__((vector_size(32), aligned(4), may_alias));

#ifdef __AVX2__
#define BLENDED(a, b, share) ((floats)_mm256_fmadd_ps((b) - (a), share, a))

DEVICE __m256 four_pairs(const f32 *in, const i32 *corners) {
#define PAIR(l) _mm256_castpd_ps(_mm256_set1_pd(*(const two_floats *)(in + corners[l])))
    typedef f64 two_floats __attribute__((aligned(4), may_alias));
    return _mm256_blend_ps(_mm256_blend_ps(PAIR(0), PAIR(1), 0x0C), _mm256_blend_ps(PAIR(4), PAIR(5), 0xC0),
                           0xF0);
}
#else
#define BLENDED(a, b, share) ((a) + ((b) - (a)) * (share))
#endif

/* Order 1 from f32 to f32, in f32, for eight points. Blending by differences keeps a flat region exact. It
 * makes NaN of an infinity, and `wild` is then NaN too. */
DEVICE void blend(const f32 *in, i64 nx, i64 plane, const i32 *corners, const floats *shares, f32 *out,
                  floats *wild) {
    floats rows[4];
    UNROLL
    for (int k = 0; k < 4; k++) /* for a later row of the result */
        __builtin_prefetch(in + corners[k / 2 * 4] + k % 2 * plane + 3 * nx);
    UNROLL
    for (int k = 0; k < 4; k++) {
        const f32 *row = in + k / 2 * plane + k % 2 * nx;
        floats left, right;
#ifdef __AVX2__
        const __m256 one = four_pairs(row, corners), other = four_pairs(row, corners + 2);
        left = _mm256_shuffle_ps(one, other, 0x88);
        right = _mm256_shuffle_ps(one, other, 0xDD);
#else
        for (int l = 0; l < 8; l++)
            left[l] = row[corners[l]], right[l] = row[corners[l] + 1];
#endif
        rows[k] = BLENDED(left, right, shares[0]);
    }
    const floats below = BLENDED(rows[0], rows[1], shares[1]), above = BLENDED(rows[2], rows[3], shares[1]);
    const floats result = BLENDED(below, above, shares[2]);
    *(floats *)out = result;
    *wild += result * 0;
}

DEVICE bool is_tame(const floats *wild) {
    const floats w = *wild;
    return ((w[0] + w[1]) + (w[2] + w[3])) + ((w[4] + w[5]) + (w[6] + w[7])) == 0;
}

/* Elements that are not inside read the array's first. */
DEVICE void blend_batch(const f32 *in, const mv_spline_sampling *how, int count, const f64 *at,
                        int *RESTRICT zones, f64 *RESTRICT values) {
    const int nx = how->size[0], plane = nx * how->size[1];
    _Alignas(64) f32 shares[3][BATCH], blended[BATCH];
    int corners[BATCH];
    for (int l = 0; l < count; l++) {
        u32 corner = 0;
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const int knot = mv_cut_32(at[axis * BATCH + l]);
            shares[axis][l] = (f32)(at[axis * BATCH + l] - knot);
            corner += (u32)knot * (u32)(axis == 2 ? plane : axis ? nx : 1);
        }
        corners[l] = zones[l] == INSIDE ? (int)corner : 0;
    }
    for (int l = count; l % 8; l++)
        shares[0][l] = shares[1][l] = shares[2][l] = 0, corners[l] = 0;
    floats wild = {0};
    for (int l = 0; l < count; l += 8) {
        const floats own[3] = {*(floats *)(shares[0] + l), *(floats *)(shares[1] + l),
                               *(floats *)(shares[2] + l)};
        blend(in, nx, plane, corners + l, own, blended + l, &wild);
    }
    for (int l = 0; l < count; l++)
        values[l] = zones[l] == INSIDE ? blended[l] : how->value;
    for (int l = 0; l < (is_tame(&wild) ? 0 : count); l++)
        zones[l] = zones[l] == INSIDE && !isfinite(blended[l]) ? EDGE : zones[l];
}

/* For two or more points of a row that a matrix keeps DRIFT inside. Coordinates are stepped with 32 bits
 * after the point, by which they drift less than that. Gives whether all results are finite. */
static __attribute__((noinline)) bool blend_row(const f32 *RESTRICT in, const mv_spline_sampling *how,
                                                const f64 *bases, int first, int end, f32 *RESTRICT out) {
    const u32 strides[3] = {1, (u32)how->size[0], (u32)(how->size[0] * how->size[1])};
    const fractions lanes = {0, 1, 2, 3, 4, 5, 6, 7};
    enum { ROOM_OF_RUN = MV_PLAIN_RUN / 8 };
    _Alignas(32) fractions corners[ROOM_OF_RUN];
    _Alignas(32) floats shares[ROOM_OF_RUN][3];
    const int groups = (end - first + 7) / 8;
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const f64 slope = how->matrix[3 * axis];
        const u64 start = (u64)(i64)rint((bases[axis] + first * slope) * 0x1p32),
                  step = (u64)(i64)rint(slope * 0x1p32), leap = (u64)(i64)rint(slope * 0x1p35);
        const u32 stride = strides[axis];
        /* In pieces of 16 bits, to keep the carry. */
        const fractions low = lanes * ((u32)step & 0xFFFF) + ((u32)start & 0xFFFF),
                        high = lanes * ((u32)step >> 16) + ((u32)start >> 16) + (low >> 16);
        fractions part = high << 16 | (low & 0xFFFF);
        fractions place = (lanes * (u32)(step >> 32) + (u32)(start >> 32) + (high >> 16)) * stride;
        for (int group = 0; group < groups; group++) {
            if (axis)
                corners[group] += place;
            else
                corners[group] = place;
            shares[group][axis] = __builtin_convertvector((wholes)(part >> 1), floats) * 0x1p-31F;
            part += (u32)leap;
            place += (u32)(leap >> 32) * stride + ((fractions)(part < (u32)leap) & stride);
        }
    }
    const int spare = 8 * groups - (end - first);
    corners[groups - 1] &= (fractions)((wholes)lanes < 8 - spare);
    floats wild = {0}, last;
    for (int group = 0; group < groups; group++)
        blend(in, strides[1], strides[2], (const i32 *)(corners + group), shares[group],
              group + 1 < groups ? out + first + 8 * group : (f32 *)&last, &wild);
    for (int l = 0; l < 8 - spare; l++)
        out[end - 8 + spare + l] = last[l];
    return is_tame(&wild);
}
#define IN_BATCHES (how->axes == 7 && (how->out_type == MV_F32S || how->out_type == MV_F64S))
#else
#define IN_BATCHES false
#define blend_batch(...) (void)0
#define blend_row(...) false
#define sample_batch(in, type, ...) (void)(type)
#endif

static __attribute__((noinline)) void sample_run(const u8 *RESTRICT in, const u8 *RESTRICT listed,
                                                 u8 *RESTRICT out, const mv_spline_sampling *how,
                                                 mv_runs runs, mv_run run) {
    for (; run.x < run.end; run.x += BATCH) {
        const int count = min(BATCH, run.end - run.x);
        const i64 volume = (i64)run.volume * how->size[0] * how->size[1] * how->size[2];
        f64 at[3 * BATCH], values[BATCH];
        int zones[BATCH];
        locate(listed, how, runs, run, count, at, zones);
        for (int l = 0; l < count; l++)
            values[l] = how->value;
        int nearest = BEYOND;
        for (int l = 0; l < count; l++)
            nearest = zones[l] < nearest ? zones[l] : nearest;
        if (nearest != INSIDE) {
            /* nothing here takes the quick ways */
        } else if (IN_BATCHES && ORDER == 1 && how->in_type == MV_F32S && how->out_type == MV_F32S) {
            blend_batch((const f32 *)in + volume, how, count, at, zones, values);
        } else if (IN_BATCHES) {
            MV_WITH_USUAL_TYPE(ORDER == 1 ? how->in_type : (int)MV_F64S,
                               sample_batch(in, KNOWN, how, volume, count, at, zones, values))
        } else if (ORDER > 1 || how->in_type == MV_F64S) {
            SAMPLE_INSIDE(MV_F64S, how->axes)
        } else if (ORDER == 1 && how->axes == 7) {
            MV_WITH_USUAL_TYPE(how->in_type, SAMPLE_INSIDE(KNOWN, 7))
        } else {
            SAMPLE_INSIDE(how->in_type, how->axes)
        }
        int edges = 0;
        for (int l = 0; l < count; l++)
            edges |= zones[l] & EDGE;
        for (int l = 0; l < count && edges; l++)
            if (zones[l] == EDGE) {
                const f64 point[3] = {at[l], at[BATCH + l], at[2 * BATCH + l]};
                values[l] = sample_anywhere(in, how, volume, point);
            }
        MV_WITH_TYPE(how->out_type, for (int l = 0; l < count; l++) mv_set_rounded(
                                        out, KNOWN, (i64)run.row + run.x + l, values[l], how->cuts))
    }
}

/* Narrows a run to where a matrix gives coordinates from 0 to each axis's last, less a gap at both ends.
 * Rounding keeps them in order along a row, so a guess needs only a few steps to become exact. */
DEVICE mv_run within(const mv_spline_sampling *how, const f64 *bases, mv_run run, f64 gap) {
    for (int axis = 0; axis < 3 && run.x < run.end; axis++) {
        const f64 step = how->matrix[3 * axis], base = bases[axis], last = how->size[axis] - 1;
#define HOLDS(x) (base + (x)*step >= gap && base + (x)*step <= last - gap)
        if (!(how->axes >> axis & 1) || (HOLDS(run.x) && HOLDS(run.end - 1)))
            continue;
        if (fabs(step) > 1e-3) {
            const f64 one = -base / step, other = (last - base) / step, low = min(one, other) - 1,
                      high = max(one, other) + 2;
            run.x = low > run.x ? (int)min(low, (f64)run.end) : run.x;
            run.end = high < run.end ? (int)max(high, (f64)run.x) : run.end;
        }
        while (run.x < run.end && !HOLDS(run.x))
            run.x++;
        while (run.x < run.end && !HOLDS(run.end - 1))
            run.end--;
    }
    return run;
}

DEVICE void sample_item(const u8 *RESTRICT in, const u8 *RESTRICT listed, u8 *RESTRICT out,
                        const mv_spline_sampling *how, mv_runs runs, i64 item) {
    const mv_run whole = mv_run_at(runs, item);
    mv_run run = whole;
    f64 bases[3];
    for (int axis = 0; axis < 3; axis++)
        bases[axis] =
            how->offset[axis] + run.z * how->matrix[3 * axis + 2] + run.y * how->matrix[3 * axis + 1];
    if (how->mapping == MV_MAP_MATRIX && how->border == MV_BORDER_CUT) {
        run = within(how, bases, run, 0);
        const f64 value = how->value;
        MV_WITH_USUAL_TYPE(how->out_type, for (i64 x = whole.x; x < run.x; x++)
                                              mv_set_rounded(out, KNOWN, run.row + x, value, how->cuts);
                           for (i64 x = run.end; x < whole.end; x++)
                               mv_set_rounded(out, KNOWN, run.row + x, value, how->cuts))
    }
    if (ORDER == 1 && how->mapping == MV_MAP_MATRIX && how->axes == 7 && how->in_type == MV_F32S &&
        how->out_type == MV_F32S) {
        mv_run inside = within(how, bases, run, DRIFT), before = run;
        if (inside.end - inside.x > 1 && blend_row((const f32 *)in + (i64)run.volume * how->kept_strides[3],
                                                   how, bases, inside.x, inside.end, (f32 *)out + run.row)) {
            before.end = inside.x;
            run.x = inside.end;
            if (before.x < before.end)
                sample_run(in, listed, out, how, runs, before);
        }
    }
    if (run.x < run.end)
        sample_run(in, listed, out, how, runs, run);
}
