#include "engine/chain.h"

int64_t mv_chain_halo(const mv_chain *chain, int stage) {
    int64_t halo = 0;
    for (; stage < chain->count; stage++)
        halo += chain->stages[stage].halo[2];
    return halo;
}

mv_planes mv_chain_needs(const mv_chain *chain, int stage, mv_planes output) {
    if (stage == chain->count)
        return output;
    const int64_t depth = chain->stages[stage].in.geometry.size[2], halo = mv_chain_halo(chain, stage);
    if (chain->stages[stage].consumes)
        return (mv_planes){0, depth};
    return (mv_planes){mv_max(output.first - halo, 0), mv_min(output.end + halo, depth)};
}

double mv_chain_core_ms(const mv_chain *chain) {
    double ms = 0;
    for (int i = 0; i < chain->count; i++)
        ms += mv_stage_core_ms(&chain->stages[i]);
    return ms;
}

double mv_chain_device_ms(const mv_chain *chain, const mv_device *device) {
    const double speed = !device                           ? 1
                         : mv_device_about(device)->is_gpu ? 200
                                                           : 0.1; /* OpenCL on a CPU is slow */
    return mv_chain_core_ms(chain) / speed;
}

size_t mv_plane_offset(const mv_layout *layout, int64_t volume, int64_t plane) {
    const int64_t *size = layout->geometry.size;
    return (size_t)(volume % size[3] * size[2] + plane) * mv_plane_bytes(layout);
}

mivox_status mv_chain_progress(const mv_chain *chain, double fraction) {
    return mv_progress(chain->context, "filtering",
                       chain->progress_from + (chain->progress_to - chain->progress_from) * fraction);
}

mivox_status mv_chain_fall_back(const mv_chain *chain, mv_device *device, mivox_status status) {
    const mv_stage *stage = chain->stages;
    return (stage->refusals[MV_CPU] ? mv_device_failed : mv_fall_back)(chain->context, device, status,
                                                                       stage->text);
}
