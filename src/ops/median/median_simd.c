#include "ops/cast/cast.h"
#include "ops/common/keys_simd.h"
#include "ops/common/maps.h"
#include "ops/median/median.h"

enum { WIDEST_HISTOGRAMS = 128 };

#if MV_VECTOR_BYTES == 64 /* where a comparison gives a mask, and not a vector */
#define COUNT_WITH(compare, add, counts, a, b)                                                               \
    (COUNTS) add((__m512i)(counts), compare((__m512i)(a), (__m512i)(b)), (__m512i)(counts),                  \
                 (__m512i)((COUNTS){0} + 1))
#else
#define COUNT_WITH(compare, add, counts, a, b) ((counts) - (COUNTS)((a) < (b)))
#endif

#define KEY u8
#define COUNT u8
#define COUNT_IF_LESS(...) COUNT_WITH(_mm512_cmplt_epu8_mask, _mm512_mask_add_epi8, __VA_ARGS__)
#include "ops/median/search_block.inc"
#define KEY i16
#define COUNT u16
#define COUNT_IF_LESS(...) COUNT_WITH(_mm512_cmplt_epi16_mask, _mm512_mask_add_epi16, __VA_ARGS__)
#include "ops/median/search_block.inc"
#define KEY i32
#define COUNT u32
#define COUNT_IF_LESS(...) COUNT_WITH(_mm512_cmplt_epi32_mask, _mm512_mask_add_epi32, __VA_ARGS__)
#include "ops/median/search_block.inc"
#define KEY i64
#define COUNT u64
#define COUNT_IF_LESS(...) COUNT_WITH(_mm512_cmplt_epi64_mask, _mm512_mask_add_epi64, __VA_ARGS__)
#include "ops/median/search_block.inc"

/* The search costs by the window's volume, and histograms by its planes. */
static bool uses_histograms(const mv_task *task) {
    const mv_median *median = task->stage->state;
    const int64_t window = mv_median_window(median), planes = 2 * median->radius[2] + 1;
    return mivox_type_size(task->in.type) <= 2 && median->network < 0 &&
           median->radius[0] <= WIDEST_HISTOGRAMS && window <= UINT16_MAX &&
           window > (5 + 2 * planes) * MV_VECTOR_BYTES;
}

static void by_histograms(const mv_task *task, const mv_block *block) {
    MV_SIMD(mv_median_by_histograms)(task, block, search_i16);
}

/* Keys are widened where their own size could not count the window. */
static size_t key_size(const mv_task *task) {
    const int64_t window = uses_histograms(task) ? 1 : mv_median_window(task->stage->state);
    return (size_t)mv_max((int64_t)mivox_type_size(task->in.type), window > UINT16_MAX  ? 4
                                                                   : window > UINT8_MAX ? 2
                                                                                        : 1);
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
    const mivox_type type = task->in.type, wide = key_size(task) == 2 ? MIVOX_I16 : MIVOX_I32;
    const int64_t bytes = count * (int64_t)mivox_type_size(type);
    if (key_size(task) != mivox_type_size(type)) {
        MV_SIMD(mv_convert)(to_keys ? wide : type, to, to_keys ? type : wide, from, count);
    } else if (bytes < MV_VECTOR_BYTES) {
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
    static const mv_block_fn searches[] = {
        [1] = search_u8, [2] = search_i16, [4] = search_i32, [8] = search_i64};
    const mv_median *median = task->stage->state;
    const size_t size = key_size(task);
    const mivox_type type = task->in.type;
    const bool are_keys =
        size == mivox_type_size(type) && (type == MIVOX_U8 || type == MIVOX_I16 || type == MIVOX_I32);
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
    filter.compute =
        median->network >= 0 ? MV_SIMD(mv_median_network)(median->network, size) : searches[size];
    if (uses_histograms(task)) {
        filter.compute = by_histograms;
        filter.scratch_bytes = MV_SIMD(mv_median_histogram_bytes)(median, size);
        filter.most_planes = 1;
        filter.fewest_rows = 16 * median->radius[1];
    }
    memcpy(filter.before, median->radius, sizeof filter.before);
    memcpy(filter.after, median->radius, sizeof filter.after);
    return mv_for_blocks(task, &filter);
}
