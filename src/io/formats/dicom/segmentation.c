/* A segmentation (PS3.3, C.8.20): each frame holds one segment or a label map, and empty ones may be left
 * out. */
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "core/segments.h"
#include "io/admission.h"
#include "io/formats/dicom/series.h"
#include "io/voxels/axes.h"

enum {
    PADDING = 0x00280120,
    SEGMENTS = 0x00620002,
    NUMBER = 0x00620004,
    LABEL = 0x00620005,
    COLOUR = 0x0062000D
};

#define SAME_PLANE_MM 0.015
#define MOST_OFFSET 0.1 /* of a slice or a pixel, as positions may be rounded */

static bool is_label_map(const mv_dicom *file) {
    return strcmp(file->segmentation_type, "LABELMAP") == 0;
}

/* The step nearest to `tried` that reaches every frame, or 0. It is refined along the way, as it is rounded.
 */
static double fit_step(const mv_stacking *frames, double tried) {
    double slice = 0;
    for (i64 i = 1; i < frames->count && tried > 0; i++) {
        const double gap = frames->slices[i].height - frames->slices[i - 1].height,
                     steps = round(gap / tried);
        if (gap <= SAME_PLANE_MM)
            continue;
        if (steps < 1 || fabs(gap / tried - steps) > 2 * MOST_OFFSET)
            return 0;
        slice += steps;
        tried = (frames->slices[i].height - frames->slices->height) / slice;
    }
    return tried;
}

/* Only a step that the file states, or that neighbouring frames show, is `certain`. */
static double find_step(const mv_stacking *frames, bool *certain) {
    const mv_dicom_frame *first = frames->slices->frame;
    double least = INFINITY, step = fit_step(frames, fabs(first->slice_spacing));
    i64 gaps = 0, least_gaps = 0;
    for (int pass = 0; pass < 2; pass++)
        for (i64 i = 1; i < frames->count; i++) {
            const double gap = frames->slices[i].height - frames->slices[i - 1].height;
            if (gap > SAME_PLANE_MM) {
                least = fmin(least, gap);
                gaps += pass;
                least_gaps += pass && gap < 1.2 * least;
            }
        }
    *certain = step > 0 || !gaps;
    if (*certain)
        return step > 0 ? step : first->thickness > 0 ? first->thickness : 1;
    const bool touch = least <= 1.1 * first->thickness, usual = least_gaps >= 3 && 2 * least_gaps > gaps;
    step = fit_step(frames, touch || usual ? least : first->thickness);
    *certain = touch && step > 0;
    for (int parts = 1; parts <= 64 && step == 0; parts++)
        step = fit_step(frames, least / parts);
    return step;
}

/* Sorts the frames by height, and sets their slots to their slices. */
static mivox_status place_frames(mv_stacking *frames, bool *certain) {
    mivox_geometry *grid = &frames->geometry;
    double normal[3], steps[3][3];
    mv_cross3(frames->slices->frame->orientation, frames->slices->frame->orientation + 3, normal);
    if (mv_normalise3(normal) < 0.5 || !(frames->slices->frame->pixel_spacing[0] > 0))
        return mv_fail(MIVOX_ERROR_DATA, "the segmentation has positions, but no plane or no pixel spacing");
    for (i64 i = 0; i < frames->count; i++)
        frames->slices[i].height = mv_dot3(frames->slices[i].frame->position, normal);
    qsort(frames->slices, (size_t)frames->count, sizeof *frames->slices, mv_compare_heights);
    const mv_slice *first = frames->slices, *last = &first[frames->count - 1];
    const double step = find_step(frames, certain), span = round((last->height - first->height) / step);
    if (!(span < MV_DICOM_MOST_FRAMES))
        return mv_fail(MIVOX_ERROR_DATA, "the segmentation's frames lie on no evenly spaced slices");
    grid->size[2] = (i64)span + 1;
    for (int i = 0; i < 3; i++) {
        steps[0][i] = first->frame->orientation[i] * first->frame->pixel_spacing[1];
        steps[1][i] = first->frame->orientation[3 + i] * first->frame->pixel_spacing[0];
        steps[2][i] =
            span > 0 ? (last->frame->position[i] - first->frame->position[i]) / span : normal[i] * step;
    }
    double sideways[3];
    mv_cross3(steps[2], normal, sideways);
    for (int i = 0;
         i < 3 && sqrt(mv_dot3(sideways, sideways)) * span < MOST_OFFSET * first->frame->pixel_spacing[0];
         i++)
        steps[2][i] = normal[i] * step;
    mv_place_grid(grid, steps, first->frame->position);
    mv_affine to_index = mv_geometry_affine(grid);
    mv_affine_invert(&to_index, &to_index);
    for (const mv_slice *slice = first; slice <= last; slice++) {
        double index[3];
        mv_affine_apply(&to_index, slice->frame->position, index);
        if (!(fmax(fmax(fabs(index[0]), fabs(index[1])), fabs(remainder(index[2], 1))) <= 2 * MOST_OFFSET))
            return mv_fail(MIVOX_ERROR_DATA, "%s lies off the grid of the segmentation's other frames",
                           mv_name_of(slice).text);
        slice->frame->slot = mv_clamp(llround(index[2]), 0, grid->size[2] - 1);
    }
    return MIVOX_OK;
}

static void place_on_one_plane(mv_stacking *frames) {
    const double *spacing = frames->slices->frame->pixel_spacing;
    frames->geometry.dimensions = 2;
    frames->geometry.spacing_known = spacing[0] > 0;
    for (int axis = 0; axis < 2 && spacing[0] > 0; axis++)
        frames->geometry.spacing[axis] = spacing[1 - axis];
    for (i64 i = 0; i < frames->count; i++)
        frames->slices[i].frame->slot = 0;
}

static int compare_places(const void *first, const void *second) {
    const mv_dicom_frame *a = ((const mv_slice *)first)->frame, *b = ((const mv_slice *)second)->frame;
    const int order = mv_compare_numbers(a->segment, b->segment);
    return order ? order : mv_compare_numbers((double)a->slot, (double)b->slot);
}

static int compare_files(const void *first, const void *second) {
    const mv_slice *a = first, *b = second;
    return a->file != b->file ? (a->file > b->file) - (a->file < b->file) : compare_places(a, b);
}

/* Leaves the frames of each file together. */
static mivox_status check_frames(mv_stacking *frames) {
    i64 kept = 0;
    mv_dicom_drop_copies(frames->slices, 0, frames->count, &kept);
    frames->count = kept;
    for (const mv_slice *slice = frames->slices; slice < frames->slices + kept; slice++) {
        if (slice->file->channels != 1 || slice->file->bits_allocated > 16 || slice->file->tiles[0])
            return mv_fail(MIVOX_ERROR_DATA, "a segmentation has one sample a pixel, of at most 16 bits");
        if (is_label_map(slice->file))
            slice->frame->segment = 0;
        else if (slice->frame->segment == 0)
            return mv_fail(MIVOX_ERROR_DATA, "%s does not say which segment it is of",
                           mv_name_of(slice).text);
    }
    qsort(frames->slices, (size_t)kept, sizeof *frames->slices, compare_places);
    for (const mv_slice *slice = frames->slices + 1; slice < frames->slices + kept; slice++)
        if (compare_places(slice - 1, slice) == 0)
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "%s and %s hold the same segment at one place%s",
                           mv_name_of(slice - 1).text, mv_name_of(slice).text,
                           slice->file == slice[-1].file ? ", as over time: save each time point by itself"
                                                         : ": name one of the files");
    qsort(frames->slices, (size_t)kept, sizeof *frames->slices, compare_files);
    return MIVOX_OK;
}

typedef struct decoding {
    const mv_stacking *frames;
    const mv_slice *slices; /* of the file in hand */
    mv_dicom_source source;
    f32 *fractions; /* a volume for each segment, or NULL to find runs */
    mv_label_runs runs[MV_MAX_THREADS];
} decoding;

static mivox_status take_samples(decoding *work, const mv_slice *slice, u8 *samples, mv_label_runs *runs) {
    const mv_dicom *file = slice->file;
    const mivox_type type = file->bits_allocated > 8 ? MIVOX_U16 : MIVOX_U8;
    const i64 count = file->width * file->height, start = slice->frame->slot * count;
    const bool is_fractional = strcmp(file->segmentation_type, "FRACTIONAL") == 0;
    const double full = !is_fractional            ? 1
                        : file->full_fraction > 0 ? file->full_fraction
                                                  : mv_type_highest(type);
    if (work->fractions) {
        f32 *to = work->fractions +
                  (i64)(slice->frame->segment - 1) * mv_volume_voxels(&work->frames->geometry) + start;
        for (i64 i = 0; i < count; i++)
            to[i] = (f32)(mv_voxel_load(type, samples, i) / full);
        return MIVOX_OK;
    }
    const u16 background = is_label_map(file) ? mv_dicom_short(mv_dicom_find(file, NULL, PADDING), 0) : 0;
    for (i64 i = 0; (is_fractional || background) && i < count; i++) {
        const double value = mv_voxel_load(type, samples, i);
        if (is_fractional || value == background)
            mv_voxel_store(type, samples, i, is_fractional && 2 * value >= full);
    }
    return mv_find_runs(type, samples, count, start, (i32)slice->frame->segment, runs);
}

static mivox_status decode_frame(void *shared, int64_t index, int worker) {
    decoding *work = shared;
    const mv_slice *slice = &work->slices[index];
    u8 *samples = mv_alloc((size_t)(slice->file->width * slice->file->height) * sizeof(u16));
    mivox_status status =
        samples ? mv_dicom_decode_frame(&work->source, slice->file, mv_frame_number(slice), samples)
                : MIVOX_ERROR_MEMORY;
    if (!status)
        status = take_samples(work, slice, samples, &work->runs[worker]);
    mv_free(samples);
    return status;
}

static mivox_status decode_files(const mv_reading *reading, decoding *work) {
    const mv_slice *end = work->frames->slices + work->frames->count, *next = work->frames->slices;
    while ((work->slices = next) < end) {
        while (next < end && next->file == work->slices->file)
            next++;
        MV_TRY(mv_dicom_open(work->slices->file, &work->source));
        const mivox_status status = mv_parallel_reporting(reading->context, "reading", 0.1, 1,
                                                          next - work->slices, decode_frame, work);
        mv_dicom_close(&work->source);
        MV_TRY(mv_dicom_name_file(reading, work->slices->file->path, status));
    }
    return MIVOX_OK;
}

static mivox_status read_labels(const mv_reading *reading, decoding *work, mivox_image **image) {
    const i64 voxels = mv_volume_voxels(&work->frames->geometry);
    MV_TRY(mv_admit(voxels, voxels));
    MV_TRY(decode_files(reading, work));
    for (const mv_label_runs *own = work->runs + 1; own < work->runs + MV_MAX_THREADS; own++)
        for (i64 i = 0; i < own->count; i++)
            MV_TRY(MV_APPEND(work->runs[0], own->items[i]));
    return mv_paint_segments(reading->context, &work->frames->geometry, work->runs, image);
}

static mivox_status read_fractions(const mv_reading *reading, decoding *work, mivox_image **image) {
    mivox_geometry geometry = work->frames->geometry;
    for (i64 i = 0; i < work->frames->count; i++)
        geometry.size[3] = mv_max(geometry.size[3], (i64)work->frames->slices[i].frame->segment);
    if (geometry.size[3] > 1)
        geometry.dimensions = 4;
    MV_TRY(mv_geometry_check(&geometry));
    MV_TRY(mv_admit(mv_total_voxels(&geometry), mv_total_voxels(&geometry) * (i64)sizeof(f32)));
    MV_TRY(mivox_image_create(MIVOX_F32, &geometry, image));
    (*image)->meaning.series = MIVOX_SERIES_LIST;
    MV_TRY(mivox_image_edit_voxels(*image, (void **)&work->fractions));
    return decode_files(reading, work);
}

/* From CIELab under D50, scaled to 16 bits (PS3.3, C.10.7.1.1), to sRGB. */
static i32 colour_of(const mv_dicom_entry *lab) {
    static const double white[3] = {0.96422, 1, 0.82521};
    static const double to_rgb[3][3] = {{3.1338561, -1.6168667, -0.4906146},
                                        {-0.9787684, 1.9161415, 0.0334540},
                                        {0.0719453, -0.2289914, 1.4052427}};
    if (!lab || lab->size < 6)
        return -1;
    const double light = (mv_dicom_short(lab, 0) / 655.35 + 16) / 116;
    double xyz[3] = {light + (mv_dicom_short(lab, 1) / 257.0 - 128) / 500, light,
                     light - (mv_dicom_short(lab, 2) / 257.0 - 128) / 200};
    for (int i = 0; i < 3; i++)
        xyz[i] = white[i] * (xyz[i] > 6.0 / 29 ? pow(xyz[i], 3) : 108.0 / 841 * (xyz[i] - 4.0 / 29));
    i32 colour = 0;
    for (int i = 0; i < 3; i++) {
        const double linear = fmin(fmax(mv_dot3(to_rgb[i], xyz), 0), 1);
        colour = colour << 8 | (i32)lround(255 * (linear > 0.0031308 ? 1.055 * pow(linear, 1 / 2.4) - 0.055
                                                                     : 12.92 * linear));
    }
    return colour;
}

static mivox_status name_segments(const mv_dicom *file, mivox_image *image) {
    const u16 background = is_label_map(file) ? mv_dicom_short(mv_dicom_find(file, NULL, PADDING), 0) : 0;
    for (const mv_dicom_entry *segment = NULL; (segment = mv_dicom_next(file, NULL, segment, SEGMENTS));) {
        const u16 number = mv_dicom_short(mv_dicom_find(file, segment, NUMBER), 0);
        const mivox_label *earlier = mv_find_label(image, number);
        char before[MV_MESSAGE_SIZE];
        mv_format(before, sizeof before, "%s", earlier ? earlier->name : "");
        if (number == 0 || number == background)
            continue;
        MV_TRY(mv_dicom_name_label(file, mv_dicom_find(file, segment, LABEL), number,
                                   colour_of(mv_dicom_find(file, segment, COLOUR)), image));
        if (*before && strcmp(before, mv_find_label(image, number)->name) != 0)
            return mv_fail(MIVOX_ERROR_DATA, "segment %d is both '%s' and '%s': name one file of the series",
                           number, before, mv_find_label(image, number)->name);
    }
    return MIVOX_OK;
}

mivox_status mv_dicom_read_segments(const mv_reading *reading, mv_stacking *frames, mivox_image **image) {
    MV_TRY(mv_dicom_check_alike(frames));
    frames->geometry = mv_geometry(3, frames->slices->file->width, frames->slices->file->height, 1);
    bool certain = true;
    if (mv_is_placed(frames->slices))
        MV_TRY(place_frames(frames, &certain));
    else
        place_on_one_plane(frames);
    MV_TRY(check_frames(frames));
    const bool as_values = mv_wants_values(reading) && !reading->options[MV_READ_PARTNER].integer &&
                           !is_label_map(frames->slices->file);
    decoding work = {.frames = frames};
    const mivox_status status = (as_values ? read_fractions : read_labels)(reading, &work, image);
    for (int i = 0; i < MV_MAX_THREADS; i++)
        MV_DISCARD(work.runs[i]);
    MV_TRY(status);
    for (i64 i = 0; i < frames->count && !as_values; i++)
        if (i == 0 || frames->slices[i].file != frames->slices[i - 1].file)
            MV_TRY(name_segments(frames->slices[i].file, *image));
    if (!mv_is_placed(frames->slices))
        (*image)->meaning.space = MIVOX_SPACE_UNKNOWN;
    if (!certain)
        MV_TRY(mivox_image_set_property(*image, "slice-step", "inferred"));
    return mivox_image_set_property(*image, "modality", "SEG");
}
