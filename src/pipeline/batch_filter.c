/* A pipeline as a batch job. */
#include <mivox/io.h>

#include "core/hash.h"
#include "core/options.h"
#include "io/formats.h"
#include "pipeline/batch.h"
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

static mivox_status compute(const void *shared, mivox_context *context, mivox_image *input, void **result) {
    mivox_image *output;
    MV_TRY(mivox_pipeline_run(context, ((const filter_job *)shared)->pipeline, input, &output));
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

/* Files that steps name count by their content, so an edited kernel makes the outputs stale. */
static mivox_status hash_steps(const mivox_pipeline *pipeline, uint64_t *hash) {
    for (const mv_step *step = pipeline->steps; step < pipeline->steps + pipeline->count; step++) {
        *hash = mv_hash_text(*hash, step->op->name);
        for (int i = 0; step->op->params[i].name; i++) {
            const mv_value *value = &step->args[i];
            const void *voxels;
            if (value->given)
                *hash = mv_hash_text(mv_hash_text(*hash, step->op->params[i].name),
                                     value->content ? value->content : value->text);
            if (!value->image)
                continue;
            MV_TRY(mivox_image_voxels(value->image, &voxels));
            *hash = mv_hash(*hash, &value->image->geometry, sizeof value->image->geometry);
            *hash = mv_hash(mv_hash_text(*hash, mivox_type_name(value->image->type)), voxels,
                            value->image->buffer.bytes);
        }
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
