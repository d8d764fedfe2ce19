/* What the engine's tests share. */
#ifndef MV_TESTS_PIPELINES_H
#define MV_TESTS_PIPELINES_H

#include <string.h>

#include <mivox/mivox.h>

#include "core/image.h"
#include "unit.h"

static inline mivox_context *context_on(const char *device) {
    mivox_context *context;
    assert_ok(mivox_context_create(&context));
    assert_ok(mivox_context_set(context, "device", device));
    assert_ok(mivox_context_set(context, "strict", "1"));
    return context;
}

static inline mivox_pipeline *pipeline_of(mivox_context *context, const char *steps) {
    mivox_pipeline *pipeline;
    assert_ok(mivox_pipeline_create(&pipeline));
    assert_ok(mivox_pipeline_add(context, pipeline, steps));
    return pipeline;
}

static inline uint32_t next_random(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return *state >> 8;
}

static inline mivox_image *noise_image(mivox_type type, mivox_geometry geometry) {
    mivox_image *image;
    void *voxels;
    uint32_t state = 1;
    assert_ok(mv_image_allocate(type, &geometry, &image, &voxels));
    for (size_t i = 0; i < image->buffer.bytes; i++)
        ((u8 *)voxels)[i] = (u8)next_random(&state);
    return image;
}

static inline bool same_voxels(mivox_image *a, mivox_image *b) {
    const void *one, *other;
    return !mivox_image_voxels(a, &one) && !mivox_image_voxels(b, &other) &&
           a->buffer.bytes == b->buffer.bytes && memcmp(one, other, a->buffer.bytes) == 0;
}

#endif
