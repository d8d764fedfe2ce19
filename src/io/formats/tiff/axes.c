/* A stack's axes and spacing, as ImageJ, OME, tifffile and mivox describe them. */
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/formats/tiff/tiff.h"
#include "io/text/text_header.h"

enum { Z = 0, CHANNEL = 1, TIME = 2 };

const char *mv_imagej_value(const char *text, const char *key, char value[static MV_IMAGEJ_VALUE_SIZE]) {
    const size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at > text && strchr(" \t\r\n", at[-1]) && at[length] == '=') {
            at += length + 1;
            at += *at == '"' || *at == '\'';
            mv_format(value, MV_IMAGEJ_VALUE_SIZE, "%.*s", (int)strcspn(at, "\r\n\"'"), at);
            return value;
        }
    return "";
}

static double number_in(const char *value, double otherwise) {
    double number;
    return mv_parse_number(value, &number) && isnormal(number) ? fabs(number) : otherwise;
}

static i64 count_in(const char *value) {
    return (i64)fmin(fmax(number_in(value, 1), 1), 1e6);
}

static double millimetres_in(const char *unit, double otherwise) {
    return *unit ? mv_millimetres_in(unit) : otherwise;
}

static double seconds_in(const char *unit) {
    return strncmp(unit, "ms", 2) == 0 ? 1e-3 : strncmp(unit, "min", 3) == 0 ? 60 : *unit == 'h' ? 3600 : 1;
}

/* `order` has the letters Z, C and T, the fastest first. */
static mivox_status set_counts(const i64 counts[3], const char *order, mv_tiff_axes *axes) {
    if (counts[CHANNEL] > 1 && counts[TIME] > 1)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "the stack has both channels and time points: split one of them off");
    const int fourth = counts[CHANNEL] > 1 ? CHANNEL : TIME;
    const char *z = strchr(order, 'Z'), *other = strchr(order, "ZCT"[fourth]);
    const bool z_first = !z || !other || z < other;
    axes->geometry.size[2] = counts[Z];
    axes->geometry.size[3] = counts[fourth];
    axes->has_channels = fourth == CHANNEL;
    axes->planes = counts[Z] * counts[fourth];
    axes->strides[0] = z_first ? 1 : counts[fourth];
    axes->strides[1] = z_first ? counts[Z] : 1;
    return MIVOX_OK;
}

/* A spacing of 0 is not stated. */
static void set_spacing(const double spacing[3], mivox_geometry *geometry) {
    if (!isnormal(spacing[0]) || !isnormal(spacing[1]))
        return;
    for (int axis = 0; axis < 3; axis++)
        geometry->spacing[axis] = isnormal(spacing[axis]) ? fabs(spacing[axis]) : 1;
    geometry->spacing_known = isnormal(spacing[2]) || geometry->size[2] == 1;
}

static double pixel_size(const mv_tiff *page, int axis) {
    return page->resolution[axis] > 0 ? 1 / page->resolution[axis] : 1;
}

/* ImageJ's keys cannot place an image, so mivox adds its own. */
static void take_own_geometry(const char *text, mivox_geometry *geometry) {
    mivox_geometry stated = *geometry;
    if (!mv_header_numbers("", MV_IMAGEJ_VALUE(text, "lps_spacing"), stated.spacing, 3) &&
        !mv_header_numbers("", MV_IMAGEJ_VALUE(text, "lps_origin"), stated.origin, 3) &&
        !mv_header_numbers("", MV_IMAGEJ_VALUE(text, "lps_direction"), stated.direction, 9) &&
        fabs(stated.spacing[0] / geometry->spacing[0] - 1) < 1e-4)
        *geometry = stated;
}

static mivox_status take_imagej(const char *text, const mv_tiff *page, i64 pages, mv_tiff_axes *axes) {
    axes->from_imagej = true;
    i64 counts[3] = {count_in(MV_IMAGEJ_VALUE(text, "slices")),
                     page->channels > 1 ? 1 : count_in(MV_IMAGEJ_VALUE(text, "channels")),
                     count_in(MV_IMAGEJ_VALUE(text, "frames"))};
    const i64 images = strstr(text, "\nimages=") ? count_in(MV_IMAGEJ_VALUE(text, "images")) : pages;
    if (counts[Z] * counts[CHANNEL] * counts[TIME] != images) { /* ImageJ too then sees a plain stack */
        counts[Z] = images;
        counts[CHANNEL] = counts[TIME] = 1;
    }
    MV_TRY(set_counts(counts, "CZT", axes));
    const double mm = millimetres_in(MV_IMAGEJ_VALUE(text, "unit"), 0);
    const double spacing[3] = {pixel_size(page, 0) * mm,
                               pixel_size(page, 1) * millimetres_in(MV_IMAGEJ_VALUE(text, "yunit"), mm),
                               number_in(MV_IMAGEJ_VALUE(text, "spacing"), axes->planes > 1) *
                                   millimetres_in(MV_IMAGEJ_VALUE(text, "zunit"), mm)};
    set_spacing(spacing, &axes->geometry);
    axes->geometry.spacing[3] =
        number_in(MV_IMAGEJ_VALUE(text, "finterval"), 1) * seconds_in(MV_IMAGEJ_VALUE(text, "tunit"));
    take_own_geometry(text, &axes->geometry);
    return MIVOX_OK;
}

static mivox_status take_ome(const mv_ome *ome, i64 pages, mv_tiff_axes *axes) {
    const mv_xml_element *pixels = ome->pixels;
    const i64 counts[3] = {mv_ome_count(ome, 'Z'), mv_ome_count(ome, 'C'), mv_ome_count(ome, 'T')};
    if (pages > 1) /* else it is one plane, perhaps of files that do not name each other */
        MV_TRY(set_counts(counts, mv_xml_attribute(pixels, "DimensionOrder"), axes));
    double spacing[3];
    for (int axis = 0; axis < 3; axis++) {
        char size[] = "PhysicalSizeX", unit[] = "PhysicalSizeXUnit";
        size[12] = unit[12] = "XYZ"[axis];
        spacing[axis] = number_in(mv_xml_attribute(pixels, size), 0) *
                        millimetres_in(mv_xml_attribute(pixels, unit), 1e-3);
    }
    set_spacing(spacing, &axes->geometry);
    axes->geometry.spacing[3] = number_in(mv_xml_attribute(pixels, "TimeIncrement"), 1) *
                                seconds_in(mv_xml_attribute(pixels, "TimeIncrementUnit"));
    return MIVOX_OK;
}

/* Programs fill in a screen's or printer's resolution where they know none. */
static void take_resolution(const mv_tiff *page, mivox_geometry *geometry) {
    static const double meaningless[] = {1, 2.54, 25.4, 72, 96, 300};
    const i64 unit = mv_tiff_short(page, TIFFTAG_RESOLUTIONUNIT, RESUNIT_INCH);
    const double mm = unit == RESUNIT_INCH ? 25.4 : unit == RESUNIT_CENTIMETER ? 10 : 0;
    const double spacing[3] = {pixel_size(page, 0) * mm, pixel_size(page, 1) * mm, 0};
    for (size_t i = 0; i < MV_COUNT(meaningless); i++)
        if (fabs(spacing[0] * meaningless[i] / 25.4 - 1) < 5e-4 && spacing[0] == spacing[1])
            return;
    set_spacing(spacing, geometry);
}

/* tifffile states the array's shape as JSON. */
static mivox_status take_shape(const char *text, const mv_tiff *page, i64 pages, mv_tiff_axes *axes) {
    json_t *description = json_loads(text, 0, NULL);
    json_int_t frames, slices, height, width;
    const bool fits =
        json_unpack(description, "{s:[IIII!]}", "shape", &frames, &slices, &height, &width) == 0 &&
        page->channels == 1 && frames > 0 && width == page->width && pages % frames == 0 &&
        pages / frames == slices;
    json_decref(description);
    return fits ? set_counts((i64[]){slices, 1, frames}, "ZCT", axes) : MIVOX_OK;
}

static mivox_status take_description(const mv_ome *ome, const char *text, const mv_tiff *page, i64 pages,
                                     mv_tiff_axes *axes) {
    if (strncmp(text, "ImageJ=", 7) == 0 || strncmp(text, "SCIFIO=", 7) == 0)
        return take_imagej(text, page, pages, axes);
    if (ome->pixels)
        return take_ome(ome, pages, axes);
    MV_TRY(take_shape(text, page, pages, axes));
    take_resolution(page, &axes->geometry);
    return MIVOX_OK;
}

/* The voxels stay as stored, and the axes run as the page asks to be shown. */
static void take_orientation(const mv_tiff *page, mivox_geometry *geometry) {
    const int code = mv_tiff_short(page, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT) - 1;
    if (code < 1 || code > 7)
        return;
    const bool turned = code >= 4, from_right = code % 4 == 1 || code % 4 == 2, from_bottom = code % 4 >= 2;
    memset(geometry->direction, 0, 6 * sizeof *geometry->direction);
    for (int row = 0; row < 2; row++) {
        const int axis = row ^ turned;
        const bool reversed = row ? from_bottom : from_right;
        geometry->direction[3 * row + axis] = reversed ? -1 : 1;
        geometry->origin[row] = reversed ? (double)(geometry->size[axis] - 1) * geometry->spacing[axis] : 0;
    }
}

mivox_status mv_tiff_find_axes(const mv_tiff *first, i64 pages, const mv_ome *ome, mv_tiff_axes *axes) {
    *axes =
        (mv_tiff_axes){.strides = {1, pages}, .geometry = mv_geometry(2, first->width, first->height, pages)};
    const mivox_status status = take_description(ome, mv_tiff_description(first), first, pages, axes);
    take_orientation(first, &axes->geometry);
    axes->geometry.dimensions = axes->geometry.size[3] > 1 ? 4 : axes->geometry.size[2] > 1 ? 3 : 2;
    return status;
}

static void add_numbers(mv_text *text, const char *key, const double *numbers, int count) {
    mv_text_printf(text, "%s=", key);
    mv_text_numbers(text, numbers, count, " ");
    mv_text_printf(text, "\n");
}

void mv_tiff_describe(const mivox_geometry *geometry, mv_text *text) {
    const long long slices = geometry->size[2], frames = geometry->size[3];
    mv_text_printf(text, "ImageJ=1.11a\nimages=%lld\nslices=%lld\n", slices * frames, slices);
    if (frames > 1) {
        mv_text_printf(text, "frames=%lld\nhyperstack=true\n", frames);
        add_numbers(text, "finterval", &geometry->spacing[3], 1);
    }
    if (!mv_geometry_is_stated(geometry))
        return;
    /* Centimetres are the one unit that both TIFF's own tags and ImageJ know. */
    mv_text_printf(text, "unit=cm\n");
    add_numbers(text, "spacing", &(double){geometry->spacing[2] / 10}, 1);
    add_numbers(text, "lps_spacing", geometry->spacing, 3);
    add_numbers(text, "lps_origin", geometry->origin, 3);
    add_numbers(text, "lps_direction", geometry->direction, 9);
}
