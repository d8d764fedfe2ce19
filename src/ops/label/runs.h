/* Connected components as sets of runs along x, for C and for kernels.
 *
 * Runs are numbered from 1 in the order of their first voxels, and 0 stands for the outside. A set's
 * root is its lowest run. Define RUN_WORD, the type of the rows' words, RUN_COUNT_BITS and
 * mv_unite(parents, a, b) first. */
#ifndef MV_OPS_RUNS_H
#define MV_OPS_RUNS_H

#include "ops/label/shape.h"

#define RUN_TOP (8 * (int)sizeof(RUN_WORD) - 1)

/* One word of a row. */
typedef struct mv_run_word {
    RUN_WORD set, after_set, starts; /* the voxel is set; the one before it is; a run starts here */
    u32 before;                      /* the runs that start in earlier words */
} mv_run_word;

DEVICE mv_run_word mv_read_runs(GLOBAL const RUN_WORD *words, GLOBAL const u32 *runs_before, i64 word,
                                int column) {
    mv_run_word runs;
    runs.set = words[word];
    runs.after_set = runs.set << 1 | (column ? words[word - 1] >> RUN_TOP : 0);
    runs.starts = runs.set & ~runs.after_set;
    runs.before = runs_before ? runs_before[word] : 0;
    return runs;
}

/* The latest run to start, at the lowest set bit of `bits`. */
DEVICE u32 mv_run_at(mv_run_word runs, RUN_WORD bits) {
    return runs.before + (u32)RUN_COUNT_BITS(runs.starts & (bits ^ (bits - 1)));
}

/* Joins the runs of two neighbouring rows, each pair once. A stretch where they overlap is passed over if it
 * holds an `implied` voxel, at which others join the two anyway. */
DEVICE void mv_unite_rows(GLOBAL u32 *parents, mv_run_word a, mv_run_word b, int diagonal, RUN_WORD implied) {
    /* A carry from the start of a stretch reaches its end unless it meets an implied voxel. */
    const RUN_WORD overlap = a.set & b.set, open = overlap & ~implied;
    const RUN_WORD carried = open + (open & (a.starts | b.starts));
    RUN_WORD contacts = (carried & ~overlap) >> 1 | (RUN_WORD)(carried < open) << RUN_TOP;
    if (diagonal)
        contacts |= (a.starts & b.after_set & ~b.set) | (b.starts & a.after_set & ~a.set);
    for (; contacts; contacts &= contacts - 1)
        mv_unite(parents, mv_run_at(a, contacts), mv_run_at(b, contacts));
}

/* Joins a word's runs to those of earlier rows that lie from `first_row` up to `end_row`. */
DEVICE void mv_unite_word(GLOBAL u32 *parents, GLOBAL const RUN_WORD *words, GLOBAL const u32 *runs_before,
                          mv_run_shape shape, int column, int y, int z, i64 first_row, i64 end_row) {
    const i64 row = (i64)z * shape.ny + y, word = row * shape.pitch + column,
              plane = (i64)shape.ny * shape.pitch;
    const mv_run_word own = mv_read_runs(words, runs_before, word, column);
    if (!(own.set | own.after_set))
        return;
    /* The row above, and then three rows of the plane before. */
    for (int side = 0; side < (shape.by_slice || z == 0 ? 1 : shape.reach == 1 ? 2 : 4); side++) {
        const int dy = side == 1 ? 0 : side == 3 ? 1 : -1, axes = 1 + (side > 1);
        const i64 other = row + dy - (side ? shape.ny : 0);
        if (y + dy < 0 || y + dy >= shape.ny || other < first_row || other >= end_row)
            continue;
        const RUN_WORD implied = side > 1    ? words[word - plane] | words[word + dy * shape.pitch]
                                 : side && y ? words[word - shape.pitch] & words[word - plane - shape.pitch]
                                             : 0;
        mv_unite_rows(parents, own, mv_read_runs(words, runs_before, other * shape.pitch + column, column),
                      axes < shape.reach, implied);
    }
}

/* Joins a word's runs to the outside if they touch it. */
DEVICE void mv_unite_outside(GLOBAL u32 *parents, GLOBAL const RUN_WORD *words, GLOBAL const u32 *runs_before,
                             mv_run_shape shape, int column, int y, int z) {
    const int on_face = y == 0 || y == shape.ny - 1 || (!shape.by_slice && (z == 0 || z == shape.nz - 1));
    const RUN_WORD ends = (RUN_WORD)(column == 0) | (RUN_WORD)(column == shape.pitch - 1)
                                                        << ((shape.nx - 1) & RUN_TOP);
    if (!on_face && !ends)
        return;
    const mv_run_word own =
        mv_read_runs(words, runs_before, ((i64)z * shape.ny + y) * shape.pitch + column, column);
    for (RUN_WORD contacts = on_face ? own.starts : own.set & ends; contacts; contacts &= contacts - 1)
        mv_unite(parents, mv_run_at(own, contacts), 0);
}

/* Takes the lowest stretch of set bits out of `bits`, and gives its length. */
DEVICE u32 mv_take_stretch(RUN_WORD *bits) {
    const RUN_WORD rest = *bits & (*bits + (*bits & (0 - *bits))), taken = *bits ^ rest;
    *bits = rest;
    return (u32)RUN_COUNT_BITS(taken);
}

#endif
