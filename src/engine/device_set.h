/* The devices that a context uses: starting them, choosing among them, and leaving them for the CPU. */
#ifndef MV_ENGINE_DEVICE_SET_H
#define MV_ENGINE_DEVICE_SET_H

#include "core/context.h"
#include "device/control.h"

/* Rough times for a job on all the context's threads, and on a started GPU with its transfers. */
typedef struct mv_estimate {
    double cpu_ms, gpu_ms;
} mv_estimate;

/* The devices that do a job. There is at least one, and NULL stands for the CPU. */
typedef struct mv_device_set {
    mv_device *items[MV_MAX_DEVICES];
    int count;
    char reason[256];
} mv_device_set;

/* The devices that the context names, or under auto the one that should finish first. They belong to
 * the context. Fails if a named device is absent. */
mivox_status mv_choose_devices(mivox_context *context, mv_estimate estimate, mv_device_set *devices);

/* NULL if it has only the CPU. */
mv_device *mv_first_device(const mv_device_set *devices);

/* A device for work that of all devices only OpenCL's can run: the twin of `card`, or for NULL any. Gives
 * NULL if there is none and the CPU can do the work. */
mivox_status mv_opencl_stand_in(mivox_context *context, const mv_device *card, const char *work, bool cpu_can,
                                mv_device **device);

/* The context's first device, opened for work on a caller's stream and entered: see device/stream.h. */
mivox_status mv_enter_stream(mivox_context *context, void *stream, mv_device **device);

/* Starts, in the background, what mv_choose_devices would start for such a job. */
void mv_start_devices_early(mivox_context *context, mv_estimate estimate);

/* Call this when `device` cannot do `work`, with the status whose message says why. It gives MIVOX_OK
 * after one warning if the work may move to the CPU, and a failure if it may not. */
mivox_status mv_fall_back(mivox_context *context, mv_device *device, mivox_status status, const char *work);

/* The same where nothing else can do the work, so it gives the failure. */
mivox_status mv_device_failed(mivox_context *context, mv_device *device, mivox_status status,
                              const char *work);

/* "cpu" for NULL. */
const char *mv_device_name(const mv_device *device);

#endif
