#include <stdlib.h>
#include <string.h>

#include "apps/fdot/inverse/inverse.h"
#include "core/memory.h"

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

static bool holds(const mivox_fdot *model, const mv_share *share, i64 block) {
    const i64 source_blocks = mv_blocks_of(&model->sources);
    return block < source_blocks || mv_share_owns(model, share, block - source_blocks);
}

/* Every job starts here, so that the CPU can take over from a device at any point. */
static mivox_status need_fields(mivox_fdot *model, mv_share *share) {
    if (share->fields)
        return MIVOX_OK;
    const i64 source_blocks = mv_blocks_of(&model->sources),
              blocks = source_blocks + mv_blocks_of(&model->detectors);
    const i32 cells = model->body.count;
    mv_worker *worker = &share->worker;
    i64 held = 0;
    for (i64 block = 0; block < blocks; block++)
        held += holds(model, share, block);
    MV_TRY(mv_share_check_room(model, share, held));
    if (!(share->fields = calloc((size_t)blocks, sizeof *share->fields)))
        return mv_fail_memory();
    f32 units[8 * MV_MOST_GATHERED] = {0};
    for (i64 i = 0; i < MV_MOST_GATHERED; i++)
        units[8 * i] = 1;
    share->units = mv_scope_copy(&worker->scope, units, sizeof units);
    share->listed = mv_scope_zeros(&worker->scope, sizeof units);
    share->gathered = mv_scope_zeros(&worker->scope, (size_t)mv_gathered_count(model) * sizeof(f32));
    share->weights = mv_scope_zeros(&worker->scope, (size_t)mv_weight_count(model) * sizeof(f32));
    share->projection = mv_scope_zeros(&worker->scope, (size_t)cells * sizeof(f32));
    for (i64 block = 0; block < blocks; block++)
        if (holds(model, share, block))
            share->fields[block] = mv_scope_zeros(&worker->scope, mv_block_bytes(cells));
    const int mark = mv_scope_mark(&worker->scope);
    mv_field_maker maker;
    mv_field_maker_open(&maker, model, share);
    for (i64 block = 0; block < blocks; block++)
        if (holds(model, share, block))
            MV_TRY(mv_make_fields(&maker, block, share->fields[block]));
    mv_scope_rewind(&worker->scope, mark);
    return mv_scope_status(&worker->scope);
}

static mivox_status predict(mivox_fdot *model, mv_share *share, void *shared) {
    MV_TRY(need_fields(model, share));
    if (share != model->shares)
        return MIVOX_OK;
    f32 *seen = shared;
    const i64 detectors = model->detectors.count;
    const int mark = mv_scope_mark(&share->worker.scope);
    const mv_probes probes =
        mv_probes_new(&share->worker, model->detectors.stencils[MV_EXCITATION], model->detectors.count);
    for (i64 source = 0; source < model->sources.count; source++) {
        if (source % MV_BLOCK == 0)
            mv_probes_read(&share->worker, &probes, share->fields[source / MV_BLOCK], seen);
        for (i64 d = 0; d < detectors; d++)
            model->predicted[source * detectors + d] = seen[d * MV_BLOCK + source % MV_BLOCK];
    }
    mv_scope_rewind(&share->worker.scope, mark);
    return MIVOX_OK;
}

mivox_status mv_jacobian_prepare(mivox_fdot *model) {
    if (model->predicted && !model->rows)
        return MIVOX_OK;
    mv_fdot_drop_fields(model);
    f32 *seen;
    MV_TAKE(&model->kept, seen, (i64)model->detectors.count * MV_BLOCK);
    MV_TAKE(&model->kept, model->predicted, (i64)model->sources.count * model->detectors.count);
    MV_TRY(mv_fdot_share_out(model, predict, seen));
    if (!model->shares->worker.scope.device) /* nothing that follows could reuse the light solver's blocks */
        mv_drop_spare_memory();
    return mv_fdot_check_settled(model);
}

/* Adds the members' results, which lie one after another, and then the ranks'. */
static void add_shares(const mivox_fdot *model, f32 *values, i64 count) {
    for (i64 member = 1; member < model->share_count; member++)
        for (i64 i = 0; i < count; i++)
            values[i] += values[member * count + i];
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

static mivox_status project(mivox_fdot *model, mv_share *share, void *shared) {
    MV_TRY(need_fields(model, share));
    const projection *job = shared;
    const i64 source_blocks = mv_blocks_of(&model->sources), cells = model->body.count;
    mv_worker *worker = &share->worker;
    mv_put(&worker->scope, share->weights, 0, job->weights, share->weights.bytes);
    mv_fill(&worker->scope, share->projection, 0);
    for (i64 tile = 0; tile < mv_weight_count(model) / TILE; tile++)
        if (mv_share_owns(model, share, tile / source_blocks) && !is_blank(job->weights + tile * TILE))
            mv_back_project(worker,
                            (mv_projection_job){share->projection, share->fields[tile % source_blocks],
                                                share->fields[source_blocks + tile / source_blocks],
                                                share->weights, (i32)tile, (i32)cells, job->squared});
    mv_get(&worker->scope, job->sums + (share - model->shares) * cells, share->projection, 0,
           share->projection.bytes);
    return MIVOX_OK;
}

mivox_status mv_jacobian_project(mivox_fdot *model, const f32 *weights, bool squared, f32 *sums) {
    MV_TRY(mv_fdot_share_out(model, project, &(projection){weights, squared, sums}));
    add_shares(model, sums, model->body.count);
    return MIVOX_OK;
}

typedef struct gathering {
    i32 listed[8 * MV_MOST_GATHERED];
    int count;
    f32 *values;
} gathering;

static mivox_status gather(mivox_fdot *model, mv_share *share, void *shared) {
    MV_TRY(need_fields(model, share));
    const gathering *job = shared;
    const i64 source_blocks = mv_blocks_of(&model->sources), count = mv_gathered_count(model);
    mv_worker *worker = &share->worker;
    mv_put(&worker->scope, share->listed, 0, job->listed, sizeof job->listed);
    for (i64 block = 0; block < count / GATHERED_BLOCK; block++)
        if (mv_share_owns(model, share, mv_max(block - source_blocks, 0)))
            mv_run_field_pass(worker,
                              (mv_field_pass){MV_PASS_sample, 0, job->count, .list = share->listed,
                                              .a = share->gathered, .b = share->fields[block],
                                              .c = share->units, .number = (i32)block * MV_MOST_GATHERED});
    mv_get(&worker->scope, job->values + (share - model->shares) * count, share->gathered, 0,
           share->gathered.bytes);
    return MIVOX_OK;
}

mivox_status mv_jacobian_gather(mivox_fdot *model, const i32 *cells, int count, f32 *values) {
    gathering job = {.count = count, .values = values};
    for (int i = 0; i < 8 * count; i++)
        job.listed[i] = cells[i / 8];
    MV_TRY(mv_fdot_share_out(model, gather, &job));
    add_shares(model, values, mv_gathered_count(model));
    return MIVOX_OK;
}
