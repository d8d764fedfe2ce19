/* Unser's recursive filter with one pole, forwards and backwards. Each direction starts from the sum over the
 * border's extension, as far as that matters. */
#include "ops/arrays/spline.h"

#ifdef MV_KERNEL_CODE
#define SIDE_BY_SIDE 1
#define EACH(l) for (int l = 0; l < 1; l++)
#define SOME_AT_ONCE _Pragma("unroll 8")
#define PIECE 32
#else
#define SIDE_BY_SIDE 64
#define EACH(l) INDEPENDENT for (i64 l = 0; l < lines.width; l++)
#define SOME_AT_ONCE
#endif
#define AT(i) lines.first[(i)*lines.along + l * lines.across]

typedef struct some_lines {
    GLOBAL f64 *first;
    i64 along, across;
    int width;
} some_lines;

DEVICE void start_forwards(some_lines lines, mv_pole pole, f64 *state) {
    const int n = pole.n, border = pole.border, terms = min(n - (border != MV_BORDER_WRAP), pole.terms);
    const f64 z = pole.z, gain = pole.gain, z_end = pole.z_end;
    f64 power = z;
    EACH(l) state[l] = AT(0) * gain + (border == MV_BORDER_WRAP ? 0 : z_end * (AT(n - 1) * gain));
    if (border == MV_BORDER_WRAP) {
        SOME_AT_ONCE
        for (int i = 1; i < terms; i++, power *= z)
            EACH(l) state[l] += power * (AT(n - i) * gain);
    } else if (n > pole.terms) {
        SOME_AT_ONCE
        for (int i = 1; i < terms; i++, power *= z)
            EACH(l) state[l] += power * (AT(i) * gain);
    } else {
        for (int i = 1; i < terms; i++, power *= z)
            EACH(l) state[l] += power * (AT(i) * gain + z_end * (AT(n - 1 - i) * gain));
    }
    if (border == MV_BORDER_REFLECT && n <= pole.terms)
        EACH(l) state[l] += power * (AT(n - 1) * gain + z_end * (pole.rereads ? state[l] : AT(0) * gain));
    EACH(l) { /* each SciPy rounds the reflection's last step in its own way */
        state[l] = border == MV_BORDER_WRAP     ? state[l] / (1 - z_end)
                   : border == MV_BORDER_MIRROR ? state[l] / (1 - z_end * z_end)
                   : pole.rereads               ? state[l] * (z / (1 - z_end * z_end)) + AT(0) * gain
                                                : state[l] * z / (1 - z_end * z_end) + AT(0) * gain;
    }
}

DEVICE f64 start_backwards(mv_pole pole, f64 last, f64 before_last) {
    const f64 z = pole.z;
    return pole.border == MV_BORDER_WRAP     ? last * (z / (pole.z_end - 1))
           : pole.border == MV_BORDER_MIRROR ? (z * before_last + last) * z / (z * z - 1)
                                             : last * (z / (z - 1));
}

DEVICE f64 recur(mv_pole pole, f64 state, f64 value, bool forwards) {
    return forwards ? value * pole.gain + pole.z * state : pole.z * (state - value);
}

/* From the element after the first, or before the last. A device loads a piece before it needs any of it. */
DEVICE void sweep(some_lines lines, mv_pole pole, f64 *state, bool forwards) {
    const int end = pole.n - 1;
#ifdef MV_KERNEL_CODE
    const int l = 0;
    for (int done = 1; done <= end; done += PIECE) {
        f64 values[PIECE];
        UNROLL
        for (int k = 0; k < PIECE; k++)
            values[k] = AT(forwards ? min(done + k, end) : max(end - done - k, 0));
        UNROLL
        for (int k = 0; k < PIECE; k++)
            if (done + k <= end)
                AT(forwards ? done + k : end - done - k) = *state = recur(pole, *state, values[k], forwards);
    }
#else
    for (int i = 1; i <= end; i++)
        EACH(l)
    AT(forwards ? i : end - i) = state[l] = recur(pole, state[l], AT(forwards ? i : end - i), forwards);
#endif
}

DEVICE void filter_lines(some_lines lines, mv_pole pole) {
    const int n = pole.n;
    f64 state[SIDE_BY_SIDE], power = pole.z;
    start_forwards(lines, pole, state);
    EACH(l) AT(0) = state[l];
    sweep(lines, pole, state, true);
    for (int i = 0; i < min(pole.terms, n - 1) && pole.border == MV_BORDER_WRAP; i++, power *= pole.z)
        EACH(l) state[l] += power * AT(i);
    EACH(l) AT(n - 1) = state[l] = start_backwards(pole, state[l], AT(n - 2));
    sweep(lines, pole, state, false);
}

/* The runs lie across the lines. */
PLAIN_KERNEL(filter_spline, MV_SPLINE_LINES)(GLOBAL f64 *values, mv_runs runs, mv_pole pole) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        const some_lines rows = {values + (i64)run.x * pole.n, 1, pole.n, run.end - run.x};
        const some_lines columns = {values + (i64)run.row * pole.n + run.x, pole.stride, 1, run.end - run.x};
        if (pole.stride == 1)
            filter_lines(rows, pole);
        else
            filter_lines(columns, pole);
    }
}

#ifdef MV_KERNEL_CODE
#define ROWS_AT_ONCE (MV_SPLINE_LINES / PIECE)

/* Rows that do not wrap, a piece at a time through the group's memory, so that neighbouring threads touch
 * neighbouring elements. A thread reads again only what it wrote itself. */
KERNEL(filter_spline_rows, MV_SPLINE_LINES)(GLOBAL f64 *values, int count, mv_pole pole) {
    SHARED f64 tile[MV_SPLINE_LINES][PIECE + 1];
    const int n = pole.n, pieces = (n + PIECE - 1) / PIECE,
              rows = min(count - GROUP_X * MV_SPLINE_LINES, MV_SPLINE_LINES);
    const int column = THREAD_X % PIECE, top = THREAD_X / PIECE;
    values += (i64)GROUP_X * MV_SPLINE_LINES * n;
    const some_lines own = {values + min(THREAD_X, rows - 1) * n, 1, 0, 1};
    f64 state, before_last = 0;
    start_forwards(own, pole, &state);
    for (int turn = 0; turn < 2 * pieces; turn++) {
        const bool forwards = turn < pieces;
        const int first = (forwards ? turn : 2 * pieces - 1 - turn) * PIECE, x = first + column;
        f64 piece[PIECE];
        UNROLL
        for (int k = 0; k < PIECE; k++)
            piece[k] = x < n && top + k * ROWS_AT_ONCE < rows ? values[(top + k * ROWS_AT_ONCE) * n + x] : 0;
        UNROLL
        for (int k = 0; k < PIECE; k++)
            tile[top + k * ROWS_AT_ONCE][column] = piece[k];
        BARRIER();
        LOCAL f64 *line = tile[THREAD_X];
        const int length = min(PIECE, n - first);
        if (turn == 0)
            line[0] = state;
        if (turn == pieces)
            line[length - 1] = state = start_backwards(pole, state, before_last);
        if (forwards) {
            SOME_AT_ONCE
            for (int k = turn == 0; k < length; k++) {
                before_last = state;
                line[k] = state = recur(pole, state, line[k], true);
            }
        } else {
            SOME_AT_ONCE
            for (int k = length - 1 - (turn == pieces); k >= 0; k--)
                line[k] = state = recur(pole, state, line[k], false);
        }
        BARRIER();
        UNROLL
        for (int k = 0; k < PIECE; k++)
            if (x < n && top + k * ROWS_AT_ONCE < rows)
                values[(top + k * ROWS_AT_ONCE) * n + x] = tile[top + k * ROWS_AT_ONCE][column];
    }
}
#endif
