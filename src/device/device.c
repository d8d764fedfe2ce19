/* A device's life, failures, queues and timers. */
#include <stdlib.h>
#include <string.h>

#include "core/system.h"
#include "core/text.h"
#include "device/internal.h"

typedef struct driver {
    const mv_driver *driver;
    atomic_int process; /* the one that started it */
} driver;

static driver *driver_of(const char *kind) {
    static driver cuda = {.driver = &mv_cuda_driver}, opencl = {.driver = &mv_opencl_driver};
    return strcmp(kind, mv_cuda_driver.kind) == 0 ? &cuda : &opencl;
}

mivox_status mv_device_count(const char *kind, int *count) {
    driver *chosen = driver_of(kind);
    *count = 0;
    if (chosen->process && chosen->process != mv_process_id())
        return mv_fail(MIVOX_ERROR_DEVICE, "the %s driver was started before this process forked", kind);
    MV_TRY(chosen->driver->count(count));
    chosen->process = mv_process_id();
    return MIVOX_OK;
}

mivox_status mv_device_describe(const char *kind, int index, mv_device_info *info) {
    *info = (mv_device_info){0};
    mv_format(info->name, sizeof info->name, "%s:%d", kind, index);
    return driver_of(kind)->driver->describe(index, info);
}

static void read_fault_setting(mv_device *device) {
    static const char *const kinds[MV_FAULT_KINDS] = {"open:", "allocate:", "launch:", "lost:"};
    const char *setting = getenv("MIVOX_FAULT");
    for (int kind = 0; setting && kind < MV_FAULT_KINDS; kind++)
        if (strncmp(setting, kinds[kind], strlen(kinds[kind])) == 0)
            device->calls_until_fault[kind] = strtol(setting + strlen(kinds[kind]), NULL, 10);
}

bool mv_fault_due(mv_device *device, mv_fault kind) {
    return device->calls_until_fault[kind] > 0 && --device->calls_until_fault[kind] == 0;
}

mivox_status mv_device_open(const char *kind, int index, size_t memory_cap, mv_device **opened) {
    mv_device *device = calloc(1, sizeof *device);
    if (!device)
        return mv_fail_memory();
    device->driver = driver_of(kind)->driver;
    device->index = index;
    read_fault_setting(device);
    mivox_status status = mv_device_describe(kind, index, &device->info);
    if (!status)
        status = mv_fault_due(device, MV_FAULT_OPEN)
                     ? mv_fail(MIVOX_ERROR_DEVICE, "MIVOX_FAULT failed the start")
                     : device->driver->open(index, &device->link);
    if (status) {
        free(device);
        return status;
    }
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(&device->lock, &recursive);
    pthread_mutexattr_destroy(&recursive);
    pthread_mutex_init(&device->pool.lock, NULL);
    device->pool.cap = memory_cap && memory_cap < device->info.memory ? memory_cap : device->info.memory;
    device->references = 1;
    device->process = mv_process_id();
    device->copy_threads = mv_core_count();
    *opened = device;
    return MIVOX_OK;
}

static void drop_event(mv_device *device, void *event) {
    if (event)
        device->driver->drop_event(device->link, event);
}

void mv_device_release(mv_device *device) {
    if (!device || --device->references > 0 || !mv_device_is_ours(device))
        return;
    mv_pool_drop_spares(device);
    mv_pinned_destroy(device);
    mv_programs_destroy(device);
    for (int queue = 0; queue < MV_QUEUE_COUNT; queue++)
        drop_event(device, device->lane_events[queue]);
    drop_event(device, device->pool_event);
    for (int i = 0; i < device->timers.count; i++) {
        drop_event(device, device->timers.items[i].start);
        drop_event(device, device->timers.items[i].stop);
    }
    device->driver->close(device->link);
    pthread_mutex_destroy(&device->lock);
    pthread_mutex_destroy(&device->pool.lock);
    MV_DISCARD(device->timers);
    free(device);
}

bool mv_device_is_ours(const mv_device *device) {
    return device->process == mv_process_id();
}

const mv_device_info *mv_device_about(const mv_device *device) {
    return &device->info;
}

void mv_device_lock(mv_device *device, int copy_threads) {
    pthread_mutex_lock(&device->lock);
    device->copy_threads = copy_threads;
}

void mv_device_unlock(mv_device *device) {
    pthread_mutex_unlock(&device->lock);
}

bool mv_device_note(mv_device *device, mivox_status status) {
    if (status && !device->failure) {
        device->failure = status;
        mv_format(device->message, sizeof device->message, "%s", mivox_error_message());
    }
    return !device->failure;
}

mivox_status mv_device_status(const mv_device *device) {
    return device->failure ? mv_fail(device->failure, "%s", device->message) : MIVOX_OK;
}

mivox_status mv_device_finish(mv_device *device) {
    mv_pinned_drain(device, &device->downloads);
    if (!device->serves_streams) {
        mv_pinned_drain(device, &device->uploads);
        mv_device_note(device, device->driver->finish(device->link));
    }
    if (device->lost)
        mv_device_note(device, mv_fail(MIVOX_ERROR_DEVICE, "MIVOX_FAULT lost the device"));
    for (int i = 0; i < device->running_timers && !device->failure; i++) {
        const mv_timer *timer = &device->timers.items[i];
        double ms = 0;
        mv_device_note(device, device->driver->elapsed_ms(device->link, timer->start, timer->stop, &ms));
        *timer->ms += ms;
    }
    device->running_timers = 0;
    const mivox_status status = mv_device_status(device);
    device->failure = MIVOX_OK;
    return status;
}

void mv_queue_follow(mv_device *device, mv_queue queue, mv_queue other) {
    void **event = &device->lane_events[other];
    if (!device->failure && mv_device_note(device, device->driver->mark(device->link, other, event)))
        mv_device_note(device, device->driver->queue_await(device->link, queue, *event));
}

void mv_await_compute(mv_device *device) {
    void **event = &device->lane_events[MV_QUEUE_COMPUTE];
    if (!device->failure && !device->serves_streams &&
        mv_device_note(device, device->driver->mark(device->link, MV_QUEUE_COMPUTE, event)))
        mv_device_note(device, device->driver->await(device->link, *event));
}

void mv_timer_start(mv_device *device, double *ms) {
    if (device->failure)
        return;
    if (device->running_timers == device->timers.count &&
        !mv_device_note(device, MV_APPEND(device->timers, (mv_timer){0})))
        return;
    mv_timer *timer = &device->timers.items[device->running_timers];
    timer->ms = ms;
    mv_device_note(device, device->driver->mark(device->link, MV_QUEUE_COMPUTE, &timer->start));
}

void mv_timer_stop(mv_device *device) {
    if (device->failure)
        return;
    mv_timer *timer = &device->timers.items[device->running_timers++];
    mv_device_note(device, device->driver->mark(device->link, MV_QUEUE_COMPUTE, &timer->stop));
}

mv_traffic mv_device_take_traffic(mv_device *device) {
    pthread_mutex_lock(&device->pool.lock);
    const mv_traffic traffic = {device->uploaded, device->downloaded, device->pool.peak_held_bytes};
    device->uploaded = device->downloaded = 0;
    device->pool.peak_held_bytes = device->pool.held_bytes;
    pthread_mutex_unlock(&device->pool.lock);
    return traffic;
}
