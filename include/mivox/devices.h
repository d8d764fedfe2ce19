/* The devices of this machine, and keeping images on one. */
#ifndef MIVOX_DEVICES_H
#define MIVOX_DEVICES_H

#include "image.h"

/* Lists the CPU and every CUDA and OpenCL device. Free the list with mivox_free. */
MIVOX_API mivox_status mivox_list_devices(mivox_context *context, mivox_text_format format, char **list);

/* Gives the image a copy on the context's first device, if that is not the CPU. A pipeline run on
 * such an image leaves its result there too, until its voxels are asked for. */
MIVOX_API mivox_status mivox_image_to_device(mivox_context *context, mivox_image *image);

/* The device that holds a copy of the image, such as "cuda:0", or else "cpu". */
MIVOX_API const char *mivox_image_device(const mivox_image *image);

#endif
