#include "fdot/cell.h"

/* A thread has one field of one cell, and a group has eight cells. */
#define REAL f32
#define ZERO 0.0f
#define AT(field, row) (field)[(i64)(row)*MV_BLOCK + lane]
#define MAGNITUDE(x) fabs(x)
#define EXCEEDS(x, limit) ((x) <= (limit) ? 0.0f : 1.0f)
#define OPERANDS                                                                                             \
    GLOBAL const mv_cell *RESTRICT cells, GLOBAL const i32 *RESTRICT list, GLOBAL f32 *a, GLOBAL f32 *b,     \
        GLOBAL f32 *c, GLOBAL f32 *d, GLOBAL const f32 *factors, i32 number, f32 value
#define PASS(name) DEVICE REAL JOIN(pass_##name, VARIANT_SUFFIX)(OPERANDS, i32 item, int lane)
#define CALL(name)                                                                                           \
    JOIN(pass_##name, VARIANT_SUFFIX)(cells, list, a, b, c, d, factors, number, value, item, lane)

#include "fdot/passes.inc"

/* Adds up the group's eight rows into one row of `sums`. */
#define STORE_GROUP_SUM(sum)                                                                                 \
    rows[THREAD_X] = sum;                                                                                    \
    BARRIER();                                                                                               \
    if (THREAD_X < MV_BLOCK) {                                                                               \
        for (int row = 1; row < 8; row++)                                                                    \
            sum += rows[row * MV_BLOCK + lane];                                                              \
        AT(sums, GROUP_X) = sum;                                                                             \
    }

#define PASS_KERNEL_0(name)                                                                                  \
    KERNEL(light_##name, 256)(OPERANDS, i32 first, i32 end, GLOBAL f32 * sums) {                             \
        const int lane = THREAD_X % MV_BLOCK, item = first + 8 * GROUP_X + THREAD_X / MV_BLOCK;              \
        if (item < end)                                                                                      \
            CALL(name);                                                                                      \
    }
#define PASS_KERNEL_1(name)                                                                                  \
    KERNEL(light_##name, 256)(OPERANDS, i32 first, i32 end, GLOBAL f32 * sums) {                             \
        SHARED f32 rows[256];                                                                                \
        const int lane = THREAD_X % MV_BLOCK;                                                                \
        f32 sum = 0;                                                                                         \
        for (int item = first + 8 * GROUP_X + THREAD_X / MV_BLOCK; item < end; item += 8 * GROUPS_X)         \
            sum += CALL(name);                                                                               \
        STORE_GROUP_SUM(sum)                                                                                 \
    }
#define PASS_KERNEL(name, summed) PASS_KERNEL_##summed(name)
MV_PASSES(PASS_KERNEL)

/* Folds `count` rows of sums into one for each group. */
KERNEL(light_fold, 256)(GLOBAL const f32 *parts, i32 count, GLOBAL f32 *sums) {
    SHARED f32 rows[256];
    const int lane = THREAD_X % MV_BLOCK;
    f32 sum = 0;
    for (int row = 8 * GROUP_X + THREAD_X / MV_BLOCK; row < count; row += 8 * GROUPS_X)
        sum += AT(parts, row);
    STORE_GROUP_SUM(sum)
}

DEFINE_PACK(quad, f32, 4);

/* See mv_back_project in worker.h. A thread has a cell, and keeps its source fields in registers. */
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
