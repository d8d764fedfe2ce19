/* The border rules, for C and for kernels. */
#ifndef MV_OPS_BORDER_INDEX_H
#define MV_OPS_BORDER_INDEX_H

#include "device/qualifiers.h"

enum { MV_BORDER_NEAREST, MV_BORDER_REFLECT, MV_BORDER_MIRROR, MV_BORDER_CONSTANT };

/* The index that stands for `index` on an axis of `size` voxels, or -1 for the constant. */
DEVICE int mv_border_index(int index, int size, int rule) {
    if ((unsigned)index < (unsigned)size)
        return index;
    if (rule == MV_BORDER_CONSTANT)
        return -1;
    if (rule == MV_BORDER_NEAREST || size == 1)
        return index < 0 ? 0 : size - 1;
    const int repeats_edge = rule == MV_BORDER_REFLECT;
    do
        index = index < 0 ? -index - repeats_edge : 2 * (size - 1) + repeats_edge - index;
    while ((unsigned)index >= (unsigned)size);
    return index;
}

#endif
