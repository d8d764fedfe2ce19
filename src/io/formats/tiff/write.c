/* Writing a TIFF stack: all the planes in a row, as ImageJ expects, and then their directories.
 * libtiff would put a directory between each two planes. */
#include <math.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/formats/tiff/tiff.h"
#include "io/text/text_header.h"
#include "io/voxels/notes.h"

enum { HEADER_ROOM = 16, MOST_DIRECTORY_BYTES = 320 };

typedef struct layout {
    mv_writing *writing;
    int offset_size;
    mv_text description;
    i64 planes, *ends; /* of each plane in the file */
    i64 resolution_offset, description_offset;
} layout;

static void add_number(mv_text *bytes, u64 value, int size) {
    mv_text_append(bytes, (const char *)&value, (size_t)size);
}

static void add_tag(const layout *file, mv_text *bytes, int tag, int type, i64 count, i64 value) {
    add_number(bytes, (u64)tag, 2);
    add_number(bytes, (u64)type, 2);
    add_number(bytes, (u64)count, file->offset_size);
    add_number(bytes, (u64)value, file->offset_size);
}

/* Pixels a centimetre, as a numerator and above it a denominator. */
static u64 resolution_of(const layout *file, int axis) {
    const mivox_geometry *geometry = file->writing->geometry;
    const double value =
        mv_geometry_is_stated(geometry) ? fmin(fmax(10 / geometry->spacing[axis], 1e-9), 2e9) : 1;
    const double denominator = floor(2e9 / fmax(value, 1));
    return (u64)round(value * denominator) | (u64)denominator << 32;
}

/* Appends to `bytes`, which will lie at `base` in the file. */
static void add_directory(const layout *file, i64 plane, i64 base, mv_text *bytes) {
    const mv_writing *writing = file->writing;
    const bool wide = file->offset_size == 8;
    const i64 start = plane ? file->ends[plane - 1] : HEADER_ROOM;
    const int offset_type = wide ? TIFF_LONG8 : TIFF_LONG;
    const char kind = mv_sample_kind((mv_sample)writing->type);
    add_number(bytes, plane ? 13 : 14, wide ? 8 : 2);
    add_tag(file, bytes, TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, writing->geometry->size[0]);
    add_tag(file, bytes, TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, writing->geometry->size[1]);
    add_tag(file, bytes, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 1, 8 * (i64)mivox_type_size(writing->type));
    add_tag(file, bytes, TIFFTAG_COMPRESSION, TIFF_SHORT, 1,
            writing->compression > 0 ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE);
    add_tag(file, bytes, TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1, PHOTOMETRIC_MINISBLACK);
    if (plane == 0)
        add_tag(file, bytes, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, (i64)file->description.length + 1,
                file->description_offset);
    add_tag(file, bytes, TIFFTAG_STRIPOFFSETS, offset_type, 1, start);
    add_tag(file, bytes, TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, 1);
    add_tag(file, bytes, TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, writing->geometry->size[1]);
    add_tag(file, bytes, TIFFTAG_STRIPBYTECOUNTS, offset_type, 1, file->ends[plane] - start);
    for (int axis = 0; axis < 2; axis++)
        add_tag(file, bytes, TIFFTAG_XRESOLUTION + axis, TIFF_RATIONAL, 1,
                wide ? (i64)resolution_of(file, axis) : file->resolution_offset + 8 * axis);
    add_tag(file, bytes, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, 1,
            mv_geometry_is_stated(writing->geometry) ? 3 : 1);
    add_tag(file, bytes, TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, 1, kind == 'u' ? 1 : kind == 'i' ? 2 : 3);
    const i64 next = base + (i64)bytes->length + file->offset_size;
    add_number(bytes, plane + 1 < file->planes ? (u64)next : 0, file->offset_size);
}

static mivox_status write_planes(layout *file) {
    mv_writing *writing = file->writing, plane = *writing;
    plane.bytes /= file->planes;
    MV_TRY(mv_output_write(&writing->output, (u8[HEADER_ROOM]){0}, HEADER_ROOM));
    /* A plane's progress is not the file's. */
    MV_TRY(mv_context_create_child(writing->context, &plane.context));
    mivox_status status = MIVOX_OK;
    for (i64 i = 0, end = HEADER_ROOM; !status && i < file->planes; i++, plane.voxels += plane.bytes) {
        i64 size = 0;
        status = mv_write_payload(&plane, &writing->output, writing->compression > 0 ? MV_ZLIB : MV_PLAIN,
                                  NULL, 0, &size);
        file->ends[i] = end += size;
        if (!status)
            status = mv_progress(writing->context, "writing", (double)i / (double)file->planes);
    }
    mivox_context_destroy(plane.context);
    return status;
}

static mivox_status write_directories(layout *file) {
    const i64 base = file->ends[file->planes - 1];
    const i64 most = base + (i64)file->description.length + (file->planes + 1) * MOST_DIRECTORY_BYTES;
    file->offset_size = most > UINT32_MAX ? 8 : 4;
    mv_text bytes = {0};
    add_number(&bytes, 0, (int)(base % 2)); /* offsets must be even */
    file->resolution_offset = base + (i64)bytes.length;
    add_number(&bytes, resolution_of(file, 0), 8);
    add_number(&bytes, resolution_of(file, 1), 8);
    file->description_offset = base + (i64)bytes.length;
    mv_text_append(&bytes, file->description.data, file->description.length);
    add_number(&bytes, 0, 2 - (int)(file->description.length % 2));
    u8 header[HEADER_ROOM] = {'I', 'I', file->offset_size == 8 ? 43 : 42, 0, 8};
    mv_put(header + file->offset_size, (u64)base + bytes.length, file->offset_size, false);
    for (i64 plane = 0; plane < file->planes; plane++)
        add_directory(file, plane, base, &bytes);
    const mivox_status status =
        bytes.failed ? mv_fail_memory() : mv_output_write(&file->writing->output, bytes.data, bytes.length);
    mv_text_discard(&bytes);
    return status ? status : mv_output_patch(&file->writing->output, 0, header, sizeof header);
}

mivox_status mv_tiff_write(mv_writing *writing) {
    layout file = {.writing = writing, .planes = writing->geometry->size[2] * writing->geometry->size[3]};
    file.ends = calloc((size_t)file.planes, sizeof *file.ends);
    mv_tiff_describe(writing->geometry, &file.description);
    mv_write_notes(writing->image, 0, "=", &file.description);
    mivox_status status = file.ends && !file.description.failed ? write_planes(&file) : mv_fail_memory();
    if (!status)
        status = write_directories(&file);
    free(file.ends);
    mv_text_discard(&file.description);
    return status;
}
