/* Threads unite the runs of their own bands of rows, and the seams between bands are closed afterwards. */
#include <string.h>

#include "core/memory.h"
#include "core/vector.h"
#include "ops/common/bits/bits.h"
#include "ops/common/workers.h"
#include "ops/label/label.h"

/* Rem's algorithm: climb from whichever has the higher parent, and hang it on the other's. */
MV_INLINE void mv_unite(u32 *parents, u32 a, u32 b) {
    while (parents[a] != parents[b]) {
        const bool a_climbs = parents[a] > parents[b];
        const u32 climber = a_climbs ? a : b, above = parents[climber];
        b = a_climbs ? b : a;
        parents[climber] = parents[b];
        if (above == climber)
            return;
        a = above;
    }
}

#define RUN_WORD u64
#define RUN_COUNT_BITS __builtin_popcountll
#include "ops/label/runs.h"

typedef struct search {
    const mv_volume *out;
    mv_run_shape shape;
    int64_t rows;
    const u64 *words;
    u32 *runs_before;
    u32 *parents; /* in the end, the value that each run is painted with */
    int64_t run_count;
    u32 components;
} search;

static mivox_status count_runs(search *self) {
    const int pitch = self->shape.pitch;
    int64_t count = 0;
    for (int64_t word = 0; word < self->rows * pitch;)
        for (int column = 0; column < pitch; column++, word++) {
            self->runs_before[word] = (u32)count;
            count += __builtin_popcountll(mv_read_runs(self->words, NULL, word, column).starts);
        }
    if (count >= UINT32_MAX)
        return mv_fail(MIVOX_ERROR_DATA, "the mask has more than 2^32 runs of voxels");
    self->runs_before[self->rows * pitch] = (u32)count;
    self->run_count = count;
    return MIVOX_OK;
}

/* Joins the rows from `first` up to `end` with their neighbours from `first_other` up to `end_other`. */
static void unite_rows(const search *self, int64_t first, int64_t end, int64_t first_other,
                       int64_t end_other) {
    const mv_run_shape shape = self->shape;
    int y = (int)(first % shape.ny), z = (int)(first / shape.ny);
    for (int64_t row = first; row < end; row++) {
        for (int column = 0; column < shape.pitch; column++)
            mv_unite_word(self->parents, self->words, self->runs_before, shape, column, y, z, first_other,
                          end_other);
        y = y + 1 < shape.ny ? y + 1 : 0;
        z += y == 0;
    }
}

static void unite_band(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const search *self = shared;
    const u32 last = self->runs_before[end * self->shape.pitch];
    for (u32 run = self->runs_before[first * self->shape.pitch]; run < last; run++)
        self->parents[run + 1] = run + 1;
    unite_rows(self, first, end, first, end);
}

static mivox_status unite_all(const mivox_context *context, const search *self) {
    const mv_run_shape shape = self->shape;
    /* A seam is as thick as a plane, and is closed by one thread. */
    const int64_t seam = shape.nz == 1 ? 1 : shape.ny + 1;
    const int64_t band =
        mv_max(mv_ceil_div(self->rows, context->threads), mv_max(4 * seam, mv_row_grain(shape.nx)));
    self->parents[0] = 0;
    MV_TRY(mv_for_ranges(context, self->rows, band, 0, unite_band, self));
    for (int64_t row = band; row < self->rows; row += band)
        unite_rows(self, row, mv_min(row + seam, self->rows), 0, row);
    for (int z = 0; z < shape.nz && shape.goal == MV_FILL_HOLES; z++)
        for (int y = 0; y < shape.ny; y++)
            for (int column = 0; column < shape.pitch; column++)
                mv_unite_outside(self->parents, self->words, self->runs_before, shape, column, y, z);
    return MIVOX_OK;
}

/* A parent is never after its child, so it has its number by then. Gives the count of components. */
static u32 number_components(const search *self) {
    u32 count = 0, *parents = self->parents;
    for (int64_t run = 1; run <= self->run_count; run++)
        parents[run] = parents[run] == run ? ++count : parents[parents[run]];
    return count;
}

static mivox_status find_largest(const search *self, u32 components, u32 *largest) {
    u64 *sizes = mv_alloc(((size_t)components + 1) * sizeof *sizes);
    if (!sizes)
        return MIVOX_ERROR_MEMORY;
    memset(sizes, 0, ((size_t)components + 1) * sizeof *sizes);
    for (int64_t word = 0; word < self->rows * self->shape.pitch;)
        for (int column = 0; column < self->shape.pitch; column++, word++) {
            const mv_run_word runs = mv_read_runs(self->words, self->runs_before, word, column);
            u32 run = mv_run_at(runs, runs.set);
            for (u64 bits = runs.set; bits; run++)
                sizes[self->parents[run]] += mv_take_stretch(&bits);
        }
    *largest = 1;
    for (int64_t component = 2; component <= components; component++)
        *largest = sizes[component] > sizes[*largest] ? (u32)component : *largest;
    mv_free(sizes);
    return MIVOX_OK;
}

/* Stores a vector at every edge of a run, and often enough between them. Each store overwrites what the
 * last one wrote too far, and the final one may reach a vector past the word. */
MV_INLINE void paint_word(char *out, int size, mv_run_word runs, const u32 *values, u32 unset, int length) {
    const int lanes = MV_VECTOR_BYTES / size;
    const u64 regular = lanes == 64 ? 1 : UINT64_MAX / (((u64)1 << lanes % 64) - 1);
    for (u64 edges = ((runs.set ^ runs.after_set) | regular) & UINT64_MAX >> (64 - length); edges;
         edges &= edges - 1) {
        const int bit = __builtin_ctzll(edges);
        const u32 is_set = 0 - (u32)(runs.set >> bit & 1);
        const u32 value = (values[mv_run_at(runs, edges)] & is_set) | (unset & ~is_set);
        if (size == 1)
            MV_AT(vu8, out + bit) = MV_SPLAT(vu8, (u8)value);
        else
            MV_AT(vu32, out + 4 * bit) = MV_SPLAT(vu32, value);
    }
}

MV_INLINE void paint_rows(const search *self, int64_t first, int64_t end, int size) {
    const mv_run_shape shape = self->shape;
    char *out = mv_row(self->out, first, 0);
    const char *limit = mv_row(self->out, end, 0);
    for (int64_t word = first * shape.pitch; word < end * shape.pitch;)
        for (int column = 0; column < shape.pitch; column++, word++) {
            _Alignas(u32) char spare[64 * sizeof(u32) + MV_VECTOR_BYTES];
            const int length = (int)mv_min(64, shape.nx - 64 * column);
            const bool has_room = limit - out >= (ptrdiff_t)sizeof spare;
            paint_word(has_room ? out : spare, size,
                       mv_read_runs(self->words, self->runs_before, word, column), self->parents,
                       shape.goal == MV_FILL_HOLES, length);
            if (!has_room)
                memcpy(out, spare, (size_t)length * (size_t)size);
            out += length * size;
        }
}

static void paint_range(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const search *self = shared;
    if (self->shape.goal == MV_NUMBER_COMPONENTS)
        paint_rows(self, first, end, sizeof(u32));
    else
        paint_rows(self, first, end, sizeof(u8));
}

static mivox_status run_search(const mivox_context *context, search *self) {
    self->runs_before = mv_alloc((size_t)(self->rows * self->shape.pitch + 1) * sizeof(u32));
    if (!self->runs_before)
        return MIVOX_ERROR_MEMORY;
    MV_TRY(count_runs(self));
    self->parents = mv_alloc((size_t)(self->run_count + 1) * sizeof(u32));
    if (!self->parents)
        return MIVOX_ERROR_MEMORY;
    MV_TRY(unite_all(context, self));
    self->components = number_components(self);
    u32 largest = 0;
    if (self->shape.goal == MV_KEEP_LARGEST)
        MV_TRY(find_largest(self, self->components, &largest));
    for (int64_t run = 1; run <= self->run_count && self->shape.goal != MV_NUMBER_COMPONENTS; run++)
        self->parents[run] = largest ? self->parents[run] == largest : self->parents[run] != 0;
    return mv_for_ranges(context, self->rows, mv_row_grain(self->shape.nx), 0, paint_range, self);
}

mivox_status MV_SIMD(mv_components_on_cpu)(const mivox_context *context, mv_mask in, const mv_volume *out,
                                           mv_run_shape shape, u32 *count) {
    mv_bit_rows rows;
    mivox_status status = mv_pack_rows(context, in, shape.goal == MV_FILL_HOLES, &rows);
    shape.pitch = (int)rows.pitch;
    search self = {.out = out, .shape = shape, .rows = out->ny * out->nz, .words = rows.words};
    if (!status)
        status = run_search(context, &self);
    if (count)
        *count = self.components;
    mv_free(self.parents);
    mv_free(self.runs_before);
    mv_free(rows.words);
    return status;
}
