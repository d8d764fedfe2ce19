/* Reads the input as a table, whole and line by line, as a kernel's weights, and as a transform. */
#include <math.h>
#include <string.h>

#include "harness.h"
#include "io/kernel.h"
#include "io/text/table.h"

static const mv_column columns[] = {{"x|tx", .unit = "mm"},
                                    {"id", .whole = true, .optional = true},
                                    {"time", .unit = "s", .optional = true, .may_be_blank = true},
                                    {"name", .text = true, .optional = true},
                                    {0}};

static void check_rows(const mv_table *table) {
    for (i64 row = 0; row < mv_table_rows(table); row++)
        if (!isfinite(mv_table_number(table, row, 0)) || strchr(mv_table_text(table, row, 3), '\r'))
            abort();
}

static void feed_lines(const uint8_t *bytes, size_t size) {
    char *text = strndup((const char *)bytes, size), *rest = text;
    mv_table *table;
    if (mv_table_start("input", columns, &table))
        abort();
    for (const char *line; (line = strsep(&rest, "\n"));)
        if (!mv_table_feed(table, line))
            check_rows(table);
    mv_table_destroy(table);
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    mv_table *table;
    if (!mv_table_parse("input", (const char *)bytes, size, columns, &table))
        check_rows(table);
    mv_table_destroy(table);
    feed_lines(bytes, size);

    char path[MV_PATH_SIZE];
    mivox_image *kernel;
    save_input(path, 0, bytes, size);
    mv_read_kernel(context, path, &kernel);
    mivox_image_release(kernel);
    mivox_transform *transform;
    if (!mivox_transform_read(context, path, NULL, &transform)) {
        mivox_transform_points(context, transform, (double[]){1, 2, 3}, 1);
        mivox_transform_release(transform);
    }
    unlink(path);
    return 0;
}
