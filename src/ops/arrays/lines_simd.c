/* A filter along one axis. A tile of the array becomes f64 in the cache, with its border, and there every
 * axis looks alike: neighbours along it lie a fixed distance apart. */
#include "core/parallel.h"
#include "core/vector.h"
#include "ops/arrays/arrays.h"
#include "ops/arrays/line_formulas.h"

enum { VECTORS = 8, BLOCK = VECTORS * MV_LANES(f64), WIDEST = 256, TILE = 16384, BATCH = 512 };

typedef struct pass {
    const u8 *in;
    u8 *out;
    int in_type, out_type;
    mivox_array_line line;
    const double *weights;
    int64_t width, height;        /* of a tile: across the axis, and along it */
    int64_t strips, parts, tiles; /* across, along, and in all */
    int64_t together;             /* tiles in an item */
    double *room;
    int64_t room_each;
} pass;

/* NaN ranks above infinity. */
MV_INLINE vf64 extreme(vf64 best, vf64 value, bool most) {
    const vf64 tested = most ? value : best;
    const vi64 is_nan = ~(tested <= INFINITY), takes = (most ? value > best : value < best) | is_nan;
    return (vf64)(((vi64)value & takes) | ((vi64)best & ~takes));
}

#define EACH(statement)                                                                                      \
    {                                                                                                        \
        MV_UNROLL                                                                                            \
        for (int v = 0; v < VECTORS; v++)                                                                    \
            statement;                                                                                       \
    }
#define RESULT results[v]
#define EXTREME extreme
#define TAP(k) MV_AT(const vf64, tile + i + (k)*pitch + v * MV_LANES(f64))

static void reduce(const pass *job, const double *restrict tile, int64_t pitch, int64_t count,
                   double *restrict to) {
    const mivox_array_line line = job->line;
    const double *weights = job->weights;
    for (int64_t i = 0; i < count; i += BLOCK) {
        vf64 results[VECTORS];
        MV_REDUCE_LINE(line, weights)
        EACH(MV_AT(vf64, to + i + v * MV_LANES(f64)) = RESULT)
    }
}

static void load(const pass *job, int64_t from, int64_t count, double *restrict to) {
    const u8 *restrict in = job->in;
    MV_WITH_TYPE(job->in_type, for (int64_t i = 0; i < count; i++) to[i] = mv_element(in, KNOWN, from + i))
}

/* x86 cuts as mv_cut_32 does, in one instruction. */
static void store(const pass *job, const double *restrict results, int64_t first, int64_t count) {
    u8 *restrict out = job->out;
#ifdef __AVX2__
    if (job->out_type <= MV_I16) {
        MV_ALIGNED i32 cut[BATCH];
        for (int64_t i = 0; i < count; i += 4)
            _mm_store_si128((__m128i *)(cut + i), _mm256_cvttpd_epi32(_mm256_load_pd(results + i)));
        for (int64_t i = 0; i < (job->out_type <= MV_I8 ? count : 0); i++)
            out[first + i] = (u8)cut[i];
        for (int64_t i = 0; i < (job->out_type <= MV_I8 ? 0 : count); i++)
            ((u16 *)out)[first + i] = (u16)cut[i];
        return;
    }
#endif
    MV_WITH_TYPE(job->out_type,
                 for (int64_t i = 0; i < count; i++) mv_set_element(out, KNOWN, first + i, results[i]))
}

/* Filters `count` elements that follow one another in the result. */
static void give(const pass *job, const double *tile, int64_t pitch, int64_t to, int64_t count) {
    MV_ALIGNED double results[BATCH];
    for (int64_t done = 0; done < count; done += BATCH) {
        const int64_t some = mv_min(BATCH, count - done), first = to + done;
        reduce(job, tile + done, pitch, some, results);
        store(job, results, first, some);
    }
}

static void load_row(const pass *job, int64_t start, int64_t place, int64_t width, double *to) {
    const mivox_array_line *line = &job->line;
    const int64_t source = mv_array_index((int)place, line->length, line->border);
    if (source >= 0 && width == 1)
        *to = mv_element(job->in, job->in_type, start + source * line->stride);
    else if (source >= 0)
        load(job, start + source * line->stride, width, to);
    else
        for (int64_t i = 0; i < width; i++)
            to[i] = line->value;
}

/* A tile of whole rows, which lie together in memory. */
static void filter_rows(const pass *job, int64_t start, int64_t first, int64_t rows, double *tile) {
    const mivox_array_line *line = &job->line;
    const int64_t width = line->stride, top = first - line->before, end = top + rows + line->size - 1;
    const int64_t low = mv_max(top, 0), high = mv_min(end, line->length);
    for (int64_t place = top; place < low; place++)
        load_row(job, start, place, width, tile + (place - top) * width);
    load(job, start + low * width, (high - low) * width, tile + (low - top) * width);
    for (int64_t place = high; place < end; place++)
        load_row(job, start, place, width, tile + (place - top) * width);
    for (int64_t i = 0; i < BLOCK; i++) /* leftovers may be subnormal, and slow */
        tile[(end - top) * width + i] = 0;
    give(job, tile, width, start + first * width, rows * width);
}

static void filter_strip(const pass *job, int64_t start, int64_t first, int64_t rows, int64_t width,
                         double *tile) {
    const mivox_array_line *line = &job->line;
    const int64_t pitch = WIDEST + 8, top = first - line->before, lag = line->size - 1;
    const int64_t bytes = (int64_t)mv_element_bytes(job->in_type);
    for (int64_t row = 0; row < rows + lag; row++) {
        const int64_t ahead = top + row + 3;
        if (ahead >= 0 && ahead < line->length)
            for (int64_t i = 0; i < width * bytes; i += 64)
                __builtin_prefetch(job->in + (start + ahead * line->stride) * bytes + i);
        load_row(job, start, top + row, width, tile + row * pitch);
        for (int64_t i = width; i % BLOCK; i++)
            tile[row * pitch + i] = 0;
        if (row >= lag)
            give(job, tile + (row - lag) * pitch, pitch, start + (first + row - lag) * line->stride, width);
    }
}

static mivox_status filter_tiles(void *shared, int64_t item, int worker) {
    const pass *job = shared;
    const int64_t stride = job->line.stride, length = job->line.length;
    double *tile = job->room + worker * job->room_each;
    for (int64_t i = item * job->together; i < mv_min((item + 1) * job->together, job->tiles); i++) {
        const int64_t x = i % job->strips * job->width, first = i / job->strips % job->parts * job->height;
        const int64_t start = i / (job->strips * job->parts) * stride * length + x;
        const int64_t rows = mv_min(job->height, length - first);
        if (job->strips == 1)
            filter_rows(job, start, first, rows, tile);
        else
            filter_strip(job, start, first, rows, mv_min(job->width, stride - x), tile);
    }
    return MIVOX_OK;
}

mivox_status MV_SIMD(mv_filter_line_cpu)(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                                         const mivox_array_line *line, const double *weights) {
    pass job = {in->memory.host,
                out->memory.host,
                in->type,
                out->type,
                *line,
                weights,
                .width = mv_min(line->stride, WIDEST)};
    job.strips = mv_ceil_div(line->stride, job.width);
    job.parts = mv_max(line->length / mv_max(TILE / job.width, 4 * (int64_t)line->size), 1);
    job.height = mv_ceil_div(line->length, job.parts);
    job.parts = mv_ceil_div(line->length, job.height);
    job.tiles = mv_element_count(in) / line->stride / line->length * job.strips * job.parts;
    job.together = mv_ceil_div(2 * (int64_t)TILE, job.width * job.height);
    job.room_each =
        mv_round_up((job.height + line->size) * (job.width + (job.strips > 1 ? 8 : 0)) + BLOCK, 8);
    const int mark = mv_scope_mark(scope);
    job.room = mv_scope_alloc(scope, (size_t)(job.room_each * scope->context->threads) * sizeof(double)).host;
    MV_TRY(mv_scope_status(scope));
    MV_TRY(mv_parallel(scope->context, mv_ceil_div(job.tiles, job.together), filter_tiles, &job));
    mv_scope_rewind(scope, mark);
    return MIVOX_OK;
}
