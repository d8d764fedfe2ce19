#include "core/vector.h"
#include "ops/median/median.h"
#include "ops/median/networks.h"

#define WORD MV_JOIN(v, KEY)
#define word_min MV_JOIN(mv_min_, KEY)
#define word_max MV_JOIN(mv_max_, KEY)
/* The networks touch only their own arrays, and take minutes to compile with a sanitizer's checks. */
#ifdef MV_SANITIZE
#define FUNCTION static __attribute__((unused, noinline, no_sanitize("address", "undefined", "thread")))
#else
#define FUNCTION MV_INLINE
#endif
#define EACH MV_UNROLL

#define KEY u8
#include "ops/median/networks_key.inc"
#define KEY i16
#include "ops/median/networks_key.inc"
#define KEY i32
#include "ops/median/networks_key.inc"

mv_block_fn MV_SIMD(mv_median_network)(int network, size_t key_size) {
#define LIST(side, depth, ...)                                                                               \
    {medians_u8_##side##_##depth, medians_i16_##side##_##depth, medians_i32_##side##_##depth},
    static const mv_block_fn functions[][3] = {MV_MEDIAN_NETWORKS(LIST)};
    return functions[network][key_size / 2];
}
