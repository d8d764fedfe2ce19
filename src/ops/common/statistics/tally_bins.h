/* Which bin of a table a voxel counts in, for C and for kernels. */
#ifndef MV_OPS_TALLY_BINS_H
#define MV_OPS_TALLY_BINS_H

#include "device/qualifiers.h"

enum { MV_RANKS = 4, MV_SHARED_BINS = 8192 };

/* A kernel may use a narrower type. */
#ifndef MV_KEY
#define MV_KEY u64
#endif

/* A key is a voxel's bits, changed so that keys sort as the values do. */
DEVICE u64 mv_key(u64 bits, int bytes, int is_signed, int is_float) {
    const u64 sign = (u64)1 << (8 * bytes - 1);
    return is_float && (bits & sign) ? ~bits & (sign - 1) : is_signed ? bits ^ sign : bits;
}

/* Radix selection: a key counts, by its next digit, for the first rank whose known digits it shares.
 * Gives -1 if there is none. */
DEVICE int mv_digit_bin(MV_KEY key, const MV_KEY *prefixes, int shift, int bits) {
    const MV_KEY prefix = key >> shift >> bits;
    const int digit = (int)(key >> shift) & ((1 << bits) - 1);
    for (int rank = 0; rank < MV_RANKS; rank++)
        if (prefix == prefixes[rank])
            return rank << bits | digit;
    return -1;
}

/* Bins of equal width. The bound comes before the conversion, which could overflow. */
#define MV_EVEN_BIN(value, low, scale, last)                                                                 \
    ((int)(((value) - (low)) * (scale) < (last) ? ((value) - (low)) * (scale) : (last)))

#endif
