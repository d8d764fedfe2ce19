/* The dialect's types and qualifiers, for a header that serves both kernels and ordinary C. */
#ifndef MV_DEVICE_QUALIFIERS_H
#define MV_DEVICE_QUALIFIERS_H

#ifndef MV_KERNEL_CODE
#include <core/types.h> /* in angle brackets, so that it is not pasted into kernels */
#define DEVICE static inline __attribute__((always_inline, unused))
#define GLOBAL
#define LOCAL
#define RESTRICT restrict
#endif

#endif
