#include "core/transform.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

mivox_status mv_transform_new(mivox_transform **transform) {
    if (!(*transform = calloc(1, sizeof **transform)))
        return mv_fail_memory();
    atomic_init(&(*transform)->references, 1);
    return MIVOX_OK;
}

mivox_transform *mivox_transform_retain(mivox_transform *transform) {
    if (transform)
        atomic_fetch_add(&transform->references, 1);
    return transform;
}

void mivox_transform_release(mivox_transform *transform) {
    if (!transform || atomic_fetch_sub(&transform->references, 1) > 1)
        return;
    for (int i = 0; i < transform->count; i++)
        mivox_image_release(transform->links[i].vectors);
    free(transform);
}

mivox_status mv_transform_made(mivox_status status, mivox_transform **transform) {
    if (status) {
        mivox_transform_release(*transform);
        *transform = NULL;
    }
    return status;
}

mivox_status mv_transform_add(mivox_transform *transform, const mv_link *link) {
    mv_link *last = transform->count ? &transform->links[transform->count - 1] : NULL;
    if (last && (last->kind == MV_LINK_FLIRT) != (link->kind == MV_LINK_FLIRT))
        return mv_fail(MIVOX_ERROR_DATA,
                       "a FLIRT matrix counts in its own images' voxels: before chaining it, convert "
                       "it with mivox transform IN.mat OUT.tfm --fixed FILE --moving FILE");
    if (last && !last->vectors && !link->vectors) {
        last->matrix = mv_affine_then(&last->matrix, &link->matrix);
        last->is_flat |= link->is_flat;
        return MIVOX_OK;
    }
    if (transform->count == MV_MOST_LINKS)
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "a chain has at most %d transforms", MV_MOST_LINKS);
    transform->links[transform->count++] = *link;
    mivox_image_retain(link->vectors);
    return MIVOX_OK;
}

mivox_status mv_transform_add_matrix(mivox_transform *transform, const mv_affine *matrix) {
    for (int i = 0; i < 12; i++)
        if (!isfinite(matrix->m[i / 4][i % 4]))
            return mv_fail(MIVOX_ERROR_DATA, "the matrix holds a number that is not finite");
    return mv_transform_add(transform, &(mv_link){MV_LINK_MATRIX, .matrix = *matrix});
}

mivox_status mv_vectors_new(const mivox_geometry *grid, int components, mivox_image **vectors) {
    mivox_geometry geometry = *grid;
    geometry.dimensions = 4;
    geometry.size[3] = components;
    geometry.spacing[3] = 1;
    MV_TRY(mv_image_new(MIVOX_F32, &geometry, vectors));
    (*vectors)->meaning.components = components;
    return MIVOX_OK;
}

static mivox_status copy_as_floats(mivox_image *vectors, mivox_image **copy) {
    const void *from;
    void *to;
    MV_TRY(mivox_image_voxels(vectors, &from));
    MV_TRY(mv_vectors_new(&vectors->geometry, vectors->meaning.components, copy));
    MV_TRY(mivox_image_edit_voxels(*copy, &to));
    for (int64_t i = 0, count = mv_total_voxels(&vectors->geometry); i < count; i++)
        ((f32 *)to)[i] = (f32)mv_voxel_load(vectors->type, from, i);
    return MIVOX_OK;
}

mivox_status mv_transform_add_vectors(mivox_transform *transform, mivox_image *vectors, bool is_spline) {
    const int64_t *size = vectors->geometry.size, components = vectors->meaning.components;
    if (size[3] != components || (components != 3 && (components != 2 || size[2] > 1)))
        return mv_fail(
            MIVOX_ERROR_DATA,
            "this is no displacement field, which has one vector a voxel, as ITK and ANTs save it");
    if (is_spline && (size[0] < 4 || size[1] < 4 || (size[2] < 4 && components == 3)))
        return mv_fail(MIVOX_ERROR_DATA, "a cubic B-spline has at least 4 coefficients along each axis");
    mivox_image *copy = NULL;
    mivox_status status = vectors->type == MIVOX_F32 ? MIVOX_OK : copy_as_floats(vectors, &copy);
    if (!status)
        status = mv_transform_add(transform, &(mv_link){is_spline ? MV_LINK_SPLINE : MV_LINK_FIELD,
                                                        .vectors = copy ? copy : vectors});
    mivox_image_release(copy);
    return status;
}

mivox_status mv_transform_add_all(mivox_transform *transform, const mivox_transform *more, bool inverted) {
    for (int i = 0; i < more->count; i++) {
        mv_link link = more->links[inverted ? more->count - 1 - i : i];
        link.is_inverted ^= inverted && link.vectors;
        if (inverted && !link.vectors && !mv_affine_invert(&link.matrix, &link.matrix))
            return mv_fail(MIVOX_ERROR_DATA, "the matrix flattens space, so it has no inverse");
        MV_TRY(mv_transform_add(transform, &link));
    }
    return MIVOX_OK;
}

mivox_status mv_transform_of(const mv_affine *matrix, mivox_transform **transform) {
    MV_REQUIRE(transform);
    MV_TRY(mv_transform_new(transform));
    return mv_transform_made(mv_transform_add_matrix(*transform, matrix), transform);
}

mivox_status mivox_transform_from_matrix(const double matrix[12], mivox_transform **transform) {
    MV_REQUIRE(matrix);
    mv_affine affine;
    memcpy(affine.m, matrix, sizeof affine.m);
    return mv_transform_of(&affine, transform);
}

static mivox_status from_vectors(mivox_image *vectors, bool is_spline, mivox_transform **transform) {
    MV_REQUIRE(vectors);
    MV_REQUIRE(transform);
    MV_TRY(mv_transform_new(transform));
    return mv_transform_made(mv_transform_add_vectors(*transform, vectors, is_spline), transform);
}

mivox_status mivox_transform_from_field(mivox_image *field, mivox_transform **transform) {
    return from_vectors(field, false, transform);
}

mivox_status mivox_transform_from_spline(mivox_image *coefficients, mivox_transform **transform) {
    return from_vectors(coefficients, true, transform);
}

mivox_status mivox_transform_invert(const mivox_transform *transform, mivox_transform **inverse) {
    MV_REQUIRE(transform);
    MV_REQUIRE(inverse);
    MV_TRY(mv_transform_new(inverse));
    return mv_transform_made(mv_transform_add_all(*inverse, transform, true), inverse);
}

mivox_status mivox_transform_chain(const mivox_transform *first, const mivox_transform *second,
                                   mivox_transform **chain) {
    MV_REQUIRE(first);
    MV_REQUIRE(second);
    MV_REQUIRE(chain);
    MV_TRY(mv_transform_new(chain));
    const mivox_status status = mv_transform_add_all(*chain, first, false);
    return mv_transform_made(status ? status : mv_transform_add_all(*chain, second, false), chain);
}

int mivox_transform_link_count(const mivox_transform *transform) {
    return transform ? transform->count : 0;
}

mivox_status mivox_transform_link(const mivox_transform *transform, int index, double matrix[12],
                                  mivox_image **vectors, int *is_spline, int *is_inverted) {
    MV_REQUIRE(transform);
    MV_REQUIRE(matrix);
    MV_REQUIRE(vectors);
    MV_REQUIRE(is_spline);
    MV_REQUIRE(is_inverted);
    MV_TRY(mv_transform_check_placed(transform));
    if (index < 0 || index >= transform->count)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the transform has %d links", transform->count);
    const mv_link *link = &transform->links[index];
    memcpy(matrix, link->matrix.m, sizeof link->matrix.m);
    *vectors = mivox_image_retain(link->vectors);
    *is_spline = link->kind == MV_LINK_SPLINE;
    *is_inverted = link->is_inverted;
    return MIVOX_OK;
}

const mv_link *mv_first_warp(const mivox_transform *transform) {
    for (int i = 0; i < transform->count; i++)
        if (transform->links[i].vectors)
            return &transform->links[i];
    return NULL;
}

mivox_status mv_transform_check_placed(const mivox_transform *transform) {
    return transform->links->kind != MV_LINK_FLIRT
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_ARGUMENT,
                         "a FLIRT matrix counts in its images' voxels: give its reference as "
                         "the fixed image, and its input as the moving one");
}

mivox_status mv_transform_matrix(const mivox_transform *transform, mv_affine *matrix) {
    MV_TRY(mv_transform_check_placed(transform));
    *matrix = transform->count ? transform->links->matrix : MV_IDENTITY;
    return mv_first_warp(transform) ? mv_fail(MIVOX_ERROR_DATA, "the transform is not linear") : MIVOX_OK;
}

/* FSL counts millimetres from the first voxel, along the grid's axes, with x reversed where they are
 * right-handed. */
mv_affine mv_to_fsl(const mivox_geometry *grid) {
    const mv_affine to_voxels = mv_to_voxels(grid);
    mv_affine scale = {0};
    for (int axis = 0; axis < 3; axis++)
        scale.m[axis][axis] = grid->spacing[axis];
    if (mv_affine_determinant(&to_voxels) > 0) {
        scale.m[0][0] = -grid->spacing[0];
        scale.m[0][3] = (double)(grid->size[0] - 1) * grid->spacing[0];
    }
    return mv_affine_then(&to_voxels, &scale);
}

mv_affine mv_place_flirt(const mv_affine *matrix, const mivox_geometry *fixed, const mivox_geometry *moving) {
    const mv_affine from_moving = mv_to_fsl(moving);
    return mv_affine_chain(mv_to_fsl(fixed), *matrix, mv_inverse(&from_moving));
}
