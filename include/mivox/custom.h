/* Operators of your own. docs/custom.md explains them, with an example. */
#ifndef MIVOX_CUSTOM_H
#define MIVOX_CUSTOM_H

#include "base.h"

/* What a filter sees of one voxel's surroundings. A kernel gets the same members. mivox fills it in, and
 * may add members at the end. */
typedef struct mivox_window {
    const float *centre;
    int64_t stride[3];
    int32_t halo[3];     /* how far mivox_at reaches along x, y and z */
    int32_t position[4]; /* of the voxel in the whole image: x, y, z and volume */
    int32_t size[3];     /* of the whole image */
    float spacing[3];
    float parameters[8];
} mivox_window;

/* The voxel so far from the window's own. An offset beyond the halo counts as the halo. */
static inline float mivox_at(const mivox_window *window, int dx, int dy, int dz) {
    const int offsets[3] = {dx, dy, dz};
    const float *voxel = window->centre;
    for (int axis = 0; axis < 3; axis++) {
        const int offset = offsets[axis], halo = window->halo[axis];
        voxel += (offset < -halo ? -halo : offset > halo ? halo : offset) * window->stride[axis];
    }
    return *voxel;
}

/* Gives one voxel of the result. It is called from several threads at once. */
typedef float (*mivox_filter_fn)(const mivox_window *window, void *user);

/* Set struct_size, and zero whatever is not needed. Give `kernel`, `cpu` or both. */
typedef struct mivox_operator {
    size_t struct_size;
    const char *name;       /* lower-case letters, digits and dashes */
    const char *summary;    /* one line, for mivox_describe_operators */
    const char *halo;       /* the default of the step's halo, such as "1" or "2x2x0" */
    const char *parameters; /* up to 8 numbers, such as "amount,floor=0": one with no default is required */
    const char *kernel;     /* text that defines DEVICE float filter(const mivox_window *window) */
    mivox_filter_fn cpu;
    void *user;
} mivox_operator;

/* Adds an operator for the rest of the process's life. The texts are copied. The kernel is compiled when
 * a step first runs it. */
MIVOX_API mivox_status mivox_register_operator(const mivox_operator *definition);

#endif
