/* A filter along one axis. A tile of the array becomes f64 in the cache, with its border, and there every
 * axis looks alike: neighbours along it lie a fixed distance apart. */
#include <string.h>

#include "core/parallel.h"
#include "core/vector.h"
#include "ops/arrays/arrays.h"
#include "ops/arrays/line_formulas.h"

enum { VECTORS = 8, BLOCK = VECTORS * MV_LANES(f64), WIDEST = 256, TILE = 16384, BATCH = 512 };
/* Windows from this size on go by blocks, and lines with up to this many elements are taken side by side. */
enum { LONG_SIZE = 14, SHORT_CELL = 16 };

#ifdef __AVX2__
#include "ops/arrays/whole_lines.inc"
#endif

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

static bool is_long(const mivox_array_line *line) {
    return line->size >= LONG_SIZE && line->reduction != MV_SUM && line->reduction <= MV_MEAN;
}

MV_INLINE double combined(double one, double other, int reduction) {
    return reduction == MV_MEAN ? one + other : mv_extreme(one, other, reduction == MV_MOST);
}

/* Van Herk's method, in place: a window is the end of one block of rows and the start of the next. */
MV_INLINE void reduce_blocks(double *tile, int64_t pitch, int64_t width, int64_t rows, int size,
                             int reduction) {
    for (int64_t first = 0; first < rows; first += size) {
        double *block = tile + first * pitch, running[WIDEST];
        for (int64_t k = size - 2; k >= 0; k--)
            for (int64_t i = 0; i < width; i++)
                block[k * pitch + i] = combined(block[k * pitch + i], block[(k + 1) * pitch + i], reduction);
        for (int64_t k = 1; k < mv_min(size, rows - first); k++)
            for (int64_t i = 0; i < width; i++) {
                const double next = block[(size + k - 1) * pitch + i];
                running[i] = k == 1 ? next : combined(running[i], next, reduction);
                block[k * pitch + i] = combined(block[k * pitch + i], running[i], reduction);
            }
    }
    for (int64_t i = 0; i < (reduction == MV_MEAN ? (rows - 1) * pitch + width : 0); i++)
        tile[i] /= size;
}

static void reduce_long(const mivox_array_line *line, double *tile, int64_t pitch, int64_t width,
                        int64_t rows) {
#define REDUCE(reduction)                                                                                    \
    (pitch == 1 ? reduce_blocks(tile, 1, 1, rows, line->size, reduction)                                     \
                : reduce_blocks(tile, pitch, width, rows, line->size, reduction))
    line->reduction == MV_MEAN   ? REDUCE(MV_MEAN)
    : line->reduction == MV_MOST ? REDUCE(MV_MOST)
                                 : REDUCE(MV_LEAST);
}

/* The same for one row, where windows that double at each turn make vectors. `sums` is a spare row. */
MV_INLINE void reduce_by_doubling(double *row, double *sums, int length, int size, int reduction) {
#define AT(array, offset) MV_AT(vf64, (array) + i + (offset))
    int span = 1;
    if (reduction == MV_MEAN)
        memset(sums, 0, (size_t)mv_round_up(length, MV_LANES(f64)) * sizeof *sums);
    for (; 2 * span <= size; span *= 2) {
        for (int i = 0; i < length && reduction == MV_MEAN && size & span; i += MV_LANES(f64))
            AT(sums, 0) += AT(row, size & (span - 1));
        for (int i = 0; i < length + size - 2 * span; i += MV_LANES(f64))
            if (reduction == MV_MEAN)
                AT(row, 0) += AT(row, span);
            else
                AT(row, 0) = extreme(AT(row, 0), AT(row, span), reduction == MV_MOST);
    }
    for (int i = 0; i < length; i += MV_LANES(f64))
        if (reduction == MV_MEAN)
            AT(row, 0) = (AT(sums, 0) + AT(row, size - span)) / (double)size;
        else
            AT(row, 0) = extreme(AT(row, 0), AT(row, size - span), reduction == MV_MOST);
}

static void reduce_long_row(const mivox_array_line *line, double *row, double *spare) {
    line->reduction == MV_MEAN   ? reduce_by_doubling(row, spare, line->length, line->size, MV_MEAN)
    : line->reduction == MV_MOST ? reduce_by_doubling(row, spare, line->length, line->size, MV_MOST)
                                 : reduce_by_doubling(row, spare, line->length, line->size, MV_LEAST);
}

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
    if ((job->out_type == MV_I16 || job->out_type == MV_U16) && count >= 8) {
        const __m128i low_halves = _mm_set1_epi64x(0x0D0C090805040100);
        for (int64_t next = 0; next < count; next += 8) {
            const int64_t i = mv_min(next, count - 8);
            const __m128i one = _mm256_cvttpd_epi32(_mm256_loadu_pd(results + i)),
                          other = _mm256_cvttpd_epi32(_mm256_loadu_pd(results + i + 4));
            _mm_storeu_si128(
                (void *)((u16 *)out + first + i),
                _mm_unpacklo_epi64(_mm_shuffle_epi8(one, low_halves), _mm_shuffle_epi8(other, low_halves)));
        }
        return;
    }
    if (job->out_type <= MV_I8) {
        MV_ALIGNED i32 cut[BATCH];
        for (int64_t i = 0; i < count; i += 4)
            _mm_store_si128((__m128i *)(cut + i), _mm256_cvttpd_epi32(_mm256_loadu_pd(results + i)));
        for (int64_t i = 0; i < count; i++)
            out[first + i] = (u8)cut[i];
        return;
    }
#endif
    MV_WITH_TYPE(job->out_type,
                 for (int64_t i = 0; i < count; i++) mv_set_element(out, KNOWN, first + i, results[i]))
}

/* Filters `count` elements that follow one another in the result, unless reduce_long has. */
static void give(const pass *job, const double *tile, int64_t pitch, int64_t to, int64_t count) {
    MV_ALIGNED double results[BATCH];
    for (int64_t done = 0; done < count; done += BATCH) {
        const int64_t some = mv_min(BATCH, count - done), first = to + done;
        if (!is_long(&job->line))
            reduce(job, tile + done, pitch, some, results);
        store(job, is_long(&job->line) ? tile + done : results, first, some);
    }
}

static void load_row(const pass *job, int64_t start, int64_t place, int64_t width, double *to) {
    const mivox_array_line *line = &job->line;
    const bool is_near =
        line->border != MV_BORDER_WRAP && line->size < 4 * (int64_t)line->length; /* so needs no division */
    const int64_t source = is_near ? mv_border_index((int)place, line->length, line->border)
                                   : mv_array_index((int)place, line->length, line->border);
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
    /* Results follow their rows closely, while those are in the nearest cache. */
    int64_t given = 0;
    for (int64_t done = 0, count = (high - low) * width; done < count; done += BATCH) {
        const int64_t some = mv_min(BATCH, count - done),
                      ready = (low - top - line->size + 1) * width + done + some;
        load(job, start + low * width + done, some, tile + (low - top) * width + done);
        for (; given + BATCH <= ready && !is_long(line); given += BATCH)
            give(job, tile + given, width, start + first * width + given, BATCH);
    }
    for (int64_t place = high; place < end; place++)
        load_row(job, start, place, width, tile + (place - top) * width);
    for (int64_t i = 0; i < BLOCK; i++) /* leftovers may be subnormal, and slow */
        tile[(end - top) * width + i] = 0;
    if (is_long(line))
        reduce_long(line, tile, width, width, rows);
    give(job, tile + given, width, start + first * width + given, rows * width - given);
}

/* Whole rows along x, whose borders come from the same places each time. */
static mivox_status filter_short_rows(void *shared, int64_t item, int worker) {
    const pass *job = shared;
    const mivox_array_line *line = &job->line;
    const int length = line->length, before = line->before, edges = line->size - 1;
    double *tile = job->room + worker * job->room_each, *other = tile + job->room_each / 3;
    double *spare = other + job->room_each / 3;
    int places[WIDEST], sources[WIDEST];
    for (int k = 0; k < edges; k++) {
        places[k] = k < before ? k : k + length;
        sources[k] = mv_array_index(places[k] - before, length, line->border);
    }
    memset(tile, 0, (size_t)job->room_each * sizeof *tile);
    /* A row is loaded a turn ahead, as its stores must have settled before loads that straddle them. */
    const int64_t first = item * job->together, end = mv_min(first + job->together, job->tiles);
    for (int64_t row = first; row <= end; row++) {
        if (row < end)
            load(job, row * length, length, tile + before);
        for (int k = 0; k < edges && row < end; k++)
            tile[places[k]] = sources[k] < 0 ? line->value : tile[before + sources[k]];
        if (row > first && is_long(line))
            reduce_long_row(line, other, spare);
        if (row > first)
            give(job, other, 1, (row - 1) * length, length);
        double *spent = other;
        other = tile;
        tile = spent;
    }
    return MIVOX_OK;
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
        for (int64_t i = width; is_long(line) ? i < pitch : i % BLOCK; i++)
            tile[row * pitch + i] = 0;
        if (row >= lag && !is_long(line))
            give(job, tile + (row - lag) * pitch, pitch, start + (first + row - lag) * line->stride, width);
    }
    if (!is_long(line))
        return;
    reduce_long(line, tile, pitch, width, rows);
    for (int64_t row = 0; row < rows; row++)
        give(job, tile + row * pitch, pitch, start + (first + row) * line->stride, width);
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

/* For short lines, such as a picture's channels: the cells that hold them are turned to lie side by side. */
static mivox_status filter_cells(void *shared, int64_t item, int worker) {
    const pass *job = shared;
    const mivox_array_line *line = &job->line;
    const int64_t stride = line->stride, cell = stride * line->length,
                  end = mv_min((item + 1) * job->together, job->tiles);
    double *tile = job->room + worker * job->room_each;
    MV_ALIGNED double cells[SHORT_CELL * BLOCK] = {0}, results[SHORT_CELL * BLOCK] = {0};
    for (int64_t first = item * job->together; first < end; first += BLOCK) {
        const int64_t count = mv_min(BLOCK, end - first) * cell;
        load(job, first * cell, count, cells);
        for (int place = 0; place < line->length + line->size - 1; place++) {
            const int source = mv_array_index(place - line->before, line->length, line->border);
            for (int64_t i = 0; i < stride; i++)
                for (int64_t j = 0; j < BLOCK; j++)
                    tile[(place * stride + i) * BLOCK + j] =
                        source < 0 ? line->value : cells[j * cell + source * stride + i];
        }
        reduce(job, tile, stride * BLOCK, cell * BLOCK, results);
        for (int64_t i = 0; i < cell; i++)
            for (int64_t j = 0; j < BLOCK; j++)
                cells[j * cell + i] = results[i * BLOCK + j];
        for (int64_t done = 0; done < count; done += BATCH)
            store(job, cells + done, first * cell + done, mv_min(BATCH, count - done));
    }
    return MIVOX_OK;
}

mivox_status MV_SIMD(mv_filter_line_cpu)(mv_scope *scope, const mv_elements *in, const mv_elements *out,
                                         const mivox_array_line *line, const double *weights) {
#ifdef __AVX2__
    smoothing wholes;
    if (plan_smoothing(in, out, line, weights, &wholes))
        return smooth_wholes(scope, &wholes, mv_element_count(in));
#endif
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
    const bool has_cells =
        (int64_t)line->stride * line->length <= SHORT_CELL && job.tiles >= BLOCK && line->size < WIDEST;
    const bool has_short_rows = line->stride == 1 && job.parts == 1 && line->size < WIDEST;
    job.room_each *= has_cells ? BLOCK : has_short_rows ? 3 : 1;
    const int mark = mv_scope_mark(scope);
    job.room = mv_scope_alloc(scope, (size_t)(job.room_each * scope->context->threads) * sizeof(double)).host;
    MV_TRY(mv_scope_status(scope));
    MV_TRY(mv_parallel(scope->context, mv_ceil_div(job.tiles, job.together),
                       has_cells        ? filter_cells
                       : has_short_rows ? filter_short_rows
                                        : filter_tiles,
                       &job));
    mv_scope_rewind(scope, mark);
    return MIVOX_OK;
}
