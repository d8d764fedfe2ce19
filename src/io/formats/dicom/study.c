#include "io/formats/dicom/study.h"

#include <stdlib.h>
#include <string.h>

#include "core/contours.h"
#include "core/lattice.h"
#include "core/parallel.h"
#include "core/sources.h"
#include "io/formats/dicom/series.h"

static mivox_status survey_file(void *shared, int64_t index, int worker) {
    (void)worker;
    const mv_study *study = shared;
    mv_study_file *entry = &study->files[index];
    const char *path = study->paths[index];
    mv_reading reading;
    MV_TRY(mv_reading_open(&reading, study->reading->context, study->reading->options, path));
    if (reading.gzipped && mv_dicom_recognise(&reading))
        entry->status = mv_fail(MIVOX_ERROR_UNSUPPORTED, "the file is gzipped: unpack it with gunzip");
    else if (mv_dicom_recognise(&reading) && !mv_same_text(mv_base_name(path), "DICOMDIR"))
        entry->status = mv_dicom_parse(&reading, &entry->file);
    else if (mv_ends_with(path, ".dcm") && reading.input.size < 132)
        entry->status = mv_fail(MIVOX_ERROR_DATA, "the file is empty or cut off");
    mv_input_close(&reading.input);
    if (!entry->status && !entry->file.has_pixels && entry->file.rows > 0 && entry->file.bits_allocated > 0)
        entry->status = mv_dicom_fail_without_pixels(&entry->file);
    if (!entry->status)
        return MIVOX_OK;
    mv_dicom_name_file(study->reading, path, entry->status);
    entry->message = strdup(mivox_error_message());
    return entry->message ? MIVOX_OK : mv_fail_memory();
}

static const mv_study_file *entry_of(const mv_dicom *file) {
    return (const mv_study_file *)file;
}

static int compare_series(const mv_dicom *a, const mv_dicom *b) {
    const int by_number = mv_compare_numbers(a->series_number, b->series_number);
    return by_number ? by_number : strcmp(a->series_uid, b->series_uid);
}

static int compare_files(const void *first, const void *second) {
    const mv_dicom *a = *(const mv_dicom *const *)first, *b = *(const mv_dicom *const *)second;
    const int by_series = compare_series(a, b);
    const int by_damage = (entry_of(a)->status != MIVOX_OK) - (entry_of(b)->status != MIVOX_OK);
    return by_series ? by_series : by_damage ? by_damage : (a > b) - (a < b);
}

static bool is_sound(const mv_series *series) {
    return !entry_of(*series->files)->status;
}

static mivox_status add_series(mv_study *study, const mv_dicom **files, i64 count) {
    mv_series series = {.files = files};
    for (; series.count < count && (!series.count || !entry_of(files[series.count])->status); series.count++)
        series.frames += files[series.count]->frames.count;
    return MV_APPEND(study->series, series);
}

/* A file that is cut off before its series' number or UID may be of any. */
static void blame_series(const mv_study *study, const mv_study_file *damaged) {
    const char *uid = damaged->file.series_uid;
    for (i64 i = 0; i < study->series.count; i++) {
        mv_series *series = &study->series.items[i];
        if (!series->damaged && (!*uid || strcmp(uid, (*series->files)->series_uid) == 0))
            series->damaged = damaged;
    }
}

static mivox_status group_series(mv_study *study) {
    const mv_dicom **files = study->sorted;
    i64 count = 0;
    for (const mv_study_file *entry = study->files; entry < study->files + study->count; entry++)
        if (entry->file.has_pixels || (!entry->status && mv_dicom_has_structures(&entry->file))) {
            files[count++] = &entry->file;
            MV_TRY(mv_note_source(entry->file.path, NULL));
        }
    qsort((void *)files, (size_t)count, sizeof *files, compare_files);
    for (i64 start = 0, end = 0; start < count; start = end) {
        while (end < count && compare_series(files[start], files[end]) == 0)
            end++;
        MV_TRY(add_series(study, files + start, end - start));
    }
    mv_series *series = study->series.items;
    for (i64 i = 0, rank = 0; i < study->series.count; i++) {
        const double number = (*series[i].files)->series_number;
        rank = i && (*series[i - 1].files)->series_number == number ? rank + 1 : 1;
        if (rank > 1 || (i + 1 < study->series.count && (*series[i + 1].files)->series_number == number))
            mv_format(series[i].key, sizeof series->key, "%.0f.%d", number, (int)rank);
        else
            mv_format(series[i].key, sizeof series->key, "%.0f", number);
    }
    for (i64 i = 0; i < study->count; i++)
        if (study->files[i].status)
            blame_series(study, &study->files[i]);
    return MIVOX_OK;
}

mivox_status mv_study_open(const mv_reading *reading, char *const *paths, i64 count, mv_study *study) {
    *study = (mv_study){reading, paths, count, calloc((size_t)count + 1, sizeof *study->files),
                        .sorted = (const mv_dicom **)calloc((size_t)count + 1, sizeof *study->sorted)};
    if (!study->files || !study->sorted)
        return mv_fail_memory();
    mv_sources *sources = mv_sources_use(NULL); /* other files in the folder are no inputs */
    const mivox_status status =
        mv_parallel_reporting(reading->context, "reading", 0, 0.1, count, survey_file, study);
    mv_sources_use(sources);
    return status ? status : group_series(study);
}

void mv_study_discard(mv_study *study) {
    for (i64 i = 0; study->files && i < study->count; i++) {
        mv_dicom_discard(&study->files[i].file);
        free(study->files[i].message);
    }
    free(study->files);
    free((void *)study->sorted);
    MV_DISCARD(study->series);
}

static mivox_status refuse_with_list(const mv_study *study, const char *wanted) {
    mv_text list = {0};
    int unlisted = 0;
    for (i64 i = 0; i < study->series.count; i++) {
        const mv_series *series = &study->series.items[i];
        const mv_dicom *file = *series->files;
        if (list.length > MV_MESSAGE_SIZE * 3 / 4) {
            unlisted++;
            continue;
        }
        mv_text_printf(&list, "%s%s (%.8s", i ? ", " : "", series->key, file->modality);
        if (series->frames)
            mv_text_printf(&list, " %lldx%lldx%lld", (long long)file->width, (long long)file->height,
                           (long long)series->frames);
        mv_text_printf(&list, "%s%.28s)", *file->description ? " " : "", file->description);
    }
    if (unlisted)
        mv_text_printf(&list, " and %d more, which mivox series lists", unlisted);
    const char *text = list.data && !list.failed ? list.data : "";
    if (wanted)
        mv_set_message("there is no series '%s'. Give --series one of: %s", wanted, text);
    else
        mv_set_message("there are %d series. Give --series one of: %s", (int)study->series.count, text);
    mv_text_discard(&list);
    return MIVOX_ERROR_DATA;
}

mivox_status mv_study_find(const mv_study *study, const char *wanted, const mv_series **series) {
    for (i64 i = 0; i < study->series.count; i++) {
        *series = &study->series.items[i];
        if (strcmp(wanted, (*series)->key) == 0 || strcmp(wanted, (*(*series)->files)->series_uid) == 0)
            return MIVOX_OK;
    }
    return refuse_with_list(study, wanted);
}

/* The series that a structure set was drawn on, or NULL. */
static const mv_series *find_scan(const mv_study *study, const mv_dicom *structures) {
    const char *uid = mv_dicom_text(mv_dicom_find(structures, NULL, MV_DICOM_SERIES_UID));
    for (const mv_series *series = study->series.items; series < study->series.items + study->series.count;
         series++)
        if (*uid && (*series->files)->has_pixels && !series->damaged &&
            strcmp(uid, (*series->files)->series_uid) == 0)
            return series;
    return NULL;
}

static mivox_status draw_on_scan(const mv_study *study, const mv_series *series, mivox_image **image) {
    mivox_image *contours = *image, *scan = NULL;
    *image = NULL;
    mivox_status status = mv_dicom_read_series(study->reading, series->files, series->count, &scan);
    if (!status)
        status = mv_image_on_grid(study->reading->context, contours, &scan->geometry, image);
    mivox_image_release(contours);
    mivox_image_release(scan);
    return status;
}

mivox_status mv_study_read(const mv_study *study, const mv_series *series, mivox_image **image) {
    if (series->damaged)
        return mv_fail(series->damaged->status, "%s", series->damaged->message);
    MV_TRY(mv_dicom_read_series(study->reading, series->files, series->count, image));
    const mv_value *options = study->reading->options;
    const bool needs_grid =
        mv_has_contours(*image) && !options[MV_READ_LIKE].given && !options[MV_READ_PARTNER].integer;
    const mv_series *scan = needs_grid ? find_scan(study, *series->files) : NULL;
    return scan ? draw_on_scan(study, scan, image) : MIVOX_OK;
}

/* A scan comes before the structure sets and unreadable series beside it. */
static mivox_status find_only_series(const mv_study *study, const mv_series **chosen) {
    for (int with_pixels = 1; with_pixels >= 0 && !*chosen; with_pixels--)
        for (i64 i = 0; i < study->series.count; i++) {
            const mv_series *series = &study->series.items[i];
            if (!is_sound(series) || (*series->files)->has_pixels != with_pixels)
                continue;
            if (*chosen)
                return refuse_with_list(study, NULL);
            *chosen = series;
        }
    for (const mv_study_file *entry = study->files; entry < study->files + study->count; entry++) {
        if (entry->status && (!*chosen || !(*(*chosen)->files)->has_pixels))
            return mv_fail(entry->status, "%s", entry->message);
        if (entry->status && !(*chosen)->damaged)
            mv_warn(study->reading->context, "%s: skipped a file of another series: %s",
                    study->reading->input.path, entry->message);
    }
    return MIVOX_OK;
}

mivox_status mv_dicom_read_files(const mv_reading *reading, char *const *paths, i64 count,
                                 mivox_image **image) {
    const char *wanted = reading->options[MV_READ_SERIES].text;
    const mv_series *series = NULL;
    mv_study study;
    mivox_status status = mv_study_open(reading, paths, count, &study);
    if (!status)
        status = wanted && study.series.count ? mv_study_find(&study, wanted, &series)
                                              : find_only_series(&study, &series);
    if (!status && series)
        status = mv_study_read(&study, series, image);
    mv_study_discard(&study);
    return status;
}
