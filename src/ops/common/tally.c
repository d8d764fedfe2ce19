#include "ops/common/tally.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "ops/cast/cast.h"
#include "ops/common/pointwise.h"

MV_KERNEL_FILE(tally);

enum { BLOCK = 1024, SPAN = 1 << 18, MOST_ENTRIES = 1 << 22 };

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

mivox_status mv_download_counts(mv_device *device, mv_mem *counts, int64_t entries, u64 *table) {
    mv_download(table, counts, 0, (size_t)entries * sizeof(u32));
    MV_TRY(mv_device_status(device));
    for (int64_t i = entries - 1; i >= 0; i--) {
        u32 count;
        memcpy(&count, (const char *)table + (size_t)i * sizeof count, sizeof count);
        table[i] = count;
    }
    return MIVOX_OK;
}

/* One pass over the voxels: by digit if there are prefixes, and otherwise into even bins. */
typedef struct pass {
    const mv_population *population;
    const u64 *prefixes;
    int shift, bits;
    double low, scale;
    int64_t entries;
} pass;

static void count_digits(const void *shared, int64_t first, int64_t end, u64 *table) {
    const pass *self = shared;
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

static void count_evenly(const void *shared, int64_t first, int64_t end, u64 *table) {
    const pass *self = shared;
    const mv_volume *values = &self->population->values;
#define COUNT_EVENLY(real_type, REAL)                                                                        \
    for (; mv_exact_type(values->type) == (real_type) && first < end; first += BLOCK) {                      \
        const REAL low = (REAL)self->low, scale = (REAL)self->scale, last = (REAL)(self->entries - 1);       \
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

static mivox_status run_pass(const pass *self, u64 *table) {
    const mv_population *population = self->population;
    const mivox_type type = population->values.type;
    const int64_t count = mv_voxel_count(&population->values);
    mv_device *device = population->device;
    if (!device)
        return mv_tally(population->context, count, self->prefixes ? count_digits : count_evenly, self,
                        self->entries, table);
    const int mark = mv_scratch_mark(device);
    const size_t prefix_bytes = (size_t)population->region_count * MV_RANKS * sizeof(u64);
    mv_mem *prefixes = self->prefixes ? mv_scratch_copy(device, self->prefixes, prefix_bytes) : NULL;
    mv_mem *counts = mv_scratch(device, (size_t)self->entries * 4);
    mv_mem_fill(counts, 0, 0, (size_t)self->entries * 4);
    const int64_t groups = mv_min(mv_ceil_div(count, 4096), 6 * (int64_t)mv_device_about(device)->units);
    double low, scale;
    mv_launch(mv_kernel_get(device, &mv_kernels_tally, "tally", "IN=%s", mivox_type_name(type)),
              mv_grid_1d(256 * groups, 256), MV_MEM(population->values.mem), MV_I64(count),
              MV_MEM(population->regions ? population->regions->mem : NULL), MV_MEM(counts),
              MV_I32(self->entries), MV_MEM(prefixes), MV_I32(self->shift), MV_I32(self->bits),
              mv_voxel_arg(mv_exact_type(type), self->low, &low),
              mv_voxel_arg(mv_exact_type(type), self->scale, &scale));
    const mivox_status status = mv_download_counts(device, counts, self->entries, table);
    mv_scratch_rewind(device, mark);
    return status;
}

mivox_status mv_histogram(const mv_population *population, double low, double scale, int bins, u64 *counts) {
    return run_pass(&(pass){.population = population, .low = low, .scale = scale, .entries = bins}, counts);
}

static double value_of_key(mivox_type type, u64 key) {
    const u64 sign = (u64)1 << (8 * mivox_type_size(type) - 1);
    const u64 raw = mv_type_is_float(type) && !(key & sign) ? ~key
                    : mv_type_lowest(type) < 0              ? key ^ sign
                                                            : key;
    double stored;
    memcpy(&stored, &raw, sizeof raw);
    return mv_voxel_load(type, &stored, 0);
}

/* Finds the next digit of each rank of one region. A rank counts from the start of its prefix. */
static void descend(const u64 *table, int bits, u64 prefixes[MV_RANKS], u64 ranks[MV_RANKS]) {
    for (int rank = MV_RANKS - 1; rank >= 0; rank--) {
        const u64 *counts = table + mv_digit_bin(prefixes[rank] << bits, prefixes, 0, bits);
        u64 digit = 0;
        for (; digit + 1 < (u64)1 << bits && ranks[rank] >= counts[digit]; digit++)
            ranks[rank] -= counts[digit];
        prefixes[rank] = prefixes[rank] << bits | digit;
    }
}

static void choose_ranks(const u64 *table, int bits, const double shares[2], bool and_range,
                         mv_quantiles *region, u64 ranks[MV_RANKS]) {
    region->count = 0;
    for (int digit = 0; digit < 1 << bits; digit++)
        region->count += (int64_t)table[digit];
    const double last = (double)mv_max(region->count - 1, 0);
    for (int i = 0; i < 2; i++) {
        ranks[2 * i] = (u64)floor(shares[i] * last);
        ranks[2 * i + 1] = (u64)ceil(shares[i] * last);
        region->at[i] = shares[i] * last - floor(shares[i] * last);
    }
    if (and_range) {
        ranks[0] = 0;
        ranks[1] = (u64)last;
    }
}

static void interpolate(mivox_type type, const u64 keys[MV_RANKS], mv_quantiles *region) {
    double *ranked = region->ranked;
    for (int rank = 0; rank < MV_RANKS; rank++)
        ranked[rank] = region->count ? value_of_key(type, keys[rank]) : NAN;
    for (int i = 0; i < 2; i++)
        region->at[i] = ranked[2 * i] + region->at[i] * (ranked[2 * i + 1] - ranked[2 * i]);
}

mivox_status mv_find_quantiles(const mv_population *population, double first, double second, bool and_range,
                               mv_quantiles *regions) {
    const mivox_type type = population->values.type;
    const int64_t count = population->region_count, slots = MV_RANKS * count;
    /* A device's table is best kept in shared memory. */
    int most_bits = population->device || mv_voxel_count(&population->values) < SPAN ? 11 : 16;
    while (most_bits > 2 && slots << most_bits > MOST_ENTRIES)
        most_bits--;
    u64 *prefixes = mv_alloc((size_t)(2 * slots + (slots << most_bits)) * sizeof(u64));
    if (!prefixes)
        return MIVOX_ERROR_MEMORY;
    u64 *ranks = prefixes + slots, *table = ranks + slots;
    memset(prefixes, 0, (size_t)slots * sizeof(u64));
    const int key_bits = 8 * (int)mivox_type_size(type);
    mivox_status status = MIVOX_OK;
    for (int left = key_bits, bits; left && !status; left -= bits) {
        bits = (int)mv_ceil_div(left, mv_ceil_div(left, most_bits));
        status = run_pass(&(pass){population, prefixes, left - bits, bits, .entries = slots << bits}, table);
        for (int64_t i = 0; i < count && !status; i++) {
            const u64 *own = table + (MV_RANKS * i << bits);
            if (left == key_bits)
                choose_ranks(own, bits, (double[]){first, second}, and_range, &regions[i],
                             ranks + MV_RANKS * i);
            descend(own, bits, prefixes + MV_RANKS * i, ranks + MV_RANKS * i);
        }
    }
    for (int64_t i = 0; i < count && !status; i++)
        interpolate(type, prefixes + MV_RANKS * i, &regions[i]);
    mv_free(prefixes);
    return status;
}
