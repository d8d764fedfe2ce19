/* Reading and writing arrays whose type is known only at run time, for C and for kernels. */
#ifndef MV_OPS_ARRAYS_ELEMENTS_H
#define MV_OPS_ARRAYS_ELEMENTS_H

#ifndef MV_KERNEL_CODE
#include <math.h>
#endif

#include "device/qualifiers.h"
#include "ops/common/border_index.h"

/* The numbers of mivox/arrays.h, which kernels cannot include. */
enum { MV_U8, MV_I8, MV_U16, MV_I16, MV_U32, MV_I32, MV_F32S, MV_F64S, MV_I64S, MV_U64S };
enum { MV_BORDER_WRAP = 4, MV_BORDER_CUT, MV_BORDER_OVERLAP };
enum { MV_SUM, MV_LEAST, MV_MOST, MV_MEAN, MV_RANK, MV_EVEN_SUM, MV_ODD_SUM };

/* Runs the statement with KNOWN as the type. As a constant it leaves loops that become vector code. Devices
 * gain less, so only the usual types are worth their compiling time there. */
#define MV_AS_TYPE(number, ...)                                                                              \
    case number: {                                                                                           \
        const int KNOWN = number;                                                                            \
        __VA_ARGS__;                                                                                         \
    } break;
#define MV_WITH_USUAL_TYPE(type, ...)                                                                        \
    switch (type) {                                                                                          \
        MV_AS_TYPE(MV_I16, __VA_ARGS__)                                                                      \
        MV_AS_TYPE(MV_F32S, __VA_ARGS__)                                                                     \
        MV_AS_TYPE(MV_F64S, __VA_ARGS__)                                                                     \
    default: {                                                                                               \
        const int KNOWN = type;                                                                              \
        __VA_ARGS__;                                                                                         \
    }                                                                                                        \
    }
#define MV_WITH_ANY_TYPE(type, ...)                                                                          \
    switch (type) {                                                                                          \
        MV_AS_TYPE(MV_U8, __VA_ARGS__)                                                                       \
        MV_AS_TYPE(MV_U16, __VA_ARGS__)                                                                      \
        MV_AS_TYPE(MV_I16, __VA_ARGS__)                                                                      \
        MV_AS_TYPE(MV_I32, __VA_ARGS__)                                                                      \
        MV_AS_TYPE(MV_F32S, __VA_ARGS__)                                                                     \
        MV_AS_TYPE(MV_F64S, __VA_ARGS__)                                                                     \
        MV_AS_TYPE(MV_I8, __VA_ARGS__)                                                                       \
        MV_AS_TYPE(MV_U32, __VA_ARGS__)                                                                      \
        MV_AS_TYPE(MV_I64S, __VA_ARGS__)                                                                     \
    default: {                                                                                               \
        const int KNOWN = MV_U64S;                                                                           \
        __VA_ARGS__;                                                                                         \
    }                                                                                                        \
    }
#ifdef MV_KERNEL_CODE
#define MV_WITH_TYPE(type, ...)                                                                              \
    {                                                                                                        \
        const int KNOWN = type;                                                                              \
        __VA_ARGS__;                                                                                         \
    }
#else
#define MV_WITH_TYPE(type, ...)                                                                              \
    switch (type) {                                                                                          \
        MV_AS_TYPE(MV_U8, __VA_ARGS__)                                                                       \
        MV_AS_TYPE(MV_U16, __VA_ARGS__)                                                                      \
        MV_AS_TYPE(MV_I32, __VA_ARGS__)                                                                      \
        MV_AS_TYPE(MV_I64S, __VA_ARGS__)                                                                     \
    default:                                                                                                 \
        MV_WITH_USUAL_TYPE(type, __VA_ARGS__)                                                                \
    }
#endif

#define MV_ELEMENT(T) ((GLOBAL T *)array)[i]

DEVICE f64 mv_element(GLOBAL const u8 *array, int type, i64 i) {
    return type == MV_F32S   ? (f64)MV_ELEMENT(const f32)
           : type == MV_F64S ? MV_ELEMENT(const f64)
           : type == MV_I16  ? (f64)MV_ELEMENT(const i16)
           : type == MV_U8   ? (f64)MV_ELEMENT(const u8)
           : type == MV_U16  ? (f64)MV_ELEMENT(const u16)
           : type == MV_I32  ? (f64)MV_ELEMENT(const i32)
           : type == MV_I8   ? (f64)MV_ELEMENT(const i8)
           : type == MV_U32  ? (f64)MV_ELEMENT(const u32)
           : type == MV_I64S ? (f64)MV_ELEMENT(const i64)
                             : (f64)MV_ELEMENT(const u64);
}

/* These give what x86 does for a number out of range, on every back end. */
DEVICE i32 mv_cut_32(f64 value) {
    return (i32)(fabs(value) < 0x1p31 ? value : -0x1p31);
}

DEVICE i64 mv_cut_64(f64 value) {
    return (i64)(value > -0x1p63 && value < 0x1p63 ? value : -0x1p63);
}

/* Drops the fraction, and wraps around. */
DEVICE void mv_set_element(GLOBAL u8 *array, int type, i64 i, f64 value) {
    if (type == MV_F32S)
        MV_ELEMENT(f32) = (f32)value;
    else if (type == MV_F64S)
        MV_ELEMENT(f64) = value;
    else if (type <= MV_I8)
        MV_ELEMENT(u8) = (u8)mv_cut_32(value);
    else if (type <= MV_I16)
        MV_ELEMENT(u16) = (u16)mv_cut_32(value);
    else if (type == MV_I32)
        MV_ELEMENT(i32) = mv_cut_32(value);
    else if (type == MV_U32)
        MV_ELEMENT(u32) = (u32)mv_cut_64(value);
    else if (type == MV_U64S && value >= 0x1p63)
        MV_ELEMENT(u64) = (u64)mv_cut_64(value - 0x1p63) ^ (u64)1 << 63;
    else
        MV_ELEMENT(i64) = mv_cut_64(value);
}

/* The value as an element of that type would hold it. */
DEVICE f64 mv_narrowed(int type, f64 value) {
    return type == MV_F64S   ? value
           : type == MV_F32S ? (f64)(f32)value
           : type == MV_U8   ? (f64)(u8)mv_cut_32(value)
           : type == MV_I8   ? (f64)(i8)mv_cut_32(value)
           : type == MV_U16  ? (f64)(u16)mv_cut_32(value)
           : type == MV_I16  ? (f64)(i16)mv_cut_32(value)
           : type == MV_U32  ? (f64)(u32)mv_cut_64(value)
           : type == MV_I32  ? (f64)(i32)mv_cut_64(value)
           : type == MV_I64S || value < 0
               ? (type == MV_I64S ? (f64)mv_cut_64(value) : (f64)(u64)mv_cut_64(value))
               : floor(value);
}

/* NaN ranks above infinity. */
DEVICE f64 mv_extreme(f64 best, f64 value, bool most) {
    return (most ? value > best || value != value : value < best || best != best) ? value : best;
}

/* By a small whole number, whose reciprocal is `share`. One step of Newton's rounds as a division would, and
 * a GPU's division takes several times as long. */
DEVICE f64 mv_quotient(f64 value, f64 divisor, f64 share) {
#ifdef MV_KERNEL_CODE
    const f64 rough = value * share, fine = fma(fma(-rough, divisor, value), share, rough);
    return fine == fine ? fine : rough;
#else
    (void)share;
    return value / divisor;
#endif
}

/* As mv_border_index, with wrapping, and quick however far outside the index is. */
DEVICE int mv_array_index(int index, int size, int rule) {
    if ((unsigned)index < (unsigned)size)
        return index;
    if (rule == MV_BORDER_CONSTANT || rule == MV_BORDER_NEAREST || size == 1)
        return mv_border_index(index, size, rule);
    const int period = rule == MV_BORDER_WRAP ? size : rule == MV_BORDER_REFLECT ? 2 * size : 2 * size - 2;
    index %= period;
    index += index < 0 ? period : 0;
    return index < size ? index : period - index - (rule == MV_BORDER_REFLECT);
}

/* Rows cut into runs, which are the items of a launch. */
typedef struct mv_runs {
    int nx, ny, nz;
    int width, per_row, count;
} mv_runs;

typedef struct mv_run {
    int part, x, end; /* which run of its row it is, and where that starts and ends */
    int y, z, volume;
    int row; /* the flat index of the row's start */
} mv_run;

DEVICE mv_run mv_run_at(mv_runs runs, i64 item) {
    const u32 row = (u32)item / (u32)runs.per_row, plane = row / (u32)runs.ny;
    mv_run run;
    run.part = (int)((u32)item - row * (u32)runs.per_row);
    run.x = run.part * runs.width;
    run.end = run.x + runs.width < runs.nx ? run.x + runs.width : runs.nx;
    run.y = (int)(row - plane * (u32)runs.ny);
    run.volume = (int)(plane / (u32)runs.nz);
    run.z = (int)plane - run.volume * runs.nz;
    run.row = (int)row * runs.nx;
    return run;
}

/* An array within a larger one that holds its border too. */
typedef struct mv_padding {
    int size[3], padded[3], before[3], border[3];
} mv_padding;

/* The flat index of the input's row that fills a padded one, or -1 for the constant. */
DEVICE int mv_source_row(mv_padding pad, mv_run run) {
    const int y = mv_array_index(run.y - pad.before[1], pad.size[1], pad.border[1]);
    const int z = mv_array_index(run.z - pad.before[2], pad.size[2], pad.border[2]);
    return y < 0 || z < 0 ? -1 : ((run.volume * pad.size[2] + z) * pad.size[1] + y) * pad.size[0];
}

/* Where the window of a row's first element starts in the padded array. */
DEVICE int mv_padded_row(mv_padding pad, mv_run run) {
    return ((run.volume * pad.padded[2] + run.z) * pad.padded[1] + run.y) * pad.padded[0];
}

/* A window kernel keeps several results in registers: neighbours on the CPU, where they make vectors, and on
 * a device elements a row's share apart, so that neighbouring threads read neighbouring memory. */
enum { MV_CPU_RUN_BYTES = 128, MV_DEVICE_RUN = 4, MV_MOST_KEPT_KEYS = 16 };
/* The CPU's run in other kernels. */
enum { MV_PLAIN_RUN = 1024 };

#endif
