/* A device's state, shared by the files of src/device. */
#ifndef MV_DEVICE_INTERNAL_H
#define MV_DEVICE_INTERNAL_H

#include <stdatomic.h>

#include "core/list.h"
#include "device/driver.h"

struct mv_mem {
    mv_device *device;
    void *handle;
    size_t bytes;
    atomic_int references;
    mv_mem *next_spare;
    atomic_bool lent;       /* work that its owner does not know of may still be queued on it */
    bool borrowed;          /* another library's, and never in the pool */
    atomic_bool is_pending; /* `stream` may not have filled it yet */
    void *stream;
    void (*give_back)(void *owner);
    void *owner;
};

typedef struct mv_pool {
    pthread_mutex_t lock;
    mv_mem *spare; /* newest first */
    size_t cap;
    size_t live_bytes, held_bytes; /* in use; in use or spare */
    size_t most_live_bytes, peak_held_bytes;
    size_t driver_free_bytes; /* as last asked, with what the pool held then */
    double asked_ms;
} mv_pool;

/* Transfers pass through pinned memory, since drivers copy pageable memory on one thread. */
typedef struct mv_pinned_slot {
    void *host, *pinned, *event;
    size_t capacity;
    bool busy;
    void *destination; /* of a download that has yet to be copied out */
    size_t bytes;
} mv_pinned_slot;

enum { MV_PINNED_SLOTS = 6 };

typedef struct mv_pinned_ring {
    mv_pinned_slot slots[MV_PINNED_SLOTS];
    int next;
} mv_pinned_ring;

typedef struct mv_timer {
    void *start, *stop;
    double *ms;
} mv_timer;

/* MIVOX_FAULT=KIND:N makes the Nth call of one kind fail, to exercise the fallback. */
typedef enum mv_fault {
    MV_FAULT_OPEN,
    MV_FAULT_ALLOCATE,
    MV_FAULT_LAUNCH,
    MV_FAULT_LOST,
    MV_FAULT_KINDS
} mv_fault;

/* The call that a device is queueing on a caller's stream: see stream.h. */
typedef struct mv_stream_call {
    mivox_context *context;
    void *stream;
    struct mv_capture *capture; /* NULL unless the stream is being captured */
    bool was_strict, uses_pool, has_waited;
} mv_stream_call;

struct mv_device {
    const mv_driver *driver;
    int index;
    void *link;
    mv_device_info info;
    atomic_int references;
    int process;
    pthread_mutex_t lock;
    int copy_threads;

    mivox_status failure;
    char message[MV_MESSAGE_SIZE];
    long calls_until_fault[MV_FAULT_KINDS];
    bool lost;

    mv_pool pool;
    mv_pinned_ring uploads, downloads;
    size_t uploaded, downloaded;
    struct mv_program *programs;
    void *lane_events[MV_QUEUE_COUNT];
    MV_SHORT_LIST(mv_timer) timers; /* kept, with their events, for reuse */
    int running_timers;

    bool serves_streams;
    mv_stream_call call;
    void *pool_event; /* the end of the last such call that used the pool's memory */
};

/* Remembers the status if it is the first failure. True while there has been none. */
bool mv_device_note(mv_device *device, mivox_status status);
bool mv_fault_due(mv_device *device, mv_fault kind);

/* What kernels may assume of their memory. */
static inline bool mv_is_aligned(const void *address) {
    return (uintptr_t)address % 256 == 0;
}

/* Call this before queueing any work on the memory. A failure sticks in its device. */
void mv_mem_use(mv_mem *mem);
/* Memory that is somebody else's, and needs no giving back. */
mv_mem *mv_mem_over(mv_device *device, void *address, size_t bytes);
/* A reference to the same bytes for `device`, or NULL if it cannot reach them. `mem` may be NULL. */
mv_mem *mv_mem_share(mv_mem *mem, mv_device *device);
/* Memory on which no work was ever queued. */
mv_mem *mv_mem_alloc_fresh(mv_device *device, size_t bytes);

/* For a device that serves streams. */
void mv_stream_use(mv_mem *mem);
bool mv_stream_may_wait(mv_device *device);
mv_mem *mv_capture_alloc(mv_device *device, size_t bytes);
void mv_capture_upload(mv_mem *to, size_t offset, const void *host, size_t bytes);
mivox_status mv_refuse_capture(void);
void mv_free_ended_captures(void);

void mv_mem_give_back(mv_mem *borrowed);
void mv_pool_drop_spares(mv_device *device);
void mv_pinned_drain(mv_device *device, mv_pinned_ring *ring);
void mv_pinned_destroy(mv_device *device);
void mv_programs_destroy(mv_device *device);

#endif
