/* MetaImage: .mha, and .mhd with its data beside it. Positions are LPS already. */
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "io/text/lines.h"
#include "io/voxels/axes.h"
#include "io/voxels/notes.h"
#include "io/voxels/storage.h"

enum {
    OBJECT,
    DIMENSIONS,
    SIZES,
    TYPE,
    CHANNELS,
    SPACING,
    VOXEL_SIZE,
    ORIGIN,
    MATRIX,
    BIG_END,
    BINARY,
    COMPRESSED,
    PACKED_SIZE,
    SKIP,
    FILES,
    FIELD_COUNT
};

static const char *const field_names[FIELD_COUNT][3] = {{"ObjectType"},
                                                        {"NDims"},
                                                        {"DimSize"},
                                                        {"ElementType"},
                                                        {"ElementNumberOfChannels"},
                                                        {"ElementSpacing"},
                                                        {"ElementSize"},
                                                        {"Offset", "Position", "Origin"},
                                                        {"TransformMatrix", "Rotation", "Orientation"},
                                                        {"BinaryDataByteOrderMSB", "ElementByteOrderMSB"},
                                                        {"BinaryData"},
                                                        {"CompressedData"},
                                                        {"CompressedDataSize"},
                                                        {"HeaderSize"},
                                                        {"ElementDataFile"}};

/* The first eight are in the order of mivox_type. */
static const struct {
    const char *name;
    mv_sample sample;
} types[] = {{"MET_UCHAR", MIVOX_U8},           {"MET_CHAR", MIVOX_I8},
             {"MET_USHORT", MIVOX_U16},         {"MET_SHORT", MIVOX_I16},
             {"MET_UINT", MIVOX_U32},           {"MET_INT", MIVOX_I32},
             {"MET_FLOAT", MIVOX_F32},          {"MET_DOUBLE", MIVOX_F64},
             {"MET_ULONG", MIVOX_U32},          {"MET_LONG", MIVOX_I32},
             {"MET_ULONG_LONG", MV_SAMPLE_U64}, {"MET_LONG_LONG", MV_SAMPLE_I64}};

static bool recognise(const mv_reading *reading) {
    for (const char *line = mv_head_text(reading); *line;
         line += strcspn(line, "\r\n"), line += strspn(line, " \t\r\n")) {
        char key[16];
        const size_t length = strcspn(line, "=\r\n");
        mv_format(key, sizeof key, "%.*s", (int)length, line);
        if (line[length] == '=' &&
            (mv_same_key(key, "NDims") || mv_same_key(key, "ObjectType") || mv_same_key(key, "DimSize")))
            return true;
    }
    return false;
}

static mivox_status read_fields(mv_line_reader *header, char **fields, mv_text *notes) {
    for (char *line; !fields[FILES];) {
        MV_TRY(mv_read_line(header, &line));
        if (!line)
            return mv_fail(MIVOX_ERROR_DATA, "the header is cut off: it has no ElementDataFile");
        mv_gather_notes(notes, line);
        const char *key = mv_trim(strsep(&line, "="));
        for (int i = 0; line && i < 3 * FIELD_COUNT; i++)
            if (field_names[i / 3][i % 3] && mv_same_key(key, field_names[i / 3][i % 3])) {
                free(fields[i / 3]);
                if (!(fields[i / 3] = strdup(mv_trim(line))))
                    return mv_fail_memory();
            }
    }
    for (int i = DIMENSIONS; i <= TYPE; i++)
        if (!fields[i])
            return mv_fail(MIVOX_ERROR_DATA, "the header has no %s", field_names[i][0]);
    return MIVOX_OK;
}

static mivox_status take_flag(char *const *fields, int field, bool *flag) {
    const char *text = fields[field];
    if (text && (!*text || !strchr("TtYy1FfNn0", *text)))
        return mv_fail(MIVOX_ERROR_DATA, "%s must be True or False, not '%.40s'", field_names[field][0],
                       text);
    *flag = text ? strchr("TtYy1", *text) != NULL : *flag;
    return MIVOX_OK;
}

static mivox_status take_numbers(char *const *fields, int field, double *numbers, int count) {
    return fields[field] ? mv_header_numbers(field_names[field][0], fields[field], numbers, count) : MIVOX_OK;
}

static mivox_status take_integers(char *const *fields, int field, i64 *numbers, int count) {
    return fields[field] ? mv_header_integers(field_names[field][0], fields[field], numbers, count)
                         : MIVOX_OK;
}

static mivox_status take_geometry(char *const *fields, mivox_geometry *geometry) {
    i64 dimensions = 0;
    MV_TRY(take_integers(fields, DIMENSIONS, &dimensions, 1));
    if (dimensions < 1 || dimensions > 4)
        return mv_fail(MIVOX_ERROR_DATA, "NDims is %lld, outside 1 to 4", (long long)dimensions);
    const int count = (int)dimensions;
    *geometry = mv_geometry((int)mv_max(count, 2), 1, 1, 1);
    double origin[4] = {0}, matrix[16] = {0}, steps[3][3] = {{0}, {0, 1, 0}};
    for (int axis = 0; axis < count; axis++)
        matrix[axis * count + axis] = 1;
    MV_TRY(take_integers(fields, SIZES, geometry->size, count));
    MV_TRY(take_numbers(fields, fields[SPACING] ? SPACING : VOXEL_SIZE, geometry->spacing, count));
    MV_TRY(take_numbers(fields, ORIGIN, origin, count));
    MV_TRY(take_numbers(fields, MATRIX, matrix, count * count));
    for (int axis = 0; axis < mv_min(count, 3); axis++)
        for (int row = 0; row < mv_min(count, 3); row++)
            steps[axis][row] = matrix[axis * count + row] * geometry->spacing[axis];
    mv_place_grid(geometry, steps, origin);
    geometry->spacing_known = fields[SPACING] || fields[VOXEL_SIZE];
    return mv_geometry_check(geometry);
}

/* Three or four channels of unsigned integers are colour. Others, such as vectors, are components. */
static bool is_colour(i64 channels, mv_sample sample) {
    return (channels == 3 || channels == 4) && mv_sample_kind(sample) == 'u';
}

static mivox_status take_channels(char *const *fields, mv_raster *raster) {
    i64 channels = 1;
    MV_TRY(take_integers(fields, CHANNELS, &channels, 1));
    mivox_geometry *geometry = &raster->geometry;
    if (channels == 1 || is_colour(channels, raster->sample)) {
        raster->channels = (int)channels;
        return MIVOX_OK;
    }
    if (geometry->size[3] > 1)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "with its channels the image has more than 4 dimensions");
    geometry->dimensions = 4;
    geometry->size[3] = channels;
    MV_TRY(mv_geometry_check(geometry));
    raster->strides[3] = 1;
    for (int axis = 0; axis < 3; axis++)
        raster->strides[axis] = axis ? raster->strides[axis - 1] * geometry->size[axis - 1] : channels;
    return MIVOX_OK;
}

static mivox_status read_array(const mv_reading *reading, char **fields, mv_raster *raster) {
    mv_line_reader header = {.input = &reading->input};
    MV_TRY(read_fields(&header, fields, &raster->notes));
    if (fields[OBJECT] && !mv_same_key(fields[OBJECT], "Image"))
        return mv_fail(MIVOX_ERROR_DATA, "this MetaIO object is a %.40s, not an image", fields[OBJECT]);
    if (mv_ends_with(fields[TYPE], "_ARRAY"))
        fields[TYPE][strlen(fields[TYPE]) - strlen("_ARRAY")] = '\0';
    raster->sample = -1;
    for (size_t i = 0; i < MV_COUNT(types); i++)
        raster->sample = mv_same_key(fields[TYPE], types[i].name) ? types[i].sample : raster->sample;
    if (raster->sample < 0)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "mivox cannot read the ElementType '%.40s'", fields[TYPE]);
    MV_TRY(take_geometry(fields, &raster->geometry));
    MV_TRY(take_channels(fields, raster));
    bool binary = true, compressed = false;
    mv_storage storage = {.files = mv_same_text(fields[FILES], "LOCAL") ? NULL : fields[FILES]};
    MV_TRY(take_flag(fields, BIG_END, &raster->big_endian));
    MV_TRY(take_flag(fields, BINARY, &binary));
    MV_TRY(take_flag(fields, COMPRESSED, &compressed));
    MV_TRY(take_integers(fields, SKIP, &storage.skipped_bytes, 1));
    if (!storage.files)
        MV_TRY(take_integers(fields, PACKED_SIZE, &storage.packed_bytes, 1));
    if (!storage.files && storage.skipped_bytes > 0) /* counted from the file's start */
        storage.skipped_bytes = mv_max(storage.skipped_bytes - header.offset, 0);
    storage.encoding = compressed ? MV_ENCODING_DEFLATE : binary ? MV_ENCODING_RAW : MV_ENCODING_TEXT;
    return mv_read_storage(reading, &header, &storage, raster);
}

static mivox_status read_metaimage(const mv_reading *reading, mivox_image **image) {
    char *fields[FIELD_COUNT] = {0};
    mv_raster raster = {0};
    const mivox_status status = read_array(reading, fields, &raster);
    for (int i = 0; i < FIELD_COUNT; i++)
        free(fields[i]);
    const bool has_components = raster.strides[3] == 1;
    MV_TRY(mv_raster_finish(reading, &raster, status, image));
    if (has_components)
        (*image)->meaning.components = (int)(*image)->geometry.size[3];
    return MIVOX_OK;
}

static void describe(const mv_writing *writing, bool has_channels, mv_text *header) {
    const mivox_geometry *geometry = writing->geometry;
    const int count = mv_written_axes(geometry, has_channels);
    mv_text_printf(
        header,
        "ObjectType = Image\nNDims = %d\nBinaryData = True\nBinaryDataByteOrderMSB = False\nDimSize =",
        count);
    for (int axis = 0; axis < count; axis++)
        mv_text_printf(header, " %lld", (long long)geometry->size[axis]);
    if (mv_geometry_is_stated(geometry)) {
        double matrix[16], origin[4] = {geometry->origin[0], geometry->origin[1], geometry->origin[2]};
        for (int axis = 0; axis < count; axis++)
            for (int row = 0; row < count; row++)
                matrix[axis * count + row] =
                    axis < 3 && row < 3 ? geometry->direction[3 * row + axis] : axis == row;
        mv_text_printf(header, "\nTransformMatrix = ");
        mv_text_numbers(header, matrix, count * count, " ");
        mv_text_printf(header, "\nOffset = ");
        mv_text_numbers(header, origin, count, " ");
        mv_text_printf(header, "\nElementSpacing = ");
        mv_text_numbers(header, geometry->spacing, count, " ");
    }
    if (has_channels)
        mv_text_printf(header, "\nElementNumberOfChannels = %d", writing->image->meaning.components);
    mv_text_printf(header, "\nElementType = %s\nCompressedData = %s\n", types[writing->type].name,
                   writing->compression > 0 ? "True" : "False");
    mv_write_notes(writing->image, has_channels ? MV_HAS_COMPONENTS : 0, " = ", header);
}

static mivox_status write_attached(mv_writing *writing, mv_text *header, mv_wrapper wrapper) {
    enum { SIZE_DIGITS = 14 };
    if (wrapper != MV_PLAIN) /* ITK needs it, and it is known only afterwards */
        mv_text_printf(header, "CompressedDataSize = %*d\n", SIZE_DIGITS, 0);
    const i64 size_offset = (i64)header->length - SIZE_DIGITS - 1;
    mv_text_printf(header, "ElementDataFile = LOCAL\n");
    if (header->failed)
        return mv_fail_memory();
    i64 size;
    MV_TRY(mv_output_write(&writing->output, header->data, header->length));
    MV_TRY(mv_write_payload(writing, &writing->output, wrapper, NULL, 0, &size));
    char digits[SIZE_DIGITS + 1];
    mv_format(digits, sizeof digits, "%*lld", SIZE_DIGITS, (long long)size);
    return wrapper == MV_PLAIN ? MIVOX_OK
                               : mv_output_patch(&writing->output, size_offset, digits, SIZE_DIGITS);
}

static mivox_status write_metaimage(mv_writing *writing) {
    const mv_wrapper wrapper = writing->compression > 0 ? MV_ZLIB : MV_PLAIN;
    const int components = writing->image->meaning.components;
    const bool has_channels = components > 1 && components == writing->geometry->size[3] &&
                              !is_colour(components, (mv_sample)writing->type);
    if (has_channels)
        MV_TRY(mv_interleave_voxels(writing));
    mv_text header = {0};
    describe(writing, has_channels, &header);
    const mivox_status status =
        strcmp(writing->ending, ".mha") == 0
            ? write_attached(writing, &header, wrapper)
            : mv_write_detached(writing, &header,
                                "ElementDataFile = ", wrapper == MV_PLAIN ? ".raw" : ".zraw", wrapper);
    mv_text_discard(&header);
    return status;
}

const mv_file_format mv_metaimage_format = {
    .name = "MetaImage",
    .endings = {".mha", ".mhd"},
    .written_endings = 2,
    .recognise = recognise,
    .read = read_metaimage,
    .write = write_metaimage,
};
