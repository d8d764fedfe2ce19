/* The three passes of separable_simd.c, in the float type REAL. */
#define LANES ((int64_t)MV_LANES(REAL))

/* Two windows of GROUP vectors slide outwards from the centre, so each loaded vector serves GROUP outputs,
 * and the adders share the work with the multipliers. They are rings, so that no register moves. */
typedef struct OF_REAL(windows) {
    VREAL low[GROUP], high[GROUP];
} OF_REAL(windows);

/* `turn` counts the steps from 1 to GROUP, and round again. */
MV_INLINE void OF_REAL(step_out)(VREAL *sums, OF_REAL(windows) * both, int turn, VREAL lowest, VREAL highest,
                                 REAL weight) {
    both->low[GROUP - turn] = lowest;
    both->high[turn - 1] = highest;
    MV_UNROLL
    for (int i = 0; i < GROUP; i++)
        sums[i] =
            OF_REAL(mv_fma)(MV_SPLAT(VREAL, weight),
                            both->low[(i + GROUP - turn) % GROUP] + both->high[(i + turn) % GROUP], sums[i]);
}

/* `part` is the bytes of a row shorter than a vector, or 0. */
MV_INLINE VREAL OF_REAL(load)(const void *row, int64_t x, size_t part) {
    return part ? (VREAL)mv_load_part(row, part) : VREAL_AT((const REAL *)row + x);
}

MV_INLINE void OF_REAL(sum_across)(VREAL sums[GROUP], const void *const *centre, const REAL *weights,
                                   int64_t radius, int64_t x, size_t part) {
    OF_REAL(windows) both;
    MV_UNROLL
    for (int i = 0; i < GROUP; i++) {
        both.low[i] = both.high[i] = OF_REAL(load)(centre[i], x, part);
        sums[i] = both.low[i] * weights[0];
    }
    FOR_TURNS(radius, k, turn,
              OF_REAL(step_out)(sums, &both, turn, OF_REAL(load)(centre[-k], x, part),
                                OF_REAL(load)(centre[GROUP - 1 + k], x, part), weights[k]));
    MV_UNROLL
    for (int i = 0; i < GROUP; i++)
        sums[i] = OF_REAL(mv_one_nan)(sums[i]);
}

/* Goes down a column one cache line wide, which keeps a long window in the first-level cache. A line that is
 * streamed in parts, with work between them, would go to memory in parts. */
MV_INLINE void OF_REAL(across_lines)(const across *pass, int64_t radius) {
    enum { PER_LINE = LINE_BYTES / MV_VECTOR_BYTES };
    const across own = *pass;
    for (int64_t next = 0; next < own.length; next += PER_LINE * LANES) {
        const int64_t x = mv_min(next, own.length - PER_LINE * LANES);
        for (int64_t row = 0; row < own.count; row += GROUP) {
            VREAL sums[PER_LINE][GROUP];
            MV_UNROLL
            for (int j = 0; j < PER_LINE; j++)
                OF_REAL(sum_across)(sums[j], own.rows + row + radius, own.weights, radius, x + j * LANES, 0);
            MV_UNROLL
            for (int i = 0; i < GROUP; i++) {
                REAL *out = (REAL *)own.outs[row + i] + x;
                MV_UNROLL
                for (int j = 0; j < PER_LINE; j++)
                    if (own.streams)
                        mv_stream(out + j * LANES, sums[j][i]);
                    else
                        VREAL_AT(out + j * LANES) = sums[j][i];
            }
        }
    }
}

static void OF_REAL(across_short)(const across *pass) {
    for (int64_t row = 0; row < pass->count; row += GROUP)
        for (int64_t x = 0; x < pass->length; x += LANES) {
            const size_t part = (size_t)mv_min(LANES, pass->length) * sizeof(REAL);
            const int64_t at = mv_max(mv_min(x, pass->length - LANES), 0);
            VREAL sums[GROUP];
            OF_REAL(sum_across)
            (sums, pass->rows + row + pass->radius, pass->weights, pass->radius, at,
             pass->length < LANES ? part : 0);
            for (int i = 0; i < GROUP; i++)
                memcpy((REAL *)pass->outs[row + i] + at, &sums[i], part);
        }
}

static void OF_REAL(smooth_across)(const across *pass) {
    if (pass->length < LINE_BYTES / (int)sizeof(REAL))
        OF_REAL(across_short)(pass);
    else if (pass->radius == 4) /* sigma 1, 2 and 4, where the loop's own cost would show */
        OF_REAL(across_lines)(pass, 4);
    else if (pass->radius == 8)
        OF_REAL(across_lines)(pass, 8);
    else if (pass->radius == 16)
        OF_REAL(across_lines)(pass, 16);
    else
        OF_REAL(across_lines)(pass, pass->radius);
}

/* Smooths GROUP vectors that lie side by side. The taps that are a whole vector apart share their loads. */
MV_INLINE void OF_REAL(sum_along)(VREAL sums[GROUP], const REAL *in, const REAL *weights, int64_t radius) {
    MV_UNROLL
    for (int i = 0; i < GROUP; i++)
        sums[i] = VREAL_AT(in + i * LANES) * weights[0];
    _Pragma("GCC unroll 8") for (int64_t first = 1; first <= mv_min(radius, LANES); first++) {
        const int64_t start = first - LANES;
        OF_REAL(windows) both;
        MV_UNROLL
        for (int i = 0; i < GROUP - 1; i++) {
            both.low[i] = VREAL_AT(in + i * LANES - start);
            both.high[i + 1] = VREAL_AT(in + (i + 1) * LANES + start);
        }
        FOR_TURNS((int64_t)((uint64_t)(radius - start) / LANES), k, turn,
                  OF_REAL(step_out)(sums, &both, turn, VREAL_AT(in - start - k * LANES),
                                    VREAL_AT(in + start + (GROUP - 1 + k) * LANES),
                                    weights[start + k * LANES]));
    }
}

MV_INLINE void OF_REAL(along_row)(REAL *out, const REAL *in, const REAL *weights, int64_t radius,
                                  int64_t length, mv_lookahead *ahead) {
    mv_lookahead next = *ahead;
    for (int64_t x = 0; x < length; x += GROUP * LANES) {
        VREAL sums[GROUP];
        mv_look_ahead(&next, 1);
        OF_REAL(sum_along)(sums, in + x, weights, radius);
        MV_UNROLL
        for (int i = 0; i < GROUP; i++)
            VREAL_AT(out + x + i * LANES) = sums[i];
    }
    *ahead = next;
}

static void OF_REAL(smooth_along)(void *out, const void *in, const void *weights, int64_t radius,
                                  int64_t length, mv_lookahead *ahead) {
    if (radius == 4)
        OF_REAL(along_row)(out, in, weights, 4, length, ahead);
    else if (radius == 8)
        OF_REAL(along_row)(out, in, weights, 8, length, ahead);
    else if (radius == 16)
        OF_REAL(along_row)(out, in, weights, 16, length, ahead);
    else
        OF_REAL(along_row)(out, in, weights, radius, length, ahead);
}

static void OF_REAL(extend_row)(void *elements, int64_t length, int64_t radius, mv_border border) {
    REAL *row = elements;
    if (border.rule == MV_BORDER_REFLECT || border.rule == MV_BORDER_MIRROR) {
        for (int64_t k = 1; k <= radius; k++) {
            row[-k] = row[mv_border_index((int)-k, (int)length, border.rule)];
            row[length - 1 + k] = row[mv_border_index((int)(length - 1 + k), (int)length, border.rule)];
        }
        return;
    }
    const bool nearest = border.rule == MV_BORDER_NEAREST;
    const REAL left = nearest ? row[0] : (REAL)border.value, right = nearest ? row[length - 1] : left;
    for (int64_t k = 0; k < radius; k += LANES) {
        VREAL_AT(row - k - LANES) = MV_SPLAT(VREAL, left);
        VREAL_AT(row + length + k) = MV_SPLAT(VREAL, right);
    }
}

static const line_functions OF_REAL(lines) = {OF_REAL(smooth_across), OF_REAL(smooth_along),
                                              OF_REAL(extend_row)};

#undef LANES
#undef REAL
