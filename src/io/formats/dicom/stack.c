/* Ordering slices by their positions (PS3.3, C.7.6.2), and judging whether they form a grid. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/formats/dicom/series.h"
#include "io/voxels/axes.h"

typedef struct slice_name {
    char text[160];
} slice_name;

static slice_name name_of(const mv_slice *slice) {
    slice_name name;
    const mv_dicom *file = slice->file;
    if (file->frames.count > 1)
        mv_format(name.text, sizeof name.text, "frame %td of %s", slice->frame - file->frames.items + 1,
                  mv_base_name(file->path));
    else
        mv_format(name.text, sizeof name.text, "%s", mv_base_name(file->path));
    return name;
}

static bool is_placed(const mv_slice *slice) {
    return !isnan(slice->frame->position[0]);
}

static bool within(const double *a, const double *b, int count, double tolerance) {
    for (int i = 0; i < count; i++)
        if (fabs(a[i] - b[i]) > tolerance)
            return false;
    return true;
}

static const char *difference_between(const mv_slice *a, const mv_slice *b) {
    if (a->file->width != b->file->width || a->file->height != b->file->height)
        return "size";
    if (is_placed(a) != is_placed(b))
        return "having a position";
    if (is_placed(a) && !within(a->frame->orientation, b->frame->orientation, 6, 1e-3))
        return "orientation";
    if (!within(a->frame->pixel_spacing, b->frame->pixel_spacing, 2, 1e-3 * a->frame->pixel_spacing[0]))
        return "pixel spacing";
    const mivox_type first = mv_dicom_type(a->file), second = mv_dicom_type(b->file);
    if (mv_dicom_channels(a->file) != mv_dicom_channels(b->file) ||
        mivox_type_size(first) != mivox_type_size(second) ||
        mv_type_is_float(first) != mv_type_is_float(second))
        return "pixel type";
    return NULL;
}

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

static int compare_heights(const void *a, const void *b) {
    return compare_numbers(((const mv_slice *)a)->height, ((const mv_slice *)b)->height);
}

static i64 frame_number(const mv_slice *slice) {
    return slice->frame - slice->file->frames.items;
}

static int compare_attributes(const mv_slice *a, const mv_slice *b) {
    int order = 0;
    for (int i = 0; i < MV_ORDER_COUNT && !order; i++)
        order = compare_numbers(a->frame->order[i], b->frame->order[i]);
    return order ? order : compare_numbers((double)frame_number(a), (double)frame_number(b));
}

static int compare_volumes(const void *first, const void *second) {
    const mv_slice *a = first, *b = second;
    const int order = compare_attributes(a, b);
    return order ? order : (a->file > b->file) - (a->file < b->file);
}

static bool same_pixel_bytes(const mv_dicom *a, const mv_dicom *b) {
    mv_input inputs[2] = {{.descriptor = -1}, {.descriptor = -1}};
    bool same = !mv_input_open(&inputs[0], a->path) && !mv_input_open(&inputs[1], b->path);
    const i64 size = inputs[0].size - a->pixels.offset;
    same &= size == inputs[1].size - b->pixels.offset;
    u8 pieces[2][16384];
    for (i64 done = 0; same && done < size; done += sizeof pieces[0]) {
        const i64 count = mv_min(sizeof pieces[0], size - done);
        same = !mv_input_read(&inputs[0], a->pixels.offset + done, pieces[0], count) &&
               !mv_input_read(&inputs[1], b->pixels.offset + done, pieces[1], count) &&
               memcmp(pieces[0], pieces[1], (size_t)count) == 0;
    }
    mv_input_close(&inputs[0]);
    mv_input_close(&inputs[1]);
    return same;
}

/* Anonymisers may give copies new identifiers, or all files one, so the pixels decide where they can. */
static bool is_copy(const mv_slice *a, const mv_slice *b) {
    if (a->file == b->file || compare_attributes(a, b) != 0)
        return false;
    const bool same_uid = *a->file->instance_uid && strcmp(a->file->instance_uid, b->file->instance_uid) == 0;
    const bool comparable =
        strcmp(a->file->syntax, b->file->syntax) == 0 && a->file->coding != MV_DICOM_DEFLATED;
    if (same_uid && (!comparable || a->file->frames.count > 1))
        return true;
    return comparable && (same_uid || is_placed(a)) && same_pixel_bytes(a->file, b->file);
}

/* Sorts the slices from `start` to `end` by volume, and moves those that are no copies to `*kept` on. */
static void order_position(mv_slice *slices, i64 start, i64 end, i64 *kept) {
    qsort(slices + start, (size_t)(end - start), sizeof *slices, compare_volumes);
    for (i64 i = start; i < end; i++)
        if (i == start || !is_copy(&slices[*kept - 1], &slices[i]))
            slices[(*kept)++] = slices[i];
}

static mivox_status group_positions(mv_stacking *stacking, i64 *volumes) {
    mv_slice *slices = stacking->slices;
    const double pixel = slices->frame->pixel_spacing[0],
                 tolerance = pixel > 0 ? fmin(0.015, 0.05 * pixel) : 0.015;
    qsort(slices, (size_t)stacking->count, sizeof *slices, compare_heights);
    i64 kept = 0;
    for (i64 start = 0, end = 0; start < stacking->count; start = end) {
        while (end < stacking->count && slices[end].height - slices[start].height <= tolerance)
            end++;
        const i64 first = kept;
        order_position(slices, start, end, &kept);
        if (start == 0)
            *volumes = kept;
        if (kept - first != *volumes)
            return mv_fail(
                MIVOX_ERROR_DATA,
                "slices are missing or repeated: %lld at the position of %s, but %lld at that of %s",
                (long long)*volumes, name_of(slices).text, (long long)(kept - first),
                name_of(&slices[first]).text);
    }
    stacking->count = kept;
    return MIVOX_OK;
}

/* How far from the grid rounding can put a slice: positions may have as little as one decimal. */
static double rounding_allowance(const mv_stacking *stacking, double step) {
    double unit = 0.1;
    for (i64 i = 0; i < 3 * stacking->count; i++) {
        const double coordinate = stacking->slices[i / 3].frame->position[i % 3];
        while (unit > 1e-4 && fabs(remainder(coordinate, unit)) > 1e-5)
            unit /= 10;
    }
    return fmin(0.01 * step + unit, 0.2 * step);
}

static int compare_doubles(const void *a, const void *b) {
    return compare_numbers(*(const double *)a, *(const double *)b);
}

static mivox_status judge_uneven(const mv_reading *reading, mv_stacking *stacking) {
    const i64 volumes = stacking->geometry.size[3], count = stacking->geometry.size[2] - 1;
    double *steps = calloc(2 * (size_t)count, sizeof *steps), *sorted = steps + count;
    if (!steps)
        return mv_fail_memory();
    for (i64 i = 0; i < count; i++)
        sorted[i] = steps[i] =
            stacking->slices[(i + 1) * volumes].height - stacking->slices[i * volumes].height;
    qsort(sorted, (size_t)count, sizeof *sorted, compare_doubles);
    const double usual = stacking->usual_step = sorted[(count - 1) / 2];
    i64 worst = 0;
    for (i64 i = 0; i < count; i++)
        worst = fabs(steps[i] - usual) > fabs(steps[worst] - usual) + 1e-6 ? i : worst;
    const double widest = steps[worst];
    free(steps);
    stacking->uneven = true;
    if (reading->options[MV_READ_RESAMPLE_SLICES].integer)
        return MIVOX_OK;
    return mv_fail(
        MIVOX_ERROR_DATA,
        "the slices have a gap or uneven steps: %s and %s are %.4g mm apart, but most are %.4g mm. "
        "Give --resample-slices to interpolate",
        name_of(&stacking->slices[worst * volumes]).text,
        name_of(&stacking->slices[(worst + 1) * volumes]).text, widest, usual);
}

/* `step` leads from one position to the next, on average, and `rise` is its part along the normal. */
static mivox_status check_grid(const mv_reading *reading, mv_stacking *stacking, const double step[3],
                               double rise) {
    const mv_slice *first = stacking->slices;
    const double allowance = rounding_allowance(stacking, rise);
    bool even = true;
    for (i64 i = 0; i < stacking->count; i++) {
        const mv_slice *slice = &stacking->slices[i];
        const i64 position = i / stacking->geometry.size[3];
        const double steps = (slice->height - first->height) / rise;
        double expected[3];
        for (int axis = 0; axis < 3; axis++)
            expected[axis] = first->frame->position[axis] + steps * step[axis];
        if (!within(expected, slice->frame->position, 3,
                    fmax(allowance, 0.1 * first->frame->pixel_spacing[0])))
            return mv_fail(
                MIVOX_ERROR_DATA, "%s lies sideways of the line from %s to %s, so the slices form no grid",
                name_of(slice).text, name_of(first).text, name_of(&first[stacking->count - 1]).text);
        even &= fabs(steps - (double)position) * rise <= allowance;
    }
    return even ? MIVOX_OK : judge_uneven(reading, stacking);
}

static double lone_step(const mv_dicom_frame *frame) {
    return frame->slice_spacing != 0 ? fabs(frame->slice_spacing)
           : frame->thickness > 0    ? frame->thickness
                                     : 0;
}

static double or_one(double spacing) {
    return spacing > 0 ? spacing : 1;
}

static double seconds_of_day(double time) {
    return floor(time / 1e4) * 3600 + fmod(floor(time / 100), 100) * 60 + fmod(time, 100);
}

static double seconds_between_volumes(const mv_stacking *stacking) {
    const i64 last = stacking->geometry.size[3] - 1;
    const mv_dicom_frame *a = stacking->slices[0].frame, *b = stacking->slices[last].frame;
    const double trigger = (b->order[MV_ORDER_TRIGGER] - a->order[MV_ORDER_TRIGGER]) / 1000;
    const double clock = seconds_of_day(b->order[MV_ORDER_TIME]) - seconds_of_day(a->order[MV_ORDER_TIME]);
    const double seconds = trigger > 0 ? trigger / (double)last
                           : clock > 0 ? clock / (double)last
                                       : a->repetition_ms / 1000;
    return isfinite(seconds) ? or_one(seconds) : 1;
}

static mivox_status stack_placed(const mv_reading *reading, mv_stacking *stacking) {
    mivox_geometry *geometry = &stacking->geometry;
    double normal[3], steps[3][3];
    mv_cross3(stacking->slices->frame->orientation, stacking->slices->frame->orientation + 3, normal);
    if (mv_normalise3(normal) < 0.5)
        return mv_fail(MIVOX_ERROR_DATA, "the rows and columns of %s do not span a plane",
                       name_of(stacking->slices).text);
    for (i64 i = 0; i < stacking->count; i++)
        stacking->slices[i].height = mv_dot3(stacking->slices[i].frame->position, normal);
    MV_TRY(group_positions(stacking, &geometry->size[3]));
    const i64 positions = geometry->size[2] = stacking->count / geometry->size[3];
    const mv_dicom_frame *first = stacking->slices->frame;
    const mv_dicom_frame *last = stacking->slices[stacking->count - geometry->size[3]].frame;
    for (int i = 0; i < 3; i++) {
        steps[0][i] = first->orientation[i] * or_one(first->pixel_spacing[1]);
        steps[1][i] = first->orientation[3 + i] * or_one(first->pixel_spacing[0]);
        steps[2][i] = positions > 1 ? (last->position[i] - first->position[i]) / (double)(positions - 1)
                                    : normal[i] * or_one(lone_step(first));
    }
    const double rise = mv_dot3(steps[2], normal);
    MV_TRY(check_grid(reading, stacking, steps[2], rise));
    double sideways[3];
    mv_cross3(steps[2], normal, sideways);
    const double slip = mv_normalise3(sideways);
    if (slip > 1e-3 * rise && slip * (double)(positions - 1) > 0.1 * or_one(first->pixel_spacing[0]))
        mv_warn(reading->context,
                "%s: the slices are sheared by %.1f degrees (gantry tilt), and the image keeps that",
                reading->input.path, atan2(slip, rise) * 180 / M_PI);
    else if (slip > 1e-4 * rise) /* only rounding, which other programs would take for shear */
        for (int i = 0; i < 3; i++)
            steps[2][i] = normal[i] * rise;
    mv_place_grid(geometry, steps, first->position);
    geometry->spacing_known = first->pixel_spacing[0] > 0;
    if (geometry->size[3] > 1) {
        geometry->dimensions = 4;
        geometry->spacing[3] = seconds_between_volumes(stacking);
    }
    return MIVOX_OK;
}

static void stack_unplaced(const mv_reading *reading, mv_stacking *stacking) {
    mivox_geometry *geometry = &stacking->geometry;
    i64 kept = 0;
    order_position(stacking->slices, 0, stacking->count, &kept);
    stacking->count = kept;
    const mv_dicom_frame *first = stacking->slices->frame;
    geometry->size[2] = stacking->count;
    geometry->dimensions = stacking->count > 1 ? 3 : 2;
    geometry->spacing[0] = or_one(first->pixel_spacing[1]);
    geometry->spacing[1] = or_one(first->pixel_spacing[0]);
    geometry->spacing[2] = or_one(lone_step(first));
    geometry->spacing_known = first->pixel_spacing[0] > 0 && (stacking->count == 1 || lone_step(first) > 0);
    mv_warn(reading->context, "%s holds no position or orientation%s", reading->input.path,
            stacking->count > 1 ? ": the slices are in the order of their numbers" : "");
}

mivox_status mv_dicom_stack(const mv_reading *reading, mv_stacking *stacking) {
    const mv_slice *first = stacking->slices;
    for (const mv_slice *slice = first; slice < first + stacking->count; slice++) {
        const char *difference = difference_between(first, slice);
        if (difference)
            return mv_fail(MIVOX_ERROR_DATA, "%s and %s differ in %s, so the series is not one volume",
                           name_of(first).text, name_of(slice).text, difference);
    }
    stacking->geometry = mv_geometry(3, first->file->width, first->file->height, 1);
    if (is_placed(first))
        MV_TRY(stack_placed(reading, stacking));
    else
        stack_unplaced(reading, stacking);
    const i64 *size = stacking->geometry.size;
    for (i64 i = 0; i < stacking->count; i++)
        stacking->slices[i].frame->slot = i % size[3] * size[2] + i / size[3];
    return MIVOX_OK;
}
