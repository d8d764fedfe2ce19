#include <string.h>

#include "core/vector.h"
#include "ops/common/workers.h"
#include "ops/remap/turn.h"

/* Rows a power of two apart evict each other from the cache. So a tile is copied in and out a whole row at a
 * time, and transposed between two buffers, in squares as wide as the narrowest vector. */
enum { TILE = 64, SQUARE_BYTES = 16 };
typedef u8 square_row __attribute__((vector_size(SQUARE_BYTES), may_alias));

typedef struct job {
    const char *in; /* the voxel that becomes the first */
    char *out;
    int64_t size, counts[3], in_steps[3], out_steps[3]; /* the steps are in bytes */
} job;

/* Byte i of two rows whose elements of `size` bytes take turns. */
#define ZIPPED(i, size) ((i) / (size) % 2 * SQUARE_BYTES + (i) / (size) / 2 * (size) + (i) % (size))
#define FOUR(i, size) ZIPPED(i, size), ZIPPED((i) + 1, size), ZIPPED((i) + 2, size), ZIPPED((i) + 3, size)
#define SIXTEEN(i, size) FOUR(i, size), FOUR((i) + 4, size), FOUR((i) + 8, size), FOUR((i) + 12, size)
#ifdef __clang__
#define ZIP(a, b, from, size) __builtin_shufflevector(a, b, SIXTEEN(from, size))
#else
#define ZIP(a, b, from, size) __builtin_shuffle(a, b, (square_row){SIXTEEN(from, size)})
#endif
#define ZIP_ANY(a, b, from, size)                                                                            \
    ((size) == 1   ? ZIP(a, b, from, 1)                                                                      \
     : (size) == 2 ? ZIP(a, b, from, 2)                                                                      \
     : (size) == 4 ? ZIP(a, b, from, 4)                                                                      \
                   : ZIP(a, b, from, 8))

MV_INLINE void transpose_square(char *to, const char *from, int64_t size) {
    const int64_t side = SQUARE_BYTES / size, stride = TILE * size;
    square_row rows[SQUARE_BYTES], zipped[SQUARE_BYTES];
    MV_UNROLL
    for (int64_t i = 0; i < side; i++)
        rows[i] = MV_AT(const square_row, from + i * stride);
    MV_UNROLL
    for (int64_t round = 1; round < side; round *= 2) {
        MV_UNROLL
        for (int64_t i = 0; i < side / 2; i++) {
            zipped[2 * i] = ZIP_ANY(rows[i], rows[i + side / 2], 0, size);
            zipped[2 * i + 1] = ZIP_ANY(rows[i], rows[i + side / 2], SQUARE_BYTES, size);
        }
        MV_UNROLL
        for (int64_t i = 0; i < side; i++)
            rows[i] = zipped[i];
    }
    MV_UNROLL
    for (int64_t i = 0; i < side; i++)
        MV_AT(square_row, to + i * stride) = rows[i];
}

/* A whole row of a tile has a constant length, and needs no call. */
MV_INLINE void copy_row(char *to, const char *from, int64_t count, int64_t size) {
    if (count == TILE) {
        MV_UNROLL
        for (int64_t i = 0; i < TILE * size; i += MV_VECTOR_BYTES)
            MV_AT(vu8, to + i) = MV_AT(vu8, from + i);
    } else {
        memcpy(to, from, (size_t)(count * size));
    }
}

MV_INLINE void transpose_band(const job *all, int64_t top, int64_t plane, char *scratch, int64_t size) {
    const int64_t height = mv_min(TILE, all->counts[1] - top), side = SQUARE_BYTES / size,
                  stride = TILE * size;
    /* The input's rows are read forwards, so a flipped axis has the output's written from the last. */
    const int64_t lowest = all->in_steps[1] > 0 ? top : top + height - 1, in_step = all->in_steps[0];
    const int64_t out_step = all->in_steps[1] > 0 ? all->out_steps[1] : -all->out_steps[1];
    const char *in = all->in + lowest * all->in_steps[1] + plane * all->in_steps[2];
    char *out = all->out + lowest * all->out_steps[1] + plane * all->out_steps[2];
    char *loaded = scratch, *turned = scratch + TILE * stride;
    for (int64_t left = 0; left < all->counts[0]; left += TILE) {
        const int64_t width = mv_min(TILE, all->counts[0] - left);
        for (int64_t x = 0; x < width; x++)
            copy_row(loaded + x * stride, in + (left + x) * in_step, height, size);
        for (int64_t y = 0; y < height; y += side)
            for (int64_t x = 0; x < width; x += side)
                transpose_square(turned + y * stride + x * size, loaded + x * stride + y * size, size);
        for (int64_t y = 0; y < height; y++)
            copy_row(out + y * out_step + left * size, turned + y * stride, width, size);
    }
}

static void transpose_bands(const void *shared, int64_t first, int64_t end, void *scratch) {
    const job *all = shared;
    const int64_t bands = mv_ceil_div(all->counts[1], TILE);
    for (int64_t item = first; item < end; item++) {
        const int64_t top = item % bands * TILE, plane = item / bands;
        if (all->size == 1)
            transpose_band(all, top, plane, scratch, 1);
        else if (all->size == 2)
            transpose_band(all, top, plane, scratch, 2);
        else if (all->size == 4)
            transpose_band(all, top, plane, scratch, 4);
        else
            transpose_band(all, top, plane, scratch, 8);
    }
}

static void reverse_rows(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const job all = *(const job *)shared;
    for (int64_t row = first; row < end; row++) {
        const int64_t y = row % all.counts[1], z = row / all.counts[1];
        const void *from = all.in + y * all.in_steps[1] + z * all.in_steps[2];
        void *to = all.out + y * all.out_steps[1] + z * all.out_steps[2];
#define REVERSE(T)                                                                                           \
    for (int64_t x = 0; x < (all.size == sizeof(T) ? all.counts[0] : 0); x++)                                \
        ((T *)to)[x] = ((const T *)from)[-x];
        REVERSE(u8)
        REVERSE(u16)
        REVERSE(u32)
        REVERSE(u64)
    }
}

mivox_status MV_SIMD(mv_turn_voxels)(const mivox_context *context, const mv_volume *in, const mv_volume *out,
                                     const mv_remap_axis axes[3]) {
    job all = {.in = in->voxels, .out = out->voxels, .size = (int64_t)mivox_type_size(in->type)};
    for (int i = 0; i < 3; i++) {
        all.in += axes[i].start * axes[i].in_stride * all.size;
        all.counts[i] = axes[i].out_size;
        all.in_steps[i] = axes[i].step * axes[i].in_stride * all.size;
        all.out_steps[i] = axes[i].out_stride * all.size;
    }
    if (all.in_steps[0] == -all.size)
        return mv_for_ranges(context, all.counts[1] * all.counts[2], mv_row_grain(out->nx), 0, reverse_rows,
                             &all);
    return mv_for_ranges(context, mv_ceil_div(all.counts[1], TILE) * all.counts[2],
                         4 * mv_row_grain(TILE * out->nx), (size_t)(all.size * 2 * TILE * TILE),
                         transpose_bands, &all);
}
