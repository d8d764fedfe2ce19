#include "apps/fdot/light/worker.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"

MV_KERNEL_FILE(light);

/* The CPU's spans do not depend on the thread count, so neither do its sums. */
enum { LEAST_SPAN = 512, MOST_PARTS = 2048 };

enum { FOLD = MV_PASS_KINDS, BACK_PROJECT, KERNELS };
#define PASS_SUMS(name, summed) summed,
static const bool gives_sums[] = {MV_PASSES(PASS_SUMS)};

static mv_kernel *kernel_of(const mv_worker *worker, int kind) {
#define KERNEL_NAME(name, summed) "light_" #name,
    static const char *const names[KERNELS] = {MV_PASSES(KERNEL_NAME) "light_fold", "light_back_project"};
    return mv_kernel_get(worker->device, &mv_kernels_light, names[kind], NULL);
}

void mv_worker_open(mv_worker *worker, const mivox_context *context, mv_device *device) {
    *worker = (mv_worker){.context = context, .device = device};
    worker->scalars = mv_store_new(worker, NULL, mv_block_bytes(MV_SCALAR_ROWS));
    worker->parts = mv_store_new(worker, NULL, mv_block_bytes(MOST_PARTS));
    for (int kind = 0; device && kind < KERNELS; kind++) /* a driver may stall its queue to load one */
        kernel_of(worker, kind);
}

void mv_worker_close(mv_worker *worker) {
    mv_worker_rewind(worker, 0);
    free(worker->stores);
    *worker = (mv_worker){0};
}

mivox_status mv_worker_status(const mv_worker *worker) {
    return worker->status || !worker->device ? worker->status : mv_device_status(worker->device);
}

mv_store mv_store_new(mv_worker *worker, const void *content, size_t bytes) {
    mv_store store = {0};
    if (mv_worker_status(worker))
        return store;
    mv_store *stores = realloc(worker->stores, (size_t)(worker->store_count + 1) * sizeof *stores);
    if (!stores) {
        worker->status = mv_fail_memory();
        return store;
    }
    if (worker->device)
        store.mem = mv_mem_alloc(worker->device, bytes);
    else if (!(store.host = mv_alloc(bytes)))
        worker->status = MIVOX_ERROR_MEMORY;
    worker->stores = stores;
    store.bytes = bytes;
    stores[worker->store_count++] = store;
    worker->held_bytes += bytes;
    worker->peak_bytes = (size_t)mv_max((i64)worker->peak_bytes, (i64)worker->held_bytes);
    if (content)
        mv_store_write(worker, store, content, bytes);
    else
        mv_store_clear(worker, store);
    return store;
}

void mv_worker_rewind(mv_worker *worker, int store_count) {
    while (worker->store_count > store_count) {
        const mv_store store = worker->stores[--worker->store_count];
        worker->held_bytes -= store.bytes;
        mv_mem_release(store.mem);
        mv_free(store.host);
    }
}

static mivox_status clear_mebibyte(void *shared, int64_t item, int thread) {
    (void)thread;
    const mv_store *range = shared;
    const size_t start = (size_t)item * MV_MIB;
    memset((char *)range->host + start, 0, (size_t)mv_min(MV_MIB, (i64)(range->bytes - start)));
    return MIVOX_OK;
}

void mv_store_clear(const mv_worker *worker, mv_store store) {
    if (store.mem)
        mv_mem_fill(store.mem, 0, 0, store.bytes);
    else if (store.host) /* a cancellation also stops the pass that would read it */
        mv_parallel(worker->context, mv_ceil_div((i64)store.bytes, MV_MIB), clear_mebibyte, &store);
}

void mv_store_write(const mv_worker *worker, mv_store store, const void *from, size_t bytes) {
    if (store.mem)
        mv_upload(store.mem, 0, from, bytes);
    else if (store.host)
        mv_parallel_copy(worker->context->threads, store.host, from, bytes);
}

void mv_store_read(const mv_worker *worker, mv_store store, void *to, size_t bytes) {
    if (store.mem)
        mv_download(to, store.mem, 0, bytes);
    else if (store.host)
        mv_parallel_copy(worker->context->threads, to, store.host, bytes);
}

typedef struct spans {
    const mv_pass *pass;
    i32 length;
    f32 *scalars, *parts;
} spans;

static mivox_status run_span(void *shared, int64_t item, int thread) {
    (void)thread;
    const spans *all = shared;
    const i32 first = all->pass->first + (i32)item * all->length,
              end = (i32)mv_min(first + all->length, all->pass->end);
    MV_SIMD_PICK(mv_pass_range)(all->pass, all->scalars, first, end, all->parts + item * MV_BLOCK);
    return MIVOX_OK;
}

static void run_on_cpu(mv_worker *worker, const mv_pass *pass) {
    const i64 count = pass->end - pass->first, length = mv_max(LEAST_SPAN, mv_ceil_div(count, MOST_PARTS));
    spans all = {pass, (i32)length, worker->scalars.host, worker->parts.host};
    worker->status = mv_parallel(worker->context, mv_ceil_div(count, length), run_span, &all);
    if (!gives_sums[pass->kind] || worker->status)
        return;
    double sums[MV_BLOCK] = {0};
    for (i64 part = 0; part < mv_ceil_div(count, length); part++)
        for (int lane = 0; lane < MV_BLOCK; lane++)
            sums[lane] += all.parts[part * MV_BLOCK + lane];
    for (int lane = 0; lane < MV_BLOCK; lane++)
        all.scalars[pass->row * MV_BLOCK + lane] = (f32)sums[lane];
}

static void run_on_device(mv_worker *worker, const mv_pass *pass) {
    const mv_device_info *about = mv_device_about(worker->device);
    i64 groups = mv_ceil_div(pass->end - pass->first, MV_GROUP_CELLS);
    if (gives_sums[pass->kind]) /* a processor's cache prefers one cell after another to long strides */
        groups = mv_min(groups, about->is_gpu ? mv_min(4 * (i64)about->units, MOST_PARTS) : MOST_PARTS);
    mv_launch(kernel_of(worker, (int)pass->kind), mv_grid_1d(256 * groups, 256), MV_MEM(pass->cells.mem),
              MV_MEM(pass->list.mem), MV_MEM(pass->a.mem), MV_MEM(pass->b.mem), MV_MEM(pass->c.mem),
              MV_MEM(pass->d.mem), MV_MEM(worker->scalars.mem), MV_I32(pass->number), MV_F32(pass->value),
              MV_I32(pass->first), MV_I32(pass->end), MV_MEM(worker->parts.mem));
    if (gives_sums[pass->kind])
        mv_launch(kernel_of(worker, FOLD), mv_grid_1d(256, 256), MV_MEM(worker->parts.mem), MV_I32(groups),
                  MV_MEM(worker->scalars.mem), MV_I32(pass->row));
}

void mv_run_pass(mv_worker *worker, mv_pass pass) {
    if (!mv_worker_status(worker))
        worker->status = mv_check_cancelled(worker->context);
    if (mv_worker_status(worker) || pass.first == pass.end)
        return;
    if (worker->device)
        run_on_device(worker, &pass);
    else
        run_on_cpu(worker, &pass);
}

static mivox_status project_span(void *shared, int64_t item, int thread) {
    (void)thread;
    const mv_projection_job *job = shared;
    const i32 first = (i32)item * LEAST_SPAN;
    MV_SIMD_PICK(mv_back_project_range)(job, first, (i32)mv_min(first + LEAST_SPAN, job->count));
    return MIVOX_OK;
}

void mv_back_project(mv_worker *worker, mv_projection_job job) {
    if (mv_worker_status(worker))
        return;
    if (!worker->device) {
        worker->status = mv_parallel(worker->context, mv_ceil_div(job.count, LEAST_SPAN), project_span, &job);
        return;
    }
    mv_launch(kernel_of(worker, BACK_PROJECT), mv_grid_1d(job.count, 128), MV_MEM(job.out.mem),
              MV_MEM(job.sources.mem), MV_MEM(job.detectors.mem), MV_MEM(job.weights.mem), MV_I32(job.tile),
              MV_I32(job.count), MV_I32(job.squared));
}
