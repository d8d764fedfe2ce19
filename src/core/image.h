#ifndef MV_CORE_IMAGE_H
#define MV_CORE_IMAGE_H

#include <stdatomic.h>

#include <mivox/options.h>

#include "core/buffer.h"
#include "core/geometry.h"
#include "core/meaning.h"
#include "core/types.h"

struct mivox_image {
    atomic_int references;
    mivox_type type;
    mivox_geometry geometry;
    mivox_meaning meaning;
    mv_buffer buffer;
    mivox_label *labels; /* by rising value */
    size_t label_count;
    /* Of the scan, never the patient; NULL when there are none. Users see only those that are texts. */
    mivox_options *properties;
};

/* An image with no voxels yet: mivox_image_edit_voxels gives it uninitialised ones. */
mivox_status mv_image_new(mivox_type type, const mivox_geometry *geometry, mivox_image **image);
/* An image with uninitialised voxels on the host. */
mivox_status mv_image_allocate(mivox_type type, const mivox_geometry *geometry, mivox_image **image,
                               void **voxels);

#endif
