/* Ordering slices by their positions (PS3.3, C.7.6.2), and judging whether they form a grid. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/formats/dicom/series.h"
#include "io/voxels/axes.h"

mv_slice_name mv_name_of(const mv_slice *slice) {
    mv_slice_name name;
    const mv_dicom *file = slice->file;
    if (file->frames.count > 1)
        mv_format(name.text, sizeof name.text, "frame %td of %s", slice->frame - file->frames.items + 1,
                  mv_base_name(file->path));
    else
        mv_format(name.text, sizeof name.text, "%s", mv_base_name(file->path));
    return name;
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
    if (mv_is_placed(a) != mv_is_placed(b))
        return "having a position";
    if (mv_is_placed(a) && !within(a->frame->orientation, b->frame->orientation, 6, 1e-3))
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

int mv_compare_heights(const void *a, const void *b) {
    return mv_compare_numbers(((const mv_slice *)a)->height, ((const mv_slice *)b)->height);
}

static mivox_status group_positions(mv_stacking *stacking) {
    i64 *volumes = &stacking->geometry.size[3];
    mv_slice *slices = stacking->slices;
    const double pixel = slices->frame->pixel_spacing[0],
                 tolerance = pixel > 0 ? fmin(0.015, 0.05 * pixel) : 0.015;
    qsort(slices, (size_t)stacking->count, sizeof *slices, mv_compare_heights);
    i64 kept = 0;
    for (i64 start = 0, end = 0; start < stacking->count; start = end) {
        while (end < stacking->count && slices[end].height - slices[start].height <= tolerance)
            end++;
        const i64 first = kept;
        mv_dicom_drop_copies(slices, start, end, &kept);
        if (start == 0)
            *volumes = kept;
        if (kept - first != *volumes)
            return mv_fail(
                MIVOX_ERROR_DATA,
                "slices are missing or repeated: %lld at the position of %s, but %lld at that of %s",
                (long long)*volumes, mv_name_of(slices).text, (long long)(kept - first),
                mv_name_of(&slices[first]).text);
    }
    stacking->count = kept;
    stacking->geometry.size[2] = kept / *volumes;
    return mv_dicom_sort_volumes(stacking);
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

static mivox_status judge_uneven(const mv_reading *reading, mv_stacking *stacking) {
    const i64 volumes = stacking->geometry.size[3], count = stacking->geometry.size[2] - 1;
    double *steps = calloc(2 * (size_t)count, sizeof *steps), *sorted = steps + count;
    if (!steps)
        return mv_fail_memory();
    for (i64 i = 0; i < count; i++)
        sorted[i] = steps[i] =
            stacking->slices[(i + 1) * volumes].height - stacking->slices[i * volumes].height;
    qsort(sorted, (size_t)count, sizeof *sorted, mv_compare_doubles);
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
        mv_name_of(&stacking->slices[worst * volumes]).text,
        mv_name_of(&stacking->slices[(worst + 1) * volumes]).text, widest, usual);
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
                mv_name_of(slice).text, mv_name_of(first).text, mv_name_of(&first[stacking->count - 1]).text);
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

static mivox_status stack_placed(const mv_reading *reading, mv_stacking *stacking) {
    mivox_geometry *geometry = &stacking->geometry;
    double normal[3], steps[3][3];
    mv_cross3(stacking->slices->frame->orientation, stacking->slices->frame->orientation + 3, normal);
    if (mv_normalise3(normal) < 0.5)
        return mv_fail(MIVOX_ERROR_DATA, "the rows and columns of %s do not span a plane",
                       mv_name_of(stacking->slices).text);
    for (i64 i = 0; i < stacking->count; i++)
        stacking->slices[i].height = mv_dot3(stacking->slices[i].frame->position, normal);
    MV_TRY(group_positions(stacking));
    const i64 positions = geometry->size[2];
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
    return MIVOX_OK;
}

/* Their numbers are all that shows a missing slice. */
static mivox_status check_instance_numbers(const mv_stacking *stacking) {
    const mv_slice *slices = stacking->slices;
    double least = INFINITY;
    for (int pass = 0; pass < 2; pass++)
        for (i64 i = 1; i < stacking->count; i++) {
            const double step =
                slices[i].frame->keys[MV_KEY_INSTANCE] - slices[i - 1].frame->keys[MV_KEY_INSTANCE];
            least = step > 0 ? fmin(least, step) : least;
            if (pass && step > least)
                return mv_fail(
                    MIVOX_ERROR_DATA,
                    "the slices have no positions, and their numbers have a gap between %s and %s: "
                    "add the missing slice, or name one file",
                    mv_name_of(&slices[i - 1]).text, mv_name_of(&slices[i]).text);
        }
    return MIVOX_OK;
}

static mivox_status stack_unplaced(const mv_reading *reading, mv_stacking *stacking) {
    mivox_geometry *geometry = &stacking->geometry;
    bool numbered = true;
    for (i64 i = 0; i < stacking->count; i++)
        numbered &= (stacking->slices[i].height = stacking->slices[i].frame->slice_number) > 0;
    if (numbered) {
        MV_TRY(group_positions(stacking));
    } else {
        geometry->size[2] = 0;
        mv_dicom_drop_copies(stacking->slices, 0, stacking->count, &geometry->size[2]);
        stacking->count = geometry->size[2];
        MV_TRY(check_instance_numbers(stacking));
    }
    const mv_dicom_frame *first = stacking->slices->frame;
    const bool is_flat = geometry->size[2] == 1;
    geometry->dimensions = is_flat ? 2 : 3;
    geometry->spacing[0] = or_one(first->pixel_spacing[1]);
    geometry->spacing[1] = or_one(first->pixel_spacing[0]);
    geometry->spacing[2] = or_one(lone_step(first));
    geometry->spacing_known = first->pixel_spacing[0] > 0 && (is_flat || lone_step(first) > 0);
    mv_warn(reading->context, "%s holds no position or orientation%s", reading->input.path,
            is_flat ? "" : ": the slices are in the order of their numbers");
    return MIVOX_OK;
}

mivox_status mv_dicom_check_alike(const mv_stacking *stacking) {
    const mv_slice *first = stacking->slices;
    for (const mv_slice *slice = first; slice < first + stacking->count; slice++) {
        const char *difference = difference_between(first, slice);
        if (difference)
            return mv_fail(MIVOX_ERROR_DATA, "%s and %s differ in %s, so the series is not one volume",
                           mv_name_of(first).text, mv_name_of(slice).text, difference);
    }
    return MIVOX_OK;
}

mivox_status mv_dicom_stack(const mv_reading *reading, mv_stacking *stacking) {
    const mv_slice *first = stacking->slices;
    MV_TRY(mv_dicom_check_alike(stacking));
    stacking->geometry = mv_geometry(3, first->file->width, first->file->height, 1);
    MV_TRY((mv_is_placed(first) ? stack_placed : stack_unplaced)(reading, stacking));
    const i64 *size = stacking->geometry.size;
    if (size[3] > 1)
        stacking->geometry.dimensions = 4;
    for (i64 i = 0; i < stacking->count; i++)
        stacking->slices[i].frame->slot = i % size[3] * size[2] + i / size[3];
    return MIVOX_OK;
}
