/* The series among a folder's DICOM files. */
#ifndef MV_IO_DICOM_STUDY_H
#define MV_IO_DICOM_STUDY_H

#include "io/formats/dicom/dataset.h"

typedef struct mv_series {
    const mv_dicom **files; /* the sound ones, or else a damaged one that stands for the series */
    i64 count, frames;
    const struct mv_study_file *damaged; /* one that is or may be of this series, or NULL */
    char key[40];                        /* for --series: the number, or 3.1 and 3.2 where several share it */
} mv_series;

typedef struct mv_study_file {
    mv_dicom file;
    mivox_status status;
    char *message;
} mv_study_file;

typedef struct mv_study {
    const mv_reading *reading;
    char *const *paths;
    i64 count;
    mv_study_file *files;
    const mv_dicom **sorted;
    MV_LIST(mv_series) series; /* by number */
} mv_study;

/* Parses some files of the folder that `reading` names. Discard the study in any case. */
mivox_status mv_study_open(const mv_reading *reading, char *const *paths, i64 count, mv_study *study);
void mv_study_discard(mv_study *study);
/* By its key or UID. The failure lists those that there are. */
mivox_status mv_study_find(const mv_study *study, const char *wanted, const mv_series **series);
mivox_status mv_study_read(const mv_study *study, const mv_series *series, mivox_image **image);

/* Reads the only series, or the one that the options name. With none, `*image` is NULL. */
mivox_status mv_dicom_read_files(const mv_reading *reading, char *const *paths, i64 count,
                                 mivox_image **image);

#endif
