/* NumPy's .npy arrays, whose axes are time, z, y, x. */
#include <inttypes.h>
#include <stdlib.h>

#include "core/numbers.h"
#include "io/bytes.h"
#include "io/voxels/payload.h"
#include "io/voxels/raster.h"

static bool recognise(const mv_reading *reading) {
    return memcmp(reading->head, "\x93NUMPY", 6) == 0;
}

/* What follows a key of the header's dictionary, or "". */
static const char *value_of(const char *header, const char *key) {
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static mivox_status parse_type(const char *text, mv_raster *raster) {
    if (*text == '[')
        return mv_fail(MIVOX_ERROR_DATA, "this is a structured array, not an image");
    raster->big_endian = *text == '>';
    const char *kind = text + (*text && strchr("<>|=", *text));
    if (*kind == 'c')
        return mv_fail_complex();
    raster->sample = *kind ? mv_sample_of(*kind == 'b' ? 'u' : *kind, strtol(kind + 1, NULL, 10)) : -1;
    if (raster->sample < 0)
        return mv_fail(MIVOX_ERROR_DATA, "the array's type '%.*s' is not an integer or float type",
                       (int)strcspn(text, "'\""), text);
    return MIVOX_OK;
}

static mivox_status parse_shape(const char *text, bool fortran_order, mv_raster *raster) {
    i64 shape[4];
    int count = 0;
    if (*text++ != '(')
        return mv_fail(MIVOX_ERROR_DATA, "the .npy header has no shape");
    for (char *end; *(text += strspn(text, ", L")) != ')'; text = end) {
        if (count == 4)
            return mv_fail(MIVOX_ERROR_DATA, "the array has more than 4 dimensions");
        shape[count++] = strtoll(text, &end, 10);
        if (end == text)
            return mv_fail(MIVOX_ERROR_DATA, "the shape in the .npy header is damaged");
    }
    if (count == 0)
        return mv_fail(MIVOX_ERROR_DATA, "the array is a single number, not an image");
    raster->geometry = mv_geometry((int)mv_max(count, 2), 1, 1, 1);
    for (int axis = 0; axis < count; axis++)
        raster->geometry.size[axis] = shape[count - 1 - axis];
    MV_TRY(mv_geometry_check(&raster->geometry));
    i64 stride = 1;
    for (int axis = 3; fortran_order && axis >= 0; stride *= raster->geometry.size[axis--])
        raster->strides[axis] = stride;
    return MIVOX_OK;
}

static mivox_status read_npy(const mv_reading *reading, mivox_image **image) {
    const bool short_length = reading->head[6] == 1;
    const i64 start = short_length ? 10 : 12;
    const i64 length =
        short_length ? mv_get_u16(reading->head + 8, false) : mv_get_u32(reading->head + 8, false);
    if (start + mv_min(length, MV_HEAD_SIZE - start) > reading->head_size)
        return mv_fail(MIVOX_ERROR_DATA, "the .npy header is cut off");
    char header[MV_HEAD_SIZE] = "";
    memcpy(header, reading->head + start, (size_t)mv_min(length, MV_HEAD_SIZE - start));
    mv_raster raster = {.is_unplaced = true};
    MV_TRY(parse_type(value_of(header, "descr"), &raster));
    MV_TRY(parse_shape(value_of(header, "shape"), *value_of(header, "fortran_order") == 'T', &raster));
    return mv_raster_finish(reading, &raster, mv_raster_read(reading, &raster, start + length), image);
}

static mivox_status write_npy(mv_writing *writing) {
    enum { HEADER_SIZE = 128 };
    char header[HEADER_SIZE] = "\x93NUMPY\1\0\x76";
    const int size = (int)mivox_type_size(writing->type);
    int length = 10;
    length += mv_format(header + length, (size_t)(HEADER_SIZE - length),
                        "{'descr': '%c%c%d', 'fortran_order': False, 'shape': (", size == 1 ? '|' : '<',
                        mv_sample_kind((mv_sample)writing->type), size);
    for (int axis = writing->geometry->dimensions - 1; axis >= 0; axis--)
        length += mv_format(header + length, (size_t)(HEADER_SIZE - length), "%" PRId64 "%s",
                            writing->geometry->size[axis], axis ? ", " : "), }");
    memset(header + length, ' ', (size_t)(HEADER_SIZE - length));
    header[HEADER_SIZE - 1] = '\n';
    mv_warn_of_lost_geometry(writing, "a .npy file", false);
    return mv_write_payload(writing, &writing->output, MV_PLAIN, header, sizeof header, NULL);
}

const mv_file_format mv_npy_format = {
    .name = "NumPy",
    .endings = {".npy"},
    .written_endings = 1,
    .may_be_gzipped = true,
    .recognise = recognise,
    .read = read_npy,
    .write = write_npy,
};
