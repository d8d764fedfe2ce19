#include <math.h>
#include <stdlib.h>

#include <mivox/measure.h>

#include "core/parallel.h"
#include "measure/measure.h"

enum { BLOCK = 2048, PART = 64 * BLOCK };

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

static mivox_status note(table *known, double value) {
    if (value != floor(value) || !(fabs(value) < 0x1p53))
        return mv_fail(MIVOX_ERROR_DATA,
                       "labels must be whole numbers, and one is %g; resample them with order=0", value);
    if (2 * known->count >= known->capacity)
        MV_TRY(grow(known));
    slot *found = find(known, (int64_t)value);
    if (!found->label && value != 0) {
        found->label = (int64_t)value;
        known->count++;
    }
    return MIVOX_OK;
}

typedef struct numbering {
    mivox_type type;
    const void *voxels;
    int64_t first, count;
    table known[MV_MAX_THREADS]; /* each thread's, until the first takes in the others */
    u32 *numbers;
} numbering;

/* Notes a part's labels, or once there are `numbers`, fills those in. */
static mivox_status visit_part(void *shared, int64_t part, int worker) {
    numbering *all = shared;
    double block[BLOCK], last = 0;
    u32 number = 0, *numbers = all->numbers;
    for (int64_t first = part * PART; first < mv_min((part + 1) * PART, all->count); first += BLOCK) {
        const int64_t count = mv_min(BLOCK, all->count - first);
        mv_voxels_load(all->type, all->voxels, all->first + first, count, block);
        for (int64_t i = 0; i < count && !numbers; i++)
            if (block[i] != last && !isnan(block[i]))
                MV_TRY(note(&all->known[worker], last = block[i]));
        for (int64_t i = 0; i < count && numbers; i++) {
            if (block[i] != last)
                number = find(all->known, isnan(last = block[i]) ? 0 : (int64_t)block[i])->number;
            numbers[first + i] = number;
        }
    }
    return MIVOX_OK;
}

static int by_label(const void *a, const void *b) {
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static mivox_status number_labels(numbering *all, mv_regions *regions) {
    table *known = all->known;
    for (const table *other = known + 1; other < known + MV_MAX_THREADS; other++)
        for (int64_t i = 0; i < other->capacity; i++)
            MV_TRY(note(known, (double)other->slots[i].label));
    MV_TRY(note(known, 0)); /* which makes the table, if there is no label */
    if (!(regions->labels = calloc((size_t)known->count + 1, sizeof *regions->labels)))
        return mv_fail_memory();
    for (int64_t i = 0; i < known->capacity; i++)
        if (known->slots[i].label)
            regions->labels[regions->count++] = known->slots[i].label;
    qsort(regions->labels, (size_t)regions->count, sizeof *regions->labels, by_label);
    for (int64_t i = 0; i < regions->count; i++)
        find(known, regions->labels[i])->number = (u32)i + 1;
    return MIVOX_OK;
}

/* Without a context, it lists the labels and numbers no voxel. */
static mivox_status find_regions(const mivox_context *context, mivox_image *labels, numbering *all,
                                 mv_regions *regions) {
    const int64_t *size = labels->geometry.size, parts = mv_ceil_div(all->count, PART);
    MV_TRY(mivox_image_voxels(labels, &all->voxels));
    if (!context) {
        for (int64_t part = 0; part < parts; part++)
            MV_TRY(visit_part(all, part, 0));
        return number_labels(all, regions);
    }
    MV_TRY(mv_parallel(context, parts, visit_part, all));
    MV_TRY(number_labels(all, regions));
    const mivox_geometry grid = mv_geometry(3, size[0], size[1], size[2]);
    void *numbers;
    MV_TRY(mv_image_allocate(MIVOX_U32, &grid, &regions->numbers, &numbers));
    all->numbers = numbers;
    return mv_parallel(context, parts, visit_part, all);
}

mivox_status mv_regions_create(const mivox_context *context, mivox_image *labels, int64_t volume,
                               mv_regions *regions) {
    const int64_t count = mv_volume_voxels(&labels->geometry);
    numbering all = {labels->type, .first = volume * count, .count = count};
    *regions = (mv_regions){0};
    const mivox_status status = find_regions(context, labels, &all, regions);
    for (int i = 0; i < MV_MAX_THREADS; i++)
        free(all.known[i].slots);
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
    const mivox_status status = mv_regions_create(NULL, image, volume, &regions);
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
