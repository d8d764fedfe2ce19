#include "ops/registry.h"

#include <string.h>

static const mv_op *const operators[] = {
#define X(name) &mv_##name##_op,
#include "ops/operators.def"
};

int mv_op_count(void) {
    return MV_COUNT(operators);
}

const mv_op *mv_op_at(int index) {
    return operators[index];
}

mivox_status mv_op_find(const char *name, const mv_op **op) {
    const char *names[MV_COUNT(operators)];
    for (int i = 0; i < mv_op_count(); i++) {
        *op = operators[i];
        names[i] = operators[i]->name;
        if (strcmp(name, names[i]) == 0)
            return MIVOX_OK;
    }
    return mv_fail_unknown("operator", name, names, MV_COUNT(names));
}
