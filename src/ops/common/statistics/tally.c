#include "ops/common/statistics/tally.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "ops/common/convert.h"
#include "ops/common/pointwise.h"

MV_KERNEL_FILE(tally);

enum { BLOCK = 1024, SPAN = 1 << 18 };

typedef struct tallying {
    int64_t count, parts, entries;
    const mivox_context *context;
    mv_tally_fn add;
    const void *shared;
    u64 *tables[MV_MAX_THREADS];
} tallying;

static mivox_status tally_part(void *shared, int64_t part, int worker) {
    (void)worker;
    tallying *all = shared;
    if (part && !(all->tables[part] = mv_alloc((size_t)all->entries * sizeof(u64))))
        return MIVOX_ERROR_MEMORY;
    memset(all->tables[part], 0, (size_t)all->entries * sizeof(u64));
    for (int64_t first = part * SPAN; first < all->count; first += all->parts * SPAN) {
        MV_TRY(mv_check_cancelled(all->context));
        all->add(all->shared, first, mv_min(first + SPAN, all->count), all->tables[part]);
    }
    return MIVOX_OK;
}

mivox_status mv_tally(const mivox_context *context, int64_t count, mv_tally_fn add, const void *shared,
                      int64_t entries, u64 *table) {
    /* Each part has a table of its own, so large tables get few parts. */
    const int64_t parts = mv_clamp(count / mv_max(SPAN, 8 * entries), 1, context->threads);
    tallying all = {count, parts, entries, context, add, shared, {table}};
    const mivox_status status = mv_parallel(context, parts, tally_part, &all);
    for (int64_t part = 1; part < parts; part++) {
        for (int64_t i = 0; i < entries && !status; i++)
            table[i] += all.tables[part][i];
        mv_free(all.tables[part]);
    }
    return status;
}

mivox_status mv_download_counts(mv_scope *scope, mv_mem *counts, int64_t entries, u64 *table) {
    mv_download(table, counts, 0, (size_t)entries * sizeof(u32));
    MV_TRY(mv_scope_status(scope));
    for (int64_t i = entries - 1; i >= 0; i--) {
        u32 count;
        memcpy(&count, (const char *)table + (size_t)i * sizeof count, sizeof count);
        table[i] = count;
    }
    return MIVOX_OK;
}

/* Counting on a device. */
typedef struct counter {
    const mv_kernel kernel;
    mv_grid grid;
    mv_mem *counts;
} counter;

static counter start_counting(const mv_population *population, const char *kernel, int64_t entries) {
    mv_scope *scope = population->scope;
    mv_mem *counts = mv_scope_alloc(scope, (size_t)entries * sizeof(u32)).mem;
    mv_mem_fill(counts, 0, 0, (size_t)entries * sizeof(u32));
    return (counter){
        mv_kernel_get(scope, &mv_kernels_tally, kernel, "IN=%s", mivox_type_name(population->values.type)),
        mv_grid_sweep(scope, mv_voxel_count(&population->values)), counts};
}

typedef struct digits {
    const mv_population *population;
    const u64 *prefixes;
    int shift, bits;
} digits;

static void count_digits(const void *shared, int64_t first, int64_t end, u64 *table) {
    const digits *self = shared;
    const mv_volume *values = &self->population->values;
    const u32 *regions = self->population->regions ? self->population->regions->voxels : NULL;
    const int shift = self->shift, bits = self->bits;
    const bool is_first = shift + bits == 8 * (int)mivox_type_size(values->type);
    switch (values->type) {
#define COUNT_DIGITS(id, T, lowest, highest)                                                                 \
    case id:                                                                                                 \
        for (int64_t i = first; i < end; i++) {                                                              \
            const T value = ((const T *)values->voxels)[i];                                                  \
            const int64_t region = regions ? (int64_t)regions[i] - 1 : 0;                                    \
            if (region < 0 || !isfinite(value + 0.0F))                                                       \
                continue;                                                                                    \
            u64 raw = 0;                                                                                     \
            memcpy(&raw, &value, sizeof value);                                                              \
            const u64 key = mv_key(raw, sizeof value, (lowest) < 0, mv_type_is_float(id));                   \
            const int bin = is_first ? (int)(key >> shift)                                                   \
                                     : mv_digit_bin(key, self->prefixes + MV_RANKS * region, shift, bits);   \
            if (bin >= 0)                                                                                    \
                table[(MV_RANKS * region << bits) + bin]++;                                                  \
        }                                                                                                    \
        break;
        MV_ALL_TYPES(COUNT_DIGITS)
    }
}

mivox_status mv_count_digits(const mv_population *population, const u64 *prefixes, int shift, int bits,
                             u64 *table) {
    const int64_t count = mv_voxel_count(&population->values), slots = MV_RANKS * population->region_count;
    mv_scope *scope = population->scope;
    if (!scope->device)
        return mv_tally(population->scope->context, count, count_digits,
                        &(digits){population, prefixes, shift, bits}, slots << bits, table);
    const int mark = mv_scope_mark(scope);
    mv_mem *known = mv_scope_copy(scope, prefixes, (size_t)slots * sizeof *prefixes).mem;
    const counter pass = start_counting(population, "count_digits", slots << bits);
    mv_launch(pass.kernel, pass.grid, MV_MEM(population->values.mem), MV_I64(count),
              MV_MEM(population->regions ? population->regions->mem : NULL), MV_MEM(pass.counts),
              MV_I32(slots << bits), MV_MEM(known), MV_I32(shift), MV_I32(bits));
    const mivox_status status = mv_download_counts(scope, pass.counts, slots << bits, table);
    mv_scope_rewind(scope, mark);
    return status;
}

typedef struct even_bins {
    const mv_volume *values;
    double low, scale;
    int count;
} even_bins;

static void count_integers(const void *shared, int64_t first, int64_t end, u64 *table) {
    const even_bins *self = shared;
    const int64_t low = (int64_t)self->low, last = self->count - 1;
    const void *voxels = self->values->voxels;
#define COUNT_INTEGERS(id, T, lowest, highest)                                                               \
    if (self->values->type == (id))                                                                          \
        for (int64_t i = first; i < end; i++)                                                                \
            table[mv_min(((const T *)voxels)[i] - low, last)]++;
    MV_INTEGER_TYPES(COUNT_INTEGERS)
}

static void count_evenly(const void *shared, int64_t first, int64_t end, u64 *table) {
    const even_bins *self = shared;
    const mv_volume *values = self->values;
#define COUNT_EVENLY(real_type, REAL)                                                                        \
    for (; mv_exact_type(values->type) == (real_type) && first < end; first += BLOCK) {                      \
        const REAL low = (REAL)self->low, scale = (REAL)self->scale, last = (REAL)(self->count - 1);         \
        const int64_t count = mv_min(BLOCK, end - first);                                                    \
        REAL block[BLOCK];                                                                                   \
        MV_SIMD_PICK(mv_convert)(real_type, block, values->type, mv_voxel_at(values, first), count);         \
        for (int64_t i = 0; i < count; i++)                                                                  \
            if (isfinite(block[i]))                                                                          \
                table[MV_EVEN_BIN(block[i], low, scale, last)]++;                                            \
    }
    COUNT_EVENLY(MIVOX_F32, f32)
    COUNT_EVENLY(MIVOX_F64, f64)
}

mivox_status mv_histogram(const mv_population *population, double low, double scale, int bins, u64 *counts) {
    const mv_volume *values = &population->values;
    mv_scope *scope = population->scope;
    if (!scope->device)
        return mv_tally(population->scope->context, mv_voxel_count(values),
                        scale == 1 && !mv_type_is_float(values->type) ? count_integers : count_evenly,
                        &(even_bins){values, low, scale, bins}, bins, counts);
    const int mark = mv_scope_mark(scope);
    const counter pass = start_counting(population, "count_evenly", bins);
    double storage[2];
    mv_launch(pass.kernel, pass.grid, MV_MEM(values->mem), MV_I64(mv_voxel_count(values)),
              MV_MEM(pass.counts), MV_I32(bins), mv_voxel_arg(mv_exact_type(values->type), low, &storage[0]),
              mv_voxel_arg(mv_exact_type(values->type), scale, &storage[1]));
    const mivox_status status = mv_download_counts(scope, pass.counts, bins, counts);
    mv_scope_rewind(scope, mark);
    return status;
}
