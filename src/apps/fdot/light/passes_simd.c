/* The passes and the reconstructions' inner loops, on the CPU. */
#include "apps/fdot/light/algebra.h"
#include "apps/fdot/light/passes.h"
#include "core/vector.h"
#include "device/cpu_dialect.h"

enum { WIDTH = MV_LANES(f32), VECTORS = MV_BLOCK / WIDTH };

/* Dim light underflows, and many processors take a hundred cycles over a subnormal number. */
#ifdef __x86_64__
#define FLUSH_SUBNORMALS()                                                                                   \
    const unsigned modes = _mm_getcsr();                                                                     \
    _mm_setcsr(modes | 0x8040)
#define RESTORE_SUBNORMALS() _mm_setcsr(modes)
#else
#define FLUSH_SUBNORMALS() ((void)0)
#define RESTORE_SUBNORMALS() ((void)0)
#endif

#define REAL vf32
#define ZERO ((vf32){0})
#define AT(field, row) MV_AT(vf32, (field) + (i64)(row)*MV_BLOCK + lane)
#define MAYBE __attribute__((unused))
#define PASS(name)                                                                                           \
    MV_INLINE vf32 pass_##name(MAYBE const mv_cell *cells, MAYBE const i32 *list, MAYBE f32 *out,            \
                               MAYBE const f32 *in, MAYBE f32 *second_out, MAYBE const f32 *second_in,       \
                               MAYBE f32 *scalars, MAYBE mv_pass_numbers given, MAYBE i32 item, int lane)
#define CALL(name) pass_##name(cells, list, out, in, second_out, second_in, scalars, given, item, lane)

MV_INLINE vf32 magnitude(vf32 a) {
    return (vf32)((vi32)a & INT32_MAX);
}

MV_INLINE vf32 root(vf32 a) {
    for (int i = 0; i < WIDTH; i++)
        a[i] = __builtin_sqrtf(a[i]);
    return a;
}

MV_INLINE vf32 exceeds(vf32 a, vf32 limit) {
    return (vf32)(~(a <= limit) & (vi32)MV_SPLAT(vf32, 1.0f));
}

#include "apps/fdot/light/passes.inc"

void MV_SIMD(mv_pass_range)(const mv_field_pass *pass, f32 *scalars, i32 first, i32 end, f32 *sums) {
    const mv_cell *cells = pass->cells.host;
    const i32 *list = pass->list.host;
    const f32 *in = pass->in.host, *second_in = pass->second_in.host;
    f32 *out = pass->out.host, *second_out = pass->second_out.host;
    const mv_pass_numbers given = pass->given;
    vf32 totals[VECTORS] = {0};
    FLUSH_SUBNORMALS();
    switch (pass->kind) {
#define RUN(name, summed)                                                                                    \
    case MV_PASS_##name:                                                                                     \
        for (i32 item = first; item < end; item++)                                                           \
            MV_UNROLL                                                                                        \
        for (int lane = 0; lane < MV_BLOCK; lane += WIDTH) {                                                 \
            const vf32 term = CALL(name);                                                                    \
            if (summed)                                                                                      \
                totals[lane / WIDTH] += term;                                                                \
        }                                                                                                    \
        break;
        MV_PASSES(RUN)
    default:
        break;
    }
    RESTORE_SUBNORMALS();
    __builtin_memcpy(sums, totals, sizeof totals);
}

MV_INLINE f32 sum_of_lanes(vf32 vector) {
    typedef f32 four __attribute__((vector_size(16)));
    four quarters[WIDTH / 4];
    __builtin_memcpy(quarters, &vector, sizeof vector);
    for (int i = 1; i < WIDTH / 4; i++)
        quarters[0] += quarters[i];
    return (quarters[0][0] + quarters[0][2]) + (quarters[0][1] + quarters[0][3]);
}

/* So many cells share each load of the weights that their sums fill eight registers. */
enum { TOGETHER = 8 / VECTORS };

MV_INLINE void project_cells(f32 *out, const f32 *sources, const f32 *detectors, const f32 *weights,
                             int count, bool squared) {
    vf32 sums[TOGETHER][VECTORS] = {0};
    f32 squares[TOGETHER * MV_BLOCK];
    for (int i = 0; squared && i < count * MV_BLOCK; i++)
        squares[i] = detectors[i] * detectors[i];
    const f32 *seen = squared ? squares : detectors;
    for (i64 d = 0; d < MV_BLOCK; d++) {
        MV_UNROLL
        for (i64 v = 0; v < VECTORS; v++) {
            const vf32 weight = MV_AT(vf32, weights + d * MV_BLOCK + v * WIDTH);
            MV_UNROLL
            for (i64 k = 0; k < count; k++)
                sums[k][v] = mv_fma_f32(weight, MV_SPLAT(vf32, seen[k * MV_BLOCK + d]), sums[k][v]);
        }
    }
    MV_UNROLL
    for (i64 k = 0; k < count; k++) {
        vf32 total = {0};
        MV_UNROLL
        for (i64 v = 0; v < VECTORS; v++) {
            const vf32 lit = MV_AT(vf32, sources + k * MV_BLOCK + v * WIDTH);
            if (squared)
                sums[k][v] *= lit;
            total = mv_fma_f32(sums[k][v], lit, total);
        }
        out[k] += sum_of_lanes(total);
    }
}

void MV_SIMD(mv_back_project_range)(const mv_projection_job *job, i32 first, i32 end) {
    f32 *out = job->out.host;
    const f32 *sources = job->sources.host, *detectors = job->detectors.host;
    const f32 *weights = (const f32 *)job->weights.host + (i64)job->tile * MV_BLOCK * MV_BLOCK;
    FLUSH_SUBNORMALS();
    i64 at = first;
    for (; at + TOGETHER <= end; at += TOGETHER)
        project_cells(out + at, sources + at * MV_BLOCK, detectors + at * MV_BLOCK, weights, TOGETHER,
                      job->squared);
    for (; at < end; at++)
        project_cells(out + at, sources + at * MV_BLOCK, detectors + at * MV_BLOCK, weights, 1, job->squared);
    RESTORE_SUBNORMALS();
}

/* Runs `body`, which adds to `sum` for the vector at `at`. Short stretches keep an f32 sum accurate. */
#define SUM_OVER(length, body)                                                                               \
    double total = 0;                                                                                        \
    FLUSH_SUBNORMALS();                                                                                      \
    for (i64 start = 0; start < (length); start += 1024) {                                                   \
        vf32 sums[4] = {0};                                                                                  \
        for (i64 row = start, end = mv_min(start + 1024, length); row < end; row += 4 * (i64)WIDTH) {        \
            MV_UNROLL                                                                                        \
            for (i64 k = 0; k < 4; k++) {                                                                    \
                const i64 at = row + k * WIDTH;                                                              \
                vf32 sum = sums[k];                                                                          \
                body;                                                                                        \
                sums[k] = sum;                                                                               \
            }                                                                                                \
        }                                                                                                    \
        total += sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));                                    \
    }                                                                                                        \
    RESTORE_SUBNORMALS();                                                                                    \
    return total

double MV_SIMD(mv_dot_product)(const f32 *a, const f32 *b, i64 length) {
    SUM_OVER(length, sum = mv_fma_f32(MV_AT(vf32, a + at), MV_AT(vf32, b + at), sum));
}

double MV_SIMD(mv_row_energy)(const f32 *a, const f32 *b, i64 length) {
    SUM_OVER(length, {
        const vf32 entry = MV_AT(vf32, a + at) * MV_AT(vf32, b + at);
        sum = mv_fma_f32(entry, entry, sum);
    });
}

double MV_SIMD(mv_row_step)(f32 *x, f32 step, const f32 *const last[2], const f32 *const next[2],
                            i64 length) {
    const f32 *a = last[0], *b = last[1], *c = next[0], *d = next[1];
    SUM_OVER(length, {
        const vf32 moved = mv_fma_f32(step * MV_AT(vf32, a + at), MV_AT(vf32, b + at), MV_AT(vf32, x + at));
        MV_AT(vf32, x + at) = moved;
        sum = mv_fma_f32((vf32)((vi32)moved & (moved > 0)) * MV_AT(vf32, c + at), MV_AT(vf32, d + at), sum);
    });
}
