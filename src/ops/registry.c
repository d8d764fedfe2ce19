#include "ops/registry.h"

#include <string.h>

static const mv_op *const built_in[] = {
#define X(name) &mv_##name##_op,
#include "ops/operators.def"
};

enum { BUILT_IN = MV_COUNT(built_in), MOST_ADDED = 1024 };

/* An entry is written before the count admits it, so readers need no lock. */
static const mv_op *added[MOST_ADDED];
static atomic_int added_count;

int mv_op_count(void) {
    return BUILT_IN + added_count;
}

const mv_op *mv_op_at(int index) {
    return index < BUILT_IN ? built_in[index] : added[index - BUILT_IN];
}

mivox_status mv_op_find(const char *name, const mv_op **op) {
    const char *names[BUILT_IN + MOST_ADDED];
    const int count = mv_op_count();
    for (int i = 0; i < count; i++) {
        *op = mv_op_at(i);
        names[i] = (*op)->name;
        if (strcmp(name, names[i]) == 0)
            return MIVOX_OK;
    }
    return mv_fail_unknown("operator", name, names, (size_t)count);
}

mivox_status mv_op_add(const mv_op *op) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    const mv_op *same;
    mivox_status status = MIVOX_OK;
    pthread_mutex_lock(&lock);
    if (mv_op_find(op->name, &same) == MIVOX_OK) {
        status = mv_fail(MIVOX_ERROR_ARGUMENT, "there is already an operator of that name");
    } else if (added_count == MOST_ADDED) {
        status = mv_fail(MIVOX_ERROR_UNSUPPORTED, "no more than %d operators can be registered", MOST_ADDED);
    } else {
        added[added_count] = op;
        added_count++;
    }
    pthread_mutex_unlock(&lock);
    return status;
}
