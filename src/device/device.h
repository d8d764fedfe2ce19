/* A GPU, whichever driver runs it.
 *
 * Work is queued, and runs in the order given. The first failure sticks: later calls do nothing and
 * give NULL. Code that should also run on the CPU works through a scope (scope.h). */
#ifndef MV_DEVICE_DEVICE_H
#define MV_DEVICE_DEVICE_H

#include "core/buffer.h"
#include "core/error.h"
#include "core/numbers.h"

typedef struct mv_device mv_device;

typedef struct mv_device_info {
    char name[16];    /* as in the device setting: "cuda:0" */
    char model[128];  /* as its maker calls it */
    char address[24]; /* on the PCI bus, as domain:bus:device; empty if the driver does not say */
    bool is_gpu;      /* OpenCL also offers CPUs */
    bool has_f64;
    bool is_cuda; /* runs the kernels' `#if CUDA` parts */
    int units;    /* multiprocessors: launch several groups for each */
    size_t memory, largest_buffer;
    size_t local_memory, argument_bytes; /* the most that a kernel may have */
    char unusable[160];                  /* why this build cannot use it, or empty */
} mv_device_info;

const mv_device_info *mv_device_about(const mv_device *device);
/* The failure so far, without waiting. */
mivox_status mv_device_status(const mv_device *device);
/* Waits for all queued work. Gives the first failure and clears it. */
mivox_status mv_device_finish(mv_device *device);

/* Memory is uninitialised and aligned to 256 bytes. It may be released as soon as the work that
 * uses it is queued. It keeps its device alive. */
mv_mem *mv_mem_alloc(mv_device *device, size_t bytes);
mv_mem *mv_mem_retain(mv_mem *mem);
void mv_mem_release(mv_mem *mem);
mv_device *mv_mem_device(const mv_mem *mem);
/* How much more may be allocated. */
size_t mv_device_room(mv_device *device);

/* `host` is free to change on return. */
void mv_upload(mv_mem *to, size_t offset, const void *host, size_t bytes);
/* Waits until the bytes have arrived. */
void mv_download(void *host, mv_mem *from, size_t offset, size_t bytes);
void mv_mem_copy(mv_mem *to, size_t to_offset, mv_mem *from, size_t from_offset, size_t bytes);
void mv_mem_fill(mv_mem *mem, size_t offset, uint8_t byte, size_t bytes);

/* The device of this process that has a copy of the buffer, or NULL. */
mv_device *mv_buffer_device(const mv_buffer *buffer);
/* The buffer's copy on this device, uploaded if need be. Release it after use. */
mv_mem *mv_buffer_to_device(mv_buffer *buffer, mv_device *device);
/* Makes finished `mem` the buffer's device copy. The buffer takes its own reference. */
void mv_buffer_keep(mv_buffer *buffer, mv_mem *mem);

#endif
