/* JPEG and JPEG-LS files. */
#include <string.h>

#include "core/memory.h"
#include "io/codecs/codecs.h"
#include "io/voxels/raster.h"

static bool recognise(const mv_reading *reading) {
    return memcmp(reading->head, "\xFF\xD8\xFF", 3) == 0;
}

static mivox_status decode(const u8 *stream, i64 size, mv_raster *raster) {
    mv_picture picture;
    MV_TRY(mv_jpeg_shape(stream, size, &picture));
    raster->sample = mv_sample_of('u', picture.sample_size);
    raster->channels = picture.channels;
    raster->geometry = mv_geometry(2, picture.width, picture.height, 1);
    MV_TRY(mv_raster_allocate(raster));
    picture.samples = raster->samples;
    return mv_decode_jpeg(stream, size, &picture);
}

static mivox_status read_jpeg(const mv_reading *reading, mivox_image **image) {
    u8 *stream;
    MV_TRY(mv_input_load(&reading->input, 0, reading->input.size, &stream));
    mv_raster raster = {.is_unplaced = true};
    const mivox_status status = decode(stream, reading->input.size, &raster);
    mv_free(stream);
    return mv_raster_finish(reading, &raster, status, image);
}

const mv_file_format mv_jpeg_format = {
    .name = "JPEG",
    .endings = {".jpg", ".jpeg", ".jls"},
    .is_picture = true,
    .recognise = recognise,
    .read = read_jpeg,
};
