/* The CPU frame of window filters. It cuts a task into blocks that fit the cache, and gives each to the
 * filter with its surroundings in place, in a working type, and padded so that no loop has a tail. */
#ifndef MV_OPS_BLOCKS_H
#define MV_OPS_BLOCKS_H

#include <string.h>

#include "ops/common/blocks/lookahead.h"
#include "ops/common/border.h"

/* A block's rows are a multiple of this long and aligned to it, and it has a multiple of so many. */
enum { MV_BLOCK_ROW_BYTES = 128, MV_BLOCK_ROWS = 4, MV_LONGEST_BLOCK_ROW_BYTES = 2048 };
/* In a block of a filter that works by planes and has no `row_multiple`. */
enum { MV_MOST_ROWS_BY_PLANES = 32 };

typedef struct mv_block {
    const void *in; /* the first voxel of the first output's window */
    void *out;
    int64_t in_row, in_plane, out_row, out_plane; /* strides, in elements */
    int64_t nx, ny, nz;
    int64_t filled_nx, filled_ny; /* without the padding */
    void *scratch;
    mv_lookahead *ahead; /* over the next plane's input and output */
    const mivox_context *context;
    atomic_bool *abandoned;
} mv_block;

/* A filter whose block can take long asks this as it goes, and returns at once if so. Nothing that it leaves
 * in the output or the scratch memory is then used. */
static inline bool mv_block_cancelled(const mv_block *block) {
    if (mv_check_cancelled(block->context))
        *block->abandoned = true;
    return *block->abandoned;
}

/* A filter that works by planes calls this as it goes, with the bytes of output since the last call. */
static inline void mv_block_progress(const mv_block *block, int64_t bytes) {
    mv_look_ahead(&block->ahead[0], bytes / MV_LINE_BYTES);
    mv_look_ahead(&block->ahead[1], bytes / MV_LINE_BYTES);
}

typedef struct mv_block_filter {
    size_t element_size;
    int64_t before[3], after[3]; /* how far the window reaches */
    int64_t most_planes;         /* in a block */
    int64_t row_multiple;        /* for the rows of all blocks but the last, besides MV_BLOCK_ROWS; or 0 */
    /* What a thread needs for blocks of up to this size. It is zeroed before the first. May be NULL. */
    size_t (*scratch_bytes)(const mv_task *task, const int64_t size[3]);
    /* It gains nothing from several planes at once, and writes only the block's own outputs, at any address.
     * It then gets one plane at a time, and writes straight into the image if there is no `store`. */
    bool by_planes;
    int border;
    const void *outside; /* the constant, as an element */
    /* Turn a run of voxels into elements, and elements into output voxels. NULL to copy them. */
    void (*load)(const mv_task *task, void *elements, const void *voxels, int64_t count);
    void (*store)(const mv_task *task, void *voxels, const void *elements, int64_t count);
    void (*compute)(const mv_task *task, const mv_block *block);
} mv_block_filter;

mivox_status mv_for_blocks(const mv_task *task, const mv_block_filter *filter);

static inline void mv_copy_element(void *to, const void *from, size_t size) {
    switch (size) {
    case 1:
        memcpy(to, from, 1);
        break;
    case 2:
        memcpy(to, from, 2);
        break;
    case 4:
        memcpy(to, from, 4);
        break;
    default:
        memcpy(to, from, 8);
    }
}

/* Fills `count` elements with copies of one. */
void mv_fill_elements(void *elements, const void *value, size_t size, int64_t count);

#endif
