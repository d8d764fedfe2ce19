/* Heidelberg's XML export, which names a picture for each B-scan. Its elements never nest in their own
 * kind, so they are found by their tags alone. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/numbers.h"
#include "io/folder.h"
#include "io/formats/retina/heidelberg.h"
#include "io/voxels/storage.h"

enum { LARGEST_FILE = 1 << 30 };

/* Some of the text. `start` is NULL for an element that is absent. */
typedef struct span {
    const char *start, *end;
} span;

/* The content of the first such element in `*rest`, which then starts after it. */
static span next_element(span *rest, const char *name) {
    char open[48], close[48];
    const size_t length = (size_t)mv_format(open, sizeof open, "<%s", name);
    mv_format(close, sizeof close, "</%s>", name);
    const char *at = rest->start;
    while (at && (at = memmem(at, (size_t)(rest->end - at), open, length)) && !strchr("> \t\r\n", at[length]))
        at += length;
    const char *start = at ? memchr(at, '>', (size_t)(rest->end - at)) : NULL;
    const char *end = start ? memmem(start, (size_t)(rest->end - start), close, length + 2) : NULL;
    rest->start = end;
    return end ? (span){start + 1, end} : (span){0};
}

static span element(span within, const char *name) {
    return next_element(&within, name);
}

static bool says(span text, const char *word) {
    if (!text.start)
        return false;
    const char *at = text.start + strspn(text.start, " \t\r\n");
    return strncmp(at, word, strlen(word)) == 0 && strchr("< \t\r\n", at[strlen(word)]);
}

static double number(span within, const char *name) {
    const span text = element(within, name);
    char *end = NULL;
    const double value = text.start ? mv_strtod(text.start, &end) : NAN;
    return end > text.start && end + strspn(end, " \t\r\n") == text.end ? value : NAN;
}

static mv_bscan_place place_of(span bscan) {
    const span start = element(bscan, "Start"), end = element(bscan, "End");
    return (mv_bscan_place){{number(start, "X"), number(start, "Y")}, {number(end, "X"), number(end, "Y")}};
}

static span next_bscan(span *rest) {
    span image;
    do
        image = next_element(rest, "Image");
    while (image.start && !says(element(element(image, "ImageType"), "Type"), "OCT"));
    return image;
}

/* The address is one on the exporting computer, so only its last part counts. */
static mivox_status find_picture(const mv_reading *reading, span bscan, char **found) {
    const span address = element(bscan, "ExamURL");
    const char *name = address.end, *header = reading->input.path;
    while (name > address.start && name[-1] != '\\' && name[-1] != '/')
        name--;
    char path[MV_PATH_SIZE];
    if (name == address.end || address.end - name > 255 ||
        mv_format(path, sizeof path, "%.*s%.*s", (int)(mv_base_name(header) - header), header,
                  (int)(address.end - name), name) >= MV_PATH_SIZE)
        return mv_fail(MIVOX_ERROR_DATA, "a B-scan names no picture");
    if (!mv_is_file(path))
        return mv_fail(MIVOX_ERROR_DATA, "its picture %s is missing", mv_base_name(path));
    if (!reading->options[MV_READ_OUTSIDE_DATA].integer)
        MV_TRY(mv_check_inside(header, path, mv_base_name(path)));
    *found = strdup(path);
    return *found ? MIVOX_OK : mv_fail_memory();
}

static mivox_status read_pictures(const mv_reading *reading, span series, mivox_image **image) {
    i64 count = 0;
    for (span rest = series; next_bscan(&rest).start;)
        count++;
    char **paths = calloc((size_t)count + 1, sizeof *paths);
    if (!paths)
        return mv_fail_memory();
    mivox_status status = MIVOX_OK;
    for (i64 i = 0; !status && i < count; i++)
        status = find_picture(reading, next_bscan(&series), &paths[i]);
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

static mivox_status read_line(span array, f32 *depths, i64 columns) {
    char *at = (char *)array.start, *end;
    i64 count = 0;
    for (; at && count <= columns; count++, at = end) {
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

static mivox_status read_lines(span series, mivox_image *image) {
    static const char *const names[MV_SCANNER_LINES] = {"ILM", "RNFL", "IPL", "INL",
                                                        "OPL", "PR1",  "RPE", "BM"};
    const i64 columns = image->geometry.size[0], bscans = image->geometry.size[2];
    f32 *depths;
    if (!element(series, "SegLine").start)
        return MIVOX_OK;
    MV_TRY(mv_add_scanner_lines(image, &depths));
    for (i64 index = 0; index < bscans; index++)
        for (span rest = next_bscan(&series), line; (line = next_element(&rest, "SegLine")).start;)
            for (int i = 0; i < MV_SCANNER_LINES; i++)
                if (says(element(line, "Name"), names[i]))
                    MV_TRY(
                        read_line(element(line, "Array"), depths + (i * bscans + index) * columns, columns));
    return MIVOX_OK;
}

static mivox_status read_geometry(const mv_reading *reading, span series, mivox_image *image) {
    span rest = series;
    const span first = next_bscan(&rest);
    span last = first;
    for (span bscan; (bscan = next_bscan(&rest)).start;)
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
        element(first, "Center").start || hypot(from.end[0] - from.start[0], from.end[1] - from.start[1]) <
                                              steps[0] * (double)geometry->size[0] / 2;
    const bool raster = !circle && !(turned > 0.1);
    geometry->spacing_known = 1;
    for (int axis = 0; axis < 3; axis++) {
        const bool stated = steps[axis] > 1e-6 && steps[axis] < 100;
        geometry->spacing[axis] = stated ? steps[axis] : 1;
        geometry->spacing_known &= stated || (axis == 2 && (!raster || geometry->size[2] == 1));
    }
    const span side = element(series, "Laterality");
    return mv_describe_heidelberg(reading->context, image,
                                  says(side, "L")   ? 'L'
                                  : says(side, "R") ? 'R'
                                                    : '?',
                                  circle   ? "circle"
                                  : raster ? "raster"
                                           : "radial",
                                  &from, &to);
}

static mivox_status read_export(const mv_reading *reading, span text, mivox_image **image) {
    span chosen = {0};
    if (!element(text, "HEDX").start)
        return mv_fail(MIVOX_ERROR_DATA, "the file is cut off");
    for (span series; (series = next_element(&text, "Series")).start;) {
        span rest = series;
        if (!next_bscan(&rest).start)
            continue;
        if (chosen.start)
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "it holds several OCT series: export one at a time");
        chosen = series;
    }
    MV_TRY(read_pictures(reading, chosen, image));
    MV_TRY(read_geometry(reading, chosen, *image));
    return read_lines(chosen, *image);
}

static mivox_status read_xml(const mv_reading *reading, mivox_image **image) {
    if (reading->input.size > LARGEST_FILE)
        return mv_fail(MIVOX_ERROR_DATA, "the file is too large for a Heidelberg export");
    u8 *text;
    MV_TRY(mv_input_load(&reading->input, 0, reading->input.size, &text));
    const mivox_status status =
        read_export(reading, (span){(char *)text, (char *)text + strlen((char *)text)}, image);
    mv_free(text);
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
