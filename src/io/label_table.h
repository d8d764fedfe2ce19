/* Tables of labels: CSV, FreeSurfer's and 3D Slicer's colour tables, and ITK-SNAP's label descriptions. */
#ifndef MV_IO_LABEL_TABLE_H
#define MV_IO_LABEL_TABLE_H

#include "core/image.h"

/* Gives an image with a row for each of the table's: a label, and what it becomes. Its own labels are the
 * names and colours of the second column. */
mivox_status mv_read_label_table(const char *path, mivox_image **table);

#endif
