#include "core/meaning.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/image.h"
#include "core/numbers.h"
#include "core/options.h"

const char *const mv_holds_names[] = {"unstated", "values", "mask", "labels", NULL};
const char *const mv_series_names[] = {"time", "list", "echoes", "channels", "diffusion", "segments", NULL};
const char *const mv_space_names[] = {"scanner", "aligned", "talairach", "mni", "template", "unknown", NULL};

enum { OF_THE_SPACE = 1 << 8 };

/* The properties that a step can make untrue. All others, such as the modality, outlive every step. */
static const struct {
    const char *name;
    unsigned depends_on;
} dependent_properties[] = {
    {"intent", MV_CHANGED_VALUES},
    {"padding", MV_CHANGED_VALUES},
    {"components-intent", MV_CHANGED_SERIES},
    {"unit", MV_CHANGED_SCALE},
    {"slice-timing", MV_CHANGED_GRID},
    {"scanner-boundaries", MV_CHANGED_GRID},
    {"first-bscan", MV_CHANGED_AXES},
    {"first-column", MV_CHANGED_AXES},
    {"slice-step", MV_CHANGED_GRID},
    {"b-values", MV_CHANGED_SERIES},
    {"echo-times", MV_CHANGED_SERIES},
    {"time-offset", MV_CHANGED_SERIES},
    {"second-form", OF_THE_SPACE},
};

static unsigned dependence_of(const char *name) {
    for (size_t i = 0; i < MV_COUNT(dependent_properties); i++)
        if (strcmp(dependent_properties[i].name, name) == 0)
            return dependent_properties[i].depends_on;
    return 0;
}

/* The image that the layout takes this property from, or NULL. */
static const mivox_image *giver_of(const mv_layout *layout, const char *name) {
    const unsigned dependence = dependence_of(name);
    return dependence & OF_THE_SPACE ? layout->placed : dependence & layout->changed ? NULL : layout->source;
}

const char *mv_layout_property(const mv_layout *layout, const char *name) {
    return mivox_image_property(giver_of(layout, name), name);
}

mv_layout mv_bare_layout(mivox_type type, const mivox_geometry *geometry) {
    return (mv_layout){.type = type, .geometry = *geometry, .meaning = MIVOX_MEANING_INIT};
}

mv_layout mv_layout_of(const mivox_image *image) {
    return (mv_layout){image->type, image->geometry, image->meaning, image, image, .terms = {image}};
}

void mv_layout_add_term(mv_layout *layout, const mivox_image *term) {
    const int holds = term ? term->meaning.holds : MIVOX_HOLDS_LABELS;
    int count = 0;
    if (layout->meaning.holds != MIVOX_HOLDS_UNSTATED)
        memset((void *)layout->terms, 0, sizeof layout->terms);
    while (count < MV_MAX_TERMS && layout->terms[count])
        count++;
    const bool values = layout->meaning.holds == MIVOX_HOLDS_VALUES || holds == MIVOX_HOLDS_VALUES;
    layout->meaning.holds = values ? MIVOX_HOLDS_VALUES : MIVOX_HOLDS_UNSTATED;
    if (holds == MIVOX_HOLDS_UNSTATED && count < MV_MAX_TERMS)
        layout->terms[count] = term;
}

static bool differ(const double *a, const double *b, int count) {
    while (count > 0 && a[count - 1] == b[count - 1])
        count--;
    return count > 0;
}

void mv_layout_follow_geometry(mv_layout *layout, const mivox_geometry *before) {
    const mivox_geometry *after = &layout->geometry;
    if (differ(after->direction, before->direction, 9))
        layout->changed |= MV_CHANGED_AXES | MV_CHANGED_GRID;
    if (memcmp(after->size, before->size, 3 * sizeof *after->size) != 0 ||
        differ(after->origin, before->origin, 3) || differ(after->spacing, before->spacing, 3))
        layout->changed |= MV_CHANGED_GRID;
    if (after->size[3] != before->size[3])
        layout->changed |= MV_CHANGED_SERIES;
    if (after->size[3] % layout->meaning.components)
        layout->meaning.components = 1;
}

static mivox_status inherit_properties(mivox_image *image, const mv_layout *layout, const mivox_image *from) {
    for (int i = 0; from && from->properties && i < from->properties->count; i++) {
        const mv_option *property = &from->properties->entries[i];
        if (giver_of(layout, property->name) != from)
            continue;
        MV_TRY(mivox_image_set_property(image, property->name, property->text));
        if (property->image)
            MV_TRY(mivox_options_set_image(image->properties, property->name, property->image));
    }
    return MIVOX_OK;
}

const mivox_image *mv_layout_names(const mv_layout *layout) {
    return layout->names ? layout->names : layout->changed & MV_CHANGED_VALUES ? NULL : layout->source;
}

mivox_status mv_image_inherit(mivox_image *image, const mv_layout *layout) {
    const mivox_label *label;
    for (size_t i = 0; (label = mivox_image_label(mv_layout_names(layout), i)); i++)
        MV_TRY(mivox_image_set_label(image, label->value, label->name, label->colour));
    image->meaning = layout->meaning;
    MV_TRY(inherit_properties(image, layout, layout->source));
    return layout->placed == layout->source ? MIVOX_OK : inherit_properties(image, layout, layout->placed);
}

mivox_status mivox_image_inherit(mivox_image *image, const mivox_image *from, int same_values) {
    MV_REQUIRE(image);
    MV_REQUIRE(from);
    if (image == from)
        return MIVOX_OK;
    mv_layout layout = mv_layout_of(from);
    if (!same_values) {
        layout.changed = MV_CHANGED_VALUES | MV_CHANGED_SCALE;
        layout.meaning.holds = MIVOX_HOLDS_UNSTATED;
    }
    if (image->geometry.size[3] != from->geometry.size[3]) {
        layout.meaning.components = 1;
        layout.meaning.series = MIVOX_SERIES_TIME;
    }
    layout.geometry = image->geometry;
    mv_layout_follow_geometry(&layout, &from->geometry);
    return mv_image_inherit(image, &layout);
}

const mivox_meaning *mivox_image_meaning(const mivox_image *image) {
    return &image->meaning;
}

mivox_status mivox_image_set_meaning(mivox_image *image, const mivox_meaning *meaning) {
    MV_REQUIRE(image);
    MV_REQUIRE(meaning);
    if (meaning->struct_size < sizeof *meaning)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the meaning's struct_size is wrong: use MIVOX_MEANING_INIT");
    if (meaning->components < 1 || image->geometry.size[3] % meaning->components)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%lld volumes cannot be shared among %d components",
                       (long long)image->geometry.size[3], meaning->components);
    if ((uint32_t)meaning->holds > MIVOX_HOLDS_LABELS || (uint32_t)meaning->series > MIVOX_SERIES_SEGMENTS ||
        (uint32_t)meaning->space > MIVOX_SPACE_UNKNOWN)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the meaning's holds, series or space is none of its enum's");
    image->meaning = *meaning;
    image->meaning.struct_size = sizeof *meaning;
    return MIVOX_OK;
}

const mivox_label *mivox_image_label(const mivox_image *image, size_t index) {
    return image && index < image->label_count ? &image->labels[index] : NULL;
}

/* The first label whose value is no less. */
static size_t place_of(const mivox_image *image, int64_t value) {
    size_t low = 0, high = image->label_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (image->labels[middle].value < value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const mivox_label *mv_find_label(const mivox_image *image, int64_t value) {
    const mivox_label *label = mivox_image_label(image, place_of(image, value));
    return label && label->value == value ? label : NULL;
}

mivox_status mivox_image_set_label(mivox_image *image, int64_t value, const char *name, int32_t colour) {
    MV_REQUIRE(image);
    MV_REQUIRE(name);
    if (colour < -1 || colour > 0xFFFFFF)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a label's colour is 0xRRGGBB or -1, not %d", colour);
    const size_t place = place_of(image, value), count = image->label_count;
    const bool is_new = !mv_find_label(image, value);
    char *copy = strdup(name);
    mivox_label *labels = copy ? realloc(image->labels, (count + 1) * sizeof *labels) : NULL;
    if (!labels) {
        free(copy);
        return mv_fail_memory();
    }
    if (is_new)
        memmove(labels + place + 1, labels + place, (count - place) * sizeof *labels);
    else
        free((char *)labels[place].name);
    labels[place] = (mivox_label){value, copy, colour};
    image->labels = labels;
    image->label_count += is_new;
    if (image->meaning.holds != MIVOX_HOLDS_MASK)
        image->meaning.holds = MIVOX_HOLDS_LABELS;
    return MIVOX_OK;
}

size_t mv_plane_bytes(const mv_layout *layout) {
    return (size_t)(layout->geometry.size[0] * layout->geometry.size[1]) * mivox_type_size(layout->type);
}

size_t mv_layout_bytes(const mv_layout *layout) {
    return (size_t)mv_total_voxels(&layout->geometry) * mivox_type_size(layout->type);
}
