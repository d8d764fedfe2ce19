/* TIFF and BigTIFF: the parts of the reader, and the writer. */
#ifndef MV_IO_TIFF_H
#define MV_IO_TIFF_H

#include <tiffio.h>

#include "core/list.h"
#include "io/text/xml.h"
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

typedef MV_LIST(u64) mv_tiff_pages; /* the offsets of their directories */
/* Thumbnails and masks are left out, unless the file has nothing else or `all` are wanted. */
mivox_status mv_tiff_list_pages(const mv_input *input, bool all, mv_tiff_pages *pages);
/* "" if the page has none. */
const char *mv_tiff_description(const mv_tiff *page);

typedef struct mv_tiff_plane {
    const char *path; /* NULL for the file that is being read */
    u64 offset;
} mv_tiff_plane;

/* The image that an OME description is read for. Start from {0}, and discard it in any case. */
typedef struct mv_ome {
    mv_xml xml;
    const mv_xml_element *pixels; /* NULL if the description is not OME's */
    char *uuid;                   /* of the file that is being read */
    MV_LIST(char *) paths;        /* of the set's other files */
    i64 other_bytes;
    i64 samples;           /* of a pixel */
    mv_tiff_plane *planes; /* in the image's DimensionOrder; NULL if it has no TiffData */
} mv_ome;

mivox_status mv_ome_parse(const mv_reading *reading, const mv_tiff *first, mv_ome *ome);
/* Finds each plane's file and page. */
mivox_status mv_ome_place_planes(const mv_reading *reading, mv_ome *ome);
/* Of planes along the axis Z, C or T. */
i64 mv_ome_count(const mv_ome *ome, char axis);
void mv_ome_discard(mv_ome *ome);

/* What the first page's description and resolution say about the stack. */
typedef struct mv_tiff_axes {
    bool from_imagej, has_channels;
    i64 planes;     /* how many there should be, or 0 if nothing says */
    i64 strides[2]; /* in planes, along z and the fourth axis */
    mivox_geometry geometry;
} mv_tiff_axes;

mivox_status mv_tiff_find_axes(const mv_tiff *first, i64 pages, const mv_ome *ome, mv_tiff_axes *axes);
/* Applies the calibration of an ImageJ description. `*image` may be replaced. */
mivox_status mv_imagej_calibrate(const mivox_context *context, const char *description, mivox_image **image);

enum { MV_IMAGEJ_VALUE_SIZE = 512 };
/* Copies what follows `key`= in ImageJ's lines. "" if absent. */
const char *mv_imagej_value(const char *text, const char *key, char value[static MV_IMAGEJ_VALUE_SIZE]);
#define MV_IMAGEJ_VALUE(text, key) mv_imagej_value(text, key, (char[MV_IMAGEJ_VALUE_SIZE]){0})

/* The description that mv_tiff_find_axes reads back as this geometry. */
void mv_tiff_describe(const mivox_geometry *geometry, mv_text *text);

mivox_status mv_tiff_write(mv_writing *writing);

#endif
