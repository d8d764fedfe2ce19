/* The table reader, and kernels from text. */
#include <math.h>
#include <unistd.h>

#include <mivox/mivox.h>

#include "core/numbers.h"
#include "io/kernel.h"
#include "io/text/table.h"
#include "unit.h"

enum { ID, X, TIME, NAME };
static const mv_column columns[] = {{"id|source", .whole = true},
                                    {"x|tx", .unit = "mm"},
                                    {"time", .unit = "s", .optional = true, .may_be_blank = true},
                                    {"name", .text = true, .optional = true},
                                    {0}};
static mv_table *table;

static mivox_status parse(const char *text) {
    mv_table_destroy(table);
    return mv_table_parse("t.csv", text, strlen(text), columns, &table);
}

TEST(tables_as_people_save_them) {
    static const char *const texts[] = {
        "id,x\n1,-1.5\n2,1234.5\n",
        "\xEF\xBB\xBFX ; ID\r\n-1,5;1\r\n1.234,5;2",
        "Sources, by x\r\r,,\rnote\tSource\tTx\r\t1\t-1.5\r\t\t\r# out\r\t2\t1 234.5\r",
        "sep=;\n\"id\";\"x (cm)\"\n\"1\";\"\xE2\x88\x92"
        "0,15\"\n2;123,45\n",
        "# id   x_um\n  1   -1500\n  2   1.2345E+06  \n",
        "id,note,x,\n1,\"a,\n\"\"b\"\"\",\"-1,5\",\nid,note,x,\n2.0,5\" wide,\"1,234.5\"\n",
    };
    for (size_t i = 0; i < MV_COUNT(texts); i++) {
        assert_ok(parse(texts[i]));
        assert_int_equal(mv_table_rows(table), 2);
        assert_true(mv_table_number(table, 1, ID) == 2);
        assert_float_equal(mv_table_number(table, 0, X), -1.5, 1e-6);
        assert_float_equal(mv_table_number(table, 1, X), 1234.5, 1e-6);
        assert_false(mv_table_has(table, TIME));
    }
    assert_int_equal(mv_table_line(table, 1), 5);
}

TEST(text_blanks_and_encodings) {
    assert_ok(parse("id;x;Time [\xB5s];name\n1;1,250;;\"R\xE9; \"\"a\"\"\"\n2;0;40\xA0"
                    "000\n"));
    assert_true(mv_table_number(table, 0, X) == 1.25);
    assert_true(isnan(mv_table_number(table, 0, TIME)));
    assert_float_equal(mv_table_number(table, 1, TIME), 0.04, 1e-9);
    assert_string_equal(mv_table_text(table, 0, NAME), "R\xE9; \"a\"");
    assert_string_equal(mv_table_text(table, 1, NAME), "");

    static const char wide[] = "\xFF\xFEi\0d\0\t\0x\0\n\0"
                               "1\0\t\0"
                               "7\0";
    mv_table_destroy(table);
    assert_ok(mv_table_parse("t.csv", wide, sizeof wide - 1, columns, &table));
    assert_true(mv_table_number(table, 0, X) == 7);
}

TEST(what_is_wrong_or_ambiguous_is_named) {
    static const char *const cases[][2] = {
        {"1,2\n", "no header"},
        {"title\nid,y\n1,2\n", "line 2: the header has no column for x"},
        {"id,x,X\n1,2,3\n", "two columns are named x"},
        {"id,x (px)\n1,2\n", "unit of x"},
        {"id,x\n", "no rows"},
        {"id,x\n1,2,5\n", "line 2: there are more cells"},
        {"id,x\n1,2\n\n2,\n", "line 4: x has no value"},
        {"id,x\n1,inf\n", "x is 'inf'"},
        {"id,x\n1,1.2.3\n", "x is '1.2.3'"},
        {"id,x\n1.5,2\n", "not a whole number"},
        {"id\tx\n1\t1,234\n", "line 2: '1,234'"},
        {"id;x\n1;1,234\n2;0.5\n", "line 2: '1,234'"},
        {"id;x\n1;0,5\n2;1.234\n", "line 3: '1.234'"},
        {"id;x\n1;0,5\n2;2.5e-3\n3;2.000\n", "line 4: '2.000'"},
    };
    for (size_t i = 0; i < MV_COUNT(cases); i++)
        assert_fails(parse(cases[i][0]), MIVOX_ERROR_DATA, cases[i][1]);
}

TEST(lines_one_by_one) {
    mv_table_destroy(table);
    assert_ok(mv_table_start("input", columns, &table));
    assert_fails(mv_table_end(table), MIVOX_ERROR_DATA, "no header");
    assert_ok(mv_table_feed(table, "x,id\r\n"));
    assert_int_equal(mv_table_rows(table), 0);
    assert_fails(mv_table_feed(table, "oops,1\n"), MIVOX_ERROR_DATA, "line 2");
    assert_ok(mv_table_feed(table, "4,1\n"));
    assert_int_equal(mv_table_rows(table), 1);
    assert_true(mv_table_number(table, 0, X) == 4);
    assert_ok(mv_table_end(table));
}

static mivox_status read_kernel(const char *text, mivox_image **kernel) {
    char path[] = "kernel-XXXXXX";
    mivox_context *context;
    close(mkstemp(path));
    assert_ok(mivox_write_bytes(path, text, strlen(text)));
    assert_ok(mivox_context_create(&context));
    const mivox_status status = mv_read_kernel(context, path, kernel);
    mivox_context_destroy(context);
    unlink(path);
    return status;
}

TEST(kernels_from_text) {
    static const char *const texts[] = {
        "1 0.5 3\n\n4 5 -6\n",
        "\xEF\xBB\xBF# two planes\r\n1, 1/2, 3 # first\r\n\r\n\r\n4,5,-6\r\n\r\n",
        "1;0,5;3\n;;\n4;5;-6",
    };
    static const double weights[] = {1, 0.5, 3, 4, 5, -6};
    mivox_image *kernel;
    for (size_t i = 0; i < MV_COUNT(texts); i++) {
        const void *voxels;
        assert_ok(read_kernel(texts[i], &kernel));
        assert_memory_equal(mivox_image_geometry(kernel)->size, ((int64_t[]){3, 1, 2}), 3 * sizeof(int64_t));
        assert_ok(mivox_image_voxels(kernel, &voxels));
        assert_memory_equal(voxels, weights, sizeof weights);
        mivox_image_release(kernel);
    }
    assert_fails(read_kernel("1 2\n3\n", &kernel), MIVOX_ERROR_DATA, "line 2 has 1 weights");
    assert_fails(read_kernel("1\n2\n\n3\n", &kernel), MIVOX_ERROR_DATA, "has 1 rows");
    assert_fails(read_kernel("1,,2\n", &kernel), MIVOX_ERROR_DATA, "empty cell");
    assert_fails(read_kernel("1 nan\n", &kernel), MIVOX_ERROR_DATA, "'nan'");
    assert_fails(read_kernel("# none\n", &kernel), MIVOX_ERROR_DATA, "no weights");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_as_people_save_them),
        cmocka_unit_test(text_blanks_and_encodings),
        cmocka_unit_test(what_is_wrong_or_ambiguous_is_named),
        cmocka_unit_test(lines_one_by_one),
        cmocka_unit_test(kernels_from_text),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    mv_table_destroy(table);
    return failures;
}
