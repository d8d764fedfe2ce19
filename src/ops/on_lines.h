#ifndef MV_OPS_ON_LINES_H
#define MV_OPS_ON_LINES_H

#include "engine/plan.h"

mv_line_rule mv_line_rule_of(const mv_op *op);

#endif
