/* TIFF and BigTIFF: the parts of the reader, and the writer. */
#ifndef MV_IO_TIFF_H
#define MV_IO_TIFF_H

#include <tiffio.h>

#include "io/voxels/raster.h"

/* libtiff at one page of a file. Each thread needs its own, which must not move. */
typedef struct mv_tiff {
    TIFF *handle;
    const mv_input *input;
    i64 position;
    int offset_size;     /* 4, or 8 in BigTIFF */
    char complaint[200]; /* libtiff's last */

    u32 width, height;
    u16 bits, channels, photometric, sample_format, compression, predictor;
    double resolution[2]; /* 0 if not stated */
} mv_tiff;

/* Opens the page whose directory lies at `offset`, or with 0 the first. Close it in any case. */
mivox_status mv_tiff_open(const mv_input *input, u64 offset, mv_tiff *page);
/* Moves on from a page that is not the last. */
mivox_status mv_tiff_next(mv_tiff *page);
void mv_tiff_close(mv_tiff *page);
/* The failure that libtiff has just reported. */
mivox_status mv_tiff_failure(const mv_tiff *page);
/* The value of a tag that holds one 16-bit number, or `otherwise`. */
u16 mv_tiff_short(const mv_tiff *page, u32 tag, u16 otherwise);

/* How many strips or tiles the page has. */
i64 mv_tiff_chunk_count(const mv_tiff *page);
/* Decodes one of `parts` shares of them into the page's samples, which have their channels interleaved. */
mivox_status mv_tiff_decode(mv_tiff *page, i64 part, i64 parts, int sample_size, u8 *samples);

/* What the first page's description and resolution say about the stack. */
typedef struct mv_tiff_axes {
    bool from_imagej;
    i64 planes;     /* how many there should be, or 0 if nothing says */
    i64 strides[2]; /* in planes, along z and the fourth axis */
    mivox_geometry geometry;
} mv_tiff_axes;

mivox_status mv_tiff_find_axes(const mv_reading *reading, const mv_tiff *first, i64 pages,
                               mv_tiff_axes *axes);
/* The description that mv_tiff_find_axes reads back as this geometry. */
void mv_tiff_describe(const mivox_geometry *geometry, mv_text *text);

mivox_status mv_tiff_write(mv_writing *writing);

#endif
