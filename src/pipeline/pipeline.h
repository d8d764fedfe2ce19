#ifndef MV_PIPELINE_PIPELINE_H
#define MV_PIPELINE_PIPELINE_H

#include <mivox/pipeline.h>

#include "core/sources.h"
#include "engine/plan.h"
#include "pipeline/inputs.h"

/* What a step's arguments point into. */
typedef struct mv_step_files {
    mivox_options *parameters;
    mv_value args[MV_MAX_PARAMS];
    mivox_image *images[MV_MAX_PARAMS];
    mivox_transform *transforms[MV_MAX_PARAMS];
    char *contents[MV_MAX_PARAMS];
    char *text;
} mv_step_files;

struct mivox_pipeline {
    mv_step steps[MV_MAX_STEPS];
    mv_step_files *stores[MV_MAX_STEPS];
    int count;
    mv_sources sources; /* the files that the steps name */
};

/* The steps with the files that their patterns name for one input. It borrows the other steps. Destroy `*own`
 * also after a failure. */
mivox_status mv_pipeline_for_input(mivox_context *context, const mivox_pipeline *pipeline, mv_subject input,
                                   mivox_pipeline **own);

/* Removes the steps from `count` on. */
void mv_pipeline_truncate(mivox_pipeline *pipeline, int count);

#endif
