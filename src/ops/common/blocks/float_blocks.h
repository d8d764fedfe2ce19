/* blocks.h for *_simd.c files that compute in the output's float type. */
#ifndef MV_OPS_FLOAT_BLOCKS_H
#define MV_OPS_FLOAT_BLOCKS_H

#include "core/simd.h"
#include "ops/common/blocks/blocks.h"

/* `filter` needs no element size, border, load or store. */
mivox_status MV_SIMD(mv_filter_as_floats)(const mv_task *task, mv_block_filter filter, mv_border border);

/* Here block->in is the first output's own voxel. */
typedef void (*mv_float_block_fn)(const mv_block *block, const void *settings);

/* For a window that is the same on both sides. */
mivox_status MV_SIMD(mv_for_float_blocks)(const mv_task *task, const int64_t reach[3], mv_border border,
                                          bool by_planes, mv_float_block_fn compute, const void *settings);

#endif
