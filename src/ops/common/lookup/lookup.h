/* Functions of a voxel's value that are constant in pieces. */
#ifndef MV_OPS_LOOKUP_H
#define MV_OPS_LOOKUP_H

#include "engine/op.h"

typedef struct mv_piece {
    double from;  /* it holds from here up to the next piece; the first has no lower end */
    double value; /* or with `keeps`, the voxel's own */
    bool keeps;
} mv_piece;

/* The pieces rise. A NaN voxel gives `of_nan`. */
mivox_status mv_look_up(mv_scope *scope, const mv_volume *in, const mv_volume *out, const mv_piece *pieces,
                        int64_t count, double of_nan);

/* For a stage's `tables`. */
static inline size_t mv_lookup_bytes(int64_t pieces) {
    return (size_t)mv_max(pieces + 1, 65536) * 17;
}

#endif
