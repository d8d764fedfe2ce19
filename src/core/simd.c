#include "core/simd.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static mv_isa best;

const char *mv_isa_name(mv_isa isa) {
    static const char *const names[] = {"base", "avx2", "avx512"};
    return names[isa];
}

static void detect(void) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi") &&
        __builtin_cpu_supports("bmi2"))
        best = MV_ISA_AVX2;
    if (best == MV_ISA_AVX2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        best = MV_ISA_AVX512;
#endif
    best = best < MV_WIDEST_ISA ? best : MV_WIDEST_ISA;
    const char *wanted = getenv("MIVOX_ISA");
    for (mv_isa isa = MV_ISA_BASE; wanted && isa < MV_ISA_AVX512; isa++)
        if (isa < best && strcmp(wanted, mv_isa_name(isa)) == 0)
            best = isa;
}

mv_isa mv_best_isa(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect);
    return best;
}
