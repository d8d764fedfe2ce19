/* TIFF and BigTIFF: the parts of the reader, and the writer. */
#ifndef MV_IO_TIFF_H
#define MV_IO_TIFF_H

#include "io/voxels/array.h"

/* The tags that mivox reads or writes, by ascending number. */
// clang-format off
#define MV_TIFF_TAGS(X) \
    X(SUBFILE_TYPE, 254) X(WIDTH, 256) X(HEIGHT, 257) X(BITS, 258) \
    X(COMPRESSION, 259) X(PHOTOMETRIC, 262) X(FILL_ORDER, 266) X(DESCRIPTION, 270) \
    X(STRIP_OFFSETS, 273) X(ORIENTATION, 274) X(CHANNELS, 277) X(STRIP_ROWS, 278) \
    X(STRIP_SIZES, 279) X(X_RESOLUTION, 282) X(Y_RESOLUTION, 283) X(PLANAR, 284) \
    X(RESOLUTION_UNIT, 296) X(PREDICTOR, 317) X(COLOUR_MAP, 320) X(TILE_WIDTH, 322) \
    X(TILE_HEIGHT, 323) X(TILE_OFFSETS, 324) X(TILE_SIZES, 325) X(EXTRA_CHANNELS, 338) \
    X(SAMPLE_FORMAT, 339) X(JPEG_TABLES, 347)
// clang-format on

#define X(name, number) MV_TIFF_##name,
typedef enum mv_tiff_tag { MV_TIFF_TAGS(X) MV_TIFF_TAG_COUNT } mv_tiff_tag;
#undef X
extern const u16 mv_tiff_tag_numbers[MV_TIFF_TAG_COUNT];

enum { MV_TIFF_ASCII = 2, MV_TIFF_SHORT = 3, MV_TIFF_LONG = 4, MV_TIFF_RATIONAL = 5, MV_TIFF_LONG8 = 16 };
enum { MV_TIFF_UNCOMPRESSED = 1, MV_TIFF_DEFLATE = 8 };
enum { MV_TIFF_GREY = 1, MV_TIFF_RGB = 2, MV_TIFF_PALETTE = 3, MV_TIFF_YCBCR = 6 };

typedef struct mv_tiff {
    const mv_input *input;
    bool big_endian;
    int offset_size; /* 4, or 8 in BigTIFF */
} mv_tiff;

/* A tag's values lie at `offset` in the file. The count is 0 where the tag is absent. */
typedef struct mv_tiff_field {
    i64 count, offset;
    int type, size;
    double first;
} mv_tiff_field;

typedef struct mv_tiff_page {
    mv_tiff_field fields[MV_TIFF_TAG_COUNT];
    i64 next; /* the offset of the next page, or 0 */
    i64 width, height;
    int bits, channels, photometric, sample_format;
} mv_tiff_page;

mivox_status mv_tiff_read_page(const mv_tiff *file, i64 offset, mv_tiff_page *page);
/* A tag's first value as a whole number, or `otherwise`. */
i64 mv_tiff_integer(const mv_tiff_page *page, mv_tiff_tag tag, i64 otherwise);
mivox_status mv_tiff_value(const mv_tiff *file, const mv_tiff_field *field, i64 index, i64 *value);

/* Decodes a page into samples of `sample_size` bytes, with their channels interleaved. */
mivox_status mv_tiff_decode(const mivox_context *context, const mv_tiff *file, const mv_tiff_page *page,
                            int sample_size, u8 *samples);

/* What the first page's description and resolution say about the stack. */
typedef struct mv_tiff_axes {
    bool from_imagej;
    i64 planes;     /* how many there should be, or 0 if nothing says */
    i64 strides[2]; /* in planes, along z and the fourth axis */
    mivox_geometry geometry;
} mv_tiff_axes;

mivox_status mv_tiff_find_axes(const mv_reading *reading, const mv_tiff_page *first, i64 pages,
                               mv_tiff_axes *axes);
/* The description that mv_tiff_find_axes reads back as this geometry. */
void mv_tiff_describe(const mivox_geometry *geometry, mv_text *text);

mivox_status mv_tiff_write(mv_writing *writing);

#endif
