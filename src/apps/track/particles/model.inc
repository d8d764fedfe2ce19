/* What a model starts with. It is written once: for a kernel, where a thread has one particle, and for the
 * CPU, where a vector has several. */
#include "apps/track/particles/layout.h"
#include "device/lanes.h"

#define REALS VECTOR(f32)

DEVICE float bounded(float value, float low, float high) {
    return value > low ? (value < high ? value : high) : low;
}
