#include "core/lattice.h"

#include <math.h>
#include <string.h>

#include "core/contours.h"
#include "core/numbers.h"
#include "core/parallel.h"

/* In voxels. A DICOM segmentation repeats its scan's positions, which may be rounded. */
#define MOST_OFFSET 1e-3
#define MOST_SEGMENT_OFFSET 0.15

/* Index i along the image's axis n is index start[n] + i * step[n] along the grid's axis to[n]. */
typedef struct placing {
    const mivox_image *image;
    const u8 *from;
    const mivox_geometry *grid;
    u8 *voxels;
    int to[3];
    double start[3], step[3];
    i64 first[3], end[3]; /* the part of the image that is in the grid */
} placing;

static bool is_blank(const placing *work, i64 slice) {
    const i64 *size = work->image->geometry.size;
    const size_t bytes = work->image->buffer.bytes / (size_t)(size[2] * size[3]);
    for (i64 volume = 0; volume < size[3]; volume++) {
        const u8 *voxels = work->from + (size_t)(volume * size[2] + slice) * bytes;
        if (*voxels || memcmp(voxels, voxels + 1, bytes - 1) != 0)
            return false;
    }
    return true;
}

/* The longer axes choose first, as one that is a voxel long may point anywhere. */
static void pair_axes(placing *work, const mv_affine *across) {
    bool taken[3] = {false};
    for (int is_short = 0; is_short < 2; is_short++)
        for (int axis = 0; axis < 3; axis++) {
            if ((work->image->geometry.size[axis] == 1) != is_short)
                continue;
            int best = -1;
            for (int row = 0; row < 3; row++)
                if (!taken[row] && (best < 0 || fabs(across->m[row][axis]) > fabs(across->m[best][axis])))
                    best = row;
            taken[work->to[axis] = best] = true;
            work->start[axis] = round(across->m[best][3]);
            work->step[axis] = across->m[best][axis] < 0 ? -1 : 1;
        }
}

static i64 index_in_grid(const placing *work, int axis, i64 index) {
    return llround(work->start[axis] + (double)index * work->step[axis]);
}

/* How far the corners of a slice are from the voxels that they are taken for. */
static double offset_of(const placing *work, const mv_affine *across, i64 slice) {
    const i64 *size = work->image->geometry.size;
    double worst = 0;
    for (int corner = 0; corner < 4; corner++) {
        const i64 index[3] = {corner & 1 ? size[0] - 1 : 0, corner & 2 ? size[1] - 1 : 0, slice};
        double there[3];
        mv_affine_apply(across, (double[]){(double)index[0], (double)index[1], (double)slice}, there);
        for (int axis = 0; axis < 3; axis++)
            worst = fmax(worst, fabs(there[work->to[axis]] - (double)index_in_grid(work, axis, index[axis])));
    }
    return worst;
}

static mivox_status find_place(placing *work) {
    const mivox_geometry *own = &work->image->geometry;
    const mv_affine to_patient = mv_geometry_affine(own);
    mv_affine into_grid = mv_geometry_affine(work->grid);
    mv_affine_invert(&into_grid, &into_grid);
    const mv_affine across = mv_affine_then(&to_patient, &into_grid);
    pair_axes(work, &across);
    /* Frames that do not say how far apart the scan's slices are go each to its own slice. */
    const bool is_loose = mivox_image_property(work->image, "slice-step");
    if (is_loose)
        work->step[2] = across.m[work->to[2]][2];
    for (int axis = 0; axis < 3; axis++)
        if (!(fabs(work->start[axis]) + fabs(work->step[axis]) * (double)own->size[axis] < 1e15))
            return mv_fail(MIVOX_ERROR_DATA, "it lies wholly outside the image: compare their origins");
    double worst = 0;
    for (i64 slice = 0; slice < own->size[2]; slice++)
        if (is_loose ? !is_blank(work, slice) : slice == 0 || slice == own->size[2] - 1)
            worst = fmax(worst, offset_of(work, &across, slice));
    const char *modality = mivox_image_property(work->image, "modality");
    if (worst > (modality && strcmp(modality, "SEG") == 0 ? MOST_SEGMENT_OFFSET : MOST_OFFSET))
        return mv_fail(MIVOX_ERROR_DATA, "the grids lie up to %.3g voxels apart in the patient", worst);
    for (int axis = 0; axis < 3; axis++) {
        work->first[axis] = own->size[axis];
        for (i64 i = 0; i < own->size[axis]; i++)
            if ((u64)index_in_grid(work, axis, i) < (u64)work->grid->size[work->to[axis]]) {
                work->first[axis] = mv_min(work->first[axis], i);
                work->end[axis] = i + 1;
            }
        if (!work->end[axis])
            return mv_fail(MIVOX_ERROR_DATA, "it lies wholly outside the image: compare their origins");
    }
    return MIVOX_OK;
}

static mivox_status copy_slice(void *shared, int64_t item, int worker) {
    (void)worker;
    const placing *work = shared;
    const i64 *size = work->image->geometry.size, *whole = work->grid->size;
    const i64 strides[3] = {1, whole[0], whole[0] * whole[1]},
              bytes = (i64)mivox_type_size(work->image->type);
    const i64 slice = work->first[2] + item, step = (i64)work->step[0] * strides[work->to[0]],
              count = work->end[0] - work->first[0];
    if (fabs(work->step[2]) < 1 && is_blank(work, slice)) /* it may share a slice of the grid with a frame */
        return MIVOX_OK;
    for (i64 volume = 0; volume < size[3]; volume++)
        for (i64 y = work->first[1]; y < work->end[1]; y++) {
            const u8 *from =
                work->from + (((volume * size[2] + slice) * size[1] + y) * size[0] + work->first[0]) * bytes;
            u8 *to = work->voxels + (volume * mv_volume_voxels(work->grid) +
                                     index_in_grid(work, 2, slice) * strides[work->to[2]] +
                                     index_in_grid(work, 1, y) * strides[work->to[1]] +
                                     index_in_grid(work, 0, work->first[0]) * strides[work->to[0]]) *
                                        bytes;
#define COPY_ROW(T)                                                                                          \
    for (i64 x = 0; bytes == sizeof(T) && x < count; x++)                                                    \
        ((T *)to)[x * step] = ((const T *)from)[x];
            COPY_ROW(u8)
            COPY_ROW(u16)
            COPY_ROW(u32)
            COPY_ROW(u64)
        }
    return MIVOX_OK;
}

static mivox_status place(const mivox_context *context, mivox_image *image, const mivox_geometry *grid,
                          mivox_image **placed) {
    mivox_geometry geometry = *grid;
    geometry.size[3] = 1;
    geometry.dimensions = (int32_t)mv_min(grid->dimensions, 3);
    if (mv_has_contours(image))
        return mv_draw_contours(context, image, &geometry, placed);
    const mivox_status mismatch = mv_geometry_match(grid, &image->geometry);
    if (!mismatch)
        *placed = mivox_image_retain(image);
    if (!mismatch || !grid->spacing_known || !image->geometry.spacing_known)
        return mismatch;
    const double *origin = image->geometry.origin;
    if (image->meaning.space == MIVOX_SPACE_UNKNOWN && !origin[0] && !origin[1] &&
        !origin[2]) /* a mere default */
        return mismatch;
    placing work = {.image = image, .grid = grid};
    MV_TRY(mivox_image_voxels(image, (const void **)&work.from));
    MV_TRY(find_place(&work));
    geometry.size[3] = image->geometry.size[3];
    geometry.spacing[3] = image->geometry.spacing[3];
    if (geometry.size[3] > 1)
        geometry.dimensions = 4;
    MV_TRY(mivox_image_create(image->type, &geometry, placed));
    MV_TRY(mivox_image_edit_voxels(*placed, (void **)&work.voxels));
    MV_TRY(mv_parallel(context, work.end[2] - work.first[2], copy_slice, &work));
    return mivox_image_inherit(*placed, image, true);
}

mivox_status mv_image_on_grid(const mivox_context *context, mivox_image *image, const mivox_geometry *grid,
                              mivox_image **placed) {
    *placed = NULL;
    const mivox_status status = place(context, image, grid, placed);
    if (status) {
        mivox_image_release(*placed);
        *placed = NULL;
    }
    return status;
}
