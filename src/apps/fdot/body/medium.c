/* The medium that the options describe. */
#include <math.h>

#include "apps/fdot/model.h"

/* The attenuation over one voxel beyond which readings are more than about a tenth off. */
#define COARSE 0.35

static mivox_status fill_shape(mivox_fdot *model, const mv_value *values, const double side[3]) {
    mv_body *body = &model->body;
    const bool round = body->shape == MV_SHAPE_CYLINDER;
    const mv_value *given = &values[round ? MV_FDOT_CYLINDER : MV_FDOT_SLAB];
    if (given->lengths.count != (round ? 2 : 3))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s, not '%s'",
                       round ? "cylinder must be RADIUSxHEIGHT, such as 15x50"
                             : "slab must be XxYxZ, such as 60x60x20",
                       given->text);
    if (!values[MV_FDOT_MUA].given || !values[MV_FDOT_MUSP].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s is missing: give it in 1/mm",
                       values[MV_FDOT_MUA].given ? "musp" : "mua");
    if (values[MV_FDOT_TISSUES].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "tissues goes with labels, not with a cylinder or slab");
    const double *along = given->lengths.along;
    const double extent[3] = {round ? 2 * along[0] : along[0], round ? 2 * along[0] : along[1],
                              along[round ? 1 : 2]};
    const mv_affine frame = {{{1, 0, 0, -extent[0] / 2}, {0, 1, 0, -extent[1] / 2}, {0, 0, 1, 0}}};
    MV_TRY(mv_body_lay_grid(body, &frame, extent, side));
    const mv_optics excitation = {(f32)values[MV_FDOT_MUA].number, (f32)values[MV_FDOT_MUSP].number};
    mv_optics optics[MV_COLOURS] = {excitation, excitation};
    if (values[MV_FDOT_EMISSION_MUA].given)
        optics[MV_EMISSION].mua = (f32)values[MV_FDOT_EMISSION_MUA].number;
    if (values[MV_FDOT_EMISSION_MUSP].given)
        optics[MV_EMISSION].musp = (f32)values[MV_FDOT_EMISSION_MUSP].number;
    const double path = 1 / fmin(optics[0].musp, optics[1].musp),
                 thinnest = fmin(extent[0], fmin(extent[1], extent[2]));
    if (thinnest < 5 * path)
        mv_fdot_warn(model,
                     "the medium is too clear for diffusion: light goes %.4g mm before it scatters, and the "
                     "medium is %.3g mm across",
                     path, thinnest);
    mv_body_fill_shape(body, optics);
    return MIVOX_OK;
}

static void judge_optics(mivox_fdot *model) {
    const mv_body *body = &model->body;
    for (int colour = 0; colour < body->colours; colour++) {
        double attenuation = 0, absorbing = 0;
        for (i32 i = 0; i < body->count; i++) {
            const mv_optics optics = mv_tissue_of(body, i)->optics[colour];
            attenuation += mv_decay(optics);
            absorbing += 3 * optics.mua > optics.musp;
        }
        attenuation /= body->count;
        const char *light = body->colours == 1 ? "light" : colour ? "emission" : "excitation";
        if (attenuation * body->coarsest_side > COARSE)
            mv_fdot_warn(
                model,
                "the grid is too coarse: the %s fades by 1/e in %.2g mm, so give a voxel of %.2g mm or less",
                light, 1 / attenuation, 0.3 / attenuation);
        if (absorbing > 0)
            mv_fdot_warn(
                model,
                "%.3g%% of the tissue absorbs the %s too strongly for diffusion: mua is over a third of musp",
                100 * absorbing / body->count, light);
    }
}

mivox_status mv_fdot_build_body(mivox_fdot *model, const mv_value *values) {
    mv_body *body = &model->body;
    if (values[MV_FDOT_CYLINDER].given + values[MV_FDOT_SLAB].given + values[MV_FDOT_LABELS].given != 1)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give one medium: cylinder, slab or labels");
    const mv_lengths *side = &values[MV_FDOT_VOXEL].lengths;
    if (side->count == 2)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "voxel must be one length or three, not '%s'",
                       values[MV_FDOT_VOXEL].text);
    body->shape = values[MV_FDOT_CYLINDER].given ? MV_SHAPE_CYLINDER
                  : values[MV_FDOT_SLAB].given   ? MV_SHAPE_SLAB
                                                 : MV_SHAPE_LABELS;
    body->index = values[MV_FDOT_INDEX].number;
    MV_TRY(body->shape == MV_SHAPE_LABELS ? mv_fdot_fill_labels(model, values, side->along)
                                          : fill_shape(model, values, side->along));
    body->robin = values[MV_FDOT_ROBIN].given ? values[MV_FDOT_ROBIN].number : mv_robin_factor(body->index);
    MV_TRY(mv_body_assemble(model->context, body));
    judge_optics(model);
    return MIVOX_OK;
}
