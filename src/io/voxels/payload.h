/* Writing an image's voxels, as they are or compressed on all threads. */
#ifndef MV_IO_PAYLOAD_H
#define MV_IO_PAYLOAD_H

#include "io/formats.h"

typedef enum mv_wrapper { MV_PLAIN, MV_GZIP, MV_ZLIB } mv_wrapper;

/* Writes `header` and then the voxels, both inside one stream of the given kind.
 * `written`, if not NULL, receives the stream's size. */
mivox_status mv_write_payload(const mv_writing *writing, mv_output *output, mv_wrapper wrapper,
                              const void *header, size_t header_size, i64 *written);

/* These put a copy in place of the voxels: as they are, or with the fourth axis running fastest. */
mivox_status mv_copy_voxels(mv_writing *writing);
mivox_status mv_interleave_voxels(mv_writing *writing);
/* The axes that a header needs for the grid: 2, 3 or 4; without the fourth if that is `interleaved`. */
int mv_written_axes(const mivox_geometry *geometry, bool interleaved);

/* Warns that the format, named as `what`, drops the spacing or the position if the image has them. */
void mv_warn_of_lost_geometry(const mv_writing *writing, const char *what, bool keeps_spacing);

#endif
