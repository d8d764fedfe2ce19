/* The rotating stage: its axis, its rays, and the points that it makes. */
#include <math.h>
#include <string.h>

#include "apps/fdot/model.h"

enum { RING_DETECTORS = 48, RINGS = 7 };
#define RING_PITCH 3.0

void mv_turntable_direction(const mv_turntable *stage, double angle, double direction[3]) {
    for (int axis = 0; axis < 3; axis++)
        direction[axis] = cos(angle) * stage->across[0][axis] + sin(angle) * stage->across[1][axis];
}

double mv_turntable_angle(const mivox_fdot *model, i64 frame) {
    return (double)frame * (model->stage.step != 0 ? model->stage.step : 2 * M_PI / model->sources.count);
}

double mv_turntable_hit(const mivox_fdot *model, double angle, double right, double up, double place[3]) {
    const mv_turntable *stage = &model->stage;
    double outward[3], world[3], through[3], direction[3], normal[3];
    mv_turntable_direction(stage, angle, outward);
    const double sideways[2] = {-sin(angle) * right, cos(angle) * right};
    memcpy(world, stage->centre, sizeof world);
    mv_move_along(world, stage->up, up);
    for (int k = 0; k < 2; k++)
        mv_move_along(world, stage->across[k], sideways[k]);
    mv_affine_apply(&model->body.from_world, world, through);
    mv_move_along(world, outward, -1);
    mv_affine_apply(&model->body.from_world, world, direction);
    mv_move_along(direction, through, -1);
    if (!mv_body_hit(&model->body, through, direction, place, normal))
        return 0;
    return fmax(-(normal[0] * direction[0] + normal[1] * direction[1] + normal[2] * direction[2]), 0);
}

mivox_status mv_turntable_set(mivox_fdot *model, const mv_value *values) {
    mv_turntable *stage = &model->stage;
    const i64 axis = values[MV_FDOT_STAGE_AXIS].integer;
    stage->up[axis] = stage->across[0][(axis + 1) % 3] = stage->across[1][(axis + 2) % 3] = 1;
    stage->step = values[MV_FDOT_STAGE_STEP].number * M_PI / 180;
    const mv_value *centre = &values[MV_FDOT_STAGE_CENTRE];
    if (!centre->given) {
        const double *extent = model->body.extent;
        mv_affine_apply(&model->body.to_world, (double[]){extent[0] / 2, extent[1] / 2, extent[2] / 2},
                        stage->centre);
        return MIVOX_OK;
    }
    const char *end = mv_fdot_numbers(centre->text, 3, stage->centre);
    if (!end || *end)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "stage-centre must be X,Y,Z, not '%s'", centre->text);
    for (int k = 0; k < 2 && model->ras; k++)
        stage->centre[k] = -stage->centre[k];
    return MIVOX_OK;
}

mivox_status mv_turntable_place_sources(mivox_fdot *model, i64 count) {
    if (model->stage.step == 0)
        model->stage.step = 2 * M_PI / (double)count;
    MV_TRY(mv_points_start(&model->sources, count));
    for (i64 k = 0; k < count; k++) {
        double place[3];
        const double angle = mv_turntable_angle(model, k);
        if (mv_turntable_hit(model, angle, 0, 0, place) == 0 ||
            !mv_points_add(&model->body, &model->sources, place, true))
            return mv_fail(
                MIVOX_ERROR_DATA,
                "the stage's laser misses the tissue at %.4g degrees: check stage-centre and stage-axis",
                angle * 180 / M_PI);
    }
    return MIVOX_OK;
}

mivox_status mv_turntable_place_detectors(mivox_fdot *model) {
    MV_TRY(mv_points_start(&model->detectors, (i64)RINGS * RING_DETECTORS));
    for (int ring = -RINGS / 2; ring <= RINGS / 2; ring++)
        for (int k = 0; k < RING_DETECTORS; k++) {
            double place[3];
            if (mv_turntable_hit(model, 2 * M_PI * k / RING_DETECTORS, 0, ring * RING_PITCH, place) > 0)
                mv_points_add(&model->body, &model->detectors, place, false);
        }
    return MIVOX_OK;
}
