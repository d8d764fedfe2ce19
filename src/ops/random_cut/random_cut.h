#ifndef MV_OPS_RANDOM_CUT_H
#define MV_OPS_RANDOM_CUT_H

#include "core/simd.h"
#include "ops/common/blocks/lookahead.h"
#include "ops/random_cut/draws.h"

enum { MV_MOST_DRAWS = 2048, MV_DRAW_ROOM = MV_MOST_DRAWS + 256 };

/* Gives a flag, in `room`, for each of up to MV_MOST_DRAWS blocks from number `first` on: not 0 if it is cut.
 * Each block is a step of the two lookaheads. */
MV_SIMD_DECLARE(const u8 *, mv_draw_cuts,
                (u8 room[MV_DRAW_ROOM], const mv_cut *cut, i64 first, i64 count, mv_lookahead ahead[2]));

#endif
