#include <math.h>
#include <stdlib.h>

#include <mivox/measure.h>

#include "measure/measure.h"

enum { BLOCK = 2048 };

/* The labels met so far, in an open hash table. Label 0 marks a free slot. */
typedef struct slot {
    int64_t label;
    u32 number;
} slot;

typedef struct table {
    slot *slots;
    int64_t capacity, count;
} table;

static slot *find(const table *known, int64_t label) {
    u64 at = (u64)label * 0x9E3779B97F4A7C15 >> 24;
    for (;; at++) {
        slot *found = &known->slots[at & (u64)(known->capacity - 1)];
        if (!found->label || found->label == label)
            return found;
    }
}

static mivox_status grow(table *known) {
    table larger = {NULL, mv_max(4 * known->capacity, 1024), known->count};
    if (!(larger.slots = calloc((size_t)larger.capacity, sizeof(slot))))
        return mv_fail_memory();
    for (int64_t i = 0; i < known->capacity; i++)
        if (known->slots[i].label)
            *find(&larger, known->slots[i].label) = known->slots[i];
    free(known->slots);
    *known = larger;
    return MIVOX_OK;
}

static mivox_status number_of(table *known, double value, u32 *number) {
    if (value != floor(value) || !(fabs(value) < 0x1p53))
        return mv_fail(MIVOX_ERROR_DATA,
                       "labels must be whole numbers, and one is %g; resample them with order=0", value);
    if (2 * known->count >= known->capacity)
        MV_TRY(grow(known));
    slot *found = find(known, (int64_t)value);
    if (!found->label && value != 0)
        *found = (slot){(int64_t)value, (u32)++known->count};
    *number = found->number;
    return MIVOX_OK;
}

/* Numbers the labels in the order that they are met. */
static mivox_status number_voxels(mivox_image *labels, int64_t volume, table *known, u32 *numbers) {
    const int64_t count = mv_volume_voxels(&labels->geometry);
    const void *voxels;
    MV_TRY(mivox_image_voxels(labels, &voxels));
    double block[BLOCK], last = 0;
    u32 number = 0;
    for (int64_t first = 0; first < count; first += BLOCK) {
        const int64_t part = mv_min(BLOCK, count - first);
        mv_voxels_load(labels->type, voxels, volume * count + first, part, block);
        for (int64_t i = 0; i < part; i++) {
            const double label = isnan(block[i]) ? 0 : block[i];
            if (label != last)
                MV_TRY(number_of(known, last = label, &number));
            numbers[first + i] = number;
        }
    }
    return MIVOX_OK;
}

static int by_label(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static mivox_status sort_numbers(const table *known, mv_regions *regions, u32 *numbers) {
    u32 *sorted = calloc((size_t)known->count + 1, sizeof *sorted);
    regions->labels = calloc((size_t)known->count + 1, sizeof *regions->labels);
    if (!sorted || !regions->labels) {
        free(sorted);
        return mv_fail_memory();
    }
    for (int64_t i = 0; i < known->capacity; i++)
        if (known->slots[i].label)
            regions->labels[regions->count++] = known->slots[i].label;
    qsort(regions->labels, (size_t)regions->count, sizeof *regions->labels, by_label);
    for (int64_t i = 0; i < regions->count; i++)
        sorted[find(known, regions->labels[i])->number] = (u32)i + 1;
    for (int64_t i = 0, count = mv_volume_voxels(&regions->numbers->geometry); i < count; i++)
        numbers[i] = sorted[numbers[i]];
    free(sorted);
    return MIVOX_OK;
}

mivox_status mv_regions_create(mivox_image *labels, int64_t volume, mv_regions *regions) {
    const int64_t *size = labels->geometry.size;
    const mivox_geometry grid = mv_geometry(3, size[0], size[1], size[2]);
    void *numbers;
    table known = {0};
    *regions = (mv_regions){0};
    MV_TRY(mv_image_allocate(MIVOX_U32, &grid, &regions->numbers, &numbers));
    mivox_status status = grow(&known);
    if (!status)
        status = number_voxels(labels, volume, &known, numbers);
    if (!status)
        status = sort_numbers(&known, regions, numbers);
    free(known.slots);
    return status;
}

mivox_status mivox_list_labels(mivox_image *image, int64_t volume, int64_t **labels, int64_t *count) {
    MV_REQUIRE(image);
    MV_REQUIRE(labels);
    MV_REQUIRE(count);
    if (volume < 0 || volume >= image->geometry.size[3])
        return mv_fail(MIVOX_ERROR_ARGUMENT, "volume must be from 0 to %lld",
                       (long long)image->geometry.size[3] - 1);
    mv_regions regions;
    const mivox_status status = mv_regions_create(image, volume, &regions);
    if (!status) {
        *labels = regions.labels;
        *count = regions.count;
        regions.labels = NULL;
    }
    mv_regions_destroy(&regions);
    return status;
}

void mv_regions_destroy(mv_regions *regions) {
    mivox_image_release(regions->numbers);
    free(regions->labels);
    *regions = (mv_regions){0};
}
