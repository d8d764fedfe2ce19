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

mv_block_fn MV_SIMD(mv_median_network)(const int64_t radius[3], size_t key_size) {
    static const struct {
        size_t key_size;
        int side, planes;
        mv_block_fn run;
    } networks[] = {
#define LISTING
#define KEY u8
#include "ops/median/networks_key.inc"
#define KEY i16
#include "ops/median/networks_key.inc"
#define KEY i32
#include "ops/median/networks_key.inc"
    };
    for (size_t i = 0; i < MV_COUNT(networks); i++)
        if (networks[i].key_size == key_size && networks[i].side / 2 == radius[0] &&
            networks[i].planes == mv_network_planes(radius))
            return networks[i].run;
    return NULL;
}
