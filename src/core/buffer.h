/* Bytes that live on the host, on a device or on both. Images, point sets and surfaces use it. */
#ifndef MV_CORE_BUFFER_H
#define MV_CORE_BUFFER_H

#include <pthread.h>
#include <stdbool.h>

#include <mivox/base.h>

/* Device memory, which core can only fetch and release. */
typedef struct mv_mem mv_mem;

typedef struct mv_mem_methods {
    mivox_status (*fetch)(mv_mem *mem, void *host, size_t offset, size_t bytes);
    void (*release)(mv_mem *mem);
} mv_mem_methods;

/* Each copy that is present is current: writing to one drops the other. */
typedef struct mv_buffer {
    size_t bytes;
    void *host;
    void (*release_host)(void *owner);
    void *host_owner;
    mv_mem *mem;
    const mv_mem_methods *mem_methods;
    pthread_mutex_t lock; /* lets several threads read one buffer */
} mv_buffer;

/* Starts a buffer with no copy anywhere. */
void mv_buffer_init(mv_buffer *buffer, size_t bytes);
void mv_buffer_destroy(mv_buffer *buffer);
/* The host copy: fetched if only a device has one, and uninitialised if there was no copy at all. */
mivox_status mv_buffer_host(mv_buffer *buffer, void **host);
/* Points to some of the bytes: in the host copy, or else in `room`, to which only they are fetched. */
mivox_status mv_buffer_peek(const mv_buffer *buffer, size_t offset, size_t bytes, void *room,
                            const void **part);
bool mv_buffer_on_host(mv_buffer *buffer);
/* Takes over `mem` as the device copy, in place of any earlier one. NULL only drops that. */
void mv_buffer_set_mem(mv_buffer *buffer, mv_mem *mem, const mv_mem_methods *methods);

#endif
