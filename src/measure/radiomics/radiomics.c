#include <inttypes.h>
#include <stdlib.h>

#include "core/parallel.h"
#include "measure/radiomics/region.h"

const char *const mv_radiomics_names[MV_RADIOMICS_COUNT] = {
#define X(class, name) #class "_" #name,
#include "measure/radiomics/features.def"
#undef X
};

typedef struct work {
    const mv_radiomics_job *job;
    mivox_context *context;
    int64_t *order; /* the largest first, so that the threads end together */
    double (*features)[MV_RADIOMICS_COUNT];
} work;

static void cut_out(const mv_radiomics_job *job, int64_t index, mv_region *region, double *values) {
    const u32 *reach = job->sums[index].reach;
    const int64_t *size = region->size;
    for (int64_t z = 1; z + 1 < size[2]; z++)
        for (int64_t y = 1; y + 1 < size[1]; y++) {
            const int64_t from = ((~reach[5] + z - 1) * job->values.ny + ~reach[4] + y - 1) * job->values.nx +
                                 ~reach[3] - 1,
                          row = (z * size[1] + y) * size[0];
            for (int64_t x = 1, end; x + 1 < size[0]; x = end + 1) {
                for (end = x; end + 1 < size[0] && (!job->numbers || job->numbers[from + end] == index + 1);
                     end++) {
                    region->grid[row + end] = 1;
                    region->places[region->count++] = (u32)(row + end);
                }
                if (end > x)
                    mv_voxels_load(job->values.type, job->values.voxels, from + x, end - x,
                                   values + region->count - (end - x));
            }
        }
}

/* They count towards the shape alone. */
static void drop_voxels_without_value(mv_region *region, double *values) {
    int64_t kept = 0;
    for (int64_t i = 0; i < region->count; i++) {
        region->grid[region->places[i]] = 0;
        region->places[kept] = region->places[i];
        values[kept] = values[i];
        kept += isfinite(values[i]) != 0;
    }
    region->count = kept;
}

static mivox_status describe(const mv_radiomics_job *job, int64_t index, mv_region *region) {
    const mv_sums *sums = &job->sums[index];
    int64_t *size = region->size;
    for (int axis = 0; axis < 3; axis++)
        size[axis] = (int64_t)(sums->reach[axis] - ~sums->reach[3 + axis]) + 3;
    if (size[0] * size[1] * size[2] > INT32_MAX)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "its box has more than 2^31 voxels");
    for (int i = 0; i < MV_DIRECTIONS; i++)
        region->steps[i] =
            ((int64_t)((14 + i) / 9 - 1) * size[1] + (14 + i) / 3 % 3 - 1) * size[0] + (14 + i) % 3 - 1;
    region->grid = mv_region_alloc(region, size[0] * size[1] * size[2], sizeof(u16));
    region->places = mv_region_alloc(region, (int64_t)sums->sums[MV_VOXELS], sizeof(u32));
    const int mark = mv_scope_mark(region->scratch);
    double *values = mv_region_alloc(region, (int64_t)sums->sums[MV_VOXELS], sizeof *values);
    MV_TRY(mv_scope_status(region->scratch));
    cut_out(job, index, region, values);
    MV_TRY(mv_shape_features(region));
    drop_voxels_without_value(region, values);
    if (!region->count)
        return MIVOX_OK;
    MV_TRY(mv_first_order_features(region, values, job->bin_width, job->levels));
    mivox_status (*const classes[])(const mv_region *) = {mv_cooccurrence_features, mv_run_features,
                                                          mv_neighbourhood_features, mv_zone_features};
    for (size_t i = 0; i < MV_COUNT(classes); i++) {
        mv_scope_rewind(region->scratch, mark);
        MV_TRY(mv_check_cancelled(region->scratch->context));
        MV_TRY(classes[i](region));
    }
    return MIVOX_OK;
}

static mivox_status run_region(void *shared, int64_t item, int worker) {
    (void)worker;
    const work *all = shared;
    const int64_t index = all->order[item];
    mv_scope scratch = mv_scope_on(all->context, NULL);
    mv_region region = {&scratch, .spacing = all->job->geometry->spacing, .features = all->features[index]};
    for (int i = 0; i < MV_RADIOMICS_COUNT; i++)
        region.features[i] = NAN;
    const mivox_status status = describe(all->job, index, &region);
    mv_scope_close(&scratch);
    return status && all->job->labels ? mv_fail_within(status, "label %" PRId64, all->job->labels[index])
                                      : status;
}

static int largest_first(const void *a, const void *b, void *sums) {
    const mv_sums *all = sums;
    return mv_compare_numbers((double)all[*(const int64_t *)b].sums[MV_VOXELS],
                              (double)all[*(const int64_t *)a].sums[MV_VOXELS]);
}

mivox_status mv_radiomics(mivox_context *context, const mv_radiomics_job *job,
                          double (*features)[MV_RADIOMICS_COUNT]) {
    MV_TRY(mv_check_upright(job->geometry));
    const work all = {job, context, calloc((size_t)job->count, sizeof *all.order), features};
    if (!all.order)
        return mv_fail_memory();
    for (int64_t i = 0; i < job->count; i++)
        all.order[i] = i;
    qsort_r(all.order, (size_t)job->count, sizeof *all.order, largest_first, (void *)job->sums);
    const mivox_status status = mv_parallel(context, job->count, run_region, (void *)&all);
    free(all.order);
    return status;
}
