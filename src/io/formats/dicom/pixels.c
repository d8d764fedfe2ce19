/* Decoding a DICOM file's frames into stored values. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "io/bytes.h"
#include "io/codecs/codecs.h"
#include "io/codecs/inflate.h"
#include "io/formats/dicom/dataset.h"
#include "io/voxels/raster.h"

static int stored_size(const mv_dicom *file) {
    return ((int)file->bits_allocated + 7) / 8;
}

static mivox_type stored_type(const mv_dicom *file) {
    const bool is_signed = file->is_signed != 0 && file->channels == 1 && file->bits_allocated > 1;
    return (mivox_type)mv_sample_of(file->float_pixels ? 'f' : is_signed ? 'i' : 'u', stored_size(file));
}

mivox_type mv_dicom_type(const mv_dicom *file) {
    return file->palette || file->table.values ? MIVOX_U16 : stored_type(file);
}

int mv_dicom_channels(const mv_dicom *file) {
    return file->palette ? 3 : (int)file->channels;
}

static mivox_status decompress(const mv_dicom_source *source, const mv_dicom *file, i64 frame,
                               mv_picture *picture) {
    const mv_dicom_span *fragments = file->fragments.items;
    const i64 *starts = file->frame_starts.items + frame;
    i64 size = 0;
    for (i64 i = starts[0]; i < starts[1]; i++)
        size += fragments[i].size;
    u8 *stream = mv_alloc((size_t)size);
    mivox_status status = stream ? MIVOX_OK : MIVOX_ERROR_MEMORY;
    for (i64 i = starts[0], at = 0; !status && i < starts[1]; at += fragments[i++].size)
        status = mv_dicom_fetch(source, fragments[i].offset, stream + at, fragments[i].size);
    if (!status)
        status = file->coding == MV_DICOM_RLE    ? mv_decode_dicom_rle(stream, size, picture)
                 : file->coding == MV_DICOM_JPEG ? mv_decode_jpeg(stream, size, picture)
                                                 : mv_decode_jpeg2000(stream, size, picture);
    mv_free(stream);
    return status;
}

/* Spreads out samples that are packed as bits, stored plane by plane, or share their colour in pairs. */
static void unpack(const mv_dicom *file, const u8 *packed, i64 skipped_bits, const mv_picture *picture) {
    const i64 count = picture->width * picture->height;
    const size_t size = (size_t)picture->sample_size;
    if (file->bits_allocated == 1)
        for (i64 i = 0, bit = skipped_bits; i < count; i++, bit++)
            picture->samples[i] = packed[bit / 8] >> bit % 8 & 1;
    else if (picture->channels == 1 || (!file->planar && !strstr(file->photometric, "_422")))
        memcpy(picture->samples, packed + skipped_bits / 8, (size_t)mv_picture_bytes(picture));
    else if (strstr(file->photometric, "_422"))
        for (i64 i = 0; i < 3 * count; i++)
            picture->samples[i] = packed[i / 6 * 4 + (i % 3 ? 1 + i % 3 : i / 3 % 2)];
    else
        for (i64 i = 0; i < 3 * count; i++)
            memcpy(picture->samples + i * size, packed + skipped_bits / 8 + (i % 3 * count + i / 3) * size,
                   size);
}

static mivox_status load_native(const mv_dicom_source *source, const mv_dicom *file, i64 frame,
                                mv_picture *picture) {
    const bool halved = picture->channels == 3 && strstr(file->photometric, "_422");
    const i64 bits =
        picture->width * picture->height * (halved ? 2 : picture->channels) * (i64)file->bits_allocated;
    /* Big-endian files may keep single bytes in swapped pairs. */
    const int unit = file->big_endian ? (int)mv_max(picture->sample_size, 1 + file->pixels_in_words) : 1;
    const i64 start = frame * bits / 8 / unit * unit;
    const i64 size = mv_round_up(mv_ceil_div((frame + 1) * bits, 8), unit) - start;
    const bool direct = picture->channels == 1 && file->bits_allocated > 1 && unit <= picture->sample_size;
    u8 *packed = direct ? picture->samples : mv_alloc((size_t)size);
    const mivox_status status =
        packed ? mv_dicom_fetch(source, file->pixels.offset + start, packed, size) : MIVOX_ERROR_MEMORY;
    if (!status)
        mv_swap_bytes(packed, size / unit, unit);
    if (!status && !direct)
        unpack(file, packed, frame * bits - 8 * start, picture);
    if (!direct)
        mv_free(packed);
    return status;
}

/* The bits around the stored ones may hold overlays, and a sign need not be extended. */
static void keep_stored_bits(const mv_dicom *file, const mv_picture *picture) {
    int bits = (int)file->bits_stored, shift = (int)file->high_bit + 1 - bits;
    if (picture->precision) {
        bits = file->coding == MV_DICOM_JPEG2000 ? picture->precision : (int)mv_min(bits, picture->precision);
        shift = 0;
    }
    if (bits == 8 * picture->sample_size || file->float_pixels)
        return;
    const u32 mask = (1U << bits) - 1,
              sign = mv_sample_kind((mv_sample)stored_type(file)) == 'i' ? 1U << (bits - 1) : 0;
    const i64 count = picture->width * picture->height * picture->channels;
#define KEEP(T)                                                                                              \
    for (T *sample = (T *)picture->samples, *end = sample + count; sample < end; sample++)                   \
    *sample = (T)((T)((*sample >> shift & (T)mask) ^ (T)sign) - (T)sign)
    if (picture->sample_size == 1)
        KEEP(u8);
    else if (picture->sample_size == 2)
        KEEP(u16);
    else
        KEEP(u32);
#undef KEEP
}

static void ybr_to_rgb(const mv_dicom *file, const mv_picture *picture) {
    const mivox_type type = mv_dicom_type(file);
    const double middle = (double)((i64)1 << ((int)file->bits_stored - 1));
    for (i64 i = 0; i < 3 * picture->width * picture->height; i += 3) {
        const double luma = mv_voxel_load(type, picture->samples, i);
        const double blue = mv_voxel_load(type, picture->samples, i + 1) - middle;
        const double red = mv_voxel_load(type, picture->samples, i + 2) - middle;
        mv_voxel_store(type, picture->samples, i, luma + 1.402 * red);
        mv_voxel_store(type, picture->samples, i + 1, luma - 0.344136 * blue - 0.714136 * red);
        mv_voxel_store(type, picture->samples, i + 2, luma + 1.772 * blue);
    }
}

/* In place, from the end, as colours take more room than indices. */
static void look_up_colours(const mv_dicom *file, const mv_picture *picture) {
    for (i64 i = picture->width * picture->height - 1; i >= 0; i--) {
        const int index =
            picture->sample_size == 1 ? picture->samples[i] : ((const u16 *)picture->samples)[i];
        memcpy((u16 *)picture->samples + 3 * i, file->palette + 3 * index, 3 * sizeof(u16));
    }
}

/* Likewise. Values beyond the table take its ends. */
static void look_up_values(const mv_dicom *file, const mv_picture *picture) {
    const mivox_type type = stored_type(file);
    for (i64 i = picture->width * picture->height - 1; i >= 0; i--) {
        const i64 entry = (i64)mv_voxel_load(type, picture->samples, i) - file->table.first;
        ((u16 *)picture->samples)[i] = file->table.values[mv_clamp(entry, 0, file->table.count - 1)];
    }
}

mivox_status mv_dicom_decode_frame(const mv_dicom_source *source, const mv_dicom *file, i64 frame,
                                   u8 *samples) {
    mv_picture picture = {.width = (i64)file->columns,
                          .height = (i64)file->rows,
                          .channels = (int)file->channels,
                          .sample_size = stored_size(file),
                          .samples = samples,
                          .stored_as_rgb = strcmp(file->photometric, "RGB") == 0};
    MV_TRY((file->encapsulated ? decompress : load_native)(source, file, frame, &picture));
    keep_stored_bits(file, &picture);
    if (file->palette)
        look_up_colours(file, &picture);
    else if (file->table.values)
        look_up_values(file, &picture);
    else if (picture.channels == 3 && !picture.made_rgb && strncmp(file->photometric, "YBR_FULL", 8) == 0)
        ybr_to_rgb(file, &picture);
    return MIVOX_OK;
}

static mivox_status decode_frames(const mv_dicom_source *source, const mv_dicom *file, i64 first, i64 count,
                                  u8 *slices) {
    const mv_dicom_frame *frames = file->frames.items;
    const i64 row_bytes = file->width * mv_dicom_channels(file) * (i64)mivox_type_size(mv_dicom_type(file));
    const i64 frame_bytes = row_bytes * file->height, side = file->tiles[0];
    if (!side) {
        for (i64 i = first; i < first + count; i++)
            if (frames[i].slot >= 0)
                MV_TRY(mv_dicom_decode_frame(source, file, i, slices + frames[i].slot * frame_bytes));
        return MIVOX_OK;
    }
    u8 *sheet = mv_alloc((size_t)(side * file->tiles[1] * frame_bytes));
    const mivox_status status = sheet ? mv_dicom_decode_frame(source, file, 0, sheet) : MIVOX_ERROR_MEMORY;
    for (i64 i = first; !status && i < first + count; i++)
        for (i64 y = 0; y < file->height && frames[i].slot >= 0; y++)
            memcpy(slices + frames[i].slot * frame_bytes + y * row_bytes,
                   sheet + ((i / side * file->height + y) * side + i % side) * row_bytes, (size_t)row_bytes);
    mv_free(sheet);
    return status;
}

mivox_status mv_dicom_open(const mv_dicom *file, mv_dicom_source *source) {
    mv_input input;
    MV_TRY(mv_input_open(&input, file->path));
    *source = (mv_dicom_source){.input = input};
    u8 *inflated = NULL;
    mivox_status status = MIVOX_OK;
    if (file->coding == MV_DICOM_DEFLATED)
        status = mv_inflate_bare(&input, file->dataset_offset, file->pixels.offset + file->pixels.size,
                                 &inflated, &source->input.size);
    source->inflated = inflated;
    if (status)
        mv_dicom_close(source);
    return status;
}

void mv_dicom_close(mv_dicom_source *source) {
    free((void *)source->inflated);
    mv_input_close(&source->input);
}

mivox_status mv_dicom_decode(const mv_dicom *file, i64 first, i64 count, u8 *slices) {
    mv_dicom_source source;
    MV_TRY(mv_dicom_open(file, &source));
    const mivox_status status = decode_frames(&source, file, first, count, slices);
    mv_dicom_close(&source);
    return status;
}
