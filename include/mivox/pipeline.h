/* Pipelines of operators. docs/operators.md describes the operators and how steps are written. */
#ifndef MIVOX_PIPELINE_H
#define MIVOX_PIPELINE_H

#include "options.h"

/* A list of checked steps. Once built, it may be run from several threads, each with its own context. */
typedef struct mivox_pipeline mivox_pipeline;

MIVOX_API mivox_status mivox_pipeline_create(mivox_pipeline **pipeline);
MIVOX_API void mivox_pipeline_destroy(mivox_pipeline *pipeline);

/* Adds steps written as "median:radius=1 gaussian:sigma=1.5mm", and reads any files that they name.
 * After a failure the pipeline is as it was. */
MIVOX_API mivox_status mivox_pipeline_add(mivox_context *context, mivox_pipeline *pipeline,
                                          const char *steps);
/* Adds one step, whose parameters may be images in memory. */
MIVOX_API mivox_status mivox_pipeline_add_step(mivox_context *context, mivox_pipeline *pipeline,
                                               const char *name, const mivox_options *parameters);

/* Optional: call before reading an input of about this many voxels. If the job calls for a GPU, its
 * driver starts in the background. */
MIVOX_API void mivox_pipeline_prepare(mivox_context *context, const mivox_pipeline *pipeline, int64_t voxels);

/* Gives a new image. The input's voxels are not changed. */
MIVOX_API mivox_status mivox_pipeline_run(mivox_context *context, const mivox_pipeline *pipeline,
                                          mivox_image *input, mivox_image **output);
/* The same, and reports times, devices and transfers as JSON. Free it with mivox_free. */
MIVOX_API mivox_status mivox_pipeline_profile(mivox_context *context, const mivox_pipeline *pipeline,
                                              mivox_image *input, mivox_image **output, char **json);
/* The same, and gives in `further` what steps find on the way, by names such as "threshold" or
 * "otsu.threshold": mivox_describe_operators lists them. A number comes as an f64 image with one voxel for
 * each volume. */
MIVOX_API mivox_status mivox_pipeline_run_outputs(mivox_context *context, const mivox_pipeline *pipeline,
                                                  mivox_image *input, const char *const *names, size_t count,
                                                  mivox_image **output, mivox_image **further);
/* Times repeated runs. The one option is `repeats`. Free the report with mivox_free. */
MIVOX_API mivox_status mivox_pipeline_bench(mivox_context *context, const mivox_pipeline *pipeline,
                                            mivox_image *input, const mivox_options *options,
                                            mivox_text_format format, char **report);

/* For an image that is filtered in chunks, of this type and geometry: the result's type, and how many voxels
 * along x, y and z each chunk needs around it. Fails, naming the step, if one needs the whole volume. */
MIVOX_API mivox_status mivox_pipeline_plan_chunks(mivox_context *context, const mivox_pipeline *pipeline,
                                                  mivox_type type, const mivox_geometry *whole,
                                                  mivox_type *result_type, int64_t halo[3]);
/* Filters the box of such an image that starts at `offset` (x, y, z and volume). The result has the box's
 * size. It is the whole image's result, except within the halo of sides that lie inside the image. */
MIVOX_API mivox_status mivox_pipeline_run_chunk(mivox_context *context, const mivox_pipeline *pipeline,
                                                mivox_image *chunk, const mivox_geometry *whole,
                                                const int64_t offset[4], mivox_image **output);

/* Filters many files into `folder`, and writes summary.csv there. A file that fails does not stop the
 * others, but fails the call. Files that an earlier call finished with the same steps are kept.
 * `read_options` are those of mivox_read. `options` are list, format, compression, jobs, redo and overwrite.
 */
MIVOX_API mivox_status mivox_pipeline_batch(mivox_context *context, const mivox_pipeline *pipeline,
                                            const char *const *inputs, size_t count, const char *folder,
                                            const mivox_options *read_options, const mivox_options *options);

/* Describes one operator and its parameters, or all of them if `name` is NULL.
 * Free the description with mivox_free. */
MIVOX_API mivox_status mivox_describe_operators(const char *name, mivox_text_format format,
                                                char **description);

#endif
