/* Images: voxels of one type, x fastest, with their place in the patient. */
#ifndef MIVOX_IMAGE_H
#define MIVOX_IMAGE_H

#include "context.h"

typedef struct mivox_image mivox_image;

typedef enum mivox_type {
    MIVOX_U8 = 0,
    MIVOX_I8 = 1,
    MIVOX_U16 = 2,
    MIVOX_I16 = 3,
    MIVOX_U32 = 4,
    MIVOX_I32 = 5,
    MIVOX_F32 = 6,
    MIVOX_F64 = 7
} mivox_type;

/* Voxel (i, j, k) lies at origin + direction * (i * spacing[0], j * spacing[1], k * spacing[2]),
 * in LPS millimetres. Start from MIVOX_GEOMETRY_INIT. */
typedef struct mivox_geometry {
    size_t struct_size;
    int32_t dimensions;    /* 2, 3 or 4 */
    int32_t spacing_known; /* 0 when the spacing is a mere default */
    int64_t size[4];       /* x, y, z and volumes; 1 beyond `dimensions` */
    double spacing[4];     /* mm, and seconds between volumes */
    double origin[3];
    double direction[9]; /* row by row; column n is the unit vector of axis n */
} mivox_geometry;

/* clang-format off */
#define MIVOX_GEOMETRY_INIT \
    {sizeof(mivox_geometry), 3, 0, {1, 1, 1, 1}, {1, 1, 1, 1}, {0, 0, 0}, {1, 0, 0, 0, 1, 0, 0, 0, 1}}
/* clang-format on */

/* "u8", "f32" and so on; NULL for a value that is no type. */
MIVOX_API const char *mivox_type_name(mivox_type type);
MIVOX_API size_t mivox_type_size(mivox_type type);

/* A new image whose voxels are all zero. */
MIVOX_API mivox_status mivox_image_create(mivox_type type, const mivox_geometry *geometry,
                                          mivox_image **image);

/* An image over the caller's voxels, with no copy. `release`, if given, is called with `owner` when
 * the image goes; after a failure it is not called. */
MIVOX_API mivox_status mivox_image_wrap(mivox_type type, const mivox_geometry *geometry, void *voxels,
                                        void (*release)(void *owner), void *owner, mivox_image **image);

/* Images are counted references. Each function that gives one gives a reference to release. */
MIVOX_API mivox_image *mivox_image_retain(mivox_image *image);
MIVOX_API void mivox_image_release(mivox_image *image);

MIVOX_API mivox_type mivox_image_type(const mivox_image *image);
/* Its struct_size is the library's: in a copy that you pass back, set your own. */
MIVOX_API const mivox_geometry *mivox_image_geometry(const mivox_image *image);
/* Moves or rescales the image. The size must stay as it is. */
MIVOX_API mivox_status mivox_image_set_geometry(mivox_image *image, const mivox_geometry *geometry);

/* The voxels in host memory, fetched from the device if need be. Valid while the image lives. */
MIVOX_API mivox_status mivox_image_voxels(mivox_image *image, const void **voxels);
/* The same for writing: any copy on a device is dropped. */
MIVOX_API mivox_status mivox_image_edit_voxels(mivox_image *image, void **voxels);

/* A fact that the file gave about the scan, such as "modality" or "eye"; NULL if it gave none. */
MIVOX_API const char *mivox_image_property(const mivox_image *image, const char *name);
/* The name of each such fact in turn, from 0, and then NULL. */
MIVOX_API const char *mivox_image_property_name(const mivox_image *image, int index);
MIVOX_API mivox_status mivox_image_set_property(mivox_image *image, const char *name, const char *value);

#endif
