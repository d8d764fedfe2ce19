#include <inttypes.h>

#include "io/codecs/codecs.h"

mivox_status mv_picture_expect(mv_picture *picture, i64 width, i64 height, int channels, int precision) {
    if (width != picture->width || height != picture->height || channels != picture->channels ||
        precision < 1 || precision > 8 * picture->sample_size || picture->sample_size > 4)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the compressed picture is %" PRId64 "x%" PRId64
                       "x%d of %d bits, but the header says %" PRId64 "x%" PRId64 "x%d of %d",
                       width, height, channels, precision, picture->width, picture->height, picture->channels,
                       8 * picture->sample_size);
    picture->precision = precision;
    return MIVOX_OK;
}
