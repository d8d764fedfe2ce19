/* A stack's axes and spacing, as ImageJ, OME, tifffile and mivox describe them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "io/formats/tiff/tiff.h"
#include "io/text/text_header.h"

enum { VALUE_SIZE = 512, Z = 0, CHANNEL = 1, TIME = 2 };

/* Copies what follows `key`= in ImageJ's lines, or in the attributes of an XML element. "" if absent. */
static const char *value_of(const char *text, const char *key, char value[static VALUE_SIZE]) {
    const size_t length = strlen(key);
    *value = '\0';
    for (const char *at = text; (at = strstr(at, key)); at++)
        if (at > text && strchr(" \t\r\n", at[-1]) && at[length] == '=') {
            at += length + 1;
            at += *at == '"' || *at == '\'';
            mv_format(value, VALUE_SIZE, "%.*s", (int)strcspn(at, "\r\n\"'"), at);
            break;
        }
    return value;
}

static double number_of(const char *text, const char *key, double otherwise) {
    char value[VALUE_SIZE];
    double number;
    return mv_parse_number(value_of(text, key, value), &number) && isnormal(number) ? fabs(number)
                                                                                    : otherwise;
}

static i64 count_of(const char *text, const char *key) {
    return (i64)fmin(fmax(number_of(text, key, 1), 1), 1e6);
}

static double unit_of(const char *text, const char *key, double otherwise) {
    char value[VALUE_SIZE];
    return *value_of(text, key, value) ? mv_millimetres_in(value) : otherwise;
}

static double seconds_in(const char *text, const char *key) {
    char value[VALUE_SIZE];
    value_of(text, key, value);
    return strncmp(value, "ms", 2) == 0    ? 1e-3
           : strncmp(value, "min", 3) == 0 ? 60
           : *value == 'h'                 ? 3600
                                           : 1;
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

static double pixel_size(const mv_tiff_page *page, int axis) {
    const mv_tiff_field *resolution = &page->fields[MV_TIFF_X_RESOLUTION + axis];
    return resolution->count && resolution->first > 0 ? 1 / resolution->first : 1;
}

/* ImageJ's keys cannot place an image, so mivox adds its own. */
static void take_own_geometry(const char *text, mivox_geometry *geometry) {
    char value[VALUE_SIZE];
    mivox_geometry stated = *geometry;
    if (!mv_header_numbers("", value_of(text, "lps_spacing", value), stated.spacing, 3) &&
        !mv_header_numbers("", value_of(text, "lps_origin", value), stated.origin, 3) &&
        !mv_header_numbers("", value_of(text, "lps_direction", value), stated.direction, 9) &&
        fabs(stated.spacing[0] / geometry->spacing[0] - 1) < 1e-4)
        *geometry = stated;
}

static mivox_status take_imagej(const char *text, const mv_tiff_page *page, i64 pages, mv_tiff_axes *axes) {
    axes->from_imagej = true;
    i64 counts[3] = {count_of(text, "slices"), page->channels > 1 ? 1 : count_of(text, "channels"),
                     count_of(text, "frames")};
    const i64 images = strstr(text, "\nimages=") ? count_of(text, "images") : pages;
    if (counts[Z] * counts[CHANNEL] * counts[TIME] != images) { /* ImageJ too then sees a plain stack */
        counts[Z] = images;
        counts[CHANNEL] = counts[TIME] = 1;
    }
    MV_TRY(set_counts(counts, "CZT", axes));
    const double mm = unit_of(text, "unit", 0);
    const double spacing[3] = {pixel_size(page, 0) * mm, pixel_size(page, 1) * unit_of(text, "yunit", mm),
                               number_of(text, "spacing", axes->planes > 1) * unit_of(text, "zunit", mm)};
    set_spacing(spacing, &axes->geometry);
    axes->geometry.spacing[3] = number_of(text, "finterval", 1) * seconds_in(text, "tunit");
    take_own_geometry(text, &axes->geometry);
    return MIVOX_OK;
}

static mivox_status take_ome(const mv_reading *reading, char *pixels, const mv_tiff_page *page, i64 pages,
                             mv_tiff_axes *axes) {
    pixels[strcspn(pixels, ">")] = '\0';
    const i64 counts[3] = {count_of(pixels, "SizeZ"), mv_max(count_of(pixels, "SizeC") / page->channels, 1),
                           count_of(pixels, "SizeT")};
    char order[VALUE_SIZE];
    if (pages > 1) /* else it is one plane of a set of files */
        MV_TRY(set_counts(counts, value_of(pixels, "DimensionOrder", order), axes));
    if (axes->planes && axes->planes < pages)
        mv_warn(reading->context, "%s holds several images: only the first is read", reading->input.path);
    double spacing[3];
    for (int axis = 0; axis < 3; axis++) {
        char size[] = "PhysicalSizeX", unit[] = "PhysicalSizeXUnit";
        size[12] = unit[12] = "XYZ"[axis];
        spacing[axis] = number_of(pixels, size, 0) * unit_of(pixels, unit, 1e-3);
    }
    set_spacing(spacing, &axes->geometry);
    axes->geometry.spacing[3] =
        number_of(pixels, "TimeIncrement", 1) * seconds_in(pixels, "TimeIncrementUnit");
    return MIVOX_OK;
}

/* Programs fill in a screen's or printer's resolution where they know none. */
static void take_resolution(const mv_tiff_page *page, mivox_geometry *geometry) {
    static const double meaningless[] = {1, 2.54, 25.4, 72, 96, 300};
    const i64 unit = mv_tiff_integer(page, MV_TIFF_RESOLUTION_UNIT, 2);
    const double mm = unit == 2 ? 25.4 : unit == 3 ? 10 : 0;
    const double spacing[3] = {pixel_size(page, 0) * mm, pixel_size(page, 1) * mm, 0};
    for (size_t i = 0; i < MV_COUNT(meaningless); i++)
        if (fabs(spacing[0] * meaningless[i] / 25.4 - 1) < 5e-4 && spacing[0] == spacing[1])
            return;
    set_spacing(spacing, geometry);
}

static mivox_status take_description(const mv_reading *reading, char *text, const mv_tiff_page *page,
                                     i64 pages, mv_tiff_axes *axes) {
    static const char shaped[] = "{\"shape\": [";
    if (strncmp(text, "ImageJ=", 7) == 0 || strncmp(text, "SCIFIO=", 7) == 0)
        return take_imagej(text, page, pages, axes);
    for (char *at = strstr(text, "OME"); at && (at = strstr(at, "Pixels")); at++)
        if ((at[-1] == '<' || at[-1] == ':') && at[6] && strchr(" \t\r\n", at[6]))
            return take_ome(reading, at, page, pages, axes);
    i64 shape[4];
    text[strcspn(text, "]")] = '\0';
    if (strncmp(text, shaped, sizeof shaped - 1) == 0 && page->channels == 1 &&
        !mv_header_integers("", text + sizeof shaped - 1, shape, 4) && shape[0] > 0 &&
        shape[3] == page->width && pages % shape[0] == 0 && pages / shape[0] == shape[1])
        MV_TRY(set_counts((i64[]){shape[1], 1, shape[0]}, "ZCT", axes));
    take_resolution(page, &axes->geometry);
    return MIVOX_OK;
}

mivox_status mv_tiff_find_axes(const mv_reading *reading, const mv_tiff_page *first, i64 pages,
                               mv_tiff_axes *axes) {
    *axes =
        (mv_tiff_axes){.strides = {1, pages}, .geometry = mv_geometry(2, first->width, first->height, pages)};
    const mv_tiff_field *description = &first->fields[MV_TIFF_DESCRIPTION];
    u8 *text;
    MV_TRY(
        mv_input_load(&reading->input, description->offset, mv_min(description->count, 16 * MV_MIB), &text));
    const mivox_status status = take_description(reading, (char *)text, first, pages, axes);
    mv_free(text);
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
