// variants: REACH=4|8|16
/* Short windows along lines. A thread holds a piece of a column in registers, so that it loads and converts
 * an element once for several results. The arithmetic is that of line_formulas.h. */
#include "ops/arrays/elements.h"
#include "ops/arrays/short_line.h"

#define RUN MV_STRIP_HEIGHT
#define SPAN (RUN + 2 * REACH)
#define PITCH (MV_STRIP_WIDTH + 2 * MV_SHORT_REACH + 1) /* one more, to part the rows' banks */
#define EACH(i, count)                                                                                       \
    UNROLL                                                                                                   \
    for (int i = 0; i < (count); i++)
#define EACH_TAP(k, condition)                                                                               \
    UNROLL                                                                                                   \
    for (int k = -REACH; k <= REACH; k++)                                                                    \
        if (condition)
#define TAP(k) values[REACH + i + (k)]
#define WEIGHT(k) line->weights[MV_SHORT_REACH + (k)]

DEVICE void reduce(const mv_short_line *line, const f64 *values, f64 *results) {
    const int first = line->first, last = line->last;
    if (line->reduction >= MV_EVEN_SUM) {
        const f64 sign = line->reduction == MV_EVEN_SUM ? 1 : -1;
        EACH(i, RUN) results[i] = TAP(0) * WEIGHT(0);
        EACH_TAP(k, k < 0 && k >= first) EACH(i, RUN) results[i] += fma(sign, TAP(-k), TAP(k)) * WEIGHT(k);
    } else if (line->reduction == MV_SUM) {
        EACH(i, RUN) results[i] = TAP(0) * WEIGHT(0);
        EACH_TAP(k, k > 0 && k == last) EACH(i, RUN) results[i] = TAP(k) * WEIGHT(k);
        EACH_TAP(k, k >= first && k < last) EACH(i, RUN) results[i] += TAP(k) * WEIGHT(k);
    } else if (line->reduction == MV_MEAN) {
        EACH(i, RUN) results[i] = -0.0;
        EACH_TAP(k, k >= first && k <= last) EACH(i, RUN) results[i] += TAP(k);
        EACH(i, RUN) results[i] = mv_quotient(results[i], last - first + 1, line->share);
    } else {
        EACH(i, RUN) results[i] = TAP(0);
        if (line->reduction == MV_MOST) {
            EACH_TAP(k, k && k >= first && k <= last)
            EACH(i, RUN) results[i] = mv_extreme(results[i], TAP(k), true);
        } else {
            EACH_TAP(k, k && k >= first && k <= last)
            EACH(i, RUN) results[i] = mv_extreme(results[i], TAP(k), false);
        }
    }
}

typedef struct strip {
    int x, place, rows; /* where it starts, and how many of its rows are in the array */
    int start, stride;  /* the flat index of its columns' first row, and between their rows */
} strip;

/* The group's strip. `offsets` gets those of the rows that it reads, or -1 for the constant. */
DEVICE strip own_strip(const mv_strips *shape, const mv_short_line *line, LOCAL int *offsets) {
    const u32 row = (u32)GROUP_X / (u32)shape->across, band = row / (u32)shape->rows_apart;
    const u32 outer = band / (u32)shape->down;
    strip own;
    own.x = (GROUP_X - (int)row * shape->across) * MV_STRIP_WIDTH;
    own.place = ((int)band - (int)outer * shape->down) * RUN;
    own.rows = shape->length - own.place;
    own.stride = shape->rows_apart * shape->nx;
    own.start =
        (int)outer * shape->length * own.stride + ((int)row - (int)band * shape->rows_apart) * shape->nx;
    if (THREAD_X < SPAN) {
        const int place = own.place + clamp(THREAD_X - REACH, line->first, RUN - 1 + line->last);
        const int source = mv_array_index(place, shape->length, line->border);
        offsets[THREAD_X] = source < 0 ? -1 : source * own.stride;
    }
    BARRIER();
    return own;
}

/* No load waits for a test, so that all are on their way at once. */
DEVICE void filter_column(GLOBAL const u8 *RESTRICT in, int type, int start, LOCAL const int *offsets,
                          const mv_short_line *line, f64 *results) {
    f64 values[SPAN];
    MV_WITH_ANY_TYPE(type, EACH(i, SPAN) values[i] = mv_element(in, KNOWN, (u32)(start + max(offsets[i], 0))))
    if (line->border == MV_BORDER_CONSTANT)
        EACH(i, SPAN) values[i] = offsets[i] < 0 ? line->value : values[i];
    reduce(line, values, results);
}

DEVICE void store_column(GLOBAL u8 *RESTRICT out, int type, strip own, int x, const f64 *results) {
    const u32 first = (u32)(own.start + own.place * own.stride + x);
    MV_WITH_ANY_TYPE(type, EACH(i, RUN) if (i < own.rows)
                               mv_set_element(out, KNOWN, first + (u32)i * (u32)own.stride, results[i]))
}

KERNEL(filter_columns, MV_STRIP_WIDTH)
(GLOBAL const u8 *RESTRICT in, GLOBAL u8 *RESTRICT out, const mv_strips shape, const mv_short_line column) {
    SHARED int offsets[SPAN] ALIGNED(16);
    const strip own = own_strip(&shape, &column, offsets);
    const int x = own.x + THREAD_X;
    if (x >= shape.nx)
        return;
    f64 results[RUN];
    filter_column(in, shape.in_type, own.start + x, offsets, &column, results);
    store_column(out, shape.out_type, own, x, results);
}

/* Along the columns, and then along the rows in the group's memory. */
KERNEL(filter_strips, MV_STRIP_WIDTH + 2 * MV_SHORT_REACH)
(GLOBAL const u8 *RESTRICT in, GLOBAL u8 *RESTRICT out, const mv_strips shape, const mv_short_line column,
 const mv_short_line row) {
    SHARED int offsets[SPAN] ALIGNED(16);
    SHARED f64 tile[RUN * PITCH];
    const strip own = own_strip(&shape, &column, offsets);
    /* The threads beyond the strip's width take its two margins. */
    const int cell = THREAD_X < MV_STRIP_WIDTH + REACH ? THREAD_X : THREAD_X - MV_STRIP_WIDTH - 2 * REACH;
    f64 results[RUN];
    if (THREAD_X < MV_STRIP_WIDTH + 2 * REACH) {
        const int x = mv_array_index(own.x + cell, shape.nx, row.border);
        filter_column(in, shape.in_type, own.start + max(x, 0), offsets, &column, results);
        MV_WITH_USUAL_TYPE(shape.between_type, EACH(i, RUN) tile[i * PITCH + REACH + cell] =
                                                   x < 0 ? row.value : mv_narrowed(KNOWN, results[i]))
    }
    BARRIER();
    const bool works = THREAD_X < MV_STRIP_WIDTH;
    LOCAL f64 *piece = tile + THREAD_X % RUN * PITCH + THREAD_X / RUN * RUN;
    if (works) {
        f64 values[SPAN];
        EACH(i, SPAN) values[i] = piece[i];
        reduce(&row, values, results);
    }
    BARRIER();
    if (works)
        EACH(i, RUN) piece[i] = results[i];
    BARRIER();
    if (works && own.x + THREAD_X < shape.nx) {
        EACH(i, RUN) results[i] = tile[i * PITCH + THREAD_X];
        store_column(out, shape.out_type, own, own.x + THREAD_X, results);
    }
}
