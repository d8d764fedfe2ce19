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
    atomic_bool lent; /* another library may still have work queued on it */
    bool borrowed;    /* another library's, and never in the pool */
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

struct mv_device {
    const mv_driver *driver;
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
};

/* Remembers the status if it is the first failure. True while there has been none. */
bool mv_device_note(mv_device *device, mivox_status status);
bool mv_fault_due(mv_device *device, mv_fault kind);

void mv_mem_give_back(mv_mem *borrowed);
void mv_pool_drop_spares(mv_device *device);
void mv_pinned_drain(mv_device *device);
void mv_pinned_destroy(mv_device *device);
void mv_programs_destroy(mv_device *device);

#endif
