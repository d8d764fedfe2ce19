/* OME-TIFF: which image is read, and the file and page of each of its planes. */
#include <math.h>
#include <string.h>

#include "core/numbers.h"
#include "io/formats/tiff/tiff.h"
#include "io/voxels/storage.h"

enum { MOST_PLANES = 200000 };

#define MOST_COMPANION_BYTES (1024 * MV_MIB)

static i64 integer_in(const mv_xml_element *element, const char *name, i64 otherwise) {
    double number;
    return mv_parse_number(mv_xml_attribute(element, name), &number) && number >= 0 ? (i64)fmin(number, 1e6)
                                                                                    : otherwise;
}

i64 mv_ome_count(const mv_ome *ome, char axis) {
    const i64 size = integer_in(ome->pixels, (char[]){'S', 'i', 'z', 'e', axis, 0}, 1);
    return mv_max(axis == 'C' ? size / ome->samples : size, 1);
}

static mivox_status find_file(const mv_reading *reading, const char *name, char path[static MV_PATH_SIZE]) {
    const char *own = reading->input.path;
    mv_format(path, MV_PATH_SIZE, "%.*s%s", (int)(mv_base_name(own) - own), own, name);
    if (!mv_is_file(path))
        return mv_fail(MIVOX_ERROR_DATA,
                       "it is one of a set of files, and %s is missing: put the set in one folder",
                       mv_base_name(path));
    return reading->options[MV_READ_OUTSIDE_DATA].integer ? MIVOX_OK
                                                          : mv_check_inside(own, path, mv_base_name(path));
}

/* The description is in a companion file, or in the first TIFF file of the set. */
static mivox_status parse_companion(const char *path, mv_xml *xml) {
    char *text = NULL;
    size_t size;
    mv_input input = {.descriptor = -1};
    mv_tiff page = {0};
    const bool is_xml = mv_ends_with(path, ".ome") || mv_ends_with(path, ".xml");
    mivox_status status =
        is_xml ? mv_file_load(path, MOST_COMPANION_BYTES, &text, &size) : mv_input_open(&input, path);
    if (!status && !is_xml)
        status = mv_tiff_open(&input, 0, &page);
    if (!status)
        status =
            is_xml ? mv_xml_parse(text, size, NULL, xml)
                   : mv_xml_parse(mv_tiff_description(&page), strlen(mv_tiff_description(&page)), NULL, xml);
    free(text);
    mv_tiff_close(&page);
    mv_input_close(&input);
    return status;
}

static bool is_own_file(const mv_reading *reading, const mv_ome *ome, const mv_xml_element *uuid) {
    return !uuid || (*ome->uuid && strstr(mv_xml_text(uuid), ome->uuid)) ||
           strcmp(mv_xml_attribute(uuid, "FileName"), mv_base_name(reading->input.path)) == 0;
}

static bool has_own_planes(const mv_reading *reading, const mv_ome *ome, const mv_xml_element *pixels) {
    for (const mv_xml_element *data = NULL; (data = mv_xml_next(pixels, data, "TiffData"));)
        if (is_own_file(reading, ome, mv_xml_find(data, "UUID")))
            return true;
    return false;
}

/* A set may describe an image for each position of the stage. The one in this file is meant. */
static mivox_status choose_image(const mv_reading *reading, mv_ome *ome) {
    const char *wanted = reading->options[MV_READ_SERIES].text;
    const mv_xml_element *root = ome->xml.elements.items;
    double number = 0;
    if (wanted)
        mv_parse_number(wanted, &number);
    int count = 0, own = 0;
    for (const mv_xml_element *pixels = NULL; (pixels = mv_xml_next(root, pixels, "Pixels"));)
        if (++count == number || (!wanted && has_own_planes(reading, ome, pixels))) {
            ome->pixels = pixels;
            own++;
        }
    if (count == 1)
        ome->pixels = mv_xml_find(root, "Pixels");
    if (count > 1 && own != 1)
        return mv_fail(MIVOX_ERROR_DATA, "it has %d images: give --series a number from 1 to %d", count,
                       count);
    return MIVOX_OK;
}

mivox_status mv_ome_parse(const mv_reading *reading, const mv_tiff *first, mv_ome *ome) {
    const char *text = mv_tiff_description(first);
    const bool is_part = strstr(text, "BinaryOnly") && strstr(text, "MetadataFile");
    if (!strstr(text, "OME") || !(is_part || strstr(text, "<Pixels") || strstr(text, ":Pixels")) ||
        strncmp(text, "ImageJ=", 7) == 0)
        return MIVOX_OK;
    MV_TRY(mv_xml_parse(text, strlen(text), NULL, &ome->xml));
    if (!(ome->uuid = strdup(mv_xml_attribute(mv_xml_find(ome->xml.elements.items, "OME"), "UUID"))))
        return mv_fail_memory();
    const mv_xml_element *link = mv_xml_find(ome->xml.elements.items, "BinaryOnly");
    if (link) {
        char path[MV_PATH_SIZE];
        MV_TRY(find_file(reading, mv_xml_attribute(link, "MetadataFile"), path));
        mv_xml_discard(&ome->xml);
        ome->xml = (mv_xml){0};
        MV_TRY(parse_companion(path, &ome->xml));
    }
    MV_TRY(choose_image(reading, ome));
    ome->samples =
        mv_max(integer_in(mv_xml_find(ome->pixels, "Channel"), "SamplesPerPixel", first->channels), 1);
    return MIVOX_OK;
}

typedef struct placing {
    const mv_reading *reading;
    mv_ome *ome;
    i64 count;
    bool names_one_file; /* which is then this one, however it has been renamed */
    const char *path;    /* the file in hand, or NULL for this one */
    mv_tiff_pages pages; /* all of its pages */
} placing;

static mivox_status turn_to_file(placing *work, const mv_xml_element *uuid) {
    char path[MV_PATH_SIZE];
    const bool is_own = work->names_one_file || is_own_file(work->reading, work->ome, uuid);
    if (!is_own && !*mv_xml_attribute(uuid, "FileName"))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "it is one of a set of files that it does not name: join them with bfconvert");
    if (!is_own)
        MV_TRY(find_file(work->reading, mv_xml_attribute(uuid, "FileName"), path));
    if (work->pages.count && (is_own ? !work->path : work->path && strcmp(work->path, path) == 0))
        return MIVOX_OK;
    work->pages.count = 0;
    work->path = NULL;
    if (is_own)
        return mv_tiff_list_pages(&work->reading->input, true, &work->pages);
    MV_TRY(MV_APPEND(work->ome->paths, NULL));
    if (!(work->path = work->ome->paths.items[work->ome->paths.count - 1] = strdup(path)))
        return mv_fail_memory();
    mv_input input;
    MV_TRY(mv_input_open(&input, work->path));
    work->ome->other_bytes += input.size;
    const mivox_status status = mv_tiff_list_pages(&input, true, &work->pages);
    mv_input_close(&input);
    return status ? mv_fail_within(status, "%s", mv_base_name(path)) : MIVOX_OK;
}

static mivox_status place_pages(placing *work, const mv_xml_element *data) {
    MV_TRY(turn_to_file(work, mv_xml_find(data, "UUID")));
    const char *order = mv_xml_attribute(work->ome->pixels, "DimensionOrder");
    if (strlen(order) != 5 || !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') || !strchr(order + 2, 'T'))
        order = "XYZCT";
    i64 plane = 0;
    for (int i = 4; i >= 2; i--) {
        const i64 first = integer_in(data, (char[]){'F', 'i', 'r', 's', 't', order[i], 0}, 0);
        if (first >= mv_ome_count(work->ome, order[i]))
            return mv_fail(MIVOX_ERROR_DATA, "its OME description places a plane outside the image");
        plane = plane * mv_ome_count(work->ome, order[i]) + first;
    }
    const i64 page = integer_in(data, "IFD", 0);
    const i64 count =
        integer_in(data, "PlaneCount",
                   integer_in(data, "NumPlanes", *mv_xml_attribute(data, "IFD") ? 1 : work->pages.count));
    for (i64 i = 0; i < count && plane + i < work->count && page + i < work->pages.count; i++)
        work->ome->planes[plane + i] = (mv_tiff_plane){work->path, work->pages.items[page + i]};
    return MIVOX_OK;
}

mivox_status mv_ome_place_planes(const mv_reading *reading, mv_ome *ome) {
    const mv_xml_element *first = mv_xml_find(ome->pixels, "TiffData"), *root = ome->xml.elements.items;
    if (!first)
        return MIVOX_OK;
    placing work = {reading, ome, mv_ome_count(ome, 'Z') * mv_ome_count(ome, 'C') * mv_ome_count(ome, 'T'),
                    .names_one_file = true};
    if (work.count > MOST_PLANES)
        return mv_fail(MIVOX_ERROR_DATA, "there are more planes than the limit of %d", MOST_PLANES);
    if (!(ome->planes = calloc((size_t)work.count, sizeof *ome->planes)))
        return mv_fail_memory();
    const char *name = mv_xml_attribute(mv_xml_find(first, "UUID"), "FileName");
    for (const mv_xml_element *data = NULL; (data = mv_xml_next(root, data, "TiffData"));)
        work.names_one_file &=
            *name && strcmp(name, mv_xml_attribute(mv_xml_find(data, "UUID"), "FileName")) == 0;
    mivox_status status = MIVOX_OK;
    for (const mv_xml_element *data = first; data && !status;
         data = mv_xml_next(ome->pixels, data, "TiffData"))
        status = mv_check_cancelled(reading->context) ? MIVOX_CANCELLED : place_pages(&work, data);
    MV_DISCARD(work.pages);
    i64 found = 0;
    for (i64 i = 0; i < work.count; i++)
        found += ome->planes[i].offset != 0;
    if (!status && found < work.count)
        return mv_fail(MIVOX_ERROR_DATA, "the description declares %lld planes, but only %lld are there",
                       (long long)work.count, (long long)found);
    return status;
}

void mv_ome_discard(mv_ome *ome) {
    mv_xml_discard(&ome->xml);
    for (i64 i = 0; i < ome->paths.count; i++)
        free(ome->paths.items[i]);
    MV_DISCARD(ome->paths);
    free(ome->planes);
    free(ome->uuid);
}
