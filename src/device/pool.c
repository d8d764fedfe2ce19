/* Device memory. Released blocks are kept for reuse, since a driver takes longer to allocate one than
 * a kernel takes to fill it. The pool never holds more than twice the most that was ever in use. */
#include <stdlib.h>

#include "core/system.h"
#include "core/text.h"
#include "device/internal.h"

enum { GRAIN = 512, ASK_DRIVER_EVERY_MS = 250 };

/* Waiting here, and not when a lent block is released, keeps the borrower's own code from stalling. */
static void await_borrowers(mv_device *device, mv_mem *block) {
    if (!block->lent)
        return;
    device->driver->await_card(device->link); /* a failure shows again later */
    block->lent = false;
    for (mv_mem *spare = device->pool.spare; spare; spare = spare->next_spare)
        spare->lent = false;
}

/* Freeing memory waits for the card, which would break a capture. */
static bool may_drop(const mv_device *device) {
    return device->pool.spare && !device->call.capture;
}

static void drop_oldest_spare(mv_device *device) {
    mv_mem **oldest = &device->pool.spare;
    while ((*oldest)->next_spare)
        oldest = &(*oldest)->next_spare;
    await_borrowers(device, *oldest);
    device->driver->finish(device->link); /* queued work may still use it; a failure shows again later */
    if (device->pool_event)
        device->driver->await(device->link, device->pool_event);
    device->driver->deallocate(device->link, (*oldest)->handle);
    device->pool.held_bytes -= (*oldest)->bytes;
    free(*oldest);
    *oldest = NULL;
}

void mv_pool_drop_spares(mv_device *device) {
    while (may_drop(device))
        drop_oldest_spare(device);
}

void mv_device_close(mv_device *device) {
    if (device && mv_device_is_ours(device)) {
        if (device->serves_streams) { /* whose queued work needs its kernels and pinned memory */
            device->driver->await_card(device->link);
            mv_free_ended_captures();
        }
        pthread_mutex_lock(&device->pool.lock);
        mv_pool_drop_spares(device);
        pthread_mutex_unlock(&device->pool.lock);
    }
    mv_device_release(device);
}

/* A block may be an eighth too large, which mv_device_room allows for. */
static mv_mem *take_spare(mv_pool *pool, size_t bytes) {
    mv_mem **best = NULL;
    for (mv_mem **link = &pool->spare; *link; link = &(*link)->next_spare) {
        const size_t size = (*link)->bytes;
        if (size >= bytes && size <= bytes + bytes / 8 && (!best || size < (*best)->bytes))
            best = link;
    }
    mv_mem *mem = best ? *best : NULL;
    if (mem)
        *best = mem->next_spare;
    return mem;
}

static mivox_status take_new(mv_device *device, size_t bytes, mv_mem **taken) {
    mv_pool *pool = &device->pool;
    char wanted[24], limit[24];
    if (bytes > device->info.largest_buffer)
        return mv_fail(MIVOX_ERROR_MEMORY, "%s is more than the device's largest buffer, %s",
                       mv_format_bytes(wanted, (double)bytes),
                       mv_format_bytes(limit, (double)device->info.largest_buffer));
    const size_t live = pool->live_bytes + bytes;
    if (live > pool->cap)
        return mv_fail(MIVOX_ERROR_MEMORY, "%s of device memory is needed, and %s is allowed",
                       mv_format_bytes(wanted, (double)live), mv_format_bytes(limit, (double)pool->cap));
    const size_t most_live = live > pool->most_live_bytes ? live : pool->most_live_bytes;
    while (may_drop(device) &&
           (pool->held_bytes + bytes > pool->cap || pool->held_bytes + bytes > 2 * most_live))
        drop_oldest_spare(device);

    void *handle;
    if (device->driver->allocate(device->link, bytes, &handle)) {
        mv_pool_drop_spares(device);
        MV_TRY(device->driver->allocate(device->link, bytes, &handle));
    }
    *taken = calloc(1, sizeof **taken);
    if (!*taken) {
        device->driver->deallocate(device->link, handle);
        return mv_fail_memory();
    }
    **taken = (mv_mem){.device = device, .handle = handle, .bytes = bytes};
    pool->most_live_bytes = most_live;
    pool->held_bytes += bytes;
    if (pool->held_bytes > pool->peak_held_bytes)
        pool->peak_held_bytes = pool->held_bytes;
    return MIVOX_OK;
}

static size_t in_grains(size_t bytes) {
    return (size_t)mv_round_up(mv_max((int64_t)bytes, 1), GRAIN);
}

static mv_mem *take(mv_device *device, size_t bytes, bool reuses) {
    if (mv_fault_due(device, MV_FAULT_ALLOCATE))
        mv_device_note(device, mv_fail(MIVOX_ERROR_MEMORY, "MIVOX_FAULT failed an allocation"));
    if (device->failure)
        return NULL;
    pthread_mutex_lock(&device->pool.lock);
    mv_mem *mem = reuses ? take_spare(&device->pool, bytes) : NULL;
    if (!mem)
        mv_device_note(device, take_new(device, bytes, &mem));
    if (mem) {
        await_borrowers(device, mem);
        mem->references = 1;
        device->pool.live_bytes += mem->bytes;
        device->references++;
    }
    pthread_mutex_unlock(&device->pool.lock);
    return mem;
}

mv_mem *mv_mem_alloc(mv_device *device, size_t bytes) {
    return device->call.capture && !device->failure ? mv_capture_alloc(device, in_grains(bytes))
                                                    : take(device, in_grains(bytes), true);
}

mv_mem *mv_mem_alloc_fresh(mv_device *device, size_t bytes) {
    return take(device, in_grains(bytes), false);
}

mv_mem *mv_mem_retain(mv_mem *mem) {
    if (mem)
        mem->references++;
    return mem;
}

void mv_mem_release(mv_mem *mem) {
    if (!mem || --mem->references > 0 || !mv_device_is_ours(mem->device))
        return;
    if (mem->borrowed) {
        mv_mem_give_back(mem);
        return;
    }
    mv_device *device = mem->device;
    pthread_mutex_lock(&device->pool.lock);
    device->pool.live_bytes -= mem->bytes;
    mem->next_spare = device->pool.spare;
    device->pool.spare = mem;
    pthread_mutex_unlock(&device->pool.lock);
    mv_device_release(device);
}

mv_device *mv_mem_device(const mv_mem *mem) {
    return mem->device;
}

size_t mv_device_room(mv_device *device) {
    mv_pool *pool = &device->pool;
    pthread_mutex_lock(&pool->lock);
    size_t total = pool->cap;
    if (device->driver->free_memory) {
        /* Other programs share the card, but asking is too slow to do for every small image. */
        if (mv_now_ms() - pool->asked_ms > ASK_DRIVER_EVERY_MS) {
            pool->driver_free_bytes = device->driver->free_memory(device->link) + pool->held_bytes;
            pool->asked_ms = mv_now_ms();
        }
        total = pool->driver_free_bytes < total ? pool->driver_free_bytes : total;
    }
    const size_t room = total > pool->live_bytes ? total - pool->live_bytes : 0;
    pthread_mutex_unlock(&pool->lock);
    return room - room / 8;
}
