#include "io/formats/nrrd_segments.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "io/text/text_header.h"
#include "io/voxels/notes.h"

/* NRRD writes a line break as \n, and a backslash twice. */
static char *unescaped(const char *value) {
    char *copy = strdup(value), *to = copy;
    for (; copy && *value; value++) {
        const bool escaped = *value == '\\' && (value[1] == 'n' || value[1] == '\\');
        value += escaped;
        *to++ = escaped && *value == 'n' ? '\n' : *value;
    }
    if (copy)
        *to = '\0';
    return copy;
}

mivox_status mv_take_segment_key(mv_nrrd_segments *segments, const char *key, const char *value) {
    if (strncmp(key, "Segment", 7) != 0 || !isdigit((u8)key[7]))
        return MIVOX_OK;
    char *field;
    const long long index = strtoll(key + 7, &field, 10);
    if (index >= MV_MOST_NAMED_LABELS)
        return MIVOX_OK;
    while (segments->count <= index)
        MV_TRY(MV_APPEND(*segments, (mv_nrrd_segment){NULL, -1, -1, -1}));
    mv_nrrd_segment *segment = &segments->items[index];
    double shares[3];
    if (strcmp(field, "_LabelValue") == 0)
        return mv_header_integers(key, value, &segment->value, 1);
    if (strcmp(field, "_Layer") == 0)
        return mv_header_integers(key, value, &segment->layer, 1);
    if (strcmp(field, "_Name") == 0) {
        free(segment->name);
        return (segment->name = unescaped(value)) ? MIVOX_OK : mv_fail_memory();
    }
    if (strcmp(field, "_Color") == 0 && !mv_header_numbers(key, value, shares, 3)) {
        segment->colour = 0;
        for (int i = 0; i < 3; i++)
            segment->colour = segment->colour << 8 | (int32_t)lround(255 * fmin(fmax(shares[i], 0), 1));
    }
    return MIVOX_OK;
}

/* Before Slicer 4.11, each segment had a layer to itself, and neither key. */
static i64 layer_of(const mv_nrrd_segments *segments, i64 index) {
    const mv_nrrd_segment *segment = &segments->items[index];
    return segment->layer >= 0 ? segment->layer : segment->value == -1 ? index : 0;
}

static i64 value_of(const mv_nrrd_segment *segment) {
    return segment->value == -1 ? 1 : segment->value;
}

static mivox_status name_segments(const mv_nrrd_segments *segments, mivox_image *image, bool renumbered,
                                  bool *clash) {
    for (i64 i = 0; i < segments->count; i++) {
        const mv_nrrd_segment *segment = &segments->items[i];
        const i64 value = renumbered ? i + 1 : value_of(segment);
        if (!segment->name && segment->value == -1)
            continue;
        *clash |= mv_find_label(image, value) != NULL;
        MV_TRY(mivox_image_set_label(image, value, segment->name ? segment->name : "", segment->colour));
    }
    return MIVOX_OK;
}

/* The number from 1 of the segment that a layer's value stands for, or 0. */
static i64 segment_of(const mv_nrrd_segments *segments, i64 layer, double value) {
    for (i64 i = 0; i < segments->count && value != 0; i++)
        if (layer_of(segments, i) == layer &&
            (segments->items[i].value == -1 || (double)segments->items[i].value == value))
            return i + 1;
    return 0;
}

/* Each layer counts its values by itself, but a label must lie in one. */
static mivox_status renumber(const mv_nrrd_segments *segments, mivox_image **image) {
    mivox_image *stored = *image;
    const mivox_type type = segments->count <= UINT8_MAX    ? MIVOX_U8
                            : segments->count <= UINT16_MAX ? MIVOX_U16
                                                            : MIVOX_U32;
    const i64 count = mv_volume_voxels(&stored->geometry);
    mivox_image *labels;
    void *voxels;
    MV_TRY(mivox_image_create(type, &stored->geometry, &labels));
    mivox_status status = mivox_image_edit_voxels(labels, &voxels);
    for (i64 layer = 0; !status && layer < stored->geometry.size[3]; layer++) {
        double last = 0;
        for (i64 i = layer * count, number = 0; i < (layer + 1) * count; i++) {
            const double value = mv_voxel_load(stored->type, stored->buffer.host, i);
            if (value != last)
                number = segment_of(segments, layer, last = value);
            if (number)
                mv_voxel_store(type, voxels, i, (double)number);
        }
    }
    labels->meaning = stored->meaning;
    mivox_image_release(stored);
    *image = labels;
    return status ? status : name_segments(segments, labels, true, &(bool){false});
}

mivox_status mv_name_segments(const mv_nrrd_segments *segments, mivox_image **image) {
    bool clash = false;
    mivox_meaning *meaning = &(*image)->meaning;
    MV_TRY(name_segments(segments, *image, false, &clash));
    if (segments->count && (*image)->geometry.size[3] > meaning->components && !meaning->series &&
        (*image)->geometry.spacing[3] == 1)
        meaning->series = MIVOX_SERIES_SEGMENTS;
    if (clash && meaning->series == MIVOX_SERIES_SEGMENTS)
        MV_TRY(renumber(segments, image));
    mv_doubt_float_labels(*image);
    return MIVOX_OK;
}

void mv_discard_segments(mv_nrrd_segments *segments) {
    for (i64 i = 0; i < segments->count; i++)
        free(segments->items[i].name);
    MV_DISCARD(*segments);
}

static void find_layers(const mv_writing *writing, i64 *layers) {
    const mivox_image *image = writing->image;
    const i64 count = mv_volume_voxels(writing->geometry);
    for (i64 layer = 1; layer < writing->geometry->size[3]; layer++) {
        double last = 0;
        for (i64 i = layer * count; i < (layer + 1) * count; i++) {
            const double value = mv_voxel_load(writing->type, writing->voxels, i);
            const bool is_new = value != last && value != 0 && fabs(value) < 0x1p53;
            const mivox_label *label = is_new ? mv_find_label(image, (i64)value) : NULL;
            if (label)
                layers[label - image->labels] = layer;
            last = value;
        }
    }
}

static void describe_segment(const mivox_label *label, size_t index, i64 layer, const i64 *size,
                             mv_text *header) {
    char key[32];
    mv_format(key, sizeof key, "Segment%zu", index);
    mv_text_printf(header, "%s_ID:=Segment_%lld\n%s_LabelValue:=%lld\n%s_Layer:=%lld\n", key,
                   (long long)label->value, key, (long long)label->value, key, (long long)layer);
    mv_text_printf(header, "%s_Extent:=0 %lld 0 %lld 0 %lld\n", key, (long long)size[0] - 1,
                   (long long)size[1] - 1, (long long)size[2] - 1);
    if (label->colour >= 0)
        mv_text_printf(header, "%s_Color:=%.4g %.4g %.4g\n", key, (label->colour >> 16) / 255.0,
                       (label->colour >> 8 & 255) / 255.0, (label->colour & 255) / 255.0);
    mv_text_printf(header, "%s_Name:=", key);
    for (const char *at = label->name; *at; at++)
        mv_text_printf(header, *at == '\n' || *at == '\r' ? "\\n" : *at == '\\' ? "\\\\" : "%c", *at);
    mv_text_printf(header, "\n");
}

mivox_status mv_describe_segments(const mv_writing *writing, mv_text *header) {
    const mivox_image *image = writing->image;
    i64 *layers = calloc(image->label_count + 1, sizeof *layers);
    if (!layers)
        return mv_fail_memory();
    if (image->meaning.series == MIVOX_SERIES_SEGMENTS)
        find_layers(writing, layers);
    for (size_t i = 0; i < image->label_count; i++)
        describe_segment(&image->labels[i], i, layers[i], writing->geometry->size, header);
    free(layers);
    return MIVOX_OK;
}
