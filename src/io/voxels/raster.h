/* Voxels as a file stores them, and their conversion into an image. */
#ifndef MV_IO_RASTER_H
#define MV_IO_RASTER_H

#include "io/formats.h"

/* A mivox_type, or one of the types below that only files have. */
typedef int mv_sample;
enum { MV_SAMPLE_I64 = MV_TYPE_COUNT, MV_SAMPLE_U64, MV_SAMPLE_F16 };

int mv_sample_size(mv_sample sample);
/* `kind` is 'u', 'i' or 'f'. Gives -1 if there is no such type. */
mv_sample mv_sample_of(char kind, i64 size);
char mv_sample_kind(mv_sample sample);

#define mv_fail_complex() mv_fail(MIVOX_ERROR_DATA, "the voxels are complex numbers: save their magnitude")

typedef struct mv_raster {
    mv_sample sample;
    bool big_endian;
    mivox_geometry geometry;
    int channels;   /* 0 or 1: grey; 2: grey and alpha; 3: RGB; 4: RGB and alpha */
    i64 strides[5]; /* in samples, along x, y, z, time and channel; all 0 for channel, x, y, z, time */
    double slope, intercept; /* a slope of 0 means no scaling */
    bool is_unplaced;        /* the file states no orientation */
    mv_text notes;           /* from mv_gather_notes */
    void *block;             /* from mv_alloc */
    u8 *samples;             /* within the block, aligned to 64 bytes */
} mv_raster;

/* Checks the geometry, and gives the size of all samples. */
mivox_status mv_raster_bytes(const mv_raster *raster, i64 *bytes);
mivox_status mv_raster_allocate(mv_raster *raster);

/* Each of these two allocates and fills the samples, once it knows that the file can hold them. */
mivox_status mv_raster_load(mivox_context *context, mv_raster *raster, const mv_input *input, i64 offset);
/* A gzip or zlib stream runs from `offset` to the file's end, and has `skip` bytes before the samples. */
mivox_status mv_raster_inflate(mivox_context *context, mv_raster *raster, const mv_input *input, i64 offset,
                               i64 skip);
/* The one of the two that suits a file which may be gzipped as a whole. */
mivox_status mv_raster_read(const mv_reading *reading, mv_raster *raster, i64 offset);

/* Makes the image if `status` is MIVOX_OK, and in any case gives up the raster's block and notes. */
mivox_status mv_raster_finish(const mv_reading *reading, mv_raster *raster, mivox_status status,
                              mivox_image **image);

/* The narrowest type from `preferred` on that holds every whole number from `low` to `high`. */
mivox_type mv_type_for_range(mivox_type preferred, double low, double high);

#endif
