#include "ops/common/interval.h"

void MV_SIMD(mv_threshold)(u8 *restrict mask, mivox_type type, const void *restrict voxels, int64_t count,
                           mv_interval passed) {
    switch (type) {
#define COMPARE(id, T, lowest, highest)                                                                      \
    case id: {                                                                                               \
        const T low = (T)passed.low, high = (T)passed.high, *values = voxels;                                \
        for (int64_t i = 0; i < count; i++)                                                                  \
            mask[i] = (values[i] >= low) & (values[i] <= high);                                              \
        break;                                                                                               \
    }
        MV_ALL_TYPES(COMPARE)
    }
}
