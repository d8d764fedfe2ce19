/* JPEG and JPEG-LS files. */
#include <string.h>

#include "core/memory.h"
#include "io/codecs/codecs.h"
#include "io/voxels/array.h"

static bool recognise(const mv_reading *reading) {
    return memcmp(reading->head, "\xFF\xD8\xFF", 3) == 0;
}

static mivox_status decode(const u8 *stream, i64 size, mv_array *array) {
    mv_picture picture;
    MV_TRY(mv_jpeg_shape(stream, size, &picture));
    array->sample = mv_sample_of('u', picture.sample_size);
    array->channels = picture.channels;
    array->geometry = mv_geometry(2, picture.width, picture.height, 1);
    MV_TRY(mv_array_allocate(array));
    picture.samples = array->samples;
    return mv_decode_jpeg(stream, size, &picture);
}

static mivox_status read_jpeg(const mv_reading *reading, mivox_image **image) {
    u8 *stream;
    MV_TRY(mv_input_load(&reading->input, 0, reading->input.size, &stream));
    mv_array array = {0};
    const mivox_status status = decode(stream, reading->input.size, &array);
    mv_free(stream);
    return mv_array_finish(reading, &array, status, image);
}

const mv_file_format mv_jpeg_format = {
    .name = "JPEG",
    .endings = {".jpg", ".jpeg", ".jls"},
    .is_picture = true,
    .recognise = recognise,
    .read = read_jpeg,
};
