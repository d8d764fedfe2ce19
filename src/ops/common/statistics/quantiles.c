#include "ops/common/statistics/quantiles.h"

#include <math.h>
#include <string.h>

#include "core/memory.h"
#include "ops/common/statistics/range.h"

enum { MOST_ENTRIES = 1 << 22, FEW_VOXELS = 1 << 18 };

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

/* One histogram of the `1 << bits` integers from `low` on. */
static mivox_status by_value(const mv_population *population, double low, int bits, const double shares[2],
                             bool and_range, mv_quantiles *found) {
    const mivox_type type = population->values.type;
    u64 *table = mv_alloc(sizeof(u64) << bits), keys[MV_RANKS] = {0}, ranks[MV_RANKS];
    if (!table)
        return MIVOX_ERROR_MEMORY;
    const mivox_status status = mv_histogram(population, low, 1, 1 << bits, table);
    if (!status) {
        choose_ranks(table, bits, shares, and_range, found, ranks);
        descend(table, bits, keys, ranks);
        for (int rank = 0; rank < MV_RANKS; rank++)
            keys[rank] += (u64)(low - mv_type_lowest(type));
        interpolate(type, keys, found);
    }
    mv_free(table);
    return status;
}

/* Radix selection, with a pass for each digit. */
static mivox_status by_digits(const mv_population *population, const double shares[2], bool and_range,
                              mv_quantiles *regions) {
    const mivox_type type = population->values.type;
    const int64_t count = population->region_count, slots = MV_RANKS * count;
    /* A device's table is best kept in shared memory. */
    int most_bits = population->scope->device || mv_voxel_count(&population->values) < FEW_VOXELS ? 11 : 16;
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
        status = mv_count_digits(population, prefixes, left - bits, bits, table);
        for (int64_t i = 0; i < count && !status; i++) {
            const u64 *own = table + (MV_RANKS * i << bits);
            if (left == key_bits)
                choose_ranks(own, bits, shares, and_range, &regions[i], ranks + MV_RANKS * i);
            descend(own, bits, prefixes + MV_RANKS * i, ranks + MV_RANKS * i);
        }
    }
    for (int64_t i = 0; i < count && !status; i++)
        interpolate(type, prefixes + MV_RANKS * i, &regions[i]);
    mv_free(prefixes);
    return status;
}

mivox_status mv_find_quantiles(const mv_population *population, double first, double second, bool and_range,
                               mv_quantiles *regions) {
    const double shares[2] = {first, second};
    if (!population->regions && !mv_type_is_float(population->values.type)) {
        double ends[2];
        MV_TRY(mv_find_range(population->scope, &population->values, ends));
        for (int bits = 1; 1 << bits <= (population->scope->device ? MV_SHARED_BINS : 1 << 16); bits++)
            if (ends[1] - ends[0] < 1 << bits)
                return by_value(population, ends[0], bits, shares, and_range, regions);
    }
    return by_digits(population, shares, and_range, regions);
}
