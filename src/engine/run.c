/* Cuts a plan into chains, decides where each runs, and moves to the CPU when a device fails. */
#include "engine/run.h"

#include <math.h>
#include <string.h>

#include "core/system.h"
#include "engine/fusion.h"
#include "engine/slabs.h"

#define BUS_BYTES_PER_MS 3e7

typedef struct run {
    mivox_context *context;
    const mv_plan *plan;
    mv_profile *profile;
    mv_crew crew;
    bool ends_on_device;
    mivox_image *input;
    mivox_image *current; /* the result of the stages before `next` */
    int next;
} run;

mv_estimate mv_plan_estimate(const mivox_context *context, const mv_plan *plan) {
    const mv_chain all = {.stages = plan->stages, .count = plan->count};
    const double core_ms = mv_chain_core_ms(&all), threads = context->threads;
    const double bytes = (double)(mv_layout_bytes(&all.stages->in) + mv_layout_bytes(mv_chain_output(&all)));
    /* Either way every byte is read and written once on the host, at up to so many bytes a millisecond. */
    const double host_ms = bytes / fmin(8e6 * threads, 6e7), bus_ms = bytes / BUS_BYTES_PER_MS;
    return (mv_estimate){.cpu_ms = fmax(core_ms / threads, host_ms),
                         .gpu_ms = 0.1 + fmax(host_ms, bus_ms) + core_ms / 250};
}

static mv_device *first_gpu(const mv_crew *crew) {
    for (int i = 0; i < crew->count; i++)
        if (crew->members[i])
            return crew->members[i];
    return NULL;
}

static mv_device *device_holding(const mivox_image *image) {
    mv_device *device = image->buffer.mem ? mv_mem_device(image->buffer.mem) : NULL;
    return device && mv_device_is_ours(device) ? device : NULL;
}

static mv_chain chain_of(const run *self, int count) {
    const mv_stage *stages = self->plan->stages;
    const mv_chain all = {.stages = stages, .count = self->plan->count};
    const mv_chain before = {.stages = stages, .count = self->next};
    mv_chain chain = {.context = self->context, .stages = stages + self->next, .count = count};
    chain.progress_from = mv_chain_core_ms(&before) / mv_chain_core_ms(&all);
    chain.progress_to = chain.progress_from + mv_chain_core_ms(&chain) / mv_chain_core_ms(&all);
    return chain;
}

static int longest_chain(const run *self) {
    const mv_stage *stages = self->plan->stages + self->next;
    int count = 1;
    while (self->next + count < self->plan->count && !stages->whole && !stages[count].whole &&
           !stages->needs_opencl && !stages[count].needs_opencl &&
           (!first_gpu(&self->crew) || !stages[count].gpu_refusal == !stages->gpu_refusal))
        count++;
    const mv_chain longer = {.stages = stages, .count = count + 1};
    const bool whole_is_next =
        self->next + count < self->plan->count && stages[count].whole && !stages[count].gpu_refusal;
    const bool takes_all_into_its_pass = whole_is_next && mv_chain_pass(&longer, 0).own == count;
    return count + takes_all_into_its_pass;
}

static mivox_status run_on_cpu(run *self, const mv_chain *chain, mivox_image *out) {
    void *from, *to;
    MV_TRY(mv_buffer_host(&self->current->buffer, &from));
    MV_TRY(mv_buffer_host(&out->buffer, &to));
    double ms[MV_MAX_STEPS];
    int64_t slabs = 0;
    memset(ms, 0, (size_t)chain->count * sizeof *ms);
    for (int64_t volume = 0; volume < out->geometry.size[3]; volume++)
        MV_TRY(mv_chain_run_cpu(chain, from, to, volume, (mv_planes){0, out->geometry.size[2]}, true,
                                self->profile ? ms : NULL, &slabs));
    mv_profile_add(self->profile, self->next, chain->count, NULL, ms, slabs);
    return MIVOX_OK;
}

static mivox_status run_whole(run *self, const mv_chain *chain, mv_device *device, bool stay,
                              mivox_image *out) {
    double ms[MV_MAX_STEPS];
    memset(ms, 0, (size_t)chain->count * sizeof *ms);
    MV_TRY(mv_chain_progress(chain, 0));
    MV_TRY(mv_chain_run_whole(chain, device, self->current, out, stay, self->profile ? ms : NULL));
    mv_profile_add(self->profile, self->next, chain->count, device, ms, 1);
    return MIVOX_OK;
}

static mivox_status run_in_slabs(run *self, const mv_chain *chain, int64_t depth, mivox_image *out) {
    void *from, *to;
    bool fell_back = false;
    MV_TRY(mv_buffer_host(&self->current->buffer, &from));
    MV_TRY(mv_buffer_host(&out->buffer, &to));
    MV_TRY(mv_run_slabs(chain, &self->crew, depth, from, to, self->profile, self->next, &fell_back));
    if (fell_back && self->crew.count == 1)
        self->crew.members[0] = NULL;
    return MIVOX_OK;
}

/* Sends the rest of the run to the CPU. If the device took the data with it, starts again. */
static mivox_status abandon_device(run *self, mv_device *device, mivox_status status) {
    MV_TRY(mv_fall_back(self->context, device, status, self->plan->stages[self->next].text));
    self->crew.members[0] = NULL;
    self->crew.count = 1;
    void *host;
    if (self->current == self->input || !mv_buffer_host(&self->current->buffer, &host))
        return MIVOX_OK;
    mivox_image_release(self->current);
    self->current = mivox_image_retain(self->input);
    self->next = 0;
    if (self->profile)
        memset(self->profile->steps, 0, sizeof self->profile->steps);
    return MIVOX_OK;
}

typedef enum way { ON_CPU, WHOLE, IN_SLABS } way;

typedef struct route {
    mv_chain chain;
    way way;
    bool stays_on_device;
    int64_t depth;
} route;

/* Under auto the user asked for no device, so one that is passed over needs no warning. */
static mivox_status pass_over(run *self, mv_device *device, mivox_status why, route *chosen) {
    chosen->way = ON_CPU;
    const mv_stage *stage = chosen->chain.stages;
    return self->context->named_count || !stage->op->cpu
               ? mv_fall_back(self->context, device, why, stage->text)
               : MIVOX_OK;
}

static bool has_long_stage(const mv_chain *chain, const mv_device *device) {
    for (int i = 0; i < chain->count; i++)
        if (mv_chain_device_ms(&(mv_chain){.stages = &chain->stages[i], .count = 1}, device) >
            3 * MV_LONGEST_PIECE_MS)
            return true;
    return false;
}

/* Whether computing the halos again in each slab costs more than a trip to the host and back. */
static bool repeats_too_much(const mv_chain *chain, const mv_device *device, int64_t depth) {
    const double repeated =
        (double)mv_min(mv_chain_halo(chain, 1), mv_chain_output(chain)->geometry.size[2] - depth) /
        (double)depth;
    return repeated > 1 && repeated * mv_chain_device_ms(chain, device) >
                               2 * (double)mv_layout_bytes(mv_chain_output(chain)) / BUS_BYTES_PER_MS;
}

static mivox_status choose_route(run *self, route *chosen) {
    mv_device *gpu = first_gpu(&self->crew), *cramped = gpu;
    *chosen = (route){.chain = chain_of(self, longest_chain(self)), .way = ON_CPU};
    if (!gpu && self->crew.count == 1)
        return MIVOX_OK;
    if (gpu && chosen->chain.stages->gpu_refusal)
        return pass_over(self, gpu, mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s", chosen->chain.stages->gpu_refusal),
                         chosen);
    for (;;
         chosen->chain = chain_of(self, chosen->chain.count / 2)) { /* a shorter chain has a thinner halo */
        const mv_chain *chain = &chosen->chain;
        const int after = self->next + chain->count;
        const int64_t *size = mv_chain_output(chain)->geometry.size;
        const bool is_there = device_holding(self->current) == gpu;
        const bool stays =
            after < self->plan->count ? !self->plan->stages[after].gpu_refusal : self->ends_on_device;
        const mivox_status slabs_fit = mv_slab_depth(chain, &self->crew, &chosen->depth, &cramped);
        const bool one_slab = slabs_fit || (chosen->depth == size[2] && size[3] == 1);
        /* Slabs overlap their transfers and can be shared, but always start and end on the host. */
        const bool avoids_transfer =
            self->crew.count == 1 && (is_there || stays) && !has_long_stage(chain, gpu);
        if (gpu && (one_slab || avoids_transfer) && mv_chain_fits_whole(chain, gpu, is_there)) {
            chosen->way = WHOLE;
            chosen->stays_on_device = stays;
            return MIVOX_OK;
        }
        chosen->way = IN_SLABS;
        if (!slabs_fit && !repeats_too_much(chain, gpu, chosen->depth))
            return MIVOX_OK;
        if (chain->count == 1)
            return pass_over(self, cramped, slabs_fit, chosen);
    }
}

static mivox_status run_next_chain(run *self) {
    route chosen;
    MV_TRY(choose_route(self, &chosen));
    const mv_chain *chain = &chosen.chain;
    mv_device *gpu = first_gpu(&self->crew);
    mivox_image *out;
    MV_TRY(mv_image_new(mv_chain_output(chain)->type, &mv_chain_output(chain)->geometry, &out));
    const mivox_status status = chosen.way == ON_CPU ? run_on_cpu(self, chain, out)
                                : chosen.way == WHOLE
                                    ? run_whole(self, chain, gpu, chosen.stays_on_device, out)
                                    : run_in_slabs(self, chain, chosen.depth, out);
    if (status) {
        mivox_image_release(out);
        const bool device_at_fault =
            chosen.way == WHOLE || (gpu && !mv_buffer_on_host(&self->current->buffer));
        return device_at_fault ? abandon_device(self, gpu, status) : status;
    }
    mivox_image_release(self->current);
    self->current = out;
    self->next += chain->count;
    return MIVOX_OK;
}

/* Such a step has a crew of its own. With no CPU code to fall back on, it runs as if strict. */
static mivox_status run_next_on_opencl(run *self) {
    const mv_stage *stage = &self->plan->stages[self->next];
    const mv_crew usual = self->crew;
    const bool strict = self->context->strict;
    MV_TRY(mv_choose_opencl_crew(self->context, stage->text, stage->op->cpu != NULL, &self->crew));
    self->context->strict = strict || !stage->op->cpu;
    const int index = self->next;
    mivox_status status = MIVOX_OK;
    while (!status && self->next == index)
        status = run_next_chain(self);
    self->context->strict = strict;
    if (self->next > index) /* else a device took the data with it, and the run starts again on the CPU */
        self->crew = usual;
    return status;
}

static mivox_status choose_crew(run *self) {
    mv_device *holder = device_holding(self->input);
    self->ends_on_device = holder != NULL;
    if (holder && self->context->named_count == 0) {
        self->crew =
            (mv_crew){.members = {holder}, .count = 1, .reason = "auto: the input is on this device"};
        return MIVOX_OK;
    }
    MV_TRY(mv_choose_crew(self->context, mv_plan_estimate(self->context, self->plan), &self->crew));
    /* Another context's opening of the same card spares a trip through the host. */
    if (holder && strcmp(mv_member_name(holder), mv_member_name(self->crew.members[0])) == 0)
        self->crew.members[0] = holder;
    return MIVOX_OK;
}

static mv_traffic take_traffic(const mv_crew *crew) {
    mv_traffic sum = {0};
    for (int i = 0; i < crew->count; i++)
        if (crew->members[i]) {
            const mv_traffic one = mv_device_take_traffic(crew->members[i]);
            sum.uploaded += one.uploaded;
            sum.downloaded += one.downloaded;
            sum.peak_bytes = one.peak_bytes > sum.peak_bytes ? one.peak_bytes : sum.peak_bytes;
        }
    return sum;
}

static mivox_status run_plan(run *self) {
    MV_TRY(choose_crew(self));
    const mv_crew hired = self->crew;
    const double started = mv_now_ms();
    if (self->profile)
        take_traffic(&hired);
    while (self->next < self->plan->count)
        MV_TRY(self->plan->stages[self->next].needs_opencl ? run_next_on_opencl(self) : run_next_chain(self));
    if (self->profile) {
        self->profile->traffic = take_traffic(&hired);
        self->profile->total_ms = mv_now_ms() - started;
        memcpy(self->profile->reason, hired.reason, sizeof hired.reason);
    }
    return mv_image_copy_properties(self->current, self->input);
}

mivox_status mv_run(mivox_context *context, const mv_step *steps, int count, mivox_image *input,
                    mv_profile *profile, mivox_image **output) {
    *output = NULL;
    if (count < 1 || count > MV_MAX_STEPS)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a pipeline has from 1 to %d steps, not %d", MV_MAX_STEPS,
                       count);
    mv_plan plan;
    MV_TRY(mv_plan_create(context, steps, count, &(mv_layout){input->type, input->geometry}, &plan));
    run self = {.context = context, .plan = &plan, .profile = profile, .input = input};
    self.current = mivox_image_retain(input);
    const mivox_status status = run_plan(&self);
    if (status)
        mivox_image_release(self.current);
    else
        *output = self.current;
    mv_plan_destroy(&plan);
    return status;
}

mivox_status mv_image_upload(mivox_context *context, mivox_image *image, mv_device *device) {
    mv_device_lock(device, context->threads);
    mv_mem *mem = mv_buffer_to_device(&image->buffer, device);
    const mivox_status status = mv_device_finish(device);
    if (!status)
        mv_buffer_keep(&image->buffer, mem);
    mv_mem_release(mem);
    mv_device_unlock(device);
    return status;
}
