/* Point sets and surfaces as objects that live on a device. */
#include <math.h>

#include "each_device.h"

static const double mirror[12] = {-2, 0, 0, 8, 0, 1, 0, 0.5, 0, 0, 1, 0};

static void move_and_sample(mivox_context *context, const char *device) {
    const float start[] = {3.25F, 1, 2, 4.25F, -1, 0, 1.75F, 0, 0, NAN, 0, 0};
    mivox_image *image = ramp_image(5, 4, 3);
    mivox_points *points, *moved;
    mivox_options *options;
    assert_ok(mivox_points_create(start, 4, &points));
    assert_ok(mivox_points_to_device(context, points));
    assert_ok(mivox_points_transform(context, points, mirror, &moved));
    assert_memory_equal(mivox_points_device(moved), device, strlen(device));

    float values[4];
    assert_ok(mivox_points_sample(context, moved, image, NULL, values));
    assert_memory_equal(values, ((float[]){49, 0, 0, 0}), sizeof values);
    assert_ok(mivox_options_create(&options));
    assert_ok(mivox_options_set(options, "order", "0"));
    assert_ok(mivox_options_set(options, "value", "-1"));
    assert_ok(mivox_points_sample(context, moved, image, options, values));
    assert_memory_equal(values, ((float[]){52, 0, -1, -1}), sizeof values);

    const float *coordinates;
    int64_t count;
    assert_ok(mivox_points_coordinates(moved, &coordinates, &count));
    assert_int_equal(count, 4);
    assert_memory_equal(coordinates, ((float[]){1.5F, 1.5F, 2}), 3 * sizeof(float));
    mivox_points_destroy(moved);
    mivox_points_destroy(points);

    assert_ok(mivox_points_create(NULL, 0, &points));
    assert_ok(mivox_points_transform(context, points, mirror, &moved));
    assert_ok(mivox_points_coordinates(moved, &coordinates, &count));
    assert_ok(mivox_points_sample(context, moved, image, NULL, NULL));
    assert_fails(mivox_points_transform(context, points, (double[12]){NAN}, &(mivox_points *){NULL}),
                 MIVOX_ERROR_ARGUMENT, "not finite");
    mivox_points_destroy(moved);
    mivox_points_destroy(points);
    mivox_options_destroy(options);
    mivox_image_release(image);
}

static void mirror_a_surface(mivox_context *context, const char *device) {
    mivox_image *image = ramp_image(5, 4, 3);
    mivox_geometry geometry = *mivox_image_geometry(image);
    geometry.spacing_known = 1;
    assert_ok(mivox_image_set_geometry(image, &geometry));
    mivox_surface *surface, *moved;
    mivox_options *options;
    assert_ok(mivox_options_create(&options));
    assert_ok(mivox_options_set(options, "label", "27"));
    assert_ok(mivox_surface_extract(context, image, options, &surface));
    assert_ok(mivox_surface_transform(context, surface, mirror, &moved));
    assert_memory_equal(mivox_points_device(mivox_surface_vertices(moved)), device, strlen(device));
    double area, volume;
    assert_ok(mivox_surface_measure(surface, &area, &volume)); /* an octahedron */
    assert_float_equal(area, sqrt(3), 1e-6);
    assert_float_equal(volume, 1.0 / 6, 1e-6);
    assert_ok(mivox_surface_measure(moved, &area, &volume));
    assert_float_equal(volume, 2.0 / 6, 1e-6);
    mivox_surface_destroy(moved);
    mivox_surface_destroy(surface);
    mivox_options_destroy(options);
    mivox_image_release(image);
}

TEST(points_move_and_sample_an_image) {
    on_each_device(move_and_sample);
}

TEST(a_mirrored_surface_still_faces_outwards) {
    on_each_device(mirror_a_surface);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(points_move_and_sample_an_image),
                                       cmocka_unit_test(a_mirrored_surface_still_faces_outwards)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
