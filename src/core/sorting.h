/* Sorting in linear time. */
#ifndef MV_CORE_SORTING_H
#define MV_CORE_SORTING_H

#include <string.h>

#include "core/types.h"

/* `spare` has room for as many. */
void mv_sort_keys(u64 *keys, u64 *spare, int64_t count);

/* Keys in the order of numbers that are not NaN. A short mantissa leaves the low bytes 0, which the sort
 * skips. */
static inline u64 mv_key_of_number(double number) {
    const u64 sign = (u64)1 << 63;
    u64 bits;
    memcpy(&bits, &number, sizeof bits);
    return bits & sign ? sign - (bits ^ sign) : sign + bits;
}

static inline double mv_number_of_key(u64 key) {
    const u64 sign = (u64)1 << 63, bits = key & sign ? key ^ sign : (sign - key) | sign;
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

#endif
