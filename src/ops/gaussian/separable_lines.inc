/* The three passes of separable_simd.c, in the float type REAL. */
#define VECTOR MV_JOIN(v, REAL)
#define NAME(name) MV_JOIN(name##_, REAL)
#define LANES ((int64_t)MV_LANES(REAL))

MV_INLINE VECTOR NAME(load)(const void *row, int64_t x, size_t part) {
    return part ? (VECTOR)mv_load_part(row, part) : MV_AT(VECTOR, (const REAL *)row + x);
}

/* Adds the rows k away. The windows are rings, so no register moves; `turn` is k within GROUP. */
MV_INLINE void NAME(step_out)(VECTOR *sums, VECTOR *low, VECTOR *high, const void *const *centre,
                              const REAL *weights, int64_t k, int turn, int64_t x, size_t part) {
    low[GROUP - turn] = NAME(load)(centre[-k], x, part);
    high[turn - 1] = NAME(load)(centre[GROUP - 1 + k], x, part);
    MV_UNROLL
    for (int i = 0; i < GROUP; i++)
        sums[i] = MV_JOIN(mv_fma_, REAL)(MV_SPLAT(VECTOR, weights[k]),
                                         low[(i + GROUP - turn) % GROUP] + high[(i + turn) % GROUP], sums[i]);
}

/* Two windows of rows slide outwards from the centre, so each loaded vector serves GROUP outputs, and
 * the adders share the work with the multipliers. `part` is the bytes of a row shorter than a vector. */
MV_INLINE void NAME(smooth_across_at)(void *const *outs, const void *const *rows, const REAL *weights,
                                      int64_t radius, int64_t x, size_t part, bool streams) {
    VECTOR low[GROUP], high[GROUP], sums[GROUP];
    MV_UNROLL
    for (int i = 0; i < GROUP; i++) {
        low[i] = high[i] = NAME(load)(rows[radius + i], x, part);
        sums[i] = low[i] * weights[0];
    }
    int64_t k = 0;
    for (; k + GROUP <= radius; k += GROUP) {
        MV_UNROLL
        for (int turn = 1; turn <= GROUP; turn++)
            NAME(step_out)(sums, low, high, rows + radius, weights, k + turn, turn, x, part);
    }
    MV_UNROLL
    for (int turn = 1; turn < GROUP; turn++)
        if (k + turn <= radius)
            NAME(step_out)(sums, low, high, rows + radius, weights, k + turn, turn, x, part);
    MV_UNROLL
    for (int i = 0; i < GROUP; i++) {
        const VECTOR sum = sums[i];
        if (part)
            memcpy(outs[i], &sum, part);
        else if (streams)
            mv_stream((REAL *)outs[i] + x, sum);
        else
            MV_AT(VECTOR, (REAL *)outs[i] + x) = sum;
    }
}

MV_INLINE void NAME(smooth_across_all)(void *const *outs, const void *const *rows, const REAL *weights,
                                       int64_t radius, int64_t count, bool streams) {
    for (int64_t x = 0; x < count; x += LANES)
        NAME(smooth_across_at)(outs, rows, weights, radius, mv_min(x, count - LANES), 0, streams);
}

/* Makes GROUP rows from GROUP + 2 * radius. */
static void NAME(smooth_across)(void *const *outs, const void *const *rows, const void *weights,
                                int64_t radius, int64_t count, bool streams) {
    if (count < LANES)
        NAME(smooth_across_at)(outs, rows, weights, radius, 0, (size_t)count * sizeof(REAL), false);
    else if (radius == 4) /* sigma 1, where the loop's own cost would show */
        NAME(smooth_across_all)(outs, rows, weights, 4, count, streams);
    else
        NAME(smooth_across_all)(outs, rows, weights, radius, count, streams);
}

/* Smooths GROUP padded rows along their length. */
static void NAME(smooth_along)(void *outs, int64_t out_row, const void *rows, int64_t in_row,
                               const void *taps, int64_t radius, int64_t count) {
    const REAL *weights = taps;
    for (int64_t x = 0; x < count; x += LANES) {
        const REAL *in = (const REAL *)rows + x;
        VECTOR sums[GROUP];
        MV_UNROLL
        for (int i = 0; i < GROUP; i++)
            sums[i] = MV_AT(VECTOR, in + i * in_row) * weights[0];
        for (int64_t k = 1; k <= radius; k++) {
            MV_UNROLL
            for (int i = 0; i < GROUP; i++)
                sums[i] = MV_JOIN(mv_fma_, REAL)(
                    MV_SPLAT(VECTOR, weights[k]),
                    MV_AT(VECTOR, in + i * in_row - k) + MV_AT(VECTOR, in + i * in_row + k), sums[i]);
        }
        MV_UNROLL
        for (int i = 0; i < GROUP; i++)
            MV_AT(VECTOR, (REAL *)outs + i * out_row + x) = sums[i];
    }
}

static void NAME(extend_row)(void *elements, int64_t count, int64_t radius, mv_border border) {
    REAL *row = elements;
    for (int64_t k = 1; k <= radius; k++) {
        const int left = mv_border_index((int)-k, (int)count, border.rule);
        const int right = mv_border_index((int)(count - 1 + k), (int)count, border.rule);
        row[-k] = left < 0 ? (REAL)border.value : row[left];
        row[count - 1 + k] = right < 0 ? (REAL)border.value : row[right];
    }
}

static const line_functions NAME(lines) = {NAME(smooth_across), NAME(smooth_along), NAME(extend_row)};

#undef VECTOR
#undef NAME
#undef LANES
#undef REAL
