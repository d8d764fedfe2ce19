/* mivox_register: its options, the job that runs it, and its results in memory. */
#include <stdlib.h>
#include <string.h>

#include <mivox/pipeline.h>

#include "core/lattice.h"
#include "core/system.h"
#include "engine/job.h"
#include "io/transforms/transforms.h"
#include "registration/algebra.h"
#include "registration/gaps.h"
#include "registration/registration.h"

const char *const mv_model_names[] = {"rigid", "affine", "deformable", NULL};

const mv_param mv_register_params[] = {
    [MV_REGISTER_MODEL] = {"model", MV_PARAM_CHOICE, "what the transform may do", "deformable",
                           .choices = mv_model_names},
    [MV_REGISTER_FIXED_MASK] = {"fixed-mask", MV_PARAM_IMAGE, .help = "the part of the fixed image to match"},
    [MV_REGISTER_MOVING_MASK] = {"moving-mask", MV_PARAM_IMAGE,
                                 .help = "the part of the moving image to match"},
    [MV_REGISTER_INITIAL] = {"initial", MV_PARAM_TRANSFORM,
                             .help = "a linear transform to start from, or identity"},
    [MV_REGISTER_SMOOTHNESS] = {"smoothness", MV_PARAM_NUMBER, "how stiff a warp is", "1", .low = 0.25,
                                .high = 8},
    [MV_REGISTER_LEAST_AGREEMENT] = {"least-agreement", MV_PARAM_NUMBER, "how far the edges of a match agree",
                                     .high = 1},
    [MV_REGISTER_ATLAS] = {"atlas", MV_PARAM_IMAGE,
                           .help = "labels of the fixed image, to bring to the moving one"},
    [MV_REGISTER_PARAM_COUNT] = {0},
};

typedef struct request {
    mivox_registration *registration;
    mivox_image *masks[2];
    mv_scan scans[2];
    bool has_start;
    mv_affine start;
    double smoothness, least_agreement;
} request;

static mivox_status run(mv_scope *scope, void *shared) {
    const request *asked = shared;
    const mv_scan *scans = asked->scans;
    mivox_registration *self = asked->registration;
    mv_format(self->device, sizeof self->device, "%s", mv_device_name(scope->device));
    const mv_level natives[] = {mv_level_of(scope, &scans[MV_FIXED]), mv_level_of(scope, &scans[MV_MOVING])};
    MV_TRY(mv_fit_linear(scope, scans, natives, self->model != MV_RIGID,
                         asked->has_start ? &asked->start : NULL, asked->least_agreement, &self->fit));
    self->linear =
        mv_affine_chain(mv_inverse(&scans[MV_FIXED].to_world), self->fit.map, scans[MV_MOVING].to_world);
    if (self->model != MV_DEFORMABLE)
        return MIVOX_OK;
    MV_TRY(mv_find_padded(scans, &self->fit.map, &self->fit.padded));
    const mv_field field = mv_new_field(scope, &scans[MV_FIXED].geometry);
    MV_TRY(mv_fit_deformable(scope, natives, &self->fit, asked->smoothness, &field));
    return mv_finish_fields(scope, scans, natives, &field, self);
}

static mivox_status read_start(mivox_context *context, const mv_value *initial, request *asked) {
    mivox_transform *transform;
    mv_affine start;
    MV_TRY(mv_read_transform_value(context, initial, &transform));
    const bool is_flirt = transform->links->kind == MV_LINK_FLIRT;
    const mivox_status status = is_flirt ? MIVOX_OK : mv_transform_matrix(transform, &start);
    if (is_flirt)
        start = mv_place_flirt(&transform->links->matrix, &asked->scans[MV_FIXED].image->geometry,
                               &asked->scans[MV_MOVING].image->geometry);
    mivox_transform_release(transform);
    if (status)
        return mv_fail_within(status, "initial");
    asked->has_start = true;
    asked->start = mv_affine_chain(asked->scans[MV_FIXED].to_world, start,
                                   mv_inverse(&asked->scans[MV_MOVING].to_world));
    for (int i = 0; i < 4 && asked->scans->is_flat; i++) {
        asked->start.m[2][i] = i == 2;
        asked->start.m[i % 2][2] = 0;
    }
    return isnormal(mv_affine_determinant(&asked->start))
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_DATA, "%s flattens space", initial->text);
}

static bool lies_at_zero(const mv_scan *scan) {
    return scan->image->geometry.dimensions == 2 && scan->to_world.m[2][2] == 1 &&
           scan->to_world.m[2][3] == 0;
}

static mivox_status check_pair(const mv_scan scans[2]) {
    if (scans[MV_FIXED].is_flat != scans[MV_MOVING].is_flat)
        return mv_fail(MIVOX_ERROR_DATA,
                       "one image is a single slice and the other a volume: both must be 2D, or both 3D");
    for (int image = 0; image < 2; image++)
        if (scans[image].image->geometry.spacing_known && !scans[!image].image->geometry.spacing_known)
            return mv_fail(MIVOX_ERROR_DATA,
                           "the %s image holds no spacing, and the other does: give it its own",
                           image == MV_FIXED ? "moving" : "fixed");
    return MIVOX_OK;
}

static mivox_status read_on_grid(mivox_context *context, const mv_value *value, const mivox_image *like,
                                 const char *role, mivox_image **image) {
    mivox_image *given;
    MV_TRY(mv_read_image_value(context, value, &given));
    const mivox_status status = given ? mv_image_on_grid(context, given, &like->geometry, image) : MIVOX_OK;
    mivox_image_release(given);
    return status ? mv_fail_within(status, "the %s", role) : MIVOX_OK;
}

static mivox_status fit(mivox_context *context, const mv_value *values, request *asked) {
    mivox_registration *self = asked->registration;
    for (int image = 0; image < 2; image++)
        MV_TRY(read_on_grid(context, &values[MV_REGISTER_FIXED_MASK + image], self->images[image],
                            image == MV_FIXED ? "fixed mask" : "moving mask", &asked->masks[image]));
    MV_TRY(read_on_grid(context, &values[MV_REGISTER_ATLAS], self->images[MV_FIXED], "atlas", &self->atlas));
    const double started = mv_now_ms();
    for (int image = 0; image < 2; image++)
        MV_TRY(mv_scan_survey(&asked->scans[image], self->images[image], asked->masks[image],
                              image == MV_FIXED ? "fixed" : "moving"));
    MV_TRY(check_pair(asked->scans));
    if (values[MV_REGISTER_INITIAL].given)
        MV_TRY(read_start(context, &values[MV_REGISTER_INITIAL], asked));
    const mivox_geometry *fixed = &self->images[MV_FIXED]->geometry;
    mv_grid_middle(fixed, self->centre);
    self->dimensions =
        lies_at_zero(&asked->scans[MV_FIXED]) && lies_at_zero(&asked->scans[MV_MOVING]) ? 2 : 3;

    const double voxels = (double)mv_volume_voxels(fixed);
    const double core_ms = 150 + voxels * (self->model == MV_DEFORMABLE ? 1e-3 : 2e-5);
    const mv_estimate estimate = {20 + core_ms / fmin(context->threads, 16), 20 + core_ms / 150};
    MV_TRY(mv_run_job(context, "the registration", &self->images[MV_FIXED]->buffer, estimate, run, asked));
    self->ms = mv_now_ms() - started;
    return MIVOX_OK;
}

mivox_status mivox_register(mivox_context *context, mivox_image *fixed, mivox_image *moving,
                            const mivox_options *options, mivox_registration **registration) {
    MV_REQUIRE(registration);
    *registration = NULL;
    MV_REQUIRE(context);
    MV_REQUIRE(fixed);
    MV_REQUIRE(moving);
    mv_value values[MV_REGISTER_PARAM_COUNT];
    MV_TRY(mv_params_parse(mv_register_params, options, values));
    mivox_registration *self = malloc(sizeof *self);
    if (!self)
        return mv_fail_memory();
    *self = (mivox_registration){{mivox_image_retain(fixed), mivox_image_retain(moving)},
                                 .model = (mv_model)values[MV_REGISTER_MODEL].integer};
    const mv_value *least = &values[MV_REGISTER_LEAST_AGREEMENT];
    request asked = {self, .smoothness = values[MV_REGISTER_SMOOTHNESS].number,
                     .least_agreement = least->given ? least->number : MV_LEAST_AGREEMENT};
    const mivox_status status = fit(context, values, &asked);
    for (int image = 0; image < 2; image++)
        mivox_image_release(asked.masks[image]);
    if (status)
        mivox_registration_destroy(self);
    else
        *registration = self;
    return status;
}

void mivox_registration_destroy(mivox_registration *self) {
    if (!self)
        return;
    mivox_image *images[] = {self->images[0], self->images[1],    self->atlas,
                             self->warp,      self->inverse_warp, self->jacobian};
    for (size_t i = 0; i < MV_COUNT(images); i++)
        mivox_image_release(images[i]);
    free(self);
}

mivox_status mivox_registration_transform(const mivox_registration *self, mivox_transform **transform) {
    MV_REQUIRE(self);
    if (self->warp)
        return mivox_transform_from_field(self->warp, transform);
    MV_TRY(mv_transform_of(&self->linear, transform));
    (*transform)->links->is_flat = self->dimensions == 2;
    return MIVOX_OK;
}

void mivox_registration_matrix(const mivox_registration *self, double matrix[12]) {
    memcpy(matrix, self->linear.m, sizeof self->linear.m);
}

mivox_status mv_move_image(mivox_context *context, mivox_image *moving, mivox_image *like,
                           mivox_transform *transform, const char *order, mivox_image **moved) {
    mivox_options *options;
    mivox_pipeline *pipeline = NULL;
    MV_TRY(mivox_options_create(&options));
    mivox_status status = mivox_options_set_image(options, "like", like);
    if (!status && transform)
        status = mivox_options_set_transform(options, "transform", transform);
    if (!status && order)
        status = mivox_options_set(options, "order", order);
    if (!status && !(status = mivox_pipeline_create(&pipeline)) &&
        !(status = mivox_pipeline_add_step(context, pipeline, "resample", options)))
        status = mivox_pipeline_run(context, pipeline, moving, moved);
    mivox_pipeline_destroy(pipeline);
    mivox_options_destroy(options);
    return status;
}

static mivox_status move(mivox_context *context, const mivox_registration *self, mivox_image **moved) {
    mivox_transform *transform;
    MV_TRY(mivox_registration_transform(self, &transform));
    const mivox_status status =
        mv_move_image(context, self->images[MV_MOVING], self->images[MV_FIXED], transform, NULL, moved);
    mivox_transform_release(transform);
    return status;
}

static mivox_status bring_atlas(mivox_context *context, const mivox_registration *self, mivox_image **atlas) {
    if (!self->atlas)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "this registration was given no atlas");
    mivox_transform *back;
    const mv_affine linear = mv_inverse(&self->linear);
    MV_TRY(self->warp ? mivox_transform_from_field(self->inverse_warp, &back)
                      : mv_transform_of(&linear, &back));
    const mivox_status status =
        mv_move_image(context, self->atlas, self->images[MV_MOVING], back, NULL, atlas);
    mivox_transform_release(back);
    return status;
}

mivox_status mivox_registration_image(mivox_context *context, const mivox_registration *self,
                                      const char *name, mivox_image **image) {
    static const char *const names[] = {"warp", "inverse_warp", "jacobian", "moved", "atlas"};
    MV_REQUIRE(context);
    MV_REQUIRE(self);
    MV_REQUIRE(name);
    MV_REQUIRE(image);
    if (strcmp(name, "moved") == 0)
        return move(context, self, image);
    if (strcmp(name, "atlas") == 0)
        return bring_atlas(context, self, image);
    mivox_image *images[] = {self->warp, self->inverse_warp, self->jacobian};
    for (size_t i = 0; i < MV_COUNT(images); i++)
        if (strcmp(name, names[i]) == 0)
            return (*image = mivox_image_retain(images[i]))
                       ? MIVOX_OK
                       : mv_fail(MIVOX_ERROR_ARGUMENT, "only a deformable registration has a %s", name);
    return mv_fail_unknown("image", name, names, MV_COUNT(names));
}
