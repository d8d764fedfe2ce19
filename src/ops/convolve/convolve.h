#ifndef MV_OPS_CONVOLVE_H
#define MV_OPS_CONVOLVE_H

#include "core/simd.h"
#include "ops/convolve/correlate.h"

/* The stage's state is an mv_weights. */
MV_SIMD_DECLARE(mivox_status, mv_convolve, (const mv_task *task));

#endif
