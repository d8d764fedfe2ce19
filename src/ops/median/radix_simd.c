/* The median of any window, one bit at a time from the top. Counting the candidates whose next bit is 0 tells
 * the median's next bit, and those that disagree with it drop out.
 *
 * Each bit of a vector serves an output of its own, and counts are added by logic gates. A block's rows are
 * cut into eight bands, and a *slice* holds one bit of every key: a byte for each place within a band, with a
 * bit for each band. A neighbour in any direction is then a plain load. */
#include <string.h>

#include "core/vector.h"
#include "ops/median/wide.h"

enum { BANDS = MV_RADIX_BANDS, WIDTH = MV_VECTOR_BYTES, GROUP = 8, MOST_DIGITS = 24, LONG_WINDOW = 4096 };

typedef struct key_functions {
    mv_key_span (*find_span)(const mv_block *block, const int64_t extent[3]);
    void (*split)(u8 (*bytes)[BANDS][WIDTH], int band, const void *keys, u64 least);
    void (*join)(void *keys, u8 (*bytes)[BANDS][WIDTH], int band, u64 least);
} key_functions;

#define KEY u8
#define BITS u8
#include "ops/median/radix_keys.inc"
#define KEY i16
#define BITS u16
#include "ops/median/radix_keys.inc"
#define KEY i32
#define BITS u32
#include "ops/median/radix_keys.inc"
#define KEY i64
#define BITS u64
#include "ops/median/radix_keys.inc"

static const key_functions *const keys_of_size[] = {
    [1] = &keys_u8, [2] = &keys_i16, [4] = &keys_i32, [8] = &keys_i64};

mv_key_span MV_SIMD(mv_find_key_span)(const mv_task *task, const mv_block *block) {
    const int64_t *radius = ((const mv_median *)task->stage->state)->radius;
    const int64_t extent[3] = {block->filled_nx + 2 * radius[0], block->filled_ny + 2 * radius[1],
                               block->nz + 2 * radius[2]};
    return keys_of_size[mivox_type_size(task->in.type)]->find_span(block, extent);
}

typedef struct search {
    const key_functions *keys;
    int64_t key_size, band_rows;
    int64_t row, plane, slice; /* strides of the slices */
    int64_t window, groups;    /* the window is one voxel and so many groups, of which the last is padded */
    mv_key_span span;
    vu8 *candidates;
    int64_t *offsets;
    u8 *slices;
} search;

static search search_for(const mv_task *task, const int64_t size[3]) {
    const mv_median *median = task->stage->state;
    search self = {.key_size = (int64_t)mivox_type_size(task->in.type),
                   .band_rows = mv_ceil_div(size[1], BANDS),
                   .row = mv_round_up(size[0], WIDTH) + mv_round_up(2 * median->radius[0], WIDTH),
                   .window = mv_median_window(median)};
    self.keys = keys_of_size[self.key_size];
    self.groups = mv_ceil_div(self.window - 1, GROUP);
    /* Both are odd multiples, to spread over the cache's sets. */
    self.plane = self.row * (self.band_rows + 2 * median->radius[1]) | WIDTH;
    self.slice = self.plane * (size[2] + 2 * median->radius[2]) | WIDTH;
    return self;
}

size_t MV_SIMD(mv_median_radix_bytes)(const mv_task *task, const int64_t size[3]) {
    const search self = search_for(task, size);
    return (size_t)(8 * self.key_size * self.slice +
                    (1 + GROUP * self.groups) * (WIDTH + (int64_t)sizeof *self.offsets));
}

/* Swaps the number of the vector for that of the bit, within each column of bytes. */
MV_INLINE void transpose(void *to, int64_t to_stride, const void *from) {
    vu64 rows[8];
    MV_UNROLL
    for (int i = 0; i < 8; i++)
        rows[i] = ((const vu64 *)from)[i];
    MV_UNROLL
    for (int step = 4; step > 0; step /= 2) {
        MV_UNROLL
        for (int i = 0; i < 8; i++)
            if (!(i & step)) {
                const vu64 swapped = (rows[i] >> step ^ rows[i | step]) & UINT64_MAX / ((1U << step) + 1);
                rows[i] ^= swapped << step;
                rows[i | step] ^= swapped;
            }
    }
    MV_UNROLL
    for (int i = 0; i < 8; i++)
        MV_AT(vu64, (u8 *)to + i * to_stride) = rows[i];
}

static void make_slices(const search *self, const mv_block *block, const int64_t extent[3]) {
    const int64_t rows = extent[1] - block->filled_ny + self->band_rows;
    for (int64_t z = 0; z < extent[2] && !mv_block_cancelled(block); z++)
        for (int64_t y = 0; y < rows; y++)
            for (int64_t x = 0; x < extent[0]; x += WIDTH) {
                MV_ALIGNED u8 bytes[8][BANDS][WIDTH];
                for (int band = 0; band < BANDS; band++) {
                    const int64_t row = mv_min(band * self->band_rows + y, extent[1] - 1);
                    const int64_t at = z * block->in_plane + row * block->in_row + x;
                    self->keys->split(bytes, band, (const char *)block->in + at * self->key_size,
                                      self->span.least);
                }
                for (int64_t i = self->span.low / 8; 8 * i < self->span.high; i++)
                    transpose(self->slices + 8 * i * self->slice + z * self->plane + y * self->row + x,
                              self->slice, bytes[i]);
            }
}

/* Adds two digits to `sum`, and gives the carry. */
MV_INLINE vu8 add_digits(vu8 *sum, vu8 a, vu8 b) {
    const vu8 either = a ^ b, carry = (a & b) | (*sum & either);
    *sum ^= either;
    return carry;
}

/* One bit's pass over the window. The top bit's has no `above`. */
typedef struct pass {
    vu8 *candidates;
    const int64_t *offsets;
    const u8 *bits, *above;
    vu8 chosen; /* the medians' bits above */
} pass;

MV_INLINE vu8 zero_candidate(pass now, int64_t i, bool is_top) {
    const int64_t offset = now.offsets[i];
    vu8 candidates = now.candidates[i];
    if (!is_top)
        now.candidates[i] = candidates &= ~(MV_AT(vu8, now.above + offset) ^ now.chosen);
    return candidates & ~MV_AT(vu8, now.bits + offset);
}

/* Adds the number of candidates whose bit is 0 to `count`, and gives the carry out of its top digit. */
MV_INLINE vu8 count_zeros(vu8 *count, int digits, pass now, int64_t groups, bool is_top) {
    vu8 ones = count[0], twos = count[1], fours = count[2];
    MV_ALIGNED vu8 waiting[MOST_DIGITS];
    for (int64_t group = 0; group < groups; group++) {
        vu8 of_two[4], of_four[2];
        MV_UNROLL
        for (int64_t i = 0; i < 4; i++) {
            const vu8 one = zero_candidate(now, GROUP * group + 2 * i + 1, is_top);
            of_two[i] = add_digits(&ones, one, zero_candidate(now, GROUP * group + 2 * i + 2, is_top));
            if (i % 2)
                of_four[i / 2] = add_digits(&twos, of_two[i - 1], of_two[i]);
        }
        /* A carry waits for a second one of its weight. */
        vu8 carry = add_digits(&fours, of_four[0], of_four[1]);
        int digit = 3;
        for (int64_t left = group; left % 2; left /= 2, digit++)
            carry = add_digits(&count[digit], waiting[digit], carry);
        waiting[digit] = carry;
    }
    count[0] = ones, count[1] = twos, count[2] = fours;
    vu8 carry = zero_candidate(now, 0, is_top);
    for (int digit = 0; digit < digits; digit++)
        carry = add_digits(&count[digit], GROUP * groups >> digit & 1 ? waiting[digit] : (vu8){0}, carry);
    return carry;
}

/* medians[bit] becomes that bit of the medians of the windows that start at `corner` in the slices. */
static void find_medians(const search *self, const mv_block *block, vu8 *medians, const u8 *corner) {
    const int digits = 64 - __builtin_clzll((u64)(GROUP * self->groups + GROUP - 1));
    /* The complement of the rank among the candidates. Adding the zeros overflows if the median is one of
     * them. */
    MV_ALIGNED vu8 rank[MOST_DIGITS], count[MOST_DIGITS];
    for (int digit = 0; digit < digits; digit++)
        count[digit] = rank[digit] = (vu8){0} + (u8)((self->window / 2 >> digit & 1) - 1);
    memset(self->candidates, 0xFF, (size_t)self->window * WIDTH);
    pass now = {self->candidates, self->offsets, NULL, NULL, {0}};
    for (int bit = self->span.high - 1; bit >= self->span.low; bit--) {
        if (self->window > LONG_WINDOW && mv_block_cancelled(block))
            return;
        now.above = now.bits;
        now.bits = corner + bit * self->slice;
        const vu8 is_zero = now.above ? count_zeros(count, digits, now, self->groups, false)
                                      : count_zeros(count, digits, now, self->groups, true);
        medians[bit] = now.chosen = ~is_zero;
        for (int digit = 0; digit < digits; digit++)
            count[digit] = rank[digit] = (rank[digit] & is_zero) | (count[digit] & ~is_zero);
    }
}

static void store_medians(const search *self, const mv_block *block, const vu8 *medians, int64_t x, int64_t y,
                          int64_t z) {
    MV_ALIGNED u8 bytes[8][BANDS][WIDTH];
    for (int64_t i = 0; i < self->key_size; i++)
        transpose(bytes[i], WIDTH, medians + 8 * i);
    for (int band = 0; band < BANDS && y < block->filled_ny; band++, y += self->band_rows) {
        char *out = (char *)block->out + (z * block->out_plane + y * block->out_row + x) * self->key_size;
        u64 keys[WIDTH];
        const bool fits = x + WIDTH <= block->nx;
        self->keys->join(fits ? out : (char *)keys, bytes, band, self->span.least);
        if (!fits)
            memcpy(out, keys, (size_t)((block->nx - x) * self->key_size));
    }
}

void MV_SIMD(mv_median_by_radix)(const mv_task *task, const mv_block *block, mv_key_span span) {
    const int64_t *radius = ((const mv_median *)task->stage->state)->radius;
    const int64_t size[3] = {block->filled_nx, block->filled_ny, block->nz};
    const int64_t extent[3] = {size[0] + 2 * radius[0], size[1] + 2 * radius[1], size[2] + 2 * radius[2]};
    search self = search_for(task, size);
    const int64_t padded = 1 + GROUP * self.groups;
    self.candidates = block->scratch;
    self.slices = (u8 *)(self.candidates + padded);
    self.offsets = (int64_t *)(self.slices + 8 * self.key_size * self.slice);
    int64_t i = 0;
    for (int64_t z = 0; z <= 2 * radius[2]; z++)
        for (int64_t y = 0; y <= 2 * radius[1]; y++)
            for (int64_t x = 0; x <= 2 * radius[0]; x++)
                self.offsets[i++] = z * self.plane + y * self.row + x;
    for (; i < padded; i++) {
        self.offsets[i] = 0;
        self.candidates[i] = (vu8){0};
    }
    self.span = span;
    make_slices(&self, block, extent);
    MV_ALIGNED vu8 medians[64] = {0};
    for (int64_t z = 0; z < size[2]; z++)
        for (int64_t y = 0; y < self.band_rows; y++)
            for (int64_t x = 0; x < size[0] && !mv_block_cancelled(block); x += WIDTH) {
                find_medians(&self, block, medians, self.slices + z * self.plane + y * self.row + x);
                store_medians(&self, block, medians, x, y, z);
            }
}
