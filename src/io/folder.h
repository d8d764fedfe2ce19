/* Folders as images: a DICOM series, or a stack of pictures. */
#ifndef MV_IO_FOLDER_H
#define MV_IO_FOLDER_H

#include "io/formats.h"

mivox_status mv_read_folder(mivox_context *context, const char *path, const mv_value *options,
                            mivox_image **image);

/* Stacks the pictures among some files of the folder that `reading` names. With none, `*image` is NULL. */
mivox_status mv_read_stack(const mv_reading *reading, char *const *paths, i64 count, mivox_image **image);

#endif
