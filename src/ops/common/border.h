/* The `border` and `value` parameters of every operator that has a window. */
#ifndef MV_OPS_BORDER_H
#define MV_OPS_BORDER_H

#include "engine/op.h"
#include "ops/common/border_index.h"

typedef struct mv_border {
    int rule;
    double value;
} mv_border;

extern const char *const mv_border_names[];

/* Two entries of a parameter table. */
/* clang-format off */
#define MV_BORDER_PARAMS \
    {"border", MV_PARAM_CHOICE, "what lies outside the image", "nearest", .choices = mv_border_names}, \
    {"value", MV_PARAM_NUMBER, "the outside value for border=constant", .fallback = "0"}
/* clang-format on */

/* Reads the two, of which `param` is the first. */
mivox_status mv_stage_border(const mv_stage *stage, int param, mv_border *border);
/* The same for an operator that keeps exact values: the input's type must hold the constant. */
mivox_status mv_stage_exact_border(const mv_stage *stage, int param, mv_border *border);
/* Refuses a `value` parameter that an integer type does not hold. */
mivox_status mv_check_voxel_value(mivox_type type, double value);

#endif
