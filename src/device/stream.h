/* A device that works on a caller's CUDA stream. It is an opening of the card that serves nothing else, and
 * none of its memory outlives a call, so only one call's threads ever see it.
 *
 * Between mv_stream_enter and mv_stream_leave all its queues are that stream, and only downloads wait. */
#ifndef MV_DEVICE_STREAM_H
#define MV_DEVICE_STREAM_H

#include "core/context.h"
#include "device/control.h"

/* Another opening of a CUDA device. */
mivox_status mv_stream_device_open(const mv_device *card, size_t memory_cap, mv_device **device);
/* False for NULL. */
bool mv_is_on_stream(const mv_device *device);

mivox_status mv_stream_enter(mv_device *device, mivox_context *context, void *stream);
/* Takes the call's status, and gives the first failure. */
mivox_status mv_stream_leave(mv_device *device, mivox_status status);

/* Makes the caller's memory the only copy of a new buffer. */
mivox_status mv_stream_input(mv_device *device, void *address, mv_buffer *buffer);
/* Has mv_scope_write put a new buffer at `address`, if kernels can write there. */
void mv_stream_aim(mv_device *device, void *address, mv_buffer *buffer);
/* Copies a result to `address`, unless it was made there. */
mivox_status mv_stream_deliver(mv_device *device, void *address, mv_buffer *buffer);

#endif
