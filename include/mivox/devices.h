/* The devices of this machine, and keeping images on one. */
#ifndef MIVOX_DEVICES_H
#define MIVOX_DEVICES_H

#include "image.h"

/* Lists the CPU and every CUDA and OpenCL device. Free the list with mivox_free. */
MIVOX_API mivox_status mivox_describe_devices(mivox_context *context, mivox_text_format format, char **list);

/* Gives the image a copy on the context's first device, if that is not the CPU. A pipeline run on
 * such an image leaves its result there too, until its voxels are asked for. */
MIVOX_API mivox_status mivox_image_to_device(mivox_context *context, mivox_image *image);

/* The device that holds a copy of the image, such as "cuda:0", or else "cpu". */
MIVOX_API const char *mivox_image_device(const mivox_image *image);

/* As mivox_image_wrap, for CUDA memory of the primary context on the context's first device. It waits for
 * the work now queued on `stream`, a CUstream or NULL for the default one. The voxels must then stay as they
 * are while the image lives. Memory that is not aligned to 256 bytes is copied, and released at once.
 * MIVOX_ERROR_UNSUPPORTED means that the device does not run through CUDA. */
MIVOX_API mivox_status mivox_image_wrap_cuda(mivox_context *context, mivox_type type,
                                             const mivox_geometry *geometry, void *voxels, void *stream,
                                             void (*release)(void *owner), void *owner, mivox_image **image);

/* The image's copy on a CUDA device, complete and ready for any stream. It is valid until the image is
 * released, edited or sent to another device. That may happen while your own work on it is still queued:
 * mivox waits for the whole card before it uses the memory again. */
MIVOX_API mivox_status mivox_image_cuda_voxels(mivox_image *image, void **voxels);

#endif
