#ifndef MV_OPS_REGISTRY_H
#define MV_OPS_REGISTRY_H

#include "engine/op.h"

#define X(name) extern const mv_op mv_##name##_op;
#include "ops/operators.def"
#undef X

int mv_op_count(void);
const mv_op *mv_op_at(int index);
/* Suggests the nearest name for an unknown one. */
mivox_status mv_op_find(const char *name, const mv_op **op);
/* Adds an operator, which must last for ever. */
mivox_status mv_op_add(const mv_op *op);

#endif
