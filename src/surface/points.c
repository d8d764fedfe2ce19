/* Moving points and surfaces, and sampling an image at points. */
#include <math.h>

#include "ops/common/convert.h"
#include "surface/probe.h"
#include "surface/surface.h"

MV_KERNEL_FILE(points);

/* Data on the host is never worth a transfer for so little work. */
static const mv_estimate light_work = {.cpu_ms = 0, .gpu_ms = 1};

typedef struct move {
    mivox_points *points, *moved_points;
    mivox_surface *surface, *moved_surface; /* NULL for bare points */
    mv_matrix map;
    bool mirrors;
} move;

static mivox_status run_move(mv_scope *scope, void *shared) {
    const move *self = shared;
    const int64_t count = self->points->count, triangles = self->surface ? self->surface->triangle_count : 0;
    if (self->surface)
        mv_launch(mv_kernel_get(scope, &mv_kernels_points, "copy_triangles", NULL),
                  mv_grid_1d(triangles, 256), MV_ARRAY(mv_scope_read(scope, &self->surface->corners)),
                  MV_ARRAY(mv_scope_write(scope, &self->moved_surface->corners)), MV_I64(triangles),
                  MV_I32(self->mirrors));
    mv_launch(mv_kernel_get(scope, &mv_kernels_points, "move_points", NULL), mv_grid_1d(count, 256),
              MV_ARRAY(mv_scope_read(scope, &self->points->buffer)),
              MV_ARRAY(mv_scope_write(scope, &self->moved_points->buffer)), MV_I64(count),
              MV_VALUE(self->map));
    return mv_scope_status(scope);
}

static mivox_status start_move(mivox_context *context, const double matrix[12], move *self) {
    mv_affine affine;
    for (int i = 0; i < 12; i++)
        if (!isfinite(affine.m[i / 4][i % 4] = matrix[i]))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "the matrix is not finite");
    mv_affine_floats(&affine, self->map.rows);
    self->mirrors = mv_affine_determinant(&affine) < 0;
    return mv_run_job(context, "the transform", &self->points->buffer, light_work, run_move, self);
}

mivox_status mivox_points_transform(mivox_context *context, mivox_points *points, const double matrix[12],
                                    mivox_points **moved) {
    MV_REQUIRE(context);
    MV_REQUIRE(points);
    MV_REQUIRE(matrix);
    MV_REQUIRE(moved);
    move self = {.points = points};
    MV_TRY(mv_points_new(points->count, &self.moved_points));
    const mivox_status status = start_move(context, matrix, &self);
    if (status)
        mivox_points_destroy(self.moved_points);
    *moved = status ? NULL : self.moved_points;
    return status;
}

mivox_status mivox_surface_transform(mivox_context *context, mivox_surface *surface, const double matrix[12],
                                     mivox_surface **moved) {
    MV_REQUIRE(context);
    MV_REQUIRE(surface);
    MV_REQUIRE(matrix);
    MV_REQUIRE(moved);
    move self = {.points = surface->vertices, .surface = surface};
    MV_TRY(mv_surface_new(self.points->count, surface->triangle_count, surface->counts_voxels,
                          &self.moved_surface));
    self.moved_points = self.moved_surface->vertices;
    const mivox_status status = start_move(context, matrix, &self);
    if (status)
        mivox_surface_destroy(self.moved_surface);
    *moved = status ? NULL : self.moved_surface;
    return status;
}

typedef struct sampling {
    mivox_points *points;
    mivox_image *image;
    int64_t volume;
    mv_probe probe;
    float *values;
} sampling;

static mivox_status run_sampling(mv_scope *scope, void *shared) {
    sampling *self = shared;
    const int64_t count = self->points->count;
    mv_volume voxels = mv_read_volume(scope, self->image, self->volume);
    if (scope->device && voxels.type == MIVOX_F64)
        voxels = mv_converted(scope, &voxels, MIVOX_F32);
    self->probe.type = voxels.type;
    const mv_array values = mv_scope_alloc(scope, (size_t)count * sizeof(f32));
    mv_launch(mv_kernel_get(scope, &mv_kernels_points, "sample_points", NULL), mv_grid_1d(count, 256),
              MV_ARRAY(mv_scope_read(scope, &self->points->buffer)), MV_VOXELS(voxels), MV_ARRAY(values),
              MV_I64(count), MV_VALUE(self->probe));
    mv_get(scope, self->values, values, 0, values.bytes);
    return mv_scope_status(scope);
}

mivox_status mivox_points_sample(mivox_context *context, mivox_points *points, mivox_image *image,
                                 const mivox_options *options, float *values) {
    enum { ORDER, VALUE, VOLUME };
    static const mv_param params[] = {
        [ORDER] = {.name = "order", .kind = MV_PARAM_INTEGER, .fallback = "1", .high = 1},
        [VALUE] = {.name = "value", .kind = MV_PARAM_NUMBER},
        [VOLUME] = {.name = "volume", .kind = MV_PARAM_INTEGER},
        {0},
    };
    MV_REQUIRE(context);
    MV_REQUIRE(points);
    MV_REQUIRE(image);
    mv_value args[MV_COUNT(params)];
    MV_TRY(mv_params_parse(params, options, args));
    MV_TRY(mv_check_volume(image, args[VOLUME].integer));
    if (!points->count)
        return MIVOX_OK;
    MV_REQUIRE(values);
    sampling self = {points, image, args[VOLUME].integer, .values = values};
    self.probe = (mv_probe){.order = (int)args[ORDER].integer, .outside = (f32)args[VALUE].number};
    for (int axis = 0; axis < 3; axis++)
        self.probe.size[axis] = (int)image->geometry.size[axis];
    const mv_affine to_patient = mv_geometry_affine(&image->geometry);
    mv_affine to_voxels;
    mv_affine_invert(&to_patient, &to_voxels);
    mv_affine_floats(&to_voxels, self.probe.to_voxels.rows);
    return mv_run_job(context, "the sampling", &image->buffer, light_work, run_sampling, &self);
}
