#include "engine/fusion.h"

#include <math.h>

static bool can_join(const mv_chain *chain, int index, const mv_voxel_map *map) {
    return index < chain->count && chain->stages[index].run_map && map->count < MV_MOST_MAP_STEPS;
}

static void join(mv_voxel_map *map, const mv_stage *stage) {
    if (map->count == 0)
        map->in_type = (int)stage->in.type;
    if (stage->operand)
        map->operand_type = (int)stage->operand->type;
    map->out_type = (int)stage->out.type;
    map->steps[map->count++] = stage->map_step;
}

/* Whether the stage gives the same, and sooner, if this map before it is applied after it. */
static bool can_swap(const mv_voxel_map *map, const mv_stage *stage) {
    const mivox_type in = (mivox_type)map->in_type;
    if (!(stage->ranks_types >> in & 1) || mivox_type_size(in) > mivox_type_size(stage->in.type))
        return false;
    for (const mv_map_step *step = map->steps; step < map->steps + map->count; step++) {
        const bool rises =
            step->kind == MV_MAP_LINEAR && step->scale > 0 && isfinite(step->scale + step->shift);
        if (!rises &&
            (step->kind != MV_MAP_ROUND || in == MIVOX_F32)) /* rounding takes NaN from the top to 0 */
            return false;
    }
    return true;
}

static bool can_precede(const mv_voxel_map *map, const mv_stage *stage) {
    return stage->maps_input ||
           (stage->maps_to_mask && map->count && map->steps[map->count - 1].kind == MV_MAP_THRESHOLD);
}

mv_pass mv_chain_pass(const mv_chain *chain, int first) {
    const mv_stage *stages = chain->stages;
    mv_pass pass = {.first = first, .own = first};
    mv_voxel_map *before = &pass.maps.before, *after = &pass.maps.after;
    while (can_join(chain, pass.own, before) && !stages[pass.own].operand)
        join(before, &stages[pass.own++]);
    if (pass.own < chain->count && before->count && can_swap(before, &stages[pass.own])) {
        *after = *before;
        before->count = 0;
    } else if (pass.own == chain->count || !can_precede(before, &stages[pass.own])) {
        pass.own = first;
        before->count = 0;
    }
    const mv_stage *own = &stages[pass.own];
    pass.operand = own->operand;
    pass.end = pass.own + 1;
    if (own->run_map)
        join(after, own);
    while ((own->run_map || own->maps_output) && can_join(chain, pass.end, after)) {
        /* A window kernel has too few threads to wait for a second image: a pass of its own is quicker. */
        if (stages[pass.end].operand && (pass.operand || !own->run_map))
            break;
        pass.operand = pass.operand ? pass.operand : stages[pass.end].operand;
        join(after, &stages[pass.end++]);
    }
    if (own->run_map && pass.end == pass.own + 1) /* alone, a point-wise stage has a kernel of its own */
        after->count = 0;
    return pass;
}

static mv_volume shape_of(mivox_type type, const mivox_geometry *geometry, mv_planes planes) {
    return (mv_volume){
        .type = type, .nx = geometry->size[0], .ny = geometry->size[1], .nz = mv_plane_count(planes)};
}

mv_task mv_pass_task(const mv_chain *chain, const mv_pass *pass, int64_t volume, mv_planes in,
                     mv_planes out) {
    const mv_layout *from = &chain->stages[pass->first].in, *to = &chain->stages[pass->end - 1].out;
    mv_task task = {.context = chain->context,
                    .stage = &chain->stages[pass->own],
                    .in = shape_of(from->type, &from->geometry, in),
                    .out = shape_of(to->type, &to->geometry, out),
                    .shift = out.first - in.first,
                    .first_plane = out.first,
                    .volume = volume,
                    .maps = pass->maps};
    if (pass->operand)
        task.operand = shape_of(pass->operand->type, &pass->operand->geometry, out);
    return task;
}

mivox_status mv_run_task(const mv_task *task) {
    const mv_stage *stage = task->stage;
    if (stage->run_map && task->maps.after.count)
        return stage->run_map(task);
    return task->device ? stage->op->gpu(task) : stage->op->cpu(task);
}
