/* From DICOM files to one image. */
#ifndef MV_IO_DICOM_SERIES_H
#define MV_IO_DICOM_SERIES_H

#include "io/formats/dicom/dataset.h"

/* A frame, and its file. */
typedef struct mv_slice {
    const mv_dicom *file;
    mv_dicom_frame *frame;
    double height; /* along the normal */
} mv_slice;

typedef struct mv_stacking {
    mv_slice *slices;
    i64 count;
    mivox_geometry geometry;
    bool uneven; /* to be resampled; the geometry spans the first to the last position */
    double usual_step;
} mv_stacking;

/* Drops duplicates, sorts the slices by position and then by volume, sets their slots and finds the grid. */
mivox_status mv_dicom_stack(const mv_reading *reading, mv_stacking *stacking);
/* Replaces an image of uneven slices by one of even slices, interpolated linearly. */
mivox_status mv_dicom_resample(const mv_reading *reading, const mv_stacking *stacking, mivox_image **image);

/* Keeps, of `*count` files, those of the only series or of the one that the options name. */
mivox_status mv_dicom_choose_series(const mv_reading *reading, const mv_dicom **files, i64 *count);

/* Reads the DICOM images among some files of the folder that `reading` names. With none, `*image` is NULL. */
mivox_status mv_dicom_read_files(const mv_reading *reading, char *const *paths, i64 count,
                                 mivox_image **image);

#endif
