/* Masks as bits, lowest first. A voxel is set unless it is zero or NaN, which counts as zero throughout. */
#ifndef MV_OPS_BITS_H
#define MV_OPS_BITS_H

#include "core/simd.h"
#include "engine/op.h"

/* Each row starts a new word, of 64 bits on the CPU and 32 on a device. Bits past a row's end are 0. */
typedef struct mv_bit_rows {
    int64_t pitch; /* words in a row */
    u64 *words;    /* on the CPU: free with mv_free */
    mv_mem *mem;   /* on a device: scratch memory */
} mv_bit_rows;

/* The voxels that a mask is read from, and the point-wise steps that they pass through. */
typedef struct mv_mask {
    const mv_volume *volume;
    const mv_voxel_maps *maps; /* `before` applies; NULL for none */
} mv_mask;

static inline mv_mask mv_mask_of(const mv_task *task) {
    return (mv_mask){&task->in, task->maps.before.count ? &task->maps : NULL};
}

/* With `inverted`, the zero voxels are the ones that are set. */
mivox_status mv_pack_rows(const mivox_context *context, mv_mask mask, bool inverted, mv_bit_rows *rows);
mv_bit_rows mv_pack_rows_on_device(mv_scope *scope, mv_mask mask, bool inverted);
/* Those rows, with `pitch` words in each. */
mv_mem *mv_pack_at_pitch(mv_scope *scope, mv_mask mask, bool inverted, int64_t pitch);
/* The volume's bits with no gaps between rows, in scratch memory. */
mv_mem *mv_pack_flat_on_device(mv_scope *scope, mv_mask mask);

/* For a stage's `scratch`: the bytes a voxel of one 32-bit word for each word of the rows. */
static inline double mv_bit_rows_cost(const mivox_geometry *geometry) {
    return 4.0 * (double)mv_ceil_div(geometry->size[0], 32) / (double)geometry->size[0];
}

/* The grid of a kernel that calls `unpack_bits`, of unpack_bits.inc. */
static inline mv_grid mv_grid_unpack(const mv_volume *volume) {
    return mv_grid_1d(mv_ceil_div(mv_voxel_count(volume), 16), 256);
}

/* The grid of a kernel that calls `replace`, of replace.inc. */
static inline mv_grid mv_grid_replace(const mv_volume *volume) {
    return mv_grid_1d(mv_ceil_div(mv_voxel_count(volume), mivox_type_size(volume->type) == 1 ? 16 : 8), 256);
}

/* Replaces 32-bit counts with the sum of those before each. */
void mv_scan_on_device(mv_scope *scope, mv_mem *counts, int64_t length);
/* The same in any scope. */
void mv_scan(mv_scope *scope, mv_array counts, int64_t length);

/* Sets flags[i] to 1 where the voxel is zero, and to 0 elsewhere. */
MV_SIMD_DECLARE(void, mv_flag_zeros, (u8 * flags, mivox_type type, const void *voxels, int64_t count));
/* Copies voxels of `size` bytes, but writes `value` where the flag is 1. */
MV_SIMD_DECLARE(void, mv_replace_flagged,
                (void *to, const void *from, size_t size, const u8 *flags, const void *value, int64_t count));
MV_SIMD_DECLARE(void, mv_pack_row,
                (u64 * words, mivox_type type, const void *voxels, int64_t count, bool inverted));

#endif
