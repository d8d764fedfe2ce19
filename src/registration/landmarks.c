/* Moving tables of points, and surfaces. */
#include <string.h>

#include <mivox/transaction.h>

#include "core/files.h"
#include "core/transform.h"
#include "io/text/lines.h"
#include "io/text/table.h"
#include "surface/surface.h"

enum { X, Y, Z, RIGHT, ANTERIOR, NAME };

static const mv_column columns[] = {
    [X] = {"x|l", "mm", .optional = true},
    [Y] = {"y|p", "mm", .optional = true},
    [Z] = {"z|s", "mm", .optional = true},
    [RIGHT] = {"r", "mm", .optional = true},
    [ANTERIOR] = {"a", "mm", .optional = true},
    [NAME] = {"name|label|id", .optional = true, .text = true},
    {0},
};

static mivox_status write_points(const mv_table *table, const double *points, bool is_ras, const char *path) {
    mv_text text = {0};
    const bool has_z = mv_table_has(table, Z);
    mv_text_printf(&text, "%s%s%s\n", mv_table_has(table, NAME) ? "name," : "", is_ras ? "r,a" : "x,y",
                   !has_z   ? ""
                   : is_ras ? ",s"
                            : ",z");
    for (int64_t row = 0; row < mv_table_rows(table); row++) {
        if (mv_table_has(table, NAME)) {
            mv_text_csv(&text, mv_table_text(table, row, NAME));
            mv_text_printf(&text, ",");
        }
        for (int axis = 0; axis < 2 + has_z; axis++) {
            if (!isnan(points[3 * row + axis]))
                mv_text_printf(&text, "%.6f", (is_ras && axis < 2 ? -1 : 1) * points[3 * row + axis] + 0.0);
            mv_text_printf(&text, axis < 1 + has_z ? "," : "\n");
        }
    }
    return mv_text_save(&text, path);
}

static mivox_status move_table(mivox_context *context, const mivox_transform *transform,
                               const mv_table *table, bool is_ras, const char *input, const char *output) {
    const bool has_x = mv_table_has(table, X) && mv_table_has(table, Y);
    if (!has_x && !(mv_table_has(table, RIGHT) && mv_table_has(table, ANTERIOR)))
        return mv_fail(MIVOX_ERROR_DATA, "%s needs the columns x, y and z in LPS millimetres, or r, a and s",
                       input);
    is_ras |= !has_x;
    const int64_t count = mv_table_rows(table);
    double *points = calloc((size_t)count, 3 * sizeof *points);
    if (!points)
        return mv_fail_memory();
    for (int64_t row = 0; row < count; row++) {
        for (int axis = 0; axis < 2; axis++)
            points[3 * row + axis] =
                (is_ras ? -1 : 1) * mv_table_number(table, row, (has_x ? X : RIGHT) + axis);
        points[3 * row + 2] = mv_table_has(table, Z) ? mv_table_number(table, row, Z) : 0;
    }
    mivox_status status = mivox_transform_points(context, transform, points, count);
    for (int64_t row = 0; row < count && !status && !mv_table_has(table, Z); row++)
        if (fabs(points[3 * row + 2]) > 1e-6)
            status = mv_fail(MIVOX_ERROR_DATA, "%s has no column z, and the transform is 3D", input);
    if (!status)
        status = write_points(table, points, is_ras, output);
    free(points);
    return status;
}

static mivox_status move_file(mivox_context *context, const mivox_transform *transform, const char *input,
                              const char *output) {
    char *text;
    mv_table *table = NULL;
    MV_TRY(mv_text_load(input, 256 * MV_MIB, &text));
    /* 3D Slicer's .fcsv says so in a comment, and calls its columns x, y and z all the same. */
    const bool is_ras = strstr(text, "CoordinateSystem = RAS") || strstr(text, "CoordinateSystem = 0");
    mivox_status status = mv_table_parse(input, text, strlen(text), columns, &table);
    free(text);
    if (!status)
        status = move_table(context, transform, table, is_ras, input, output);
    mv_table_destroy(table);
    return status;
}

mivox_status mivox_transform_table(mivox_context *context, const mivox_transform *transform,
                                   const char *input, const char *output) {
    MV_REQUIRE(context);
    MV_REQUIRE(transform);
    MV_REQUIRE(input);
    MV_REQUIRE(output);
    MV_TRY(mivox_transaction_begin(NULL));
    return mivox_transaction_end(move_file(context, transform, input, output));
}

static mivox_status move_vertices(mivox_context *context, const mivox_transform *transform, const f32 *from,
                                  f32 *to, int64_t count) {
    enum { AT_ONCE = 1024 };
    double points[3 * AT_ONCE];
    for (int64_t first = 0; first < count; first += AT_ONCE) {
        const int64_t length = mv_min(AT_ONCE, count - first);
        for (int64_t i = 0; i < 3 * length; i++)
            points[i] = from[3 * first + i];
        MV_TRY(mivox_transform_points(context, transform, points, length));
        for (int64_t i = 0; i < 3 * length; i++)
            if (!isfinite(to[3 * first + i] = (f32)points[i]))
                return mv_fail(MIVOX_ERROR_DATA,
                               "part of the surface lies where the transform has no inverse");
    }
    return MIVOX_OK;
}

static mivox_status move_surface(mivox_context *context, const mivox_transform *transform,
                                 mivox_surface *surface, mivox_surface *moved) {
    const f32 *vertices;
    const u32 *corners;
    void *new_vertices, *new_corners;
    int64_t vertex_count, triangle_count;
    double area, volume;
    MV_TRY(mivox_points_coordinates(surface->vertices, &vertices, &vertex_count));
    MV_TRY(mivox_surface_triangles(surface, &corners, &triangle_count));
    MV_TRY(mv_buffer_host(&moved->vertices->buffer, &new_vertices));
    MV_TRY(mv_buffer_host(&moved->corners, &new_corners));
    MV_TRY(move_vertices(context, transform, vertices, new_vertices, vertex_count));
    for (int64_t i = 0; i < 3 * triangle_count; i++)
        ((u32 *)new_corners)[i] = corners[i];
    MV_TRY(mivox_surface_measure(moved, &area, &volume));
    for (int64_t i = 0; i < 3 * triangle_count && volume < 0; i++) /* a mirror image still faces outwards */
        ((u32 *)new_corners)[i] = corners[i + 2 - 2 * (i % 3)];
    return MIVOX_OK;
}

mivox_status mivox_transform_surface(mivox_context *context, const mivox_transform *transform,
                                     mivox_surface *surface, mivox_surface **moved) {
    MV_REQUIRE(context);
    MV_REQUIRE(transform);
    MV_REQUIRE(surface);
    MV_REQUIRE(moved);
    MV_TRY(mv_surface_new(surface->vertices->count, surface->triangle_count, surface->counts_voxels, moved));
    const mivox_status status = move_surface(context, transform, surface, *moved);
    if (status) {
        mivox_surface_destroy(*moved);
        *moved = NULL;
    }
    return status;
}
