#ifndef MIVOX_CLI_STEPS_H
#define MIVOX_CLI_STEPS_H

#include "command.h"

#define STEP_HELP                                                                                            \
    "A STEP is name:key=value,key=value, and mivox ops lists the names.\n"                                   \
    "Lengths are voxels (2) or physical (1.5mm), for all axes or each (2x2x0)."

/* Builds a pipeline from the texts, gives it to `use`, and destroys it. */
mivox_status with_pipeline(invocation *call, const char *const *texts, int count,
                           mivox_status (*use)(invocation *call, const mivox_pipeline *pipeline));

/* Reads the first word as the pipeline's input, while any GPU that the job needs starts. */
mivox_status read_pipeline_input(invocation *call, const mivox_pipeline *pipeline, mivox_image **image);

#endif
