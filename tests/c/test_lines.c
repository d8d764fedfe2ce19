/* A volume that is one line of voxels gives the same, whether or not it is laid out otherwise. */
#include <math.h>

#include "core/text.h"
#include "pipeline/pipeline.h"
#include "pipelines.h"

/* Runs of equal values, a third of them 0. */
static mivox_image *line_along(int axis, int64_t length, int dimensions, uint32_t seed) {
    mivox_geometry geometry = mv_geometry(dimensions, 1, 1, 1);
    geometry.size[axis] = length;
    geometry.size[3] = dimensions == 4 ? 2 : 1;
    memcpy(geometry.spacing, (double[]){0.8, 1.1, 1.5}, 3 * sizeof(double));
    geometry.spacing_known = true;
    mivox_image *image;
    assert_ok(mivox_image_create(MIVOX_I16, &geometry, &image));
    int16_t value = 0, *voxels = image->buffer.host;
    for (int64_t i = 0; i < mv_total_voxels(&geometry); i++) {
        if (next_random(&seed) % 3 == 0)
            value = (int16_t)mv_max((int)(next_random(&seed) % 300) - 100, 0);
        voxels[i] = value;
    }
    return image;
}

static void compare_layouts(mivox_context *context, mivox_pipeline *pipeline, mivox_image *input) {
    mv_step *step = &pipeline->steps[pipeline->count - 1];
    mivox_image *result, *expected;
    assert_int_not_equal(step->on_lines, MV_LINE_STAYS);
    const mivox_status status = mivox_pipeline_run(context, pipeline, input, &result);
    step->on_lines = MV_LINE_STAYS;
    assert_int_equal(mivox_pipeline_run(context, pipeline, input, &expected), status);
    assert_true(!status || input->geometry.dimensions == 2); /* which has no z to name */
    if (!status) {
        assert_memory_equal(&result->geometry, &expected->geometry, sizeof result->geometry);
        assert_int_equal(result->type, expected->type);
    }
    for (int64_t i = 0; !status && i < mv_total_voxels(&result->geometry); i++) {
        const double own = mv_voxel_load(result->type, result->buffer.host, i);
        const double other = mv_voxel_load(result->type, expected->buffer.host, i);
        const int64_t *size = input->geometry.size;
        if (own != other && !(fabs(own - other) <= 2e-4 + 2e-5 * fabs(other)))
            fail_msg("%s on %dx%dx%d (%dD) gives %g at %d, not %g", step->text, (int)size[0], (int)size[1],
                     (int)size[2], input->geometry.dimensions, own, (int)i, other);
    }
    mivox_image_release(result);
    mivox_image_release(expected);
    mivox_pipeline_destroy(pipeline);
}

static const char *const steps[] = {"gaussian:fwhm=4mm",
                                    "gaussian:sigma=1,order=0x1x0",
                                    "gaussian:sigma=1,order=0x0x2",
                                    "mean:radius=1x2x3,border=reflect",
                                    "unsharp:sigma=1x2x0",
                                    "erode:radius=3mm",
                                    "dilate:radius=1x2x3",
                                    "close:radius=2,per-label=1",
                                    "background:radius=3x2x4",
                                    "background:radius=2,method=gaussian",
                                    "bilateral:sigma=1x2x0.7,range=40",
                                    "nlm:patch=1,search=1x2x3,strength=20",
                                    "nlm",
                                    "rank:size=2x3x4,before=0x2x1,percentile=70,border=wrap",
                                    "rank:size=3,border=wrap+constant+mirror",
                                    "sobel",
                                    "sobel:axis=x",
                                    "sobel:axis=y",
                                    "sobel:axis=z,border=constant",
                                    "laplacian",
                                    "diffuse",
                                    "distance",
                                    "nearest-zero:axis=x",
                                    "nearest-zero:axis=y",
                                    "nearest-zero:axis=z",
                                    "threshold:low=100 label",
                                    "label:per-label=1,connectivity=26",
                                    "largest",
                                    "fill-holes",
                                    "fill-holes:slices=1",
                                    "remove-small:size=4",
                                    "grow:seed=0x0x0,high=190",
                                    "resample:spacing=1.7mm,order=3",
                                    "propagate:steps=2,outside=1"};

static void compare_all(int axis, int64_t length, int dimensions) {
    mivox_context *context = context_on("cpu");
    mivox_image *input = line_along(axis, length, dimensions, 1);
    for (size_t i = 0; i < MV_COUNT(steps); i++)
        compare_layouts(context, pipeline_of(context, steps[i]), input);

    static const char *const placed[] = {"resample:size", "crop:size", "pad:border=mirror,size"};
    for (size_t i = 0; i < MV_COUNT(placed); i++) {
        const int size = (int)length + (i < 2 ? -21 : 21);
        char text[64];
        mv_format(text, sizeof text, "%s=%dx%dx%d", placed[i], axis == 0 ? size : 1, axis == 1 ? size : 1,
                  axis == 2 ? size : 1);
        compare_layouts(context, pipeline_of(context, text), input);
    }

    mivox_image *mask = line_along(axis, length, (int)mv_min(dimensions, 3), 2);
    mivox_image *kernel =
        noise_image(MIVOX_U8, dimensions == 2 ? mv_geometry(2, 3, 4, 1) : mv_geometry(3, 3, 4, 5));
    const struct {
        const char *op, *param;
        mivox_image *image;
    } with_images[] = {{"correlate", "kernel", kernel},
                       {"convolve", "kernel", kernel},
                       {"rank", "footprint", kernel},
                       {"propagate", "within", mask},
                       {"watershed", "mask", mask}};
    for (size_t i = 0; i < MV_COUNT(with_images); i++) {
        mivox_pipeline *pipeline;
        mivox_options *parameters;
        assert_ok(mivox_pipeline_create(&pipeline));
        assert_ok(mivox_options_create(&parameters));
        assert_ok(mivox_options_set_image(parameters, with_images[i].param, with_images[i].image));
        assert_ok(mivox_pipeline_add_step(context, pipeline, with_images[i].op, parameters));
        compare_layouts(context, pipeline, input);
        mivox_options_destroy(parameters);
    }
    mivox_image_release(kernel);
    mivox_image_release(mask);
    mivox_image_release(input);
    mivox_context_destroy(context);
}

TEST(lines_that_are_folded) {
    for (int axis = 0; axis < 3; axis++)
        compare_all(axis, 2100, 3);
}

TEST(short_lines_in_a_picture_and_a_series) {
    compare_all(1, 97, 2);
    compare_all(2, 97, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(lines_that_are_folded),
                                       cmocka_unit_test(short_lines_in_a_picture_and_a_series)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
