/* Writing triangle meshes. */
#ifndef MV_IO_MESH_H
#define MV_IO_MESH_H

#include "core/context.h"
#include "core/types.h"

typedef struct mv_mesh {
    const f32 *vertices; /* x, y and z of each */
    const u32 *corners;  /* three vertices of each triangle */
    const f32 *values;   /* NULL, or one for each vertex */
    int64_t vertex_count, triangle_count;
} mv_mesh;

/* Sets a triangle's outward normal, and gives its length, which is twice the area. */
double mv_triangle_normal(const mv_mesh *mesh, int64_t triangle, double normal[3]);

/* Binary STL, PLY or legacy VTK, by the path's ending. */
mivox_status mv_write_mesh(const mivox_context *context, const mv_mesh *mesh, const char *path);

#endif
