/* Parameters, geometry, text and files. */
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mivox/io.h>

#include "core/files.h"
#include "core/geometry.h"
#include "core/numbers.h"
#include "core/params.h"
#include "core/types.h"
#include "unit.h"

static mivox_status parse(mv_param_kind kind, const char *text, mv_value *value) {
    return mv_param_parse(&(mv_param){.name = "it", .kind = kind, .high = 100}, text, value);
}

TEST(lengths_take_units_and_axes) {
    static const struct {
        const char *text;
        double along[3];
        bool physical;
    } cases[] = {{"2", {2, 2, 2}, false},         {"0x2x1", {0, 2, 1}, false},
                 {"3x4", {3, 4, 0}, false},       {"1.5mm", {1.5, 1.5, 1.5}, true},
                 {"1cmx2x3mm", {10, 2, 3}, true}, {"11x3.9x230um", {0.011, 0.0039, 0.23}, true}};
    for (size_t i = 0; i < MV_COUNT(cases); i++) {
        mv_value value;
        assert_ok(parse(MV_PARAM_LENGTHS, cases[i].text, &value));
        assert_int_equal(value.lengths.physical, cases[i].physical);
        for (int axis = 0; axis < 3; axis++)
            assert_true(fabs(value.lengths.along[axis] - cases[i].along[axis]) < 1e-12);
    }
}

TEST(wrong_values_are_named) {
    static const struct {
        mv_param_kind kind;
        const char *text;
    } cases[] = {{MV_PARAM_LENGTHS, ""},     {MV_PARAM_LENGTHS, "1x"},    {MV_PARAM_LENGTHS, "1x2x3x4"},
                 {MV_PARAM_LENGTHS, "-1"},   {MV_PARAM_LENGTHS, "1mmx2"}, {MV_PARAM_LENGTHS, "11cm"},
                 {MV_PARAM_LENGTHS, "nan"},  {MV_PARAM_NUMBER, "1,5"},    {MV_PARAM_NUMBER, "0x10"},
                 {MV_PARAM_NUMBER, "nan"},   {MV_PARAM_INTEGER, "1.5"},   {MV_PARAM_INTEGER, "101"},
                 {MV_PARAM_LEVEL, "101%"},   {MV_PARAM_FLAG, "2"},        {MV_PARAM_BYTES, "-1M"},
                 {MV_PARAM_BYTES, "1 apple"}};
    for (size_t i = 0; i < MV_COUNT(cases); i++) {
        mv_value value;
        assert_fails(parse(cases[i].kind, cases[i].text, &value), MIVOX_ERROR_ARGUMENT, "it must be");
    }
}

TEST(options_fill_a_table) {
    static const mv_param params[] = {
        {.name = "memory", .kind = MV_PARAM_BYTES, .fallback = "1.5K"},
        {.name = "level", .kind = MV_PARAM_LEVEL, .required = true, .help = "one"},
        {0}};
    mv_value values[2];
    assert_fails(mv_params_parse(params, NULL, values), MIVOX_ERROR_ARGUMENT, "level is missing");
    mivox_options *options;
    assert_ok(mivox_options_create(&options));
    assert_ok(mivox_options_set(options, "level", "3"));
    assert_ok(mivox_options_set(options, "level", "99%"));
    assert_ok(mv_params_parse(params, options, values));
    assert_true(values[0].integer == 1536 && values[0].present && !values[0].given);
    assert_true(values[1].number == 99 && values[1].percent && values[1].given);
    assert_ok(mivox_options_set(options, "memroy", "1"));
    assert_fails(mv_params_parse(params, options, values), MIVOX_ERROR_ARGUMENT, "did you mean 'memory'");
    mivox_options_destroy(options);
}

TEST(a_sheared_grid_survives_and_inverts) {
    const mv_affine affine = {{{0, -2, 0.3, 10}, {0.5, 0, 0, -20}, {0, 0.1, 3, 5}}};
    mivox_geometry geometry = mv_geometry(3, 4, 5, 6);
    mv_geometry_set_affine(&geometry, &affine);
    assert_ok(mv_geometry_check(&geometry));
    const mv_affine again = mv_geometry_affine(&geometry);
    mv_affine inverse;
    assert_true(mv_affine_invert(&affine, &inverse));
    const mv_affine identity = mv_affine_then(&again, &inverse);
    for (int i = 0; i < 12; i++)
        assert_true(fabs(identity.m[i / 4][i % 4] - (i / 4 == i % 4)) < 1e-12);

    mivox_geometry moved = geometry;
    moved.origin[1] += 1e-5;
    assert_ok(mv_geometry_match(&geometry, &moved));
    moved.origin[1] += 0.01;
    assert_fails(mv_geometry_match(&geometry, &moved), MIVOX_ERROR_DATA, "voxels apart");
}

TEST(impossible_grids_are_refused) {
    mivox_geometry geometry = mv_geometry(3, MV_MAX_AXIS, MV_MAX_AXIS, MV_MAX_AXIS);
    assert_fails(mv_geometry_check(&geometry), MIVOX_ERROR_DATA, "more than the limit");
    geometry = mv_geometry(2, 4, 4, 2);
    assert_fails(mv_geometry_check(&geometry), MIVOX_ERROR_DATA, "size along z");
    geometry.dimensions = 3;
    geometry.direction[4] = 0;
    assert_fails(mv_geometry_check(&geometry), MIVOX_ERROR_DATA, "span no volume");
    geometry.spacing[1] = NAN;
    assert_fails(mv_geometry_check(&geometry), MIVOX_ERROR_DATA, "spacing along y");
}

TEST(storing_rounds_to_even_and_saturates) {
    const double given[] = {0.5, 1.5, -2.5, 1e30, -INFINITY, NAN}, expected[] = {0, 2, -2, 127, -128, 0};
    i8 voxels[6];
    double loaded[6];
    for (int i = 0; i < 6; i++)
        mv_voxel_store(MIVOX_I8, voxels, i, given[i]);
    mv_voxels_load(MIVOX_I8, voxels, 0, 6, loaded);
    for (int i = 0; i < 6; i++)
        assert_true(loaded[i] == expected[i]);
}

TEST(text_is_quoted_for_its_reader) {
    mv_text text = {0};
    mv_text_json(&text, "a\"\\\n<");
    assert_string_equal(text.data, "\"a\\\"\\\\\\u000a\\u003c\"");
    mv_text_discard(&text);
    mv_text_csv(&text, "plain");
    mv_text_csv(&text, "=1,\"2\"");
    assert_string_equal(text.data, "plain\"'=1,\"\"2\"\"\"");
    mv_text_discard(&text);
    for (int width = 1; width <= 300; width++)
        mv_text_printf(&text, "%*d", width, 7);
    assert_int_equal(strlen(text.data), 300 * 301 / 2);
    mv_text_discard(&text);
}

static void assert_holds(const char *path, const char *expected) {
    char *content;
    size_t size;
    assert_ok(mv_file_load(path, strlen(expected), &content, &size));
    assert_string_equal(content, expected);
    free(content);
}

TEST(files_are_replaced_whole_or_not_at_all) {
    char folder[] = "/tmp/mivox-test-XXXXXX";
    assert_true(mkdtemp(folder) && chdir(folder) == 0);
    assert_fails(mivox_write_bytes("a/b/file", "old", 3), MIVOX_ERROR_FILE, "a/b/file");
    assert_ok(mv_make_folder("a/b"));
    assert_ok(mivox_write_bytes("a/b/file", "old", 3));
    assert_fails(mv_make_folder("a/b/file"), MIVOX_ERROR_FILE, "a/b/file");

    mv_output output;
    assert_ok(mv_output_open(&output, "a/b/file"));
    assert_ok(mv_output_write(&output, "half", 4));
    assert_int_equal(mv_output_close(&output, MIVOX_CANCELLED), MIVOX_CANCELLED);
    assert_holds("a/b/file", "old");

    struct stat found;
    assert_true(chmod("a/b/file", 0600) == 0 && symlink("a/b/file", "link") == 0);
    assert_ok(mivox_write_bytes("link", "new", 3));
    assert_holds("a/b/file", "new");
    assert_true(stat("a/b/file", &found) == 0 && (found.st_mode & 0777) == 0600);

    char *content;
    size_t size;
    assert_fails(mv_file_load("link", 2, &content, &size), MIVOX_ERROR_DATA, "larger than the limit");
    /* A folder goes only if no temporary file is left in it. */
    const char *const made[] = {"link", "a/b/file", "a/b", "a", folder};
    for (size_t i = 0; i < MV_COUNT(made); i++)
        assert_int_equal(remove(made[i]), 0);
    assert_int_equal(chdir("/"), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lengths_take_units_and_axes),
        cmocka_unit_test(wrong_values_are_named),
        cmocka_unit_test(options_fill_a_table),
        cmocka_unit_test(a_sheared_grid_survives_and_inverts),
        cmocka_unit_test(impossible_grids_are_refused),
        cmocka_unit_test(storing_rounds_to_even_and_saturates),
        cmocka_unit_test(text_is_quoted_for_its_reader),
        cmocka_unit_test(files_are_replaced_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
