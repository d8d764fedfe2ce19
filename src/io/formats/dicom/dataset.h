/* What mivox needs from one DICOM file. Nothing about the patient is ever read. */
#ifndef MV_IO_DICOM_DATASET_H
#define MV_IO_DICOM_DATASET_H

#include "core/list.h"
#include "io/formats.h"
#include "io/voxels/rescale.h"

enum { MV_DICOM_TEXT = 68, MV_DICOM_MOST_DEPTH = 32, MV_DICOM_MOST_FRAMES = 200000, MV_DICOM_INDICES = 8 };

enum { MV_DICOM_SERIES_UID = 0x0020000E }; /* kept too where a list refers to a series */

typedef enum mv_dicom_coding {
    MV_DICOM_NATIVE,
    MV_DICOM_DEFLATED,
    MV_DICOM_RLE,
    MV_DICOM_JPEG,
    MV_DICOM_JPEG2000,
    MV_DICOM_OTHER
} mv_dicom_coding;

/* What tells apart the frames at one position. Where frames say several things, volumes are in this order. */
enum {
    MV_KEY_PART, /* magnitude, phase, real, imaginary */
    MV_KEY_ECHO,
    MV_KEY_ECHO_NUMBER,
    MV_KEY_TEMPORAL,
    MV_KEY_INDEX, /* dimension indices, or nuclear medicine's vectors */
    MV_KEY_CARDIAC_PHASE = MV_KEY_INDEX + MV_DICOM_INDICES,
    MV_KEY_DIFFUSION_ORDER,
    MV_KEY_IMAGE_INDEX,
    /* These say what a frame is, but volumes that differ only in them stay in the order of acquisition. */
    MV_KEY_B_NUMBER,
    MV_KEY_GRADIENT_NUMBER,
    MV_KEY_B_VALUE,
    MV_KEY_GRADIENT_X,
    MV_KEY_GRADIENT_Y,
    MV_KEY_GRADIENT_Z,
    MV_KEY_INVERSION,
    MV_KEY_FLIP_ANGLE,
    MV_KEY_SPIN_LABEL,
    MV_KEY_TYPE,
    /* These only say when it was made. */
    MV_KEY_TRIGGER,
    MV_KEY_ACQUISITION,
    MV_KEY_SECONDS,
    MV_KEY_INSTANCE,
    MV_KEY_COUNT
};

/* What the file does not give is 0, but a position or orientation then starts with NaN. */
typedef struct mv_dicom_frame {
    double position[3], orientation[6];
    double pixel_spacing[2]; /* between rows, then between columns */
    double thickness, slice_spacing;
    double moment[2]; /* YYYYMMDD and HHMMSS */
    double repetition_ms, frame_ms, reference_ms;
    double timer;        /* in seconds, where GE gives a whole series one acquisition time */
    double on_fundus[4]; /* the row and column of a B-scan's start, and of its end */
    double segment;
    double slice_number; /* from 1, in a file that says which slice a frame is of */
    mv_scaling scale;
    double keys[MV_KEY_COUNT];
    i64 slot; /* its slice of the image, or -1 if it is not wanted */
} mv_dicom_frame;

/* Some bytes of the file, or of its inflated data set. */
typedef struct mv_dicom_span {
    i64 offset, size;
} mv_dicom_span;

/* A kept value, or the start of a listed item under its sequence's tag. An item's content follows it, one
 * level deeper. */
typedef struct mv_dicom_entry {
    u32 tag;
    int depth;
    bool big_endian;
    i64 size;
    char *bytes; /* ended by a zero; NULL for an item */
} mv_dicom_entry;

typedef struct mv_dicom {
    const char *path; /* borrowed */
    mv_dicom_coding coding;
    bool big_endian;
    i64 dataset_offset;
    char syntax[MV_DICOM_TEXT], series_uid[MV_DICOM_TEXT], instance_uid[MV_DICOM_TEXT];
    char rescale_type[MV_DICOM_TEXT];
    char modality[MV_DICOM_TEXT], description[MV_DICOM_TEXT], image_type[2 * MV_DICOM_TEXT];
    char photometric[MV_DICOM_TEXT], laterality[MV_DICOM_TEXT], segmentation_type[MV_DICOM_TEXT];
    double series_number, stated_frames, detector_spacing[2], dose_scale;
    double rows, columns, channels, planar, bits_allocated, bits_stored, high_bit, is_signed;
    double palette_shape[3], slide_size[2], mosaic_tiles, grid_tiles, ge_part, full_fraction;
    mv_dicom_span palettes[3], frame_offsets, siemens_header;
    MV_LIST(mv_dicom_entry) entries;
    mv_dicom_frame shared;

    bool has_pixels, float_pixels, pixels_in_words, encapsulated;
    mv_dicom_span pixels;
    MV_LIST(mv_dicom_span) fragments;
    MV_LIST(i64) frame_starts; /* the fragments that start a picture */
    MV_LIST(mv_dicom_frame) frames;
    i64 tiles[2];      /* across and down a mosaic, each of them a frame; else 0 */
    i64 width, height; /* of a frame */
    u16 *palette;      /* red, green and blue for each index, or NULL */
    struct {
        u16 *values; /* NULL without a modality look-up table */
        i64 first, count;
    } table;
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

/* The next entry with that tag in `item`, or with NULL at the top, past `after` if that is given; or NULL. */
const mv_dicom_entry *mv_dicom_next(const mv_dicom *file, const mv_dicom_entry *item,
                                    const mv_dicom_entry *after, u32 tag);
const mv_dicom_entry *mv_dicom_find(const mv_dicom *file, const mv_dicom_entry *item, u32 tag);
/* These take NULL for an absent entry, and then give "", 0 or NaN. */
const char *mv_dicom_text(const mv_dicom_entry *entry);
u16 mv_dicom_short(const mv_dicom_entry *entry, i64 index);
double mv_dicom_double(const mv_dicom_entry *entry);
/* Names a label by an entry's text, in the file's character set. */
mivox_status mv_dicom_name_label(const mv_dicom *file, const mv_dicom_entry *name, i64 value, i32 colour,
                                 mivox_image *image);

/* Gives the bytes with zeros after them, to be freed with free(). */
mivox_status mv_dicom_load(const mv_dicom_source *source, mv_dicom_span span, u8 **bytes);
/* Adds a frame like the shared one, so far from it. */
mivox_status mv_dicom_add_frame(mv_dicom *file, const double direction[3], double distance);
/* Makes a frame of each tile of a Siemens mosaic or a United Imaging grid, and refuses other tiles. */
mivox_status mv_dicom_unfold(const mv_dicom_source *source, mv_dicom *file);

/* Checks the parsed pixel description against the data, and gives every frame its place. */
mivox_status mv_dicom_complete(const mv_dicom_source *source, mv_dicom *file);

/* The type and channel count of decoded frames. */
mivox_type mv_dicom_type(const mv_dicom *file);
int mv_dicom_channels(const mv_dicom *file);
/* Decodes the wanted frames among `count` from `first` on, each into its slot of `slices`. */
mivox_status mv_dicom_decode(const mv_dicom *file, i64 first, i64 count, u8 *slices);
/* Opens a file for mv_dicom_decode_frame, which any thread may call. Close it unless this fails. */
mivox_status mv_dicom_open(const mv_dicom *file, mv_dicom_source *source);
void mv_dicom_close(mv_dicom_source *source);
mivox_status mv_dicom_decode_frame(const mv_dicom_source *source, const mv_dicom *file, i64 frame,
                                   u8 *samples);

#endif
