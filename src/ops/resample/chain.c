#include "ops/resample/chain.h"

#define REAL f64
#define UNROLL
#include "ops/resample/vectors.inc"

MV_KERNEL_FILE(chain);

mivox_geometry mv_link_grid(const mv_link *link, const mivox_geometry *partner) {
    mivox_geometry own = link->vectors->geometry;
    own.dimensions = link->vectors->meaning.components;
    return partner && !own.spacing_known && !mv_geometry_match(&own, partner) ? *partner : own;
}

mv_affine mv_matrices_of(const mivox_transform *transform, int first, int end) {
    mv_affine all = MV_IDENTITY;
    for (const mv_link *link = transform->links + first; link < transform->links + end; link++)
        all = link->vectors ? all : mv_affine_then(&all, &link->matrix);
    return all;
}

static mv_vector_grid vector_grid_of(const mivox_geometry *grid, int components) {
    const mv_affine into = mv_to_voxels(grid);
    mv_vector_grid about = {{(int)grid->size[0], (int)grid->size[1], (int)grid->size[2]},
                            .components = components};
    for (int i = 0; i < 3 * components; i++)
        about.to_voxels[i / 3][i % 3] = (f32)into.m[i / 3][i % 3];
    return about;
}

void mv_follow_chain(mv_scope *scope, const mivox_transform *transform, const mivox_geometry *grid,
                     const mv_affine *linear, int components, mv_array field) {
    const mv_affine points = mv_geometry_affine(grid), whole = mv_matrices_of(transform, 0, transform->count);
    const mv_affine rest =
        mv_affine_difference(mv_affine_then(&points, &whole), mv_affine_then(&points, linear));
    const mv_affine nothing = {0};
    const mv_vector_grid out = vector_grid_of(grid, components);
    const int last = transform->count - 1 - !transform->links[transform->count - 1].vectors;
    for (int i = 0, previous = -1; i <= last; i++) {
        const mv_link *link = &transform->links[i];
        if (!link->vectors)
            continue;
        const mivox_geometry own = mv_link_grid(link, grid);
        const mv_vector_grid about = vector_grid_of(&own, link->vectors->meaning.components);
        const mv_map maps[] = {
            mv_map_of(mv_affine_chain(points, mv_matrices_of(transform, 0, i), mv_to_voxels(&own))),
            mv_map_of(mv_matrices_of(transform, previous + 1, i)),
            mv_map_of(mv_matrices_of(transform, i, i == last ? transform->count : i)),
            mv_map_of(i == last ? rest : nothing)};
        mv_launch(mv_kernel_get(scope, &mv_kernels_chain, "follow_link", "IS_SPLINE=%d IS_INVERTED=%d",
                                link->kind == MV_LINK_SPLINE, link->is_inverted),
                  mv_grid_3d(grid->size[0], grid->size[1], grid->size[2]),
                  MV_ARRAY(mv_scope_read(scope, &link->vectors->buffer)), MV_ARRAY(field), MV_VALUE(about),
                  MV_VALUE(out), MV_I32(previous < 0), MV_VALUE(maps[0]), MV_VALUE(maps[1]),
                  MV_VALUE(maps[2]), MV_VALUE(maps[3]));
        previous = i;
    }
}

static mivox_status move_points(mivox_context *context, const mv_link *link, double *points, int64_t count) {
    const mivox_geometry grid = mv_link_grid(link, NULL);
    const mv_vector_grid about = vector_grid_of(&grid, link->vectors->meaning.components);
    const mv_affine into = mv_to_voxels(&grid);
    const bool is_spline = link->kind == MV_LINK_SPLINE;
    const void *vectors;
    MV_TRY(mivox_image_voxels(link->vectors, &vectors));
    for (int64_t i = 0; i < count; i++, points += 3) {
        double place[3], mm[3];
        if (i % 4096 == 0)
            MV_TRY(mv_check_cancelled(context));
        mv_affine_apply(&into, points, place);
        if (!link->is_inverted)
            displace(vectors, &about, place, is_spline, mm);
        else if (!displace_back(vectors, &about, place, is_spline, 1e-7, mm))
            mm[0] = mm[1] = mm[2] = NAN;
        for (int axis = 0; axis < 3; axis++)
            points[axis] += mm[axis];
    }
    return MIVOX_OK;
}

mivox_status mivox_transform_points(mivox_context *context, const mivox_transform *transform,
                                    double *coordinates, int64_t count) {
    MV_REQUIRE(context);
    MV_REQUIRE(transform);
    MV_REQUIRE(coordinates || count <= 0);
    MV_TRY(mv_transform_check_placed(transform));
    for (const mv_link *link = transform->links; link < transform->links + transform->count; link++) {
        if (link->vectors)
            MV_TRY(move_points(context, link, coordinates, count));
        for (int64_t i = 0; i < count && !link->vectors; i++)
            mv_affine_apply(&link->matrix, coordinates + 3 * i, coordinates + 3 * i);
    }
    return MIVOX_OK;
}
