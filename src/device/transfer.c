/* Copies to, from and within a device. */
#include "core/parallel.h"
#include "device/internal.h"

/* Pinning costs about a millisecond a megabyte, so slots start small and grow with the transfers. */
#define SMALLEST_SLOT (MV_MIB / 16)
#define LARGEST_SLOT (4 * MV_MIB)
/* CUDA copies so many bytes into the stream itself, which unlike a slot never has to be waited for. */
#define LARGEST_INLINE_UPLOAD (MV_MIB / 16)

static bool usable(mv_mem *mem, size_t offset, size_t bytes) {
    if (mem)
        mv_mem_use(mem);
    if (mem && offset + bytes > mem->bytes)
        mv_device_note(mem->device, mv_fail(MIVOX_ERROR_DEVICE, "a copy runs past the end of its buffer"));
    return mem && bytes && !mem->device->failure;
}

static void copy_on_host(const mv_device *device, void *to, const void *from, size_t bytes) {
    (bytes >= MV_MIB ? mv_parallel_stream : mv_parallel_copy)(device->copy_threads, to, from, bytes);
}

/* Waits for the slot's transfer, and delivers it if it was a download. */
static void settle(mv_device *device, mv_pinned_slot *slot) {
    if (!slot->busy)
        return;
    if (mv_device_note(device, device->driver->await(device->link, slot->event)) && slot->destination)
        copy_on_host(device, slot->destination, slot->host, slot->bytes);
    slot->busy = false;
}

static void unpin(mv_device *device, mv_pinned_slot *slot) {
    if (slot->capacity)
        device->driver->unpin(device->link, slot->host, slot->pinned);
    slot->capacity = 0;
}

/* The ring's next slot, with room for as much of `bytes` as a slot can hold. */
static mv_pinned_slot *next_slot(mv_device *device, mv_pinned_ring *ring, size_t bytes) {
    mv_pinned_slot *slot = &ring->slots[ring->next];
    ring->next = (ring->next + 1) % MV_PINNED_SLOTS;
    settle(device, slot);
    slot->bytes = bytes < LARGEST_SLOT ? bytes : LARGEST_SLOT;
    if (slot->capacity < slot->bytes && !device->failure) {
        size_t capacity = SMALLEST_SLOT;
        while (capacity < slot->bytes)
            capacity *= 2;
        unpin(device, slot);
        if (mv_device_note(device, device->driver->pin(device->link, capacity, &slot->host, &slot->pinned)))
            slot->capacity = capacity;
    }
    return device->failure ? NULL : slot;
}

static void occupy(mv_device *device, mv_pinned_slot *slot, mv_queue queue, mivox_status queued) {
    slot->busy = mv_device_note(device, queued) &&
                 mv_device_note(device, device->driver->mark(device->link, queue, &slot->event));
}

void mv_upload_on(mv_queue queue, mv_mem *to, size_t offset, const void *host, size_t bytes) {
    if (!usable(to, offset, bytes))
        return;
    mv_device *device = to->device;
    if (device->call.capture) {
        mv_capture_upload(to, offset, host, bytes);
        return;
    }
    if (device->serves_streams && bytes <= LARGEST_INLINE_UPLOAD) {
        mv_device_note(device, device->driver->upload(device->link, queue, to->handle, offset, host, bytes));
        return;
    }
    mv_pinned_slot *slot;
    for (size_t done = 0; done < bytes && (slot = next_slot(device, &device->uploads, bytes - done));
         done += slot->bytes) {
        copy_on_host(device, slot->host, (const char *)host + done, slot->bytes);
        occupy(
            device, slot, queue,
            device->driver->upload(device->link, queue, to->handle, offset + done, slot->host, slot->bytes));
    }
    device->uploaded += bytes;
}

void mv_download_on(mv_queue queue, void *host, mv_mem *from, size_t offset, size_t bytes) {
    if (!usable(from, offset, bytes) || (from->device->serves_streams && !mv_stream_may_wait(from->device)))
        return;
    mv_device *device = from->device;
    mv_pinned_slot *slot;
    for (size_t done = 0; done < bytes && (slot = next_slot(device, &device->downloads, bytes - done));
         done += slot->bytes) {
        slot->destination = (char *)host + done;
        occupy(device, slot, queue,
               device->driver->download(device->link, queue, from->handle, offset + done, slot->host,
                                        slot->bytes));
    }
    device->downloaded += bytes;
}

/* An idle ring starts again at its first slot, so that small jobs pin no more than they use. */
void mv_pinned_drain(mv_device *device, mv_pinned_ring *ring) {
    for (int i = 0; i < MV_PINNED_SLOTS; i++)
        settle(device, &ring->slots[(ring->next + i) % MV_PINNED_SLOTS]);
    ring->next = 0;
}

void mv_pinned_destroy(mv_device *device) {
    mv_pinned_ring *rings[] = {&device->uploads, &device->downloads};
    for (size_t ring = 0; ring < MV_COUNT(rings); ring++)
        for (int i = 0; i < MV_PINNED_SLOTS; i++) {
            mv_pinned_slot *slot = &rings[ring]->slots[i];
            unpin(device, slot);
            if (slot->event)
                device->driver->drop_event(device->link, slot->event);
        }
}

void mv_upload(mv_mem *to, size_t offset, const void *host, size_t bytes) {
    mv_upload_on(MV_QUEUE_COMPUTE, to, offset, host, bytes);
}

void mv_download(void *host, mv_mem *from, size_t offset, size_t bytes) {
    mv_download_on(MV_QUEUE_COMPUTE, host, from, offset, bytes);
    if (from)
        mv_pinned_drain(from->device, &from->device->downloads);
}

void mv_mem_copy(mv_mem *to, size_t to_offset, mv_mem *from, size_t from_offset, size_t bytes) {
    if (!usable(to, to_offset, bytes) || !usable(from, from_offset, bytes))
        return;
    mv_device *device = to->device;
    mv_device_note(
        device, device->driver->copy(device->link, to->handle, to_offset, from->handle, from_offset, bytes));
}

void mv_mem_fill(mv_mem *mem, size_t offset, uint8_t byte, size_t bytes) {
    if (usable(mem, offset, bytes))
        mv_device_note(mem->device,
                       mem->device->driver->fill(mem->device->link, mem->handle, offset, byte, bytes));
}

static mivox_status fetch(mv_mem *mem, void *host, size_t offset, size_t bytes) {
    mv_device *device = mem->device;
    if (!mv_device_is_ours(device))
        return mv_fail(MIVOX_ERROR_DEVICE,
                       "the image is on a device that was started before this process forked");
    pthread_mutex_lock(&device->lock);
    mv_download(host, mem, offset, bytes);
    const mivox_status status = mv_device_finish(device);
    pthread_mutex_unlock(&device->lock);
    return status;
}

void mv_buffer_keep(mv_buffer *buffer, mv_mem *mem) {
    static const mv_mem_methods methods = {fetch, mv_mem_release};
    mv_buffer_set_mem(buffer, mv_mem_retain(mem), &methods);
}

mv_device *mv_buffer_device(const mv_buffer *buffer) {
    return buffer->mem && mv_device_is_ours(buffer->mem->device) ? buffer->mem->device : NULL;
}

mv_mem *mv_buffer_to_device(mv_buffer *buffer, mv_device *device) {
    mv_mem *shared = mv_mem_share(buffer->mem, device);
    if (shared)
        return shared;
    void *host;
    if (!mv_device_note(device, mv_buffer_host(buffer, &host)))
        return NULL;
    mv_mem *mem = mv_mem_alloc(device, buffer->bytes);
    mv_upload(mem, 0, host, buffer->bytes);
    return mem;
}
