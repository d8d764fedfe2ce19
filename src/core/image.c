#include "core/image.h"

#include <stdlib.h>
#include <string.h>

#include "core/error.h"
#include "core/options.h"

mivox_status mv_image_new(mivox_type type, const mivox_geometry *geometry, mivox_image **image) {
    MV_REQUIRE(geometry);
    MV_REQUIRE(image);
    *image = NULL;
    if (!mivox_type_name(type))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%d is not a voxel type", (int)type);
    MV_TRY(mv_geometry_check(geometry));
    mivox_image *made = calloc(1, sizeof *made);
    if (!made)
        return mv_fail_memory();
    made->references = 1;
    made->type = type;
    made->geometry = *geometry;
    made->geometry.struct_size = sizeof *geometry;
    made->meaning = (mivox_meaning)MIVOX_MEANING_INIT;
    mv_buffer_init(&made->buffer, (size_t)mv_total_voxels(geometry) * mivox_type_size(type));
    *image = made;
    return MIVOX_OK;
}

mivox_status mv_image_allocate(mivox_type type, const mivox_geometry *geometry, mivox_image **image,
                               void **voxels) {
    MV_TRY(mv_image_new(type, geometry, image));
    const mivox_status status = mv_buffer_host(&(*image)->buffer, voxels);
    if (status) {
        mivox_image_release(*image);
        *image = NULL;
    }
    return status;
}

mivox_status mivox_image_create(mivox_type type, const mivox_geometry *geometry, mivox_image **image) {
    void *voxels;
    MV_TRY(mv_image_allocate(type, geometry, image, &voxels));
    memset(voxels, 0, (*image)->buffer.bytes);
    return MIVOX_OK;
}

mivox_status mivox_image_wrap(mivox_type type, const mivox_geometry *geometry, void *voxels,
                              void (*release)(void *owner), void *owner, mivox_image **image) {
    MV_REQUIRE(voxels);
    const size_t size = mivox_type_size(type);
    if (size && (uintptr_t)voxels % size)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the voxels are not aligned to their own size");
    MV_TRY(mv_image_new(type, geometry, image));
    (*image)->buffer.host = voxels;
    (*image)->buffer.release_host = release;
    (*image)->buffer.host_owner = owner;
    return MIVOX_OK;
}

mivox_image *mivox_image_retain(mivox_image *image) {
    if (image)
        image->references++;
    return image;
}

void mivox_image_release(mivox_image *image) {
    if (!image || --image->references > 0)
        return;
    mv_buffer_destroy(&image->buffer);
    mivox_options_destroy(image->properties);
    for (size_t i = 0; i < image->label_count; i++)
        free((char *)image->labels[i].name);
    free(image->labels);
    free(image);
}

mivox_type mivox_image_type(const mivox_image *image) {
    return image->type;
}

const mivox_geometry *mivox_image_geometry(const mivox_image *image) {
    return &image->geometry;
}

mivox_status mivox_image_set_geometry(mivox_image *image, const mivox_geometry *geometry) {
    MV_REQUIRE(image);
    MV_REQUIRE(geometry);
    MV_TRY(mv_geometry_check(geometry));
    if (memcmp(geometry->size, image->geometry.size, sizeof geometry->size) != 0)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a new geometry cannot change an image's size");
    image->geometry = *geometry;
    image->geometry.struct_size = sizeof *geometry;
    return MIVOX_OK;
}

mivox_status mivox_image_voxels(mivox_image *image, const void **voxels) {
    MV_REQUIRE(image);
    MV_REQUIRE(voxels);
    void *host;
    MV_TRY(mv_buffer_host(&image->buffer, &host));
    *voxels = host;
    return MIVOX_OK;
}

mivox_status mivox_image_edit_voxels(mivox_image *image, void **voxels) {
    MV_REQUIRE(image);
    MV_REQUIRE(voxels);
    MV_TRY(mv_buffer_host(&image->buffer, voxels));
    mv_buffer_set_mem(&image->buffer, NULL, NULL);
    return MIVOX_OK;
}

const char *mivox_image_property(const mivox_image *image, const char *name) {
    const mv_option *property = image && name ? mv_options_find(image->properties, name) : NULL;
    return property && !property->image ? property->text : NULL;
}

const char *mivox_image_property_name(const mivox_image *image, int index) {
    for (int i = 0; image && image->properties && i < image->properties->count; i++)
        if (!image->properties->entries[i].image && index-- == 0)
            return image->properties->entries[i].name;
    return NULL;
}

mivox_status mivox_image_set_property(mivox_image *image, const char *name, const char *value) {
    MV_REQUIRE(image);
    if (!image->properties)
        MV_TRY(mivox_options_create(&image->properties));
    return mivox_options_set(image->properties, name, value);
}
