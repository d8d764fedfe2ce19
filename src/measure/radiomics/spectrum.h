/* Eigenvalues of symmetric matrices, by Lanczos' reduction and bisection. */
#ifndef MV_MEASURE_SPECTRUM_H
#define MV_MEASURE_SPECTRUM_H

#include "measure/radiomics/region.h"

/* An entry on or above the diagonal. */
typedef struct mv_entry {
    u16 row, column;
    double value;
} mv_entry;

/* The greatest magnitude among the eigenvalues of an n by n matrix, beside that of the unit eigenvector
 * `known`. All lie from -1 to 1. */
mivox_status mv_second_eigenvalue(const mv_region *region, const mv_entry *entries, int64_t count,
                                  const double *known, int n, double *magnitude);

#endif
