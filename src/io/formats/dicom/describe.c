/* What a series says about its image, beside voxels and grid. */
#include <stdlib.h>
#include <string.h>

#include "io/formats/dicom/series.h"

enum { PADDING = 0x00280120, PADDING_LIMIT = 0x00280121, LOWEST_HU = -1024, HIGHEST_HU = 3071 };

static mivox_status set_list(mivox_image *image, const char *name, mv_text *text) {
    char *list;
    MV_TRY(mv_text_finish(text, &list));
    const mivox_status status = mivox_image_set_property(image, name, list);
    free(list);
    return status;
}

static mivox_status list_key(const mv_stacking *stacking, int key, const char *name, mivox_image *image) {
    mv_text text = {0};
    bool varies = false;
    for (i64 i = 0; i < stacking->geometry.size[3]; i++) {
        mv_text_printf(&text, "%s%.6g", i ? " " : "", stacking->slices[i].frame->keys[key]);
        varies |= stacking->slices[i].frame->keys[key] != stacking->slices->frame->keys[key];
    }
    if (varies)
        return set_list(image, name, &text);
    mv_text_discard(&text);
    return MIVOX_OK;
}

/* What lies outside a CT's field of view, unless it is a value that air or tissue has. Of a range, the end
 * that is nearer to those. */
static mivox_status describe_padding(const mv_slice *slice, mivox_image *image) {
    double nearest = INFINITY;
    for (u32 tag = PADDING; tag <= PADDING_LIMIT; tag++) {
        const mv_dicom_entry *entry = mv_dicom_find(slice->file, NULL, tag);
        const double stored =
            slice->file->is_signed != 0 ? (i16)mv_dicom_short(entry, 0) : mv_dicom_short(entry, 0);
        const double value = stored * slice->frame->scale.slope + slice->frame->scale.intercept;
        if (entry && entry->size >= 2 && fabs(value) < fabs(nearest))
            nearest = value;
    }
    if (!isfinite(nearest) || (nearest >= LOWEST_HU && nearest <= HIGHEST_HU) || slice->file->table.values)
        return MIVOX_OK;
    mv_text text = {0};
    mv_text_printf(&text, "%.10g", nearest);
    return set_list(image, "padding", &text);
}

/* On a picture of the fundus, the patient's left is on the right and the head is up. Locations on that
 * picture come first, as devices that give them may fill in the same patient's axes for every scan. */
static mivox_status describe_eye(const mv_stacking *stacking, mivox_image *image) {
    const char *side = stacking->slices->file->laterality;
    if (strcmp(side, "L") == 0 || strcmp(side, "R") == 0)
        MV_TRY(mivox_image_set_property(image, "eye", *side == 'L' ? "left" : "right"));
    const mv_dicom_frame *first = stacking->slices->frame,
                         *last = stacking->slices[stacking->count - 1].frame;
    double rightward = first->on_fundus[3] - first->on_fundus[1],
           along_up = first->on_fundus[0] - first->on_fundus[2];
    double upward = first->on_fundus[0] - last->on_fundus[0],
           across = last->on_fundus[1] - first->on_fundus[1];
    if (!(hypot(rightward, along_up) > 0)) {
        if (!mv_is_placed(stacking->slices) || fabs(first->orientation[4]) < 0.7)
            return MIVOX_OK;
        rightward = first->orientation[0];
        along_up = first->orientation[2];
        upward = last->position[2] - first->position[2];
        across = last->position[0] - first->position[0];
    }
    const bool is_level = fabs(along_up) <= 0.25 * fabs(rightward);
    MV_TRY(mivox_image_set_property(image, "first-column",
                                    !is_level       ? "neither"
                                    : rightward > 0 ? "left"
                                                    : "right"));
    if (is_level && fabs(upward) > fabs(across))
        MV_TRY(mivox_image_set_property(image, "first-bscan", upward > 0 ? "inferior" : "superior"));
    return MIVOX_OK;
}

/* A CT must state its unit only if that is not HU. One with no air in view still gets a type that holds air.
 */
static mivox_status describe_hounsfield(const mv_slice *slice, mivox_image *image) {
    const char *unit = slice->file->rescale_type;
    if (*unit && strcmp(unit, "HU") != 0)
        return MIVOX_OK;
    if (image->type == MIVOX_U16 && slice->frame->scale.intercept < 0) {
        u16 bits = 0;
        for (i64 i = 0, count = mv_total_voxels(&image->geometry); i < count; i++)
            bits |= ((const u16 *)image->buffer.host)[i];
        image->type = bits > INT16_MAX ? MIVOX_U16 : MIVOX_I16;
    }
    return mv_type_lowest(image->type) < 0 ? mivox_image_set_property(image, "unit", "HU") : MIVOX_OK;
}

mivox_status mv_dicom_describe(const mv_stacking *stacking, mivox_image *image) {
    const char *modality = stacking->slices->file->modality;
    image->meaning.series = stacking->series;
    if (!mv_is_placed(stacking->slices))
        image->meaning.space = MIVOX_SPACE_UNKNOWN;
    if (*modality)
        MV_TRY(mivox_image_set_property(image, "modality", modality));
    MV_TRY(list_key(stacking, MV_KEY_B_VALUE, "b-values", image));
    MV_TRY(list_key(stacking, MV_KEY_ECHO, "echo-times", image));
    if (strcmp(modality, "CT") == 0) {
        MV_TRY(describe_hounsfield(stacking->slices, image));
        return describe_padding(stacking->slices, image);
    }
    return strncmp(modality, "OP", 2) == 0 ? describe_eye(stacking, image) : MIVOX_OK;
}
