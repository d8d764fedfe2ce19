/* The median of keys that have too many bits for histograms. A strip's keys are sorted, and histograms of the
 * top 8 bits of their ranks find a run of them, which is then searched for those that lie in the window. */
#include <string.h>

#include "core/vector.h"
#include "ops/median/wide.h"

enum { STRIP = MV_HISTOGRAM_STRIP, DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS, CHUNK = 32 };

typedef struct entry {
    u64 key; /* less the least */
    u32 place, index;
} entry;

typedef struct strip {
    const mv_median *median;
    size_t key_size;
    mv_key_span span;
    int64_t extent[3], count; /* with the halo */
    /* A place holds x, y and z from these bits on, and above each a sign bit for differences. */
    int fields[3];
    u32 signs;
    int shift; /* from a rank to its bin */
} strip;

static u32 place_at(const strip *self, int64_t x, int64_t y, int64_t z) {
    return (u32)(x | y << self->fields[1] | z << self->fields[2]);
}

static strip strip_for(const mv_task *task, const int64_t size[3]) {
    strip self = {.median = task->stage->state, .key_size = mivox_type_size(task->in.type), .count = 1};
    for (int axis = 0, bit = 0; axis < 3; axis++) {
        self.extent[axis] = (axis ? size[axis] : mv_min(size[0], STRIP)) + 2 * self.median->radius[axis];
        self.count *= self.extent[axis];
        self.fields[axis] = bit;
        bit += 65 - __builtin_clzll((u64)self.extent[axis]);
        self.signs |= (u32)((u64)1 << (bit - 1));
    }
    while ((self.count - 1) >> self.shift > UINT8_MAX)
        self.shift++;
    return self;
}

size_t MV_SIMD(mv_median_ranks_bytes)(const mv_task *task, const int64_t size[3]) {
    return 2 * (size_t)(strip_for(task, size).count + CHUNK) * sizeof(entry);
}

static void list_entries(const strip *self, entry *entries, const mv_block *block, int64_t left) {
    const u64 least = self->span.least;
    for (int64_t z = 0; z < self->extent[2]; z++)
        for (int64_t y = 0; y < self->extent[1]; y++, entries += self->extent[0]) {
            const int64_t first = z * block->in_plane + y * block->in_row + left;
            const u32 place = place_at(self, 0, y, z),
                      index = (u32)((z * self->extent[1] + y) * self->extent[0]);
#define LIST(T)                                                                                              \
    for (int64_t x = 0; x < (self->key_size == sizeof(T) ? self->extent[0] : 0); x++)                        \
        entries[x] = (entry){(T)(((const T *)block->in)[first + x] - least), place + (u32)x, index + (u32)x};
            LIST(u16)
            LIST(u32)
            LIST(u64)
        }
}

/* By digits from the lowest. The result is in *entries, and *spare is the other array. */
static void sort(const strip *self, entry **entries, entry **spare) {
    const int64_t count = self->count;
    for (int bit = self->span.low; bit < self->span.high; bit += DIGIT_BITS) {
        entry *from = *entries, *to = *spare;
        u32 starts[DIGITS + 1] = {0};
        for (int64_t i = 0; i < count; i++)
            starts[(from[i].key >> bit) % DIGITS + 1]++;
        for (int digit = 1; digit < DIGITS; digit++)
            starts[digit] += starts[digit - 1];
        for (int64_t i = 0; i < count; i++)
            to[starts[(from[i].key >> bit) % DIGITS]++] = from[i];
        *entries = to;
        *spare = from;
    }
}

MV_INLINE int is_within(u32 place, u32 first, u32 last, u32 signs) {
    return !(((place - first) | (last - place)) & signs);
}

/* Of the places from `next` on that lie between two corners, finds the one that has so many before it. */
MV_INLINE const u32 *find_within(const u32 *next, int before, u32 first, u32 last, u32 signs) {
    for (;; next += CHUNK) {
        int count = 0;
        for (int i = 0; i < CHUNK; i++)
            count += is_within(next[i], first, last, signs);
        if (count > before)
            break;
        before -= count;
    }
    while ((before -= is_within(*next, first, last, signs)) >= 0)
        next++;
    return next;
}

static void run_strip(const strip *self, const mv_block *block, int64_t left, void *histograms) {
    const int64_t *radius = self->median->radius, *extent = self->extent, nx = extent[0] - 2 * radius[0];
    entry *entries = block->scratch, *spare = entries + self->count + CHUNK;
    list_entries(self, entries, block, left);
    sort(self, &entries, &spare);
    u32 *places = (u32 *)spare;
    u16 *ties = (u16 *)(places + self->count + CHUNK);
    u8 *bins = (u8 *)(ties + self->count), *found = bins + self->count;
    for (int64_t i = 0; i < self->count; i++) {
        places[i] = entries[i].place;
        bins[entries[i].index] = (u8)(i >> self->shift);
    }
    memset(places + self->count, 0, CHUNK * sizeof *places);
    const mv_block binned = {.in = bins,
                             .out = found,
                             .in_row = extent[0],
                             .in_plane = extent[0] * extent[1],
                             .out_row = nx,
                             .out_plane = nx * block->filled_ny,
                             .nz = block->nz,
                             .filled_nx = nx,
                             .filled_ny = block->filled_ny,
                             .scratch = histograms,
                             .context = block->context,
                             .abandoned = block->abandoned};
    MV_SIMD(mv_median_by_histograms)(self->median, &binned, sizeof *bins, (mv_key_span){0, 0, 8}, ties);
    const u32 diagonal = place_at(self, 2 * radius[0], 2 * radius[1], 2 * radius[2]);
    for (int64_t z = 0; z < block->nz; z++)
        for (int64_t y = 0; y < block->filled_ny && !mv_block_cancelled(block); y++) {
            char *out = (char *)block->out +
                        (size_t)(z * block->out_plane + y * block->out_row + left) * self->key_size;
            const u32 *medians[STRIP];
            for (int64_t x = 0; x < nx; x++) {
                const u32 corner = place_at(self, x, y, z),
                          *run = places + ((int64_t)*found++ << self->shift);
                medians[x] = find_within(run, *ties++, corner, corner + diagonal, self->signs);
            }
            /* In a loop of their own, these cache misses overlap. Every supported processor is little-endian.
             */
            for (int64_t x = 0; x < nx; x++, out += self->key_size)
                mv_copy_element(out, &(u64){self->span.least + entries[medians[x] - places].key},
                                self->key_size);
        }
}

void MV_SIMD(mv_median_by_ranks)(const mv_task *task, const mv_block *block, mv_key_span span,
                                 void *histograms) {
    for (int64_t left = 0; left < block->filled_nx && !mv_block_cancelled(block); left += STRIP) {
        strip self = strip_for(task, (int64_t[]){block->filled_nx - left, block->filled_ny, block->nz});
        self.span = span;
        run_strip(&self, block, left, histograms);
    }
}
