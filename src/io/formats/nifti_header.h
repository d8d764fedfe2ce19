/* The fields of a NIfTI-1, NIfTI-2 or Analyze header, whatever their width and byte order. */
#ifndef MV_IO_NIFTI_HEADER_H
#define MV_IO_NIFTI_HEADER_H

#include "core/types.h"

enum { MV_NIFTI1_SIZE = 348, MV_NIFTI2_SIZE = 540 };

/* Every number is held as a double, which is exact for every size that mivox accepts. */
typedef struct mv_nifti_header {
    int version; /* 0 for Analyze */
    bool big_endian, detached;
    double datatype, bitpix, dim[8], pixdim[8], vox_offset, scl_slope, scl_inter, xyzt_units, intent_code;
    double intent_p[3], dim_info, slice_code, slice_start, slice_end, slice_duration, toffset;
    double qform_code, sform_code, quatern[3], qoffset[3], srow[12];
    char descrip[80];
} mv_nifti_header;

/* False if the `count` bytes do not start with such a header. */
bool mv_nifti_decode(const u8 *bytes, int count, mv_nifti_header *header);
/* Fills zeroed bytes, little-endian. Gives the header's size. */
int mv_nifti_encode(const mv_nifti_header *header, u8 bytes[static MV_NIFTI2_SIZE]);

#endif
