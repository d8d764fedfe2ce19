#include "io/formats/nifti_meaning.h"

#include <math.h>

#include "core/numbers.h"
#include "io/text/text_header.h"
#include "io/voxels/notes.h"

enum { INTENT_LABEL = 1002, INTENT_MATRIX = 1004, INTENT_DISPLACEMENT = 1006, INTENT_VECTOR = 1007 };
enum { TIME_UNITS = 56, SECONDS = 8, MILLISECONDS = 16, MICROSECONDS = 24 };

static mivox_status keep_numbers(mivox_image *image, const char *name, const double *numbers, int count) {
    mv_text text = {0};
    for (int i = 0; i < count; i++)
        mv_text_printf(&text, i ? " %.9g" : "%.9g", isfinite(numbers[i]) ? numbers[i] : 0);
    const mivox_status status =
        text.failed ? mv_fail_memory() : mivox_image_set_property(image, name, text.data);
    mv_text_discard(&text);
    return status;
}

static bool find_numbers(const mivox_image *image, const char *name, double *numbers, int count) {
    const char *text = mivox_image_property(image, name);
    bool found = text && !mv_header_numbers("", text, numbers, count);
    for (int i = 0; found && i < count; i++)
        found = fabs(numbers[i]) < 1e18;
    return found;
}

bool mv_nifti_holds_ras_vectors(const mv_nifti_header *header) {
    return header->intent_code == INTENT_DISPLACEMENT && header->dim[0] >= 5 && header->dim[4] == 1 &&
           header->dim[5] == 3 && (header->datatype == 16 || header->datatype == 64);
}

void mv_mirror_vectors(mivox_type type, void *voxels, i64 count) {
    for (i64 i = 0; type == MIVOX_F32 && i < 2 * count; i++)
        ((f32 *)voxels)[i] = -((f32 *)voxels)[i];
    for (i64 i = 0; type == MIVOX_F64 && i < 2 * count; i++)
        ((f64 *)voxels)[i] = -((f64 *)voxels)[i];
}

/* What says how the components are laid out outlives new values. What says which statistic they are does not.
 */
static mivox_status take_intent(const mv_nifti_header *header, mivox_image *image) {
    const double code = header->intent_code;
    const double intent[] = {code, header->intent_p[0], header->intent_p[1], header->intent_p[2]};
    if (code == INTENT_LABEL)
        image->meaning.holds = MIVOX_HOLDS_LABELS;
    else if (code > 0 && code < INTENT_LABEL && !image->label_count)
        image->meaning.holds = MIVOX_HOLDS_VALUES;
    if (image->meaning.holds == MIVOX_HOLDS_LABELS)
        mv_doubt_float_labels(image);
    if (mv_nifti_holds_ras_vectors(header))
        mv_mirror_vectors(image->type, image->buffer.host, mv_volume_voxels(&image->geometry));
    const bool lays_out = image->meaning.components > 1 && code >= INTENT_MATRIX;
    return code == 0 || (lays_out && code == INTENT_VECTOR)
               ? MIVOX_OK
               : keep_numbers(image, lays_out ? "components-intent" : "intent", intent, 4);
}

static mivox_status take_timing(const mv_nifti_header *header, mivox_image *image) {
    const int unit = (int)header->xyzt_units & TIME_UNITS;
    const double in_second = unit == MILLISECONDS ? 1e3 : unit == MICROSECONDS ? 1e6 : 1;
    const bool has_step = header->pixdim[4] > 0;
    if (image->geometry.size[3] > image->meaning.components &&
        (unit < SECONDS || unit > MICROSECONDS || !has_step))
        MV_TRY(keep_numbers(image, "series-unit", &(double){has_step ? unit : 0}, 1));
    if (header->toffset != 0)
        MV_TRY(keep_numbers(image, "time-offset", &(double){header->toffset / in_second}, 1));
    const double slices[] = {header->dim_info, header->slice_code, header->slice_start, header->slice_end,
                             header->slice_duration / in_second};
    return slices[0] != 0 || slices[1] != 0 || slices[4] != 0 ? keep_numbers(image, "slice-timing", slices, 5)
                                                              : MIVOX_OK;
}

mivox_status mv_nifti_take_meaning(const mv_nifti_header *header, mivox_image *image) {
    if (header->dim[0] >= 5 && header->dim[5] > 1)
        image->meaning.components = (int)header->dim[5];
    if (!header->version) /* Analyze keeps other things in these places */
        return MIVOX_OK;
    MV_TRY(take_intent(header, image));
    return take_timing(header, image);
}

static void set_intent(const mivox_image *image, mv_nifti_header *header) {
    const int components = image->meaning.components;
    double intent[4];
    if (components > 1) {
        header->dim[0] = 5;
        header->dim[5] = components;
        header->dim[4] /= components;
        header->pixdim[5] = 1;
    }
    if (find_numbers(image, "intent", intent, 4) ||
        (components > 1 && find_numbers(image, "components-intent", intent, 4))) {
        header->intent_code = intent[0];
        for (int i = 0; i < 3; i++)
            header->intent_p[i] = intent[i + 1];
    } else if (components > 1 || image->meaning.holds == MIVOX_HOLDS_LABELS) {
        header->intent_code = components > 1 ? INTENT_VECTOR : INTENT_LABEL;
    }
}

void mv_nifti_set_meaning(const mivox_image *image, mv_nifti_header *header) {
    double numbers[5];
    set_intent(image, header);
    if (find_numbers(image, "series-unit", numbers, 1))
        header->xyzt_units += (double)((i64)numbers[0] & TIME_UNITS) - SECONDS;
    if (find_numbers(image, "time-offset", numbers, 1))
        header->toffset = numbers[0];
    if (find_numbers(image, "slice-timing", numbers, 5)) {
        header->dim_info = numbers[0];
        header->slice_code = numbers[1];
        header->slice_start = numbers[2];
        header->slice_end = numbers[3];
        header->slice_duration = numbers[4];
    }
}
