/* Reading an airway: as a table, as VTK polydata, or from a mask. */
#include <stdlib.h>

#include <mivox/io.h>

#include "apps/track/airway/polydata.h"
#include "core/files.h"
#include "io/formats.h"
#include "io/text/table.h"

#define LARGEST_FILE (256 * MV_MIB)

const char *const mv_spaces[] = {"lps", "ras", NULL};

enum { ID, PARENT, X, Y, Z, RADIUS };

static const mv_column columns[] = {
    {"id|node", .whole = true},
    {"parent|parent id", .whole = true, .may_be_blank = true},
    {"x", .unit = "mm"},
    {"y", .unit = "mm"},
    {"z", .unit = "mm"},
    {"radius|r", .unit = "mm", .optional = true},
    {0},
};

typedef struct numbered {
    double id;
    int row;
} numbered;

static int by_id(const void *a, const void *b) {
    const double one = ((const numbered *)a)->id, other = ((const numbered *)b)->id;
    return (one > other) - (one < other);
}

static mivox_status add_row(const mv_table *table, const numbered *ids, int row, int *roots,
                            mivox_airway *airway) {
    const numbered wanted = {mv_table_number(table, row, PARENT), 0};
    const bool is_root = !(wanted.id >= 0);
    const numbered *parent =
        is_root ? NULL : bsearch(&wanted, ids, (size_t)mv_table_rows(table), sizeof *ids, by_id);
    if (!is_root && !parent)
        return mv_fail(MIVOX_ERROR_DATA,
                       "no point has the id %.0f, which is this one's parent; the root's is -1", wanted.id);
    if (is_root && ++*roots > 1)
        return mv_fail(MIVOX_ERROR_DATA,
                       "this is a second point without a parent, but a centreline is one tree");
    const mv_point at = {mv_table_number(table, row, X), mv_table_number(table, row, Y),
                         mv_table_number(table, row, Z)};
    return mv_airway_add(airway, at, airway->lacks_radii ? 1 : mv_table_number(table, row, RADIUS),
                         parent ? parent->row : -1);
}

static mivox_status add_rows(const mv_table *table, numbered *ids, mivox_airway *airway) {
    const int count = (int)mv_table_rows(table);
    airway->lacks_radii = !mv_table_has(table, RADIUS);
    for (int row = 0; row < count; row++)
        ids[row] = (numbered){mv_table_number(table, row, ID), row};
    qsort(ids, (size_t)count, sizeof *ids, by_id);
    for (int i = 1; i < count; i++)
        if (ids[i].id == ids[i - 1].id)
            return mv_fail(MIVOX_ERROR_DATA, "lines %lld and %lld have the same id",
                           (long long)mv_table_line(table, ids[i - 1].row),
                           (long long)mv_table_line(table, ids[i].row));
    for (int row = 0, roots = 0; row < count; row++) {
        const mivox_status status = add_row(table, ids, row, &roots, airway);
        if (status)
            return mv_fail_within(status, "line %lld", (long long)mv_table_line(table, row));
    }
    return MIVOX_OK;
}

mivox_status mv_airway_parse(const char *name, const char *content, size_t size, bool is_ras,
                             mivox_airway **parsed) {
    mivox_airway airway = {0};
    mivox_status status;
    if (mv_is_vtk(content, size)) {
        status = mv_airway_parse_vtk(content, size, &airway, &is_ras);
    } else {
        mv_table *table;
        MV_TRY(mv_table_parse(name, content, size, columns, &table));
        numbered *ids = malloc((size_t)mv_table_rows(table) * sizeof *ids);
        status = ids ? add_rows(table, ids, &airway) : mv_fail_memory();
        free(ids);
        mv_table_destroy(table);
    }
    for (int i = 0; is_ras && i < airway.nodes.count; i++)
        airway.nodes.items[i].at = mv_from_ras(airway.nodes.items[i].at);
    status = mv_airway_finish(&airway, status, parsed);
    return status ? mv_fail_within(status, "%s", name) : MIVOX_OK;
}

static bool is_image(mivox_context *context, const char *path) {
    const mv_value no_options[MV_READ_OPTION_COUNT] = {0};
    mv_reading reading;
    if (mv_is_folder(path) || mv_format_ending_length(path))
        return true;
    if (mv_reading_open(&reading, context, no_options, path))
        return false;
    const bool recognised = mv_format_of_content(&reading) != NULL;
    mv_input_close(&reading.input);
    return recognised;
}

static mivox_status read_file(mivox_context *context, const char *path, bool is_ras, mivox_airway **airway) {
    if (is_image(context, path)) {
        mivox_image *mask;
        MV_TRY(mivox_read(context, path, NULL, &mask));
        const mivox_status status = mivox_airway_from_mask(context, mask, airway);
        mivox_image_release(mask);
        return status ? mv_fail_within(status, "%s", path) : MIVOX_OK;
    }
    char *content;
    size_t size;
    MV_TRY(mv_file_load(path, LARGEST_FILE, &content, &size));
    const mivox_status status = mv_airway_parse(path, content, size, is_ras, airway);
    free(content);
    return status;
}

mivox_status mivox_airway_read(mivox_context *context, const char *path, const mivox_options *options,
                               mivox_airway **airway) {
    static const mv_param params[] = {MV_SPACE_PARAM, {0}};
    MV_REQUIRE(context);
    MV_REQUIRE(path);
    MV_REQUIRE(airway);
    mv_value space;
    MV_TRY(mv_params_parse(params, options, &space));
    mv_sources sources = {0}, *before = mv_sources_use(&sources);
    *airway = NULL;
    const mivox_status status = mv_sources_return(before, read_file(context, path, space.integer, airway));
    if (*airway)
        (*airway)->sources = sources;
    else
        mv_sources_clear(&sources);
    if (status) {
        mivox_airway_destroy(*airway);
        *airway = NULL;
    }
    return status;
}
