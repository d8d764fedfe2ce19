/* From a parsed DICOM file to its frames, each with a place in the patient where the file gives one. */
#include <stdlib.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/formats/dicom/dataset.h"
#include "io/voxels/axes.h"

enum {
    FRAME_TIMES = 0x00181065,
    REGIONS = 0x00186011,
    REGION_FORMAT = 0x00186012,
    REGION_RIGHT = 0x0018601C,
    REGION_UNIT_X = 0x00186024,
    REGION_UNIT_Y = 0x00186026,
    REGION_STEP_X = 0x0018602C,
    REGION_STEP_Y = 0x0018602E,
    MODALITY_TABLE = 0x00283000,
    TABLE_SHAPE = 0x00283002,
    TABLE_VALUES = 0x00283006,
    SLICE_VECTOR = 0x00540080
};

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

mivox_status mv_dicom_load(const mv_dicom_source *source, mv_dicom_span span, u8 **bytes) {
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
        const mivox_status status = mv_dicom_load(source, file->palettes[channel], &table);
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

mivox_status mv_dicom_add_frame(mv_dicom *file, const double direction[3], double distance) {
    mv_dicom_frame frame = file->shared;
    for (int i = 0; i < 3; i++)
        frame.position[i] += direction[i] * distance;
    return MV_APPEND(file->frames, frame);
}

/* A dose grid lists its planes' offsets, from the first plane or else from z = 0. */
static mivox_status add_dose_planes(const mv_dicom_source *source, mv_dicom *file, const double normal[3]) {
    const int count = (int)file->stated_frames;
    u8 *text = NULL;
    double *offsets = calloc((size_t)count, sizeof *offsets);
    mivox_status status = offsets ? mv_dicom_load(source, file->frame_offsets, &text) : mv_fail_memory();
    if (!status && mv_dicom_numbers((const char *)text, offsets, count) != count)
        status = mv_fail(MIVOX_ERROR_DATA, "the dose grid has fewer offsets than frames");
    for (int i = 0; !status && i < count; i++)
        status = mv_dicom_add_frame(file, normal, offsets[i] - offsets[0]);
    free(text);
    free(offsets);
    return status;
}

/* PS3.3, C.11.1. It takes the place of a slope and an intercept. */
static mivox_status load_modality_table(mv_dicom *file) {
    const mv_dicom_entry *item = mv_dicom_find(file, NULL, MODALITY_TABLE);
    if (!item || file->channels != 1 || file->palette)
        return MIVOX_OK;
    const mv_dicom_entry *shape = mv_dicom_find(file, item, TABLE_SHAPE),
                         *values = mv_dicom_find(file, item, TABLE_VALUES);
    const i64 count = file->table.count = mv_dicom_short(shape, 0) ? mv_dicom_short(shape, 0) : 65536;
    const bool in_bytes = values && values->size < 2 * count;
    if (!shape || !values || values->size < count || (in_bytes && mv_dicom_short(shape, 2) > 8) ||
        file->bits_allocated > 16)
        return mv_fail(MIVOX_ERROR_DATA, "the modality look-up table is short or does not suit the pixels");
    file->table.first = file->is_signed != 0 ? (i16)mv_dicom_short(shape, 1) : mv_dicom_short(shape, 1);
    if (!(file->table.values = calloc((size_t)count, sizeof(u16))))
        return mv_fail_memory();
    for (i64 i = 0; i < count; i++)
        file->table.values[i] = in_bytes ? (u8)values->bytes[i] : mv_dicom_short(values, i);
    return MIVOX_OK;
}

/* PS3.3, C.8.5.5. Only regions of tissue, in centimetres both ways, count, and only if they agree and
 * the picture has not been shrunk since. */
static void take_ultrasound_spacing(mv_dicom *file) {
    enum { TISSUE = 1, CENTIMETRES = 3 };
    double *spacing = file->detector_spacing;
    bool first = true;
    for (const mv_dicom_entry *region = NULL; (region = mv_dicom_next(file, NULL, region, REGIONS));) {
        if (mv_dicom_short(mv_dicom_find(file, region, REGION_FORMAT), 0) > TISSUE ||
            mv_dicom_short(mv_dicom_find(file, region, REGION_UNIT_X), 0) != CENTIMETRES ||
            mv_dicom_short(mv_dicom_find(file, region, REGION_UNIT_Y), 0) != CENTIMETRES)
            continue;
        const mv_dicom_entry *right = mv_dicom_find(file, region, REGION_RIGHT);
        const bool shrunk = mv_dicom_short(right, right && right->big_endian) > 1.1 * file->columns + 1;
        for (int i = 0; i < 2; i++) {
            const double mm =
                10 * fabs(mv_dicom_double(mv_dicom_find(file, region, i ? REGION_STEP_X : REGION_STEP_Y)));
            spacing[i] = isnormal(mm) && !shrunk && (first || fabs(mm - spacing[i]) < 1e-3 * mm) ? mm : 0;
        }
        first = false;
    }
}

/* PS3.3, C.8.4.8: vectors give each frame's energy window, detector, phase, rotation, heartbeat, time slot,
 * view and time, and after a reconstruction its slice. */
static mivox_status add_nuclear_frames(mv_dicom *file, const double normal[3], double step) {
    static const u32 tags[MV_DICOM_INDICES] = {0x00540010, 0x00540020, 0x00540030, 0x00540050,
                                               0x00540060, 0x00540070, 0x00540090, 0x00540100};
    const i64 count = (i64)file->stated_frames;
    const mv_dicom_entry *slices = mv_dicom_find(file, NULL, SLICE_VECTOR);
    bool has_vectors = false;
    for (int k = 0; k < MV_DICOM_INDICES; k++)
        has_vectors |= mv_dicom_find(file, NULL, tags[k]) != NULL;
    const bool is_planar = has_vectors && !strstr(file->image_type, "RECON");
    if (slices && slices->size < 2 * count)
        return mv_fail(MIVOX_ERROR_DATA, "the slice vector has fewer values than there are frames");
    for (i64 i = 0; i < count; i++) {
        file->shared.slice_number = slices ? mv_dicom_short(slices, i) : is_planar ? 1 : (double)i + 1;
        for (int k = 0; k < MV_DICOM_INDICES; k++)
            file->shared.keys[MV_KEY_INDEX + k] = mv_dicom_short(mv_dicom_find(file, NULL, tags[k]), i);
        MV_TRY(mv_dicom_add_frame(file, normal, (file->shared.slice_number - 1) * step));
    }
    return MIVOX_OK;
}

/* A cine loop gives the time between its frames once, or before each. */
static double cine_step(const mv_dicom *file) {
    double sum = 0, count = 0, time;
    for (const char *at = mv_dicom_text(mv_dicom_find(file, NULL, FRAME_TIMES));
         (at = strchr(at, '\\')) && mv_dicom_numbers(++at, &time, 1); count++)
        sum += time;
    return sum > 0 ? sum / count : file->shared.frame_ms;
}

static mivox_status list_frames(const mv_dicom_source *source, mv_dicom *file) {
    MV_TRY(mv_dicom_unfold(source, file));
    const i64 count = (i64)file->stated_frames, described = file->frames.count;
    if (described && described != count && !file->tiles[0])
        return mv_fail(MIVOX_ERROR_DATA, "the file describes %lld frames, but has %lld", (long long)described,
                       (long long)count);
    if (described)
        return MIVOX_OK;
    mv_dicom_frame *shared = &file->shared;
    double step = shared->slice_spacing != 0 ? shared->slice_spacing : shared->thickness, normal[3];
    mv_cross3(shared->orientation, shared->orientation + 3, normal);
    if (file->frame_offsets.size && count > 1)
        return add_dose_planes(source, file, normal);
    if (count > 1 && (strcmp(file->modality, "NM") == 0 || mv_dicom_find(file, NULL, SLICE_VECTOR)))
        return add_nuclear_frames(file, normal, step);
    shared->frame_ms = cine_step(file);
    if (count > 1 && shared->frame_ms > 0 && shared->slice_spacing == 0 &&
        strcmp(file->modality, "OPT") != 0) {
        shared->slice_number = 1;
        step = 0;
    }
    for (i64 i = 0; i < count; i++)
        MV_TRY(mv_dicom_add_frame(file, normal, (double)i * step));
    return MIVOX_OK;
}

static double seconds_of(const mv_dicom_frame *frame) {
    const double date = frame->moment[0], time = frame->moment[1];
    if (time == 0 && frame->reference_ms != 0)
        return frame->reference_ms / 1000;
    const double of_day = floor(time / 1e4) * 3600 + fmod(floor(time / 100), 100) * 60 + fmod(time, 100);
    if (!(date > 1e7 && date < 1e8))
        return of_day;
    /* Years that start in March have their leap day last. */
    const i64 months = (i64)date / 10000 * 12 + (i64)date / 100 % 100 - 3, year = months / 12;
    const i64 day =
        365 * year + year / 4 - year / 100 + year / 400 + (153 * (months % 12) + 2) / 5 + (i64)date % 100;
    return (double)(day - 730000) * 86400 + of_day;
}

static void fill_gaps(const mv_dicom *file, mv_dicom_frame *frame) {
    double *keys = frame->keys;
    if (file->ge_part >= 1 && file->ge_part <= 3 && strcmp(file->modality, "MR") == 0)
        keys[MV_KEY_PART] = file->ge_part;
    keys[MV_KEY_B_VALUE] = fmod(keys[MV_KEY_B_VALUE], 1e9); /* which GE may add */
    for (int i = MV_KEY_GRADIENT_X; i <= MV_KEY_GRADIENT_Z && keys[MV_KEY_B_VALUE] == 0; i++)
        keys[i] = 0;
    keys[MV_KEY_SECONDS] = seconds_of(frame);
    if (!(frame->pixel_spacing[0] > 0 && frame->pixel_spacing[1] > 0)) {
        const bool usable = file->detector_spacing[0] > 0 && file->detector_spacing[1] > 0;
        for (int i = 0; i < 2; i++)
            frame->pixel_spacing[i] = usable ? file->detector_spacing[i] : 0;
    }
    if (file->table.values)
        frame->scale = (mv_scaling){1, 0};
    if (frame->scale.slope == 0)
        frame->scale.slope = 1;
    if (file->dose_scale > 0)
        frame->scale.slope *= file->dose_scale;
    if (!(mv_normalise3(frame->orientation) > 0.5 && mv_normalise3(frame->orientation + 3) > 0.5))
        frame->position[0] = NAN;
    /* Slices without positions go by their numbers alone, as they may have been acquired interleaved. */
    const bool by_number = isnan(frame->position[0]) && frame->slice_number == 0;
    if (by_number && keys[MV_KEY_IMAGE_INDEX] != 0)
        keys[MV_KEY_INSTANCE] = keys[MV_KEY_IMAGE_INDEX];
    for (int i = 0; i < MV_KEY_COUNT; i++)
        if (!isfinite(keys[i]) || (by_number && i != MV_KEY_INSTANCE))
            keys[i] = 0;
}

mivox_status mv_dicom_complete(const mv_dicom_source *source, mv_dicom *file) {
    MV_TRY(check_description(file));
    MV_TRY(check_amount(source, file));
    if (file->channels == 1 && strstr(file->photometric, "PALETTE") && !*file->segmentation_type)
        MV_TRY(load_palette(source, file));
    MV_TRY(load_modality_table(file));
    take_ultrasound_spacing(file);
    MV_TRY(list_frames(source, file));
    for (i64 i = 0; i < file->frames.count; i++)
        fill_gaps(file, &file->frames.items[i]);
    return MIVOX_OK;
}
