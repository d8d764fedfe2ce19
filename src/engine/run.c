/* Runs a plan chain by chain, and moves to the CPU when a device fails. */
#include "engine/run.h"

#include <math.h>
#include <string.h>

#include "core/system.h"
#include "device/stream.h"
#include "engine/lines.h"
#include "engine/route.h"
#include "engine/slabs.h"

mv_estimate mv_plan_estimate(const mivox_context *context, const mv_plan *plan) {
    const mv_chain all = {.stages = plan->stages, .count = plan->count};
    const double core_ms = mv_chain_core_ms(&all), threads = context->threads;
    const double bytes = (double)(mv_layout_bytes(&all.stages->in) + mv_layout_bytes(mv_chain_output(&all)));
    /* Either way every byte is read and written once on the host, at up to so many bytes a millisecond. */
    const double host_ms = bytes / fmin(8e6 * threads, 6e7), bus_ms = bytes / MV_BUS_BYTES_PER_MS;
    return (mv_estimate){.cpu_ms = fmax(core_ms / threads, host_ms),
                         .gpu_ms = 0.1 + fmax(host_ms, bus_ms) + core_ms / 250};
}

static mivox_status run_on_cpu(const mv_run_state *run, const mv_chain *chain, mv_profile *profile,
                               mivox_image *out) {
    void *from, *to;
    MV_TRY(mv_buffer_host(&run->current->buffer, &from));
    MV_TRY(mv_buffer_host(&out->buffer, &to));
    double ms[MV_MAX_STEPS];
    int64_t slabs = 0;
    memset(ms, 0, (size_t)chain->count * sizeof *ms);
    for (int64_t volume = 0; volume < mv_chain_volumes(chain); volume++)
        MV_TRY(mv_chain_run_cpu(chain, from, to, volume, (mv_planes){0, out->geometry.size[2]}, true,
                                profile ? ms : NULL, &slabs));
    mv_profile_add(profile, run->next, chain->count, NULL, ms, slabs);
    return MIVOX_OK;
}

static mivox_status run_whole(const mv_run_state *run, const mv_route *route, mv_profile *profile,
                              mivox_image *out) {
    const mv_chain *chain = &route->chain;
    mv_device *device = mv_first_device(&route->devices);
    double ms[MV_MAX_STEPS];
    memset(ms, 0, (size_t)chain->count * sizeof *ms);
    MV_TRY(mv_chain_progress(chain, 0));
    if (run->target && mv_is_on_stream(device) && run->next + chain->count == run->plan->count)
        mv_stream_aim(device, run->target, &out->buffer);
    MV_TRY(mv_chain_run_whole(chain, device, run->current, out, route->stays_on_device, profile ? ms : NULL));
    mv_profile_add(profile, run->next, chain->count, device, ms, 1);
    return MIVOX_OK;
}

static mivox_status run_in_slabs(mv_run_state *run, const mv_route *route, mv_profile *profile,
                                 mivox_image *out) {
    void *from, *to;
    bool fell_back = false;
    MV_TRY(mv_buffer_host(&run->current->buffer, &from));
    MV_TRY(mv_buffer_host(&out->buffer, &to));
    MV_TRY(
        mv_run_slabs(&route->chain, &route->devices, route->depth, from, to, profile, run->next, &fell_back));
    if (fell_back && run->devices.count == 1)
        run->devices.items[0] = NULL;
    return MIVOX_OK;
}

/* Sends the rest of the run to the CPU. If the device took the data with it, starts again. */
static mivox_status abandon_device(mv_run_state *run, const mv_chain *chain, mv_device *device,
                                   mivox_status status, mivox_image *input, mv_profile *profile) {
    MV_TRY(mv_chain_fall_back(chain, device, status));
    run->devices.items[0] = NULL;
    run->devices.count = 1;
    void *host;
    if (run->current == input || !mv_buffer_host(&run->current->buffer, &host))
        return MIVOX_OK;
    mivox_image_release(run->current);
    run->current = mivox_image_retain(input);
    run->next = 0;
    if (profile)
        memset(profile->steps, 0, sizeof profile->steps);
    return MIVOX_OK;
}

static mivox_status run_next_chain(mv_run_state *run, mivox_image *input, mv_profile *profile) {
    mv_route route;
    mivox_image *out;
    MV_TRY(mv_choose_route(run, &route));
    const mv_chain *chain = &route.chain;
    MV_TRY(mv_image_new(mv_chain_output(chain)->type, &mv_chain_output(chain)->geometry, &out));
    const mivox_status status = route.way == MV_ON_CPU  ? run_on_cpu(run, chain, profile, out)
                                : route.way == MV_WHOLE ? run_whole(run, &route, profile, out)
                                                        : run_in_slabs(run, &route, profile, out);
    if (!status) {
        mivox_image_release(run->current);
        run->current = out;
        run->next += chain->count;
        return MIVOX_OK;
    }
    mivox_image_release(out);
    mv_device *at_fault = route.way == MV_WHOLE ? mv_first_device(&route.devices)
                          : mv_first_device(&run->devices) && !mv_buffer_on_host(&run->current->buffer)
                              ? mv_buffer_device(&run->current->buffer)
                              : NULL;
    return at_fault ? abandon_device(run, chain, at_fault, status, input, profile) : status;
}

static mivox_status choose_devices(mv_run_state *run) {
    mv_device *holder = mv_buffer_device(&run->current->buffer);
    run->ends_on_device = holder != NULL;
    if (holder && run->context->named_count == 0) {
        run->devices =
            (mv_device_set){.items = {holder}, .count = 1, .reason = "auto: the input is on this device"};
        return MIVOX_OK;
    }
    MV_TRY(mv_choose_devices(run->context, mv_plan_estimate(run->context, run->plan), &run->devices));
    /* Another context's opening of the same card spares a trip through the host. */
    if (holder && strcmp(mv_device_name(holder), mv_device_name(run->devices.items[0])) == 0)
        run->devices.items[0] = holder;
    return MIVOX_OK;
}

static mv_traffic take_traffic(const mv_device_set *devices) {
    mv_traffic sum = {0};
    for (int i = 0; i < devices->count; i++)
        if (devices->items[i]) {
            const mv_traffic one = mv_device_take_traffic(devices->items[i]);
            sum.uploaded += one.uploaded;
            sum.downloaded += one.downloaded;
            sum.peak_bytes = one.peak_bytes > sum.peak_bytes ? one.peak_bytes : sum.peak_bytes;
        }
    return sum;
}

/* Further outputs are gathered on the host, whichever devices make their volumes. */
static mivox_status make_further_outputs(const mv_plan *plan) {
    void *voxels;
    for (const mv_stage *stage = plan->stages; stage < plan->stages + plan->count; stage++)
        for (int i = 0; i < MV_MAX_OUTPUTS; i++)
            if (stage->wanted[i]) {
                const mv_layout *layout = &stage->outputs[i];
                MV_TRY(mv_image_allocate(layout->type, &layout->geometry, stage->wanted[i], &voxels));
                MV_TRY(mv_image_inherit(*stage->wanted[i], layout));
            }
    return MIVOX_OK;
}

static mivox_status run_plan(mv_run_state *run, mivox_image *input, mv_profile *profile) {
    MV_TRY(make_further_outputs(run->plan));
    MV_TRY(choose_devices(run));
    const mv_device_set chosen = run->devices;
    const double started = mv_now_ms();
    if (profile)
        take_traffic(&chosen);
    while (run->next < run->plan->count)
        MV_TRY(run_next_chain(run, input, profile));
    if (profile) {
        profile->traffic = take_traffic(&chosen);
        profile->total_ms = mv_now_ms() - started;
        memcpy(profile->reason, chosen.reason, sizeof chosen.reason);
    }
    return mv_image_inherit(run->current, &run->plan->stages[run->plan->count - 1].out);
}

static mivox_status plan_for(mivox_context *context, const mv_step *steps, int count,
                             const mivox_image *input, mv_plan *plan) {
    if (count < 1 || count > MV_MAX_STEPS)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a pipeline has from 1 to %d steps, not %d", MV_MAX_STEPS,
                       count);
    const mv_layout layout = mv_layout_of(input);
    MV_TRY(mv_plan_create(context, steps, count, &layout, plan));
    for (int i = 0; i < count; i++)
        mv_lay_out_line(&plan->stages[i], &steps[i]);
    return MIVOX_OK;
}

mivox_status mv_run(mivox_context *context, const mv_step *steps, int count, mivox_image *input,
                    mv_profile *profile, mivox_image **output) {
    *output = NULL;
    mv_plan plan;
    MV_TRY(plan_for(context, steps, count, input, &plan));
    mv_run_state run = {.context = context, .plan = &plan, .current = mivox_image_retain(input)};
    const mivox_status status = run_plan(&run, input, profile);
    if (status)
        mivox_image_release(run.current);
    else
        *output = run.current;
    mv_plan_destroy(&plan);
    return status;
}

static mivox_status queue_plan(mv_run_state *run, mivox_image *input) {
    mv_device *device = mv_buffer_device(&input->buffer);
    run->devices.items[run->devices.count++] = device;
    run->ends_on_device = true;
    while (run->next < run->plan->count)
        MV_TRY(run_next_chain(run, input, NULL));
    return mv_stream_deliver(device, run->target, &run->current->buffer);
}

mivox_status mv_run_on_stream(mivox_context *context, const mv_step *steps, int count, mivox_image *input,
                              mivox_allocate_fn allocate, void *user) {
    mv_plan plan;
    MV_TRY(plan_for(context, steps, count, input, &plan));
    const mv_layout *out = &plan.stages[count - 1].out;
    mv_run_state run = {.context = context,
                        .plan = &plan,
                        .target = allocate(user, out->type, &out->geometry, (mivox_holds)out->meaning.holds),
                        .current = mivox_image_retain(input)};
    const mivox_status status = run.target ? queue_plan(&run, input)
                                           : mv_fail(MIVOX_ERROR_MEMORY, "there is no memory for the result");
    mivox_image_release(run.current);
    mv_plan_destroy(&plan);
    return status;
}
