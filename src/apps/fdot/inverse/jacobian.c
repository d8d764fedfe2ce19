#include <stdlib.h>
#include <string.h>

#include "apps/fdot/inverse/inverse.h"
#include "core/memory.h"

MV_KERNEL_FILE(overlap);

enum { TILE = MV_BLOCK * MV_BLOCK, GATHERED_BLOCK = MV_MOST_GATHERED * MV_BLOCK };

i64 mv_weight_count(const mivox_fdot *model) {
    return mv_blocks_of(&model->sources) * mv_blocks_of(&model->detectors) * TILE;
}

i64 mv_weight_place(const mivox_fdot *model, const mv_measurement *reading) {
    const i64 tile =
        reading->detector / MV_BLOCK * mv_blocks_of(&model->sources) + reading->source / MV_BLOCK;
    return tile * TILE + (i64)(reading->detector % MV_BLOCK) * MV_BLOCK + reading->source % MV_BLOCK;
}

i64 mv_gathered_count(const mivox_fdot *model) {
    return (mv_blocks_of(&model->sources) + mv_blocks_of(&model->detectors)) * GATHERED_BLOCK;
}

static bool holds(const mivox_fdot *model, const mv_shard *shard, i64 block) {
    const i64 source_blocks = mv_blocks_of(&model->sources);
    return block < source_blocks || mv_shard_owns(model, shard, block - source_blocks);
}

/* Every job starts here, so that the CPU can take over from a device at any point. */
mivox_status mv_shard_need_fields(mivox_fdot *model, mv_shard *shard) {
    if (shard->fields)
        return MIVOX_OK;
    const i64 source_blocks = mv_blocks_of(&model->sources),
              blocks = source_blocks + mv_blocks_of(&model->detectors);
    const i32 cells = model->body.count;
    mv_workspace *workspace = &shard->workspace;
    i64 held = 0;
    for (i64 block = 0; block < blocks; block++)
        held += holds(model, shard, block);
    MV_TRY(mv_shard_check_room(model, shard, held));
    if (!(shard->fields = calloc((size_t)blocks, sizeof *shard->fields)))
        return mv_fail_memory();
    f32 units[8 * MV_MOST_GATHERED] = {0};
    for (i64 i = 0; i < MV_MOST_GATHERED; i++)
        units[8 * i] = 1;
    shard->units = mv_scope_copy(&workspace->scope, units, sizeof units);
    shard->listed = mv_scope_zeros(&workspace->scope, sizeof units);
    shard->gathered = mv_scope_zeros(&workspace->scope, (size_t)mv_gathered_count(model) * sizeof(f32));
    shard->weights = mv_scope_zeros(&workspace->scope, (size_t)mv_weight_count(model) * sizeof(f32));
    shard->projection = mv_scope_zeros(&workspace->scope, (size_t)cells * sizeof(f32));
    for (i64 block = 0; block < blocks; block++)
        if (holds(model, shard, block))
            shard->fields[block] = mv_scope_zeros(&workspace->scope, mv_block_bytes(cells));
    const int mark = mv_scope_mark(&workspace->scope);
    mv_light light;
    mv_light_open(&light, workspace, &model->body, model->settings, &shard->record);
    for (i64 block = 0; block < blocks; block++)
        if (holds(model, shard, block))
            MV_TRY(mv_make_fields(model, &light, block, shard->fields[block]));
    mv_scope_rewind(&workspace->scope, mark);
    return mv_scope_status(&workspace->scope);
}

static mivox_status predict(mivox_fdot *model, mv_shard *shard, void *shared) {
    MV_TRY(mv_shard_need_fields(model, shard));
    if (shard != model->shards)
        return MIVOX_OK;
    f32 *seen = shared;
    const i64 detectors = model->detectors.count;
    const int mark = mv_scope_mark(&shard->workspace.scope);
    const mv_probes probes =
        mv_probes_new(&shard->workspace, model->detectors.stencils[MV_EXCITATION], model->detectors.count);
    for (i64 source = 0; source < model->sources.count; source++) {
        if (source % MV_BLOCK == 0)
            mv_probes_read(&shard->workspace, &probes, shard->fields[source / MV_BLOCK], seen);
        for (i64 d = 0; d < detectors; d++)
            model->predicted[source * detectors + d] = seen[d * MV_BLOCK + source % MV_BLOCK];
    }
    mv_scope_rewind(&shard->workspace.scope, mark);
    return MIVOX_OK;
}

mivox_status mv_jacobian_prepare(mivox_fdot *model) {
    if (model->predicted)
        return MIVOX_OK;
    mv_fdot_drop_fields(model);
    f32 *seen;
    MV_TAKE(&model->kept, seen, (i64)model->detectors.count * MV_BLOCK);
    MV_TAKE(&model->kept, model->predicted, (i64)model->sources.count * model->detectors.count);
    MV_TRY(mv_run_on_shards(model, predict, seen));
    if (!model->shards->workspace.scope
             .device) /* nothing that follows could reuse the light solver's blocks */
        mv_drop_spare_memory();
    return mv_fdot_check_settled(model);
}

/* Adds the shards' results, which lie one after another, and then the ranks'. */
static void add_shards(const mivox_fdot *model, f32 *values, i64 count) {
    for (i64 shard = 1; shard < model->shard_count; shard++)
        for (i64 i = 0; i < count; i++)
            values[i] += values[shard * count + i];
    mv_team_sum_floats(model->context, values, count);
}

typedef struct projection {
    const f32 *weights;
    bool squared;
    f32 *sums;
} projection;

static bool is_blank(const f32 *tile) {
    for (int i = 0; i < TILE; i++)
        if (tile[i] != 0)
            return false;
    return true;
}

static mivox_status project(mivox_fdot *model, mv_shard *shard, void *shared) {
    MV_TRY(mv_shard_need_fields(model, shard));
    const projection *job = shared;
    const i64 source_blocks = mv_blocks_of(&model->sources), cells = model->body.count;
    mv_workspace *workspace = &shard->workspace;
    mv_put(&workspace->scope, shard->weights, 0, job->weights, shard->weights.bytes);
    mv_fill(&workspace->scope, shard->projection, 0);
    for (i64 tile = 0; tile < mv_weight_count(model) / TILE; tile++)
        if (mv_shard_owns(model, shard, tile / source_blocks) && !is_blank(job->weights + tile * TILE))
            mv_back_project(workspace,
                            (mv_projection_job){shard->projection, shard->fields[tile % source_blocks],
                                                shard->fields[source_blocks + tile / source_blocks],
                                                shard->weights, (i32)tile, (i32)cells, job->squared});
    mv_get(&workspace->scope, job->sums + (shard - model->shards) * cells, shard->projection, 0,
           shard->projection.bytes);
    return MIVOX_OK;
}

mivox_status mv_jacobian_project(mivox_fdot *model, const f32 *weights, bool squared, f32 *sums) {
    MV_TRY(mv_run_on_shards(model, project, &(projection){weights, squared, sums}));
    add_shards(model, sums, model->body.count);
    return MIVOX_OK;
}

typedef struct gathering {
    i32 listed[8 * MV_MOST_GATHERED];
    int count;
    f32 *values;
} gathering;

static mivox_status gather(mivox_fdot *model, mv_shard *shard, void *shared) {
    MV_TRY(mv_shard_need_fields(model, shard));
    const gathering *job = shared;
    const i64 source_blocks = mv_blocks_of(&model->sources), count = mv_gathered_count(model);
    mv_workspace *workspace = &shard->workspace;
    mv_put(&workspace->scope, shard->listed, 0, job->listed, sizeof job->listed);
    for (i64 block = 0; block < count / GATHERED_BLOCK; block++)
        if (mv_shard_owns(model, shard, mv_max(block - source_blocks, 0)))
            mv_run_field_pass(workspace, (mv_field_pass){MV_PASS_sample, 0, job->count, .list = shard->listed,
                                                         .out = shard->gathered, .in = shard->fields[block],
                                                         .second_in = shard->units,
                                                         .given.first_row = (i32)block * MV_MOST_GATHERED});
    mv_get(&workspace->scope, job->values + (shard - model->shards) * count, shard->gathered, 0,
           shard->gathered.bytes);
    return MIVOX_OK;
}

mivox_status mv_jacobian_gather(mivox_fdot *model, const i32 *cells, int count, f32 *values) {
    gathering job = {.count = count, .values = values};
    for (int i = 0; i < 8 * count; i++)
        job.listed[i] = (i32)mv_max(cells[i / 8], 0);
    MV_TRY(mv_run_on_shards(model, gather, &job));
    add_shards(model, values, mv_gathered_count(model));
    return MIVOX_OK;
}

mivox_status mv_cell_groups_start(mv_cell_groups *groups, i64 most_cells, int most_groups,
                                  mv_arena *scratch) {
    *groups = (mv_cell_groups){0};
    MV_TAKE(scratch, groups->cells, most_cells + 1);
    MV_TAKE(scratch, groups->weights, most_cells + 1);
    MV_TAKE(scratch, groups->ends, most_groups);
    return MIVOX_OK;
}

/* The groups are cut into spans, which the kernel sums. */
typedef struct overlapping {
    const mv_cell_groups *groups;
    i32 *starts, *owners, spans;
    f32 *sums, *parts;
} overlapping;

static mivox_status overlap(mivox_fdot *model, mv_shard *shard, void *shared) {
    MV_TRY(mv_shard_need_fields(model, shard));
    const overlapping *job = shared;
    const i64 source_blocks = mv_blocks_of(&model->sources), count = mv_weight_count(model);
    mv_scope *scope = &shard->workspace.scope;
    const int mark = mv_scope_mark(scope);
    const mv_array cells =
        mv_scope_constant(scope, job->groups->cells, (size_t)job->groups->length * sizeof(i32));
    const mv_array weights =
        mv_scope_constant(scope, job->groups->weights, (size_t)job->groups->length * sizeof(f32));
    const mv_array starts = mv_scope_constant(scope, job->starts, (size_t)(job->spans + 1) * sizeof(i32));
    const mv_array out = mv_scope_alloc(scope, (size_t)job->spans * TILE * sizeof(f32));
    f32 *parts = job->parts + (shard - model->shards) * job->spans * TILE;
    for (i64 tile = 0; tile < count / TILE; tile++) {
        if (!mv_shard_owns(model, shard, tile / source_blocks))
            continue;
        mv_launch(mv_kernel_get(scope, &mv_kernels_overlap, "overlap", NULL),
                  mv_grid_1d((i64)MV_BLOCK * job->spans, MV_BLOCK),
                  MV_ARRAY(shard->fields[tile % source_blocks]),
                  MV_ARRAY(shard->fields[source_blocks + tile / source_blocks]), MV_ARRAY(cells),
                  MV_ARRAY(weights), MV_ARRAY(starts), MV_ARRAY(out));
        mv_get(scope, parts, out, 0, out.bytes);
        for (i64 span = 0; span < job->spans; span++) {
            f32 *sums = job->sums + job->owners[span] * count + tile * TILE;
            const bool goes_on = span && job->owners[span - 1] == job->owners[span];
            for (int i = 0; i < TILE; i++)
                sums[i] = (goes_on ? sums[i] : 0) + parts[span * TILE + i];
        }
    }
    mv_scope_rewind(scope, mark);
    return MIVOX_OK;
}

mivox_status mv_jacobian_overlap(mivox_fdot *model, const mv_cell_groups *groups, f32 *sums,
                                 mv_arena *scratch) {
    enum { LEAST_SPAN = 256, USUAL_SPANS = 128 };
    const i32 length = (i32)mv_max(LEAST_SPAN, mv_ceil_div(groups->length, USUAL_SPANS));
    overlapping job = {groups, .sums = sums};
    MV_TAKE(scratch, job.starts, USUAL_SPANS + groups->count + 1);
    MV_TAKE(scratch, job.owners, USUAL_SPANS + groups->count);
    for (int group = 0; group < groups->count; group++)
        for (; job.starts[job.spans] < groups->ends[group]; job.spans++) {
            job.owners[job.spans] = group;
            job.starts[job.spans + 1] = (i32)mv_min(job.starts[job.spans] + length, groups->ends[group]);
        }
    if (!job.spans)
        return MIVOX_OK;
    MV_TAKE(scratch, job.parts, (i64)model->shard_count * job.spans * TILE);
    MV_TRY(mv_run_on_shards(model, overlap, &job));
    mv_team_sum_floats(model->context, sums, groups->count * mv_weight_count(model));
    return MIVOX_OK;
}
