#include "apps/fdot/forward/survey.h"

#include <math.h>

typedef struct surveying {
    mv_survey_plan plan;
    f32 *seen[MV_MAX_DEVICES], *copies[MV_MAX_DEVICES];
} surveying;

static mivox_status visit_blocks(mivox_fdot *model, mv_shard *shard, void *shared) {
    const surveying *job = shared;
    const i64 number = shard - model->shards;
    mv_workspace *workspace = &shard->workspace;
    const int mark = mv_scope_mark(&workspace->scope);
    mv_survey survey = {.model = model, .seen = job->seen[number], .copies = job->copies[number]};
    mv_light_open(&survey.light, workspace, &model->body, job->plan.settings, &shard->record);
    survey.fields = mv_scope_zeros(&workspace->scope, mv_block_bytes(model->body.count));
    for (int colour = 0; colour < job->plan.colours && model->detectors.count; colour++)
        survey.probes[colour] =
            mv_probes_new(workspace, model->detectors.stencils[colour], model->detectors.count);

    const int lasting = mv_scope_mark(&workspace->scope);
    for (; survey.block < mv_blocks_of(&model->sources); survey.block++) {
        if (!mv_shard_owns(model, shard, survey.block))
            continue;
        survey.first_source = survey.block * MV_BLOCK;
        survey.width = mv_block_width(&model->sources, survey.block);
        MV_TRY(job->plan.visit(&survey, job->plan.shared));
        mv_scope_rewind(&workspace->scope, lasting);
    }
    mv_scope_rewind(&workspace->scope, mark);
    return MIVOX_OK;
}

mivox_status mv_run_survey(mivox_fdot *model, mv_survey_plan plan, mv_arena *scratch) {
    surveying job = {.plan = plan};
    for (int shard = 0; shard < model->shard_count; shard++) {
        MV_TAKE(scratch, job.seen[shard], (i64)model->detectors.count * MV_BLOCK);
        if (plan.copies_fields)
            MV_TAKE(scratch, job.copies[shard], (i64)plan.colours * model->body.count * MV_BLOCK);
    }
    MV_TRY(mv_run_on_shards(model, visit_blocks, &job));
    return mv_fdot_check_settled(model);
}

mivox_status mv_survey_solve(mv_survey *survey) {
    return mv_shard_solve(survey->model, &survey->light, &survey->model->sources, MV_EXCITATION,
                          survey->block, survey->fields);
}

const f32 *mv_survey_read(mv_survey *survey, int colour) {
    if (survey->probes[colour].count)
        mv_probes_read(survey->light.workspace, &survey->probes[colour], survey->fields, survey->seen);
    return survey->seen;
}

void mv_survey_note(mv_survey *survey, int colour, double scale, double *readings) {
    const f32 *seen = mv_survey_read(survey, colour);
    const i64 detectors = survey->model->detectors.count;
    for (i64 lane = 0; lane < survey->width; lane++)
        for (i64 d = 0; d < detectors; d++)
            readings[(survey->first_source + lane) * detectors + d] =
                fmax(seen[d * MV_BLOCK + lane], 0) * scale;
}

const f32 *mv_survey_copy(mv_survey *survey, int colour) {
    f32 *copy = survey->copies + (i64)colour * survey->model->body.count * MV_BLOCK;
    mv_get(&survey->light.workspace->scope, copy, survey->fields, 0, survey->fields.bytes);
    return copy;
}
