/* The dialect's types and qualifiers, for a header that serves both kernels and ordinary C. The build leaves
 * this file out of kernels. */
#ifndef MV_DEVICE_QUALIFIERS_H
#define MV_DEVICE_QUALIFIERS_H

#include "core/types.h"

#define DEVICE static inline __attribute__((always_inline, unused))
#define GLOBAL
#define LOCAL
#define RESTRICT restrict

#endif
