/* Writing a transform, and the field that stands for a chain. */
#include <string.h>

#include <mivox/io.h>
#include <mivox/transaction.h>

#include "core/files.h"
#include "engine/job.h"
#include "io/formats.h"
#include "io/transforms/transforms.h"
#include "ops/resample/chain.h"
#include "registration/registration.h"

/* 2 if it leaves z alone and nothing in it is 3D. For a bare matrix, its images decide. */
static int dimensions_of(const mivox_transform *transform, const mivox_image *like) {
    bool is_flat = like && like->geometry.size[2] == 1 &&
                   (like->geometry.dimensions == 2 || like->meaning.components == 2);
    for (int i = 0; i < transform->count; i++)
        is_flat |= transform->links[i].is_flat ||
                   (transform->links[i].vectors && transform->links[i].vectors->meaning.components == 2);
    for (const mv_link *link = transform->links; link < transform->links + transform->count; link++) {
        const double(*m)[4] = link->matrix.m;
        is_flat &= link->vectors ? link->vectors->meaning.components == 2
                                 : m[0][2] == 0 && m[1][2] == 0 && m[2][0] == 0 && m[2][1] == 0 &&
                                       m[2][2] == 1 && m[2][3] == 0;
    }
    return is_flat && (!like || like->geometry.size[2] == 1) ? 2 : 3;
}

typedef struct flattening {
    mivox_transform chain;
    const mivox_image *like;
    mivox_image *field;
} flattening;

static mivox_status flatten(mv_scope *scope, void *shared) {
    flattening *self = shared;
    const int components = dimensions_of(&self->chain, self->like);
    MV_TRY(mv_new_result_like(self->like, components, &self->field));
    mv_follow_chain(scope, &self->chain, &self->like->geometry, &MV_IDENTITY, components,
                    mv_scope_write(scope, &self->field->buffer));
    return mv_scope_status(scope);
}

mivox_status mivox_transform_to_field(mivox_context *context, const mivox_transform *transform,
                                      mivox_image *like, mivox_image **field) {
    MV_REQUIRE(context);
    MV_REQUIRE(transform);
    MV_REQUIRE(like);
    MV_REQUIRE(field);
    MV_TRY(mv_transform_check_placed(transform));
    flattening self = {{.count = transform->count}, .like = like};
    memcpy(self.chain.links, transform->links, sizeof self.chain.links);
    mivox_image *still = NULL;
    mivox_status status = MIVOX_OK;
    if (!mv_first_warp(transform)) { /* a field that moves nothing carries the matrix */
        const mivox_geometry voxel = mv_geometry(3, 1, 1, 1);
        void *vector;
        if (!(status = mv_vectors_new(&voxel, dimensions_of(transform, like), &still)) &&
            !(status = mivox_image_edit_voxels(still, &vector)))
            memset(vector, 0, still->buffer.bytes);
        self.chain.links[self.chain.count++] = (mv_link){MV_LINK_FIELD, .vectors = still};
    }
    const double core_ms = (double)mv_volume_voxels(&like->geometry) * 5e-5 * transform->count;
    if (!status)
        status = mv_run_job(context, "the field", &mv_first_warp(&self.chain)->vectors->buffer,
                            (mv_estimate){core_ms / context->threads, core_ms / 30}, flatten, &self);
    mivox_image_release(still);
    if (status)
        mivox_image_release(self.field);
    *field = status ? NULL : self.field;
    return status;
}

static mivox_status write_field(mivox_context *context, const mivox_transform *transform, mivox_image *like,
                                const char *path) {
    for (int i = 0; i < transform->count && !like; i++)
        like = transform->links[i].kind == MV_LINK_FIELD ? transform->links[i].vectors : NULL;
    if (!like)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a field needs a grid: give the fixed image");
    mivox_image *field;
    MV_TRY(mivox_transform_to_field(context, transform, like, &field));
    const mivox_status status = mivox_write(context, field, path, NULL);
    mivox_image_release(field);
    return status;
}

static mivox_status write_flirt(const mv_affine *matrix, mivox_image *const images[2], const char *path) {
    if (!images[MV_FIXED] || !images[MV_MOVING])
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a FLIRT matrix needs the fixed image and the moving one");
    const mv_affine from_fixed = mv_to_fsl(&images[MV_FIXED]->geometry);
    mv_affine map =
        mv_affine_chain(mv_inverse(&from_fixed), *matrix, mv_to_fsl(&images[MV_MOVING]->geometry));
    if (!mv_affine_invert(&map, &map))
        return mv_fail(MIVOX_ERROR_DATA, "the matrix flattens space");
    mv_text text = {0};
    for (int i = 0; i < 12; i++)
        mv_text_printf(&text, "%.17g%s", map.m[i / 4][i % 4], i % 4 < 3 ? "  " : "\n");
    mv_text_printf(&text, "0  0  0  1\n");
    return mv_text_save(&text, path);
}

static mivox_status write_transform(mivox_context *context, const mivox_transform *transform,
                                    mivox_image *const images[2], bool as_flirt, const char *path) {
    const int dimensions = dimensions_of(transform, images[MV_FIXED]);
    if (!as_flirt && mv_format_ending_length(path))
        return write_field(context, transform, images[MV_FIXED], path);
    mv_affine matrix;
    if (as_flirt || mv_ends_with(path, ".mat")) {
        MV_TRY(mv_transform_matrix(transform, &matrix));
        return as_flirt ? write_flirt(&matrix, images, path) : mv_write_itk_matlab(&matrix, dimensions, path);
    }
    if (!mv_ends_with(path, ".tfm") && !mv_ends_with(path, ".txt"))
        return mv_fail(MIVOX_ERROR_ARGUMENT,
                       "%s must end with .tfm, .txt or .mat, or for a field as an image does", path);
    for (const mv_link *link = transform->links; link < transform->links + transform->count; link++)
        if (link->kind == MV_LINK_FIELD || link->is_inverted ||
            (link->vectors && link->vectors->meaning.components != dimensions))
            return mv_fail(MIVOX_ERROR_ARGUMENT,
                           "this transform can only be written as a field, such as warp.nii.gz");
    return mv_write_itk_text(transform, dimensions, path);
}

mivox_status mivox_transform_write(mivox_context *context, const mivox_transform *transform, const char *path,
                                   const mivox_options *options) {
    enum { FLIRT = 2 };
    static const mv_param params[] = {[MV_FIXED] = {"fixed", .kind = MV_PARAM_IMAGE},
                                      [MV_MOVING] = {"moving", .kind = MV_PARAM_IMAGE},
                                      [FLIRT] = {"flirt", .kind = MV_PARAM_FLAG},
                                      {0}};
    MV_REQUIRE(context);
    MV_REQUIRE(transform);
    MV_REQUIRE(path);
    mv_value values[MV_COUNT(params)];
    MV_TRY(mv_params_parse(params, options, values));
    MV_TRY(mv_transform_check_placed(transform));
    MV_TRY(mivox_transaction_begin(NULL));
    mivox_image *images[2] = {0};
    mivox_status status = MIVOX_OK;
    for (int i = 0; i < 2 && !status; i++)
        status = mv_read_image_value(context, &values[i], &images[i]);
    if (!status)
        status = write_transform(context, transform, images, values[FLIRT].integer, path);
    for (int i = 0; i < 2; i++)
        mivox_image_release(images[i]);
    return mivox_transaction_end(status);
}
