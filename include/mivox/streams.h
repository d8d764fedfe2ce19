/* Work that is queued on the caller's CUDA stream, on the caller's memory. docs/c.md says which steps wait.
 * A stream is a CUstream of the primary context on the context's first device, or NULL for the default one.
 * MIVOX_ERROR_UNSUPPORTED may mean that this device does not run through CUDA. */
#ifndef MIVOX_STREAMS_H
#define MIVOX_STREAMS_H

#include "meaning.h"
#include "pipeline.h"

/* The task that the progress callback is given when a queued call first has to wait for its stream. */
#define MIVOX_TASK_WAITING "waiting for the stream"

/* Gives device memory for a result, which the stream may write from now on; or NULL to fail the call. */
typedef void *(*mivox_allocate_fn)(void *user, mivox_type type, const mivox_geometry *geometry,
                                   mivox_holds holds);

/* Queues the pipeline on `voxels`, and returns without waiting. `allocate` is called once, on this thread. As
 * with a kernel's arguments, the input and the result may be freed in the stream's order. If the stream is
 * being captured, the graph keeps all else that it needs, and a step that would have to wait fails. */
MIVOX_API mivox_status mivox_pipeline_queue(mivox_context *context, const mivox_pipeline *pipeline,
                                            mivox_type type, const mivox_geometry *geometry,
                                            mivox_holds holds, void *voxels, void *stream,
                                            mivox_allocate_fn allocate, void *user);

/* As mivox_image_wrap_cuda, for a step's second image. Calls that are queued on the same stream read it in
 * their turn, and any other use waits for the stream first, so the stream must outlive the image. */
MIVOX_API mivox_status mivox_image_wrap_queued(mivox_context *context, mivox_type type,
                                               const mivox_geometry *geometry, void *voxels, void *stream,
                                               void (*release)(void *owner), void *owner,
                                               mivox_image **image);

#endif
