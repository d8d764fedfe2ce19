/* Noise that depends only on a seed and a place, not on the threads. */
#ifndef MV_CORE_RANDOM_H
#define MV_CORE_RANDOM_H

#include "core/types.h"

/* SplitMix64's finaliser. */
static inline u64 mv_scramble(u64 bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9u;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBu;
    return bits ^ bits >> 31;
}

static inline u64 mv_random_bits(u64 seed, u64 place) {
    return mv_scramble(seed + place * 0x9E3779B97F4A7C15u);
}

#endif
