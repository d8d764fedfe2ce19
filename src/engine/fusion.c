#include "engine/fusion.h"

#include <math.h>

#include "core/system.h"

/* A window kernel has too few threads to wait for a second image, and no registers to spare for a logarithm:
 * a pass of its own is quicker. */
static bool suits_a_window(const mv_stage *stage) {
    return stage->fusion.map_step.kind < MV_MAP_ADD;
}

static bool can_join(const mv_chain *chain, int index, const mv_voxel_map *map) {
    return index < chain->count && chain->stages[index].fusion.run_map && map->count < MV_MOST_MAP_STEPS;
}

static void join(mv_voxel_map *map, const mv_stage *stage) {
    if (map->count == 0)
        map->in_type = (int)stage->in.type;
    if (stage->operands[0])
        map->operand_type = (int)stage->operands[0]->type;
    map->out_type = (int)stage->out.type;
    map->steps[map->count++] = stage->fusion.map_step;
}

/* Whether the stage gives the same, and sooner, if this map before it is applied after it. */
static bool can_swap(const mv_voxel_map *map, const mv_stage *stage) {
    const mivox_type in = (mivox_type)map->in_type;
    if (!(stage->fusion.ranks_types >> in & 1) || mivox_type_size(in) > mivox_type_size(stage->in.type))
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
    return stage->fusion.maps_input ||
           (stage->fusion.maps_to_mask && map->count && map->steps[map->count - 1].kind == MV_MAP_THRESHOLD);
}

mv_pass mv_chain_pass(const mv_chain *chain, int first) {
    const mv_stage *stages = chain->stages;
    mv_pass pass = {.first = first, .own = first};
    mv_voxel_map *before = &pass.maps.before, *after = &pass.maps.after;
    while (can_join(chain, pass.own, before) && suits_a_window(&stages[pass.own]))
        join(before, &stages[pass.own++]);
    if (pass.own < chain->count && before->count && can_swap(before, &stages[pass.own])) {
        *after = *before;
        before->count = 0;
    } else if (pass.own == chain->count || !can_precede(before, &stages[pass.own])) {
        pass.own = first;
        before->count = 0;
    }
    const mv_stage *own = &stages[pass.own];
    pass.reader = own;
    pass.end = pass.own + 1;
    if (own->fusion.run_map)
        join(after, own);
    while ((own->fusion.run_map || own->fusion.maps_output) && can_join(chain, pass.end, after)) {
        if (own->fusion.run_map ? stages[pass.end].operands[0] && pass.reader->operands[0]
                                : !suits_a_window(&stages[pass.end]))
            break;
        pass.reader = stages[pass.end].operands[0] ? &stages[pass.end] : pass.reader;
        join(after, &stages[pass.end++]);
    }
    if (own->fusion.run_map &&
        pass.end == pass.own + 1) /* alone, a point-wise stage has a kernel of its own */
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
    return (mv_task){.context = chain->context,
                     .stage = &chain->stages[pass->own],
                     .in = shape_of(from->type, &from->geometry, in),
                     .out = shape_of(to->type, &to->geometry, out),
                     .shift = out.first - in.first,
                     .first_plane = out.first,
                     .volume = volume,
                     .maps = pass->maps};
}

mivox_status mv_run_task(const mv_task *task) {
    const mv_stage *stage = task->stage;
    const int mark = mv_scope_mark(task->scope);
    MV_TRY(mv_scope_status(task->scope));
    const mivox_status status = stage->fusion.run_map && task->maps.after.count ? stage->fusion.run_map(task)
                                : task->scope->device && stage->op->run_on_device
                                    ? stage->op->run_on_device(task)
                                    : stage->op->run(task);
    mv_scope_rewind(task->scope, mark);
    return status ? status : mv_scope_status(task->scope);
}

static mv_volume read_operand(const mv_task *task, const mv_stage *reader, int index) {
    mivox_image *image = reader->operands[index];
    mv_volume shape = mv_volume_of(image->type, &image->geometry);
    if (reader->op->operands[index].grid == MV_OWN_GRID || reader->consumes & MV_SERIES)
        return mv_volume_over(shape, mv_scope_read(task->scope, &image->buffer));
    const mv_layout layout = mv_layout_of(image);
    shape.nz = reader->consumes ? shape.nz : task->out.nz;
    return mv_volume_over(shape, mv_scope_read_part(task->scope, &image->buffer,
                                                    mv_plane_offset(&layout, task->volume, task->first_plane),
                                                    mv_volume_bytes(&shape)));
}

/* The bytes of a further output that one task makes. */
static size_t share_of_output(const mv_stage *stage, int index) {
    return mv_layout_bytes(&stage->outputs[index]) /
           (size_t)(stage->consumes & MV_SERIES ? 1 : stage->in.geometry.size[3]);
}

mivox_status mv_run_pass(const mv_pass *pass, mv_task *task, double *ms) {
    const mv_stage *stage = task->stage;
    mv_scope *scope = task->scope;
    const int mark = mv_scope_mark(scope);
    for (int i = 0; i < MV_MAX_OPERANDS; i++)
        if (pass->reader->operands[i])
            task->operands[i] = read_operand(task, pass->reader, i);
    for (int i = 0; i < MV_MAX_OUTPUTS; i++)
        if (stage->wanted[i])
            task->outputs[i] =
                mv_volume_over(mv_volume_of(stage->outputs[i].type, &stage->outputs[i].geometry),
                               mv_scope_alloc(scope, share_of_output(stage, i)));
    const double started = ms ? mv_now_ms() : 0;
    if (ms && scope->device)
        mv_timer_start(scope->device, ms);
    const mivox_status status = mv_run_task(task);
    if (ms && scope->device)
        mv_timer_stop(scope->device);
    else if (ms)
        *ms += mv_now_ms() - started;
    for (int i = 0; i < MV_MAX_OUTPUTS && !status; i++)
        if (stage->wanted[i]) {
            const size_t bytes = share_of_output(stage, i);
            mv_get(scope, (char *)(*stage->wanted[i])->buffer.host + (size_t)task->volume * bytes,
                   mv_array_of(&task->outputs[i]), 0, bytes);
        }
    mv_scope_rewind(scope, mark);
    return status;
}
