/* Bringing any voxel type to the 8 bits that the search works in. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "apps/oct/oct.h"
#include "core/memory.h"
#include "core/parallel.h"

enum { SAMPLES = 8191, PIECE = 4096, BRIGHTEST = 235 };

/* A displayed scan's mean is a tenth of its bright level or more, and a linear one's about a hundredth. */
#define LINEAR_BELOW 0.045

typedef struct conversion {
    mivox_type type;
    const void *voxels;
    i64 count;
    double low, scale;
    bool linear;
    u8 *grey;
} conversion;

static int compare(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Scanners also mark missing pixels with the largest float. */
static bool is_missing(double value) {
    return !(fabs(value) < 1e37);
}

/* The lowest and highest values may be padding far outside the scan's own range, so they are left out. */
static mivox_status find_range(conversion *work, int linear) {
    double *samples = mv_alloc(SAMPLES * sizeof *samples), sum = 0;
    if (!samples)
        return MIVOX_ERROR_MEMORY;
    i64 first = 0, end = 0;
    for (i64 i = 0; i < SAMPLES; i++) {
        samples[end] = mv_voxel_load(work->type, work->voxels,
                                     (i64)(fmod((double)i * 0.6180339887, 1) * (double)work->count));
        end += !is_missing(samples[end]);
    }
    qsort(samples, (size_t)end, sizeof *samples, compare);
    for (const i64 all = end; first < end && samples[end - 1] == samples[all - 1];)
        end--;
    while (first < end && samples[first] == samples[0])
        first++;
    if (first < end) {
        work->low = samples[first + (end - first) / 500];
        const double range = samples[end - 1 - (end - first) / 500] - work->low;
        for (i64 i = 0; i < end; i++)
            sum += fmax(samples[i] - work->low, 0);
        work->linear = linear == MV_UNKNOWN ? sum / (double)end < LINEAR_BELOW * range : linear;
        work->scale = range > 0 ? 1 / range : 0;
    }
    mv_free(samples);
    return MIVOX_OK;
}

static mivox_status convert_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    const conversion work = *(const conversion *)shared;
    const i64 count = mv_min(PIECE, work.count - piece * PIECE);
    double values[PIECE];
    mv_voxels_load(work.type, work.voxels, piece * PIECE, count, values);
    u8 *grey = work.grey + piece * PIECE;
    for (i64 i = 0; i < count; i++) {
        const float share =
            is_missing(values[i]) || values[i] < work.low ? 0 : (float)((values[i] - work.low) * work.scale);
        const float level = BRIGHTEST * (work.linear ? sqrtf(sqrtf(share)) : share) + 0.5f;
        grey[i] = (u8)(level < 255 ? level : 255);
    }
    return MIVOX_OK;
}

mivox_status mv_oct_grey(const mivox_context *context, mivox_image *scan, int linear, mivox_image **grey) {
    if (scan->type == MIVOX_U8 && linear != 1) {
        *grey = mivox_image_retain(scan);
        return MIVOX_OK;
    }
    conversion work = {.type = scan->type, .count = mv_total_voxels(&scan->geometry)};
    MV_TRY(mivox_image_voxels(scan, &work.voxels));
    MV_TRY(find_range(&work, linear));
    MV_TRY(mv_image_allocate(MIVOX_U8, &scan->geometry, grey, (void **)&work.grey));
    return mv_parallel(context, mv_ceil_div(work.count, PIECE), convert_piece, &work);
}
