/* Lets a header serve both C and kernels. */
#ifndef MV_OPS_SHARED_H
#define MV_OPS_SHARED_H

#ifdef MV_KERNEL_CODE
#define MV_BOTH DEVICE
#define MV_GLOBAL GLOBAL
#else
#include <core/types.h> /* in angle brackets, so that it is not pasted into kernels */
#define MV_BOTH static inline __attribute__((unused))
#define MV_GLOBAL
#endif

#endif
