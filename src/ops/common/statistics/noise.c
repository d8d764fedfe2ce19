#include "ops/common/statistics/noise.h"

#include <math.h>

#include "core/memory.h"
#include "ops/common/pointwise.h"
#include "ops/common/statistics/quantiles.h"

enum { MOST_PLANES = 16, MOST_SAMPLES = 1 << 17 };

typedef struct samples {
    double *levels, *details;
    int64_t count;
} samples;

/* Takes every `step`th square of 2x2 voxels. */
static void sample_plane(const mv_volume *in, const void *plane, int64_t step, samples *taken) {
    const int64_t across = in->nx / 2;
    for (int64_t square = step / 2; square < across * (in->ny / 2); square += step) {
        const int64_t corner = 2 * (square / across * in->nx + square % across);
        double top[2], bottom[2];
        mv_voxels_load(in->type, plane, corner, 2, top);
        mv_voxels_load(in->type, plane, corner + in->nx, 2, bottom);
        const double detail = fabs(top[0] - top[1] - bottom[0] + bottom[1]) / 2;
        const bool flat = top[0] == top[1] && top[0] == bottom[0] && top[0] == bottom[1];
        if (isfinite(detail) && !flat) { /* masked and padded parts say nothing of the noise */
            taken->levels[taken->count] = top[0] + top[1] + bottom[0] + bottom[1];
            taken->details[taken->count++] = detail;
        }
    }
}

/* The dark background of an MR image has less noise than its tissue. */
static mivox_status median_of_bright(mivox_context *context, samples *taken, double *median) {
    double mean = 0;
    for (int64_t i = 0; i < taken->count; i++)
        mean += taken->levels[i] / (double)taken->count;
    int64_t kept = 0;
    for (int64_t i = 0; i < taken->count; i++)
        if (taken->levels[i] >= mean)
            taken->details[kept++] = taken->details[i];
    const mv_volume details = {MIVOX_F64, kept, 1, 1, taken->details, NULL};
    mv_quantiles found;
    mv_scope cpu = mv_scope_on(context, NULL);
    MV_TRY(mv_find_quantiles(&(mv_population){&cpu, details, NULL, 1}, 0.5, 0.5, false, &found));
    *median = found.count ? found.at[0] : 0;
    return MIVOX_OK;
}

mivox_status mv_estimate_noise(const mv_task *task, double *deviation) {
    const mv_volume *in = &task->in;
    const int64_t planes = mv_min(in->nz, MOST_PLANES), room = MOST_SAMPLES + 2 * MOST_PLANES;
    const int64_t step = (in->nx / 2 * (in->ny / 2) * planes / MOST_SAMPLES + 1) | 1;
    const size_t plane_bytes = mv_volume_bytes(in) / (size_t)in->nz;
    double *memory = mv_alloc(2 * (size_t)room * sizeof(double) + (task->scope->device ? plane_bytes : 0));
    if (!memory)
        return MIVOX_ERROR_MEMORY;
    samples taken = {memory, memory + room, 0};
    mivox_status status = MIVOX_OK;
    for (int64_t i = 0; i < planes && !status; i++) {
        const int64_t z = (2 * i + 1) * in->nz / (2 * planes);
        void *plane = task->scope->device ? memory + 2 * room : mv_row(in, 0, z);
        if (task->scope->device) {
            mv_download(plane, in->mem, (size_t)z * plane_bytes, plane_bytes);
            status = mv_scope_status(task->scope);
        }
        if (!status)
            sample_plane(in, plane, step, &taken);
    }
    double median = 0;
    if (!status)
        status = median_of_bright(task->context, &taken, &median);
    *deviation = median / 0.6744897501960817; /* the median size of a standard normal variable */
    mv_free(memory);
    return status;
}
