/* Volumes that are one line of voxels. Operators count on long rows, and on many of them, so a stage on such
 * a volume runs on the same voxels laid out otherwise. */
#ifndef MV_ENGINE_LINES_H
#define MV_ENGINE_LINES_H

#include "engine/plan.h"

/* Changes how a stage runs if its input is a line and its step's `on_lines` allows, but not what it gives. */
void mv_lay_out_line(mv_stage *stage, const mv_step *step);

#endif
