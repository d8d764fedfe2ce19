/* Lets a header serve both C and kernels. */
#ifndef MV_OPS_SHARED_H
#define MV_OPS_SHARED_H

#ifdef MV_KERNEL_CODE
#define MV_BOTH DEVICE
#else
#define MV_BOTH static inline __attribute__((unused))
#endif

#endif
