/* The median of a wide window, from histograms. Each column of the window has one, which slides along y,
 * and a window's is the sum of its columns'. They have levels of 16 bins, one vector each: a bin of one
 * level is split by a segment of the next. Only the segments that hold the median are summed. */
#include <string.h>

#include "core/vector.h"
#include "ops/median/wide.h"

enum { BINS = 16, MOST_LEVELS = 3, STRIP = MV_HISTOGRAM_STRIP };
typedef u16 counts __attribute__((vector_size(BINS)));
typedef struct segment {
    counts halves[2];
} segment;

/* The lanes move up by n, and zeros come in. */
#define LANES_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
#ifdef __clang__
#define MOVED_UP(lanes, n) __builtin_shufflevector((counts){0}, lanes, LANES_FROM(8 - (n)))
#else
#define MOVED_UP(lanes, n) __builtin_shuffle((counts){0}, lanes, (counts){LANES_FROM(8 - (n))})
#endif

typedef struct strip {
    segment *segments; /* the first level's one, then 16, then 256; each for every column */
    int64_t stride, columns, size[3], in_row, in_plane;
    int least; /* the key of the first bin */
} strip;

/* Odd, so that segments do not compete for cache sets. */
static int64_t column_count(const mv_median *median) {
    return (STRIP + 2 * median->radius[0]) | 1;
}

size_t MV_SIMD(mv_median_histogram_bytes)(const mv_median *median, int bits) {
    return (size_t)mv_round_up(column_count(median) * (1 + BINS + (bits > 8) * BINS * BINS) *
                                   (int64_t)sizeof(segment),
                               MV_LINE_BYTES);
}

MV_INLINE int key_at(const void *keys, int64_t index, size_t key_size) {
    return key_size == 1 ? ((const u8 *)keys)[index] : ((const i16 *)keys)[index];
}

/* Counts one row of every plane of the window in, or with -1 out. */
MV_INLINE void count_row(const strip *self, const void *keys, int64_t y, int change, size_t key_size,
                         int levels) {
    const strip own = *self;
    for (int64_t k = 0; k < own.size[2]; k++)
        for (int64_t x = 0; x < own.columns; x++) {
            const int64_t key = key_at(keys, k * own.in_plane + y * own.in_row + x, key_size) - own.least;
            MV_UNROLL
            for (int64_t level = 0, first = 0; level < levels; level++, first = BINS * first + 1) {
                const int64_t bin = key >> 4 * (levels - 1 - level);
                ((u16 *)&own.segments[(first + (bin >> 4)) * own.stride + x])[bin & 15] += change;
            }
        }
}

/* The bin that holds the key of this rank, which then becomes its rank within the bin. */
MV_INLINE int find_bin(segment sum, int *rank) {
    counts running[2] = {sum.halves[0], sum.halves[1]};
    MV_UNROLL
    for (int i = 0; i < 2; i++) {
        running[i] += MOVED_UP(running[i], 1);
        running[i] += MOVED_UP(running[i], 2);
        running[i] += MOVED_UP(running[i], 4);
    }
    running[1] += running[0][7];
    const counts passed = (counts) - ((running[0] <= (u16)*rank) + (running[1] <= (u16)*rank));
    u64 words[2];
    u16 before[BINS];
    memcpy(words, &passed, sizeof words);
    memcpy(before, (counts[]){running[0] - sum.halves[0], running[1] - sum.halves[1]}, sizeof before);
    const int bin = (int)((words[0] + words[1]) * 0x0001000100010001 >> 48);
    *rank -= before[bin];
    return bin;
}

MV_INLINE void find_row(const strip *self, void *out, u16 *ties, int rank, size_t key_size, int levels) {
    const int64_t width = self->size[0];
    segment sums[MOST_LEVELS] = {0};
    int64_t summed[MOST_LEVELS] = {-1, -1, -1};
    for (int64_t x = 0; x + width <= self->columns; x++) {
        int left = rank, key = 0;
        MV_UNROLL
        for (int64_t level = 0, first = 0; level < levels; level++, first = BINS * first + 1) {
            const segment *columns = self->segments + (first + key) * self->stride + x;
            counts *sum = sums[level].halves;
            if (summed[level] == key) {
                sum[0] += columns[width - 1].halves[0] - columns[-1].halves[0];
                sum[1] += columns[width - 1].halves[1] - columns[-1].halves[1];
            } else {
                sums[level] = columns[0];
                for (int64_t i = 1; i < width; i++) {
                    sum[0] += columns[i].halves[0];
                    sum[1] += columns[i].halves[1];
                }
            }
            summed[level] = key;
            key = BINS * key + find_bin(sums[level], &left);
        }
        if (key_size == 1)
            ((u8 *)out)[x] = (u8)(key + self->least);
        else
            ((i16 *)out)[x] = (i16)(key + self->least);
        if (ties)
            ties[x] = (u16)left;
    }
}

/* Leaves the histograms empty, as it found them. */
MV_INLINE void run_strip(const strip *self, const mv_block *block, const void *in, char *out, u16 *ties,
                         size_t key_size, int levels) {
    const int64_t *size = self->size;
    for (int64_t y = 1 - size[1]; y < block->filled_ny + size[1] - 1; y++) {
        if (y < block->filled_ny)
            count_row(self, in, y + size[1] - 1, 1, key_size, levels);
        if (y >= 0 && y < block->filled_ny)
            find_row(self, out + (size_t)(y * block->out_row) * key_size,
                     ties ? ties + y * block->out_row : NULL, (int)(size[0] * size[1] * size[2] / 2),
                     key_size, levels);
        if (y >= 0)
            count_row(self, in, y, -1, key_size, levels);
    }
}

void MV_SIMD(mv_median_by_histograms)(const mv_median *median, const mv_block *block, size_t key_size,
                                      mv_key_span span, u16 *ties) {
    const int64_t *radius = median->radius;
    strip self = {block->scratch,
                  column_count(median),
                  0,
                  {2 * radius[0] + 1, 2 * radius[1] + 1, 2 * radius[2] + 1},
                  block->in_row,
                  block->in_plane,
                  (i16)span.least};
    for (int64_t z = 0; z < block->nz; z++)
        for (int64_t x = 0; x < block->filled_nx && !mv_block_cancelled(block); x += STRIP) {
            const char *in = (const char *)block->in + (size_t)(z * block->in_plane + x) * key_size;
            char *out = (char *)block->out + (size_t)(z * block->out_plane + x) * key_size;
            u16 *own_ties = ties ? ties + z * block->out_plane + x : NULL;
            self.columns = mv_min(STRIP, block->filled_nx - x) + 2 * radius[0];
            if (key_size == 1)
                run_strip(&self, block, in, out, own_ties, 1, 2);
            else if (span.high <= 8)
                run_strip(&self, block, in, out, own_ties, 2, 2);
            else
                run_strip(&self, block, in, out, own_ties, 2, 3);
        }
}
