/* Derivatives of a Gaussian, as SciPy samples them. */
#ifndef MV_OPS_DERIVATIVE_H
#define MV_OPS_DERIVATIVE_H

#include "engine/call.h"

enum { MV_HIGHEST_ORDER = 8 };

static inline int64_t mv_gaussian_radius(double sigma) {
    return (int64_t)(4 * sigma + 0.5);
}

/* The 2 * radius + 1 weights of a convolution, per voxel step. */
void mv_gaussian_weights(double sigma, int order, int64_t radius, double *weights);

/* A convolution along z, then y, then x. */
typedef struct mv_derivative {
    mv_call *passes[3];
    int count;
} mv_derivative;

/* `border` is the index of the stage's two border parameters. */
mivox_status mv_plan_derivative(mv_stage *stage, const double sigma[3], const int orders[3], int border,
                                mv_derivative *filter);
mivox_status mv_run_derivative(const mv_task *task, const mv_derivative *filter);

#endif
