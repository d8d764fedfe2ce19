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

mivox_status mv_name_segments(const mv_nrrd_segments *segments, mivox_image *image) {
    for (i64 i = 0; i < segments->count; i++) {
        const mv_nrrd_segment *segment = &segments->items[i];
        if (segment->name)
            MV_TRY(mivox_image_set_label(image, segment->value == -1 ? 1 : segment->value, segment->name,
                                         segment->colour));
    }
    if (segments->count && image->geometry.size[3] > image->meaning.components && !image->meaning.series &&
        image->geometry.spacing[3] == 1)
        image->meaning.series = MIVOX_SERIES_SEGMENTS;
    mv_doubt_float_labels(image);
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
