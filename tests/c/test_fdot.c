/* Fluorescence tomography through the public API, with no files. */
#include <math.h>
#include <string.h>

#include <mivox/mivox.h>

#include "unit.h"

static mivox_options *options_of(const char *const *pairs) {
    mivox_options *options;
    assert_ok(mivox_options_create(&options));
    for (; *pairs; pairs += 2)
        assert_ok(mivox_options_set(options, pairs[0], pairs[1]));
    return options;
}

static double first_target_x(mivox_fdot *model, const char *spheres, const char *solver) {
    mivox_options *truth = options_of((const char *[]){"spheres", spheres, NULL});
    mivox_options *data = options_of((const char *[]){"solver", solver, NULL});
    mivox_image *measurements, *targets;
    const void *rows;
    assert_ok(mivox_fdot_simulate(model, truth));
    assert_ok(mivox_fdot_result(model, "measurements", &measurements));
    assert_ok(mivox_options_set_image(data, "measurements", measurements));
    assert_ok(mivox_fdot_reconstruct(model, data));
    assert_ok(mivox_fdot_result(model, "targets", &targets));
    assert_non_null(strstr(mivox_image_property(targets, "columns"), "target,x_mm"));
    assert_ok(mivox_image_voxels(targets, &rows));
    const double x = ((const double *)rows)[1];
    mivox_image_release(targets);
    mivox_image_release(measurements);
    mivox_options_destroy(truth);
    mivox_options_destroy(data);
    return x;
}

TEST(one_model_serves_many_calls) {
    mivox_context *context;
    mivox_fdot *model;
    mivox_image *result;
    assert_ok(mivox_context_create(&context));
    assert_ok(mivox_context_set(context, "device", "cpu"));
    mivox_options *medium =
        options_of((const char *[]){"cylinder", "6x8", "mua", "0.02", "musp", "1", "stage", "8", NULL});
    assert_ok(mivox_fdot_create(context, medium, &model));
    assert_fails(mivox_fdot_result(model, "yield", &result), MIVOX_ERROR_ARGUMENT, "no results");
    assert_true(fabs(first_target_x(model, "2,1,4,1,0.01", "sparse") - 2) < 0.3);
    assert_true(fabs(first_target_x(model, "-3,0,4,1,0.01", "sparse") + 3) < 0.3);
    assert_true(fabs(first_target_x(model, "2,1,4,1,0.01", "art") - 2) < 0.5);
    assert_fails(mivox_fdot_result(model, "yeild", &result), MIVOX_ERROR_ARGUMENT, "'yield'");

    mivox_context_cancel(context);
    assert_int_equal(mivox_fdot_forward(model, NULL), MIVOX_CANCELLED);
    mivox_context_resume(context);
    assert_true(fabs(first_target_x(model, "1,1,4,1,0.01", "sparse") - 1) < 0.3);
    mivox_fdot_destroy(model);
    mivox_options_destroy(medium);
    mivox_context_destroy(context);
}

static int count_solves(void *count, const char *task, double fraction) {
    (void)fraction;
    *(int *)count += strstr(task, "light of") != NULL;
    return 0;
}

TEST(later_frames_reuse_the_fields) {
    mivox_context *context;
    mivox_fdot *model;
    mivox_image *table, *targets;
    double rows[] = {0, 72, 1, 1e-3, 1, 48, 1, 2e-3};
    mivox_geometry geometry = MIVOX_GEOMETRY_INIT;
    geometry.size[0] = 4;
    geometry.size[1] = 2;
    int solves = 0;
    assert_ok(mivox_context_create(&context));
    assert_ok(mivox_context_set(context, "device", "cpu"));
    mivox_context_on_progress(context, count_solves, &solves);
    mivox_options *medium =
        options_of((const char *[]){"cylinder", "6x8", "mua", "0.02", "musp", "1", "stage", "2", NULL});
    mivox_options *data = options_of((const char *[]){NULL});
    assert_ok(mivox_image_wrap(MIVOX_F64, &geometry, rows, NULL, NULL, &table));
    assert_ok(mivox_options_set_image(data, "measurements", table));
    assert_ok(mivox_fdot_create(context, medium, &model));
    assert_null(mivox_fdot_result_name(model, 0));
    assert_ok(mivox_fdot_reconstruct(model, data));
    assert_true(solves > 0);
    assert_string_equal(mivox_fdot_result_name(model, 0), "yield");
    assert_null(mivox_fdot_result_name(model, 5));

    solves = 0;
    rows[3] = rows[7] = 0;
    assert_ok(mivox_fdot_reconstruct(model, data));
    assert_int_equal(solves, 0);
    assert_ok(mivox_fdot_result(model, "targets", &targets));
    assert_null(targets);
    char *text;
    assert_ok(mivox_fdot_describe(model, MIVOX_PLAIN, &text));
    assert_non_null(strstr(text, "no targets"));
    mivox_free(text);
    mivox_fdot_destroy(model);
    mivox_image_release(table);
    mivox_options_destroy(data);
    mivox_options_destroy(medium);
    mivox_context_destroy(context);
}

TEST(tables_in_memory_are_checked) {
    mivox_context *context;
    mivox_fdot *model;
    mivox_image *table;
    double rows[] = {0, 6, 0, 4, 1, 0, NAN, 4};
    mivox_geometry geometry = MIVOX_GEOMETRY_INIT;
    geometry.size[0] = 4;
    geometry.size[1] = 2;
    assert_ok(mivox_context_create(&context));
    assert_ok(mivox_image_wrap(MIVOX_F64, &geometry, rows, NULL, NULL, &table));
    mivox_options *medium = options_of((const char *[]){"cylinder", "6x8", "mua", "0.02", "musp", "1", NULL});
    assert_ok(mivox_options_set_image(medium, "sources", table));
    assert_fails(mivox_fdot_create(context, medium, &model), MIVOX_ERROR_DATA, "sources: row 1: y");
    assert_null(model);
    mivox_image_release(table);
    mivox_options_destroy(medium);
    mivox_context_destroy(context);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_model_serves_many_calls),
        cmocka_unit_test(later_frames_reuse_the_fields),
        cmocka_unit_test(tables_in_memory_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
