#include "apps/fdot/inverse/nnls.h"

#include <math.h>
#include <string.h>

static double *factor_row(const mv_nnls *problem, int row) {
    return problem->factor + mv_triangle(row, 0);
}

static void substitute_forward(const mv_nnls *problem, double *x) {
    for (int i = 0; i < problem->free_count; i++) {
        const double *row = factor_row(problem, i);
        double sums[4] = {x[i]};
        int k = 0;
        for (; k + 4 <= i; k += 4)
            for (int lane = 0; lane < 4; lane++)
                sums[lane] -= row[k + lane] * x[k + lane];
        for (; k < i; k++)
            sums[0] -= row[k] * x[k];
        x[i] = ((sums[0] + sums[1]) + (sums[2] + sums[3])) / row[i];
    }
}

static void solve_free(const mv_nnls *problem, double *x) {
    for (int i = 0; i < problem->free_count; i++)
        x[i] = problem->target[problem->free[i]];
    substitute_forward(problem, x);
    for (int i = problem->free_count - 1; i >= 0; i--) {
        const double *row = factor_row(problem, i), solved = x[i] /= row[i];
        for (int k = 0; k < i; k++)
            x[k] -= row[k] * solved;
    }
}

static bool release(mv_nnls *problem, int slot) {
    const int count = problem->free_count;
    double *row = factor_row(problem, count), rest = problem->gram[mv_triangle(slot, slot)];
    for (int i = 0; i < count; i++)
        row[i] = problem->gram[mv_triangle(slot, problem->free[i])];
    substitute_forward(problem, row);
    for (int i = 0; i < count; i++)
        rest -= row[i] * row[i];
    if (!(rest > 0))
        return false;
    row[count] = sqrt(rest);
    problem->free[problem->free_count++] = slot;
    return true;
}

/* Without the row, each later one reaches past the diagonal. Rotations fold that back. */
static void pin(mv_nnls *problem, int position) {
    double cosines[MV_NNLS_SLOTS], sines[MV_NNLS_SLOTS];
    problem->value[problem->free[position]] = 0;
    problem->free_count--;
    for (int i = position; i < problem->free_count; i++) {
        double *row = factor_row(problem, i + 1);
        for (int k = position; k < i; k++) {
            const double left = row[k];
            row[k] = cosines[k] * left + sines[k] * row[k + 1];
            row[k + 1] = cosines[k] * row[k + 1] - sines[k] * left;
        }
        const double length = sqrt(row[i] * row[i] + row[i + 1] * row[i + 1]);
        cosines[i] = row[i] / length;
        sines[i] = row[i + 1] / length;
        row[i] = length;
        memcpy(factor_row(problem, i), row, (size_t)(i + 1) * sizeof *row);
        problem->free[i] = problem->free[i + 1];
    }
}

/* Moves towards the free slots' optimum, pinning each that reaches zero on the way. */
static void descend(mv_nnls *problem) {
    double optimum[MV_NNLS_SLOTS];
    for (int blocking = 0; blocking >= 0;) {
        solve_free(problem, optimum);
        double step = 1;
        blocking = -1;
        for (int i = 0; i < problem->free_count; i++) {
            const double now = problem->value[problem->free[i]],
                         reach = now > 0 ? now / (now - optimum[i]) : 0;
            if (optimum[i] <= 0 && reach <= step) {
                step = reach;
                blocking = i;
            }
        }
        for (int i = 0; i < problem->free_count; i++)
            problem->value[problem->free[i]] += step * (optimum[i] - problem->value[problem->free[i]]);
        if (blocking >= 0)
            pin(problem, blocking);
    }
}

void mv_nnls_solve(mv_nnls *problem, const int *offered, int count, double tolerance) {
    int known[MV_NNLS_SLOTS];
    memcpy(known, offered, (size_t)count * sizeof *known);
    memcpy(known + count, problem->free, (size_t)problem->free_count * sizeof *known);
    count += problem->free_count;
    for (int turn = 0; turn < 8 * count; turn++) {
        bool is_free[MV_NNLS_SLOTS] = {0};
        for (int i = 0; i < problem->free_count; i++)
            is_free[problem->free[i]] = true;
        int steepest = -1;
        double most = tolerance;
        for (int k = 0; k < count; k++) {
            if (is_free[known[k]])
                continue;
            double slope = problem->target[known[k]];
            for (int i = 0; i < problem->free_count; i++)
                slope -=
                    problem->gram[mv_triangle(known[k], problem->free[i])] * problem->value[problem->free[i]];
            if (slope > most) {
                most = slope;
                steepest = known[k];
            }
        }
        if (steepest < 0 || !release(problem, steepest))
            return;
        descend(problem);
    }
}

void mv_nnls_stiffen(mv_nnls *problem, double ridge) {
    const int count = problem->free_count;
    problem->free_count = 0;
    for (int i = 0; i < count; i++) {
        const int slot = problem->free[i];
        problem->gram[mv_triangle(slot, slot)] += ridge;
        if (!release(problem, slot))
            problem->value[slot] = 0;
    }
    descend(problem);
}
