/* Bare voxels, which the options describe. */
#include <stdlib.h>
#include <string.h>

#include "io/voxels/payload.h"
#include "io/voxels/raster.h"

static mivox_status parse_size(const char *text, mivox_geometry *geometry) {
    *geometry = mv_geometry(0, 1, 1, 1);
    for (char *at = (char *)text; geometry->dimensions < 4 && *at >= '0' && *at <= '9'; at++) {
        const i64 size = geometry->size[geometry->dimensions++] = strtoll(at, &at, 10);
        if (size > 0 && !*at && geometry->dimensions >= 2)
            return MIVOX_OK;
        if (size == 0 || (*at != 'x' && *at != 'X'))
            break;
    }
    return mv_fail(MIVOX_ERROR_ARGUMENT, "size must be 2 to 4 counts such as 512x512x100, not '%s'", text);
}

static mivox_status read_raw(const mv_reading *reading, mivox_image **image) {
    const mv_value *options = reading->options;
    if (!options[MV_READ_SIZE].given || !options[MV_READ_TYPE].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "raw data need both --size and --type");
    mv_raster raster = {.is_unplaced = true,
                        .sample = (mv_sample)options[MV_READ_TYPE].integer,
                        .big_endian = options[MV_READ_ENDIAN].integer};
    i64 bytes;
    MV_TRY(parse_size(options[MV_READ_SIZE].text, &raster.geometry));
    MV_TRY(mv_raster_bytes(&raster, &bytes));
    mv_reading file = *reading;
    file.gzipped &= mv_ends_with(file.input.path, ".gz"); /* bare voxels may start like a gzip file */
    if (!file.gzipped && !options[MV_READ_OFFSET].given && file.input.size != bytes)
        return mv_fail(MIVOX_ERROR_DATA, "the file has %lld bytes, but %s voxels of %s take %lld%s",
                       (long long)file.input.size, options[MV_READ_SIZE].text, mv_type_names[raster.sample],
                       (long long)bytes,
                       file.input.size > bytes ? ": give --offset if it holds more than them" : "");
    return mv_raster_finish(&file, &raster, mv_raster_read(&file, &raster, options[MV_READ_OFFSET].integer),
                            image);
}

static mivox_status write_raw(mv_writing *writing) {
    const mivox_geometry *geometry = writing->geometry;
    char size[80];
    for (int axis = 0, length = 0; axis < geometry->dimensions; axis++)
        length += mv_format(size + length, sizeof size - (size_t)length, "%s%lld", axis ? "x" : "",
                            (long long)geometry->size[axis]);
    mv_warn(writing->context,
            "%s: a raw file holds no size, type or geometry; read it with --size %s --type %s", writing->path,
            size, mivox_type_name(writing->type));
    return mv_write_payload(writing, &writing->output, MV_PLAIN, NULL, 0, NULL);
}

const mv_file_format mv_raw_format = {
    .name = "raw",
    .endings = {".raw"},
    .written_endings = 1,
    .read = read_raw,
    .write = write_raw,
};
