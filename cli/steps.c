#include "steps.h"

#include <sys/stat.h>

mivox_status with_pipeline(invocation *call, const char *const *texts, int count,
                           mivox_status (*use)(invocation *call, const mivox_pipeline *pipeline)) {
    mivox_pipeline *pipeline;
    TRY(mivox_pipeline_create(&pipeline));
    mivox_status status = MIVOX_OK;
    for (int i = 0; i < count && !status; i++)
        status = mivox_pipeline_add(call->context, pipeline, texts[i]);
    if (!status)
        status = use(call, pipeline);
    mivox_pipeline_destroy(pipeline);
    return status;
}

mivox_status read_pipeline_input(invocation *call, const mivox_pipeline *pipeline, mivox_image **image) {
    struct stat file;
    if (stat(call->words[0], &file) == 0)
        mivox_pipeline_prepare(call->context, pipeline, file.st_size / 2); /* most scans have 16-bit voxels */
    return read_input(call, call->words[0], image);
}
