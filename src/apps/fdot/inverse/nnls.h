/* Minimises z'Gz/2 - h'z over z >= 0, by Lawson and Hanson's active set with an updated Cholesky factor.
 * Unknowns live in slots. The caller may fill more of them between solves, and reuse those left at zero. */
#ifndef MV_FDOT_NNLS_H
#define MV_FDOT_NNLS_H

#include "core/types.h"

enum { MV_NNLS_SLOTS = 2048 };

typedef struct mv_nnls {
    /* Lower triangles, packed by rows: G by slot, and the factor in the order of `free`. */
    double *gram, *factor;
    double target[MV_NNLS_SLOTS], value[MV_NNLS_SLOTS]; /* h and z */
    int free[MV_NNLS_SLOTS], free_count;                /* the slots whose value is positive */
} mv_nnls;

static inline i64 mv_triangle(i64 row, i64 column) {
    return row > column ? row * (row + 1) / 2 + column : column * (column + 1) / 2 + row;
}

/* Solves over the free slots and the `offered` ones, until no slope is above `tolerance`. */
void mv_nnls_solve(mv_nnls *problem, const int *offered, int count, double tolerance);
/* Adds to the diagonal of G in the free slots, and solves over them again. */
void mv_nnls_stiffen(mv_nnls *problem, double ridge);

#endif
