/* Work that is no operator, such as measuring: it gets a scope, and the CPU to fall back on. */
#ifndef MV_ENGINE_JOB_H
#define MV_ENGINE_JOB_H

#include "engine/device_set.h"
#include "engine/op.h"

/* Under auto the job runs where `input` already is, or else where `estimate` favours. After a device's
 * failure `run` is called again for the CPU, and must then discard its earlier results. */
mivox_status mv_run_job(mivox_context *context, const char *name, const mv_buffer *input,
                        mv_estimate estimate, mv_scope_fn run, void *shared);

/* For a scope that lasts through many runs, after one has failed with `status`. If the CPU may take over, it
 * empties the scope, moves it there and gives MIVOX_OK. */
mivox_status mv_scope_fall_back(mv_scope *scope, mivox_status status, const char *name);

/* Gives the buffer a copy on the device. */
mivox_status mv_buffer_upload_to(mivox_context *context, mv_buffer *buffer, mv_device *device);
/* The same for the context's first device, if that is not the CPU. */
mivox_status mv_buffer_upload(mivox_context *context, mv_buffer *buffer);

#endif
