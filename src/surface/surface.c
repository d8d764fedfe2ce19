/* The life of point sets and surfaces, and what is asked of them on the host. */
#include "surface/surface.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/mesh.h"

mivox_status mv_points_new(int64_t count, mivox_points **points) {
    if (!(*points = malloc(sizeof **points)))
        return mv_fail_memory();
    (*points)->count = count;
    mv_buffer_init(&(*points)->buffer, (size_t)count * 3 * sizeof(f32));
    return MIVOX_OK;
}

mivox_status mivox_points_create(const float *coordinates, int64_t count, mivox_points **points) {
    MV_REQUIRE(points);
    if (count < 0 || count > UINT32_MAX || (count && !coordinates))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "a point set needs the coordinates of 0 to 2^32 points");
    MV_TRY(mv_points_new(count, points));
    void *host;
    const mivox_status status = mv_buffer_host(&(*points)->buffer, &host);
    if (status) {
        mivox_points_destroy(*points);
        *points = NULL;
    } else if (count) {
        memcpy(host, coordinates, (*points)->buffer.bytes);
    }
    return status;
}

void mivox_points_destroy(mivox_points *points) {
    if (points)
        mv_buffer_destroy(&points->buffer);
    free(points);
}

mivox_status mivox_points_coordinates(mivox_points *points, const float **coordinates, int64_t *count) {
    MV_REQUIRE(points);
    MV_REQUIRE(coordinates);
    MV_REQUIRE(count);
    void *host;
    MV_TRY(mv_buffer_host(&points->buffer, &host));
    *coordinates = host;
    *count = points->count;
    return MIVOX_OK;
}

mivox_status mivox_points_to_device(mivox_context *context, mivox_points *points) {
    MV_REQUIRE(context);
    MV_REQUIRE(points);
    return mv_buffer_upload(context, &points->buffer);
}

const char *mivox_points_device(const mivox_points *points) {
    return mv_device_name(points && points->buffer.mem ? mv_mem_device(points->buffer.mem) : NULL);
}

mivox_status mv_surface_new(int64_t vertex_count, int64_t triangle_count, bool counts_voxels,
                            mivox_surface **surface) {
    mivox_points *vertices;
    *surface = NULL;
    MV_TRY(mv_points_new(vertex_count, &vertices));
    if (!(*surface = malloc(sizeof **surface))) {
        mivox_points_destroy(vertices);
        return mv_fail_memory();
    }
    **surface = (mivox_surface){vertices, triangle_count, .counts_voxels = counts_voxels};
    mv_buffer_init(&(*surface)->corners, (size_t)triangle_count * 3 * sizeof(u32));
    return MIVOX_OK;
}

void mivox_surface_destroy(mivox_surface *surface) {
    if (surface) {
        mivox_points_destroy(surface->vertices);
        mv_buffer_destroy(&surface->corners);
    }
    free(surface);
}

mivox_points *mivox_surface_vertices(mivox_surface *surface) {
    return surface ? surface->vertices : NULL;
}

mivox_status mivox_surface_triangles(mivox_surface *surface, const uint32_t **corners, int64_t *count) {
    MV_REQUIRE(surface);
    MV_REQUIRE(corners);
    MV_REQUIRE(count);
    void *host;
    MV_TRY(mv_buffer_host(&surface->corners, &host));
    *corners = host;
    *count = surface->triangle_count;
    return MIVOX_OK;
}

static mivox_status fetch(mivox_surface *surface, mv_mesh *mesh) {
    MV_TRY(mivox_surface_triangles(surface, &mesh->corners, &mesh->triangle_count));
    return mivox_points_coordinates(surface->vertices, &mesh->vertices, &mesh->vertex_count);
}

mivox_status mivox_surface_measure(mivox_surface *surface, double *area, double *volume) {
    MV_REQUIRE(surface);
    MV_REQUIRE(area);
    MV_REQUIRE(volume);
    mv_mesh mesh;
    MV_TRY(fetch(surface, &mesh));
    *area = *volume = surface->counts_voxels ? NAN : 0;
    for (int64_t triangle = 0; triangle < mesh.triangle_count; triangle++) {
        const f32 *corner = mesh.vertices + 3 * (int64_t)mesh.corners[3 * triangle];
        double normal[3];
        *area += mv_triangle_normal(&mesh, triangle, normal) / 2;
        for (int axis = 0; axis < 3; axis++) /* the pyramid up to the first vertex */
            *volume += normal[axis] * ((double)corner[axis] - mesh.vertices[axis]) / 6;
    }
    return MIVOX_OK;
}

mivox_status mivox_surface_write(mivox_context *context, mivox_surface *surface, const char *path,
                                 const float *values, const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(surface);
    MV_REQUIRE(path);
    MV_TRY(mv_params_parse(&(mv_param){0}, options, NULL));
    mv_mesh mesh = {.values = values};
    MV_TRY(fetch(surface, &mesh));
    return mv_write_mesh(context, &mesh, path);
}

void mv_affine_floats(const mv_affine *affine, f32 rows[12]) {
    for (int i = 0; i < 12; i++)
        rows[i] = (f32)affine->m[i / 4][i % 4];
}

mivox_status mv_check_volume(const mivox_image *image, int64_t volume) {
    const int64_t count = image->geometry.size[3];
    if (volume < 0 || volume >= count)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "volume must be from 0 to %" PRId64 ", not %" PRId64, count - 1,
                       volume);
    return MIVOX_OK;
}
