#include "device/scope.h"

#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "device/internal.h"

typedef struct mv_held_array {
    mv_array array;
    const mv_buffer *source; /* of which it is the whole, if it was read from one */
} mv_held_array;

mivox_status mv_scope_status(const mv_scope *scope) {
    return scope->device ? mv_device_status(scope->device) : scope->failure;
}

bool mv_scope_note(mv_scope *scope, mivox_status status) {
    if (scope->device)
        return mv_device_note(scope->device, status);
    scope->failure = scope->failure ? scope->failure : status;
    return !scope->failure;
}

mivox_status mv_scope_run(mv_scope *scope, mv_scope_fn run, void *shared) {
    mv_device *device = scope->device;
    if (device)
        mv_device_lock(device, scope->context->threads);
    const mivox_status status = run(scope, shared), late = device ? mv_device_finish(device) : scope->failure;
    if (device)
        mv_device_unlock(device);
    scope->failure = MIVOX_OK;
    return late ? late : status;
}

static void release(mv_array array) {
    mv_free(array.host);
    mv_mem_release(array.mem);
}

static mv_array hold(mv_scope *scope, mv_array array, const mv_buffer *source) {
    if (MV_APPEND(scope->held, (mv_held_array){array, source})) {
        release(array);
        mv_scope_note(scope, MIVOX_ERROR_MEMORY);
        return (mv_array){0};
    }
    scope->held_bytes += array.bytes;
    scope->peak_bytes = scope->held_bytes > scope->peak_bytes ? scope->held_bytes : scope->peak_bytes;
    return array;
}

void mv_scope_rewind(mv_scope *scope, int mark) {
    while (scope->held.count > mark) {
        const mv_array array = scope->held.items[--scope->held.count].array;
        scope->held_bytes -= array.bytes;
        release(array);
    }
}

void mv_scope_close(mv_scope *scope) {
    mv_scope_rewind(scope, 0);
    MV_DISCARD(scope->held);
    *scope = mv_scope_on(scope->context, scope->device);
}

mv_array mv_scope_alloc(mv_scope *scope, size_t bytes) {
    mv_array array = {.bytes = bytes};
    if (scope->device)
        array.mem = mv_mem_alloc(scope->device, bytes);
    else if (!scope->failure && !(array.host = mv_alloc(bytes)))
        scope->failure = MIVOX_ERROR_MEMORY;
    return array.mem || array.host ? hold(scope, array, NULL) : array;
}

mv_array mv_scope_zeros(mv_scope *scope, size_t bytes) {
    const mv_array array = mv_scope_alloc(scope, bytes);
    mv_fill(scope, array, 0);
    return array;
}

mv_array mv_scope_copy(mv_scope *scope, const void *host, size_t bytes) {
    const mv_array array = mv_scope_alloc(scope, bytes);
    mv_put(scope, array, 0, host, bytes);
    return array;
}

mv_array mv_scope_constant(mv_scope *scope, const void *host, size_t bytes) {
    return scope->device ? mv_scope_copy(scope, host, bytes)
                         : (mv_array){.host = (void *)host, .bytes = bytes};
}

mv_array mv_scope_read_part(mv_scope *scope, mv_buffer *buffer, size_t offset, size_t bytes) {
    mv_device *device = scope->device;
    if (device && bytes == buffer->bytes) {
        for (int i = 0; i < scope->held.count; i++)
            if (scope->held.items[i].source == buffer)
                return scope->held.items[i].array;
        return hold(scope, (mv_array){.mem = mv_buffer_to_device(buffer, device), .bytes = bytes}, buffer);
    }
    mv_mem *whole = device ? mv_mem_share(buffer->mem, device) : NULL;
    if (whole) {
        const mv_array part = mv_scope_alloc(scope, bytes);
        mv_mem_copy(part.mem, 0, whole, offset, bytes);
        mv_mem_release(whole);
        return part;
    }
    void *host;
    if (!mv_scope_note(scope, mv_buffer_host(buffer, &host)))
        return (mv_array){0};
    return mv_scope_constant(scope, (char *)host + offset, bytes);
}

mv_array mv_scope_write(mv_scope *scope, mv_buffer *buffer) {
    if (buffer->mem && buffer->mem->borrowed && buffer->mem->device == scope->device) /* see mv_stream_aim */
        return mv_scope_read(scope, buffer);
    mv_buffer_set_mem(buffer, NULL, NULL); /* a device that then failed may have had a try */
    if (!scope->device)
        return mv_scope_read(scope, buffer);
    const mv_array array = mv_scope_alloc(scope, buffer->bytes);
    if (array.mem)
        mv_buffer_keep(buffer, array.mem);
    return array;
}

void mv_put(mv_scope *scope, mv_array to, size_t offset, const void *host, size_t bytes) {
    if (scope->device)
        mv_upload(to.mem, offset, host, bytes);
    else if (!scope->failure)
        mv_parallel_copy(scope->context->threads, (char *)to.host + offset, host, bytes);
}

void mv_get(mv_scope *scope, void *host, mv_array from, size_t offset, size_t bytes) {
    if (scope->device)
        mv_download(host, from.mem, offset, bytes);
    else if (!scope->failure)
        mv_parallel_copy(scope->context->threads, host, (char *)from.host + offset, bytes);
}

void mv_copy(mv_scope *scope, mv_array to, size_t to_offset, mv_array from, size_t from_offset,
             size_t bytes) {
    if (scope->device)
        mv_mem_copy(to.mem, to_offset, from.mem, from_offset, bytes);
    else if (!scope->failure)
        mv_put(scope, to, to_offset, (char *)from.host + from_offset, bytes);
}

typedef struct filling {
    mv_array array;
    uint8_t byte;
} filling;

static mivox_status fill_mebibyte(void *shared, int64_t item, int worker) {
    (void)worker;
    const filling *job = shared;
    const size_t start = (size_t)item * MV_MIB;
    memset((char *)job->array.host + start, job->byte,
           (size_t)mv_min(MV_MIB, (int64_t)(job->array.bytes - start)));
    return MIVOX_OK;
}

void mv_fill(mv_scope *scope, mv_array array, uint8_t byte) {
    if (scope->device)
        mv_mem_fill(array.mem, 0, byte, array.bytes);
    else if (!scope->failure)
        scope->failure = mv_parallel(scope->context, mv_ceil_div((int64_t)array.bytes, MV_MIB), fill_mebibyte,
                                     &(filling){array, byte});
}
