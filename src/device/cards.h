/* What follows from a card's description, with no call to its driver. */
#ifndef MV_DEVICE_CARDS_H
#define MV_DEVICE_CARDS_H

#include "device/device.h"

/* Versions count as CUDA's do: 12040 is 12.4. Capabilities count as 90 for 9.0. */
typedef struct mv_cuda_build {
    int version;
    const int *capabilities; /* rising; the last also has PTX */
    int count;
} mv_cuda_build;

/* Fills in `unusable` if the card cannot run the build's kernels. */
void mv_check_cuda_build(const mv_cuda_build *build, int capability, int driver, mv_device_info *card);

/* Which of OpenCL's devices is this CUDA card, or -1. The two number their cards differently, and only CUDA
 * may follow CUDA_VISIBLE_DEVICES. */
int mv_find_twin(const mv_device_info *card, const mv_device_info *devices, int count);

#endif
