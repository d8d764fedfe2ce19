/* Many images to one template, as a batch job with a row of figures for each. */
#include <stdlib.h>
#include <string.h>

#include <mivox/io.h>

#include "core/files.h"
#include "core/hash.h"
#include "core/options.h"
#include "core/patterns.h"
#include "io/transforms/transforms.h"
#include "pipeline/batch.h"
#include "pipeline/partners.h"
#include "registration/registration.h"

typedef struct cohort {
    mivox_image *fixed;
    mivox_options *each;
    const mv_value *values; /* of mv_register_params */
    uint64_t settings;      /* a hash of the files that all share */
} cohort;

static mivox_status declare(const void *shared, mivox_context *context, const char *path) {
    (void)context;
    return mivox_registration_declare(path, ((const cohort *)shared)->each);
}

static void survey(const void *shared, mivox_context *context, mv_subject input) {
    mv_survey_partners(context, mv_register_params, ((const cohort *)shared)->values, input);
}

/* Sets an option to an image, from its value's file unless it is in memory. */
static mivox_status set_image(mivox_context *context, const char *name, const mv_value *value,
                              mivox_options *options) {
    mivox_image *image;
    MV_TRY(mv_read_image_value(context, value, &image));
    const mivox_status status = mivox_options_set_image(options, name, image);
    mivox_image_release(image);
    return status;
}

static mivox_status pair(const void *shared, mivox_context *context, mv_subject input, void **paired) {
    const cohort *all = shared;
    cohort *own = *paired = calloc(1, sizeof *own);
    if (!own)
        return mv_fail_memory();
    own->fixed = all->fixed;
    MV_TRY(mv_fill_patterns(all->each, input, &own->each));
    for (const mv_param *param = mv_register_params; param->name; param++)
        if (param->kind == MV_PARAM_IMAGE && mv_is_pattern(param, &all->values[param - mv_register_params]))
            MV_TRY(
                set_image(context, param->name,
                          &(mv_value){.given = true, .text = mv_options_find(own->each, param->name)->text},
                          own->each));
    return MIVOX_OK;
}

static void unpair(void *own) {
    mivox_options_destroy(((cohort *)own)->each);
    free(own);
}

static mivox_status compute(const void *shared, mivox_context *context, mivox_image *input, void **result) {
    const cohort *self = shared;
    mivox_registration *registration;
    MV_TRY(mivox_register(context, self->fixed, input, self->each, &registration));
    *result = registration;
    return MIVOX_OK;
}

static mivox_status write_result(const void *shared, mivox_context *context, void *result, const char *path,
                                 mv_text *cells) {
    (void)shared;
    const mivox_registration *self = result;
    mv_text_printf(cells, ",%.2f,%.3f,%.3f,%.3f", mv_turn_degrees(&self->linear),
                   mv_affine_determinant(&self->linear), self->fit.overlap, self->fit.agreement);
    if (self->warp)
        mv_text_printf(cells, ",%.3f,%.3g", self->log_jacobian_sd, self->folded_share);
    else
        mv_text_printf(cells, ",,");
    return mv_write_registration(context, self, path, mv_base_name(path));
}

static void release(void *result) {
    mivox_registration_destroy(result);
}

static mivox_status set_start(mivox_context *context, const char *name, const mv_value *value, cohort *self) {
    mivox_transform *start;
    MV_TRY(mv_read_transform_value(context, value, &start));
    mivox_status status = mv_hash_transform(start, &self->settings);
    if (!status)
        status = mivox_options_set_transform(self->each, name, start);
    mivox_transform_release(start);
    return status;
}

/* Reads what all share, and checks the options. */
static mivox_status prepare(mivox_context *context, const char *fixed, const mivox_options *read_options,
                            const mivox_options *options, mv_value *values, cohort *self) {
    mv_param params[MV_BATCH_PARAM_COUNT + MV_REGISTER_PARAM_COUNT + 1] = {MV_BATCH_PARAMS};
    memcpy(params + MV_BATCH_PARAM_COUNT, mv_register_params, sizeof mv_register_params);
    MV_TRY(mv_params_parse(params, options, values));
    MV_TRY(mivox_options_create(&self->each));
    MV_TRY(mivox_read(context, fixed, read_options, &self->fixed));
    MV_TRY(mv_hash_image(self->fixed, &self->settings));
    for (int i = MV_BATCH_PARAM_COUNT; params[i].name; i++) {
        if (!values[i].given)
            continue;
        if (!mv_names_a_file(params[i].kind) || mv_is_pattern(&params[i], &values[i])) {
            MV_TRY(mivox_options_set(self->each, params[i].name, values[i].text));
        } else if (params[i].kind == MV_PARAM_TRANSFORM) {
            MV_TRY(set_start(context, params[i].name, &values[i], self));
        } else {
            MV_TRY(set_image(context, params[i].name, &values[i], self->each));
            mivox_image *image = mv_options_find(self->each, params[i].name)->image;
            self->settings = mv_hash_labels(self->settings, image);
            MV_TRY(mv_hash_image(image, &self->settings));
        }
    }
    return MIVOX_OK;
}

mivox_status mivox_register_batch(mivox_context *context, const char *fixed, const char *const *inputs,
                                  size_t count, const char *folder, const mivox_options *read_options,
                                  const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(fixed);
    MV_REQUIRE(folder);
    MV_REQUIRE(inputs || !count);
    mv_value values[MV_MAX_PARAMS];
    cohort self = {.values = values + MV_BATCH_PARAM_COUNT,
                   .settings = mv_hash_text(MV_HASH_START, "register " MIVOX_VERSION)};
    mv_sources sources = {0}, *before = mv_sources_use(&sources);
    mivox_status status = prepare(context, fixed, read_options, options, values, &self);
    status = mv_sources_return(before, status);
    const mv_batch_job job = {
        .folder = folder,
        .summary_name = "cohort.csv",
        .columns = ",rotation_degrees,volume_ratio,overlap,agreement,log_jacobian_sd,folded_share",
        .ending = "",
        .names = mv_registration_files,
        .settings = mv_hash_options(self.settings, self.each),
        .sources = &sources,
        .read_options = read_options,
        .values = values,
        .shared = &self,
        .declare = declare,
        .survey = survey,
        .pair = pair,
        .unpair = unpair,
        .compute = compute,
        .write = write_result,
        .release = release};
    if (!(status = mv_team_agree(context, status)))
        status = mv_run_batch(context, &job, inputs, count);
    mv_sources_clear(&sources);
    mivox_options_destroy(self.each);
    mivox_image_release(self.fixed);
    return status;
}
