/* mivox_correct_motion: fitting each volume, and moving it back. */
#include "registration/motion.h"

#include <stdlib.h>
#include <string.h>

#include "core/content.h"
#include "core/system.h"
#include "engine/call.h"
#include "engine/job.h"
#include "ops/registry.h"
#include "registration/algebra.h"
#include "registration/registration.h"

/* A volume that is less like the reference has another contrast, as in diffusion, or moved too far. */
#define LEAST_LIKENESS 0.95

static mivox_status take_volume(mivox_image *series, int64_t index, mivox_image **volume) {
    mivox_geometry grid = series->geometry;
    grid.dimensions = grid.size[2] > 1 ? 3 : 2;
    grid.size[3] = 1;
    const void *from;
    void *to;
    MV_TRY(mivox_image_voxels(series, &from));
    MV_TRY(mv_image_allocate(series->type, &grid, volume, &to));
    memcpy(to, (const char *)from + (size_t)index * (*volume)->buffer.bytes, (*volume)->buffer.bytes);
    return MIVOX_OK;
}

/* From where it lies, and failing that from anywhere. */
static mivox_status fit_by_information(mv_scope *scope, mivox_motion *self, mivox_image *const images[2],
                                       int64_t index) {
    mv_scan scans[2];
    mv_linear_fit fit;
    for (int image = 0; image < 2; image++)
        MV_TRY(
            mv_scan_survey(&scans[image], images[image], NULL, image == MV_FIXED ? "reference" : "moving"));
    const mv_level natives[] = {mv_level_of(scope, &scans[MV_FIXED]), mv_level_of(scope, &scans[MV_MOVING])};
    mivox_status status = mv_fit_linear(scope, scans, natives, false, &MV_IDENTITY, MV_LEAST_AGREEMENT, &fit);
    if (status == MIVOX_ERROR_DATA || (!status && !fit.is_sure))
        status = mv_fit_linear(scope, scans, natives, false, NULL, MV_LEAST_AGREEMENT, &fit);
    MV_TRY(status);
    self->maps[index] =
        mv_affine_chain(mv_inverse(&scans[MV_FIXED].to_world), fit.map, scans[MV_MOVING].to_world);
    self->by_information++;
    return MIVOX_OK;
}

static mivox_status fit_unlike(mv_scope *scope, mivox_motion *self, int64_t index) {
    mivox_image *images[2] = {0};
    const int mark = mv_scope_mark(scope);
    mivox_status status = take_volume(self->series, self->reference, &images[MV_FIXED]);
    if (!status && !(status = take_volume(self->series, index, &images[MV_MOVING])))
        status = fit_by_information(scope, self, images, index);
    mv_scope_rewind(scope, mark);
    for (int image = 0; image < 2; image++)
        mivox_image_release(images[image]);
    return status != MIVOX_ERROR_DATA
               ? status
               : mv_fail(status,
                         "volume %lld is blank, or shows nothing of the reference: correct the parts of "
                         "the series around it, which the step volumes gives",
                         (long long)index);
}

static mivox_status move_back(mv_scope *scope, const mivox_motion *self, int64_t index, double outside,
                              mv_volume moved, mv_layout *result) {
    const mv_layout layout = mv_layout_of(self->series);
    mivox_options *options = NULL;
    mivox_transform *transform;
    mv_call *call = NULL;
    MV_TRY(mv_transform_of(&self->maps[index], &transform));
    mivox_status status = mivox_options_create(&options);
    if (!status && !(status = mivox_options_set_transform(options, "transform", transform)))
        status = mv_call_plan(scope->context, &mv_resample_op, &layout, options, &call, "order=3,value=%.17g",
                              outside);
    const int mark = mv_scope_mark(scope);
    const mv_volume volume = mv_read_volume(scope, self->series, index);
    if (!status && !(status = mv_scope_status(scope))) {
        *result = call->stage.out;
        status = mv_call_run(call, scope, volume, moved);
    }
    mv_scope_rewind(scope, mark);
    mv_call_destroy(call);
    mivox_options_destroy(options);
    mivox_transform_release(transform);
    return status;
}

static mivox_status run(mv_scope *scope, void *shared) {
    mivox_motion *self = shared;
    mv_format(self->device, sizeof self->device, "%s", mv_device_name(scope->device));
    self->by_information = 0;
    mivox_image_release(self->corrected); /* a device that then failed may have had a try */
    self->corrected = NULL;
    mv_scope_read(scope, &self->series->buffer); /* in one transfer */
    MV_TRY(mv_fit_motion(scope, self));
    for (int64_t index = 0; index < self->count; index++)
        if (index != self->reference && !(self->likeness[index] >= LEAST_LIKENESS))
            MV_TRY(fit_unlike(scope, self, index));
    MV_TRY(mv_image_new(mv_float_type(self->series->type), &self->series->geometry, &self->corrected));
    const mv_array all = mv_scope_write(scope, &self->corrected->buffer);
    mv_volume moved = mv_volume_of(self->corrected->type, &self->series->geometry);
    MV_TRY(mv_volume_alloc(scope, &moved));
    mv_layout layout = mv_layout_of(self->series);
    double outside;
    MV_TRY(mv_surrounding_value(&layout, &outside));
    for (int64_t index = 0; index < self->count; index++) {
        MV_TRY(mv_progress(scope->context, "resampling", (double)index / (double)self->count));
        MV_TRY(move_back(scope, self, index, outside, moved, &layout));
        mv_copy(scope, all, (size_t)index * mv_volume_bytes(&moved), mv_array_of(&moved), 0,
                mv_volume_bytes(&moved));
    }
    layout.changed = MV_CHANGED_VALUES;
    return mv_image_inherit(self->corrected, &layout);
}

/* A reference to the series, or to a copy with 0 for what is not finite, which smoothing would spread. */
static mivox_status make_finite(mivox_image *series, mivox_image **finite) {
    const int64_t count =
        series->type == mv_float_type(series->type) ? mv_total_voxels(&series->geometry) : 0;
    const void *from = NULL;
    void *to;
    int64_t first = 0;
    if (count)
        MV_TRY(mivox_image_voxels(series, &from));
    while (first < count && (series->type == MIVOX_F32 ? isfinite(((const f32 *)from)[first])
                                                       : isfinite(((const f64 *)from)[first])))
        first++;
    if (first == count) {
        *finite = mivox_image_retain(series);
        return MIVOX_OK;
    }
    MV_TRY(mv_image_allocate(series->type, &series->geometry, finite, &to));
    for (int64_t i = 0; i < count; i++) {
        const double value = mv_voxel_load(series->type, from, i);
        mv_voxel_store(series->type, to, i, isfinite(value) ? value : 0);
    }
    const mv_layout layout = mv_layout_of(series);
    return mv_image_inherit(*finite, &layout);
}

static mivox_status check_series(const mivox_image *series, const mv_value *reference) {
    const int64_t *size = series->geometry.size;
    if (size[3] < 2 || series->meaning.components > 1)
        return mv_fail(MIVOX_ERROR_DATA, "this is no series: motion correction needs two volumes or more");
    if (size[0] < 8 || size[1] < 8 || (size[2] < 4 && size[2] > 1))
        return mv_fail(
            MIVOX_ERROR_DATA,
            "the volumes are too small: they need 8 voxels along x and y, and 1 slice or at least 4");
    if (reference->integer >= size[3])
        return mv_fail(MIVOX_ERROR_ARGUMENT, "reference must be from 0 to %lld", (long long)size[3] - 1);
    return MIVOX_OK;
}

mivox_status mivox_correct_motion(mivox_context *context, mivox_image *series, const mivox_options *options,
                                  mivox_motion **motion) {
    static const mv_param params[] = {{"reference", MV_PARAM_INTEGER, .high = INFINITY}, {0}};
    MV_REQUIRE(motion);
    *motion = NULL;
    MV_REQUIRE(context);
    MV_REQUIRE(series);
    mv_value reference;
    MV_TRY(mv_params_parse(params, options, &reference));
    MV_TRY(check_series(series, &reference));
    const int64_t count = series->geometry.size[3];
    mivox_motion *self = malloc(sizeof *self);
    if (!self)
        return mv_fail_memory();
    *self = (mivox_motion){.count = count,
                           .reference = reference.given ? reference.integer : count / 2,
                           .maps = calloc((size_t)count, sizeof *self->maps),
                           .likeness = calloc((size_t)count, sizeof *self->likeness)};
    const double started = mv_now_ms(),
                 core_ms = (double)count * 8 + (double)mv_total_voxels(&series->geometry) * 3e-5;
    mivox_status status =
        self->maps && self->likeness ? make_finite(series, &self->series) : mv_fail_memory();
    if (!status)
        status = mv_run_job(context, "the motion correction", &series->buffer,
                            (mv_estimate){core_ms / fmin(context->threads, 8), 5 + core_ms / 40}, run, self);
    self->ms = mv_now_ms() - started;
    if (status)
        mivox_motion_destroy(self);
    else
        *motion = self;
    return status;
}

void mivox_motion_destroy(mivox_motion *self) {
    if (!self)
        return;
    mivox_image_release(self->series);
    mivox_image_release(self->corrected);
    free(self->maps);
    free(self->likeness);
    free(self);
}

mivox_image *mivox_motion_corrected(const mivox_motion *self) {
    return self ? mivox_image_retain(self->corrected) : NULL;
}

mivox_status mivox_motion_transform(const mivox_motion *self, int64_t volume, mivox_transform **transform) {
    MV_REQUIRE(self);
    MV_REQUIRE(volume >= 0 && volume < self->count);
    return mv_transform_of(&self->maps[volume], transform);
}
