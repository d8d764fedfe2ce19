#include "ops/common/blocks.h"

#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"

/* A block's outputs, which with its inputs should fit the second-level cache. */
enum { BLOCK_BYTES = 160 * 1024, LINE_BYTES = 64 };
/* Blocks of a costly filter are made smaller, so that it can be cancelled soon. */
#define LONGEST_BLOCK_NS 5e7

typedef struct blocks {
    const mv_task *task;
    const mv_block_filter *filter;
    int64_t size[3], count[3];
    int64_t lead; /* elements before the first output's own voxel in a row */
    mv_block strides;
    size_t in_bytes, worker_bytes;
    char *memory;
} blocks;

static inline void copy_element(void *to, const void *from, size_t size) {
    switch (size) {
    case 1:
        memcpy(to, from, 1);
        break;
    case 2:
        memcpy(to, from, 2);
        break;
    case 4:
        memcpy(to, from, 4);
        break;
    default:
        memcpy(to, from, 8);
    }
}

void mv_fill_elements(void *elements, const void *value, size_t size, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        copy_element((char *)elements + (size_t)i * size, value, size);
}

/* Fills a row with the elements from x = `first` to `end`, which may lie outside the image. */
static void load_row(const blocks *all, char *row, const char *voxels, int64_t first, int64_t end) {
    const mv_block_filter *filter = all->filter;
    const mv_volume *in = &all->task->in;
    const size_t size = filter->element_size, voxel_size = mivox_type_size(in->type);
    const int64_t from = mv_max(first, 0), to = mv_min(end, in->nx);
    filter->load(all->task, row + (size_t)(from - first) * size, voxels + (size_t)from * voxel_size,
                 to - from);
    for (int64_t x = first < from ? first : to; x < end; x = x + 1 == from ? to : x + 1) {
        const int64_t source = mv_border_index((int)x, (int)in->nx, filter->border);
        char *element = row + (size_t)(x - first) * size;
        if (source < 0)
            copy_element(element, filter->outside, size);
        else if (source >= from && source < to)
            copy_element(element, row + (size_t)(source - first) * size, size);
        else
            filter->load(all->task, element, voxels + (size_t)source * voxel_size, 1);
    }
}

/* A block's planes are too short for the processor to learn the pattern before it changes. */
static void prefetch(const char *first, size_t bytes) {
    for (size_t i = 0; i < bytes; i += LINE_BYTES)
        __builtin_prefetch(first + i);
}

static void load_block(const blocks *all, char *corner, const int64_t start[3], const int64_t size[3]) {
    const mv_block_filter *filter = all->filter;
    const mv_volume *in = &all->task->in;
    const int64_t *before = filter->before, *after = filter->after;
    const size_t voxel_size = mivox_type_size(in->type);
    const int64_t first = start[0] - before[0], end = start[0] + size[0] + after[0];
    for (int64_t k = 0; k < before[2] + size[2] + after[2]; k++) {
        const int z =
            mv_border_index((int)(start[2] + all->task->shift - before[2] + k), (int)in->nz, filter->border);
        for (int64_t j = 0; j < before[1] + size[1] + after[1]; j++) {
            const int y = mv_border_index((int)(start[1] - before[1] + j), (int)in->ny, filter->border);
            char *row =
                corner + (size_t)(k * all->strides.in_plane + j * all->strides.in_row) * filter->element_size;
            if (y >= 0 && z >= 0 && z + 1 < in->nz)
                prefetch((char *)mv_row(in, y, z + 1) + (size_t)start[0] * voxel_size,
                         (size_t)size[0] * voxel_size);
            if (y < 0 || z < 0)
                mv_fill_elements(row, filter->outside, filter->element_size, end - first);
            else
                load_row(all, row, mv_row(in, y, z), first, end);
        }
    }
}

static void store_block(const blocks *all, const mv_block *block, const int64_t start[3],
                        const int64_t size[3]) {
    const mv_volume *out = &all->task->out;
    const size_t voxel_size = mivox_type_size(out->type), element = all->filter->element_size;
    const size_t row_bytes = (size_t)out->nx * voxel_size, plane_bytes = (size_t)out->ny * row_bytes;
    for (int64_t z = 0; z < size[2]; z++) {
        char *voxels = (char *)mv_row(out, start[1], start[2] + z) + (size_t)start[0] * voxel_size;
        const char *elements = (char *)block->out + (size_t)(z * block->out_plane) * element;
        for (int64_t y = 0; y < size[1];
             y++, voxels += row_bytes, elements += (size_t)block->out_row * element) {
            if (z + 1 < size[2])
                prefetch(voxels + plane_bytes, (size_t)size[0] * voxel_size);
            all->filter->store(all->task, voxels, elements, size[0]);
        }
    }
}

static mivox_status run_block(void *shared, int64_t index, int worker) {
    const blocks *all = shared;
    const mv_block_filter *filter = all->filter;
    const mv_volume *out = &all->task->out;
    const size_t element = filter->element_size;
    const int64_t extent[3] = {out->nx, out->ny, out->nz};
    int64_t start[3], size[3];
    for (int axis = 0; axis < 3; axis++) {
        start[axis] = index % all->count[axis] * all->size[axis];
        size[axis] = mv_min(all->size[axis], extent[axis] - start[axis]);
        index /= all->count[axis];
    }
    char *memory = all->memory + (size_t)worker * all->worker_bytes;
    char *corner = memory + (size_t)(all->lead - filter->before[0]) * element;
    load_block(all, corner, start, size);

    mv_block block = all->strides;
    block.in = corner;
    block.out = memory + all->in_bytes;
    block.nx = mv_round_up(size[0], MV_BLOCK_ROW_BYTES / (int64_t)element);
    block.ny = mv_round_up(size[1], MV_BLOCK_ROWS);
    block.nz = size[2];
    block.filled_nx = size[0];
    block.filled_ny = size[1];
    block.scratch = memory + all->worker_bytes - filter->scratch_bytes;
    filter->compute(all->task, &block);
    store_block(all, &block, start, size);
    return MIVOX_OK;
}

/* Equal parts of at most about `most`, each a multiple of `unit`. */
static int64_t even_share(int64_t extent, int64_t most, int64_t unit) {
    return mv_round_up(mv_ceil_div(extent, mv_ceil_div(extent, mv_max(most, 1))), unit);
}

static void choose_size(blocks *all) {
    const mv_task *task = all->task;
    const int64_t element = (int64_t)all->filter->element_size, unit = MV_BLOCK_ROW_BYTES / element;
    const int64_t shared_out = mv_voxel_count(&task->out) / (4 * (int64_t)task->context->threads);
    const int64_t voxels = mv_min(mv_min(BLOCK_BYTES / element, mv_max(shared_out, 4096)),
                                  (int64_t)(LONGEST_BLOCK_NS / task->stage->cost));
    int64_t *size = all->size;
    size[0] =
        even_share(task->out.nx, mv_min(MV_LONGEST_BLOCK_ROW_BYTES / element, voxels / MV_BLOCK_ROWS), unit);
    size[2] = even_share(task->out.nz, mv_min(all->filter->most_planes, voxels / size[0] / 8), 1);
    size[1] =
        even_share(task->out.ny, mv_max(voxels / size[0] / size[2], all->filter->fewest_rows), MV_BLOCK_ROWS);
    all->count[0] = mv_ceil_div(task->out.nx, size[0]);
    all->count[1] = mv_ceil_div(task->out.ny, size[1]);
    all->count[2] = mv_ceil_div(task->out.nz, size[2]);
}

mivox_status mv_for_blocks(const mv_task *task, const mv_block_filter *filter) {
    blocks all = {.task = task, .filter = filter};
    choose_size(&all);
    const int64_t *before = filter->before, *after = filter->after, *size = all.size;
    const int64_t line = LINE_BYTES / (int64_t)filter->element_size;
    /* Planes an odd number of cache lines apart do not compete for the same cache sets. */
    all.lead = mv_round_up(before[0], line);
    all.strides.in_row = all.lead + size[0] + mv_round_up(after[0], line);
    all.strides.in_plane = all.strides.in_row * (before[1] + size[1] + after[1]) | line;
    all.strides.out_row = size[0];
    all.strides.out_plane = size[0] * size[1] | line;
    /* One plane more, for filters that make two at a time. */
    all.in_bytes =
        (size_t)(all.strides.in_plane * (before[2] + size[2] + after[2] + 1)) * filter->element_size;
    all.worker_bytes = all.in_bytes + (size_t)(all.strides.out_plane * (size[2] + 1)) * filter->element_size +
                       (size_t)mv_round_up((int64_t)filter->scratch_bytes, LINE_BYTES);
    const int64_t count = all.count[0] * all.count[1] * all.count[2];
    const size_t bytes = all.worker_bytes * (size_t)mv_min(task->context->threads, count);
    all.memory = mv_alloc(bytes);
    if (!all.memory)
        return MIVOX_ERROR_MEMORY;
    /* The padding is computed too, and stale bytes there could be slow denormal floats. */
    if (filter->scratch_bytes || size[0] * all.count[0] != task->out.nx ||
        size[1] * all.count[1] != task->out.ny)
        memset(all.memory, 0, bytes);
    const mivox_status status = mv_parallel(task->context, count, run_block, &all);
    mv_free(all.memory);
    return status;
}
