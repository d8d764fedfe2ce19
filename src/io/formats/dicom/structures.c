/* A radiotherapy structure set (PS3.3, C.8.8.5 and C.8.8.6), as contours that wait for a grid. */
#include <string.h>

#include "core/contours.h"
#include "io/formats/dicom/series.h"

enum {
    STRUCTURES = 0x30060020,
    NUMBER = 0x30060022,
    NAME = 0x30060026,
    COLOUR = 0x3006002A,
    OUTLINES = 0x30060039,
    CONTOURS = 0x30060040,
    SHAPE = 0x30060042,
    POINTS = 0x30060050,
    REFERENCED_NUMBER = 0x30060084
};

enum { MOST_STRUCTURES = 10000 };

typedef MV_LIST(mv_contour_point) point_list;

bool mv_dicom_has_structures(const mv_dicom *file) {
    return !file->has_pixels && mv_dicom_find(file, NULL, STRUCTURES);
}

static double number_in(const mv_dicom *file, const mv_dicom_entry *item, u32 tag) {
    double number = NAN;
    mv_dicom_numbers(mv_dicom_text(mv_dicom_find(file, item, tag)), &number, 1);
    return number;
}

/* A structure keeps its number. As 0 is the background, a structure 0 comes after all others. */
static mivox_status label_of(const mv_dicom *file, const mv_dicom_entry *outline, double *label) {
    *label = number_in(file, outline, REFERENCED_NUMBER);
    if (*label == 0) {
        for (const mv_dicom_entry *other = NULL; (other = mv_dicom_next(file, NULL, other, OUTLINES));)
            *label = fmax(*label, number_in(file, other, REFERENCED_NUMBER));
        ++*label;
    }
    return *label >= 1 && *label <= INT32_MAX ? MIVOX_OK
                                              : mv_fail(MIVOX_ERROR_DATA, "a structure has no valid number");
}

static mivox_status add_contour(const char *text, double label, point_list *points) {
    mv_contour_point point = {.label = label, .contour = (double)points->count};
    for (int axis = 0; text; axis = (axis + 1) % 3) {
        const char *next = strchr(text, '\\');
        if (!mv_dicom_numbers(text, &point.place[axis], 1) || (!next && axis < 2))
            return mv_fail(MIVOX_ERROR_DATA, "a contour of structure %.0f is damaged", label);
        if (axis == 2)
            MV_TRY(MV_APPEND(*points, point));
        text = next ? next + 1 : NULL;
    }
    return MIVOX_OK;
}

static mivox_status name_structure(const mv_dicom *file, const mv_dicom_entry *outline, double label,
                                   mivox_image *image) {
    const double number = number_in(file, outline, REFERENCED_NUMBER);
    const mv_dicom_entry *structure = NULL;
    while ((structure = mv_dicom_next(file, NULL, structure, STRUCTURES)) &&
           number_in(file, structure, NUMBER) != number)
        continue;
    double rgb[3];
    i32 colour = mv_dicom_numbers(mv_dicom_text(mv_dicom_find(file, outline, COLOUR)), rgb, 3) == 3 ? 0 : -1;
    for (int i = 0; i < 3 && colour >= 0; i++)
        colour = colour << 8 | (i32)fmin(fmax(rgb[i], 0), 255);
    return mv_dicom_name_label(file, structure ? mv_dicom_find(file, structure, NAME) : NULL, (i64)label,
                               colour, image);
}

/* Points and open lines, such as an isocentre or a catheter, enclose nothing. */
static mivox_status take_structures(const mv_dicom *file, point_list *points, mivox_image *image) {
    int count = 0;
    for (const mv_dicom_entry *outline = NULL; (outline = mv_dicom_next(file, NULL, outline, OUTLINES));) {
        if (++count > MOST_STRUCTURES)
            return mv_fail(MIVOX_ERROR_DATA, "there are more structures than the limit of %d",
                           MOST_STRUCTURES);
        const i64 before = points->count;
        double label;
        MV_TRY(label_of(file, outline, &label));
        for (const mv_dicom_entry *contour = NULL;
             (contour = mv_dicom_next(file, outline, contour, CONTOURS));) {
            const char *text = mv_dicom_text(mv_dicom_find(file, contour, POINTS));
            if (*text && strncmp(mv_dicom_text(mv_dicom_find(file, contour, SHAPE)), "CLOSED", 6) == 0)
                MV_TRY(add_contour(text, label, points));
        }
        if (points->count > before)
            MV_TRY(name_structure(file, outline, label, image));
    }
    if (!points->count)
        return mv_fail(MIVOX_ERROR_DATA, "this structure set has no closed contours");
    MV_TRY(mivox_image_set_property(image, "modality", "RTSTRUCT"));
    return mv_attach_contours(image, points->items, points->count);
}

mivox_status mv_dicom_read_structures(const mv_dicom *file, mivox_image **image) {
    const mivox_geometry nowhere = MIVOX_GEOMETRY_INIT;
    MV_TRY(mivox_image_create(MIVOX_U8, &nowhere, image));
    point_list points = {0};
    const mivox_status status = take_structures(file, &points, *image);
    MV_DISCARD(points);
    return status;
}
