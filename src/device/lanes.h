/* For text that works on vectors on the CPU, and on single numbers where a device has a thread for each.
 * Arithmetic on VECTOR(T) covers every lane. Choices and look-ups go in EACH_LANE { ... }, where LANE(value)
 * is the one lane's. T is f32 or i32. */
#ifndef MV_DEVICE_LANES_H
#define MV_DEVICE_LANES_H

#ifdef MV_KERNEL_CODE
#define LANES 1
#define VECTOR(T) T
#define LANES_AT(T, pointer) (*(pointer))
#define LANE(value) (value)
#define ALL_LANES(T, number) (number)
#define fma_lanes fma
#define min_lanes_i32 min
#define max_lanes_i32 max
#else
#include <core/vector.h> /* in angle brackets, so that it is not pasted into kernels */
#define LANES MV_LANES(f32)
#define VECTOR(T) v##T
#define LANES_AT(T, pointer) MV_AT(v##T, pointer)
#define LANE(value) (value)[lane]
#define ALL_LANES(T, number) MV_SPLAT(v##T, number)
#define fma_lanes mv_fma_f32
#define min_lanes_i32 mv_min_i32
#define max_lanes_i32 mv_max_i32
#endif

#define EACH_LANE for (int lane = 0; lane < LANES; lane++)
/* As FOR_ALL, a vector at a time. `count` is a multiple of 16. */
#define FOR_LANES(i, count)                                                                                  \
    for (int i = THREAD_X * LANES, i##_end = (count); i < i##_end; i += THREADS_X * LANES)

#endif
