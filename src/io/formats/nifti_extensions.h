/* The extensions between a NIfTI header and the voxels: names of labels in Connectome Workbench's XML, which
 * TotalSegmentator writes too, and mivox's notes in a comment. All others are dropped. */
#ifndef MV_IO_NIFTI_EXTENSIONS_H
#define MV_IO_NIFTI_EXTENSIONS_H

#include "io/formats.h"
#include "io/formats/nifti_header.h"

/* From the file that holds the header. Adds to `notes`, and gives the labels' XML, if there is any. */
mivox_status mv_read_nifti_extensions(const mv_reading *reading, const mv_nifti_header *header,
                                      mv_text *notes, mv_text *label_table);
mivox_status mv_take_label_table(const mv_text *label_table, mivox_image *image);
/* `has` is as for mv_write_notes. Each extension takes a multiple of 16 bytes. */
void mv_write_nifti_extensions(const mivox_image *image, unsigned has, mv_text *bytes);

#endif
