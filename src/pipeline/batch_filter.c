/* A pipeline as a batch job. */
#include <mivox/io.h>

#include "core/files.h"
#include "core/hash.h"
#include "core/options.h"
#include "core/transform.h"
#include "io/formats.h"
#include "pipeline/batch.h"
#include "pipeline/partners.h"
#include "pipeline/pipeline.h"

enum { FORMAT = MV_BATCH_PARAM_COUNT, COMPRESSION };

static const mv_param params[] = {
    MV_BATCH_PARAMS,
    [FORMAT] = {"format", MV_PARAM_TEXT, .help = "the outputs' ending"},
    [COMPRESSION] = {"compression", MV_PARAM_INTEGER, "the compression level", .high = 9},
    {0},
};

typedef struct filter_job {
    const mivox_pipeline *pipeline;
    mivox_options *write_options;
} filter_job;

static mivox_status declare(const void *shared, mivox_context *context, const char *path) {
    return mivox_declare_image(context, path, ((const filter_job *)shared)->write_options, NULL);
}

static void survey(const void *shared, mivox_context *context, mv_subject input) {
    const mivox_pipeline *pipeline = ((const filter_job *)shared)->pipeline;
    for (const mv_step *step = pipeline->steps; step < pipeline->steps + pipeline->count; step++)
        mv_survey_partners(context, step->op->params, step->args, input);
}

static mivox_status pair(const void *shared, mivox_context *context, mv_subject input, void **own) {
    mivox_pipeline *pipeline = NULL;
    const mivox_status status =
        mv_pipeline_for_input(context, ((const filter_job *)shared)->pipeline, input, &pipeline);
    *own = pipeline;
    return status;
}

static void unpair(void *own) {
    mivox_pipeline_destroy(own);
}

static mivox_status compute(const void *pipeline, mivox_context *context, mivox_image *input, void **result) {
    mivox_image *output;
    MV_TRY(mivox_pipeline_run(context, pipeline, input, &output));
    *result = output;
    return MIVOX_OK;
}

static mivox_status write_result(const void *shared, mivox_context *context, void *result, const char *path,
                                 mv_text *cells) {
    (void)cells;
    return mivox_write(context, result, path, ((const filter_job *)shared)->write_options);
}

static void release(void *result) {
    mivox_image_release(result);
}

static mivox_status hash_value(const mv_param *param, const mv_value *value, uint64_t *hash) {
    /* Records of version 1 know one of ITK's linear transforms by its text. */
    char *itk_text = value->transform && !value->image ? mv_file_peek(value->text, 4 * MV_MIB) : NULL;
    const bool is_itk = itk_text && strstr(itk_text, "Transform:");
    if (value->given)
        *hash = mv_hash_text(mv_hash_text(*hash, param->name), is_itk           ? itk_text
                                                               : value->content ? value->content
                                                                                : value->text);
    free(itk_text);
    if (value->transform && !is_itk)
        return mv_hash_transform(value->transform, hash);
    if (param->kind == MV_PARAM_TABLE)
        *hash = mv_hash_labels(*hash, value->image);
    return value->image ? mv_hash_image(value->image, hash) : MIVOX_OK;
}

/* Files that steps name count by their content, so an edited kernel makes the outputs stale. */
static mivox_status hash_steps(const mivox_pipeline *pipeline, uint64_t *hash) {
    for (const mv_step *step = pipeline->steps; step < pipeline->steps + pipeline->count; step++) {
        *hash = mv_hash_text(*hash, step->op->name);
        for (int i = 0; step->op->params[i].name; i++)
            MV_TRY(hash_value(&step->op->params[i], &step->args[i], hash));
    }
    return MIVOX_OK;
}

static mivox_status check_format(const char *given, char ending[static 32]) {
    int index;
    mv_format(ending, 32, "%s%s", *given == '.' ? "" : ".", given);
    const mv_file_format *format = mv_format_of_name(ending, &index);
    if (!format || index >= format->written_endings || !mv_same_text(ending, format->endings[index]))
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "format must be an ending that mivox writes, such as .nii.gz, not '%s'", given);
    return MIVOX_OK;
}

mivox_status mivox_pipeline_batch(mivox_context *context, const mivox_pipeline *pipeline,
                                  const char *const *inputs, size_t count, const char *folder,
                                  const mivox_options *read_options, const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(pipeline);
    MV_REQUIRE(folder);
    if (count)
        MV_REQUIRE(inputs);
    mv_value values[MV_COUNT(params)];
    char ending[32];
    filter_job filter = {.pipeline = pipeline};
    mv_batch_job job = {.folder = folder,
                        .summary_name = "summary.csv",
                        .columns = "",
                        .settings = MV_HASH_START,
                        .read_options = read_options,
                        .values = values,
                        .shared = &filter,
                        .sources = &pipeline->sources,
                        .declare = declare,
                        .survey = survey,
                        .pair = pair,
                        .unpair = unpair,
                        .compute = compute,
                        .write = write_result,
                        .release = release};
    MV_TRY(mv_params_parse(params, options, values));
    if (values[FORMAT].given) {
        MV_TRY(check_format(values[FORMAT].text, ending));
        job.ending = ending;
    }
    MV_TRY(hash_steps(pipeline, &job.settings));
    MV_TRY(mivox_options_create(&filter.write_options));
    mivox_status status = MIVOX_OK;
    if (values[COMPRESSION].given)
        status = mivox_options_set(filter.write_options, "compression", values[COMPRESSION].text);
    job.settings = mv_hash_options(job.settings, filter.write_options);
    if (!status)
        status = mv_run_batch(context, &job, inputs, count);
    mivox_options_destroy(filter.write_options);
    return status;
}
