#include "apps/fdot/light/cell.h"

/* A thread has four fields of one cell, which it moves in one access. A group has MV_GROUP_CELLS cells. */
#define SHARERS (MV_BLOCK / 4)
#define REAL float4
#define SPLAT(x) make_float4(x, x, x, x)
#define ZERO SPLAT(0.0f)
#define AT(field, row) ((GLOBAL float4 *)(field))[(i64)(row)*SHARERS + lane]
#define EACH(a, op, b) make_float4(a.x op b.x, a.y op b.y, a.z op b.z, a.w op b.w)

#if CUDA
#define DEFINE_OPERATOR(op)                                                                                  \
    DEVICE float4 operator op(float4 a, float4 b) {                                                          \
        return EACH(a, op, b);                                                                               \
    }                                                                                                        \
    DEVICE float4 operator op(f32 a, float4 b) {                                                             \
        return SPLAT(a) op b;                                                                                \
    }                                                                                                        \
    DEVICE void operator op##=(float4 &a, float4 b) {                                                        \
        a = a op b;                                                                                          \
    }
DEFINE_OPERATOR(+)
DEFINE_OPERATOR(-)
DEFINE_OPERATOR(*)
DEFINE_OPERATOR(/)
#endif

DEVICE float4 magnitude(float4 a) {
    return make_float4(fabs(a.x), fabs(a.y), fabs(a.z), fabs(a.w));
}

DEVICE float4 root(float4 a) {
    return make_float4(sqrt(a.x), sqrt(a.y), sqrt(a.z), sqrt(a.w));
}

/* 1 where a is above the limit or no number, and else 0. */
DEVICE float4 exceeds(float4 a, float4 limit) {
    return make_float4(a.x <= limit.x ? 0.0f : 1.0f, a.y <= limit.y ? 0.0f : 1.0f,
                       a.z <= limit.z ? 0.0f : 1.0f, a.w <= limit.w ? 0.0f : 1.0f);
}

#define OPERANDS                                                                                             \
    GLOBAL const mv_cell *cells, GLOBAL const i32 *list, GLOBAL f32 *out, GLOBAL const f32 *in,              \
        GLOBAL f32 *second_out, GLOBAL const f32 *second_in, GLOBAL f32 *scalars, mv_pass_numbers given
#define PASS(name) DEVICE REAL JOIN(pass_##name, VARIANT_SUFFIX)(OPERANDS, i32 item, int lane)
#define CALL(name)                                                                                           \
    JOIN(pass_##name, VARIANT_SUFFIX)(cells, list, out, in, second_out, second_in, scalars, given, item, lane)

#include "apps/fdot/light/passes.inc"

/* Adds up the sums of the group's cells, into one row of `field`. */
#define STORE_GROUP_SUM(sum, field, row)                                                                     \
    rows[THREAD_X] = sum;                                                                                    \
    BARRIER();                                                                                               \
    if (THREAD_X < SHARERS) {                                                                                \
        for (int other = 1; other < MV_GROUP_CELLS; other++)                                                 \
            sum += rows[other * SHARERS + lane];                                                             \
        AT(field, row) = sum;                                                                                \
    }

#define PASS_KERNEL_0(name)                                                                                  \
    KERNEL(light_##name, 256)(OPERANDS, i32 first, i32 end, GLOBAL f32 * parts) {                            \
        const int lane = THREAD_X % SHARERS, item = first + MV_GROUP_CELLS * GROUP_X + THREAD_X / SHARERS;   \
        if (item < end)                                                                                      \
            CALL(name);                                                                                      \
    }
#define PASS_KERNEL_1(name)                                                                                  \
    KERNEL(light_##name, 256)(OPERANDS, i32 first, i32 end, GLOBAL f32 * parts) {                            \
        SHARED float4 rows[256];                                                                             \
        const int lane = THREAD_X % SHARERS;                                                                 \
        float4 sum = ZERO;                                                                                   \
        for (int item = first + MV_GROUP_CELLS * GROUP_X + THREAD_X / SHARERS; item < end;                   \
             item += MV_GROUP_CELLS * GROUPS_X)                                                              \
            sum += CALL(name);                                                                               \
        STORE_GROUP_SUM(sum, parts, GROUP_X)                                                                 \
    }
#define PASS_KERNEL(name, summed) PASS_KERNEL_##summed(name)
MV_PASSES(PASS_KERNEL)

/* One group folds `count` rows of sums into one row of the scalars. */
KERNEL(light_fold, 256)(GLOBAL const f32 *RESTRICT parts, i32 count, GLOBAL f32 *scalars, i32 row) {
    SHARED float4 rows[256];
    const int lane = THREAD_X % SHARERS;
    float4 sum = ZERO;
    for (int part = THREAD_X / SHARERS; part < count; part += MV_GROUP_CELLS)
        sum += AT(parts, part);
    STORE_GROUP_SUM(sum, scalars, row)
}

DEFINE_PACK(quad, f32, 4);

/* See mv_back_project in passes.h. A thread has a cell, and keeps its source fields in registers. */
KERNEL(light_back_project, 128)
(GLOBAL f32 *out, GLOBAL const quad *RESTRICT sources, GLOBAL const quad *RESTRICT detectors,
 GLOBAL const quad *RESTRICT weights, i32 tile, i32 count, i32 squared) {
    if (ITEM >= count)
        return;
    weights += (i64)tile * (MV_BLOCK * MV_BLOCK / 4);
    f32 lit[MV_BLOCK], total = 0;
    UNROLL
    for (int s = 0; s < MV_BLOCK / 4; s++) {
        const quad four = sources[ITEM * (MV_BLOCK / 4) + s];
        UNROLL
        for (int i = 0; i < 4; i++)
            lit[4 * s + i] = squared ? four.v[i] * four.v[i] : four.v[i];
    }
    for (int d = 0; d < MV_BLOCK / 4; d++) {
        const quad seen = detectors[ITEM * (MV_BLOCK / 4) + d];
        UNROLL
        for (int k = 0; k < 4; k++) {
            f32 sum = 0;
            UNROLL
            for (int s = 0; s < MV_BLOCK / 4; s++) {
                const quad four = weights[(4 * d + k) * (MV_BLOCK / 4) + s];
                UNROLL
                for (int i = 0; i < 4; i++)
                    sum = fma(four.v[i], lit[4 * s + i], sum);
            }
            total = fma(sum, squared ? seen.v[k] * seen.v[k] : seen.v[k], total);
        }
    }
    out[ITEM] += total;
}
