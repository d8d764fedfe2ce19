/* From a parsed DICOM file to its frames, each with a place in the patient where the file gives one. */
#include <stdlib.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/formats/dicom/dataset.h"
#include "io/voxels/axes.h"

static mivox_status check_description(mv_dicom *file) {
    const double bits = file->bits_allocated, frames = file->stated_frames;
    if (file->rows < 1 || file->columns < 1)
        return mv_fail(MIVOX_ERROR_DATA, "the image has no rows or no columns");
    if (frames < 0 || frames > MV_DICOM_MOST_FRAMES || frames != floor(frames))
        return mv_fail(MIVOX_ERROR_DATA, "%g frames are outside 1 to %d", frames, MV_DICOM_MOST_FRAMES);
    if (file->float_pixels ? bits != 32 && bits != 64 : bits != 1 && bits != 8 && bits != 16 && bits != 32)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read DICOM pixels of %g bits", bits);
    if (file->channels != 1 && (file->channels != 3 || bits == 1 || file->float_pixels))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read %g samples a pixel of %g bits",
                       file->channels, bits);
    if (file->coding == MV_DICOM_OTHER ||
        (file->encapsulated && (file->coding <= MV_DICOM_DEFLATED || bits == 1)))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot decode these pixels of transfer syntax '%s'",
                       file->syntax);
    if (!file->encapsulated && file->coding != MV_DICOM_DEFLATED)
        file->coding = MV_DICOM_NATIVE;
    file->stated_frames = fmax(frames, 1);
    if (file->bits_stored < 1 || file->bits_stored > bits || file->float_pixels)
        file->bits_stored = bits;
    if (file->high_bit < file->bits_stored - 1 || file->high_bit >= bits)
        file->high_bit = file->bits_stored - 1;
    file->width = (i64)file->columns;
    file->height = (i64)file->rows;
    return MIVOX_OK;
}

static mivox_status check_amount(const mv_dicom_source *source, mv_dicom *file) {
    const i64 frames = (i64)file->stated_frames, fragments = file->fragments.count;
    if (file->encapsulated) {
        if (frames == 1 || frames == fragments) {
            file->frame_starts.count = 0;
            for (i64 i = 0; i < mv_min(frames, fragments); i++)
                MV_TRY(MV_APPEND(file->frame_starts, i));
        }
        if (file->frame_starts.count != frames)
            return mv_fail(MIVOX_ERROR_DATA,
                           "the pixel data are cut off or damaged: they hold %lld frames, not %lld",
                           (long long)file->frame_starts.count, (long long)frames);
        MV_TRY(MV_APPEND(file->frame_starts, fragments));
        return MIVOX_OK;
    }
    const bool halved = file->channels == 3 && strstr(file->photometric, "_422");
    const i64 samples = frames * file->width * file->height * (halved ? 2 : (i64)file->channels);
    const i64 bytes = mv_ceil_div(samples * (i64)file->bits_allocated, 8);
    if (file->pixels.size < bytes || (halved && (file->width % 2 || file->bits_allocated != 8)))
        return mv_fail(MIVOX_ERROR_DATA, "the pixel data are cut off: %lld bytes, where the image needs %lld",
                       (long long)file->pixels.size, (long long)bytes);
    file->pixels.size = mv_min(file->pixels.size, mv_round_up(bytes, file->big_endian ? 2 : 1));
    return source->inflated ? MIVOX_OK
                            : mv_input_require(&source->input, file->pixels.offset, file->pixels.size);
}

/* Gives the bytes with zeros after them, to be freed with free(). */
static mivox_status load_span(const mv_dicom_source *source, mv_dicom_span span, u8 **bytes) {
    MV_TRY(mv_input_require(&source->input, span.offset, span.size));
    *bytes = calloc((size_t)span.size + 2, 1);
    return *bytes ? mv_dicom_fetch(source, span.offset, *bytes, span.size) : mv_fail_memory();
}

static mivox_status load_palette(const mv_dicom_source *source, mv_dicom *file) {
    const i64 entries = file->palette_shape[0] > 0 ? (i64)file->palette_shape[0] : 65536;
    if (file->bits_allocated != 8 && file->bits_allocated != 16)
        return mv_fail(MIVOX_ERROR_DATA, "a palette cannot have indices of %g bits", file->bits_allocated);
    const i64 indices = (i64)1 << (int)file->bits_allocated;
    if (!(file->palette = calloc((size_t)(3 * indices), sizeof *file->palette)))
        return mv_fail_memory();
    for (int channel = 0; channel < 3; channel++) {
        if (file->palettes[channel].size < entries)
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "the colour palette is missing, short or segmented");
        u8 *table = NULL;
        const mivox_status status = load_span(source, file->palettes[channel], &table);
        for (i64 i = 0; !status && i < indices; i++) {
            const i64 entry = mv_clamp(i - (i64)file->palette_shape[1], 0, entries - 1);
            file->palette[3 * i + channel] = file->palettes[channel].size < 2 * entries
                                                 ? table[entry]
                                                 : mv_get_u16(table + 2 * entry, file->big_endian);
        }
        free(table);
        MV_TRY(status);
    }
    return MIVOX_OK;
}

/* In Siemens's private header the values start 84 bytes after their name, each after 16 bytes of lengths. */
static bool siemens_numbers(const u8 *header, i64 size, const char *name, double *numbers, int count) {
    const u8 *found = memmem(header, (size_t)size, name, strlen(name) + 1);
    i64 at = found ? found - header + 84 : size;
    for (int i = 0; i < count; i++) {
        const i64 length = size - at >= 16 ? mv_get_u32(header + at + 4, false) : size;
        if (length > size - at - 16 || !mv_dicom_numbers((const char *)header + at + 16, &numbers[i], 1))
            return false;
        at += 16 + mv_round_up(length, 4);
    }
    return true;
}

static mivox_status add_frame_along(mv_dicom *file, const double direction[3], double distance) {
    mv_dicom_frame frame = file->shared;
    for (int i = 0; i < 3; i++)
        frame.position[i] += direction[i] * distance;
    return MV_APPEND(file->frames, frame);
}

/* A mosaic's position is that of the whole sheet, as if it were one slice around the first tile's centre. */
static mivox_status unfold_mosaic(const mv_dicom_source *source, mv_dicom *file, double step) {
    u8 *header = NULL;
    double count = 0, normal[3];
    const mivox_status status = load_span(source, file->siemens_header, &header);
    const bool described =
        !status && siemens_numbers(header, file->siemens_header.size, "NumberOfImagesInMosaic", &count, 1) &&
        siemens_numbers(header, file->siemens_header.size, "SliceNormalVector", normal, 3);
    free(header);
    const i64 side = described && count >= 1 && count <= 4096 ? (i64)ceil(sqrt(count)) : 0;
    if (!side || file->width % side || file->height % side || file->stated_frames > 1)
        return mv_fail(MIVOX_ERROR_DATA,
                       "this Siemens mosaic has lost the private header that says how to unfold it");
    file->mosaic_side = side;
    file->width /= side;
    file->height /= side;
    mv_dicom_frame *first = &file->shared;
    for (int i = 0; i < 3; i++)
        first->position[i] +=
            first->orientation[i] * first->pixel_spacing[1] * (file->columns - (double)file->width) / 2 +
            first->orientation[3 + i] * first->pixel_spacing[0] * (file->rows - (double)file->height) / 2;
    for (int i = 0; i < (int)count; i++)
        MV_TRY(add_frame_along(file, normal, i * fabs(step)));
    return MIVOX_OK;
}

/* A dose grid lists its planes' offsets, from the first plane or else from z = 0. */
static mivox_status add_dose_planes(const mv_dicom_source *source, mv_dicom *file, const double normal[3]) {
    const int count = (int)file->stated_frames;
    u8 *text = NULL;
    double *offsets = calloc((size_t)count, sizeof *offsets);
    mivox_status status = offsets ? load_span(source, file->frame_offsets, &text) : mv_fail_memory();
    if (!status && mv_dicom_numbers((const char *)text, offsets, count) != count)
        status = mv_fail(MIVOX_ERROR_DATA, "the dose grid has fewer offsets than frames");
    for (int i = 0; !status && i < count; i++)
        status = add_frame_along(file, normal, offsets[i] - offsets[0]);
    free(text);
    free(offsets);
    return status;
}

static mivox_status list_frames(const mv_dicom_source *source, mv_dicom *file) {
    const i64 count = (i64)file->stated_frames, described = file->frames.count;
    if (described && described != count)
        return mv_fail(MIVOX_ERROR_DATA, "the file describes %lld frames, but has %lld", (long long)described,
                       (long long)count);
    if (described)
        return MIVOX_OK;
    const mv_dicom_frame *shared = &file->shared;
    const double step = shared->slice_spacing != 0 ? shared->slice_spacing : shared->thickness;
    double normal[3];
    mv_cross3(shared->orientation, shared->orientation + 3, normal);
    if (strstr(file->image_type, "MOSAIC"))
        return unfold_mosaic(source, file, step);
    if (file->frame_offsets.size && count > 1)
        return add_dose_planes(source, file, normal);
    for (i64 i = 0; i < count; i++)
        MV_TRY(add_frame_along(file, normal, (double)i * step));
    return MIVOX_OK;
}

static int complex_part(const char *image_type) {
    static const char *const names[] = {"\\P\\", "\\PHASE\\", "\\R\\", "\\REAL\\", "\\I\\", "\\IMAGINARY\\"};
    char values[2 * MV_DICOM_TEXT + 1];
    mv_format(values, sizeof values, "%s\\", image_type);
    for (int i = 0; i < (int)MV_COUNT(names); i++)
        if (strstr(values, names[i]))
            return 1 + i / 2;
    return 0;
}

static void fill_gaps(const mv_dicom *file, mv_dicom_frame *frame) {
    frame->order[MV_ORDER_PART] = complex_part(file->image_type);
    if (!(frame->pixel_spacing[0] > 0 && frame->pixel_spacing[1] > 0)) {
        const bool usable = file->detector_spacing[0] > 0 && file->detector_spacing[1] > 0;
        for (int i = 0; i < 2; i++)
            frame->pixel_spacing[i] = usable ? file->detector_spacing[i] : 0;
    }
    if (frame->scale.slope == 0)
        frame->scale.slope = 1;
    if (file->dose_scale > 0)
        frame->scale.slope *= file->dose_scale;
    if (!(mv_normalise3(frame->orientation) > 0.5 && mv_normalise3(frame->orientation + 3) > 0.5))
        frame->position[0] = NAN;
    /* Slices without positions go by their numbers alone, as they may have been acquired interleaved. */
    for (int i = 0; i < MV_ORDER_COUNT; i++)
        if (!isfinite(frame->order[i]) || (isnan(frame->position[0]) && i != MV_ORDER_INSTANCE))
            frame->order[i] = 0;
}

mivox_status mv_dicom_complete(const mv_dicom_source *source, mv_dicom *file) {
    MV_TRY(check_description(file));
    MV_TRY(check_amount(source, file));
    if (file->channels == 1 && strstr(file->photometric, "PALETTE"))
        MV_TRY(load_palette(source, file));
    MV_TRY(list_frames(source, file));
    for (i64 i = 0; i < file->frames.count; i++)
        fill_gaps(file, &file->frames.items[i]);
    return MIVOX_OK;
}
