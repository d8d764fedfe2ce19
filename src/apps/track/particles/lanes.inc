/* Lets a model be written once for a kernel, where a thread has one particle, and for the CPU, where a
 * vector has several. Arithmetic on REALS covers them all. Choices and look-ups go in EACH_LANE { ... },
 * where LANE(value) is the one particle's. */
#include "apps/track/particles/layout.h"

#ifdef MV_KERNEL_CODE
#define REALS float
#define EACH_LANE for (int lane = 0; lane < 1; lane++)
#define LANE(value) (value)
#define ALL(number) (number)
#define FUSED fma
#define FUNCTION DEVICE
#define EACH UNROLL
#define NATURAL_LOG log
#define SQUARE_ROOT sqrt
#define COSINE cos
#else
#define REALS vf32
#define EACH_LANE for (int lane = 0; lane < MV_LANES(f32); lane++)
#define LANE(value) (value)[lane]
#define ALL(number) MV_SPLAT(vf32, number)
#define FUSED mv_fma_f32
#define FUNCTION static __attribute__((unused))
#define EACH
#define GLOBAL
#define NATURAL_LOG logf
#define SQUARE_ROOT sqrtf
#define COSINE cosf
#endif

FUNCTION float bounded(float value, float low, float high) {
    return value > low ? (value < high ? value : high) : low;
}
