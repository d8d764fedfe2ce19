#ifndef MV_CORE_TRANSFORM_H
#define MV_CORE_TRANSFORM_H

#include <mivox/transform.h>

#include "core/affine.h"
#include "core/error.h"
#include "core/image.h"

enum { MV_MOST_LINKS = 16 };

typedef struct mv_link {
    enum {
        MV_LINK_MATRIX,
        MV_LINK_FLIRT, /* a matrix between FSL's coordinates of two images that are not known yet */
        MV_LINK_FIELD,
        MV_LINK_SPLINE
    } kind;
    mv_affine matrix;
    mivox_image *vectors; /* of f32, for a field or spline; else NULL */
    bool is_inverted;     /* likewise */
    bool is_flat;         /* a matrix that its file called 2D */
} mv_link;

/* A point goes through the links in order. No two matrices are neighbours, and FLIRT's stands alone. */
struct mivox_transform {
    atomic_int references;
    int count;
    mv_link links[MV_MOST_LINKS];
};

/* With no links yet, which moves nothing. */
mivox_status mv_transform_new(mivox_transform **transform);
mivox_status mv_transform_of(const mv_affine *matrix, mivox_transform **transform);
mivox_status mv_transform_add(mivox_transform *transform, const mv_link *link);
mivox_status mv_transform_add_matrix(mivox_transform *transform, const mv_affine *matrix);
/* Refuses an image that holds no displacements. */
mivox_status mv_transform_add_vectors(mivox_transform *transform, mivox_image *vectors, bool is_spline);
mivox_status mv_transform_add_all(mivox_transform *transform, const mivox_transform *more, bool inverted);
/* Ends the making of `*transform`: on failure it becomes NULL. */
mivox_status mv_transform_made(mivox_status status, mivox_transform **transform);

/* The first link that has vectors, or NULL. */
const mv_link *mv_first_warp(const mivox_transform *transform);
/* Refuses FLIRT's matrix, where its images cannot be known. */
mivox_status mv_transform_check_placed(const mivox_transform *transform);
/* Refuses all but a matrix. */
mivox_status mv_transform_matrix(const mivox_transform *transform, mv_affine *matrix);

/* From LPS millimetres to FSL's coordinates of a grid. */
mv_affine mv_to_fsl(const mivox_geometry *grid);
/* What a link of FLIRT's does, in LPS millimetres. */
mv_affine mv_place_flirt(const mv_affine *matrix, const mivox_geometry *fixed, const mivox_geometry *moving);

/* An image of vectors on a grid, with no voxels yet. */
mivox_status mv_vectors_new(const mivox_geometry *grid, int components, mivox_image **vectors);

#endif
