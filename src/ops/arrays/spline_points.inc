/* A device's way to sample a spline. A thread takes a few points of one row. A warp covers 16 of two rows,
 * which stay close together in a turned array. */
#define ROOM (ORDER == 9 ? 6 : ORDER + 1)
#define EACH(i, count)                                                                                       \
    UNROLL                                                                                                   \
    for (int i = 0; i < (count); i++)
#define EACH_TAP EACH(k, layers) EACH(j, side) EACH(i, side)

/* Left alone, the compiler fills the registers with what only the borders need. */
#undef PLAIN_KERNEL
#define PLAIN_KERNEL(name, threads) KERNEL_DENSE(name, threads, ORDER < 2 ? 4 : ORDER == 3 ? 3 : 2)

typedef struct taps {
    int offsets[3][ROOM]; /* negative for the constant */
    f64 weights[3][ROOM];
    bool meets_constant;
} taps;

/* Adds the first `layers` squares of taps. A whole result gets SciPy's order of products, which decides how
 * it rounds at a half. */
DEVICE f64 add_taps(f64 sum, GLOBAL const u8 *RESTRICT in, const mv_spline_sampling *how, int start,
                    const taps *near, int side, int layers) {
    f64 values[2][ROOM][ROOM];
#define LOAD(type)                                                                                           \
    EACH_TAP values[k][j][i] = mv_element(in, type,                                                          \
                                          (u32)(start + max(near->offsets[2][k], 0) +                        \
                                                max(near->offsets[1][j], 0) + max(near->offsets[0][i], 0)))
#if ORDER < 2
    MV_WITH_ANY_TYPE(how->in_type, LOAD(KNOWN))
#else
    LOAD(MV_F64S);
#endif
    if (near->meets_constant)
        EACH_TAP if ((near->offsets[2][k] | near->offsets[1][j] | near->offsets[0][i]) < 0) values[k][j][i] =
            how->value;
    if (how->out_type != MV_F32S && how->out_type != MV_F64S) {
        EACH_TAP sum += values[k][j][i] * near->weights[2][k] * near->weights[1][j] * near->weights[0][i];
        return sum;
    }
    EACH(k, layers) {
        f64 square = 0;
        EACH(j, side) {
            f64 line = 0;
            EACH(i, side) line = fma(values[k][j][i], near->weights[0][i], line);
            square = fma(line, near->weights[1][j], square);
        }
        sum = fma(square, near->weights[2][k], sum);
    }
    return sum;
}

DEVICE f64 sample_point(GLOBAL const u8 *RESTRICT in, const mv_spline_sampling *how, int start, const f64 *at,
                        int order) {
    taps near = {{{0}}, {{0}}, false};
    bool is_inside = true;
    EACH(slot, 3) {
        const f64 reach = order ? (order - 1) * 0.5 + (order & 1 ? 0 : 1e-6) : 0;
        is_inside &=
            !how->slots[slot].size | ((at[slot] >= reach) & (at[slot] < how->slots[slot].last - reach));
    }
    if (is_inside) {
        EACH(slot, 3) {
            const f64 point = how->slots[slot].size ? at[slot] : 0;
            const int knot = (int)(order & 1 ? point : point + 0.5);
            mv_spline_weights(point - knot, order, near.weights[slot]);
            EACH(k, order + 1) near.offsets[slot][k] = (knot - order / 2 + k) * how->slots[slot].stride;
        }
    } else {
        EACH(slot, 3) {
            const int size = how->slots[slot].size;
            if (size &&
                !mv_spline_taps(at[slot], size, order, how->border, near.offsets[slot], near.weights[slot]))
                return how->value;
            EACH(k, order + 1) {
                near.meets_constant |= near.offsets[slot][k] < 0;
                near.offsets[slot][k] *= how->slots[slot].stride;
            }
        }
    }
    EACH(slot, 3) near.weights[slot][0] = how->slots[slot].size ? near.weights[slot][0] : 1;
    if (ORDER == 0 || (ORDER == 1 && how->axes == 7))
        return add_taps(0, in, how, start, &near, ORDER + 1, ORDER + 1);
    f64 sum = 0;
    NO_UNROLL
    for (int left = how->slots[2].size ? order + 1 : 1; left; left--) {
        sum = how->slots[0].size ? add_taps(sum, in, how, start, &near, order + 1, 1)
                                 : add_taps(sum, in, how, start, &near, 1, 1);
        EACH(k, order) {
            near.offsets[2][k] = near.offsets[2][k + 1];
            near.weights[2][k] = near.weights[2][k + 1];
        }
    }
    return sum;
}

DEVICE void locate(GLOBAL const u8 *RESTRICT listed, const mv_spline_sampling *how, mv_run run, int each,
                   const f64 *base, int x, f64 *at) {
    const u32 place = (u32)(run.row - run.volume * each + x);
    if (how->mapping == MV_MAP_MATRIX) {
        EACH(slot, 3) at[slot] = base[slot] + x * how->slots[slot].row[0];
    } else if (how->mapping == MV_MAP_AXES) {
        EACH(slot, 3) {
            const int axis = how->slots[slot].axis, index = axis == 2 ? run.z : axis ? run.y : x;
            at[slot] = (index + how->slots[slot].offset + how->centre) * how->slots[slot].scale - how->centre;
        }
    } else if (how->listed_type == MV_F32S) {
        EACH(slot, 3) at[slot] = mv_element(listed, MV_F32S, place + (u32)(how->slots[slot].list * each));
    } else {
        EACH(slot, 3) at[slot] = mv_element(listed, MV_F64S, place + (u32)(how->slots[slot].list * each));
    }
    if (ORDER > 1)
        EACH(slot, 3) at[slot] += how->margin;
}

#define AT_ONCE 4

/* Order 1 in f32, for points `across` apart. Gives a bit for each that is done, which leaves those on a
 * border and those near an infinity. Adding 2^20 parts a coordinate's bits into its knot and its fraction. */
DEVICE u32 blend(GLOBAL const f32 *RESTRICT in, GLOBAL const u8 *RESTRICT listed, GLOBAL f32 *RESTRICT out,
                 const mv_spline_sampling *how, mv_run run, int each, const f64 *base, int x, int across) {
    const u32 nx = how->slots[1].stride, plane = how->slots[2].stride;
    u32 corners[AT_ONCE], inside = 0, beyond = 0, done = 0;
    f32 shares[AT_ONCE][3], results[AT_ONCE];
    EACH(i, AT_ONCE) {
        f64 at[3];
        locate(listed, how, run, each, base, min(x + i * across, run.end - 1), at);
        bool is_inside = true, is_beyond = false;
        u32 corner = 0;
        EACH(axis, 3) {
            const u64 bits = f64_bits(at[axis] + 0x1p20);
            const u32 knot = (u32)(bits >> 32) - 0x41300000;
            is_beyond |= (at[axis] < 0) | (at[axis] > how->slots[axis].last);
            is_inside &= knot < (u32)how->slots[axis].size - 1;
            corner += knot * (axis == 2 ? plane : axis ? nx : 1);
            shares[i][axis] = (f32)(u32)bits * 0x1p-32f;
        }
        corners[i] = is_inside ? corner : 0;
        inside |= (u32)(is_inside & !is_beyond) << i;
        beyond |= (u32)is_beyond << i;
    }
    EACH(i, AT_ONCE) {
        f32 rows[4];
        EACH(k, 4) {
            GLOBAL const f32 *pair = in + (corners[i] + k / 2 * plane + k % 2 * nx);
            rows[k] = fma(pair[1] - pair[0], shares[i][0], pair[0]);
        }
        const f32 below = fma(rows[1] - rows[0], shares[i][1], rows[0]),
                  above = fma(rows[3] - rows[2], shares[i][1], rows[2]);
        results[i] = inside >> i & 1 ? fma(above - below, shares[i][2], below) : (f32)how->value;
        done |= (u32)(fabs(results[i]) < INFINITY) << i;
    }
    EACH(i, AT_ONCE) if (x + i * across < run.end) out[(u32)(run.row + x + i * across)] = results[i];
    return (done & inside) | (how->border == MV_BORDER_CUT ? beyond : 0);
}

/* A group takes one run of each of several rows. */
DEVICE void sample_item(GLOBAL const u8 *RESTRICT in, GLOBAL const u8 *RESTRICT listed,
                        GLOBAL u8 *RESTRICT out, const mv_spline_sampling *how, mv_runs runs, i64 item) {
    const int across = runs.width / MV_POINTS_A_THREAD, shift = 31 - clz(across), thread = (int)item & 255;
    const u32 group = (u32)(item >> 8), band = group / (u32)runs.per_row;
    const i64 own =
        ((i64)band * (256 >> shift) + (thread >> shift)) * runs.per_row + (group - band * (u32)runs.per_row);
    if (own >= runs.count)
        return;
    const mv_run run = mv_run_at(runs, own);
    const int each = runs.nx * runs.ny * runs.nz, step = how->kept_strides[0];
    const int start =
        run.volume * how->kept_strides[3] + run.z * how->kept_strides[2] + run.y * how->kept_strides[1];
    f64 base[3];
    EACH(slot, 3)
    base[slot] = how->slots[slot].offset + run.z * how->slots[slot].row[2] + run.y * how->slots[slot].row[1];
    const int first = run.x + (thread & (across - 1));
    u32 done = 0;
#if ORDER == 1
    NO_UNROLL
    for (int i = 0; i < MV_POINTS_A_THREAD && how->blends; i += AT_ONCE)
        done |= blend((GLOBAL const f32 *)in + start, listed, (GLOBAL f32 *)out, how, run, each, base,
                      first + i * across, across)
                << i;
#endif
    NO_UNROLL
    for (int x = first; x < run.end && done != (1 << MV_POINTS_A_THREAD) - 1; x += across, done >>= 1) {
        if (done & 1)
            continue;
        f64 at[3];
        locate(listed, how, run, each, base, x, at);
#if ORDER == 9
        const f64 value = how->order == 2   ? sample_point(in, how, start + x * step, at, 2)
                          : how->order == 4 ? sample_point(in, how, start + x * step, at, 4)
                                            : sample_point(in, how, start + x * step, at, 5);
#else
        const f64 value = sample_point(in, how, start + x * step, at, ORDER);
#endif
        MV_WITH_USUAL_TYPE(how->out_type, mv_set_rounded(out, KNOWN, (u32)(run.row + x), value, how->cuts))
    }
}
