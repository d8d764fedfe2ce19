#include "io/voxels/rescale.h"

#include <math.h>

#include "core/numbers.h"
#include "core/parallel.h"
#include "io/voxels/raster.h"

enum { RUN = 2048 };

typedef struct rescaling {
    const mivox_image *from;
    mivox_image *to;
    const mv_scaling *scales;
    i64 scale_count, slice_voxels;
    double low[MV_MAX_THREADS], high[MV_MAX_THREADS];
} rescaling;

static mv_scaling scale_of(const rescaling *work, i64 slice) {
    return work->scales[work->scale_count > 1 ? slice : 0];
}

static mivox_status measure_slice(void *shared, int64_t slice, int worker) {
    rescaling *work = shared;
    const mv_scaling scale = scale_of(work, slice);
    const i64 count = work->slice_voxels;
    double ends[2] = {0};
    switch (work->from->type) {
#define X(name, T, lowest, highest)                                                                          \
    case name: {                                                                                             \
        const T *stored = (const T *)work->from->buffer.host + slice * count;                                \
        T low = stored[0], high = low;                                                                       \
        for (i64 i = 0; i < count; i++) {                                                                    \
            low = stored[i] < low ? stored[i] : low;                                                         \
            high = stored[i] > high ? stored[i] : high;                                                      \
        }                                                                                                    \
        ends[0] = low, ends[1] = high;                                                                       \
        break;                                                                                               \
    }
        MV_INTEGER_TYPES(X)
#undef X
    default:
        break;
    }
    for (int i = 0; i < 2; i++) {
        work->low[worker] = fmin(work->low[worker], ends[i] * scale.slope + scale.intercept);
        work->high[worker] = fmax(work->high[worker], ends[i] * scale.slope + scale.intercept);
    }
    return MIVOX_OK;
}

/* The two images may share their voxels, so a run is read whole before it is written. */
static void rescale_run(const rescaling *work, mv_scaling scale, i64 start, i64 count) {
    double values[RUN];
    switch (work->from->type) {
#define X(name, T, lowest, highest)                                                                          \
    case name:                                                                                               \
        for (i64 i = 0; i < count; i++)                                                                      \
            values[i] = ((const T *)work->from->buffer.host)[start + i] * scale.slope + scale.intercept;     \
        break;
        MV_ALL_TYPES(X)
#undef X
    default:
        return;
    }
    switch (work->to->type) {
#define X(name, T, lowest, highest)                                                                          \
    case name:                                                                                               \
        for (i64 i = 0; i < count; i++)                                                                      \
            ((T *)work->to->buffer.host)[start + i] = (T)values[i];                                          \
        break;
        MV_ALL_TYPES(X)
#undef X
    }
}

static mivox_status rescale_slice(void *shared, int64_t slice, int worker) {
    (void)worker;
    const rescaling *work = shared;
    const mv_scaling scale = scale_of(work, slice);
    const i64 count = work->slice_voxels;
    const bool shift_only =
        scale.slope == 1 && mivox_type_size(work->to->type) == 2 && mivox_type_size(work->from->type) == 2;
    if (shift_only) { /* most CT; the result is known to fit, so wrapping sums are exact */
        u16 *voxels = (u16 *)work->to->buffer.host + slice * count;
        const u16 shift = (u16)(i64)scale.intercept;
        for (i64 i = 0; i < count; i++)
            voxels[i] = (u16)(voxels[i] + shift);
        return MIVOX_OK;
    }
    for (i64 done = 0; done < count; done += RUN)
        rescale_run(work, scale, slice * count + done, mv_min(RUN, count - done));
    return MIVOX_OK;
}

mivox_status mv_rescale(const mivox_context *context, mivox_image **image, const mv_scaling *scales,
                        i64 count) {
    const mivox_type stored = (*image)->type;
    const i64 *size = (*image)->geometry.size, slices = size[2] * size[3];
    bool identity = true, whole = !mv_type_is_float(stored);
    for (i64 i = 0; i < count; i++) {
        identity &= scales[i].slope == 1 && scales[i].intercept == 0;
        whole &=
            scales[i].slope == floor(scales[i].slope) && scales[i].intercept == floor(scales[i].intercept);
    }
    if (identity)
        return MIVOX_OK;
    rescaling work = {
        .from = *image, .scales = scales, .scale_count = count, .slice_voxels = size[0] * size[1]};
    mivox_type type = stored == MIVOX_F32 || mivox_type_size(stored) < 4 ? MIVOX_F32 : MIVOX_F64;
    if (whole) {
        MV_TRY(mv_parallel(context, slices, measure_slice, &work));
        for (int i = 1; i < context->threads; i++) {
            work.low[0] = fmin(work.low[0], work.low[i]);
            work.high[0] = fmax(work.high[0], work.high[i]);
        }
        type = mv_type_for_range(stored, work.low[0], work.high[0]);
    }
    mivox_image relabelled = {.type = type, .buffer.host = (*image)->buffer.host};
    if (mivox_type_size(type) == mivox_type_size(stored)) {
        work.to = &relabelled;
        MV_TRY(mv_parallel(context, slices, rescale_slice, &work));
        (*image)->type = type;
        return MIVOX_OK;
    }
    void *voxels;
    MV_TRY(mv_image_allocate(type, &(*image)->geometry, &work.to, &voxels));
    const mivox_status status = mv_parallel(context, slices, rescale_slice, &work);
    mivox_image_release(*image);
    *image = work.to;
    return status;
}
