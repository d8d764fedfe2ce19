#include "core/segments.h"

#include <string.h>

#include "core/numbers.h"

enum { BLOCK = 1024, COUNTED_LABELS = 1 << 16 };

mivox_status mv_find_runs(mivox_type type, const void *samples, i64 count, i64 start, i32 label,
                          mv_label_runs *runs) {
    static const u8 zeros[16];
    const i64 size = type == MIVOX_U16 ? 2 : 1, stride = (i64)sizeof zeros / size;
#define SAMPLE(i) (size == 2 ? ((const u16 *)samples)[i] : ((const u8 *)samples)[i])
    for (i64 first = 0, end; first < count; first = end) {
        end = first + stride;
        if (end <= count && memcmp((const u8 *)samples + first * size, zeros, sizeof zeros) == 0)
            continue;
        const i32 value = SAMPLE(first);
        for (end = first + 1; end < count && end - first < INT32_MAX && SAMPLE(end) == value;)
            end++;
        if (value)
            MV_TRY(
                MV_APPEND(*runs, (mv_label_run){start + first, (i32)(end - first), label ? label : value}));
    }
    return MIVOX_OK;
}

static int compare_runs(const void *first, const void *second) {
    const mv_label_run *a = first, *b = second;
    return a->label != b->label ? mv_compare_numbers(a->label, b->label)
                                : (a->start > b->start) - (a->start < b->start);
}

static bool has_room(const mivox_image *layer, const mv_label_run *run, const mv_label_run *end) {
    const size_t size = mivox_type_size(layer->type);
    for (; run < end; run++) {
        const u8 *voxels = (const u8 *)layer->buffer.host + (size_t)run->start * size;
        if (*voxels || memcmp(voxels, voxels + 1, (size_t)run->length * size - 1) != 0)
            return false;
    }
    return true;
}

static void paint(const mivox_image *layer, const mv_label_run *run, const mv_label_run *end) {
    for (; run < end; run++)
        if (layer->type == MIVOX_U8)
            memset((u8 *)layer->buffer.host + run->start, run->label, (size_t)run->length);
        else
            for (i64 i = 0; i < run->length; i++)
                mv_voxel_store(layer->type, layer->buffer.host, run->start + i, run->label);
}

typedef MV_LIST(mivox_image *) layer_list;

static mivox_status add_layer(layer_list *layers, mivox_type type, const mivox_geometry *grid) {
    void *voxels;
    MV_TRY(MV_APPEND(*layers, NULL));
    MV_TRY(mivox_image_create(type, grid, &layers->items[layers->count - 1]));
    return mivox_image_edit_voxels(layers->items[layers->count - 1], &voxels);
}

static mivox_status fill_layers(const mivox_context *context, const mivox_geometry *grid,
                                const mv_label_runs *runs, layer_list *layers) {
    const i32 highest = runs->count ? runs->items[runs->count - 1].label : 0;
    const mivox_type type = highest <= UINT8_MAX ? MIVOX_U8 : highest <= UINT16_MAX ? MIVOX_U16 : MIVOX_U32;
    MV_TRY(add_layer(layers, type, grid));
    for (i64 first = 0, end = 0; first < runs->count; first = end) {
        MV_TRY(mv_check_cancelled(context));
        while (end < runs->count && runs->items[end].label == runs->items[first].label)
            end++;
        i64 layer = 0;
        while (layer < layers->count &&
               !has_room(layers->items[layer], runs->items + first, runs->items + end))
            layer++;
        if (layer == layers->count)
            MV_TRY(add_layer(layers, type, grid));
        paint(layers->items[layer], runs->items + first, runs->items + end);
    }
    return MIVOX_OK;
}

static mivox_status join_layers(const layer_list *layers, mivox_image **image) {
    mivox_image *first = *layers->items;
    if (layers->count == 1) {
        *image = mivox_image_retain(first);
        return MIVOX_OK;
    }
    mivox_geometry geometry = first->geometry;
    geometry.dimensions = 4;
    geometry.size[3] = layers->count;
    u8 *voxels;
    MV_TRY(mv_image_allocate(first->type, &geometry, image, (void **)&voxels));
    for (i64 i = 0; i < layers->count; i++)
        memcpy(voxels + (size_t)i * first->buffer.bytes, layers->items[i]->buffer.host, first->buffer.bytes);
    (*image)->meaning.series = MIVOX_SERIES_SEGMENTS;
    return MIVOX_OK;
}

mivox_status mv_paint_segments(const mivox_context *context, const mivox_geometry *grid, mv_label_runs *runs,
                               mivox_image **image) {
    if (runs->count)
        qsort(runs->items, (size_t)runs->count, sizeof *runs->items, compare_runs);
    layer_list layers = {0};
    mivox_status status = fill_layers(context, grid, runs, &layers);
    if (!status)
        status = join_layers(&layers, image);
    if (!status)
        (*image)->meaning.holds = MIVOX_HOLDS_LABELS;
    for (i64 i = 0; i < layers.count; i++)
        mivox_image_release(layers.items[i]);
    MV_DISCARD(layers);
    return status;
}

bool mv_has_layers(const mivox_image *image) {
    return image->meaning.series == MIVOX_SERIES_SEGMENTS && image->geometry.size[3] > 1;
}

static i64 *count_of(i64 *counts, double label) {
    return &counts[label >= 1 && label < COUNTED_LABELS ? (int)label : 0];
}

/* The first pass counts each label's voxels, and the second lets the rarer win. */
static mivox_status merge(mivox_image *layers, mivox_image *merged, i64 *counts) {
    const i64 volume = mv_volume_voxels(&layers->geometry), total = mv_total_voxels(&layers->geometry);
    const void *from;
    void *to;
    MV_TRY(mivox_image_voxels(layers, &from));
    MV_TRY(mivox_image_edit_voxels(merged, &to));
    for (int pass = 0; pass < 2; pass++)
        for (i64 first = 0; first < total; first += BLOCK) {
            double labels[BLOCK];
            const i64 count = mv_min(BLOCK, total - first);
            mv_voxels_load(layers->type, from, first, count, labels);
            for (i64 i = 0; i < count; i++) {
                if (labels[i] == 0)
                    continue;
                const double shown = pass ? mv_voxel_load(merged->type, to, (first + i) % volume) : 0;
                if (!pass)
                    ++*count_of(counts, labels[i]);
                else if (shown == 0 || *count_of(counts, labels[i]) <= *count_of(counts, shown))
                    mv_voxel_store(merged->type, to, (first + i) % volume, labels[i]);
            }
        }
    return mivox_image_inherit(merged, layers, true);
}

mivox_status mv_merge_layers(mivox_image **image) {
    if (!mv_has_layers(*image))
        return MIVOX_OK;
    mivox_geometry geometry = (*image)->geometry;
    geometry.dimensions = 3;
    geometry.size[3] = 1;
    mivox_image *layers = *image, *merged;
    MV_TRY(mivox_image_create(layers->type, &geometry, &merged));
    i64 *counts = calloc(COUNTED_LABELS, sizeof *counts);
    const mivox_status status = counts ? merge(layers, merged, counts) : mv_fail_memory();
    free(counts);
    mivox_image_release(layers);
    *image = merged;
    return status;
}
