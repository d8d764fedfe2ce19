/* Small arithmetic that every area needs. */
#ifndef MV_CORE_NUMBERS_H
#define MV_CORE_NUMBERS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MV_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define MV_JOIN_(a, b) a##b
#define MV_JOIN(a, b) MV_JOIN_(a, b)
#define MV_MIB ((size_t)1 << 20)

static inline int64_t mv_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t mv_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t mv_clamp(int64_t value, int64_t low, int64_t high) {
    return mv_min(mv_max(value, low), high);
}

static inline int64_t mv_ceil_div(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

static inline int64_t mv_round_up(int64_t value, int64_t multiple) {
    return mv_ceil_div(value, multiple) * multiple;
}

static inline int mv_compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

/* For qsort. */
static inline int mv_compare_doubles(const void *a, const void *b) {
    return mv_compare_numbers(*(const double *)a, *(const double *)b);
}

#endif
