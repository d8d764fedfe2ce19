/* A NIfTI header's intent and timing, as an image's meaning and properties. */
#ifndef MV_IO_NIFTI_MEANING_H
#define MV_IO_NIFTI_MEANING_H

#include "core/image.h"
#include "io/formats/nifti_header.h"

mivox_status mv_nifti_take_meaning(const mv_nifti_header *header, mivox_image *image);
/* Moves the components from the fourth axis of `dim` to the fifth. */
void mv_nifti_set_meaning(const mivox_image *image, mv_nifti_header *header);

/* The intent "displacement vector" is RAS, where an image's vectors are LPS. */
bool mv_nifti_holds_ras_vectors(const mv_nifti_header *header);
/* Turns one into the other, for `count` vectors of floats. */
void mv_mirror_vectors(mivox_type type, void *voxels, i64 count);

#endif
