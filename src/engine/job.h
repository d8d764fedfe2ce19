/* Work that is no operator, such as measuring: it gets a device, memory there, and the CPU to fall back on.
 */
#ifndef MV_ENGINE_JOB_H
#define MV_ENGINE_JOB_H

#include "engine/fleet.h"
#include "engine/op.h"

enum { MV_JOB_ARRAYS = 24 };

/* Memory where the job runs: one of the two is set, unless the job has failed. */
typedef struct mv_job_array {
    void *host;
    mv_mem *mem;
} mv_job_array;

typedef struct mv_job {
    mivox_context *context;
    mv_device *device; /* NULL on the CPU */
    mivox_status failure;
    mv_job_array owned[MV_JOB_ARRAYS];
    int owned_count;
} mv_job;

/* After a device's failure it is called again for the CPU, and must then discard its earlier results. */
typedef mivox_status (*mv_job_fn)(mv_job *job, void *shared);

/* Under auto the job runs where `input` already is, or else where `estimate` favours. */
mivox_status mv_run_job(mivox_context *context, const char *name, const mv_buffer *input,
                        mv_estimate estimate, mv_job_fn run, void *shared);

/* These last until the job ends. A failure sticks, so check mv_job_status once before using host memory. */
mv_job_array mv_job_scratch(mv_job *job, size_t bytes);
mv_job_array mv_job_read(mv_job *job, mv_buffer *buffer);
/* Uninitialised memory that becomes the only copy of a new buffer. */
mv_job_array mv_job_write(mv_job *job, mv_buffer *buffer);
/* One volume of an image. */
mv_volume mv_job_volume(mv_job *job, mivox_image *image, int64_t index);
mivox_status mv_job_status(const mv_job *job);

/* Gives the buffer a copy on the context's first device, if that is not the CPU. */
mivox_status mv_buffer_upload(mivox_context *context, mv_buffer *buffer);

#endif
