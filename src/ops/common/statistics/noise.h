#ifndef MV_OPS_NOISE_H
#define MV_OPS_NOISE_H

#include "engine/op.h"

/* The standard deviation of white noise in the task's whole input, the same on every device: from the
 * median of the finest diagonal differences in its brighter part. It is 0 for an image with none. */
mivox_status mv_estimate_noise(const mv_task *task, double *deviation);

#endif
