#include "engine/job.h"

#include <math.h>

#include "device/stream.h"

mivox_status mv_scope_fall_back(mv_scope *scope, mivox_status status, const char *name) {
    MV_TRY(scope->device ? mv_fall_back(scope->context, scope->device, status, name) : status);
    mv_scope_close(scope);
    scope->device = NULL;
    return MIVOX_OK;
}

mivox_status mv_run_job(mivox_context *context, const char *name, const mv_buffer *input,
                        mv_estimate estimate, mv_scope_fn run, void *shared) {
    MV_TRY(mv_check_cancelled(context));
    mv_device_set devices = {.items = {mv_buffer_device(input)}};
    if (!devices.items[0] || (context->named_count && !mv_is_on_stream(devices.items[0])))
        MV_TRY(mv_choose_devices(context, estimate, &devices));
    mv_scope scope = mv_scope_on(context, devices.items[0]);
    mivox_status status = mv_scope_run(&scope, run, shared);
    if (status && !(status = mv_scope_fall_back(&scope, status, name)))
        status = mv_scope_run(&scope, run, shared);
    mv_scope_close(&scope);
    return status;
}

static mivox_status upload(mv_scope *scope, void *buffer) {
    const mv_array copy = mv_scope_read(scope, buffer);
    MV_TRY(mv_device_finish(scope->device));
    mv_buffer_keep(buffer, copy.mem);
    return MIVOX_OK;
}

mivox_status mv_buffer_upload_to(mivox_context *context, mv_buffer *buffer, mv_device *device) {
    mv_scope scope = mv_scope_on(context, device);
    const mivox_status status = mv_scope_run(&scope, upload, buffer);
    mv_scope_close(&scope);
    return status;
}

mivox_status mv_buffer_upload(mivox_context *context, mv_buffer *buffer) {
    mv_device_set devices;
    MV_TRY(mv_choose_devices(context, (mv_estimate){.cpu_ms = INFINITY}, &devices));
    return devices.items[0] ? mv_buffer_upload_to(context, buffer, devices.items[0]) : MIVOX_OK;
}
