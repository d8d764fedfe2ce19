#include "device/stream.h"

#include <stdlib.h>
#include <string.h>

#include <mivox/streams.h>

#include "device/internal.h"

/* What one captured call leaves to its graph, which may run at any time until it is destroyed. */
typedef struct mv_capture {
    mv_device *device;               /* for its kernels */
    MV_SHORT_LIST(mv_mem *) scratch; /* which this call may reuse */
    MV_SHORT_LIST(mv_mem *) kept;    /* second images and tables */
    struct mv_capture *next;
} mv_capture;

static mv_capture *_Atomic ended_captures;

/* The driver calls this from a thread that may not call it back. */
static void note_end(void *ended) {
    mv_capture *capture = ended;
    capture->next = ended_captures;
    while (!atomic_compare_exchange_weak(&ended_captures, &capture->next, capture)) {
    }
}

void mv_free_ended_captures(void) {
    for (mv_capture *capture = atomic_exchange(&ended_captures, NULL), *next; capture; capture = next) {
        next = capture->next;
        for (int i = 0; i < capture->scratch.count; i++)
            mv_mem_release(capture->scratch.items[i]);
        for (int i = 0; i < capture->kept.count; i++)
            mv_mem_release(capture->kept.items[i]);
        mv_device_release(capture->device);
        MV_DISCARD(capture->scratch);
        MV_DISCARD(capture->kept);
        free(capture);
    }
}

mivox_status mv_stream_device_open(const mv_device *card, size_t memory_cap, mv_device **device) {
    MV_TRY(mv_device_open(card->driver->kind, card->index, memory_cap, device));
    (*device)->serves_streams = true;
    return MIVOX_OK;
}

bool mv_is_on_stream(const mv_device *device) {
    return device && device->serves_streams;
}

mivox_status mv_stream_enter(mv_device *device, mivox_context *context, void *stream) {
    bool is_capturing;
    MV_TRY(device->driver->is_capturing(device->link, stream, &is_capturing));
    mv_capture *capture = is_capturing ? calloc(1, sizeof *capture) : NULL;
    if (is_capturing && !capture)
        return mv_fail_memory();
    if (capture) {
        capture->device = device;
        device->references++;
    } else if (ended_captures) { /* freeing memory would break a capture */
        mv_free_ended_captures();
    }
    device->call = (mv_stream_call){context, stream, capture, .was_strict = context->strict};
    context->strict |= is_capturing; /* a graph cannot hold the CPU's work */
    device->driver->redirect(device->link, &device->call.stream);
    return MIVOX_OK;
}

mivox_status mv_stream_leave(mv_device *device, mivox_status status) {
    const mv_stream_call call = device->call;
    mv_device_note(device, status);
    if (call.capture)
        mv_device_note(device,
                       device->driver->leave_to_graph(device->link, call.stream, note_end, call.capture));
    if (call.uses_pool)
        mv_device_note(device, device->driver->mark(device->link, MV_QUEUE_COMPUTE, &device->pool_event));
    status = mv_device_finish(device);
    device->driver->redirect(device->link, NULL);
    call.context->strict = call.was_strict;
    device->call = (mv_stream_call){0};
    return status;
}

static void keep(mv_capture *capture, mv_mem *mem) {
    for (int i = 0; i < capture->kept.count; i++)
        if (capture->kept.items[i]->handle == mem->handle)
            return;
    if (mv_device_note(mem->device, MV_APPEND(capture->kept, mem)))
        mv_mem_retain(mem);
}

void mv_stream_use(mv_mem *mem) {
    mv_device *device = mem->device;
    mv_stream_call *call = &device->call;
    if (call->capture && mem->give_back)
        keep(call->capture, mem);
    if (call->capture || mem->borrowed || call->uses_pool)
        return;
    /* The last call that used the pool may have been on another stream, and may still run. */
    call->uses_pool = !device->pool_event ||
                      mv_device_note(device, device->driver->queue_await(device->link, MV_QUEUE_COMPUTE,
                                                                         device->pool_event));
}

mv_mem *mv_capture_alloc(mv_device *device, size_t bytes) {
    mv_capture *capture = device->call.capture;
    for (int i = 0; i < capture->scratch.count; i++) {
        mv_mem *block = capture->scratch.items[i];
        if (block->references == 1 && block->bytes >= bytes && block->bytes <= 2 * bytes)
            return mv_mem_retain(block);
    }
    mv_mem *block = mv_mem_alloc_fresh(device, bytes);
    if (block && mv_device_note(device, MV_APPEND(capture->scratch, block)))
        mv_mem_retain(block);
    return block;
}

/* The host's bytes will be gone when the graph runs, so they go to the card now, and the graph copies them.
 */
void mv_capture_upload(mv_mem *to, size_t offset, const void *host, size_t bytes) {
    mv_device *device = to->device;
    const mv_driver *driver = device->driver;
    mv_mem *table = mv_mem_alloc_fresh(device, bytes);
    if (!table)
        return;
    driver->redirect(device->link, NULL);
    mv_device_note(device, driver->upload(device->link, MV_QUEUE_UPLOAD, table->handle, 0, host, bytes));
    mv_device_note(device, driver->finish(device->link));
    driver->redirect(device->link, &device->call.stream);
    keep(device->call.capture, table);
    mv_mem_copy(to, offset, table, 0, bytes);
    mv_mem_release(table);
}

mivox_status mv_refuse_capture(void) {
    return mv_fail(MIVOX_ERROR_ARGUMENT,
                   "this has to wait for values from the card, so it cannot be captured "
                   "in a CUDA graph: run it outside the capture");
}

bool mv_stream_may_wait(mv_device *device) {
    mv_stream_call *call = &device->call;
    if (call->capture)
        return mv_device_note(device, mv_refuse_capture());
    if (!call->has_waited)
        mv_device_note(device, mv_progress(call->context, MIVOX_TASK_WAITING, 0));
    call->has_waited = true;
    return !device->failure;
}

static mivox_status copy_of(mv_device *device, void *address, mv_buffer *buffer) {
    mv_mem *mem = mv_mem_over(device, address, buffer->bytes);
    if (mem && !mv_is_aligned(address)) {
        mv_mem *aligned = mv_mem_alloc(device, buffer->bytes);
        mv_mem_copy(aligned, 0, mem, 0, buffer->bytes);
        mv_mem_release(mem);
        mem = aligned;
    }
    if (mem)
        mv_buffer_keep(buffer, mem);
    mv_mem_release(mem);
    return mv_device_status(device);
}

mivox_status mv_stream_input(mv_device *device, void *address, mv_buffer *buffer) {
    if (!device->call.capture) /* a graph's own memory is nowhere yet */
        MV_TRY(device->driver->admit(device->link, address));
    return copy_of(device, address, buffer);
}

void mv_stream_aim(mv_device *device, void *address, mv_buffer *buffer) {
    if (mv_is_aligned(address))
        copy_of(device, address, buffer); /* a failure sticks */
}

mivox_status mv_stream_deliver(mv_device *device, void *address, mv_buffer *buffer) {
    if (buffer->mem && buffer->mem->device == device && buffer->mem->handle == address)
        return MIVOX_OK;
    void *host = NULL;
    if (mv_buffer_device(buffer) != device)
        MV_TRY(mv_buffer_host(buffer, &host));
    mv_mem *target = mv_mem_over(device, address, buffer->bytes);
    if (host)
        mv_upload(target, 0, host, buffer->bytes);
    else
        mv_mem_copy(target, 0, buffer->mem, 0, buffer->bytes);
    mv_mem_release(target);
    return mv_device_status(device);
}
