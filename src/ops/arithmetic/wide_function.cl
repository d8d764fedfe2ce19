// variants: REAL=f64
#include "ops/common/maps/functions.inc"

#define GIVE(formula) out[i] = (formula)

/* `others` may be null. */
PLAIN_KERNEL(wide_function, 256)
(GLOBAL const REAL *in, GLOBAL const REAL *others, GLOBAL REAL *out, i64 count, int kind, REAL number) {
    FOR_ITEMS (i, count) {
        const REAL a = in[i], b = others ? others[i] : number;
        WITH_FUNCTION(kind, GIVE, a, b)
    }
}
