/* The GPU's median of any window, by radix selection on 32 voxels at a time. For C and kernels.
 *
 * A padded copy of the input is cut into bricks of 32 voxels, and a word holds one bit of each key in a
 * brick. 32 threads make a brick of outputs. Their windows lie within the same few bricks, the footprint,
 * so they read the same words, and differ only in which voxels of each word are still candidates. Counting
 * the candidates whose next bit is 0 tells a thread the next bit of its median, and the others drop out. */
#ifndef MV_OPS_BRICKS_H
#define MV_OPS_BRICKS_H

#include "device/qualifiers.h"

typedef struct mv_bricks {
    i64 count;        /* in the padded copy. Four bits are stored together, then the next four of all */
    int across, down; /* the bricks along x and y in that copy */
    int width, depth; /* of a brick, which is 4 high: 8 by 1, or 4 by 2 */
    int radius[3], rank;
    int footprint[3], words; /* in bricks, and their product */
    int parts;               /* the warps that share a footprint's words: 1, 2, 4 or 8 */
} mv_bricks;

#endif
