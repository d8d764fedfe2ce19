/* The CPU's way to sample a spline: a batch of one row's points at a time. */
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

/* In three axes, for a float result: the weights of many points at once, and then four taps at once. */
DEVICE void sample_batch(const u8 *in, int type, const mv_spline_sampling *how, i64 volume, int count,
                         const f64 *at, const int *zones, f64 *RESTRICT values) {
    const i64 nx = how->size[0], plane = nx * how->size[1];
    f64 w[3][ROOM][BATCH];
    int corners[BATCH] = {0};
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const int stride = (int)(axis == 2 ? plane : axis ? nx : 1);
        const f64 end = how->size[axis] - 1;
        for (int l = 0; l < count; l++) {
            const f64 given = at[axis * BATCH + l], low = given > 0 ? given : 0,
                      point = low < end ? low : end;
            const int knot = (int)point;
            f64 weights[ROOM];
            mv_spline_weights(point - knot, ORDER, weights);
            UNROLL
            for (int k = 0; k <= ORDER; k++)
                w[axis][k][l] = weights[k];
            corners[l] += (knot - ORDER / 2) * stride;
        }
    }
    for (int l = 0; l < count; l++) {
        if (zones[l] != INSIDE)
            continue;
        const i64 corner = volume + corners[l];
#define E(offset) mv_element(in, type, corner + (offset))
#if ORDER == 1
        const quad both = (quad){E(0), E(1), E(nx), E(nx + 1)} * w[2][0][l] +
                          (quad){E(plane), E(plane + 1), E(plane + nx), E(plane + nx + 1)} * w[2][1][l];
        values[l] = (both[0] * w[1][0][l] + both[2] * w[1][1][l]) * w[0][0][l] +
                    (both[1] * w[1][0][l] + both[3] * w[1][1][l]) * w[0][1][l];
#else
        quad planes[4];
        UNROLL
        for (int k = 0; k < 4; k++) {
            const f64 *row = (const f64 *)in + corner + k * plane;
            planes[k] =
                ((*(const quad *)row * w[1][0][l] + *(const quad *)(row + nx) * w[1][1][l]) +
                 (*(const quad *)(row + 2 * nx) * w[1][2][l] + *(const quad *)(row + 3 * nx) * w[1][3][l])) *
                w[2][k][l];
        }
        const quad sum = (planes[0] + planes[1]) + (planes[2] + planes[3]);
        values[l] = (sum[0] * w[0][0][l] + sum[1] * w[0][1][l]) + (sum[2] * w[0][2][l] + sum[3] * w[0][3][l]);
        (void)type;
#endif
    }
}

/* The same for order 1 from f32 to f32, in f32. Blending by differences keeps a flat region exact. It makes
 * NaN of an infinity, so this gives whether all results are finite. */
DEVICE bool blend(const f32 *RESTRICT in, const mv_spline_sampling *how, int count, const int *corners,
                  f32 shares[3][BATCH], f32 *RESTRICT out) {
    const int nx = how->size[0], plane = nx * how->size[1];
    _Alignas(64) f32 pairs[4][2 * BATCH];
    for (int l = 0; l < count; l++) {
        UNROLL
        for (int k = 0; k < 4; k++)
            memcpy(&pairs[k][2 * l], in + corners[l] + k / 2 * plane + k % 2 * nx, 2 * sizeof(f32));
    }
    int wild = 0;
    for (int l = 0; l < count; l++) {
        f32 rows[4];
        UNROLL
        for (int k = 0; k < 4; k++)
            rows[k] = pairs[k][2 * l] + (pairs[k][2 * l + 1] - pairs[k][2 * l]) * shares[0][l];
        const f32 below = rows[0] + (rows[1] - rows[0]) * shares[1][l],
                  above = rows[2] + (rows[3] - rows[2]) * shares[1][l];
        out[l] = below + (above - below) * shares[2][l];
        wild |= !(fabs(out[l]) < INFINITY);
    }
    return !wild;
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
    const bool is_finite = blend(in, how, count, corners, shares, blended);
    for (int l = 0; l < count; l++)
        values[l] = zones[l] == INSIDE ? blended[l] : how->value;
    for (int l = 0; l < count && !is_finite; l++)
        zones[l] = zones[l] == INSIDE && !isfinite(blended[l]) ? EDGE : zones[l];
}

/* For part of a row that a matrix keeps inside. The last batch goes back, to fill its vectors. */
DEVICE bool blend_row(const f32 *RESTRICT in, const mv_spline_sampling *how, const f64 *bases, int first,
                      int end, f32 *RESTRICT out) {
    const int strides[3] = {1, how->size[0], how->size[0] * how->size[1]};
    const f64 steps[3] = {how->matrix[0], how->matrix[3], how->matrix[6]};
    bool is_finite = true;
    for (int next = first; next < end; next += BATCH) {
        const int count = min(min(BATCH, (end - next + 15) & ~15), end - first), x = min(next, end - count);
        _Alignas(64) f32 shares[3][BATCH];
        int corners[BATCH];
        for (int l = 0; l < count; l++) {
            int corner = 0;
            UNROLL
            for (int axis = 0; axis < 3; axis++) {
                const f64 at = bases[axis] + (x + l) * steps[axis];
                shares[axis][l] = (f32)(at - (int)at);
                corner += (int)at * strides[axis];
            }
            corners[l] = corner;
        }
        is_finite &= blend(in, how, count, corners, shares, out + x);
    }
    return is_finite;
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
        MV_WITH_TYPE(how->out_type, for (int l = 0; l < count; l++)
                                        mv_set_rounded(out, KNOWN, (i64)run.row + run.x + l, values[l]))
    }
}

/* Narrows a run to where a matrix gives coordinates from 0 to each axis's last, which counts only with
 * `has_last`. Rounding keeps them in order along a row, so a guess needs only a few steps to become exact. */
DEVICE mv_run within(const mv_spline_sampling *how, const f64 *bases, mv_run run, bool has_last) {
    for (int axis = 0; axis < 3 && run.x < run.end; axis++) {
        const f64 step = how->matrix[3 * axis], base = bases[axis], last = how->size[axis] - 1;
#define HOLDS(x) (base + (x)*step >= 0 && (has_last ? base + (x)*step <= last : base + (x)*step < last))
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
        run = within(how, bases, run, true);
        const f64 value = how->value;
        MV_WITH_USUAL_TYPE(how->out_type, for (i64 x = whole.x; x < run.x; x++)
                                              mv_set_rounded(out, KNOWN, run.row + x, value);
                           for (i64 x = run.end; x < whole.end; x++)
                               mv_set_rounded(out, KNOWN, run.row + x, value))
    }
    if (ORDER == 1 && how->mapping == MV_MAP_MATRIX && how->axes == 7 && how->in_type == MV_F32S &&
        how->out_type == MV_F32S) {
        mv_run inside = within(how, bases, run, false), before = run;
        if (blend_row((const f32 *)in + (i64)run.volume * how->kept_strides[3], how, bases, inside.x,
                      inside.end, (f32 *)out + run.row)) {
            before.end = inside.x;
            run.x = inside.end;
            sample_run(in, listed, out, how, runs, before);
        }
    }
    sample_run(in, listed, out, how, runs, run);
}
