/* The text and JSON of mivox info. */
#include <inttypes.h>
#include <math.h>

#include <mivox/info.h>

#include "core/image.h"
#include "core/json.h"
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

static void write_json(mv_text *text, const mivox_image *image, const mivox_statistics *statistics) {
    const mivox_geometry *geometry = &image->geometry;
    json_t *json = json_object(), *size = json_array(), *properties = json_object();
    for (int axis = 0; axis < geometry->dimensions; axis++)
        mv_json_add(&size, NULL, json_integer(geometry->size[axis]));
    const char *name;
    for (int i = 0; (name = mivox_image_property_name(image, i)); i++) {
        json_t *key = mv_json_string(name);
        mv_json_add(&properties, json_string_value(key), mv_json_string(mivox_image_property(image, name)));
        json_decref(key);
    }
    char letters[4];
    mv_json_add(&json, "size", size);
    mv_json_add(&json, "type", json_string(mivox_type_name(image->type)));
    mv_json_add(&json, "spacing", mv_json_numbers(geometry->spacing, geometry->dimensions, NULL));
    mv_json_add(&json, "spacing_known", json_boolean(geometry->spacing_known));
    mv_json_add(&json, "origin", mv_json_numbers(geometry->origin, 3, NULL));
    mv_json_add(&json, "direction", mv_json_numbers(geometry->direction, 9, NULL));
    mv_json_add(&json, "orientation", json_string(orientation_of(letters, geometry)));
    mv_json_add(&json, "min", mv_json_number(statistics->min));
    mv_json_add(&json, "max", mv_json_number(statistics->max));
    mv_json_add(&json, "mean", mv_json_number(statistics->mean));
    mv_json_add(&json, "std", mv_json_number(statistics->std));
    mv_json_add(&json, "nan_count", json_integer(statistics->nan_count));
    mv_json_add(&json, "infinite_count", json_integer(statistics->infinite_count));
    json_t *labels = json_array();
    for (const mivox_label *label = image->labels; label && label < image->labels + image->label_count;
         label++)
        mv_json_add(
            &labels, NULL,
            json_pack("{sI so}", "label", (json_int_t)label->value, "name", mv_json_string(label->name)));
    mv_json_add(&json, "holds", json_string(mv_holds_names[image->meaning.holds]));
    mv_json_add(&json, "components", json_integer(image->meaning.components));
    mv_json_add(&json, "series", json_string(mv_series_names[image->meaning.series]));
    mv_json_add(&json, "space", json_string(mv_space_names[image->meaning.space]));
    mv_json_add(&json, "labels", labels);
    mv_json_add(&json, "properties", properties);
    mv_json_write(text, json, 17);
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
    if (geometry->size[3] > image->meaning.components && !image->meaning.series && geometry->spacing_known)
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

/* A file's control characters must not reach the terminal. */
static void write_line(mv_text *text, const char *name, const char *value) {
    mv_text_printf(text, "%-12s ", name);
    for (const char *letter = value; *letter; letter++)
        mv_text_append(text, (unsigned char)*letter < ' ' ? " " : letter, 1);
    mv_text_printf(text, "\n");
}

/* Only what is not the usual. */
static void write_meaning(mv_text *text, const mivox_image *image) {
    const mivox_meaning *meaning = &image->meaning;
    if (meaning->space)
        write_line(text, "space", mv_space_names[meaning->space]);
    if (meaning->components > 1)
        mv_text_printf(text, "components   %d\n", meaning->components);
    if (meaning->series)
        write_line(text, "series", mv_series_names[meaning->series]);
    if (meaning->holds)
        write_line(text, "holds", mv_holds_names[meaning->holds]);
    for (size_t i = 0; i < image->label_count; i++) {
        char name[32];
        mv_format(name, sizeof name, "label %" PRId64, image->labels[i].value);
        if (*image->labels[i].name)
            write_line(text, name, image->labels[i].name);
    }
}

static void write_plain(mv_text *text, const mivox_image *image, const mivox_statistics *statistics) {
    write_geometry(text, image);
    write_meaning(text, image);
    const int digits = image->type == MIVOX_F32 ? 7 : 10;
    if (statistics->finite_count)
        mv_text_printf(text, "min          %.*g\nmax          %.*g\nmean         %.7g\nstd          %.7g\n",
                       digits, statistics->min, digits, statistics->max, statistics->mean, statistics->std);
    if (statistics->nan_count || statistics->infinite_count)
        mv_text_printf(text, "left out     %" PRId64 " NaN and %" PRId64 " infinite voxels\n",
                       statistics->nan_count, statistics->infinite_count);
    const char *name;
    for (int i = 0; (name = mivox_image_property_name(image, i)); i++)
        write_line(text, name, mivox_image_property(image, name));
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
