/* DICOM as a format: from the files of one series to its image. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/parallel.h"
#include "io/formats/dicom/series.h"
#include "io/voxels/raster.h"

mivox_status mv_dicom_name_file(const mv_reading *reading, const char *path, mivox_status status) {
    const bool named = !status || status == MIVOX_ERROR_FILE || strcmp(path, reading->input.path) == 0;
    return named ? status : mv_fail_within(status, "%s", mv_base_name(path));
}

typedef struct decoding {
    const mv_reading *reading;
    const mv_slice *slices;
    u8 *samples;
} decoding;

static mivox_status decode_slice(void *shared, int64_t index, int worker) {
    (void)worker;
    const decoding *work = shared;
    const mv_dicom *file = work->slices[index].file;
    const mv_dicom_frame *frames = file->frames.items;
    const i64 frame = work->slices[index].frame - frames;
    i64 count = 1;
    if (file->tiles[0] || file->coding == MV_DICOM_DEFLATED) { /* their first wanted frame does all */
        for (i64 earlier = frame - 1; earlier >= 0; earlier--)
            if (frames[earlier].slot >= 0)
                return MIVOX_OK;
        count = file->frames.count - frame;
    }
    return mv_dicom_name_file(work->reading, file->path, mv_dicom_decode(file, frame, count, work->samples));
}

/* Signed and unsigned slices may mix if the unsigned ones leave the top bit free. */
static mivox_status common_type(const mv_stacking *stacking, mv_sample *sample) {
    const mv_dicom *with_sign = NULL, *full = NULL;
    for (i64 i = 0; i < stacking->count; i++) {
        const mv_dicom *file = stacking->slices[i].file;
        if (mv_sample_kind((mv_sample)mv_dicom_type(file)) == 'i')
            with_sign = file;
        else if (file->bits_stored == file->bits_allocated || file->table.values)
            full = file;
    }
    if (with_sign && full)
        return mv_fail(MIVOX_ERROR_DATA, "%s is signed and %s is not, so the series is not one volume",
                       mv_base_name(with_sign->path), mv_base_name(full->path));
    *sample = (mv_sample)mv_dicom_type(with_sign ? with_sign : stacking->slices->file);
    return MIVOX_OK;
}

static mivox_status rescale(const mv_reading *reading, const mv_stacking *stacking, mivox_image **image) {
    mv_scaling *scales = calloc((size_t)stacking->count, sizeof *scales);
    if (!scales)
        return mv_fail_memory();
    for (i64 i = 0; i < stacking->count; i++)
        scales[stacking->slices[i].frame->slot] = stacking->slices[i].frame->scale;
    const mivox_status status = mv_rescale(reading->context, image, scales, stacking->count);
    free(scales);
    return status;
}

static mivox_status read_slices(const mv_reading *reading, mv_stacking *stacking, mivox_image **image) {
    MV_TRY(mv_dicom_stack(reading, stacking));
    const mv_dicom *first = stacking->slices->file;
    mv_raster raster = {.geometry = stacking->geometry, .channels = mv_dicom_channels(first)};
    MV_TRY(common_type(stacking, &raster.sample));
    MV_TRY(mv_raster_allocate(&raster));
    decoding work = {reading, stacking->slices, raster.samples};
    const mivox_status status =
        mv_parallel_reporting(reading->context, "reading", 0.1, 1, stacking->count, decode_slice, &work);
    MV_TRY(mv_raster_finish(reading, &raster, status, image));
    MV_TRY(rescale(reading, stacking, image));
    if (stacking->uneven)
        MV_TRY(mv_dicom_resample(reading, stacking, image));
    return mv_dicom_describe(stacking, *image);
}

/* Scanners may file the scout view with the slices that were planned on it. */
static void drop_localisers(const mv_reading *reading, const mv_dicom **files, i64 *count) {
    i64 kept = 0;
    for (i64 i = 0; i < *count; i++)
        if (!strstr(files[i]->image_type, "LOCALIZER")) {
            const mv_dicom *displaced = files[kept];
            files[kept++] = files[i];
            files[i] = displaced;
        }
    if (kept == 0 || kept == *count)
        return;
    mv_warn(reading->context, "%s: left out the series' localiser images (%lld)", reading->input.path,
            (long long)(*count - kept));
    *count = kept;
}

mivox_status mv_dicom_read_series(const mv_reading *reading, const mv_dicom **files, i64 count,
                                  mivox_image **image) {
    if (mv_dicom_has_structures(*files))
        return count == 1 ? mv_dicom_read_structures(*files, image)
                          : mv_fail(MIVOX_ERROR_DATA, "the series has %lld structure sets: name one's file",
                                    (long long)count);
    drop_localisers(reading, files, &count);
    const bool is_segmentation = *(*files)->segmentation_type || strcmp((*files)->modality, "SEG") == 0;
    MV_LIST(mv_slice) slices = {0};
    mivox_status status = MIVOX_OK;
    for (i64 i = 0; i < count; i++)
        for (i64 frame = 0; !status && frame < files[i]->frames.count; frame++)
            status = MV_APPEND(slices, (mv_slice){files[i], &files[i]->frames.items[frame], 0});
    mv_stacking stacking = {.slices = slices.items, .count = slices.count};
    if (!status)
        status = slices.items
                     ? (is_segmentation ? mv_dicom_read_segments : read_slices)(reading, &stacking, image)
                     : mv_fail_memory();
    free(slices.items);
    return status;
}

mivox_status mv_dicom_fail_without_pixels(const mv_dicom *file) {
    if (file->rows > 0)
        return mv_fail(MIVOX_ERROR_DATA, "the file is cut off before its pixel data");
    if (!*file->modality)
        return mv_fail(MIVOX_ERROR_DATA,
                       "this DICOM file has no pixel data; for a DICOMDIR, name its folder");
    return mv_fail(MIVOX_ERROR_DATA, "this DICOM file (%s) has no pixel data", file->modality);
}

static mivox_status read_dicom(const mv_reading *reading, mivox_image **image) {
    mv_dicom file;
    mivox_status status = mv_dicom_parse(reading, &file);
    if (!status && !mv_is_file(file.path))
        status = mv_fail(MIVOX_ERROR_UNSUPPORTED, "DICOM cannot be read from a pipe");
    if (!status)
        status = file.has_pixels || mv_dicom_has_structures(&file)
                     ? mv_dicom_read_series(reading, &(const mv_dicom *){&file}, 1, image)
                     : mv_dicom_fail_without_pixels(&file);
    mv_dicom_discard(&file);
    return status;
}

const mv_file_format mv_dicom_format = {
    .name = "DICOM",
    .endings = {".dcm", ".dicom", ".ima"},
    .recognise = mv_dicom_recognise,
    .read = read_dicom,
};
