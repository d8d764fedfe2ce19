/* Each header says SPACE=LPS, which is how 3D Slicer learns where a mesh lies in the patient. */
#include "io/mesh.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/files.h"
#include "core/numbers.h"
#include "io/bytes.h"
#include "io/voxels/axes.h"

enum { BUFFER_BYTES = 1 << 16, LONGEST_PIECE = 512, STL_HEADER_BYTES = 80 };

/* The first failure sticks. */
typedef struct writer {
    const mivox_context *context;
    mv_output file;
    mivox_status status;
    bool big_endian;
    size_t used;
    u8 buffer[BUFFER_BYTES];
} writer;

static void flush(writer *out) {
    if (!out->status)
        out->status = mv_check_cancelled(out->context);
    if (!out->status)
        out->status = mv_output_write(&out->file, out->buffer, out->used);
    out->used = 0;
}

static inline u8 *room(writer *out) {
    if (out->used + LONGEST_PIECE > BUFFER_BYTES)
        flush(out);
    return out->buffer + out->used;
}

static inline void put(writer *out, u64 value, int size) {
    mv_put(room(out), value, size, out->big_endian);
    out->used += (size_t)size;
}

static inline void put_floats(writer *out, const f32 *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        u32 bits;
        memcpy(&bits, values + i, sizeof bits);
        put(out, bits, 4);
    }
}

MV_PRINTF(2) static void put_text(writer *out, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *at = (char *)room(out);
    out->used += (size_t)mv_vformat(at, LONGEST_PIECE, format, arguments);
    va_end(arguments);
}

double mv_triangle_normal(const mv_mesh *mesh, int64_t triangle, double normal[3]) {
    const u32 *corners = mesh->corners + 3 * triangle;
    double sides[2][3];
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < 3; axis++)
            sides[side][axis] = (double)mesh->vertices[3 * (i64)corners[side + 1] + axis] -
                                mesh->vertices[3 * (i64)corners[0] + axis];
    mv_cross3(sides[0], sides[1], normal);
    return sqrt(mv_dot3(normal, normal));
}

static void put_unit_vector(writer *out, double x, double y, double z) {
    const double length = sqrt(x * x + y * y + z * z), scale = length > 0 ? 1 / length : 0;
    put_floats(out, (f32[]){(f32)(x * scale), (f32)(y * scale), (f32)(z * scale)}, 3);
}

static void write_stl(writer *out, const mv_mesh *mesh) {
    put_text(out, "%-*s", STL_HEADER_BYTES, "mivox surface, in mm. SPACE=LPS");
    put(out, (u64)mesh->triangle_count, 4);
    for (int64_t triangle = 0; triangle < mesh->triangle_count && !out->status; triangle++) {
        double normal[3];
        mv_triangle_normal(mesh, triangle, normal);
        put_unit_vector(out, normal[0], normal[1], normal[2]);
        for (int corner = 0; corner < 3; corner++)
            put_floats(out, mesh->vertices + 3 * (i64)mesh->corners[3 * triangle + corner], 3);
        put(out, 0, 2);
    }
}

/* The sum of the normals of each vertex's triangles, weighted by area. Free it with free(). */
static f32 *vertex_normals(const mv_mesh *mesh) {
    f32 *sums = calloc(3 * (size_t)mesh->vertex_count + 1, sizeof *sums);
    for (int64_t triangle = 0; sums && triangle < mesh->triangle_count; triangle++) {
        double normal[3];
        mv_triangle_normal(mesh, triangle, normal);
        for (int i = 0; i < 9; i++)
            sums[3 * (i64)mesh->corners[3 * triangle + i / 3] + i % 3] += (f32)normal[i % 3];
    }
    return sums;
}

static void put_triangles(writer *out, const mv_mesh *mesh, int count_size) {
    for (int64_t corner = 0; corner < 3 * mesh->triangle_count && !out->status; corner++) {
        if (corner % 3 == 0)
            put(out, 3, count_size);
        put(out, mesh->corners[corner], 4);
    }
}

static void write_ply(writer *out, const mv_mesh *mesh, const f32 *normals) {
    put_text(out,
             "ply\nformat binary_little_endian 1.0\ncomment SPACE=LPS\nelement vertex %" PRId64
             "\nproperty float x\nproperty float y\nproperty float z\n"
             "property float nx\nproperty float ny\nproperty float nz\n%s"
             "element face %" PRId64 "\nproperty list uchar int vertex_indices\nend_header\n",
             mesh->vertex_count, mesh->values ? "property float value\n" : "", mesh->triangle_count);
    for (int64_t i = 0; i < mesh->vertex_count && !out->status; i++) {
        put_floats(out, mesh->vertices + 3 * i, 3);
        put_unit_vector(out, normals[3 * i], normals[3 * i + 1], normals[3 * i + 2]);
        if (mesh->values)
            put_floats(out, mesh->values + i, 1);
    }
    put_triangles(out, mesh, 1);
}

static void write_vtk(writer *out, const mv_mesh *mesh, const f32 *normals) {
    out->big_endian = true;
    put_text(out,
             "# vtk DataFile Version 3.0\nmivox surface, in mm. SPACE=LPS\nBINARY\nDATASET POLYDATA\nPOINTS "
             "%" PRId64 " float\n",
             mesh->vertex_count);
    put_floats(out, mesh->vertices, 3 * mesh->vertex_count);
    put_text(out, "\nPOLYGONS %" PRId64 " %" PRId64 "\n", mesh->triangle_count, 4 * mesh->triangle_count);
    put_triangles(out, mesh, 4);
    put_text(out, "\nPOINT_DATA %" PRId64 "\nNORMALS normals float\n", mesh->vertex_count);
    for (int64_t i = 0; i < mesh->vertex_count && !out->status; i++)
        put_unit_vector(out, normals[3 * i], normals[3 * i + 1], normals[3 * i + 2]);
    if (mesh->values) {
        put_text(out, "\nSCALARS value float 1\nLOOKUP_TABLE default\n");
        put_floats(out, mesh->values, mesh->vertex_count);
    }
    put_text(out, "\n");
}

mivox_status mv_write_mesh(const mivox_context *context, const mv_mesh *mesh, const char *path) {
    const bool stl = mv_ends_with(path, ".stl"), ply = mv_ends_with(path, ".ply");
    if (!stl && !ply && !mv_ends_with(path, ".vtk"))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s: a surface's name must end with .stl, .ply or .vtk", path);
    if (stl && mesh->values)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s: STL cannot hold values at vertices; use .ply or .vtk",
                       path);
    writer *out = calloc(1, sizeof *out);
    f32 *normals = stl ? NULL : vertex_normals(mesh);
    mivox_status status = out && (stl || normals) ? mv_output_open(&out->file, path) : mv_fail_memory();
    if (!status) {
        out->context = context;
        if (stl)
            write_stl(out, mesh);
        else
            (ply ? write_ply : write_vtk)(out, mesh, normals);
        flush(out);
        status = mv_output_close(&out->file, out->status);
    }
    free(normals);
    free(out);
    return status;
}
