/* Heidelberg's XML export, which names a picture for each B-scan. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "io/folder.h"
#include "io/formats/retina/heidelberg.h"
#include "io/text/xml.h"
#include "io/voxels/storage.h"

enum { LARGEST_FILE = 1 << 30 };

typedef const mv_xml_element *element;

static const char spaces[] = " \t\r\n";

static bool says(element within, const char *name, const char *word) {
    const char *text = mv_xml_text(mv_xml_find(within, name));
    text += strspn(text, spaces);
    return strncmp(text, word, strlen(word)) == 0 && strchr(spaces, text[strlen(word)]);
}

static double number(element within, const char *name) {
    double value;
    return mv_parse_number(mv_xml_text(mv_xml_find(within, name)), &value) ? value : NAN;
}

static mv_bscan_place place_of(element bscan) {
    element start = mv_xml_find(bscan, "Start"), end = mv_xml_find(bscan, "End");
    return (mv_bscan_place){{number(start, "X"), number(start, "Y")}, {number(end, "X"), number(end, "Y")}};
}

static element next_bscan(element series, element image) {
    do
        image = mv_xml_next(series, image, "Image");
    while (image && !says(mv_xml_find(image, "ImageType"), "Type", "OCT"));
    return image;
}

/* The address is one on the exporting computer, so only its last part counts. */
static mivox_status find_picture(const mv_reading *reading, element bscan, char **found) {
    const char *name = mv_base_name(mv_xml_text(mv_xml_find(bscan, "ExamURL"))),
               *header = reading->input.path;
    name = strrchr(name, '\\') ? strrchr(name, '\\') + 1 : name;
    char path[MV_PATH_SIZE];
    if (!*name || mv_format(path, sizeof path, "%.*s%s", (int)(mv_base_name(header) - header), header,
                            name) >= MV_PATH_SIZE)
        return mv_fail(MIVOX_ERROR_DATA, "a B-scan names no picture");
    if (!mv_is_file(path))
        return mv_fail(MIVOX_ERROR_DATA, "its picture %s is missing", mv_base_name(path));
    if (!reading->options[MV_READ_OUTSIDE_DATA].integer)
        MV_TRY(mv_check_inside(header, path, mv_base_name(path)));
    *found = strdup(path);
    return *found ? MIVOX_OK : mv_fail_memory();
}

static mivox_status read_pictures(const mv_reading *reading, element series, mivox_image **image) {
    i64 count = 0;
    for (element bscan = NULL; (bscan = next_bscan(series, bscan));)
        count++;
    char **paths = calloc((size_t)count + 1, sizeof *paths);
    if (!paths)
        return mv_fail_memory();
    mivox_status status = MIVOX_OK;
    element bscan = NULL;
    for (i64 i = 0; !status && i < count; i++)
        status = find_picture(reading, bscan = next_bscan(series, bscan), &paths[i]);
    /* The pictures' names are in no order, so the stack's warning of gaps would mislead. */
    mv_reading quiet = *reading;
    quiet.context = NULL;
    if (!status)
        status = mv_context_create_child(reading->context, &quiet.context);
    if (!status && count)
        status = mv_read_stack(&quiet, paths, count, image);
    if (!status && (!*image || (*image)->geometry.size[2] != count))
        status = mv_fail(MIVOX_ERROR_DATA, count ? "its B-scans are not all TIFF, PNG or JPEG pictures"
                                                 : "it holds no OCT images");
    mivox_context_destroy(quiet.context);
    for (i64 i = 0; i < count; i++)
        free(paths[i]);
    free(paths);
    return status;
}

static mivox_status read_line(const char *at, f32 *depths, i64 columns) {
    char *end;
    i64 count = 0;
    for (; count <= columns; count++, at = end) {
        const double depth = mv_strtod(at, &end);
        if (end == at)
            break;
        if (count < columns)
            depths[count] = mv_scanner_value(depth);
    }
    return count == columns || count == 0
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_DATA, "a line does not have one depth for each of the %lld A-scans",
                         (long long)columns);
}

static mivox_status read_lines(element series, mivox_image *image) {
    static const char *const names[MV_SCANNER_LINES] = {"ILM", "RNFL", "IPL", "INL",
                                                        "OPL", "PR1",  "RPE", "BM"};
    const i64 columns = image->geometry.size[0], bscans = image->geometry.size[2];
    f32 *depths;
    if (!mv_xml_find(series, "SegLine"))
        return MIVOX_OK;
    MV_TRY(mv_add_scanner_lines(image, &depths));
    i64 index = 0;
    for (element bscan = NULL; (bscan = next_bscan(series, bscan)); index++)
        for (element line = NULL; (line = mv_xml_next(bscan, line, "SegLine"));)
            for (int i = 0; i < MV_SCANNER_LINES; i++)
                if (says(line, "Name", names[i]))
                    MV_TRY(read_line(mv_xml_text(mv_xml_find(line, "Array")),
                                     depths + (i * bscans + index) * columns, columns));
    return MIVOX_OK;
}

static mivox_status read_geometry(element series, mivox_image *image) {
    element first = next_bscan(series, NULL), last = first;
    for (element bscan = first; bscan; bscan = next_bscan(series, bscan))
        last = bscan;
    mivox_geometry *geometry = &image->geometry;
    if (number(first, "Width") != (double)geometry->size[0] ||
        number(first, "Height") != (double)geometry->size[1])
        return mv_fail(MIVOX_ERROR_DATA, "its pictures are %lldx%lld, which is not the size that it states",
                       (long long)geometry->size[0], (long long)geometry->size[1]);
    const mv_bscan_place from = place_of(first), to = place_of(last);
    const double moved[2] = {to.start[0] - from.start[0], to.start[1] - from.start[1]};
    const double turned = hypot(to.end[0] - from.end[0] - moved[0], to.end[1] - from.end[1] - moved[1]);
    const double steps[3] = {number(first, "ScaleX"), number(first, "ScaleY"),
                             hypot(moved[0], moved[1]) / (double)mv_max(geometry->size[2] - 1, 1)};
    /* A circle has a centre in place of an end, or an end that is much nearer than the B-scan is long. */
    const bool circle =
        mv_xml_find(first, "Center") || hypot(from.end[0] - from.start[0], from.end[1] - from.start[1]) <
                                            steps[0] * (double)geometry->size[0] / 2;
    const bool raster = !circle && !(turned > 0.1);
    geometry->spacing_known = 1;
    for (int axis = 0; axis < 3; axis++) {
        const bool stated = steps[axis] > 1e-6 && steps[axis] < 100;
        geometry->spacing[axis] = stated ? steps[axis] : 1;
        geometry->spacing_known &= stated || (axis == 2 && (!raster || geometry->size[2] == 1));
    }
    return mv_describe_heidelberg(image,
                                  says(series, "Laterality", "L")   ? 'L'
                                  : says(series, "Laterality", "R") ? 'R'
                                                                    : '?',
                                  circle   ? "circle"
                                  : raster ? "raster"
                                           : "radial",
                                  &from, &to);
}

static mivox_status read_export(const mv_reading *reading, element document, mivox_image **image) {
    element chosen = NULL;
    for (element series = NULL; (series = mv_xml_next(document, series, "Series"));) {
        if (!next_bscan(series, NULL))
            continue;
        if (chosen)
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "it holds several OCT series: export one at a time");
        chosen = series;
    }
    MV_TRY(read_pictures(reading, chosen, image));
    MV_TRY(read_geometry(chosen, *image));
    return read_lines(chosen, *image);
}

static mivox_status read_xml(const mv_reading *reading, mivox_image **image) {
    if (reading->input.size > LARGEST_FILE)
        return mv_fail(MIVOX_ERROR_DATA, "the file is too large for a Heidelberg export");
    u8 *text;
    MV_TRY(mv_input_load(&reading->input, 0, reading->input.size, &text));
    mv_xml xml;
    mivox_status status = mv_xml_parse((const char *)text, (size_t)reading->input.size, NULL, &xml);
    mv_free(text);
    if (!status)
        status = read_export(reading, xml.elements.items, image);
    mv_xml_discard(&xml);
    return status;
}

static bool recognise(const mv_reading *reading) {
    const char *text = mv_head_text(reading);
    return *text == '<' && strstr(text, "<HEDX");
}

const mv_file_format mv_heidelberg_xml_format = {
    .name = "Heidelberg XML",
    .endings = {".xml"},
    .recognise = recognise,
    .read = read_xml,
};
