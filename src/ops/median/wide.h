/* The CPU's three ways to the median of a window that has no sorting network, for *_simd.c files. */
#ifndef MV_OPS_MEDIAN_WIDE_H
#define MV_OPS_MEDIAN_WIDE_H

#include "ops/median/median.h"

/* A block's keys less the least of them differ only in the bits from `low` up to `high`. */
typedef struct mv_key_span {
    u64 least;
    int low, high;
} mv_key_span;

mv_key_span MV_SIMD(mv_find_key_span)(const mv_task *task, const mv_block *block);

/* For any keys and window, at a cost of its volume for each bit. It suits blocks whose rows are a multiple of
 * MV_RADIX_BANDS. */
enum { MV_RADIX_BANDS = 8 };
void MV_SIMD(mv_median_by_radix)(const mv_task *task, const mv_block *block, mv_key_span span);
size_t MV_SIMD(mv_median_radix_bytes)(const mv_task *task, const int64_t size[3]);

/* For keys of 1 or 2 bytes that span up to MV_HISTOGRAM_BITS, in windows of under 2^16, at a cost by the
 * window's planes. The scratch memory must hold zeros, and is left so. `ties` is NULL, or is laid out as the
 * output, and gets each median's rank among the window's keys that equal it. */
enum { MV_HISTOGRAM_BITS = 12, MV_HISTOGRAM_STRIP = 128 };
void MV_SIMD(mv_median_by_histograms)(const mv_median *median, const mv_block *block, size_t key_size,
                                      mv_key_span span, u16 *ties);
size_t MV_SIMD(mv_median_histogram_bytes)(const mv_median *median, int bits);

/* For any keys in such a window, by histograms of their ranks. `histograms` is scratch memory for 8 bits. */
void MV_SIMD(mv_median_by_ranks)(const mv_task *task, const mv_block *block, mv_key_span span,
                                 void *histograms);
size_t MV_SIMD(mv_median_ranks_bytes)(const mv_task *task, const int64_t size[3]);

#endif
