/* Times a pipeline: on the device, from host to host, and beside a plain copy. */
#include <stdlib.h>

#include "core/json.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "core/system.h"
#include "engine/job.h"
#include "engine/run.h"
#include "pipeline/pipeline.h"

enum { FEWEST_REPEATS = 3, MOST_REPEATS = 1000, USUAL_REPEATS = 41, USUAL_BUDGET_MS = 700 };

typedef struct bench {
    mivox_context *context;
    const mivox_pipeline *pipeline;
    int repeats;           /* 0 to suit the time that a run takes */
    mivox_image *on_host;  /* the input's voxels, with no copy on a device */
    mivox_image *resident; /* the same with one, where there is a device */
    mv_device *device;
    mv_profile profile;
} bench;

typedef mivox_status (*timed_fn)(bench *self, double *ms);

static mivox_status run_once(bench *self, mivox_image *input, mv_profile *profile) {
    mivox_image *output;
    if (profile)
        *profile = (mv_profile){0};
    MV_TRY(mv_run(self->context, self->pipeline->steps, self->pipeline->count, input, profile, &output));
    mivox_image_release(output);
    return MIVOX_OK;
}

static mivox_status time_host_to_host(bench *self, double *ms) {
    const double started = mv_now_ms();
    MV_TRY(run_once(self, self->on_host, NULL));
    *ms = mv_now_ms() - started;
    return MIVOX_OK;
}

static mivox_status time_resident(bench *self, double *ms) {
    MV_TRY(run_once(self, self->resident, &self->profile));
    *ms = 0;
    for (int i = 0; i < self->pipeline->count; i++)
        *ms += self->profile.steps[i].ms;
    return MIVOX_OK;
}

static mivox_status time_copy(bench *self, double *ms) {
    const mv_buffer *input = &self->resident->buffer;
    *ms = 0;
    if (!self->device) {
        void *copy = mv_alloc(input->bytes);
        if (!copy)
            return MIVOX_ERROR_MEMORY;
        const double started = mv_now_ms();
        mv_parallel_copy(self->context->threads, copy, input->host, input->bytes);
        *ms = mv_now_ms() - started;
        mv_free(copy);
        return MIVOX_OK;
    }
    mv_mem *copy = mv_mem_alloc(self->device, input->bytes);
    /* NVIDIA's OpenCL keeps a buffer on the host until a kernel has touched it. */
    if (!mv_device_about(self->device)->is_cuda)
        mv_mem_fill(copy, 0, 0, input->bytes);
    mv_timer_start(self->device, ms);
    mv_mem_copy(copy, 0, input->mem, 0, input->bytes);
    mv_timer_stop(self->device);
    mv_mem_release(copy);
    return mv_device_finish(self->device);
}

static int by_size(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static mivox_status warm_median(bench *self, timed_fn timed, double *median) {
    double times[MOST_REPEATS];
    MV_TRY(timed(self, times));
    const double deadline = mv_now_ms() + USUAL_BUDGET_MS;
    int count = 0;
    while (self->repeats ? count < self->repeats
                         : count < FEWEST_REPEATS || (count < USUAL_REPEATS && mv_now_ms() < deadline))
        MV_TRY(timed(self, &times[count++]));
    qsort(times, (size_t)count, sizeof *times, by_size);
    *median = times[count / 2];
    return MIVOX_OK;
}

static mivox_status measure(bench *self, mivox_image *input, mivox_text_format format, mv_text *report) {
    void *voxels;
    mv_device_set devices;
    double ms, copy_ms, host_ms;
    MV_TRY(mv_buffer_host(&input->buffer, &voxels));
    MV_TRY(mivox_image_wrap(input->type, &input->geometry, voxels, NULL, NULL, &self->on_host));
    MV_TRY(mivox_image_wrap(input->type, &input->geometry, voxels, NULL, NULL, &self->resident));
    MV_TRY(mv_choose_devices(self->context, (mv_estimate){.cpu_ms = 1e9}, &devices));
    self->device = devices.items[0];
    /* An input too large for the device is timed in slabs, beside a copy on the host. */
    if (self->device && 2 * input->buffer.bytes > mv_device_room(self->device))
        self->device = NULL;
    if (self->device)
        MV_TRY(mv_buffer_upload_to(self->context, &self->resident->buffer, self->device));
    MV_TRY(warm_median(self, time_resident, &ms));
    MV_TRY(warm_median(self, time_copy, &copy_ms));
    mv_buffer_set_mem(&self->resident->buffer, NULL, NULL);
    MV_TRY(warm_median(self, time_host_to_host, &host_ms));

    const char *device = self->profile.steps[0].devices;
    if (format == MIVOX_JSON)
        mv_json_write(report,
                      json_pack("{ss sf sf sf}", "device", device, "ms", ms, "copy_ms", copy_ms,
                                "host_to_host_ms", host_ms),
                      7);
    else
        mv_text_printf(report,
                       "device        %s\non the device %.3f ms (%.3g Gvoxel/s)\nplain copy    %.3f ms\n"
                       "host to host  %.3f ms\n",
                       device, ms, 1e-6 * (double)mv_total_voxels(&input->geometry) / ms, copy_ms, host_ms);
    return MIVOX_OK;
}

mivox_status mivox_pipeline_bench(mivox_context *context, const mivox_pipeline *pipeline, mivox_image *input,
                                  const mivox_options *options, mivox_text_format format, char **report) {
    static const mv_param params[] = {
        {.name = "repeats", .kind = MV_PARAM_INTEGER, .low = 1, .high = MOST_REPEATS}, {0}};
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(input);
    MV_REQUIRE(report);
    mv_value repeats;
    MV_TRY(mv_params_parse(params, options, &repeats));
    bench self = {.context = context, .pipeline = pipeline, .repeats = (int)repeats.integer};
    mv_text text = {0};
    const mivox_status status = measure(&self, input, format, &text);
    mivox_image_release(self.on_host);
    mivox_image_release(self.resident);
    return status ? status : mv_text_finish(&text, report);
}
