/* The fields that a reconstruction multiplies: the lattice's, less its preference for the axes. At 1 mm that
 * preference puts errors of up to 5% into the ratios, which would merge deep targets. */
#include <math.h>

#include "apps/fdot/inverse/inverse.h"

double mv_mean_decay(const mivox_fdot *model, int colour) {
    const mv_body *body = &model->body;
    const mv_fdot_points *sets[] = {&model->sources, &model->detectors};
    i64 low[3] = {INT64_MAX, INT64_MAX, INT64_MAX}, high[3] = {0}, at[3];
    for (int set = 0; set < 2; set++)
        for (i32 i = 0; i < sets[set]->count; i++)
            for (int axis = 0; axis < 3; axis++) {
                const i64 voxel = (i64)(sets[set]->places[i][axis] / body->grid.spacing[axis]);
                low[axis] = mv_min(low[axis], voxel - 1);
                high[axis] = mv_max(high[axis], voxel + 1);
            }
    double sum = 0, filled = 0;
    for (at[2] = low[2]; at[2] <= high[2]; at[2]++)
        for (at[1] = low[1]; at[1] <= high[1]; at[1]++)
            for (at[0] = low[0]; at[0] <= high[0]; at[0]++) {
                const mv_tissue_voxel *voxel = mv_body_voxel(body, at);
                if (voxel) {
                    sum += voxel->filled * mv_decay(voxel->optics[colour]);
                    filled += voxel->filled;
                }
            }
    return filled > 0 ? sum / filled : 0;
}

mivox_status mv_make_fields(mivox_fdot *model, mv_light *light, i64 block, mv_array fields) {
    const mv_body *body = &model->body;
    mv_workspace *workspace = light->workspace;
    mv_scope *scope = &workspace->scope;
    const int colour = block < mv_blocks_of(&model->sources) ? MV_EXCITATION : MV_EMISSION;
    const mv_fdot_points *points = colour == MV_EXCITATION ? &model->sources : &model->detectors;
    block -= colour == MV_EXCITATION ? 0 : mv_blocks_of(&model->sources);
    MV_TRY(mv_shard_solve(model, light, points, colour, block, fields));
    f32 places[3][MV_BLOCK] = {{0}};
    for (int lane = 0; lane < mv_block_width(points, block); lane++)
        for (int axis = 0; axis < 3; axis++)
            places[axis][lane] = (f32)points->places[block * MV_BLOCK + lane][axis];
    f32 facts[MV_GRID_FACTS] = {(f32)body->grid.size[0], (f32)body->grid.size[1]};
    for (int axis = 0; axis < 3; axis++)
        facts[MV_GRID_SIDES + axis] = (f32)body->grid.spacing[axis];
    facts[MV_GRID_DECAY] = (f32)mv_mean_decay(model, colour);
    const int mark = mv_scope_mark(scope);
    mv_run_field_pass(workspace,
                      (mv_field_pass){MV_PASS_correct_anisotropy, 0, body->count,
                                      .list = mv_scope_constant(scope, body->systems->levels->voxel,
                                                                (size_t)body->count * sizeof(i32)),
                                      .out = fields, .in = mv_scope_copy(scope, places, sizeof places),
                                      .second_in = mv_scope_copy(scope, facts, sizeof facts),
                                      .given.factor = 1 / MV_POWER});
    mv_scope_rewind(scope, mark);
    return mv_scope_status(scope);
}
