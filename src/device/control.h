/* What the engine needs beyond device.h: finding and opening devices, overlap, and timing. */
#ifndef MV_DEVICE_CONTROL_H
#define MV_DEVICE_CONTROL_H

#include "device/device.h"

/* Counts the devices of a kind, "cuda" or "opencl", which starts its driver. With no driver it fails
 * with MIVOX_ERROR_UNSUPPORTED, and with a broken one with MIVOX_ERROR_DEVICE. */
mivox_status mv_device_count(const char *kind, int *count);
mivox_status mv_device_describe(const char *kind, int index, mv_device_info *info);
/* `memory_cap` is 0 for none. */
mivox_status mv_device_open(const char *kind, int index, size_t memory_cap, mv_device **device);
void mv_device_release(mv_device *device);
/* The same for the one that opened it. Images may outlive that, but its spare memory should not. */
void mv_device_close(mv_device *device);
/* False in a forked child, where the parent's devices must be left alone. */
bool mv_device_is_ours(const mv_device *device);

/* Keeps other threads from fetching images off the device, and sets how many threads stage transfers. */
void mv_device_lock(mv_device *device, int copy_threads);
void mv_device_unlock(mv_device *device);

/* Another library's memory, which the work now queued on `stream` fills. */
typedef struct mv_loan {
    void *address;
    size_t bytes;
    void *stream;
    bool waits;                   /* for that work now, and not at the first use that needs to */
    void (*release)(void *owner); /* may be NULL */
    void *owner;
} mv_loan;

/* Fails with MIVOX_ERROR_UNSUPPORTED. NULL is the CPU. */
mivox_status mv_check_is_cuda(const mv_device *device);
/* That memory, or a copy if it is not aligned. After a success it is released when no longer needed. */
mivox_status mv_mem_borrow(mv_device *device, const mv_loan *loan, mv_mem **mem);
/* The address, for another library, or NULL if the driver shares no memory. */
void *mv_mem_lend(mv_mem *mem);

/* Queues run side by side. Everything in device.h is queued on the compute queue. */
typedef enum mv_queue { MV_QUEUE_COMPUTE, MV_QUEUE_UPLOAD, MV_QUEUE_DOWNLOAD, MV_QUEUE_COUNT } mv_queue;

/* Later work on `queue` waits for all that is now queued on `other`. */
void mv_queue_follow(mv_device *device, mv_queue queue, mv_queue other);
/* Waits for the compute queue alone, unless it is a caller's stream, and keeps any failure. */
void mv_await_compute(mv_device *device);
void mv_upload_on(mv_queue queue, mv_mem *to, size_t offset, const void *host, size_t bytes);
/* The bytes reach `host` during later downloads, and at the latest in mv_device_finish. */
void mv_download_on(mv_queue queue, void *host, mv_mem *from, size_t offset, size_t bytes);

/* mv_device_finish adds the device's time between these two to *ms. */
void mv_timer_start(mv_device *device, double *ms);
void mv_timer_stop(mv_device *device);

typedef struct mv_traffic {
    size_t uploaded, downloaded;
    size_t peak_bytes; /* held from the driver, in use or spare */
} mv_traffic;

/* The traffic since the previous call. */
mv_traffic mv_device_take_traffic(mv_device *device);

#endif
