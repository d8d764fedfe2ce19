#include "engine/route.h"

#include "engine/fusion.h"
#include "engine/slabs.h"

static mv_chain chain_of(const mv_run_state *run, int count) {
    const mv_stage *stages = run->plan->stages;
    const mv_chain all = {.stages = stages, .count = run->plan->count};
    const mv_chain before = {.stages = stages, .count = run->next};
    mv_chain chain = {.context = run->context, .stages = stages + run->next, .count = count};
    chain.progress_from = mv_chain_core_ms(&before) / mv_chain_core_ms(&all);
    chain.progress_to = chain.progress_from + mv_chain_core_ms(&chain) / mv_chain_core_ms(&all);
    return chain;
}

/* A bit for each of the run's devices that cannot run the stage, and a last one for the CPU as their
 * fallback. */
static unsigned refusers(const mv_run_state *run, const mv_stage *stage) {
    unsigned refusing = (unsigned)(stage->refusals[MV_CPU] != NULL) << MV_MAX_DEVICES;
    for (int i = 0; i < run->devices.count; i++)
        refusing |= (unsigned)(mv_stage_refusal(stage, run->devices.items[i]) != NULL) << i;
    return refusing;
}

static int longest_chain(const mv_run_state *run) {
    const mv_stage *stages = run->plan->stages + run->next;
    const int left = run->plan->count - run->next;
    int count = 1;
    for (; count < left && !stages->consumes && refusers(run, &stages[count]) == refusers(run, stages);
         count++)
        if (stages[count].consumes) {
            const mv_chain longer = {.stages = stages, .count = count + 1};
            const bool takes_all_into_its_pass = mv_chain_pass(&longer, 0).own == count;
            return count + takes_all_into_its_pass;
        }
    return count;
}

/* Under auto the user asked for no device, so one that is passed over needs no warning. */
static mivox_status pass_over(const mv_run_state *run, mv_device *device, mivox_status why, mv_route *route) {
    route->way = MV_ON_CPU;
    route->devices = (mv_device_set){.count = 1};
    return run->context->named_count || route->chain.stages->refusals[MV_CPU]
               ? mv_chain_fall_back(&route->chain, device, why)
               : MIVOX_OK;
}

/* The run's devices that can run the chain, or else another that can. */
static mivox_status choose_devices(const mv_run_state *run, mv_route *route) {
    const mv_stage *stage = route->chain.stages;
    mv_device *first = mv_first_device(&run->devices);
    for (int i = 0; i < run->devices.count; i++)
        if (!mv_stage_refusal(stage, run->devices.items[i]))
            route->devices.items[route->devices.count++] = run->devices.items[i];
    if (route->devices.count == run->devices.count || mv_first_device(&route->devices))
        return MIVOX_OK;
    if (stage->refusals[MV_OPENCL])
        return first ? pass_over(run, first,
                                 mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s", stage->refusals[MV_OPENCL]), route)
                     : mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s: %s", stage->text, stage->refusals[MV_OPENCL]);
    route->devices = (mv_device_set){.count = 1};
    return mv_opencl_stand_in(run->context, first, stage->text, !stage->refusals[MV_CPU],
                              route->devices.items);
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
                               2 * (double)mv_layout_bytes(mv_chain_output(chain)) / MV_BUS_BYTES_PER_MS;
}

static bool is_wanted_there(const mv_run_state *run, const mv_chain *chain, const mv_device *device) {
    const int after = run->next + chain->count;
    return after < run->plan->count ? !mv_stage_refusal(&run->plan->stages[after], device)
                                    : run->ends_on_device;
}

/* Slabs overlap their transfers and can be shared, but always start and end on the host. */
static bool runs_whole(const mv_run_state *run, mv_route *route, mv_device *device, bool slabs_fit) {
    const mv_chain *chain = &route->chain;
    const int64_t *size = mv_chain_output(chain)->geometry.size;
    const bool is_there = mv_buffer_device(&run->current->buffer) == device;
    const bool one_slab = !slabs_fit || (route->depth == size[2] && size[3] == 1);
    route->stays_on_device = is_wanted_there(run, chain, device);
    const bool avoids_transfer = route->devices.count == 1 && (is_there || route->stays_on_device) &&
                                 (run->target || !has_long_stage(chain, device));
    const bool has_output = run->target && run->next + chain->count == run->plan->count;
    return (one_slab || avoids_transfer) && mv_chain_fits_whole(chain, device, is_there, has_output);
}

mivox_status mv_choose_route(const mv_run_state *run, mv_route *route) {
    *route = (mv_route){.chain = chain_of(run, longest_chain(run)), .way = MV_ON_CPU};
    MV_TRY(choose_devices(run, route));
    mv_device *device = mv_first_device(&route->devices), *cramped = device;
    if (!device && (route->devices.count == 1 || route->chain.stages->consumes & MV_SERIES))
        return MIVOX_OK;
    for (;; route->chain = chain_of(run, route->chain.count / 2)) { /* a shorter chain has a thinner halo */
        const mivox_status no_slabs = mv_slab_depth(&route->chain, &route->devices, &route->depth, &cramped);
        route->way = device && runs_whole(run, route, device, !no_slabs) ? MV_WHOLE : MV_IN_SLABS;
        if (route->way == MV_WHOLE || (!no_slabs && !repeats_too_much(&route->chain, device, route->depth)))
            return MIVOX_OK;
        if (route->chain.count == 1)
            return pass_over(run, cramped, no_slabs, route);
    }
}
