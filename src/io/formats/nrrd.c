/* NRRD: .nrrd, and .nhdr with its data beside it. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/formats/nrrd_segments.h"
#include "io/text/lines.h"
#include "io/voxels/axes.h"
#include "io/voxels/notes.h"
#include "io/voxels/storage.h"

enum {
    TYPE,
    DIMENSION,
    SIZES,
    ENCODING,
    ENDIAN,
    SPACE,
    SPACE_DIMENSION,
    DIRECTIONS,
    ORIGIN,
    SPACE_UNITS,
    SPACINGS,
    UNITS,
    AXIS_MINS,
    KINDS,
    LINE_SKIP,
    BYTE_SKIP,
    FILES,
    FIELD_COUNT
};

static const char *const field_names[FIELD_COUNT] = {
    "type",         "dimension",   "sizes",           "encoding",
    "endian",       "space",       "space dimension", "space directions",
    "space origin", "space units", "spacings",        "units",
    "axis mins",    "kinds",       "line skip",       "byte skip",
    "data file"};

/* In the order of mv_sample. The first name is the one written. */
static const char *const type_names[][6] = {
    {"uint8", "uint8_t", "uchar", "unsigned char"},
    {"int8", "int8_t", "signed char"},
    {"uint16", "uint16_t", "ushort", "unsigned short", "unsigned short int"},
    {"int16", "int16_t", "short", "short int", "signed short", "signed short int"},
    {"uint32", "uint32_t", "uint", "unsigned int"},
    {"int32", "int32_t", "int", "signed int"},
    {"float", "float32"},
    {"double", "float64"},
    {"int64", "int64_t", "long long", "long long int", "signed long long", "signed long long int"},
    {"uint64", "uint64_t", "unsigned long long", "unsigned long long int", "ulonglong"}};

enum { MOST_AXES = 5, WORD_SIZE = 256 };

typedef struct axis {
    i64 size, stride;
    char kind[WORD_SIZE];
    bool directed; /* it has a space direction */
    double step[4], spacing, minimum;
} axis;

typedef struct header {
    char *fields[FIELD_COUNT];
    int axis_count, space_dimension;
    double to_lps[3]; /* signs and units */
    axis axes[MOST_AXES];
    mv_nrrd_segments segments;
} header;

static bool recognise(const mv_reading *reading) {
    return strncasecmp(mv_head_text(reading), "NRRD00", 6) == 0;
}

static mivox_status read_fields(mv_line_reader *lines, header *nrrd, mv_text *notes) {
    char **fields = nrrd->fields;
    const bool detached = mv_ends_with(lines->input->path, ".nhdr"); /* then blank lines end nothing */
    for (char *line; !fields[FILES] || !mv_is_file_list(fields[FILES]);) {
        MV_TRY(mv_read_line(lines, &line));
        if (!line || (!*line && fields[SIZES] && !detached))
            break;
        mv_gather_notes(notes, line);
        const char *key = strsep(&line, ":");
        if (line && *line == '=')
            MV_TRY(mv_take_segment_key(&nrrd->segments, key, line + 1));
        for (int i = 0; line && *line != '=' && i < FIELD_COUNT; i++)
            if (mv_same_key(key, field_names[i])) {
                free(fields[i]);
                if (!(fields[i] = strdup(mv_trim(line))))
                    return mv_fail_memory();
            }
    }
    for (int i = TYPE; i <= ENCODING; i++)
        if (!fields[i])
            return mv_fail(MIVOX_ERROR_DATA, "the header has no '%s' field", field_names[i]);
    return MIVOX_OK;
}

static bool is_one_of(const char *text, const char *const *names, size_t count) {
    for (size_t i = 0; i < count && names[i]; i++)
        if (mv_same_key(text, names[i]))
            return true;
    return false;
}

#define IS(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL}, SIZE_MAX)

/* Copies a field's word number `index`: a vector in brackets, a quoted text or a plain word; or "". */
static const char *word_of(const char *text, int index, char word[static WORD_SIZE]) {
    *word = '\0';
    for (; text && index >= 0; index--) {
        text += strspn(text, " \t,");
        const bool enclosed = *text == '(' || *text == '"';
        const size_t length = strcspn(text + enclosed, !enclosed ? " \t(" : *text == '(' ? ")" : "\"");
        mv_format(word, WORD_SIZE, "%.*s", (int)length, text + enclosed);
        text += enclosed + length;
        text += enclosed && *text;
    }
    return word;
}

static double unit_of(const header *nrrd, int field, int index) {
    char word[WORD_SIZE];
    const double mm = mv_millimetres_in(word_of(nrrd->fields[field], index, word));
    return mm > 0 ? mm : 1;
}

static mivox_status take_space(header *nrrd) {
    char *space = nrrd->fields[SPACE];
    i64 dimension = space ? 3 : 0;
    for (int i = 0; i < 3; i++)
        nrrd->to_lps[i] = unit_of(nrrd, SPACE_UNITS, i);
    if (!space && nrrd->fields[SPACE_DIMENSION])
        MV_TRY(mv_header_integers("space dimension", nrrd->fields[SPACE_DIMENSION], &dimension, 1));
    if (dimension < 0 || dimension > 4 || (dimension == 0 && nrrd->fields[DIRECTIONS]))
        return mv_fail(MIVOX_ERROR_DATA, "the header needs a space, or a space dimension from 1 to 4");
    nrrd->space_dimension = (int)dimension;
    if (!space)
        return MIVOX_OK;
    const size_t time_length =
        mv_ends_with(space, "time") ? 4 : strlen(space) == 4 && mv_ends_with(space, "T");
    nrrd->space_dimension += time_length > 0;
    space[strlen(space) - time_length] = '\0';
    if (IS(space, "scanner-xyz", "3D-right-handed", "3D-left-handed"))
        return MIVOX_OK;
    static const char *const ends[3][2] = {
        {"left", "right"}, {"posterior", "anterior"}, {"superior", "inferior"}};
    for (int flips = 0; flips < 8; flips++) {
        const char *x = ends[0][flips & 1], *y = ends[1][flips >> 1 & 1], *z = ends[2][flips >> 2];
        char name[40];
        mv_format(name, sizeof name, "%s-%s-%s", x, y, z);
        if (!IS(space, name, (char[]){*x, *y, *z, 0}))
            continue;
        for (int i = 0; i < 3; i++)
            nrrd->to_lps[i] *= flips >> i & 1 ? -1 : 1;
        return MIVOX_OK;
    }
    return mv_fail(MIVOX_ERROR_DATA, "the space '%.60s' is unknown", space);
}

static mivox_status take_axes(header *nrrd) {
    i64 count, sizes[MOST_AXES];
    MV_TRY(mv_header_integers("dimension", nrrd->fields[DIMENSION], &count, 1));
    if (count < 1 || count > MOST_AXES)
        return mv_fail(MIVOX_ERROR_DATA, "the dimension is %lld, outside 1 to %d", (long long)count,
                       MOST_AXES);
    nrrd->axis_count = (int)count;
    double spacings[MOST_AXES] = {NAN, NAN, NAN, NAN, NAN}, minima[MOST_AXES] = {0};
    MV_TRY(mv_header_integers("sizes", nrrd->fields[SIZES], sizes, nrrd->axis_count));
    if (nrrd->fields[SPACINGS])
        MV_TRY(mv_header_numbers("spacings", nrrd->fields[SPACINGS], spacings, nrrd->axis_count));
    if (nrrd->fields[AXIS_MINS])
        MV_TRY(mv_header_numbers("axis mins", nrrd->fields[AXIS_MINS], minima, nrrd->axis_count));
    for (i64 i = 0, stride = 1; i < count; stride *= sizes[i++]) {
        if (sizes[i] < 1 || sizes[i] > 4 * MV_MAX_VOXELS / stride)
            return mv_fail(MIVOX_ERROR_DATA,
                           "the sizes '%.80s' are not positive, or pass the limit of 2^40 voxels",
                           nrrd->fields[SIZES]);
        axis *next = &nrrd->axes[i];
        const double mm = unit_of(nrrd, UNITS, (int)i);
        *next = (axis){.size = sizes[i],
                       .stride = stride,
                       .spacing = spacings[i] * mm,
                       .minimum = isnan(minima[i]) ? 0 : minima[i] * mm};
        word_of(nrrd->fields[KINDS], (int)i, next->kind);
        char word[WORD_SIZE];
        if (nrrd->fields[DIRECTIONS] && !IS(word_of(nrrd->fields[DIRECTIONS], (int)i, word), "none")) {
            MV_TRY(
                mv_header_numbers("each of the space directions", word, next->step, nrrd->space_dimension));
            next->directed = !isnan(next->step[0]);
        }
    }
    return MIVOX_OK;
}

static bool is_spatial(const header *nrrd, const axis *tried) {
    if (nrrd->fields[DIRECTIONS])
        return tried->directed && (mv_dot3(tried->step, tried->step) > 0 || tried->step[3] == 0);
    if (!IS(tried->kind, "", "???", "none"))
        return IS(tried->kind, "domain", "space");
    return nrrd->axis_count < 4 || !nrrd->fields[SPACINGS] || !isnan(tried->spacing);
}

/* Gives each of the file's axes its role: x, y, z, the fourth axis, or colour. */
static mivox_status assign_axes(const header *nrrd, const axis *roles[5]) {
    int spatial = 0;
    for (const axis *next = nrrd->axes; next < nrrd->axes + nrrd->axis_count; next++) {
        if (IS(next->kind, "complex"))
            return mv_fail_complex();
        const bool colour = mv_ends_with(next->kind, "color");
        if (colour && (IS(next->kind, "HSV-color", "XYZ-color") || next->size < 3 || next->size > 4))
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "this is a colour image of the kind %s, which is not RGB",
                           next->kind);
        const int role = colour ? 4 : spatial < 3 && is_spatial(nrrd, next) ? spatial++ : 3;
        if (roles[role] && next->size > 1 && roles[role]->size > 1)
            return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                           "the image has more than one axis besides those of space");
        if (!roles[role] || roles[role]->size == 1)
            roles[role] = next;
    }
    return MIVOX_OK;
}

static mivox_status take_layout(const header *nrrd, mv_raster *raster) {
    const axis *roles[5] = {0};
    MV_TRY(assign_axes(nrrd, roles));
    mivox_geometry *geometry = &raster->geometry;
    *geometry = mv_geometry(roles[3] ? 4 : roles[2] ? 3 : 2, 1, 1, 1);
    raster->channels = roles[4] ? (int)roles[4]->size : 1;
    for (int role = 0; role < 5; role++)
        raster->strides[role] = roles[role] ? roles[role]->stride : 1;
    double steps[3][3] = {{1, 0, 0}, {0, 1, 0}}, origin[4] = {0};
    bool known = roles[0];
    for (int role = 0; role < 3 && roles[role]; role++) {
        const axis *along = roles[role];
        const bool spaced = isnormal(along->spacing);
        geometry->size[role] = along->size;
        origin[role] = along->minimum;
        known &= along->directed || spaced;
        for (int row = 0; row < 3; row++)
            steps[role][row] = along->directed ? along->step[row] * nrrd->to_lps[row]
                                               : (row == role) * (spaced ? along->spacing : 1);
    }
    if (nrrd->fields[ORIGIN]) {
        MV_TRY(mv_header_numbers("space origin", nrrd->fields[ORIGIN], origin, nrrd->space_dimension));
        for (int row = 0; row < 3; row++)
            origin[row] = isnan(origin[row]) ? 0 : origin[row] * nrrd->to_lps[row];
    }
    if (roles[3]) {
        const double step = fabs(roles[3]->directed ? roles[3]->step[3] : roles[3]->spacing);
        geometry->size[3] = roles[3]->size;
        geometry->spacing[3] = isnormal(step) ? step : 1;
    }
    mv_place_grid(geometry, steps, origin);
    geometry->spacing_known = known;
    raster->is_unplaced = !nrrd->fields[DIRECTIONS];
    return MIVOX_OK;
}

static mivox_status take_storage(char *const *fields, mv_raster *raster, mv_storage *storage) {
    raster->sample = 0;
    while (!is_one_of(fields[TYPE], type_names[raster->sample], MV_COUNT(*type_names)))
        if (++raster->sample == (int)MV_COUNT(type_names))
            return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read the type '%.40s'", fields[TYPE]);
    *storage = (mv_storage){.skips_inflated = true, .files = fields[FILES]};
    if (IS(fields[ENCODING], "gzip", "gz"))
        storage->encoding = MV_ENCODING_DEFLATE;
    else if (IS(fields[ENCODING], "text", "txt", "ascii"))
        storage->encoding = MV_ENCODING_TEXT;
    else if (IS(fields[ENCODING], "hex"))
        storage->encoding = MV_ENCODING_HEX;
    else if (!IS(fields[ENCODING], "raw"))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED,
                       "mivox cannot read the encoding '%.40s': save it as gzip or raw", fields[ENCODING]);
    const bool ordered = fields[ENDIAN] && IS(fields[ENDIAN], "big", "little");
    if (!ordered && mv_sample_size(raster->sample) > 1 && storage->encoding != MV_ENCODING_TEXT)
        return mv_fail(MIVOX_ERROR_DATA, "the header needs 'endian: little' or 'endian: big'");
    raster->big_endian = ordered && IS(fields[ENDIAN], "big");
    if (fields[LINE_SKIP])
        MV_TRY(mv_header_integers("line skip", fields[LINE_SKIP], &storage->skipped_lines, 1));
    return fields[BYTE_SKIP] ? mv_header_integers("byte skip", fields[BYTE_SKIP], &storage->skipped_bytes, 1)
                             : MIVOX_OK;
}

static mivox_status read_array(const mv_reading *reading, header *nrrd, mv_raster *raster) {
    mv_line_reader lines = {.input = &reading->input};
    mv_storage storage;
    MV_TRY(read_fields(&lines, nrrd, &raster->notes));
    MV_TRY(take_storage(nrrd->fields, raster, &storage));
    MV_TRY(take_space(nrrd));
    MV_TRY(take_axes(nrrd));
    MV_TRY(take_layout(nrrd, raster));
    return mv_read_storage(reading, &lines, &storage, raster);
}

static mivox_status take_meaning(const header *nrrd, mivox_image **image) {
    for (const axis *along = nrrd->axes; along < nrrd->axes + nrrd->axis_count; along++)
        if ((mv_ends_with(along->kind, "vector") || mv_ends_with(along->kind, "matrix")) &&
            along->size == (*image)->geometry.size[3])
            (*image)->meaning.components = (int)along->size;
    return mv_name_segments(&nrrd->segments, image);
}

static mivox_status read_nrrd(const mv_reading *reading, mivox_image **image) {
    header nrrd = {0};
    mv_raster raster = {0};
    mivox_status status = read_array(reading, &nrrd, &raster);
    for (int i = 0; i < FIELD_COUNT; i++)
        free(nrrd.fields[i]);
    status = mv_raster_finish(reading, &raster, status, image);
    if (!status)
        status = take_meaning(&nrrd, image);
    mv_discard_segments(&nrrd.segments);
    return status;
}

/* A fourth axis is written as ITK does, as a fourth dimension of space, the only form that it reads as 4D. */
static void describe_space(const mivox_image *image, int count, bool interleaved, mv_text *text) {
    const mivox_geometry *geometry = &image->geometry;
    const mv_affine affine = mv_geometry_affine(geometry);
    if (count == 3 && image->meaning.space != MIVOX_SPACE_UNKNOWN)
        mv_text_printf(text, "space: left-posterior-superior\n");
    else
        mv_text_printf(text, "space dimension: %d\n", count);
    mv_text_printf(text, "space directions:%s", interleaved ? " none" : "");
    for (int column = 0; column <= count; column++) {
        double vector[4] = {0};
        if (column == 3 && count == 4)
            vector[3] = geometry->spacing[3];
        else
            for (int row = 0; row < 3; row++)
                vector[row] = affine.m[row][column == count ? 3 : column];
        mv_text_printf(text, "%s (", column == count ? "\nspace origin:" : "");
        mv_text_numbers(text, vector, count, ",");
        mv_text_printf(text, ")");
    }
    mv_text_printf(text, "\n");
}

/* The kind of a fourth axis that runs fastest, as ITK and Slicer have vectors and layers; or NULL. */
static const char *interleaved_kind(const mivox_image *image) {
    const mivox_meaning *meaning = &image->meaning;
    return image->geometry.size[3] == 1                     ? NULL
           : image->geometry.size[3] == meaning->components ? " vector"
           : meaning->series == MIVOX_SERIES_SEGMENTS       ? " list"
                                                            : NULL;
}

static void describe(const mv_writing *writing, const char *kind, mv_text *text) {
    const mivox_geometry *geometry = writing->geometry;
    const bool is_vector = kind && writing->image->meaning.components > 1;
    const int count = kind && !is_vector ? 3 : mv_written_axes(geometry, is_vector);
    mv_text_printf(text, "NRRD0004\ntype: %s\ndimension: %d\nsizes:", type_names[writing->type][0],
                   count + !!kind);
    if (kind)
        mv_text_printf(text, " %lld", (long long)geometry->size[3]);
    for (int i = 0; i < count; i++)
        mv_text_printf(text, " %lld", (long long)geometry->size[i]);
    mv_text_printf(text, "\nkinds:%s%.*s\n", kind ? kind : "", count * (int)strlen(" domain"),
                   " domain domain domain domain");
    if (mv_geometry_is_stated(geometry))
        describe_space(writing->image, count, kind, text);
    mv_text_printf(text, "endian: little\nencoding: %s\n", writing->compression > 0 ? "gzip" : "raw");
    mv_write_notes(writing->image, MV_HAS_LABELS | (is_vector ? MV_HAS_COMPONENTS : 0), ":=", text);
}

static mivox_status write_nrrd(mv_writing *writing) {
    const mv_wrapper wrapper = writing->compression > 0 ? MV_GZIP : MV_PLAIN;
    mv_text text = {0};
    const char *kind = interleaved_kind(writing->image);
    describe(writing, kind, &text);
    mivox_status status = mv_describe_segments(writing, &text);
    if (!status && kind)
        status = mv_interleave_voxels(writing);
    if (!status && strcmp(writing->ending, ".nhdr") == 0) {
        status = mv_write_detached(writing, &text, "data file: ", wrapper == MV_PLAIN ? ".raw" : ".raw.gz",
                                   wrapper);
    } else if (!status) {
        mv_text_printf(&text, "\n");
        status = text.failed ? mv_fail_memory() : mv_output_write(&writing->output, text.data, text.length);
        if (!status)
            status = mv_write_payload(writing, &writing->output, wrapper, NULL, 0, NULL);
    }
    mv_text_discard(&text);
    return status;
}

const mv_file_format mv_nrrd_format = {
    .name = "NRRD",
    .endings = {".nrrd", ".nhdr"},
    .written_endings = 2,
    .recognise = recognise,
    .read = read_nrrd,
    .write = write_nrrd,
};
