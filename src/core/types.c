#include "core/types.h"

#include <math.h>

const char *const mv_type_names[] = {"u8", "i8", "u16", "i16", "u32", "i32", "f32", "f64", NULL};

static const struct {
    size_t size;
    double lowest, highest;
} facts[] = {
#define FACTS(id, T, low, high) [id] = {sizeof(T), low, high},
    MV_ALL_TYPES(FACTS)};

const char *mivox_type_name(mivox_type type) {
    return (unsigned)type < MV_TYPE_COUNT ? mv_type_names[type] : NULL;
}

size_t mivox_type_size(mivox_type type) {
    return (unsigned)type < MV_TYPE_COUNT ? facts[type].size : 0;
}

double mv_type_lowest(mivox_type type) {
    return facts[type].lowest;
}

double mv_type_highest(mivox_type type) {
    return facts[type].highest;
}

double mv_voxel_load(mivox_type type, const void *voxels, int64_t index) {
    switch (type) {
#define LOAD(id, T, low, high)                                                                               \
    case id:                                                                                                 \
        return ((const T *)voxels)[index];
        MV_ALL_TYPES(LOAD)
    }
    return 0;
}

void mv_voxel_store(mivox_type type, void *voxels, int64_t index, double value) {
    if (!mv_type_is_float(type))
        value = isnan(value) ? 0 : fmin(fmax(nearbyint(value), facts[type].lowest), facts[type].highest);
    switch (type) {
#define STORE(id, T, low, high)                                                                              \
    case id:                                                                                                 \
        ((T *)voxels)[index] = (T)value;                                                                     \
        break;
        MV_ALL_TYPES(STORE)
    }
}

void mv_voxels_load(mivox_type type, const void *voxels, int64_t first, int64_t count, double *values) {
    switch (type) {
#define LOAD_RUN(enumerator, T, lowest, highest)                                                             \
    case enumerator:                                                                                         \
        for (int64_t i = 0; i < count; i++)                                                                  \
            values[i] = ((const T *)voxels)[first + i];                                                      \
        break;
        MV_ALL_TYPES(LOAD_RUN)
    }
}
