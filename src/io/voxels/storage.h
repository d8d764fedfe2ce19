/* Fetching the voxels that a NRRD or MetaImage header describes. */
#ifndef MV_IO_STORAGE_H
#define MV_IO_STORAGE_H

#include "io/text/text_header.h"
#include "io/voxels/raster.h"

typedef enum mv_encoding {
    MV_ENCODING_RAW,
    MV_ENCODING_DEFLATE,
    MV_ENCODING_TEXT,
    MV_ENCODING_HEX
} mv_encoding;

typedef struct mv_storage {
    mv_encoding encoding;
    i64 skipped_lines;
    i64 skipped_bytes;   /* -1: the voxels end the file */
    i64 packed_bytes;    /* the size of the compressed data, or 0 if the header does not say */
    bool skips_inflated; /* the bytes are skipped after inflating, not before */
    /* NULL for voxels after the header. Else a name, LIST with names on the following lines, or a
     * pattern with its first, last and step such as "slice%03d.raw 1 40 1". */
    const char *files;
} mv_storage;

/* Refuses a file, which a header calls `name`, that is outside the header's folder. */
mivox_status mv_check_inside(const char *header, const char *path, const char *name);
bool mv_is_file_list(const char *files);
/* Allocates and fills the raster. `header` has just read the header's last line. */
mivox_status mv_read_storage(const mv_reading *reading, mv_line_reader *header, const mv_storage *storage,
                             mv_raster *raster);

#endif
