/* Choosing one series among those in a folder. */
#include <stdlib.h>
#include <string.h>

#include "io/formats/dicom/series.h"

static int compare_series(const mv_dicom *a, const mv_dicom *b) {
    const int by_number = (a->series_number > b->series_number) - (a->series_number < b->series_number);
    return by_number ? by_number : strcmp(a->series_uid, b->series_uid);
}

static int compare_files(const void *first, const void *second) {
    const mv_dicom *a = *(const mv_dicom *const *)first, *b = *(const mv_dicom *const *)second;
    const int by_series = compare_series(a, b);
    return by_series ? by_series : (a > b) - (a < b);
}

typedef struct series {
    i64 start, end, frames;
    int rank;     /* among the series of the same number */
    char key[40]; /* for --series: the number, or 3.1 and 3.2 where several share it */
} series;

static bool next_series(const mv_dicom **files, i64 count, series *next) {
    if (next->end == count)
        return false;
    const mv_dicom *first = files[next->start = next->end];
    for (next->frames = 0; next->end < count && compare_series(first, files[next->end]) == 0; next->end++)
        next->frames += files[next->end]->frames.count;
    next->rank =
        next->start > 0 && files[next->start - 1]->series_number == first->series_number ? next->rank + 1 : 1;
    if (next->rank > 1 || (next->end < count && files[next->end]->series_number == first->series_number))
        mv_format(next->key, sizeof next->key, "%.0f.%d", first->series_number, next->rank);
    else
        mv_format(next->key, sizeof next->key, "%.0f", first->series_number);
    return true;
}

static mivox_status list_series(const mv_dicom **files, i64 count, const char *wanted) {
    mv_text list = {0};
    int total = 0, unlisted = 0;
    for (series next = {0}; next_series(files, count, &next); total++) {
        const mv_dicom *file = files[next.start];
        if (list.length > MV_MESSAGE_SIZE * 3 / 4)
            unlisted++;
        else
            mv_text_printf(&list, "%s%s (%.8s %lldx%lldx%lld%s%.28s)", total ? ", " : "", next.key,
                           file->modality, (long long)file->width, (long long)file->height,
                           (long long)next.frames, *file->description ? " " : "", file->description);
    }
    if (unlisted)
        mv_text_printf(&list, " and %d more", unlisted);
    const char *text = list.data && !list.failed ? list.data : "";
    if (wanted)
        mv_set_message("there is no series '%s'. Give --series one of: %s", wanted, text);
    else
        mv_set_message("there are %d series. Give --series one of: %s", total, text);
    mv_text_discard(&list);
    return MIVOX_ERROR_DATA;
}

/* Scanners may file the scout view with the slices that were planned on it. */
static void drop_localisers(const mv_reading *reading, const mv_dicom **files, i64 *count) {
    i64 kept = 0;
    for (i64 i = 0; i < *count; i++)
        if (!strstr(files[i]->image_type, "LOCALIZER"))
            files[kept++] = files[i];
    if (kept == 0 || kept == *count)
        return;
    mv_warn(reading->context, "%s: left out the series' localiser images (%lld)", reading->input.path,
            (long long)(*count - kept));
    *count = kept;
}

mivox_status mv_dicom_choose_series(const mv_reading *reading, const mv_dicom **files, i64 *count) {
    const char *wanted = reading->options[MV_READ_SERIES].text;
    qsort(files, (size_t)*count, sizeof *files, compare_files);
    for (series next = {0}; next_series(files, *count, &next);)
        if (wanted ? strcmp(wanted, next.key) == 0 || strcmp(wanted, files[next.start]->series_uid) == 0
                   : next.end - next.start == *count) {
            *count = next.end - next.start;
            memmove(files, files + next.start, (size_t)*count * sizeof *files);
            drop_localisers(reading, files, count);
            return MIVOX_OK;
        }
    return list_series(files, *count, wanted);
}
