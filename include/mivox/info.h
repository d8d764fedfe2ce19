/* What an image holds. */
#ifndef MIVOX_INFO_H
#define MIVOX_INFO_H

#include "image.h"

/* Set struct_size before the call. The figures are of the finite voxels, and NaN if there are none. */
typedef struct mivox_statistics {
    size_t struct_size;
    int64_t finite_count, nan_count, infinite_count;
    double min, max, mean;
    double std; /* divided by the count, not by one less */
} mivox_statistics;

/* Over all volumes. The result does not depend on the number of threads. */
MIVOX_API mivox_status mivox_image_statistics(mivox_context *context, mivox_image *image,
                                              mivox_statistics *statistics);

/* The text of `mivox info`, to be freed with mivox_free. */
MIVOX_API mivox_status mivox_image_describe(mivox_context *context, mivox_image *image,
                                            mivox_text_format format, char **text);

#endif
