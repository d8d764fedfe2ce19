#ifndef MV_OPS_RANDOM_CUT_H
#define MV_OPS_RANDOM_CUT_H

#include "core/simd.h"
#include "ops/random_cut/draws.h"

enum { MV_MOST_DRAWS = 2048 };

/* Sets a flag for each of up to MV_MOST_DRAWS blocks, from number `first` on: 1 if it is cut. */
MV_SIMD_DECLARE(void, mv_draw_cuts, (u8 * flags, const mv_cut *cut, i64 first, i64 count));

#endif
