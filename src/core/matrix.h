#ifndef MV_CORE_MATRIX_H
#define MV_CORE_MATRIX_H

#include <stdint.h>

/* Inverts a matrix of n x n by Gauss and Jordan, with no pivoting: it must be positive definite, or
 * diagonally dominant. Rows and columns that are all zeros stay so. */
static inline void mv_invert_in_place(double *matrix, int64_t n) {
    for (int64_t k = 0; k < n; k++) {
        double *pivot = matrix + k * n;
        if (pivot[k] == 0)
            continue;
        const double scale = 1 / pivot[k];
        pivot[k] = 1;
        for (int64_t j = 0; j < n; j++)
            pivot[j] *= scale;
        for (double *row = matrix; row < matrix + n * n; row += n) {
            const double factor = row[k];
            if (row == pivot || factor == 0)
                continue;
            row[k] = 0;
            for (int64_t j = 0; j < n; j++)
                row[j] -= factor * pivot[j];
        }
    }
}

#endif
