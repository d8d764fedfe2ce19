/* Filters over the 3x3x3 neighbourhood. */
#ifndef MV_OPS_STENCIL_H
#define MV_OPS_STENCIL_H

#include "core/simd.h"
#include "ops/common/border.h"
#include "ops/stencil/components.h"

typedef enum mv_stencil_kind { MV_SOBEL, MV_LAPLACIAN, MV_DIFFUSE } mv_stencil_kind;

typedef struct mv_stencil {
    mv_stencil_kind kind;
    mv_border border;
    bool flat;                    /* a 2D image, in which z does not count */
    int component;                /* of sobel */
    double rate[3], sharpness[3]; /* of one step of diffusion */
} mv_stencil;

/* Sets the stage's output type, halo and scratch for one pass, and fills in `kind` and `flat`. */
void mv_plan_stencil(mv_stage *stage, mv_stencil_kind kind, mv_stencil *stencil);
/* One pass, on the task's device or the CPU. */
mivox_status mv_run_stencil(const mv_task *task, const mv_stencil *stencil);

MV_SIMD_DECLARE(mivox_status, mv_stencil_on_cpu, (const mv_task *task, const mv_stencil *stencil));

#endif
