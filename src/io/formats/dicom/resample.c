/* Evening out a series whose slices are unevenly spaced. */
#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "core/parallel.h"
#include "io/formats/dicom/series.h"

enum { MOST_GROWTH = 100 };

typedef struct resampling {
    const mv_stacking *stacking;
    const mivox_image *from;
    mivox_image *to;
} resampling;

static double height_at(const mv_stacking *stacking, i64 position) {
    return stacking->slices[position * stacking->geometry.size[3]].height - stacking->slices->height;
}

static mivox_status interpolate_slice(void *shared, int64_t slice, int worker) {
    (void)worker;
    const resampling *work = shared;
    const i64 *size = work->to->geometry.size, given = work->from->geometry.size[2],
              voxels = size[0] * size[1];
    const double height =
        height_at(work->stacking, given - 1) * (double)(slice % size[2]) / (double)(size[2] - 1);
    i64 below = 0;
    while (below + 2 < given && height_at(work->stacking, below + 1) <= height)
        below++;
    const double low = height_at(work->stacking, below), high = height_at(work->stacking, below + 1);
    const double share = (height - low) / (high - low);
    const mivox_type type = work->from->type;
    const i64 start = (slice / size[2] * given + below) * voxels;
    for (i64 i = 0; i < voxels; i++) {
        const double a = mv_voxel_load(type, work->from->buffer.host, start + i);
        const double b = mv_voxel_load(type, work->from->buffer.host, start + voxels + i);
        mv_voxel_store(type, work->to->buffer.host, slice * voxels + i, a + (b - a) * share);
    }
    return MIVOX_OK;
}

mivox_status mv_dicom_resample(const mv_reading *reading, const mv_stacking *stacking, mivox_image **image) {
    mivox_geometry geometry = stacking->geometry;
    const i64 given = geometry.size[2];
    const double steps = fmax(round(height_at(stacking, given - 1) / stacking->usual_step), 1);
    if (steps > (double)(MOST_GROWTH * given))
        return mv_fail(MIVOX_ERROR_DATA, "the gaps are too wide to fill: %lld slices would become %.0f",
                       (long long)given, steps + 1);
    geometry.size[2] = (i64)steps + 1;
    geometry.spacing[2] *= (double)(given - 1) / steps;
    resampling work = {stacking, *image, NULL};
    void *voxels;
    MV_TRY(mv_image_allocate((*image)->type, &geometry, &work.to, &voxels));
    const mivox_status status =
        mv_parallel(reading->context, geometry.size[2] * geometry.size[3], interpolate_slice, &work);
    mivox_image_release(*image);
    *image = work.to;
    mv_warn(reading->context, "%s: %lld uneven slices were interpolated into %lld, %.4g mm apart",
            reading->input.path, (long long)given, (long long)geometry.size[2], geometry.spacing[2]);
    return status;
}
