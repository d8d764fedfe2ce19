/* Opening and closing of every label on its own, in a fixed number of passes. */
#ifndef MV_OPS_EACH_LABEL_H
#define MV_OPS_EACH_LABEL_H

#include "engine/call.h"

typedef struct mv_each_label {
    mv_call *erode, *dilate;
    mivox_type type; /* unsigned, and as wide as the labels */
    bool closes;
    int border_rule;
    i32 *offsets; /* x, y and z of each voxel in the shape */
    int64_t offset_count;
} mv_each_label;

/* The stage's parameters from `radius` on are the radius, the shape, the border and its value. */
mivox_status mv_plan_each_label(mv_stage *stage, int radius, bool is_box, bool closes, mv_each_label *self);
mivox_status mv_run_each_label(const mv_task *task, const mv_each_label *self);

#endif
