#include "apps/fdot/instrument/camera.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/parallel.h"

#define LEAST_COSINE 0.35 /* 70 degrees from the normal */
#define LEAST_SIGNAL 0.01 /* of a picture's brightest reading; below it the ratio is mostly noise */
#define MOST_SHIFT 0.1    /* of a bin, between its detector and the part of it that one picture sees */
enum { RAYS_ACROSS_A_BIN = 12 };

mivox_status mv_camera_set(mv_camera *camera, const mv_value *values, i64 width, i64 height) {
    const mv_value *pixel = &values[MV_CAMERA_PIXEL], *axis = &values[MV_CAMERA_AXIS];
    if (!pixel->given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "pixel is missing: give a pixel's size at the object, in mm");
    *camera = (mv_camera){width,
                          height,
                          {pixel->lengths.along[0], pixel->lengths.along[1]},
                          {(double)(width - 1) / 2, (double)(height - 1) / 2},
                          values[MV_CAMERA_ANGLE].number * M_PI / 180};
    if (!axis->given)
        return MIVOX_OK;
    const char *end = mv_fdot_numbers(axis->text, strchr(axis->text, ',') ? 2 : 1, camera->axis);
    return end && !*end ? MIVOX_OK
                        : mv_fail(MIVOX_ERROR_ARGUMENT, "axis-pixel must be COLUMN or COLUMN,ROW, not '%s'",
                                  axis->text);
}

double mv_camera_hit(const mivox_fdot *model, const mv_camera *camera, i64 frame, double column, double row,
                     double place[3]) {
    return mv_turntable_hit(model, mv_turntable_angle(model, frame) + camera->angle,
                            (column - camera->axis[0]) * camera->pixel[0],
                            (camera->axis[1] - row) * camera->pixel[1], place);
}

/* What one picture sees of one bin, in sums over its rays. */
typedef struct patch {
    f32 rays, place[3], light[MV_COLOURS];
    bool spoiled;
} patch;

typedef struct binning {
    const mivox_fdot *model;
    const mv_camera *camera;
    const mv_pictures *pictures;
    const void *voxels[MV_COLOURS], *dark;
    double saturation[MV_COLOURS];
    i64 size[3], bins, merged[2]; /* so many columns and rows share a ray */
    patch *patches;               /* [frame][bin] */
} binning;

/* The mean of a ray's pixels, less the dark frame. False if one is saturated or no number. */
static bool read_pixels(const binning *job, i64 frame, i64 column, i64 row, double light[MV_COLOURS]) {
    const mv_camera *camera = job->camera;
    const double count = (double)(job->merged[0] * job->merged[1]);
    for (i64 y = row; y < row + job->merged[1]; y++)
        for (i64 at = y * camera->width + column; at < y * camera->width + column + job->merged[0]; at++) {
            const double dark =
                job->dark ? mv_voxel_load(mivox_image_type(job->pictures->dark), job->dark, at) : 0;
            for (int colour = 0; colour < MV_COLOURS; colour++) {
                const double value =
                    mv_voxel_load(mivox_image_type(job->pictures->stacks[colour]), job->voxels[colour],
                                  frame * camera->width * camera->height + at);
                if (!(value < job->saturation[colour]) || !isfinite(value - dark))
                    return false;
                light[colour] += (value - dark) / count;
            }
        }
    return true;
}

static mivox_status bin_picture(void *shared, int64_t frame, int thread) {
    (void)thread;
    const binning *job = shared;
    const i64 *merged = job->merged;
    for (i64 row = 0; row + merged[1] <= job->camera->height; row += merged[1])
        for (i64 column = 0; column + merged[0] <= job->camera->width; column += merged[0]) {
            double place[3], light[MV_COLOURS] = {0};
            if (mv_camera_hit(job->model, job->camera, frame, (double)column + (double)(merged[0] - 1) / 2,
                              (double)row + (double)(merged[1] - 1) / 2, place) < LEAST_COSINE)
                continue;
            i64 at[3];
            for (int axis = 0; axis < 3; axis++)
                at[axis] = mv_clamp((i64)(place[axis] / job->pictures->bin), 0, job->size[axis] - 1);
            patch *seen = &job->patches[frame * job->bins + mv_voxel_number(job->size, at)];
            seen->spoiled |= !read_pixels(job, frame, column, row, light);
            seen->rays++;
            for (int axis = 0; axis < 3; axis++)
                seen->place[axis] += (f32)place[axis];
            for (int colour = 0; colour < MV_COLOURS; colour++)
                seen->light[colour] += (f32)light[colour];
        }
    return MIVOX_OK;
}

static mivox_status start_binning(binning *job, mv_arena *scratch) {
    const mv_pictures *pictures = job->pictures;
    const mv_camera *camera = job->camera;
    for (int colour = 0; colour < MV_COLOURS; colour++) {
        const i64 *size = mivox_image_geometry(pictures->stacks[colour])->size;
        if (size[0] != camera->width || size[1] != camera->height)
            return mv_fail(MIVOX_ERROR_DATA, "the excitation and emission pictures differ in size");
        if (size[2] * size[3] != job->model->sources.count)
            return mv_fail(MIVOX_ERROR_DATA, "there are %" PRId64 " %s pictures for %d sources",
                           size[2] * size[3], colour ? "emission" : "excitation", job->model->sources.count);
        MV_TRY(mivox_image_voxels(pictures->stacks[colour], &job->voxels[colour]));
        job->saturation[colour] = isnan(pictures->saturation)
                                      ? mv_type_highest(mivox_image_type(pictures->stacks[colour]))
                                      : pictures->saturation;
    }
    if (pictures->dark) {
        const i64 *size = mivox_image_geometry(pictures->dark)->size;
        if (size[0] != camera->width || size[1] != camera->height || size[2] * size[3] != 1)
            return mv_fail(MIVOX_ERROR_DATA, "the dark frame must be one picture of %" PRId64 "x%" PRId64,
                           camera->width, camera->height);
        MV_TRY(mivox_image_voxels(pictures->dark, &job->dark));
    }
    double bins = 1;
    for (int axis = 0; axis < 3; axis++) {
        job->size[axis] = (i64)ceil(job->model->body.extent[axis] / pictures->bin);
        bins *= (double)job->size[axis];
    }
    if (bins * job->model->sources.count > 0x1p26)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a bin of %g mm is too small for this medium", pictures->bin);
    job->bins = (i64)bins;
    for (int k = 0; k < 2; k++)
        job->merged[k] = mv_max((i64)(pictures->bin / RAYS_ACROSS_A_BIN / camera->pixel[k]), 1);
    MV_TAKE(scratch, job->patches, job->bins * job->model->sources.count);
    return MIVOX_OK;
}

/* A bin's detector lies amid the rays of the pictures that see most of it. False for a mere sliver. */
static bool find_detector(const binning *job, i64 bin, double place[3]) {
    const i64 frames = job->model->sources.count;
    double most = 0, rays = 0;
    for (i64 frame = 0; frame < frames; frame++)
        most = fmax(most, job->patches[frame * job->bins + bin].rays);
    const double ray_area =
        (double)(job->merged[0] * job->merged[1]) * job->camera->pixel[0] * job->camera->pixel[1];
    if (most * ray_area < 0.2 * job->pictures->bin * job->pictures->bin)
        return false;
    memset(place, 0, 3 * sizeof *place);
    for (const patch *seen = job->patches + bin; seen < job->patches + frames * job->bins; seen += job->bins)
        if (seen->rays >= 0.7 * most) {
            rays += seen->rays;
            for (int axis = 0; axis < 3; axis++)
                place[axis] += seen->place[axis];
        }
    for (int axis = 0; axis < 3; axis++)
        place[axis] /= rays;
    return true;
}

static bool sees_whole(const patch *seen, const double place[3], double bin) {
    double shift = 0;
    for (int axis = 0; axis < 3 && seen->rays > 0; axis++)
        shift += pow(seen->place[axis] / seen->rays - place[axis], 2);
    return seen->rays > 0 && sqrt(shift) <= MOST_SHIFT * bin;
}

static mivox_status collect(mivox_fdot *model, const binning *job, mv_fdot_points *detectors,
                            mv_arena *scratch, mv_sheet *sheet) {
    const i64 frames = model->sources.count;
    double *brightest;
    i64 seen_count = 0, spoiled = 0;
    MV_TAKE(scratch, brightest, frames);
    for (i64 i = 0; i < frames * job->bins; i++) {
        const patch *seen = &job->patches[i];
        seen_count += seen->rays > 0;
        if (seen->rays > 0 && !seen->spoiled)
            brightest[i / job->bins] =
                fmax(brightest[i / job->bins], seen->light[MV_EXCITATION] / seen->rays);
    }
    MV_TRY(mv_points_start(detectors, mv_min(seen_count, job->bins)));
    MV_TAKE(scratch, sheet->values, seen_count * sheet->columns);
    MV_TAKE(scratch, sheet->lines, seen_count);
    for (i64 bin = 0; bin < job->bins; bin++) {
        double place[3], normal[3];
        if (!find_detector(job, bin, place))
            continue;
        const i64 before = sheet->rows;
        for (i64 frame = 0; frame < frames; frame++) {
            const patch *seen = &job->patches[frame * job->bins + bin];
            if (!sees_whole(seen, place, job->pictures->bin))
                continue;
            spoiled += seen->spoiled;
            if (seen->spoiled || !(seen->light[MV_EXCITATION] / seen->rays > LEAST_SIGNAL * brightest[frame]))
                continue;
            const double row[] = {model->sources.ids[frame], detectors->count, seen->light[0] / seen->rays,
                                  seen->light[1] / seen->rays, NAN};
            memcpy(sheet->values + sheet->rows * sheet->columns, row, sizeof row);
            sheet->lines[sheet->rows++] = frame;
        }
        const double depth = mv_body_depth(&model->body, place, false, normal);
        for (int axis = 0; axis < 3 && isfinite(depth); axis++)
            place[axis] += depth * normal[axis];
        if (sheet->rows > before && !mv_points_add(&model->body, detectors, place, false))
            sheet->rows = before;
    }
    if (!sheet->rows)
        return mv_fail(MIVOX_ERROR_DATA, "the pictures give no readings: %s",
                       spoiled ? "they are saturated" : "check pixel, axis-pixel and the dark frame");
    if (spoiled)
        mv_fdot_warn(model, "left out %" PRId64 " readings with saturated pixels, and kept %" PRId64, spoiled,
                     sheet->rows);
    return MIVOX_OK;
}

mivox_status mv_camera_measure(mivox_fdot *model, const mv_camera *camera, const mv_pictures *pictures,
                               mv_arena *scratch, mv_sheet *sheet) {
    binning job = {.model = model, .camera = camera, .pictures = pictures};
    MV_TRY(start_binning(&job, scratch));
    MV_TRY(mv_parallel(model->context, model->sources.count, bin_picture, &job));
    *sheet = (mv_sheet){.name = "the pictures", .row_word = "frame", .columns = 5};
    mv_fdot_points found = {0};
    const mivox_status status = collect(model, &job, &found, scratch, sheet);
    mv_fdot_points *old = &model->detectors;
    if (status || (found.count == old->count && old->generated &&
                   memcmp(found.places, old->places, (size_t)found.count * sizeof *found.places) == 0)) {
        mv_arena_clear(&found.arena);
        return status;
    }
    mv_fdot_drop_fields(model);
    mv_arena_clear(&old->arena);
    *old = found;
    return MIVOX_OK;
}
