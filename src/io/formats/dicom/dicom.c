/* DICOM as a format: one file, or the files of a folder. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/parallel.h"
#include "core/sources.h"
#include "io/formats/dicom/series.h"
#include "io/voxels/raster.h"

static mivox_status name_file(const mv_reading *reading, const char *path, mivox_status status) {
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
    if (file->mosaic_side || file->coding == MV_DICOM_DEFLATED) { /* their first wanted frame does all */
        for (i64 earlier = frame - 1; earlier >= 0; earlier--)
            if (frames[earlier].slot >= 0)
                return MIVOX_OK;
        count = file->frames.count - frame;
    }
    return name_file(work->reading, file->path, mv_dicom_decode(file, frame, count, work->samples));
}

/* Signed and unsigned slices may mix if the unsigned ones leave the top bit free. */
static mivox_status common_type(const mv_stacking *stacking, mv_sample *sample) {
    const mv_dicom *with_sign = NULL, *full = NULL;
    for (i64 i = 0; i < stacking->count; i++) {
        const mv_dicom *file = stacking->slices[i].file;
        if (mv_sample_kind((mv_sample)mv_dicom_type(file)) == 'i')
            with_sign = file;
        else if (file->bits_stored == file->bits_allocated)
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

static mivox_status set_properties(const mv_dicom *file, mivox_image *image) {
    if (*file->modality)
        MV_TRY(mivox_image_set_property(image, "modality", file->modality));
    const bool of_eye = strncmp(file->modality, "OP", 2) == 0;
    if (of_eye && (strcmp(file->laterality, "L") == 0 || strcmp(file->laterality, "R") == 0))
        MV_TRY(mivox_image_set_property(image, "eye", *file->laterality == 'L' ? "left" : "right"));
    return MIVOX_OK;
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
    if (first->modality_table.size)
        mv_warn(reading->context, "%s: the modality look-up table is not applied", reading->input.path);
    return set_properties(first, *image);
}

static mivox_status read_series(const mv_reading *reading, const mv_dicom **files, i64 count,
                                mivox_image **image) {
    MV_LIST(mv_slice) slices = {0};
    mivox_status status = MIVOX_OK;
    for (i64 i = 0; i < count; i++)
        for (i64 frame = 0; !status && frame < files[i]->frames.count; frame++)
            status = MV_APPEND(slices, (mv_slice){files[i], &files[i]->frames.items[frame], 0});
    mv_stacking stacking = {.slices = slices.items, .count = slices.count};
    if (!status)
        status = slices.items ? read_slices(reading, &stacking, image) : mv_fail_memory();
    free(slices.items);
    return status;
}

static mivox_status fail_without_pixels(const mv_dicom *file) {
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
        status = file.has_pixels ? read_series(reading, &(const mv_dicom *){&file}, 1, image)
                                 : fail_without_pixels(&file);
    mv_dicom_discard(&file);
    return status;
}

typedef struct folder_entry {
    mv_dicom file;
    mivox_status status; /* counts only if the file may belong to the chosen series */
    char *message;
} folder_entry;

typedef struct survey {
    const mv_reading *reading;
    char *const *paths;
    folder_entry *entries;
} survey;

static mivox_status survey_file(void *shared, int64_t index, int worker) {
    (void)worker;
    const survey *work = shared;
    folder_entry *entry = &work->entries[index];
    const char *path = work->paths[index];
    mv_reading reading;
    MV_TRY(mv_reading_open(&reading, work->reading->context, work->reading->options, path));
    if (reading.gzipped && mv_dicom_recognise(&reading))
        entry->status = mv_fail(MIVOX_ERROR_UNSUPPORTED, "the file is gzipped: unpack it with gunzip");
    else if (mv_dicom_recognise(&reading) && !mv_same_text(mv_base_name(path), "DICOMDIR"))
        entry->status = mv_dicom_parse(&reading, &entry->file);
    else if (mv_ends_with(path, ".dcm") && reading.input.size < 132)
        entry->status = mv_fail(MIVOX_ERROR_DATA, "the file is empty or cut off");
    mv_input_close(&reading.input);
    if (!entry->status && !entry->file.has_pixels && entry->file.rows > 0 && entry->file.bits_allocated > 0)
        entry->status = fail_without_pixels(&entry->file);
    if (!entry->status)
        return MIVOX_OK;
    name_file(work->reading, path, entry->status);
    entry->message = strdup(mivox_error_message());
    return entry->message ? MIVOX_OK : mv_fail_memory();
}

/* `images` has room for every file. */
static mivox_status read_surveyed(const survey *work, i64 count, const mv_dicom **images,
                                  mivox_image **image) {
    i64 found = 0;
    for (i64 i = 0; i < count; i++)
        if (!work->entries[i].status && work->entries[i].file.has_pixels)
            images[found++] = &work->entries[i].file;
    if (found)
        MV_TRY(mv_dicom_choose_series(work->reading, images, &found));
    for (const folder_entry *entry = work->entries; entry < work->entries + count; entry++) {
        const char *series = entry->file.series_uid;
        if (entry->status && (!found || !*series || strcmp(series, images[0]->series_uid) == 0))
            return mv_fail(entry->status, "%s", entry->message);
        if (entry->status && !work->reading->options[MV_READ_SERIES].given)
            mv_warn(work->reading->context, "%s: skipped a file of another series: %s",
                    work->reading->input.path, entry->message);
    }
    return found ? read_series(work->reading, images, found, image) : MIVOX_OK;
}

mivox_status mv_dicom_read_files(const mv_reading *reading, char *const *paths, i64 count,
                                 mivox_image **image) {
    survey work = {reading, paths, calloc((size_t)count + 1, sizeof *work.entries)};
    const mv_dicom **images = calloc((size_t)count + 1, sizeof *images);
    mv_sources *sources = mv_sources_use(NULL); /* other files in the folder are no inputs */
    mivox_status status = work.entries && images ? mv_parallel_reporting(reading->context, "reading", 0, 0.1,
                                                                         count, survey_file, &work)
                                                 : mv_fail_memory();
    mv_sources_use(sources);
    for (i64 i = 0; !status && i < count; i++)
        if (work.entries[i].file.has_pixels)
            status = mv_note_source(paths[i], NULL);
    if (!status)
        status = read_surveyed(&work, count, images, image);
    for (i64 i = 0; work.entries && i < count; i++) {
        mv_dicom_discard(&work.entries[i].file);
        free(work.entries[i].message);
    }
    free(work.entries);
    free(images);
    return status;
}

const mv_file_format mv_dicom_format = {
    .name = "DICOM",
    .endings = {".dcm", ".dicom", ".ima"},
    .recognise = mv_dicom_recognise,
    .read = read_dicom,
};
