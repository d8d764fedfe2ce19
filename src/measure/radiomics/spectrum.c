#include "measure/radiomics/spectrum.h"

#include <string.h>

enum { MOST_STEPS = 256, STEPS_A_LOOK = 8 };

/* Sturm's count, for a tridiagonal matrix. */
static int count_below(const double *diagonal, const double *beside, int n, double bound) {
    int below = 0;
    double pivot = 1;
    for (int i = 0; i < n; i++) {
        pivot = diagonal[i] - bound - (i ? beside[i - 1] * beside[i - 1] / pivot : 0);
        pivot = pivot == 0 ? 1e-300 : pivot;
        below += pivot < 0;
    }
    return below;
}

static double greatest_magnitude(const double *diagonal, const double *beside, int n, double low) {
    double high = 1;
    while (high - low > 1e-13) {
        const double middle = (low + high) / 2;
        const bool holds_all =
            count_below(diagonal, beside, n, middle) == n && !count_below(diagonal, beside, n, -middle);
        *(holds_all ? &high : &low) = middle;
    }
    return low;
}

static double dot(const double *a, const double *b, int n) {
    double sums[4] = {0};
    int i = 0;
    for (; i + 4 <= n; i += 4)
        for (int k = 0; k < 4; k++)
            sums[k] += a[i + k] * b[i + k];
    for (; i < n; i++)
        sums[0] += a[i] * b[i];
    return sums[0] + sums[1] + sums[2] + sums[3];
}

/* Makes the vector after the first `count` a unit one at right angles to them, and gives the length that it
 * had. */
static double orthonormalise(double *basis, int count, int n) {
    double *own = basis + (int64_t)count * n;
    for (int k = count + 1; k >= 0; k--) { /* the last two, which take most of it, also come first */
        const double *other = basis + mv_max(k < count ? k : k - 2, 0) * n, share = dot(own, other, n);
        for (int i = 0; i < n; i++)
            own[i] -= share * other[i];
    }
    const double length = sqrt(dot(own, own, n));
    for (int i = 0; i < n && length > 0; i++)
        own[i] /= length;
    return length;
}

mivox_status mv_second_eigenvalue(const mv_region *region, const mv_entry *entries, int64_t count,
                                  const double *known, int n, double *magnitude) {
    const int most = (int)mv_min(n - 1, MOST_STEPS), mark = mv_scope_mark(region->scratch);
    double diagonal[MOST_STEPS], beside[MOST_STEPS];
    double *basis = mv_scope_alloc(region->scratch, (size_t)(most + 2) * (size_t)n * sizeof *basis).host;
    MV_TRY(mv_scope_status(region->scratch));
    memcpy(basis, known, (size_t)n * sizeof *basis);
    for (int i = 0; i < n; i++)
        basis[n + i] = known[i] > 0 ? sin(1 + (double)i * i) : 0;
    *magnitude = 0;
    bool is_done = !(orthonormalise(basis, 1, n) > 1e-9);
    for (int step = 1; step <= most && !is_done; step++) {
        const double *own = basis + (int64_t)step * n;
        double *next = memset(basis + (int64_t)(step + 1) * n, 0, (size_t)n * sizeof *next);
        for (const mv_entry *entry = entries; entry < entries + count; entry++) {
            next[entry->row] += entry->value * own[entry->column];
            next[entry->column] += entry->row == entry->column ? 0 : entry->value * own[entry->row];
        }
        diagonal[step - 1] = dot(own, next, n);
        beside[step - 1] = orthonormalise(basis, step + 1, n);
        is_done = beside[step - 1] < 1e-9 || step == most;
        if (is_done || step % STEPS_A_LOOK == 0) {
            const double before = *magnitude;
            *magnitude = greatest_magnitude(diagonal, beside, step, before);
            is_done |= *magnitude - before < 1e-11;
        }
    }
    mv_scope_rewind(region->scratch, mark);
    return MIVOX_OK;
}
