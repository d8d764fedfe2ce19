/* The random draws of random-cut, for C and for kernels.
 *
 * The blocks of the whole image are numbered with x fastest. Block n takes 16-bit draw n % 8, lowest
 * first, of Philox4x32-8 with the counter (n / 8 as two words, volume, 0) and the seed as its key. */
#ifndef MV_OPS_DRAWS_H
#define MV_OPS_DRAWS_H

#include "device/qualifiers.h"

#define MV_PHILOX_ROUNDS 8
#define MV_PHILOX_FACTOR_0 0xD2511F53U
#define MV_PHILOX_FACTOR_1 0xCD9E8D57U
#define MV_PHILOX_KEY_STEP_0 0x9E3779B9U
#define MV_PHILOX_KEY_STEP_1 0xBB67AE85U

/* Where some voxels lie in the image that they were cut from. */
typedef struct mv_chunk {
    i64 offset[4]; /* x, y, z and volume */
    i64 whole[3];  /* the size of that image */
} mv_chunk;

typedef struct mv_cut {
    mv_chunk chunk;
    int block[3];
    u32 key[2];
    u32 limit; /* a block is cut if its draw is below this */
} mv_cut;

/* The number of the first block in the whole image's row that holds the chunk's row (y, z). */
DEVICE i64 mv_first_block(const mv_cut *cut, i64 y, i64 z) {
    const i64 across = (cut->chunk.whole[0] + cut->block[0] - 1) / cut->block[0];
    const i64 down = (cut->chunk.whole[1] + cut->block[1] - 1) / cut->block[1];
    return ((cut->chunk.offset[2] + z) / cut->block[2] * down + (cut->chunk.offset[1] + y) / cut->block[1]) *
           across;
}

#endif
