/* Seeded images, and options that name them. */
#include <math.h>
#include <string.h>

#include "checker.h"

static double uniform(uint32_t *state) {
    *state = *state * 1664525 + 1013904223;
    return (double)(*state >> 8) * 0x1p-24;
}

static double noise(mivox_type type, uint32_t *state) {
    const double share = uniform(state) + 0x1p-24 * uniform(state);
    return mv_type_is_float(type)
               ? 4000 * (share - 0.5)
               : mv_type_lowest(type) + share * (mv_type_highest(type) - mv_type_lowest(type));
}

static bool in_blob(const int64_t size[4], int64_t index, uint32_t *state) {
    const int64_t x = index % size[0], y = index / size[0] % size[1], z = index / (size[0] * size[1]);
    return sin(0.3 * (double)x) + cos(0.4 * (double)y + 0.7 * (double)z) + 1.5 * uniform(state) > 0.7;
}

mivox_status make_image(mivox_type type, const mivox_geometry *geometry, content kind, uint32_t seed,
                        mivox_image **image) {
    static const double extremes[] = {NAN, -NAN,  INFINITY, -INFINITY, 0.5,    1.5,    -0.5,
                                      2.5, 255.5, 32767.5,  -32768.5,  0x1p31, 0x1p32, -3e9};
    void *voxels;
    MV_TRY(mv_image_allocate(type, geometry, image, &voxels));
    const int64_t count = mv_volume_voxels(geometry) * geometry->size[3];
    uint32_t state = seed * 2654435761U;
    for (int64_t i = 0; i < count; i++)
        mv_voxel_store(type, voxels, i,
                       kind == BLOBS ? 9 * in_blob(geometry->size, i, &state) : noise(type, &state));
    /* A NaN hides whatever else is in its window, so half of the images go without. */
    const size_t strewn = seed % 2 ? 0 : kind == EXTREMES ? MV_COUNT(extremes) : kind == SPECIALS ? 2 : 0;
    for (size_t i = 0; i < strewn && count > 50; i++)
        mv_voxel_store(type, voxels, (int64_t)(uniform(&state) * (double)count), extremes[i]);
    return MIVOX_OK;
}

/* Each voxel becomes low + (high - low) * a uniform number. */
static mivox_status make_uniform(mivox_type type, const mivox_geometry *geometry, double low, double high,
                                 mivox_image **image) {
    void *voxels;
    uint32_t state = 1;
    MV_TRY(mv_image_allocate(type, geometry, image, &voxels));
    for (int64_t i = 0; i < mv_volume_voxels(geometry) * geometry->size[3]; i++)
        mv_voxel_store(type, voxels, i, low + (high - low) * uniform(&state));
    return MIVOX_OK;
}

static mivox_status make_field(mivox_geometry grid, mivox_image **image) {
    mivox_meaning meaning = MIVOX_MEANING_INIT;
    grid.size[3] = meaning.components = 3;
    grid.dimensions = 4;
    for (int axis = 0; axis < 3; axis++) {
        grid.size[axis] = (grid.size[axis] + 2) / 3;
        grid.spacing[axis] *= 2.75;
    }
    MV_TRY(make_uniform(MIVOX_F32, &grid, -2, 2, image));
    return mivox_image_set_meaning(*image, &meaning);
}

static mivox_status make_named(const char *name, const mivox_image *input, mivox_image **image) {
    mivox_geometry grid = input->geometry;
    for (mivox_type type = MIVOX_U8; type <= MIVOX_F64; type++)
        if (strcmp(name, mivox_type_name(type)) == 0)
            return make_image(type, &grid, type == MIVOX_U8 ? BLOBS : NOISE, 1, image);
    if (strcmp(name, "regions") == 0)
        return make_uniform(MIVOX_U8, &grid, 0.4, 3, image);
    if (strcmp(name, "field") == 0)
        return make_field(grid, image);
    if (strcmp(name, "tilted") == 0) {
        static const double turned[9] = {0.8, -0.576, 0.168, 0.6, 0.768, -0.224, 0, 0.28, 0.96};
        memcpy(grid.direction, turned, sizeof turned);
        grid.dimensions = 3;
        return make_image(MIVOX_U8, &grid, NOISE, 1, image);
    }
    grid = (mivox_geometry)MIVOX_GEOMETRY_INIT;
    for (int axis = 0; axis < 3; axis++) {
        char *after;
        grid.size[axis] = strtol(name, &after, 10);
        name = after + 1;
    }
    return make_uniform(MIVOX_F32, &grid, -0.5, 1, image);
}

mivox_status parse_options(char *text, const mivox_image *input, mivox_options **options) {
    MV_TRY(mivox_options_create(options));
    for (char *value; (value = strsep(&text, ","));) {
        const char *key = strsep(&value, "=");
        mivox_image *image = NULL;
        if (!value)
            return mv_fail(MIVOX_ERROR_ARGUMENT, "'%s' has no value", key);
        if (*value == '@' || strstr(value, ".nii")) /* an example's file */
            MV_TRY(make_named(*value == '@' ? value + 1 : "u8", input, &image));
        MV_TRY(image ? mivox_options_set_image(*options, key, image)
                     : mivox_options_set(*options, key, value));
        mivox_image_release(image);
    }
    return MIVOX_OK;
}

mivox_status append_voxels(numbers *answer, mivox_image *image) {
    const void *voxels;
    MV_TRY(mivox_image_voxels(image, &voxels));
    for (int64_t i = 0; i < mv_volume_voxels(&image->geometry) * image->geometry.size[3]; i++)
        MV_TRY(MV_APPEND(*answer, mv_voxel_load(image->type, voxels, i)));
    return MIVOX_OK;
}
