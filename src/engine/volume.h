/* An array seen as voxels. */
#ifndef MV_ENGINE_VOLUME_H
#define MV_ENGINE_VOLUME_H

#include "core/image.h"
#include "device/kernel.h"

/* Consecutive planes of one volume, without padding. */
typedef struct mv_volume {
    mivox_type type;
    int64_t nx, ny, nz;
    void *voxels; /* on the CPU */
    mv_mem *mem;  /* on a device */
} mv_volume;

/* It has no memory yet. */
static inline mv_volume mv_volume_of(mivox_type type, const mivox_geometry *geometry) {
    return (mv_volume){
        .type = type, .nx = geometry->size[0], .ny = geometry->size[1], .nz = geometry->size[2]};
}

static inline int64_t mv_voxel_count(const mv_volume *volume) {
    return volume->nx * volume->ny * volume->nz;
}

static inline size_t mv_volume_bytes(const mv_volume *volume) {
    return (size_t)mv_voxel_count(volume) * mivox_type_size(volume->type);
}

static inline void *mv_row(const mv_volume *volume, int64_t y, int64_t z) {
    return (char *)volume->voxels +
           (size_t)((z * volume->ny + y) * volume->nx) * mivox_type_size(volume->type);
}

static inline mv_array mv_array_of(const mv_volume *volume) {
    return (mv_array){volume->voxels, volume->mem, mv_volume_bytes(volume)};
}

/* A kernel's argument. */
#define MV_VOXELS(volume) MV_ARRAY(mv_array_of(&(volume)))

/* The same shape, over other memory. */
static inline mv_volume mv_volume_over(mv_volume shape, mv_array array) {
    shape.voxels = array.host;
    shape.mem = array.mem;
    return shape;
}

/* Gives a volume uninitialised memory of the scope's. */
static inline mivox_status mv_volume_alloc(mv_scope *scope, mv_volume *volume) {
    *volume = mv_volume_over(*volume, mv_scope_alloc(scope, mv_volume_bytes(volume)));
    return mv_scope_status(scope);
}

/* One volume of an image, to read. */
static inline mv_volume mv_read_volume(mv_scope *scope, mivox_image *image, int64_t index) {
    const mv_volume shape = mv_volume_of(image->type, &image->geometry);
    const size_t bytes = mv_volume_bytes(&shape);
    return mv_volume_over(shape, mv_scope_read_part(scope, &image->buffer, (size_t)index * bytes, bytes));
}

#endif
