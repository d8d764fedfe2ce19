/* Grey-level co-occurrence: one symmetric matrix for each region, over all neighbours at once. */
#include <math.h>

#include "core/memory.h"
#include "measure/measure.h"

MV_KERNEL_FILE(pairs);

enum { MOST_ENTRIES = 1 << 23 };

typedef struct pairs {
    const mv_population *population;
    mv_array levels;
    mv_pairing of;
} pairs;

static void count_range(const void *shared, int64_t first, int64_t end, u64 *table) {
    const pairs *self = shared;
    const mv_pairing of = self->of;
    const u16 *levels = self->levels.host;
    const u32 *regions = self->population->regions ? self->population->regions->voxels : NULL;
    for (int64_t row = first / of.nx; row * of.nx < end; row++) {
        const int y = (int)(row % of.ny), z = (int)(row / of.ny), to = (int)mv_min(end - row * of.nx, of.nx);
        for (int x = (int)mv_max(first - row * of.nx, 0); x < to; x++) {
            if (levels[row * of.nx + x] == MV_NO_LEVEL)
                continue;
            _Pragma("GCC unroll 13") for (int neighbour = 0; neighbour < 13; neighbour++) {
                const int bin = mv_pair_bin(levels, regions, of, x, y, z, neighbour);
                if (bin >= 0)
                    table[bin]++;
            }
        }
    }
}

static mivox_status count_pairs(mv_scope *scope, const pairs *self, u64 *table) {
    const int64_t voxels = mv_voxel_count(&self->population->values);
    const int64_t entries = (int64_t)self->of.region_count * self->of.levels * self->of.levels;
    if (!scope->device)
        return mv_tally(scope->context, voxels, count_range, self, entries, table);
    if (voxels > UINT32_MAX / 13)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "its kernels count no more than 2^32 pairs");
    const int mark = mv_scope_mark(scope);
    mv_mem *counts = mv_scope_alloc(scope, (size_t)entries * 4).mem;
    mv_mem_fill(counts, 0, 0, (size_t)entries * 4);
    mv_launch(mv_kernel_get(scope, &mv_kernels_pairs, "count_pairs", NULL),
              mv_grid_1d(mv_min(voxels, (int64_t)6 * 256 * mv_device_about(scope->device)->units), 256),
              MV_MEM(self->levels.mem),
              MV_MEM(self->population->regions ? self->population->regions->mem : NULL), MV_MEM(counts),
              MV_VALUE(self->of));
    const mivox_status status = mv_download_counts(scope, counts, entries, table);
    mv_scope_rewind(scope, mark);
    return status;
}

static void describe(const u64 *counts, int levels, double features[MV_FEATURE_COUNT]) {
    double total = 0, mean = 0, variance = 0;
    for (int i = 0; i < levels; i++)
        for (int j = 0; j < levels; j++) {
            total += 2 * (double)counts[i * levels + j];
            mean += (double)counts[i * levels + j] * (i + j);
        }
    for (int feature = 0; feature < MV_FEATURE_COUNT; feature++)
        features[feature] = total > 0 ? 0 : NAN;
    if (total == 0)
        return;
    mean /= total;
    for (int i = 0; i < levels; i++)
        for (int j = 0; j < levels; j++) {
            const double share = (double)(counts[i * levels + j] + counts[j * levels + i]) / total;
            if (share == 0)
                continue;
            variance += share * (i - mean) * (i - mean);
            features[MV_CONTRAST] += share * (i - j) * (i - j);
            features[MV_HOMOGENEITY] += share / (1 + (i - j) * (i - j));
            features[MV_ENERGY] += share * share;
            features[MV_CORRELATION] += share * (i - mean) * (j - mean);
            features[MV_ENTROPY] -= share * log(share);
        }
    features[MV_ENERGY] = sqrt(features[MV_ENERGY]);
    features[MV_CORRELATION] = variance > 0 ? features[MV_CORRELATION] / variance : 1;
}

mivox_status mv_texture(mv_scope *scope, const mv_population *population, mv_array levels, int level_count,
                        double (*features)[MV_FEATURE_COUNT]) {
    const mv_volume *values = &population->values;
    const int64_t bins = (int64_t)level_count * level_count,
                  batch = mv_min(population->region_count, MOST_ENTRIES / bins);
    u64 *table = mv_alloc((size_t)(batch * bins) * sizeof *table);
    mivox_status status = table ? MIVOX_OK : MIVOX_ERROR_MEMORY;
    for (int64_t first = 0; first < population->region_count && !status; first += batch) {
        const int64_t count = mv_min(batch, population->region_count - first);
        const mv_pairing of = {(int)values->nx, (int)values->ny, (int)values->nz,
                               level_count,     (u32)first + 1,  (u32)count};
        status = count_pairs(scope, &(pairs){population, levels, of}, table);
        for (int64_t i = 0; i < count && !status; i++)
            describe(table + i * bins, level_count, features[first + i]);
    }
    mv_free(table);
    return status;
}
