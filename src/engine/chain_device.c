/* Runs a chain's stages on a device, and knows how much memory that takes. */
#include <math.h>

#include "engine/fusion.h"

/* For tables too small for a stage to state, and the rounding of each buffer. */
#define SMALL_BUFFERS (64 * 1024.0)
#define WORTH_AWAITING_MS 3.0

static mv_mem *operand_planes(const mv_task *task, mivox_image *operand) {
    mv_buffer *buffer = &operand->buffer;
    const mv_layout layout = {operand->type, operand->geometry};
    const size_t offset = mv_plane_offset(&layout, task->volume, task->first_plane);
    const size_t bytes = mv_volume_bytes(&task->operand);
    if (bytes == buffer->bytes)
        return mv_buffer_to_device(buffer, task->device);
    mv_mem *planes = mv_mem_alloc(task->device, bytes);
    if (buffer->mem && mv_mem_device(buffer->mem) == task->device)
        mv_mem_copy(planes, 0, buffer->mem, offset, bytes);
    else
        mv_upload(planes, 0, (const char *)buffer->host + offset, bytes);
    return planes;
}

static mivox_status queue_task(mv_task *task, mivox_image *operand, double *ms) {
    mv_device *device = task->device;
    void *host;
    if (operand && !(operand->buffer.mem && mv_mem_device(operand->buffer.mem) == device))
        MV_TRY(mv_buffer_host(&operand->buffer, &host));
    task->operand.mem = operand ? operand_planes(task, operand) : NULL;
    const int mark = mv_scratch_mark(device);
    mivox_status status = mv_device_status(device);
    if (!status) {
        if (ms)
            mv_timer_start(device, ms);
        status = mv_run_task(task);
        if (ms)
            mv_timer_stop(device);
    }
    mv_scratch_rewind(device, mark);
    mv_mem_release(task->operand.mem);
    return status;
}

mivox_status mv_chain_queue(const mv_chain *chain, mv_device *device, mv_mem *in, mv_mem *out, int64_t volume,
                            mv_planes planes, double *ms) {
    mivox_status status = MIVOX_OK;
    mv_mem *current = mv_mem_retain(in);
    for (mv_pass pass = {0}; pass.end < chain->count && !status;) {
        pass = mv_chain_pass(chain, pass.end);
        mv_task task = mv_pass_task(chain, &pass, volume, mv_chain_needs(chain, pass.first, planes),
                                    mv_chain_needs(chain, pass.end, planes));
        task.device = device;
        task.in.mem = current;
        task.out.mem =
            pass.end < chain->count ? mv_mem_alloc(device, mv_volume_bytes(&task.out)) : mv_mem_retain(out);
        status = queue_task(&task, pass.operand, ms ? &ms[pass.own] : NULL);
        mv_mem_release(current);
        current = task.out.mem;
        /* Queued work cannot be called back, so the host does not run far ahead. */
        const mv_chain alone = {.stages = task.stage, .count = 1};
        const int64_t *size = task.stage->out.geometry.size;
        if (!status &&
            mv_chain_device_ms(&alone, device) * (double)task.out.nz / (double)(size[2] * size[3]) >
                WORTH_AWAITING_MS) {
            mv_await_compute(device);
            status = mv_check_cancelled(chain->context);
        }
    }
    mv_mem_release(current);
    return status;
}

void mv_chain_demand(const mv_chain *chain, int64_t planes, double *total, double *largest) {
    *total = *largest = 0;
    for (mv_pass pass = {0}; pass.end < chain->count;) {
        pass = mv_chain_pass(chain, pass.end);
        const mv_stage *stage = &chain->stages[pass.own];
        const int64_t *size = stage->in.geometry.size;
        const int64_t in_planes =
            stage->whole ? size[2] : mv_min(planes + 2 * mv_chain_halo(chain, pass.first), size[2]);
        const int64_t out_planes =
            mv_min(planes + 2 * mv_chain_halo(chain, pass.end), stage->out.geometry.size[2]);
        const double in = (double)in_planes * (double)mv_plane_bytes(&chain->stages[pass.first].in);
        const double out = (double)out_planes * (double)mv_plane_bytes(&chain->stages[pass.end - 1].out);
        const double voxels = (double)(size[0] * size[1] * in_planes), scratch = stage->scratch * voxels;
        const double operand = pass.operand ? voxels * (double)mivox_type_size(pass.operand->type) : 0;
        *total = fmax(*total, (pass.first > 0 ? in : 0) + (pass.end < chain->count ? out : 0) + scratch +
                                  operand + (double)stage->tables + SMALL_BUFFERS);
        *largest = fmax(fmax(*largest, fmax(in, out)), fmax(scratch, operand));
    }
}

bool mv_chain_fits_whole(const mv_chain *chain, mv_device *device, bool input_is_there) {
    const mv_layout *output = mv_chain_output(chain);
    const double in = (double)mv_layout_bytes(&chain->stages->in), out = (double)mv_layout_bytes(output);
    const double volumes = (double)output->geometry.size[3];
    double total, largest;
    mv_chain_demand(chain, output->geometry.size[2], &total, &largest);
    total += (input_is_there ? 0 : in) + out + (volumes > 1 ? (in + out) / volumes : 0);
    return total <= (double)mv_device_room(device) &&
           fmax(largest, fmax(in, out)) <= (double)mv_device_about(device)->largest_buffer;
}

/* Kernels start at the start of a buffer, so each volume of a series passes through its own. */
static mivox_status queue_series(const mv_chain *chain, mv_device *device, mv_mem *in, mv_mem *out,
                                 double *ms) {
    const mv_layout *output = mv_chain_output(chain);
    const int64_t volumes = output->geometry.size[3];
    const mv_planes all = {0, output->geometry.size[2]};
    if (volumes == 1)
        return mv_chain_queue(chain, device, in, out, 0, all, ms);
    const size_t in_bytes = mv_layout_bytes(&chain->stages->in) / (size_t)volumes;
    const size_t out_bytes = mv_layout_bytes(output) / (size_t)volumes;
    mv_mem *one_in = mv_mem_alloc(device, in_bytes), *one_out = mv_mem_alloc(device, out_bytes);
    mivox_status status = MIVOX_OK;
    for (int64_t volume = 0; volume < volumes && !status; volume++) {
        mv_mem_copy(one_in, 0, in, (size_t)volume * in_bytes, in_bytes);
        status = mv_chain_queue(chain, device, one_in, one_out, volume, all, ms);
        mv_mem_copy(out, (size_t)volume * out_bytes, one_out, 0, out_bytes);
    }
    mv_mem_release(one_in);
    mv_mem_release(one_out);
    return status;
}

mivox_status mv_chain_run_whole(const mv_chain *chain, mv_device *device, mivox_image *in, mivox_image *out,
                                bool stay_on_device, double *ms) {
    void *host = NULL;
    if (!stay_on_device)
        MV_TRY(mv_buffer_host(&out->buffer, &host));
    mv_device_lock(device, chain->context->threads);
    mv_mem *in_mem = mv_buffer_to_device(&in->buffer, device),
           *out_mem = mv_mem_alloc(device, out->buffer.bytes);
    mivox_status status = queue_series(chain, device, in_mem, out_mem, ms);
    if (!status && host)
        mv_download(host, out_mem, 0, out->buffer.bytes);
    const mivox_status finished = mv_device_finish(device);
    status = finished ? finished : status;
    if (!status && stay_on_device)
        mv_buffer_keep(&out->buffer, out_mem);
    mv_mem_release(in_mem);
    mv_mem_release(out_mem);
    mv_device_unlock(device);
    return status;
}
