#include <math.h>

#include "ops/common/statistics/range.h"

/* The compiler keeps a search among floats in order, unless it is written in lanes. */
enum { LANES = 64 };

void MV_SIMD(mv_widen_range)(double ends[2], mivox_type type, const void *voxels, int64_t count) {
    const int64_t whole = count / LANES * LANES;
#define WIDEN(id, T, lowest, highest)                                                                        \
    if (type == (id) && whole) {                                                                             \
        T least[LANES], most[LANES];                                                                         \
        for (int i = 0; i < LANES; i++) {                                                                    \
            least[i] = (T)(highest);                                                                         \
            most[i] = (T)(lowest);                                                                           \
        }                                                                                                    \
        for (const T *group = voxels; group < (const T *)voxels + whole; group += LANES)                     \
            for (int i = 0; i < LANES; i++) {                                                                \
                const T value = (T)(group[i] + group[i] * 0); /* makes infinity NaN, which never wins */     \
                least[i] = value < least[i] ? value : least[i];                                              \
                most[i] = value > most[i] ? value : most[i];                                                 \
            }                                                                                                \
        for (int i = 0; i < LANES; i++) {                                                                    \
            ends[0] = fmin(ends[0], least[i]);                                                               \
            ends[1] = fmax(ends[1], most[i]);                                                                \
        }                                                                                                    \
    }
    MV_ALL_TYPES(WIDEN)
    for (int64_t i = whole; i < count; i++) {
        const double value = mv_voxel_load(type, voxels, i);
        if (isfinite(value)) {
            ends[0] = fmin(ends[0], value);
            ends[1] = fmax(ends[1], value);
        }
    }
}
