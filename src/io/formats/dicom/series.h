/* From DICOM files to one image. */
#ifndef MV_IO_DICOM_SERIES_H
#define MV_IO_DICOM_SERIES_H

#include <math.h>

#include "core/numbers.h"
#include "io/formats/dicom/dataset.h"

/* A frame, and its file. */
typedef struct mv_slice {
    const mv_dicom *file;
    mv_dicom_frame *frame;
    double height; /* along the normal */
} mv_slice;

typedef struct mv_slice_name {
    char text[160];
} mv_slice_name;

mv_slice_name mv_name_of(const mv_slice *slice);

static inline bool mv_is_placed(const mv_slice *slice) {
    return !isnan(slice->frame->position[0]);
}

static inline i64 mv_frame_number(const mv_slice *slice) {
    return slice->frame - slice->file->frames.items;
}

/* For qsort, of slices. */
int mv_compare_heights(const void *a, const void *b);

typedef struct mv_stacking {
    mv_slice *slices;
    i64 count;
    mivox_geometry geometry;
    mivox_series series;
    bool uneven; /* to be resampled; the geometry spans the first to the last position */
    double usual_step;
} mv_stacking;

/* Refuses slices that differ in size, orientation, spacing or type. */
mivox_status mv_dicom_check_alike(const mv_stacking *stacking);
/* Sorts the slices from `start` to `end` by their keys, and moves those that are no copies to `*kept` on. */
void mv_dicom_drop_copies(mv_slice *slices, i64 start, i64 end, i64 *kept);
/* Orders the slices at each position by volume, or refuses them. Finds the series' kind and its time step. */
mivox_status mv_dicom_sort_volumes(mv_stacking *stacking);
/* Drops duplicates, sorts the slices by position and then by volume, sets their slots and finds the grid. */
mivox_status mv_dicom_stack(const mv_reading *reading, mv_stacking *stacking);
/* Replaces an image of uneven slices by one of even slices, interpolated linearly. */
mivox_status mv_dicom_resample(const mv_reading *reading, const mv_stacking *stacking, mivox_image **image);

/* Gives an image its meaning and properties. */
mivox_status mv_dicom_describe(const mv_stacking *stacking, mivox_image *image);

/* The labels of a segmentation's frames, and of a structure set's contours. */
mivox_status mv_dicom_read_segments(const mv_reading *reading, mv_stacking *frames, mivox_image **image);
mivox_status mv_dicom_read_structures(const mv_dicom *file, mivox_image **image);
bool mv_dicom_has_structures(const mv_dicom *file);

/* Reads the files of one series. It may reorder them. */
mivox_status mv_dicom_read_series(const mv_reading *reading, const mv_dicom **files, i64 count,
                                  mivox_image **image);
mivox_status mv_dicom_fail_without_pixels(const mv_dicom *file);
/* Puts the file's name before a failure's message, unless it is what `reading` names. */
mivox_status mv_dicom_name_file(const mv_reading *reading, const char *path, mivox_status status);

#endif
