/* Folders as images: a DICOM series, or a stack of pictures. */
#ifndef MV_IO_FOLDER_H
#define MV_IO_FOLDER_H

#include "core/list.h"
#include "io/formats.h"

typedef MV_LIST(char *) mv_path_list;

/* The files in which DICOM is looked for, as people would order them. Discard the list in any case. */
mivox_status mv_list_tree(const mivox_context *context, const char *folder, mv_path_list *paths);
void mv_path_list_discard(mv_path_list *paths);

mivox_status mv_read_folder(mivox_context *context, const char *path, const mv_value *options,
                            mivox_image **image);

/* Notes as sources the files that mv_read_folder could use. It opens them, but parses none. */
mivox_status mv_survey_folder(mivox_context *context, const char *path, const mv_value *options);

/* NULL unless the file is a picture. A damaged one counts by its name, so that it is refused and not skipped.
 */
const mv_file_format *mv_picture_format(const mv_reading *file);
/* Stacks the pictures among some files of the folder that `reading` names. With none, `*image` is NULL. */
mivox_status mv_read_stack(const mv_reading *reading, char *const *paths, i64 count, mivox_image **image);

#endif
