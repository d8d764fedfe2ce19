/* Run-time choice among the builds of a *_simd.c file, which is compiled once an instruction set.
 *
 *   header:        MV_SIMD_DECLARE(mivox_status, mv_thing, (const mv_task *task));
 *   thing_simd.c:  mivox_status MV_SIMD(mv_thing)(const mv_task *task) { ... }
 *   caller:        MV_SIMD_PICK(mv_thing)(task)
 */
#ifndef MV_CORE_SIMD_H
#define MV_CORE_SIMD_H

#include "core/numbers.h"

typedef enum mv_isa { MV_ISA_BASE, MV_ISA_AVX2, MV_ISA_AVX512 } mv_isa;

/* The best that the processor has, or a lower one that MIVOX_ISA names: base or avx2. */
mv_isa mv_best_isa(void);
const char *mv_isa_name(mv_isa isa);

#define MV_SIMD(name) MV_JOIN(name, MV_ISA_SUFFIX)

#define MV_SIMD_DECLARE(result, name, parameters)                                                            \
    result name##_base parameters;                                                                           \
    result name##_avx2 parameters;                                                                           \
    result name##_avx512 parameters

/* A build for testing may leave out the wider sets. */
#if !defined(__x86_64__) || defined(MV_WITHOUT_avx2)
#define MV_WIDEST_ISA MV_ISA_BASE
#define MV_SIMD_PICK(name) name##_base
#elif defined(MV_WITHOUT_avx512)
#define MV_WIDEST_ISA MV_ISA_AVX2
#define MV_SIMD_PICK(name) (mv_best_isa() == MV_ISA_AVX2 ? name##_avx2 : name##_base)
#else
#define MV_WIDEST_ISA MV_ISA_AVX512
#define MV_SIMD_PICK(name)                                                                                   \
    (mv_best_isa() == MV_ISA_AVX512 ? name##_avx512                                                          \
     : mv_best_isa() == MV_ISA_AVX2 ? name##_avx2                                                            \
                                    : name##_base)
#endif

#endif
