/* The text and JSON of mivox info. */
#include <inttypes.h>
#include <math.h>

#include <mivox/info.h>

#include "core/image.h"
#include "core/text.h"
#include "render/orientation.h"

/* The sides that x, y and z run towards, such as "RAS". */
static const char *orientation_of(char letters[static 4], const mivox_geometry *geometry) {
    int image_axis[3];
    mv_nearest_axes(geometry, image_axis);
    for (int row = 0; row < 3; row++)
        letters[image_axis[row]] = (geometry->direction[3 * row + image_axis[row]] < 0 ? "RAI" : "LPS")[row];
    letters[3] = '\0';
    return letters;
}

static void json_list(mv_text *text, const char *name, const double *numbers, int count) {
    mv_text_printf(text, ",\n  \"%s\": [", name);
    for (int i = 0; i < count; i++) {
        mv_text_append(text, ", ", i ? 2 : 0);
        mv_text_json_number(text, numbers[i]);
    }
    mv_text_printf(text, "]");
}

static void json_number(mv_text *text, const char *name, double number) {
    mv_text_printf(text, ",\n  \"%s\": ", name);
    mv_text_json_number(text, number);
}

static void write_json(mv_text *text, const mivox_image *image, const mivox_statistics *statistics) {
    const mivox_geometry *geometry = &image->geometry;
    char letters[4];
    mv_text_printf(text, "{\n  \"size\": [");
    for (int axis = 0; axis < geometry->dimensions; axis++)
        mv_text_printf(text, "%s%" PRId64, axis ? ", " : "", geometry->size[axis]);
    mv_text_printf(text, "],\n  \"type\": \"%s\"", mivox_type_name(image->type));
    json_list(text, "spacing", geometry->spacing, geometry->dimensions);
    mv_text_printf(text, ",\n  \"spacing_known\": %s", geometry->spacing_known ? "true" : "false");
    json_list(text, "origin", geometry->origin, 3);
    json_list(text, "direction", geometry->direction, 9);
    mv_text_printf(text, ",\n  \"orientation\": \"%s\"", orientation_of(letters, geometry));
    json_number(text, "min", statistics->min);
    json_number(text, "max", statistics->max);
    json_number(text, "mean", statistics->mean);
    json_number(text, "std", statistics->std);
    json_number(text, "nan_count", (double)statistics->nan_count);
    json_number(text, "infinite_count", (double)statistics->infinite_count);
    mv_text_printf(text, ",\n  \"properties\": {");
    const char *name;
    for (int i = 0; (name = mivox_image_property_name(image, i)); i++) {
        mv_text_append(text, ", ", i ? 2 : 0);
        mv_text_json(text, name);
        mv_text_printf(text, ": ");
        mv_text_json(text, mivox_image_property(image, name));
    }
    mv_text_printf(text, "}\n}\n");
}

static void write_geometry(mv_text *text, const mivox_image *image) {
    const mivox_geometry *geometry = &image->geometry;
    char amount[24], letters[4];
    mv_text_printf(text, "size         ");
    for (int axis = 0; axis < geometry->dimensions; axis++)
        mv_text_printf(text, "%s%" PRId64, axis ? " x " : "", geometry->size[axis]);
    mv_text_printf(text, "\ntype         %s (%s)\nspacing      ", mivox_type_name(image->type),
                   mv_format_bytes(amount, (double)image->buffer.bytes));
    for (int axis = 0; axis < geometry->dimensions && axis < 3; axis++)
        mv_text_printf(text, "%s%g", axis ? " x " : "", geometry->spacing[axis]);
    mv_text_printf(text, geometry->spacing_known ? " mm" : " (not in the file)");
    if (geometry->dimensions == 4 && geometry->spacing_known)
        mv_text_printf(text, ", %g s", geometry->spacing[3]);
    const double *origin = geometry->origin;
    mv_text_printf(text, "\norigin       %g, %g, %g (LPS mm)\n", origin[0] + 0.0, origin[1] + 0.0,
                   origin[2] + 0.0);
    for (int i = 0; i < 9; i++)
        mv_text_printf(text, "%s%10.6f%s",
                       i == 0  ? "direction  "
                       : i % 3 ? ""
                               : "           ",
                       round(geometry->direction[i] * 1e6) / 1e6 + 0.0, i % 3 == 2 ? "\n" : "");
    mv_text_printf(text, "orientation  %s (the sides that x, y and z run towards)\n",
                   orientation_of(letters, geometry));
}

static void write_plain(mv_text *text, const mivox_image *image, const mivox_statistics *statistics) {
    write_geometry(text, image);
    const int digits = image->type == MIVOX_F32 ? 7 : 10;
    if (statistics->finite_count)
        mv_text_printf(text, "min          %.*g\nmax          %.*g\nmean         %.7g\nstd          %.7g\n",
                       digits, statistics->min, digits, statistics->max, statistics->mean, statistics->std);
    if (statistics->nan_count || statistics->infinite_count)
        mv_text_printf(text, "left out     %" PRId64 " NaN and %" PRId64 " infinite voxels\n",
                       statistics->nan_count, statistics->infinite_count);
    const char *name;
    for (int i = 0; (name = mivox_image_property_name(image, i)); i++) {
        mv_text_printf(text, "%-12s ", name);
        /* A file's control characters must not reach the terminal. */
        for (const char *letter = mivox_image_property(image, name); *letter; letter++)
            mv_text_append(text, (unsigned char)*letter < ' ' ? " " : letter, 1);
        mv_text_printf(text, "\n");
    }
}

mivox_status mivox_image_describe(mivox_context *context, mivox_image *image, mivox_text_format format,
                                  char **text) {
    MV_REQUIRE(image);
    MV_REQUIRE(text);
    mivox_statistics statistics = {.struct_size = sizeof statistics};
    MV_TRY(mivox_image_statistics(context, image, &statistics));
    mv_text built = {0};
    (format == MIVOX_JSON ? write_json : write_plain)(&built, image, &statistics);
    return mv_text_finish(&built, text);
}
