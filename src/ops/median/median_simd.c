#include "ops/common/keys_simd.h"
#include "ops/common/maps/maps.h"
#include "ops/median/wide.h"

enum { WIDEST_HISTOGRAMS = 128, MOST_RANKS_BYTES = 64 << 20 };

/* Costs for each voxel, in units of the radix search's for one bit of one neighbour. */
static int64_t histogram_cost(const mv_median *median, int64_t bits) {
    return (bits <= 8 ? 2 : 3) * (44 + 15 * (2 * median->radius[2] + 1)) * MV_VECTOR_BYTES;
}

static int64_t ranks_cost(const mv_median *median) {
    return 4 * histogram_cost(median, 8);
}

/* Whether histograms can win for some keys of the task's type. */
static bool may_use_histograms(const mv_task *task) {
    const mv_median *median = task->stage->state;
    const int64_t window = mv_median_window(median), bits = 8 * (int64_t)mivox_type_size(task->in.type);
    return median->radius[0] <= WIDEST_HISTOGRAMS && window <= UINT16_MAX &&
           (bits <= 16 ? window * mv_min(bits, MV_HISTOGRAM_BITS) > histogram_cost(median, bits)
                       : window * bits > ranks_cost(median));
}

static size_t histogram_bytes(const mv_task *task) {
    return may_use_histograms(task)
               ? MV_SIMD(mv_median_histogram_bytes)(
                     task->stage->state, mivox_type_size(task->in.type) == 2 ? MV_HISTOGRAM_BITS : 8)
               : 0;
}

static size_t wide_bytes(const mv_task *task, const int64_t size[3]) {
    const bool may_rank = may_use_histograms(task) && mivox_type_size(task->in.type) > 1;
    const int64_t of_ranks =
        may_rank ? mv_min((int64_t)MV_SIMD(mv_median_ranks_bytes)(task, size), MOST_RANKS_BYTES) : 0;
    return histogram_bytes(task) +
           (size_t)mv_max((int64_t)MV_SIMD(mv_median_radix_bytes)(task, size), of_ranks);
}

/* Takes the cheapest way for the block's own keys. */
static void wide_medians(const mv_task *task, const mv_block *block) {
    const mv_median *median = task->stage->state;
    const mv_key_span span = MV_SIMD(mv_find_key_span)(task, block);
    const size_t key_size = mivox_type_size(task->in.type);
    const int64_t size[3] = {block->filled_nx, block->filled_ny, block->nz};
    const int64_t radix_cost =
        may_use_histograms(task) ? mv_median_window(median) * (span.high - span.low) : 0;
    mv_block rest = *block;
    rest.scratch = (char *)block->scratch + histogram_bytes(task);
    if (key_size <= 2 && span.high <= MV_HISTOGRAM_BITS && radix_cost > histogram_cost(median, span.high))
        MV_SIMD(mv_median_by_histograms)(median, block, key_size, span, NULL);
    else if (radix_cost > ranks_cost(median) &&
             MV_SIMD(mv_median_ranks_bytes)(task, size) <= MOST_RANKS_BYTES)
        MV_SIMD(mv_median_by_ranks)(task, &rest, span, block->scratch);
    else
        MV_SIMD(mv_median_by_radix)(task, &rest, span);
}

MV_INLINE vu8 recoded(vu8 bytes, mivox_type type, bool to_keys) {
    switch (type) {
    case MIVOX_F32:
        return (vu8)(to_keys ? mv_key_f32((vi32)bytes) : mv_unkey_f32((vi32)bytes));
    case MIVOX_F64:
        return (vu8)(to_keys ? mv_key_f64((vi64)bytes) : mv_unkey_f64((vi64)bytes));
    case MIVOX_I8:
        return bytes ^ 0x80;
    case MIVOX_U16:
        return (vu8)((vu16)bytes ^ 0x8000);
    case MIVOX_U32:
        return (vu8)((vu32)bytes ^ 0x80000000);
    default:
        return bytes;
    }
}

MV_INLINE void recode(const mv_task *task, char *to, const char *from, int64_t count, bool to_keys) {
    const mivox_type type = task->in.type;
    const int64_t bytes = count * (int64_t)mivox_type_size(type);
    if (bytes < MV_VECTOR_BYTES) {
        const vu8 part = recoded(mv_load_part(from, (size_t)bytes), type, to_keys);
        memcpy(to, &part, (size_t)bytes);
    } else {
        for (int64_t done = 0; done < bytes; done += MV_VECTOR_BYTES) {
            const int64_t at = mv_min(done, bytes - MV_VECTOR_BYTES);
            MV_AT(vu8, to + at) = recoded(MV_AT(vu8, from + at), type, to_keys);
        }
    }
}

static void load(const mv_task *task, void *keys, const void *voxels, int64_t count) {
    recode(task, keys, voxels, count, true);
}

static void store(const mv_task *task, void *voxels, const void *keys, int64_t count) {
    f64 row[MV_LONGEST_BLOCK_ROW_BYTES / sizeof(f64)];
    recode(task, task->maps.after.count ? row : voxels, keys, count, false);
    if (task->maps.after.count)
        MV_SIMD(mv_store_mapped)(task, voxels, row, count);
}

mivox_status MV_SIMD(mv_median_cpu)(const mv_task *task) {
    const mv_median *median = task->stage->state;
    const size_t size = mivox_type_size(task->in.type);
    const mivox_type type = task->in.type;
    const bool are_keys = type == MIVOX_U8 || type == MIVOX_I16 || type == MIVOX_I32;
    double outside_voxel, outside_key;
    mv_voxel_store(task->in.type, &outside_voxel, 0, median->border.value);
    load(task, &outside_key, &outside_voxel, 1);
    mv_block_filter filter = {.element_size = size,
                              .most_planes = median->radius[2] ? 40 : 1,
                              .border = median->border.rule,
                              .outside = &outside_key,
                              .load = are_keys ? NULL : load,
                              .store = !are_keys                ? store
                                       : task->maps.after.count ? MV_SIMD(mv_store_mapped)
                                                                : NULL};
    if (median->has_network) {
        filter.compute = MV_SIMD(mv_median_network)(median->radius, size);
    } else {
        /* Histograms start afresh in each block, but the ranks of a tall one outgrow the cache. */
        const int64_t rows = may_use_histograms(task) ? (size == 2 ? 16 : 8) * median->radius[1] : 0;
        filter.compute = wide_medians;
        filter.scratch_bytes = wide_bytes;
        filter.most_planes = median->radius[2] ? 6 : 1;
        filter.row_multiple = mv_round_up(mv_max(rows, 1), MV_RADIX_BANDS);
    }
    memcpy(filter.before, median->radius, sizeof filter.before);
    memcpy(filter.after, median->radius, sizeof filter.after);
    return mv_for_blocks(task, &filter);
}
