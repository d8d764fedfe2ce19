/* The voxel types. */
#ifndef MV_CORE_TYPES_H
#define MV_CORE_TYPES_H

#include <stdbool.h>

#include <mivox/image.h>

/* The same short names as in the kernel dialect. */
typedef uint8_t u8;
typedef int8_t i8;
typedef uint16_t u16;
typedef int16_t i16;
typedef uint32_t u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;
typedef float f32;
typedef double f64;

enum { MV_TYPE_COUNT = 8 };

/* X(enumerator, C type, lowest, highest) */
#define MV_INTEGER_TYPES(X)                                                                                  \
    X(MIVOX_U8, u8, 0, UINT8_MAX)                                                                            \
    X(MIVOX_I8, i8, INT8_MIN, INT8_MAX)                                                                      \
    X(MIVOX_U16, u16, 0, UINT16_MAX)                                                                         \
    X(MIVOX_I16, i16, INT16_MIN, INT16_MAX)                                                                  \
    X(MIVOX_U32, u32, 0, UINT32_MAX)                                                                         \
    X(MIVOX_I32, i32, INT32_MIN, INT32_MAX)
#define MV_ALL_TYPES(X)                                                                                      \
    MV_INTEGER_TYPES(X)                                                                                      \
    X(MIVOX_F32, f32, -__builtin_inf(), __builtin_inf())                                                     \
    X(MIVOX_F64, f64, -__builtin_inf(), __builtin_inf())

/* In the order of mivox_type, ended by NULL. */
extern const char *const mv_type_names[MV_TYPE_COUNT + 1];

static inline bool mv_type_is_float(mivox_type type) {
    return type == MIVOX_F32 || type == MIVOX_F64;
}

double mv_type_lowest(mivox_type type);
double mv_type_highest(mivox_type type);

/* One voxel at a time, for code that is not hot. Storing follows the cast operator: round half to
 * even, saturate, and NaN gives 0 in an integer type. */
double mv_voxel_load(mivox_type type, const void *voxels, int64_t index);
void mv_voxel_store(mivox_type type, void *voxels, int64_t index, double value);
/* Converts a run of voxels, for code that is warm but serves every type. */
void mv_voxels_load(mivox_type type, const void *voxels, int64_t first, int64_t count, double *values);

#endif
