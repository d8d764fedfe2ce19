#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "command.h"

enum { SAMPLE, TRANSFORM, JSON, NAMES, LEVEL, LABEL, SMOOTH, VOLUME };
enum { NAME_SIZE = 200, PATH_SIZE = 4096 };

static const flag flags[] = {
    [SAMPLE] = {"sample", "FILE", "store this image's value at each vertex, in a PLY or VTK file", false},
    [TRANSFORM] = {"transform", "FILE", "move the vertices, as `mivox points` does", false},
    [JSON] = {"json", NULL, "print JSON", false},
    [NAMES] = {"names", "FILE", "the labels' names: a CSV, or FreeSurfer's or ITK-SNAP's table", false},
    [LEVEL] = {"level", "VALUE", "enclose the voxels of at least this value; 0.5 suits a mask", true},
    [LABEL] = {"label", "N", "enclose the voxels of exactly this value instead", true},
    [SMOOTH] = {"smooth", "ROUNDS", "smooth without shrinking; 20 removes a mask's steps", true},
    [VOLUME] = {"volume", "N", "which volume of a 4D image, counted from 0", true},
    {0},
};

typedef struct inputs {
    mivox_image *image, *sampled;
    mivox_transform *transform;
} inputs;

static mivox_status write_surface(invocation *call, mivox_image *image, mivox_surface *surface,
                                  const char *path, int64_t vertex_count) {
    if (!image)
        return mivox_surface_write(call->context, surface, path, NULL, NULL);
    float *values = calloc((size_t)vertex_count + 1, sizeof *values);
    if (!values)
        return fail(MIVOX_ERROR_MEMORY, "out of memory");
    mivox_status status =
        mivox_points_sample(call->context, mivox_surface_vertices(surface), image, NULL, values);
    if (!status)
        status = mivox_surface_write(call->context, surface, path, values, NULL);
    free(values);
    return status;
}

static mivox_status report(invocation *call, const inputs *read, mivox_surface *surface, const char *path,
                           const char *before) {
    const float *coordinates;
    int64_t vertices;
    char *text;
    TRY(mivox_points_coordinates(mivox_surface_vertices(surface), &coordinates, &vertices));
    TRY(write_surface(call, read->sampled, surface, path, vertices));
    TRY(mivox_surface_describe(surface, call->values[JSON] ? MIVOX_JSON : MIVOX_PLAIN, &text));
    (void)fputs(before, stdout);
    print_and_free(text);
    return MIVOX_OK;
}

static mivox_status move(invocation *call, mivox_transform *transform, mivox_surface **surface) {
    mivox_surface *moved;
    TRY(mivox_transform_surface(call->context, transform, *surface, &moved));
    mivox_surface_destroy(*surface);
    *surface = moved;
    return MIVOX_OK;
}

/* `before` is printed ahead of the figures. */
static mivox_status make_surface(invocation *call, const inputs *read, const char *path, const char *before) {
    mivox_surface *surface;
    TRY(mivox_surface_extract(call->context, read->image, call->options, &surface));
    mivox_status status = read->transform ? move(call, read->transform, &surface) : MIVOX_OK;
    if (!status)
        status = report(call, read, surface, path, before);
    mivox_surface_destroy(surface);
    return status;
}

/* A label's name, as far as any file system takes it; or its number. */
static void spell_name(const mivox_image *image, int64_t value, char name[static NAME_SIZE]) {
    const mivox_label *label;
    for (size_t i = 0; (label = mivox_image_label(image, i)) && label->value != value;)
        i++;
    if (label && *label->name && strlen(label->name) < NAME_SIZE)
        (void)snprintf(name, NAME_SIZE, "%s", label->name);
    else
        (void)snprintf(name, NAME_SIZE, "%" PRId64, value);
    for (char *letter = name; *letter; letter++)
        if ((unsigned char)*letter <= ' ' || strchr("/\\:*?\"<>|.", *letter))
            *letter = '_';
}

static mivox_status fill_path(const char *pattern, const char *number, const char *name,
                              char path[static PATH_SIZE]) {
    size_t length = 0;
    for (*path = '\0'; *pattern;) {
        const char *part = strncmp(pattern, "{label}", 7) == 0  ? number
                           : strncmp(pattern, "{name}", 6) == 0 ? name
                                                                : NULL;
        length += (size_t)snprintf(path + length, PATH_SIZE - length, "%.*s", part ? NAME_SIZE : 1,
                                   part ? part : pattern);
        if (length >= PATH_SIZE)
            return fail(MIVOX_ERROR_ARGUMENT, "the output's name is too long");
        pattern += !part ? 1 : part == number ? 7 : 6;
    }
    return MIVOX_OK;
}

static mivox_status make_labelled(invocation *call, const inputs *read, int64_t label, bool is_first) {
    char number[24], name[NAME_SIZE], path[PATH_SIZE], before[PATH_SIZE + 32];
    (void)snprintf(number, sizeof number, "%" PRId64, label);
    spell_name(read->image, label, name);
    TRY(fill_path(call->words[1], number, name, path));
    TRY(mivox_options_set(call->options, "label", number));
    (void)snprintf(before, sizeof before, call->values[JSON] ? "%s\"%s\": " : "%s%s\n",
                   call->values[JSON] ? (is_first ? "{" : ", ") : (is_first ? "" : "\n"),
                   call->values[JSON] ? number : path);
    return make_surface(call, read, path, before);
}

/* Two labels may have one name, and then need {label} to tell their files apart. */
static mivox_status refuse_shared_names(const mivox_image *image) {
    char one[NAME_SIZE], other[NAME_SIZE];
    const mivox_label *label;
    for (size_t i = 0; (label = mivox_image_label(image, i)); i++) {
        spell_name(image, label->value, one);
        for (size_t k = 0; k < i; k++) {
            spell_name(image, mivox_image_label(image, k)->value, other);
            if (strcasecmp(one, other) == 0)
                return fail(MIVOX_ERROR_DATA, "two labels are called %s: put {label} in the output's name",
                            one);
        }
    }
    return MIVOX_OK;
}

static mivox_status make_each(invocation *call, const inputs *read) {
    const bool has_layers =
        mivox_image_meaning(read->image)->series == MIVOX_SERIES_SEGMENTS && !call->values[VOLUME];
    const int64_t volumes = mivox_image_geometry(read->image)->size[3];
    if (!strstr(call->words[1], "{label}"))
        TRY(refuse_shared_names(read->image));
    int64_t made = 0;
    for (int64_t layer = 0; layer < (has_layers ? volumes : 1); layer++) {
        int64_t *labels, count;
        char volume[24];
        (void)snprintf(volume, sizeof volume, "%" PRId64, layer);
        if (has_layers)
            TRY(mivox_options_set(call->options, "volume", volume));
        TRY(mivox_list_labels(read->image,
                              call->values[VOLUME] ? strtoll(call->values[VOLUME], NULL, 10) : layer, &labels,
                              &count));
        mivox_status status = MIVOX_OK;
        for (int64_t i = 0; i < count && !status; i++)
            status = make_labelled(call, read, labels[i], !made++);
        mivox_free(labels);
        TRY(status);
    }
    if (made && call->values[JSON])
        (void)puts("}");
    return made ? MIVOX_OK : fail(MIVOX_ERROR_DATA, "the labels are all 0, so there is no surface");
}

static mivox_status run(invocation *call) {
    const char *output = call->words[1];
    const bool for_each = strstr(output, "{label}") || strstr(output, "{name}");
    inputs read = {0};
    if (for_each && (call->values[LEVEL] || call->values[LABEL]))
        return fail(MIVOX_ERROR_ARGUMENT,
                    "{label} and {name} give a mesh for every label: leave out --level and --label");
    if (!for_each)
        TRY(mivox_declare_output(output));
    TRY(read_input(call, call->words[0], &read.image));
    if (call->values[SAMPLE])
        TRY(read_input(call, call->values[SAMPLE], &read.sampled));
    if (call->values[NAMES])
        TRY(mivox_read_label_names(read.image, call->values[NAMES]));
    if (call->values[TRANSFORM])
        TRY(mivox_transform_read(call->context, call->values[TRANSFORM], NULL, &read.transform));
    const mivox_status status = for_each ? make_each(call, &read) : make_surface(call, &read, output, "");
    mivox_transform_release(read.transform);
    return status;
}

const command surface_command = {
    .name = "surface",
    .usage = "IN OUT.stl",
    .summary = "Extract a watertight surface, and print its area and volume",
    .details = "Give --level or --label. OUT ends with .stl, .ply or .vtk, and is in LPS millimetres.\n"
               "With {label} or {name} in OUT, each label gets a mesh of its own, as in organs/{name}.stl.",
    .example = "mivox surface ct.nii.gz bone.stl --level 300 --smooth 10",
    .least_words = 2,
    .most_words = 2,
    .reads_images = true,
    .uses_devices = true,
    .writes_files = true,
    .flags = flags,
    .run = run,
};
