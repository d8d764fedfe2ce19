#ifndef MV_ENGINE_PLAN_H
#define MV_ENGINE_PLAN_H

#include "engine/op.h"

enum { MV_MAX_STEPS = 256 };

/* What leaves an operator's result alone, on a volume that is one line of voxels. */
typedef enum mv_line_rule {
    MV_LINE_STAYS,
    MV_LINE_TURNS,  /* swapping the line's axis with x, in the input and the arguments */
    MV_LINE_NARROWS /* also lengths of 0 across the line, or a kernel's sums, unless the border is a constant
                     */
} mv_line_rule;

/* An operator with its arguments. */
typedef struct mv_step {
    const mv_op *op;
    const mv_value *args;
    const char *text;                     /* for messages and profiles */
    const mv_place *place;                /* NULL unless the input is a chunk */
    mivox_image **wanted[MV_MAX_OUTPUTS]; /* where each further output goes, or NULL */
    mv_line_rule on_lines;
} mv_step;

typedef struct mv_plan {
    mv_stage *stages;
    int count;
} mv_plan;

/* Destroy the stage also after a failure. */
mivox_status mv_stage_create(mivox_context *context, const mv_step *step, const mv_layout *input,
                             mv_stage *stage);
void mv_stage_destroy(mv_stage *stage);

mivox_status mv_plan_create(mivox_context *context, const mv_step *steps, int count, const mv_layout *input,
                            mv_plan *plan);
void mv_plan_destroy(mv_plan *plan);

/* The time that the stage takes on one CPU core. */
double mv_stage_core_ms(const mv_stage *stage);

#endif
