/* The steps of a voxel map from MV_MAP_DIVIDE on, for C and for kernels. */
#include "engine/voxel_map.h"

/* Runs `each(formula)` with the formula of `kind`, which is of the values a and b. */
#define WITH_FUNCTION(kind, each, a, b)                                                                      \
    if ((kind) == MV_MAP_DIVIDE) {                                                                           \
        each((b) == 0 ? 0 : (a) / (b));                                                                      \
    } else if ((kind) == MV_MAP_MINIMUM) {                                                                   \
        each((a) < (b) || (a) != (a) ? (a) : (b));                                                           \
    } else if ((kind) == MV_MAP_MAXIMUM) {                                                                   \
        each((a) > (b) || (a) != (a) ? (a) : (b));                                                           \
    } else if ((kind) == MV_MAP_POWER) {                                                                     \
        each(pow(a, b));                                                                                     \
    } else if ((kind) == MV_MAP_ABS) {                                                                       \
        each(fabs(a));                                                                                       \
    } else if ((kind) == MV_MAP_SQRT) {                                                                      \
        each(sqrt(a));                                                                                       \
    } else if ((kind) == MV_MAP_LOG) {                                                                       \
        each(log(a));                                                                                        \
    } else {                                                                                                 \
        each(exp(a));                                                                                        \
    }

#define MAP_EACH(formula) EACH_MAPPED values[i] = (formula)
#define SECOND_VALUE (with_image ? others[i] : number)
/* What take_map_step does for the other steps. */
#define TAKE_FUNCTION_STEP(step)                                                                             \
    do {                                                                                                     \
        const int kind = (step).kind, with_image = others && (step).scale != 0;                              \
        const f32 number = (step).shift;                                                                     \
        WITH_FUNCTION(kind, MAP_EACH, values[i], SECOND_VALUE)                                               \
    } while (0)
