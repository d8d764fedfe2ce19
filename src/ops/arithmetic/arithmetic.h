#ifndef MV_OPS_ARITHMETIC_H
#define MV_OPS_ARITHMETIC_H

#include "core/simd.h"
#include "device/qualifiers.h"
#include "engine/op.h"
#include "ops/arithmetic/formulas.h"

MV_DEFINE_LINEAR_MAP(mv_map32, f32)
MV_DEFINE_LINEAR_MAP(mv_map64, f64)

/* (value + shift) * scale within bounds, in both precisions. */
typedef struct mv_linear_map {
    mv_map32 narrow;
    mv_map64 wide;
} mv_linear_map;

/* Without bounds. */
mv_linear_map mv_linear_map_of(double shift, double scale);
mv_map_step mv_linear_step(const mv_linear_map *map);
/* Maps the task's input to its float output, on its device or the CPU. */
mivox_status mv_apply_linear_map(const mv_task *task, const mv_linear_map *map);

MV_SIMD_DECLARE(void, mv_map_span,
                (const mv_task *task, const mv_linear_map *map, int64_t first, int64_t end));
MV_SIMD_DECLARE(void, mv_combine_span,
                (const mv_task *task, int operation, mivox_type real, int64_t first, int64_t end));

#endif
