/* Running a test on each kind of device that the machine has. */
#ifndef MV_TESTS_EACH_DEVICE_H
#define MV_TESTS_EACH_DEVICE_H

#include <stdbool.h>

#include <mivox/mivox.h>

#include "unit.h"

static inline bool has_device(const char *kind) {
    mivox_context *context;
    char *list;
    assert_ok(mivox_context_create(&context));
    assert_ok(mivox_describe_devices(context, MIVOX_JSON, &list));
    const char *found = strstr(list, kind);
    const bool present = found && found[-1] == '"';
    mivox_free(list);
    mivox_context_destroy(context);
    return present;
}

/* The context is strict. */
static inline void on_each_device(void (*test)(mivox_context *context, const char *kind)) {
    static const char *const kinds[] = {"cpu", "opencl", "cuda"};
    for (int i = 0; i < 3; i++) {
        if (!has_device(kinds[i]))
            continue;
        mivox_context *context;
        assert_ok(mivox_context_create(&context));
        assert_ok(mivox_context_set(context, "device", kinds[i]));
        assert_ok(mivox_context_set(context, "strict", "1"));
        test(context, kinds[i]);
        mivox_context_destroy(context);
    }
}

/* An i16 image in which each voxel holds its own index. */
static inline mivox_image *ramp_image(int nx, int ny, int nz) {
    mivox_geometry geometry = MIVOX_GEOMETRY_INIT;
    geometry.size[0] = nx;
    geometry.size[1] = ny;
    geometry.size[2] = nz;
    mivox_image *image;
    void *voxels;
    assert_ok(mivox_image_create(MIVOX_I16, &geometry, &image));
    assert_ok(mivox_image_edit_voxels(image, &voxels));
    for (int i = 0; i < nx * ny * nz; i++)
        ((int16_t *)voxels)[i] = (int16_t)i;
    return image;
}

#endif
