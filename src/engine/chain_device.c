/* Runs a chain's stages on a device, and knows how much memory that takes. */
#include <math.h>

#include "device/stream.h"
#include "engine/fusion.h"

/* For tables too small for a stage to state, and the rounding of each buffer. */
#define SMALL_BUFFERS (64 * 1024.0)
#define WORTH_AWAITING_MS 3.0

void mv_chain_read_operands(const mv_chain *chain, mv_scope *scope) {
    for (const mv_stage *stage = chain->stages; stage < chain->stages + chain->count; stage++)
        for (int i = 0; i < MV_MAX_OPERANDS; i++)
            if (stage->operands[i] && stage->op->operands[i].grid == MV_OWN_GRID)
                mv_scope_read(scope, &stage->operands[i]->buffer);
}

mivox_status mv_chain_queue(const mv_chain *chain, mv_scope *scope, mv_mem *in, mv_mem *out, int64_t volume,
                            mv_planes planes, double *ms) {
    mv_device *device = scope->device;
    mivox_status status = MIVOX_OK;
    mv_mem *current = mv_mem_retain(in);
    for (mv_pass pass = {0}; pass.end < chain->count && !status;) {
        pass = mv_chain_pass(chain, pass.end);
        mv_task task = mv_pass_task(chain, &pass, volume, mv_chain_needs(chain, pass.first, planes),
                                    mv_chain_needs(chain, pass.end, planes));
        task.scope = scope;
        task.in.mem = current;
        task.out.mem =
            pass.end < chain->count ? mv_mem_alloc(device, mv_volume_bytes(&task.out)) : mv_mem_retain(out);
        status = mv_run_pass(&pass, &task, ms ? &ms[pass.own] : NULL);
        if (status == MIVOX_ERROR_ARGUMENT && mv_is_on_stream(device)) { /* a capture that it cannot join */
            mv_device_finish(device);
            status = mv_fail_within(status, "%s", task.stage->text);
        }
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

static double other_images_bytes(const mv_pass *pass, const mv_stage *stage, double voxels) {
    double bytes = 0;
    for (int i = 0; i < MV_MAX_OPERANDS; i++) {
        const mivox_image *image = pass->reader->operands[i];
        if (image && pass->reader->op->operands[i].grid == MV_SAME_GRID && !(stage->consumes & MV_SERIES))
            bytes += voxels * (double)mivox_type_size(image->type);
        else if (image)
            bytes += (double)image->buffer.bytes;
    }
    for (int i = 0; i < MV_MAX_OUTPUTS; i++)
        bytes += stage->wanted[i] ? (double)mv_layout_bytes(&stage->outputs[i]) : 0;
    return bytes;
}

void mv_chain_demand(const mv_chain *chain, int64_t planes, double *total, double *largest) {
    *total = *largest = 0;
    for (mv_pass pass = {0}; pass.end < chain->count;) {
        pass = mv_chain_pass(chain, pass.end);
        const mv_stage *stage = &chain->stages[pass.own];
        const int64_t *size = stage->in.geometry.size;
        const int64_t in_planes =
            stage->consumes ? size[2] : mv_min(planes + 2 * mv_chain_halo(chain, pass.first), size[2]);
        const int64_t out_planes =
            mv_min(planes + 2 * mv_chain_halo(chain, pass.end), stage->out.geometry.size[2]);
        const double in = (double)in_planes * (double)mv_plane_bytes(&chain->stages[pass.first].in);
        const double out = (double)out_planes * (double)mv_plane_bytes(&chain->stages[pass.end - 1].out);
        const double voxels = (double)(size[0] * size[1] * in_planes), scratch = stage->scratch * voxels;
        const double operand = other_images_bytes(&pass, stage, voxels);
        *total = fmax(*total, (pass.first > 0 ? in : 0) + (pass.end < chain->count ? out : 0) + scratch +
                                  operand + (double)stage->tables + SMALL_BUFFERS);
        *largest = fmax(fmax(*largest, fmax(in, out)), fmax(scratch, operand));
    }
}

bool mv_chain_fits_whole(const mv_chain *chain, mv_device *device, bool has_input, bool has_output) {
    const mv_layout *output = mv_chain_output(chain);
    const double in = (double)mv_layout_bytes(&chain->stages->in), out = (double)mv_layout_bytes(output);
    const double volumes = (double)mv_chain_volumes(chain);
    double total, largest;
    mv_chain_demand(chain, output->geometry.size[2], &total, &largest);
    total += (has_input ? 0 : in) + (has_output ? 0 : out) + (volumes > 1 ? (in + out) / volumes : 0);
    return total <= (double)mv_device_room(device) &&
           fmax(largest, fmax(in, out)) <= (double)mv_device_about(device)->largest_buffer;
}

/* Kernels start at the start of a buffer, so each volume of a series passes through its own. */
static mivox_status queue_series(const mv_chain *chain, mv_scope *scope, mv_mem *in, mv_mem *out,
                                 double *ms) {
    const mv_layout *output = mv_chain_output(chain);
    const int64_t volumes = mv_chain_volumes(chain);
    const mv_planes all = {0, output->geometry.size[2]};
    if (volumes == 1)
        return mv_chain_queue(chain, scope, in, out, 0, all, ms);
    const size_t in_bytes = mv_layout_bytes(&chain->stages->in) / (size_t)volumes;
    const size_t out_bytes = mv_layout_bytes(output) / (size_t)volumes;
    mv_mem *one_in = mv_scope_alloc(scope, in_bytes).mem, *one_out = mv_scope_alloc(scope, out_bytes).mem;
    mv_chain_read_operands(chain, scope);
    mivox_status status = MIVOX_OK;
    for (int64_t volume = 0; volume < volumes && !status; volume++) {
        mv_mem_copy(one_in, 0, in, (size_t)volume * in_bytes, in_bytes);
        status = mv_chain_queue(chain, scope, one_in, one_out, volume, all, ms);
        mv_mem_copy(out, (size_t)volume * out_bytes, one_out, 0, out_bytes);
    }
    return status;
}

typedef struct whole_run {
    const mv_chain *chain;
    mivox_image *in, *out;
    void *host; /* where the result goes, unless it stays on the device */
    double *ms;
} whole_run;

static mivox_status queue_whole(mv_scope *scope, void *shared) {
    const whole_run *run = shared;
    mv_buffer *result = &run->out->buffer;
    const mv_array in = mv_scope_read(scope, &run->in->buffer);
    const mv_array out = run->host ? mv_scope_alloc(scope, result->bytes) : mv_scope_write(scope, result);
    MV_TRY(queue_series(run->chain, scope, in.mem, out.mem, run->ms));
    if (run->host)
        mv_get(scope, run->host, out, 0, out.bytes);
    return MIVOX_OK;
}

mivox_status mv_chain_run_whole(const mv_chain *chain, mv_device *device, mivox_image *in, mivox_image *out,
                                bool stay_on_device, double *ms) {
    whole_run run = {chain, in, out, .ms = ms};
    if (!stay_on_device)
        MV_TRY(mv_buffer_host(&out->buffer, &run.host));
    mv_scope scope = mv_scope_on(chain->context, device);
    const mivox_status status = mv_scope_run(&scope, queue_whole, &run);
    mv_scope_close(&scope);
    return status;
}
