#include "engine/job.h"

#include <math.h>

#include "core/memory.h"

static mv_job_array own(mv_job *job, mv_job_array array) {
    if (job->owned_count < MV_JOB_ARRAYS) {
        job->owned[job->owned_count++] = array;
        return array;
    }
    mv_free(array.host);
    mv_mem_release(array.mem);
    job->failure = mv_fail(MIVOX_ERROR_MEMORY, "too many scratch buffers");
    return (mv_job_array){0};
}

mv_job_array mv_job_scratch(mv_job *job, size_t bytes) {
    if (job->device)
        return own(job, (mv_job_array){.mem = mv_mem_alloc(job->device, bytes)});
    void *host = job->failure ? NULL : mv_alloc(bytes);
    if (!host && !job->failure)
        job->failure = MIVOX_ERROR_MEMORY;
    return own(job, (mv_job_array){.host = host});
}

mv_job_array mv_job_read(mv_job *job, mv_buffer *buffer) {
    mv_job_array array = {0};
    if (job->device)
        return own(job, (mv_job_array){.mem = mv_buffer_to_device(buffer, job->device)});
    if (!job->failure)
        job->failure = mv_buffer_host(buffer, &array.host);
    return array;
}

mv_job_array mv_job_write(mv_job *job, mv_buffer *buffer) {
    if (!job->device)
        return mv_job_read(job, buffer);
    const mv_job_array array = mv_job_scratch(job, buffer->bytes);
    if (array.mem)
        mv_buffer_keep(buffer, array.mem);
    return array;
}

mv_volume mv_job_volume(mv_job *job, mivox_image *image, int64_t index) {
    const int64_t *size = image->geometry.size;
    mv_volume volume = {.type = image->type, .nx = size[0], .ny = size[1], .nz = size[2]};
    const size_t bytes = mv_volume_bytes(&volume), offset = (size_t)index * bytes;
    if (job->device && size[3] == 1) {
        volume.mem = mv_job_read(job, &image->buffer).mem;
        return volume;
    }
    void *host = NULL;
    if (!job->failure)
        job->failure = mv_buffer_host(&image->buffer, &host);
    if (host && job->device) {
        volume.mem = mv_job_scratch(job, bytes).mem;
        mv_upload(volume.mem, 0, (char *)host + offset, bytes);
    } else if (host) {
        volume.voxels = (char *)host + offset;
    }
    return volume;
}

mivox_status mv_job_status(const mv_job *job) {
    return job->failure || !job->device ? job->failure : mv_device_status(job->device);
}

static mivox_status run_on(mivox_context *context, mv_device *device, mv_job_fn run, void *shared) {
    mv_job job = {.context = context, .device = device};
    if (device)
        mv_device_lock(device, context->threads);
    const int mark = device ? mv_scratch_mark(device) : 0;
    mivox_status status = run(&job, shared);
    if (device) {
        mv_scratch_rewind(device, mark);
        const mivox_status finished = mv_device_finish(device);
        status = finished ? finished : status;
    }
    for (int i = 0; i < job.owned_count; i++) {
        mv_free(job.owned[i].host);
        mv_mem_release(job.owned[i].mem);
    }
    if (device)
        mv_device_unlock(device);
    return status;
}

mivox_status mv_run_job(mivox_context *context, const char *name, const mv_buffer *input,
                        mv_estimate estimate, mv_job_fn run, void *shared) {
    MV_TRY(mv_check_cancelled(context));
    mv_crew crew = {.members = {input->mem ? mv_mem_device(input->mem) : NULL}};
    if (!crew.members[0] || !mv_device_is_ours(crew.members[0]) || context->named_count)
        MV_TRY(mv_choose_crew(context, estimate, &crew));
    mv_device *device = crew.members[0];
    const mivox_status status = run_on(context, device, run, shared);
    if (!status || !device)
        return status;
    MV_TRY(mv_fall_back(context, device, status, name));
    return run_on(context, NULL, run, shared);
}

static mivox_status upload(mv_job *job, void *buffer) {
    const mv_job_array copy = mv_job_read(job, buffer);
    MV_TRY(mv_device_finish(job->device));
    mv_buffer_keep(buffer, copy.mem);
    return MIVOX_OK;
}

mivox_status mv_buffer_upload(mivox_context *context, mv_buffer *buffer) {
    mv_crew crew;
    MV_TRY(mv_choose_crew(context, (mv_estimate){.cpu_ms = INFINITY}, &crew));
    return crew.members[0] ? run_on(context, crew.members[0], upload, buffer) : MIVOX_OK;
}
