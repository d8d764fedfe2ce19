/* What mivox needs from one DICOM file. Nothing about the patient is ever read. */
#ifndef MV_IO_DICOM_DATASET_H
#define MV_IO_DICOM_DATASET_H

#include "core/list.h"
#include "io/formats.h"
#include "io/voxels/rescale.h"

enum { MV_DICOM_TEXT = 68, MV_DICOM_MOST_DEPTH = 32, MV_DICOM_MOST_FRAMES = 200000 };

typedef enum mv_dicom_coding {
    MV_DICOM_NATIVE,
    MV_DICOM_DEFLATED,
    MV_DICOM_RLE,
    MV_DICOM_JPEG,
    MV_DICOM_JPEG2000,
    MV_DICOM_OTHER
} mv_dicom_coding;

/* What orders the frames at one position, weightiest first. */
enum {
    MV_ORDER_PART, /* magnitude, phase, real, imaginary */
    MV_ORDER_SEGMENT,
    MV_ORDER_ECHO,
    MV_ORDER_TEMPORAL,
    MV_ORDER_TRIGGER,
    MV_ORDER_ACQUISITION,
    MV_ORDER_DATE,
    MV_ORDER_TIME,
    MV_ORDER_INSTANCE,
    MV_ORDER_COUNT
};

/* What the file does not give is 0, but a position or orientation then starts with NaN. */
typedef struct mv_dicom_frame {
    double position[3], orientation[6];
    double pixel_spacing[2]; /* between rows, then between columns */
    double thickness, slice_spacing, repetition_ms;
    mv_scaling scale;
    double order[MV_ORDER_COUNT];
    i64 slot; /* its slice of the image, or -1 if it is not wanted */
} mv_dicom_frame;

/* Some bytes of the file, or of its inflated data set. */
typedef struct mv_dicom_span {
    i64 offset, size;
} mv_dicom_span;

typedef struct mv_dicom {
    const char *path; /* borrowed */
    mv_dicom_coding coding;
    bool big_endian;
    i64 dataset_offset;
    char syntax[MV_DICOM_TEXT], series_uid[MV_DICOM_TEXT], instance_uid[MV_DICOM_TEXT];
    char modality[MV_DICOM_TEXT], description[MV_DICOM_TEXT], image_type[2 * MV_DICOM_TEXT];
    char photometric[MV_DICOM_TEXT], laterality[MV_DICOM_TEXT];
    double series_number, stated_frames, detector_spacing[2], dose_scale;
    double rows, columns, channels, planar, bits_allocated, bits_stored, high_bit, is_signed;
    double palette_shape[3];
    mv_dicom_span palettes[3], frame_offsets, siemens_header, modality_table;
    mv_dicom_frame shared;

    bool has_pixels, float_pixels, pixels_in_words, encapsulated;
    mv_dicom_span pixels;
    MV_LIST(mv_dicom_span) fragments;
    MV_LIST(i64) frame_starts; /* the fragments that start a picture */
    MV_LIST(mv_dicom_frame) frames;
    i64 mosaic_side;   /* tiles a side of a Siemens mosaic, each of them a frame; else 0 */
    i64 width, height; /* of a frame */
    u16 *palette;      /* red, green and blue for each index, or NULL */
} mv_dicom;

bool mv_dicom_recognise(const mv_reading *reading);
/* Reads all but the pixels. Discard `file` afterwards, even after a failure. */
mivox_status mv_dicom_parse(const mv_reading *reading, mv_dicom *file);
void mv_dicom_discard(mv_dicom *file);

/* A data set in a file, or inflated in memory. */
typedef struct mv_dicom_source {
    mv_input input; /* when inflated, only its size counts */
    const u8 *inflated;
} mv_dicom_source;

mivox_status mv_dicom_fetch(const mv_dicom_source *source, i64 offset, void *bytes, i64 count);
/* Parses the numbers of a DS or IS value, and gives how many there are, up to `most`. */
int mv_dicom_numbers(const char *text, double *numbers, int most);

/* Checks the parsed pixel description against the data, and gives every frame its place. */
mivox_status mv_dicom_complete(const mv_dicom_source *source, mv_dicom *file);

/* The type and channel count of decoded frames. */
mivox_type mv_dicom_type(const mv_dicom *file);
int mv_dicom_channels(const mv_dicom *file);
/* Decodes the wanted frames among `count` from `first` on, each into its slot of `slices`. */
mivox_status mv_dicom_decode(const mv_dicom *file, i64 first, i64 count, u8 *slices);

#endif
