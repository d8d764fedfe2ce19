/* A 64-bit FNV-1a hash, to tell contents apart. It is no defence against forgery. */
#ifndef MV_CORE_HASH_H
#define MV_CORE_HASH_H

#include <stdint.h>
#include <string.h>

#define MV_HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t mv_hash(uint64_t hash, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

static inline uint64_t mv_hash_numbers(uint64_t hash, const int64_t *numbers, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (int shift = 0; shift < 64; shift += 8)
            hash = mv_hash(hash, &(unsigned char){(unsigned char)((uint64_t)numbers[i] >> shift)}, 1);
    return hash;
}

static inline uint64_t mv_hash_text(uint64_t hash, const char *text) {
    return mv_hash(hash, text, strlen(text) + 1);
}

#endif
