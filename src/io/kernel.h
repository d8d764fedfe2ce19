/* Convolution kernels, from image files or from text. */
#ifndef MV_IO_KERNEL_H
#define MV_IO_KERNEL_H

#include <mivox/image.h>

/* Reads any image file, or a text file of weights: a row a line, and a blank line between planes.
 * Text gives an f64 image. */
mivox_status mv_read_kernel(mivox_context *context, const char *path, mivox_image **kernel);

#endif
