/* What launchers of rank kernels need to know about keys.inc. */
#ifndef MV_OPS_KEYS_H
#define MV_OPS_KEYS_H

#include <string.h>

#include "engine/op.h"

/* The kernel's T for a voxel type. */
static inline const char *mv_key_variant(mivox_type type) {
    const size_t size = mivox_type_size(type);
    return mv_type_is_float(type) ? mivox_type_name(type) : size == 1 ? "u8" : size == 2 ? "u16" : "u32";
}

/* The keys in one word of key_tile.inc. */
static inline int mv_key_lanes(mivox_type type) {
    return mivox_type_size(type) <= 2 ? 2 : 1;
}

static inline bool mv_has_key_tile(mivox_type type) {
    return type == MIVOX_F32 || mivox_type_size(type) <= 2;
}

static inline uint64_t mv_key_flip(mivox_type type, bool reversed) {
    const uint64_t top = (uint64_t)1 << (8 * mivox_type_size(type) - 1);
    const bool is_signed = !mv_type_is_float(type) && mv_type_lowest(type) < 0;
    return (is_signed ? top : 0) ^ (reversed ? top | (top - 1) : 0);
}

static inline uint64_t mv_voxel_bits(mivox_type type, double value) {
    double voxel = 0;
    uint64_t bits;
    mv_voxel_store(type, &voxel, 0, value);
    memcpy(&bits, &voxel, sizeof bits); /* every supported processor is little-endian */
    return bits;
}

#endif
