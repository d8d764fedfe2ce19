#ifndef MV_ENGINE_RUN_H
#define MV_ENGINE_RUN_H

#include <mivox/streams.h>

#include "engine/profile.h"

/* Runs the steps on the context's devices. The result is on the host, unless the input is on a device
 * and the result fits there too. `profile` is NULL or zeroed. The further outputs that the steps want are the
 * caller's to release, also after a failure. */
mivox_status mv_run(mivox_context *context, const mv_step *steps, int count, mivox_image *input,
                    mv_profile *profile, mivox_image **output);

/* The same for an input that is on a caller's stream, into the memory that `allocate` gives. */
mivox_status mv_run_on_stream(mivox_context *context, const mv_step *steps, int count, mivox_image *input,
                              mivox_allocate_fn allocate, void *user);

mv_estimate mv_plan_estimate(const mivox_context *context, const mv_plan *plan);

#endif
