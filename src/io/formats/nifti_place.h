/* Where a NIfTI header puts its grid: the sform, the qform and their codes. */
#ifndef MV_IO_NIFTI_PLACE_H
#define MV_IO_NIFTI_PLACE_H

#include "io/formats.h"
#include "io/formats/nifti_header.h"

/* `trusts_sform` takes it although its code is 0, as mivox writes a grid of unknown orientation. */
mivox_status mv_nifti_take_place(const mv_reading *reading, const mv_nifti_header *header, bool trusts_sform,
                                 mivox_geometry *geometry);
/* Sets the space, and the property second-form if the qform is not simply the sform again. */
mivox_status mv_nifti_take_forms(const mv_nifti_header *header, mivox_image *image);
/* Sets both forms, their codes and the widths of the voxels. */
void mv_nifti_set_place(const mv_writing *writing, mv_nifti_header *header);

#endif
