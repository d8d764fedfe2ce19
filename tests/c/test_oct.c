/* The retinal layer search, as a program with a live picture uses it. */
#include <math.h>
#include <string.h>

#include <mivox/mivox.h>

#include "unit.h"

enum { COLUMNS = 128, ROWS = 256 };

static float value_at(mivox_context *context, const mivox_oct *oct, const char *name, int at) {
    mivox_image *image;
    const void *values;
    assert_ok(mivox_oct_result(context, oct, name, &image));
    assert_ok(mivox_image_voxels(image, &values));
    const float value = ((const float *)values)[at];
    mivox_image_release(image);
    return value;
}

TEST(frames_come_one_at_a_time_and_may_be_blank) {
    mivox_context *context;
    mivox_options *options;
    mivox_image *scan, *truth, *frame, *absent;
    const void *pixels, *depths;
    assert_ok(mivox_context_create(&context));
    assert_ok(mivox_options_create(&options));
    assert_ok(mivox_options_set(options, "size", "128x256"));
    assert_ok(mivox_phantom_retina(context, options, &scan, &truth));
    assert_ok(mivox_image_voxels(scan, &pixels));
    assert_ok(mivox_image_voxels(truth, &depths));
    const float *ilm = depths, *bm = ilm + 7 * COLUMNS;

    static unsigned char camera[ROWS * COLUMNS];
    assert_ok(mivox_image_wrap(MIVOX_U8, mivox_image_geometry(scan), camera, NULL, NULL, &frame));
    mivox_oct *oct;
    assert_ok(mivox_oct_segment(context, frame, NULL, &oct));
    assert_true(isnan(value_at(context, oct, "boundaries", 30)));
    assert_true(value_at(context, oct, "quality", 0) == 0);
    mivox_oct_destroy(oct);

    memcpy(camera, pixels, sizeof camera);
    assert_ok(mivox_oct_segment(context, frame, NULL, &oct));
    assert_true(fabsf(value_at(context, oct, "boundaries", 30) - ilm[30]) < 1);
    assert_true(fabsf(value_at(context, oct, "thickness", 7 * COLUMNS + 30) - 7.5f * (bm[30] - ilm[30])) < 8);
    assert_true(value_at(context, oct, "quality", 0) > 0.7f);
    assert_fails(mivox_oct_result(context, oct, "lables", &absent), MIVOX_ERROR_ARGUMENT, "labels");
    assert_fails(mivox_oct_result(context, oct, "scanner-boundaries", &absent), MIVOX_ERROR_DATA, "no lines");
    mivox_oct_destroy(oct);

    mivox_context_cancel(context);
    assert_int_equal(mivox_oct_segment(context, frame, NULL, &oct), MIVOX_CANCELLED);
    assert_null(oct);
    mivox_image_release(frame);
    mivox_image_release(truth);
    mivox_image_release(scan);
    mivox_options_destroy(options);
    mivox_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(frames_come_one_at_a_time_and_may_be_blank)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
