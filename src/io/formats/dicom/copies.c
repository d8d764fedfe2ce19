/* Leaving out files that are in a folder twice. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/formats/dicom/series.h"

static int compare_attributes(const mv_slice *a, const mv_slice *b) {
    int order = mv_compare_numbers(a->frame->segment, b->frame->segment);
    for (int i = 0; i < MV_KEY_COUNT && !order; i++)
        order = mv_compare_numbers(a->frame->keys[i], b->frame->keys[i]);
    return order ? order : mv_compare_numbers((double)mv_frame_number(a), (double)mv_frame_number(b));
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
    return comparable && (same_uid || mv_is_placed(a)) && same_pixel_bytes(a->file, b->file);
}

void mv_dicom_drop_copies(mv_slice *slices, i64 start, i64 end, i64 *kept) {
    qsort(slices + start, (size_t)(end - start), sizeof *slices, compare_volumes);
    for (i64 i = start; i < end; i++)
        if (i == start || !is_copy(&slices[*kept - 1], &slices[i]))
            slices[(*kept)++] = slices[i];
}
