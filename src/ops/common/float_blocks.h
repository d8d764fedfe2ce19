/* blocks.h for filters that compute in the output's float type, with a window that is the same on both sides.
 */
#ifndef MV_OPS_FLOAT_BLOCKS_H
#define MV_OPS_FLOAT_BLOCKS_H

#include "ops/common/blocks.h"

/* Here block->in is the first output's own voxel. */
typedef void (*mv_float_block_fn)(const mv_block *block, const void *settings);

mivox_status mv_for_float_blocks(const mv_task *task, const int64_t reach[3], mv_border border,
                                 mv_float_block_fn compute, const void *settings);

#endif
