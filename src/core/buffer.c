#include "core/buffer.h"

#include <string.h>

#include "core/memory.h"

void mv_buffer_init(mv_buffer *buffer, size_t bytes) {
    *buffer = (mv_buffer){.bytes = bytes};
    pthread_mutex_init(&buffer->lock, NULL);
}

void mv_buffer_destroy(mv_buffer *buffer) {
    mv_buffer_set_mem(buffer, NULL, NULL);
    if (buffer->release_host)
        buffer->release_host(buffer->host_owner);
    pthread_mutex_destroy(&buffer->lock);
}

static mivox_status make_host_copy(mv_buffer *buffer) {
    void *host = mv_alloc(buffer->bytes);
    if (!host)
        return MIVOX_ERROR_MEMORY;
    const mivox_status status =
        buffer->mem ? buffer->mem_methods->fetch(buffer->mem, host, 0, buffer->bytes) : MIVOX_OK;
    if (status) {
        mv_free(host);
        return status;
    }
    buffer->host = buffer->host_owner = host;
    buffer->release_host = mv_free;
    return MIVOX_OK;
}

mivox_status mv_buffer_host(mv_buffer *buffer, void **host) {
    pthread_mutex_lock(&buffer->lock);
    const mivox_status status = buffer->host ? MIVOX_OK : make_host_copy(buffer);
    *host = buffer->host;
    pthread_mutex_unlock(&buffer->lock);
    return status;
}

bool mv_buffer_on_host(mv_buffer *buffer) {
    pthread_mutex_lock(&buffer->lock);
    const bool present = buffer->host != NULL;
    pthread_mutex_unlock(&buffer->lock);
    return present;
}

mivox_status mv_buffer_peek(const mv_buffer *buffer, size_t offset, size_t bytes, void *room,
                            const void **part) {
    pthread_mutex_t *lock = (pthread_mutex_t *)&buffer->lock;
    mivox_status status = MIVOX_OK;
    pthread_mutex_lock(lock);
    *part = buffer->host ? (const char *)buffer->host + offset : room;
    if (!buffer->host && buffer->mem)
        status = buffer->mem_methods->fetch(buffer->mem, room, offset, bytes);
    else if (!buffer->host)
        memset(room, 0, bytes);
    pthread_mutex_unlock(lock);
    return status;
}

void mv_buffer_set_mem(mv_buffer *buffer, mv_mem *mem, const mv_mem_methods *methods) {
    pthread_mutex_lock(&buffer->lock);
    if (buffer->mem)
        buffer->mem_methods->release(buffer->mem);
    buffer->mem = mem;
    buffer->mem_methods = methods;
    pthread_mutex_unlock(&buffer->lock);
}
