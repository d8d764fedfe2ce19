#include "engine/slabs.h"

#include <stdlib.h>

#include "core/system.h"
#include "core/text.h"

/* Large enough to transfer at full speed, and small enough that most transfers overlap. */
#define SLAB_BYTES (8 * MV_MIB)

typedef struct slab_queue {
    const mv_chain *chain;
    const char *in;
    char *out;
    int64_t depth, per_volume, count;
    atomic_int_fast64_t next;
    atomic_bool stopped;
    uint8_t *taken_by; /* the worker's number, from 1 */
} slab_queue;

typedef struct worker {
    slab_queue *queue;
    mv_device *device;
    uint8_t number;
    bool timed, has_thread;
    pthread_t thread;
    int64_t slabs;
    mivox_status status;
    char message[MV_MESSAGE_SIZE];
    double ms[MV_MAX_STEPS];
} worker;

/* Two of each, so that one slab is computed while its neighbours are transferred. */
typedef struct slab_buffers {
    mv_scope *scope;
    mv_mem *in[2], *out[2];
    int64_t last_volume;
    mv_planes last_in;
} slab_buffers;

static size_t input_bytes(const mv_chain *chain, int64_t depth) {
    const mv_layout *input = &chain->stages->in;
    const int64_t all = input->geometry.size[2];
    const int64_t planes = mv_chain_is_whole(chain) ? all : mv_min(depth + 2 * mv_chain_halo(chain, 0), all);
    return (size_t)planes * mv_plane_bytes(input);
}

static double bytes_needed(const mv_chain *chain, int64_t depth, double *largest) {
    double total;
    mv_chain_demand(chain, depth, &total, largest);
    return total +
           2.0 * (double)(input_bytes(chain, depth) + (size_t)depth * mv_plane_bytes(mv_chain_output(chain)));
}

static mivox_status fit_depth(const mv_chain *chain, mv_device *device, int64_t *depth) {
    const double room = (double)mv_device_room(device),
                 most = (double)mv_device_about(device)->largest_buffer;
    const int64_t thinnest = mv_chain_is_whole(chain) ? *depth : 1;
    for (double largest;; *depth -= mv_ceil_div(*depth, 16)) {
        const double needed = bytes_needed(chain, *depth, &largest);
        if (needed <= room && largest <= most)
            return MIVOX_OK;
        char amounts[2][24];
        if (*depth == thinnest)
            return mv_fail(MIVOX_ERROR_MEMORY, "%s needs %s of device memory, and %s can be had",
                           mv_chain_is_whole(chain) ? "it cannot be cut into slabs, and the volume"
                                                    : "the thinnest slab",
                           mv_format_bytes(amounts[0], needed > room ? needed : largest),
                           mv_format_bytes(amounts[1], needed > room ? room : most));
    }
}

mivox_status mv_slab_depth(const mv_chain *chain, const mv_device_set *devices, int64_t *depth,
                           mv_device **cramped) {
    const mv_layout *output = mv_chain_output(chain);
    const int64_t *size = output->geometry.size;
    *depth = size[2];
    if (chain->stages->consumes & MV_SERIES) {
        char amount[24];
        return mv_fail(MIVOX_ERROR_MEMORY, "it cannot be cut into slabs, and the series takes %s",
                       mv_format_bytes(amount, (double)mv_layout_bytes(&chain->stages->in)));
    }
    if (!mv_chain_is_whole(chain)) {
        const size_t plane = (mv_plane_bytes(&chain->stages->in) + mv_plane_bytes(output));
        const int64_t halo = mv_chain_halo(chain, 0);
        /* The stages before the last compute their halo again in each slab. */
        *depth = mv_max((int64_t)(SLAB_BYTES / plane), 4 * halo);
        if (devices->count > 1)
            *depth = mv_min(*depth, mv_max(size[2] * size[3] / (4 * (int64_t)devices->count), halo));

        const double plane_ms = mv_chain_device_ms(chain, devices->items[0]) / (double)(size[2] * size[3]);
        if (plane_ms * (double)*depth > MV_LONGEST_PIECE_MS)
            *depth = (int64_t)(MV_LONGEST_PIECE_MS / plane_ms);
        *depth = mv_clamp(*depth, 1, size[2]);
    }
    for (int i = 0; i < devices->count; i++) {
        *cramped = devices->items[i];
        if (*cramped)
            MV_TRY(fit_depth(chain, *cramped, depth));
    }
    return MIVOX_OK;
}

static mv_planes planes_of(const slab_queue *queue, int64_t slab) {
    const int64_t first = slab % queue->per_volume * queue->depth;
    return (mv_planes){first, mv_min(first + queue->depth, mv_chain_output(queue->chain)->geometry.size[2])};
}

/* Planes that the last slab also needed are copied on the device, and only the rest are uploaded. */
static void load_input(const worker *self, slab_buffers *buffers, int64_t volume, mv_planes needed) {
    const mv_layout *input = &self->queue->chain->stages->in;
    const size_t plane = mv_plane_bytes(input);
    mv_mem *now = buffers->in[self->slabs % 2], *before = buffers->in[(self->slabs + 1) % 2];
    const int64_t kept = volume == buffers->last_volume ? mv_max(buffers->last_in.end - needed.first, 0) : 0;
    mv_upload_on(MV_QUEUE_UPLOAD, now, (size_t)kept * plane,
                 self->queue->in + mv_plane_offset(input, volume, needed.first + kept),
                 (size_t)(mv_plane_count(needed) - kept) * plane);
    mv_queue_follow(self->device, MV_QUEUE_COMPUTE, MV_QUEUE_UPLOAD);
    if (kept)
        mv_mem_copy(now, 0, before, (size_t)(needed.first - buffers->last_in.first) * plane,
                    (size_t)kept * plane);
    mv_queue_follow(self->device, MV_QUEUE_UPLOAD,
                    MV_QUEUE_COMPUTE); /* the next upload overwrites `before` */
    buffers->last_volume = volume;
    buffers->last_in = needed;
}

static mivox_status queue_slab(worker *self, slab_buffers *buffers, int64_t slab) {
    const slab_queue *queue = self->queue;
    const mv_chain *chain = queue->chain;
    const mv_layout *output = mv_chain_output(chain);
    const int64_t volume = slab / queue->per_volume, turn = self->slabs % 2;
    const mv_planes planes = planes_of(queue, slab);
    load_input(self, buffers, volume, mv_chain_needs(chain, 0, planes));
    MV_TRY(mv_chain_queue(chain, buffers->scope, buffers->in[turn], buffers->out[turn], volume, planes,
                          self->timed ? self->ms : NULL));
    mv_queue_follow(self->device, MV_QUEUE_COMPUTE,
                    MV_QUEUE_DOWNLOAD); /* the next slab overwrites the other */
    mv_queue_follow(self->device, MV_QUEUE_DOWNLOAD, MV_QUEUE_COMPUTE);
    mv_download_on(MV_QUEUE_DOWNLOAD, queue->out + mv_plane_offset(output, volume, planes.first),
                   buffers->out[turn], 0, (size_t)mv_plane_count(planes) * mv_plane_bytes(output));
    return mv_device_status(self->device);
}

static mivox_status compute_slab(worker *self, int64_t slab) {
    const slab_queue *queue = self->queue;
    int64_t cache_slabs = 0;
    return mv_chain_run_cpu(queue->chain, queue->in, queue->out, slab / queue->per_volume,
                            planes_of(queue, slab), false, self->timed ? self->ms : NULL, &cache_slabs);
}

static mivox_status pull_slabs(worker *self, slab_buffers *buffers) {
    slab_queue *queue = self->queue;
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): every worker has the queue */
    for (int64_t slab; !queue->stopped && (slab = queue->next++) < queue->count; self->slabs++) {
        queue->taken_by[slab] = self->number;
        MV_TRY(mv_chain_progress(queue->chain, (double)slab / (double)queue->count));
        MV_TRY(buffers ? queue_slab(self, buffers, slab) : compute_slab(self, slab));
    }
    return MIVOX_OK;
}

static mivox_status pull_slabs_to_device(mv_scope *scope, void *shared) {
    worker *self = shared;
    const slab_queue *queue = self->queue;
    const size_t out_bytes = (size_t)queue->depth * mv_plane_bytes(mv_chain_output(queue->chain));
    slab_buffers buffers = {.scope = scope, .last_volume = -1};
    for (int i = 0; i < 2; i++) {
        buffers.in[i] = mv_scope_alloc(scope, input_bytes(queue->chain, queue->depth)).mem;
        buffers.out[i] = mv_scope_alloc(scope, out_bytes).mem;
    }
    mv_chain_read_operands(queue->chain, scope);
    return pull_slabs(self, &buffers);
}

static void *work(void *shared) {
    worker *self = shared;
    mv_scope scope = mv_scope_on(self->queue->chain->context, self->device);
    self->status = self->device ? mv_scope_run(&scope, pull_slabs_to_device, self) : pull_slabs(self, NULL);
    mv_scope_close(&scope);
    if (self->status) {
        mv_format(self->message, sizeof self->message, "%s", mivox_error_message());
        if (self->status == MIVOX_CANCELLED || !self->device || self->queue->chain->context->strict)
            self->queue->stopped = true;
    }
    return NULL;
}

/* A device's errors arrive late, so none of a failed one's slabs is trusted. */
static mivox_status make_up_for_failures(slab_queue *queue, worker *workers, int count, bool *fell_back) {
    const mv_chain *chain = queue->chain;
    for (int i = 0; i < count; i++)
        if (workers[i].status) {
            mv_set_message("%s", workers[i].message);
            if (!workers[i].device)
                return workers[i].status;
            MV_TRY(mv_chain_fall_back(chain, workers[i].device, workers[i].status));
            workers[i].slabs = 0;
            *fell_back = true;
        }
    for (int64_t slab = 0; slab < queue->count; slab++)
        if (!queue->taken_by[slab] || workers[queue->taken_by[slab] - 1].status) {
            MV_TRY(mv_chain_progress(chain, (double)slab / (double)queue->count));
            MV_TRY(compute_slab(&workers[count], slab));
            workers[count].slabs++;
        }
    return MIVOX_OK;
}

mivox_status mv_run_slabs(const mv_chain *chain, const mv_device_set *devices, int64_t depth, const void *in,
                          void *out, mv_profile *profile, int first_step, bool *fell_back) {
    const int64_t *size = mv_chain_output(chain)->geometry.size;
    slab_queue queue = {.chain = chain, .in = in, .out = out, .depth = depth};
    queue.per_volume = mv_ceil_div(size[2], depth);
    queue.count = queue.per_volume * size[3];
    queue.taken_by = calloc((size_t)queue.count, 1);
    worker *workers =
        calloc((size_t)devices->count + 1, sizeof *workers); /* the last stands in for failures */
    mivox_status status = queue.taken_by && workers ? MIVOX_OK : mv_fail_memory();
    if (!status) {
        const int count = devices->count;
        workers[count] = (worker){.queue = &queue, .number = (uint8_t)(count + 1), .timed = profile != NULL};
        for (int i = count - 1; i >= 0; i--) {
            workers[i] = workers[count];
            workers[i].number = (uint8_t)(i + 1);
            workers[i].device = devices->items[i];
            if (i > 0)
                workers[i].has_thread =
                    mv_thread_start(&workers[i].thread, MV_DRIVER_STACK, work, &workers[i]);
            else /* this thread, once the others have started */
                work(&workers[0]);
        }
        for (int i = 1; i < count; i++)
            if (workers[i].has_thread)
                pthread_join(workers[i].thread, NULL);
        status = make_up_for_failures(&queue, workers, count, fell_back);
        for (int i = 0; i <= count; i++)
            if (workers[i].slabs)
                mv_profile_add(profile, first_step, chain->count, workers[i].device, workers[i].ms,
                               workers[i].slabs);
    }
    free(workers);
    free(queue.taken_by);
    return status;
}
