#include "ops/common/keys_simd.h"
#include "ops/common/maps.h"
#include "ops/median/median.h"

enum { WIDEST_HISTOGRAMS = 128 };

/* The radix search costs by the window's volume, and histograms by its planes. */
static bool uses_histograms(const mv_task *task) {
    const mv_median *median = task->stage->state;
    const int64_t window = mv_median_window(median), planes = 2 * median->radius[2] + 1;
    return mivox_type_size(task->in.type) <= 2 && median->radius[0] <= WIDEST_HISTOGRAMS &&
           window <= UINT16_MAX && window > (12 + 4 * planes) * MV_VECTOR_BYTES;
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
    if (median->network >= 0) {
        filter.compute = MV_SIMD(mv_median_network)(median->network, size);
    } else if (!uses_histograms(task)) {
        filter.compute = MV_SIMD(mv_median_by_radix);
        filter.scratch_bytes = MV_SIMD(mv_median_radix_bytes);
        filter.most_planes = median->radius[2] ? 6 : 1;
        filter.row_multiple = MV_MEDIAN_BANDS;
    } else {
        filter.compute = MV_SIMD(mv_median_by_histograms);
        filter.scratch_bytes = MV_SIMD(mv_median_histogram_bytes);
        filter.most_planes = 1;
        filter.row_multiple = 16 * median->radius[1];
    }
    memcpy(filter.before, median->radius, sizeof filter.before);
    memcpy(filter.after, median->radius, sizeof filter.after);
    return mv_for_blocks(task, &filter);
}
