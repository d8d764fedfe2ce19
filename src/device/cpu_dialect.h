/* The kernel dialect as C. It comes before a kernel's text, and has too many short names for any other file.
 *
 * A group is one thread here, so it needs no barrier and its loops run in order, where the compiler can turn
 * them into vector code. The groups are shared out among the context's threads. */
#ifndef MV_DEVICE_CPU_DIALECT_H
#define MV_DEVICE_CPU_DIALECT_H

#include <string.h>
#include <tgmath.h>

#include "core/simd.h"
#include "device/dialect.h"
#include "device/kernel.h"
#include "device/qualifiers.h"

#undef I /* the imaginary unit, which tgmath.h brings */

#define CUDA 0
#define NVIDIA_SM 0
/* Before version 12, GCC misplaces a pragma that is within a macro's argument. */
#if defined(__clang__) || __GNUC__ >= 12
#define UNROLL _Pragma("GCC unroll 128")
#define NO_UNROLL _Pragma("GCC unroll 1")
#define INDEPENDENT_IN_ARGUMENT INDEPENDENT
#else
#define UNROLL
#define NO_UNROLL
#define INDEPENDENT_IN_ARGUMENT
#endif
#define SHARED _Alignas(64)
#define BARRIER() ((void)0)

typedef struct mv_group {
    int x, y, z;
    const mv_grid *grid;
} mv_group;

static inline mv_group mv_group_at(const mv_grid *grid, i64 index) {
    const i64 row = index / grid->groups[0];
    return (mv_group){(int)(index % grid->groups[0]), (int)(row % grid->groups[1]),
                      (int)(row / grid->groups[1]), grid};
}

/* The group is a parameter, so only a kernel's own body can ask for its place. */
#define PLAIN_KERNEL(name, threads) static inline void kernel_##name WITH_GROUP
#define WITH_GROUP(...) (__attribute__((unused)) const mv_group this_group, __VA_ARGS__)
#define THREAD_X 0
#define THREADS_X 1
#define GROUP_X this_group.x
#define GROUP_Y this_group.y
#define GROUP_Z this_group.z
#define GROUPS_X ((int)this_group.grid->groups[0])
#define GROUPS_Y ((int)this_group.grid->groups[1])

/* Items do not depend on one another, which the compiler cannot see where they gather. */
#ifdef __clang__
#define INDEPENDENT
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define FOR_ITEMS(item, count)                                                                               \
    INDEPENDENT for (i64 item = (i64)GROUP_X * this_group.grid->threads[0],                                  \
                     item##_end = mv_min(item + this_group.grid->threads[0], count);                         \
                     item < item##_end; item++)
#define FOR_VOXELS(x, y, z, nx, ny)                                                                          \
    for (int z = GROUP_Z, y = GROUP_Y * 4, y##_end = (int)mv_min(y + 4, ny); y < y##_end; y++)               \
    INDEPENDENT for (int x = GROUP_X * 64, x##_end = (int)mv_min(x + 64, nx); x < x##_end; x++)

/* Each use numbers its variables, so that nested ones shadow nothing. */
#define PICK(a, comparison, b, use) PICK_NUMBERED(a, comparison, b, use)
#define PICK_NUMBERED(a, comparison, b, use)                                                                 \
    __extension__({                                                                                          \
        const __auto_type first_##use = +(a);                                                                \
        const __auto_type second_##use = +(b);                                                               \
        first_##use comparison second_##use ? first_##use : second_##use;                                    \
    })
#define min(a, b) PICK(a, <, b, __COUNTER__)
#define max(a, b) PICK(a, >, b, __COUNTER__)
#define clamp(value, low, high) min(max(value, low), high)
#define popcount __builtin_popcount
#define native_exp expf
#define native_log logf
#define native_rsqrt(value) (1 / sqrtf(value))
#define native_divide(a, b) ((a) / (b))

#define atomic_add(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED)
#define atomic_or(pointer, value) __atomic_fetch_or(pointer, value, __ATOMIC_RELAXED)
#define local_add(pointer, value) (*(pointer) += (value))

#define REINTERPRETED(to, from, value)                                                                       \
    ((union {                                                                                                \
        from given;                                                                                          \
        to seen;                                                                                             \
    }){.given = (value)})                                                                                    \
        .seen
#define f32_bits(value) REINTERPRETED(u32, f32, value)
#define f32_from_bits(bits) REINTERPRETED(f32, u32, bits)
#define f64_bits(value) REINTERPRETED(u64, f64, value)
#define f64_from_bits(bits) REINTERPRETED(f64, u64, bits)

#endif
