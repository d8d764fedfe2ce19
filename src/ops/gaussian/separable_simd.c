/* A thread takes a band of rows through many planes. Each plane is smoothed along y and x into a ring
 * that stays in cache, and the ring is smoothed along z into the output. */
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "ops/common/blocks/blocks.h"
#include "ops/common/blocks/float_vectors.h"
#include "ops/common/convert.h"
#include "ops/common/maps/maps.h"
#include "ops/gaussian/separable.h"

/* GROUP vectors are made together. Beyond LONG_RADIUS a window of whole rows outgrows the first-level cache,
 * so a pass makes MOST_BATCH rows or planes, and the input's rows are copied to a stride that suits it. */
enum { GROUP = 4, MOST_BATCH = 16, LONG_RADIUS = 20, LINE_BYTES = MV_LINE_BYTES };
enum { RING_BYTES = 512 * 1024, LARGEST_RING_BYTES = 4096 * 1024 };

/* Makes `count` rows, a multiple of GROUP, from count + 2 * radius. */
typedef struct across {
    void *const *outs;
    const void *const *rows;
    const void *weights;
    int64_t radius, count, length;
    bool streams;
} across;

typedef struct line_functions {
    void (*across)(const across *pass);
    void (*along)(void *out, const void *in, const void *weights, int64_t radius, int64_t length,
                  mv_lookahead *ahead);
    void (*extend)(void *row, int64_t length, int64_t radius, mv_border border);
} line_functions;

/* Runs `step` for k from 1 to `count`. `turn` is a constant in each copy: k within GROUP, from 1. */
#define FOR_TURNS(count, k, turn, step)                                                                      \
    do {                                                                                                     \
        int64_t done = 0;                                                                                    \
        for (; done + GROUP <= (count); done += GROUP) {                                                     \
            MV_UNROLL                                                                                        \
            for (int turn = 1; turn <= GROUP; turn++) {                                                      \
                const int64_t k = done + turn;                                                               \
                step;                                                                                        \
            }                                                                                                \
        }                                                                                                    \
        MV_UNROLL                                                                                            \
        for (int turn = 1; turn < GROUP; turn++) {                                                           \
            const int64_t k = done + turn;                                                                   \
            if (k > (count))                                                                                 \
                break;                                                                                       \
            step;                                                                                            \
        }                                                                                                    \
    } while (0)

#define REAL f32
#include "ops/gaussian/separable_lines.inc"
#define REAL f64
#include "ops/gaussian/separable_lines.inc"

typedef struct job {
    const mv_task *task;
    const mv_separable *filter;
    const line_functions *lines;
    size_t element;
    int64_t band, bands, depth, ring_planes;
    int64_t batch_rows, batch_planes;
    size_t row_bytes, wide_bytes, lead_bytes, converted_bytes, plane_bytes;
    const void *weights[3]; /* from the centre out */
    const char *outside_row;
    bool streams;
    char *memory;
    size_t converted_rows;
} job;

typedef struct workspace {
    char *ring, *wide, *converted, *results; /* the last holds rows that are not output as they are */
    const void **rows, **planes, **column;
} workspace;

static size_t row_pointers(const job *all) {
    return (size_t)(all->band + 2 * all->filter->radius[1]);
}

static size_t plane_pointers(const job *all) {
    return (size_t)(all->batch_planes + 2 * all->filter->radius[2]);
}

static size_t workspace_bytes(const job *all) {
    const size_t pointers = (row_pointers(all) + 2 * plane_pointers(all)) * sizeof(void *);
    return (size_t)all->ring_planes * all->plane_bytes + (size_t)all->batch_rows * all->wide_bytes +
           all->converted_rows * all->converted_bytes + (size_t)all->batch_planes * all->row_bytes +
           (size_t)mv_round_up((int64_t)pointers, LINE_BYTES);
}

static workspace workspace_of(const job *all, int worker) {
    workspace space = {.ring = all->memory + (size_t)worker * workspace_bytes(all)};
    space.wide = space.ring + (size_t)all->ring_planes * all->plane_bytes;
    space.converted = space.wide + (size_t)all->batch_rows * all->wide_bytes;
    space.results = space.converted + all->converted_rows * all->converted_bytes;
    space.rows = (const void **)(space.results + (size_t)all->batch_planes * all->row_bytes);
    space.planes = space.rows + row_pointers(all);
    space.column = space.planes + plane_pointers(all);
    return space;
}

/* Points space->rows at the rows of plane z from `top` - radius on, in the working type. Gives the same rows
 * of the next plane, to fetch while this one is smoothed along x. */
static mv_lookahead find_rows(const job *all, const workspace *space, int64_t z, int64_t top,
                              int64_t height) {
    const mv_volume *in = &all->task->in;
    const int64_t radius = all->filter->radius[1], in_bytes = in->nx * (int64_t)mivox_type_size(in->type);
    const int64_t first = mv_max(top - radius, 0), end = mv_min(top + height + radius, in->ny);
    const char *voxels = mv_row(in, first, z), *rows = all->converted_rows ? space->converted : voxels;
    const size_t stride = all->converted_rows ? all->converted_bytes : (size_t)in_bytes;
    const int64_t together = stride == (size_t)in->nx * all->element ? end - first : 1;
    for (int64_t y = 0; y < end - first && all->converted_rows; y += together)
        MV_SIMD(mv_load_mapped)
    (all->task, space->converted + (size_t)y * stride, voxels + y * in_bytes, together * in->nx);
    for (int64_t i = 0; i < mv_round_up(height, GROUP) + 2 * radius; i++) {
        const int y = mv_border_index((int)(top - radius + i), (int)in->ny, all->filter->border.rule);
        space->rows[i] = y < first || y >= end ? all->outside_row : rows + (size_t)(y - first) * stride;
    }
    return mv_rows_ahead(in, first, end, z + 1, height * (int64_t)all->row_bytes / GROUP / MV_VECTOR_BYTES);
}

static mivox_status smooth_plane(const job *all, const workspace *space, int64_t z, int64_t top,
                                 int64_t height) {
    const int64_t *radius = all->filter->radius, nx = all->task->in.nx;
    char *plane = space->ring + (size_t)(z % all->ring_planes) * all->plane_bytes;
    void *wide[MOST_BATCH];
    for (int64_t i = 0; i < all->batch_rows; i++)
        wide[i] = space->wide + (size_t)i * all->wide_bytes + all->lead_bytes;
    mv_lookahead ahead = find_rows(all, space, z, top, height);
    for (int64_t y = 0; y < height; y += all->batch_rows) {
        if (radius[0] + radius[1] > LONG_RADIUS) /* one plane can then take seconds */
            MV_TRY(mv_check_cancelled(all->task->context));
        const int64_t count = mv_min(all->batch_rows, height - y);
        all->lines->across(&(across){wide, space->rows + y, all->weights[1], radius[1],
                                     mv_round_up(count, GROUP), nx, false});
        for (int64_t i = 0; i < count; i++)
            all->lines->extend(wide[i], nx, radius[0], all->filter->border);
        for (int64_t i = 0; i < count; i++)
            all->lines->along(plane + (size_t)(y + i) * all->row_bytes, wide[i], all->weights[0], radius[0],
                              nx, &ahead);
    }
    return MIVOX_OK;
}

/* Makes `count` output planes from z on, out of the ring's planes below `ready`. */
static void smooth_depth(const job *all, const workspace *space, int64_t z, int64_t count, int64_t ready,
                         int64_t top, int64_t height) {
    const mv_task *task = all->task;
    const int64_t radius = all->filter->radius[2], made = mv_round_up(count, GROUP), span = made + 2 * radius;
    const bool direct = !task->maps.after.count;
    const size_t out_bytes = (size_t)task->out.nx * mivox_type_size(task->out.type);
    char *const corner = mv_row(&task->out, top, z);
    for (int64_t i = 0; i < span; i++) {
        const int plane =
            mv_border_index((int)(z + task->shift - radius + i), (int)task->in.nz, all->filter->border.rule);
        const bool held = plane >= 0 && plane < ready && i < count + 2 * radius;
        space->planes[i] = held ? space->ring + (size_t)(plane % all->ring_planes) * all->plane_bytes : NULL;
    }
    for (int64_t y = 0; y < height; y++) {
        void *voxels[MOST_BATCH], *outs[MOST_BATCH];
        for (int64_t i = 0; i < span; i++)
            space->column[i] = space->planes[i] ? (const char *)space->planes[i] + (size_t)y * all->row_bytes
                                                : all->outside_row;
        for (int64_t i = 0; i < made; i++) {
            voxels[i] = i < count ? corner + (size_t)(i * task->out.ny + y) * out_bytes : NULL;
            outs[i] = voxels[i] && direct ? voxels[i] : space->results + (size_t)i * all->row_bytes;
        }
        all->lines->across(&(across){outs, space->column, all->weights[2], radius, made, task->in.nx,
                                     all->streams && direct && count == made});
        for (int64_t i = 0; i < made && voxels[i] && !direct; i++)
            MV_SIMD(mv_store_mapped)(task, voxels[i], outs[i], task->in.nx);
    }
}

static mivox_status run_band(void *shared, int64_t index, int worker) {
    const job *all = shared;
    const mv_task *task = all->task;
    const int64_t top = index % all->bands * all->band, height = mv_min(all->band, task->in.ny - top);
    const int64_t first = index / all->bands * all->depth, end = mv_min(first + all->depth, task->out.nz);
    const int64_t radius = all->filter->radius[2];
    const workspace space = workspace_of(all, worker);
    memset(space.wide, 0, (size_t)all->batch_rows * all->wide_bytes);
    int64_t ready = mv_max(first + task->shift - radius, 0);
    for (int64_t z = first; z < end; z += all->batch_planes) {
        const int64_t count = mv_min(all->batch_planes, end - z);
        for (; ready < mv_min(z + count + task->shift + radius, task->in.nz); ready++) {
            MV_TRY(mv_check_cancelled(task->context));
            MV_TRY(smooth_plane(all, &space, ready, top, height));
        }
        smooth_depth(all, &space, z, count, ready, top, height);
    }
    mv_stream_fence();
    return MIVOX_OK;
}

static void choose_sizes(job *all) {
    const mv_task *task = all->task;
    const int64_t *radius = all->filter->radius, ny = task->in.ny, threads = task->context->threads;
    all->row_bytes = (size_t)mv_round_up(task->in.nx * (int64_t)all->element, GROUP * MV_VECTOR_BYTES);
    all->lead_bytes = (size_t)mv_round_up(radius[0] * (int64_t)all->element, LINE_BYTES);
    /* An odd number of lines apart, rows and planes spread over the cache's sets. */
    all->wide_bytes = (all->row_bytes + 2 * all->lead_bytes) | LINE_BYTES;
    all->converted_bytes = radius[1] > LONG_RADIUS
                               ? all->row_bytes | LINE_BYTES
                               : (size_t)mv_round_up(task->in.nx * (int64_t)all->element, LINE_BYTES);
    all->batch_rows = radius[1] > LONG_RADIUS ? MOST_BATCH : GROUP;
    all->batch_planes = radius[2] > LONG_RADIUS ? MOST_BATCH : GROUP;
    all->ring_planes = mv_min(all->batch_planes + 2 * radius[2], task->in.nz);
    /* Bands cost nothing but some reading, so they come before cuts along z in sharing out the work. */
    const int64_t ring_row = (int64_t)all->row_bytes * all->ring_planes;
    const int64_t for_halo = mv_min(2 * radius[1], LARGEST_RING_BYTES / ring_row);
    const int64_t for_cache = mv_max(mv_max(RING_BYTES / ring_row, for_halo), GROUP);
    const int64_t bands = mv_round_up(mv_ceil_div(ny, for_cache), threads);
    all->band = mv_round_up(mv_max(mv_ceil_div(ny, bands), mv_min(for_cache, 8)), GROUP);
    all->bands = mv_ceil_div(ny, all->band);
    all->depth =
        mv_round_up(mv_max(mv_ceil_div(task->out.nz, mv_max(threads / all->bands, 1)), 2 * radius[2]), GROUP);
    all->plane_bytes = (size_t)all->band * all->row_bytes | LINE_BYTES;
    all->converted_rows =
        mv_type_is_float(task->in.type) && !task->maps.before.count && radius[1] <= LONG_RADIUS
            ? 0
            : (size_t)mv_min(all->band + 2 * radius[1], ny);
    all->streams = mv_volume_bytes(&task->out) >= MV_STREAM_FROM_BYTES &&
                   ((uintptr_t)task->out.voxels | (size_t)task->in.nx * all->element) % LINE_BYTES == 0;
}

mivox_status MV_SIMD(mv_separable_cpu)(const mv_task *task, const mv_separable *filter) {
    const mivox_type type = mv_float_type(task->in.type);
    const int64_t *radius = filter->radius;
    job all = {.task = task, .filter = filter, .element = mivox_type_size(type)};
    all.lines = type == MIVOX_F32 ? &lines_f32 : &lines_f64;
    choose_sizes(&all);
    const int64_t count = all.bands * mv_ceil_div(task->out.nz, all.depth);
    const size_t work_bytes = workspace_bytes(&all) * (size_t)mv_min(task->context->threads, count);
    all.memory =
        mv_alloc(work_bytes + all.row_bytes + (size_t)(radius[0] + radius[1] + radius[2] + 3) * all.element);
    if (!all.memory)
        return MIVOX_ERROR_MEMORY;
    char *outside_row = all.memory + work_bytes, *weights = outside_row + all.row_bytes;
    double outside;
    mv_voxel_store(type, &outside, 0, filter->border.value);
    mv_fill_elements(outside_row, &outside, all.element, task->in.nx);
    all.outside_row = outside_row;
    for (int axis = 0; axis < 3; axis++) {
        MV_SIMD(mv_convert)(type, weights, MIVOX_F64, filter->weights[axis] + radius[axis], radius[axis] + 1);
        all.weights[axis] = weights;
        weights += (size_t)(radius[axis] + 1) * all.element;
    }
    const mivox_status status = mv_parallel(task->context, count, run_band, &all);
    mv_free(all.memory);
    return status;
}
