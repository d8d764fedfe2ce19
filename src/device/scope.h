/* Where work runs, the CPU or a device, and the memory that it holds there. Operators, jobs and applications
 * all work through a scope, so each is written once.
 *
 * Work runs in the order given; on a device it is only queued. The first failure sticks, and later calls do
 * nothing: so a launcher is a plain list of calls that ends with mv_scope_status. Check that too before
 * following an array's host pointer. */
#ifndef MV_DEVICE_SCOPE_H
#define MV_DEVICE_SCOPE_H

#include "core/context.h"
#include "core/list.h"
#include "device/device.h"

/* Memory of a scope: `host` on the CPU, and `mem` on a device. After a failure both are NULL. */
typedef struct mv_array {
    void *host;
    mv_mem *mem;
    size_t bytes;
} mv_array;

/* Start from {context, device}, and end with mv_scope_close. It serves one thread at a time. */
typedef struct mv_scope {
    mivox_context *context;
    mv_device *device; /* NULL for the CPU */
    mivox_status failure;
    MV_SHORT_LIST(struct mv_held_array) held; /* oldest first */
    size_t held_bytes, peak_bytes;
} mv_scope;

static inline mv_scope mv_scope_on(mivox_context *context, mv_device *device) {
    return (mv_scope){.context = context, .device = device};
}

/* Gives back all its memory. It may be used again. */
void mv_scope_close(mv_scope *scope);
/* The failure so far, without waiting. */
mivox_status mv_scope_status(const mv_scope *scope);
/* Makes a failure stick. True while there has been none. */
bool mv_scope_note(mv_scope *scope, mivox_status status);

typedef mivox_status (*mv_scope_fn)(mv_scope *scope, void *shared);
/* Calls `run` with the device to itself, and waits for what it queued. Gives the first failure and clears it.
 */
mivox_status mv_scope_run(mv_scope *scope, mv_scope_fn run, void *shared);

/* Arrays last until the scope is rewound to an earlier mark, which it may be as soon as the work that uses
 * them is queued. Both kinds of memory come from pools, so a repeated run asks the system for none. */
mv_array mv_scope_alloc(mv_scope *scope, size_t bytes);
mv_array mv_scope_zeros(mv_scope *scope, size_t bytes);
mv_array mv_scope_copy(mv_scope *scope, const void *host, size_t bytes);
/* For bytes that nothing changes while the array lasts, which the CPU therefore need not copy. */
mv_array mv_scope_constant(mv_scope *scope, const void *host, size_t bytes);
/* Likewise some or all of a buffer's bytes, from wherever they are. */
mv_array mv_scope_read_part(mv_scope *scope, mv_buffer *buffer, size_t offset, size_t bytes);
static inline mv_array mv_scope_read(mv_scope *scope, mv_buffer *buffer) {
    return mv_scope_read_part(scope, buffer, 0, buffer->bytes);
}
/* Uninitialised memory that becomes the only copy of a new buffer. */
mv_array mv_scope_write(mv_scope *scope, mv_buffer *buffer);

static inline int mv_scope_mark(const mv_scope *scope) {
    return scope->held.count;
}

void mv_scope_rewind(mv_scope *scope, int mark);

/* `host` is free to change on return. */
void mv_put(mv_scope *scope, mv_array to, size_t offset, const void *host, size_t bytes);
/* Waits until the bytes have arrived. */
void mv_get(mv_scope *scope, void *host, mv_array from, size_t offset, size_t bytes);
void mv_copy(mv_scope *scope, mv_array to, size_t to_offset, mv_array from, size_t from_offset, size_t bytes);
void mv_fill(mv_scope *scope, mv_array array, uint8_t byte);

#endif
