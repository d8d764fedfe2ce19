#include "ops/common/blocks/blocks.h"

#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/system.h"
#include "core/text.h"

/* A block's outputs, which with its inputs should fit the second-level cache. */
enum { BLOCK_BYTES = 160 * 1024, LINE_BYTES = MV_LINE_BYTES };
/* Blocks of a costly filter are made smaller, so that it can be cancelled soon. */
#define LONGEST_BLOCK_NS 5e7
#define MOST_WORKER_BYTES (1024 * MV_MIB)

typedef struct blocks {
    const mv_task *task;
    const mv_block_filter *filter;
    int64_t size[3], count[3];
    int64_t run;  /* blocks that a thread takes together, one behind the other along z */
    int64_t lead; /* elements before the first output's own voxel in a row */
    mv_block strides;
    size_t in_voxel, out_voxel, in_bytes, out_bytes, worker_bytes;
    char *memory;
    bool zeroes_memory;
    atomic_bool abandoned;
    int64_t runs;
    _Alignas(LINE_BYTES) atomic_int_fast64_t next_run;
} blocks;

void mv_fill_elements(void *elements, const void *value, size_t size, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        mv_copy_element((char *)elements + (size_t)i * size, value, size);
}

static inline void load_run(const blocks *all, char *elements, const char *voxels, int64_t count) {
    if (all->filter->load)
        all->filter->load(all->task, elements, voxels, count);
    else
        memcpy(elements, voxels, (size_t)count * all->in_voxel);
}

/* Fills a row with the elements from x = `first` to `end`, which may lie outside the image. */
static void load_row(const blocks *all, char *row, const char *voxels, int64_t first, int64_t end) {
    const mv_block_filter *filter = all->filter;
    const int64_t nx = all->task->in.nx, from = mv_max(first, 0), to = mv_min(end, nx);
    const size_t size = filter->element_size;
    load_run(all, row + (size_t)(from - first) * size, voxels + (size_t)from * all->in_voxel, to - from);
    for (int64_t x = first < from ? first : to; x < end; x = x + 1 == from ? to : x + 1) {
        const int64_t source = mv_border_index((int)x, (int)nx, filter->border);
        char *element = row + (size_t)(x - first) * size;
        if (source < 0)
            mv_copy_element(element, filter->outside, size);
        else if (source >= from && source < to)
            mv_copy_element(element, row + (size_t)(source - first) * size, size);
        else
            load_run(all, element, voxels + (size_t)source * all->in_voxel, 1);
    }
}

/* A block's planes are too short for the processor to learn the pattern before it changes. */
static void prefetch(const char *first, size_t bytes) {
    for (size_t i = 0; i < bytes; i += LINE_BYTES)
        __builtin_prefetch(first + i);
}

/* Whether the filter itself fetches the next plane, which needs the block's rows to be one run of memory. */
static bool looks_ahead(const blocks *all) {
    return all->filter->by_planes && all->count[0] == 1;
}

/* Loads the block's part of the input's plane `index`, which may lie outside the image. */
static void load_plane(const blocks *all, char *row, const int64_t start[3], const int64_t size[3],
                       int64_t index) {
    const mv_block_filter *filter = all->filter;
    const mv_volume *in = &all->task->in;
    const int64_t first = start[0] - filter->before[0], end = start[0] + size[0] + filter->after[0];
    const int z = mv_border_index((int)index, (int)in->nz, filter->border);
    const size_t row_bytes = (size_t)in->nx * all->in_voxel, plane_bytes = (size_t)in->ny * row_bytes;
    const bool prefetches = z + 1 < in->nz && !looks_ahead(all);
    for (int64_t j = start[1] - filter->before[1]; j < start[1] + size[1] + filter->after[1];
         j++, row += (size_t)all->strides.in_row * filter->element_size) {
        const int y = mv_border_index((int)j, (int)in->ny, filter->border);
        if (y < 0 || z < 0) {
            mv_fill_elements(row, filter->outside, filter->element_size, end - first);
            continue;
        }
        const char *voxels = (char *)in->voxels + (size_t)z * plane_bytes + (size_t)y * row_bytes;
        if (prefetches)
            prefetch(voxels + plane_bytes + (size_t)start[0] * all->in_voxel,
                     (size_t)size[0] * all->in_voxel);
        load_row(all, row, voxels, first, end);
    }
}

/* `voxels` is where the block's first output belongs. */
static void store_block(const blocks *all, const mv_block *block, char *voxels) {
    const mv_volume *out = &all->task->out;
    const size_t element = all->filter->element_size, bytes = (size_t)block->filled_nx * all->out_voxel;
    const size_t row_bytes = (size_t)out->nx * all->out_voxel, plane_bytes = (size_t)out->ny * row_bytes;
    for (int64_t z = 0; z < block->nz; z++)
        for (int64_t y = 0; y < block->filled_ny; y++) {
            char *to = voxels + (size_t)z * plane_bytes + (size_t)y * row_bytes;
            const char *from =
                (char *)block->out + (size_t)(z * block->out_plane + y * block->out_row) * element;
            if (z + 1 < block->nz)
                prefetch(to + plane_bytes, bytes);
            if (all->filter->store)
                all->filter->store(all->task, to, from, block->filled_nx);
            else
                memcpy(to, from, bytes);
        }
}

/* The image has no padding, so the last columns and rows are made in parts that overlap those before. */
static void compute_in_place(const blocks *all, const mv_block *block, char *voxels) {
    const int64_t element = (int64_t)all->filter->element_size, unit = MV_BLOCK_ROW_BYTES / element;
    mv_block part = *block;
    part.out_row = all->task->out.nx;
    for (int64_t y = 0; y < block->filled_ny; y += part.ny) {
        y = mv_min(y, block->filled_ny - MV_BLOCK_ROWS);
        part.ny = part.filled_ny = (block->filled_ny - y) & -MV_BLOCK_ROWS;
        for (int64_t x = 0; x < block->filled_nx; x += part.nx) {
            x = mv_min(x, block->filled_nx - unit);
            part.nx = part.filled_nx = (block->filled_nx - x) & -unit;
            part.in = (const char *)block->in + (y * block->in_row + x) * element;
            part.out = voxels + (y * part.out_row + x) * element;
            all->filter->compute(all->task, &part);
        }
    }
}

static void run_block(const blocks *all, char *memory, const int64_t start[3], const int64_t size[3]) {
    const mv_block_filter *filter = all->filter;
    const mv_task *task = all->task;
    const int64_t element = (int64_t)filter->element_size, halo = filter->before[2] + filter->after[2];
    const int64_t first_plane = start[2] + task->shift - filter->before[2];
    char *corner = memory + (all->lead - filter->before[0]) * element;
    mv_lookahead ahead[2] = {0};
    mv_block block = all->strides;
    block.out = memory + all->in_bytes;
    block.nx = mv_round_up(size[0], MV_BLOCK_ROW_BYTES / element);
    block.ny = mv_round_up(size[1], MV_BLOCK_ROWS);
    block.nz = filter->by_planes ? 1 : size[2];
    block.filled_nx = size[0];
    block.filled_ny = size[1];
    block.scratch = memory + all->in_bytes + all->out_bytes;
    block.ahead = ahead;
    const bool in_place = filter->by_planes && !filter->store && size[0] * element >= MV_BLOCK_ROW_BYTES &&
                          size[1] >= MV_BLOCK_ROWS;
    for (int64_t z = 0, loaded = 0; z < size[2]; z += block.nz) {
        for (; loaded < z + block.nz + halo; loaded++) {
            if (mv_block_cancelled(&block))
                return;
            load_plane(all, corner + loaded * block.in_plane * element, start, size, first_plane + loaded);
        }
        if (looks_ahead(all)) {
            const int64_t lines = block.nx * block.ny * element / LINE_BYTES, end = start[1] + size[1];
            ahead[0] = mv_rows_ahead(&task->in, start[1] - filter->before[1], end + filter->after[1],
                                     first_plane + loaded, lines);
            ahead[1] = mv_rows_ahead(&task->out, start[1], end, start[2] + z + 1, lines);
        }
        char *voxels = (char *)mv_row(&task->out, start[1], start[2] + z) + (size_t)start[0] * all->out_voxel;
        block.in = corner + z * block.in_plane * element;
        if (in_place) {
            compute_in_place(all, &block, voxels);
        } else {
            filter->compute(task, &block);
            store_block(all, &block, voxels);
        }
    }
}

static mivox_status run_blocks(const blocks *all, int64_t item, int worker) {
    const mv_volume *out = &all->task->out;
    const int64_t extent[3] = {out->nx, out->ny, out->nz}, *count = all->count;
    int64_t index[3] = {item % count[0], item / count[0] % count[1], item / count[0] / count[1] * all->run};
    for (const int64_t end = mv_min(index[2] + all->run, count[2]); index[2] < end; index[2]++) {
        int64_t start[3], size[3];
        for (int axis = 0; axis < 3; axis++) {
            start[axis] = index[axis] * all->size[axis];
            size[axis] = mv_min(all->size[axis], extent[axis] - start[axis]);
        }
        run_block(all, all->memory + (size_t)worker * all->worker_bytes, start, size);
        if (all->abandoned)
            return mv_fail(MIVOX_CANCELLED, "cancelled");
    }
    return MIVOX_OK;
}

/* There is an item for each share of the memory, which may be fewer than the threads. */
static mivox_status take_runs(void *shared, int64_t item, int worker) {
    (void)item;
    blocks *all = shared;
    for (size_t done = 0; all->zeroes_memory && all->next_run < all->runs && done < all->worker_bytes;
         done += MV_MIB) {
        MV_TRY(mv_check_cancelled(all->task->context));
        memset(all->memory + (size_t)worker * all->worker_bytes + done, 0,
               (size_t)mv_min(MV_MIB, (int64_t)(all->worker_bytes - done)));
    }
    for (int64_t run = all->next_run++; run < all->runs; run = all->next_run++)
        MV_TRY(run_blocks(all, run, worker));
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
    const int64_t row_unit = mv_round_up(mv_max(all->filter->row_multiple, 1), MV_BLOCK_ROWS);
    int64_t *size = all->size;
    size[0] =
        even_share(task->out.nx, mv_min(MV_LONGEST_BLOCK_ROW_BYTES / element, voxels / MV_BLOCK_ROWS), unit);
    size[2] = even_share(task->out.nz, mv_min(all->filter->most_planes, voxels / size[0] / 8), 1);
    const int64_t rows =
        mv_min(voxels / size[0] / size[2], all->filter->by_planes ? MV_MOST_ROWS_BY_PLANES : voxels);
    size[1] = even_share(task->out.ny, mv_max(rows, row_unit), row_unit);
    size[1] = mv_min(size[1], mv_round_up(task->out.ny, MV_BLOCK_ROWS));
    all->count[0] = mv_ceil_div(task->out.nx, size[0]);
    all->count[1] = mv_ceil_div(task->out.ny, size[1]);
    all->count[2] = mv_ceil_div(task->out.nz, size[2]);
    const int64_t count = all->count[0] * all->count[1] * all->count[2];
    all->run = all->filter->by_planes
                   ? mv_clamp(count / (16 * (int64_t)task->context->threads), 1, all->count[2])
                   : 1;
}

mivox_status mv_for_blocks(const mv_task *task, const mv_block_filter *filter) {
    blocks all = {.task = task,
                  .filter = filter,
                  .in_voxel = mivox_type_size(task->in.type),
                  .out_voxel = mivox_type_size(task->out.type)};

    all.strides.context = task->context;
    all.strides.abandoned = &all.abandoned;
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
    all.out_bytes =
        (size_t)(all.strides.out_plane * (filter->by_planes ? 1 : size[2] + 1)) * filter->element_size;
    const size_t scratch_bytes = filter->scratch_bytes ? filter->scratch_bytes(task, size) : 0;
    all.worker_bytes = all.in_bytes + all.out_bytes + (size_t)mv_round_up((int64_t)scratch_bytes, LINE_BYTES);
    all.runs = all.count[0] * all.count[1] * mv_ceil_div(all.count[2], all.run);
    if (all.worker_bytes > MOST_WORKER_BYTES) {
        char needed[24], most[24];
        return mv_fail(
            MIVOX_ERROR_ARGUMENT,
            "the window needs %s for each thread, beyond the limit of %s: make it smaller along y or z",
            mv_format_bytes(needed, (double)all.worker_bytes), mv_format_bytes(most, MOST_WORKER_BYTES));
    }
    /* Fewer threads work on a large window where memory is short. */
    int64_t workers = mv_min(task->context->threads, all.runs);
    if (all.worker_bytes > 16 * MV_MIB)
        workers = mv_clamp((int64_t)(mv_memory_available() / 4 / all.worker_bytes), 1, workers);
    while (!(all.memory = mv_alloc(all.worker_bytes * (size_t)workers)) && workers > 1)
        workers /= 2;
    if (!all.memory)
        return MIVOX_ERROR_MEMORY;
    /* The padding is computed too, and stale bytes there could be slow denormal floats. */
    all.zeroes_memory =
        scratch_bytes || size[0] * all.count[0] != task->out.nx || size[1] * all.count[1] != task->out.ny;
    const mivox_status status = mv_parallel(task->context, workers, take_runs, &all);
    mv_free(all.memory);
    return status;
}
