#include "ops/common/bits/bits.h"

#include "core/memory.h"
#include "ops/common/maps/maps.h"
#include "ops/common/workers.h"

MV_KERNEL_FILE(flat_bits);
MV_KERNEL_FILE(mapped_bits);
MV_KERNEL_FILE(bit_rows);

enum { SCAN_GROUP = 1024 };

typedef struct packing {
    mv_mask mask;
    const mv_bit_rows *rows;
    bool inverted;
} packing;

static void pack_range(const void *shared, int64_t first, int64_t end, void *mapped) {
    const packing *job = shared;
    const mv_volume *volume = job->mask.volume;
    const mv_voxel_map *map = job->mask.maps ? &job->mask.maps->before : NULL;
    __typeof__(mv_pack_row_base) *pack = MV_SIMD_PICK(mv_pack_row);
    for (int64_t row = first; row < end; row++) {
        if (map)
            MV_SIMD_PICK(mv_map_voxels)(map, mapped, mv_row(volume, row, 0), volume->nx);
        pack(job->rows->words + row * job->rows->pitch, map ? (mivox_type)map->out_type : volume->type,
             map ? mapped : mv_row(volume, row, 0), volume->nx, job->inverted);
    }
}

mivox_status mv_pack_rows(const mivox_context *context, mv_mask mask, bool inverted, mv_bit_rows *rows) {
    const mv_volume *volume = mask.volume;
    const int64_t count = volume->ny * volume->nz;
    *rows = (mv_bit_rows){.pitch = mv_ceil_div(volume->nx, 64)};
    rows->words = mv_alloc((size_t)(count * rows->pitch) * sizeof(u64));
    if (!rows->words)
        return MIVOX_ERROR_MEMORY;
    return mv_for_ranges(context, count, mv_row_grain(volume->nx),
                         mask.maps ? (size_t)volume->nx * sizeof(f32) : 0, pack_range,
                         &(packing){mask, rows, inverted});
}

mv_mem *mv_pack_flat_on_device(mv_scope *scope, mv_mask mask) {
    const mv_volume *volume = mask.volume;
    /* One word more than the voxels need, for readers that join two. */
    const int64_t count = mv_voxel_count(volume), words = mv_ceil_div(count, 32) + 1;
    mv_mem *flat = mv_scope_alloc(scope, (size_t)words * 4).mem;
    if (mask.maps) {
        mv_launch(mv_kernel_get(scope, &mv_kernels_mapped_bits, "pack_mapped", "IN=%s",
                                mivox_type_name(volume->type)),
                  mv_grid_1d(2 * words, 256), MV_MEM(volume->mem), MV_MEM(flat), MV_I64(count),
                  MV_I64(2 * words), MV_VALUE(*mask.maps));
        return flat;
    }
    const mv_kernel kernel = mv_kernel_get(scope, &mv_kernels_flat_bits, "pack_flat", "WORD=u%d",
                                           8 * (int)mivox_type_size(volume->type));
    mv_launch(kernel, mv_grid_1d(2 * words, 256), MV_MEM(volume->mem), MV_MEM(flat), MV_I64(count),
              MV_I64(2 * words), MV_I32(mv_type_is_float(volume->type)));
    return flat;
}

mv_mem *mv_pack_at_pitch(mv_scope *scope, mv_mask mask, bool inverted, int64_t pitch) {
    const mv_volume *volume = mask.volume;
    mv_mem *flat = mv_pack_flat_on_device(scope, mask);
    if (volume->nx == 32 * pitch && !inverted)
        return flat;
    const int64_t words = pitch * volume->ny * volume->nz;
    mv_mem *rows = mv_scope_alloc(scope, (size_t)words * 4).mem;
    mv_launch(mv_kernel_get(scope, &mv_kernels_bit_rows, "split_rows", NULL), mv_grid_1d(words, 256),
              MV_MEM(flat), MV_MEM(rows), MV_U32(words), MV_U32(pitch), MV_I32(volume->nx),
              MV_U32(inverted ? UINT32_MAX : 0));
    return rows;
}

mv_bit_rows mv_pack_rows_on_device(mv_scope *scope, mv_mask mask, bool inverted) {
    const int64_t pitch = mv_ceil_div(mask.volume->nx, 32);
    return (mv_bit_rows){.pitch = pitch, .mem = mv_pack_at_pitch(scope, mask, inverted, pitch)};
}

void mv_scan_on_device(mv_scope *scope, mv_mem *counts, int64_t length) {
    const int64_t groups = mv_ceil_div(length, SCAN_GROUP);
    const int mark = mv_scope_mark(scope);
    mv_mem *totals = mv_scope_alloc(scope, (size_t)groups * 4).mem;
    const mv_grid grid = {{groups, 1, 1}, {256, 1, 1}};
    mv_launch(mv_kernel_get(scope, &mv_kernels_bit_rows, "scan_groups", NULL), grid, MV_MEM(counts),
              MV_MEM(totals), MV_I64(length));
    if (groups > 1) {
        /* Each group sums the totals before it, unless there are so many that a second scan pays. */
        const bool scanned = groups > 4 * SCAN_GROUP;
        if (scanned)
            mv_scan_on_device(scope, totals, groups);
        mv_launch(mv_kernel_get(scope, &mv_kernels_bit_rows, "add_totals", NULL), grid, MV_MEM(counts),
                  MV_MEM(totals), MV_I64(length), MV_I32(scanned));
    }
    mv_scope_rewind(scope, mark);
}

void mv_scan(mv_scope *scope, mv_array counts, int64_t length) {
    if (scope->device) {
        mv_scan_on_device(scope, counts.mem, length);
        return;
    }
    u32 *items = counts.host, total = 0;
    for (int64_t i = 0; i < length && !scope->failure; i++) {
        const u32 count = items[i];
        items[i] = total;
        total += count;
    }
}
