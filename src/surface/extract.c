#include <math.h>

#include "ops/common/bits/bits.h"
#include "ops/common/convert.h"
#include "ops/common/interval.h"
#include "ops/common/workers.h"
#include "surface/cubes.h"
#include "surface/surface.h"

MV_KERNEL_FILE(cubes);

enum { LEVEL, LABEL, SMOOTH, VOLUME };
enum { GRAIN = 2048, MOST_TRIANGLES = INT32_MAX / 3 * 2 };

static const mv_param params[] = {
    [LEVEL] = {.name = "level", .kind = MV_PARAM_NUMBER},
    [LABEL] = {.name = "label", .kind = MV_PARAM_INTEGER},
    [SMOOTH] = {.name = "smooth", .kind = MV_PARAM_INTEGER, .high = 1000},
    [VOLUME] = {.name = "volume", .kind = MV_PARAM_INTEGER},
    {0},
};

typedef struct extraction {
    mivox_image *image;
    const mv_value *args;
    mv_interval inside;
    mv_lattice lattice;
    int64_t items;
    mv_volume voxels;
    mv_array bits, cases, edges, vertices_before, triangles_before, vertices, corners;
    mivox_surface *surface;
} extraction;

static void pack_range(const void *shared, int64_t first, int64_t end, void *mask) {
    const extraction *self = shared;
    const mv_volume *in = &self->voxels;
    for (int64_t row = first; row < end; row++) {
        MV_SIMD_PICK(mv_threshold)(mask, in->type, mv_row(in, row, 0), in->nx, self->inside);
        MV_SIMD_PICK(mv_pack_row)
        ((u64 *)self->bits.host + row * (self->lattice.bit_pitch / 2), MIVOX_U8, mask, in->nx, false);
    }
}

static void count_range(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const extraction *self = shared;
    for (int64_t i = first; i < end; i++)
        mv_count_cuts(&self->lattice, mv_item_at(&self->lattice, (u32)i), self->bits.host, mv_cube_cases(),
                      self->edges.host, self->vertices_before.host, self->triangles_before.host);
}

static void make_range(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const extraction *self = shared;
    const u32 *vertices_before = self->vertices_before.host, *triangles_before = self->triangles_before.host;
    for (int64_t i = first; i < end; i++) {
        if (triangles_before[i] == triangles_before[i + 1])
            continue;
        const mv_item item = mv_item_at(&self->lattice, (u32)i);
        mv_place_vertices(&self->lattice, item, self->voxels.voxels, self->edges.host,
                          (f32 *)self->vertices.host + 3 * (i64)vertices_before[i]);
        mv_join_vertices(&self->lattice, item, self->bits.host, mv_cube_cases(), self->edges.host,
                         vertices_before, (u32 *)self->corners.host + 3 * (i64)triangles_before[i]);
    }
}

static int64_t scan(u32 *counts, int64_t length) {
    int64_t total = 0;
    for (int64_t i = 0; i < length; i++) {
        const u32 count = counts[i];
        counts[i] = (u32)total;
        total += count;
    }
    counts[length] = (u32)total;
    return total;
}

static mivox_status count_on_cpu(mv_scope *scope, extraction *self, int64_t totals[2]) {
    const mv_volume *in = &self->voxels;
    self->lattice.bit_pitch = 2 * (int)mv_ceil_div(in->nx, 64);
    self->bits = mv_scope_alloc(scope, (size_t)(in->ny * in->nz * self->lattice.bit_pitch) * sizeof(u32));
    MV_TRY(mv_scope_status(scope));
    MV_TRY(mv_for_ranges(scope->context, in->ny * in->nz, mv_row_grain(in->nx), (size_t)in->nx, pack_range,
                         self));
    MV_TRY(mv_for_ranges(scope->context, self->items, GRAIN, 0, count_range, self));
    totals[0] = scan(self->vertices_before.host, self->items);
    totals[1] = scan(self->triangles_before.host, self->items);
    return MIVOX_OK;
}

static mivox_status count_on_device(mv_scope *scope, extraction *self, int64_t totals[2]) {
    if (self->items > UINT32_MAX / (5 * 32))
        return mv_fail(MIVOX_ERROR_UNSUPPORTED, "its kernels count no more than 2^32 triangles");
    mv_task masking = {.scope = scope, .in = self->voxels, .out = self->voxels};
    masking.out.type = MIVOX_U8;
    masking.out.mem = mv_scope_alloc(scope, mv_volume_bytes(&masking.out)).mem;
    mv_threshold_on_device(&masking, self->inside);
    const mv_bit_rows rows = mv_pack_rows_on_device(scope, (mv_mask){.volume = &masking.out}, false);
    self->lattice.bit_pitch = (int)rows.pitch;
    self->bits.mem = rows.mem;
    self->cases.mem = mv_scope_copy(scope, mv_cube_cases(), (size_t)256 * MV_CASE_BYTES).mem;
    if (self->voxels.type == MIVOX_F64)
        self->voxels = mv_converted(scope, &self->voxels, MIVOX_F32);
    mv_mem *counts[] = {self->vertices_before.mem, self->triangles_before.mem};
    mv_launch(mv_kernel_get(scope, &mv_kernels_cubes, "count_cuts", NULL), mv_grid_1d(self->items + 1, 256),
              MV_MEM(rows.mem), MV_MEM(self->cases.mem), MV_MEM(self->edges.mem), MV_MEM(counts[0]),
              MV_MEM(counts[1]), MV_I64(self->items), MV_VALUE(self->lattice));
    for (int i = 0; i < 2; i++) {
        u32 total = 0;
        mv_scan_on_device(scope, counts[i], self->items + 1);
        mv_download(&total, counts[i], (size_t)self->items * sizeof total, sizeof total);
        totals[i] = total;
    }
    return mv_scope_status(scope);
}

static mivox_status extract(mv_scope *scope, void *shared) {
    extraction *self = shared;
    const size_t item_bytes = (size_t)(self->items + 1) * sizeof(u32);
    int64_t totals[2];
    mivox_surface_destroy(self->surface);
    self->surface = NULL;
    self->voxels = mv_read_volume(scope, self->image, self->args[VOLUME].integer);
    self->edges = mv_scope_alloc(scope, 3 * item_bytes);
    self->vertices_before = mv_scope_alloc(scope, item_bytes);
    self->triangles_before = mv_scope_alloc(scope, item_bytes);
    MV_TRY(scope->device ? count_on_device(scope, self, totals) : count_on_cpu(scope, self, totals));
    if (totals[1] > MOST_TRIANGLES)
        return mv_fail(MIVOX_ERROR_DATA, "the surface would have %.3g triangles: smooth the image first",
                       (double)totals[1]);
    MV_TRY(mv_surface_new(totals[0], totals[1], !self->image->geometry.spacing_known, &self->surface));
    self->lattice.type = self->voxels.type;
    self->vertices = mv_scope_write(scope, &self->surface->vertices->buffer);
    self->corners = mv_scope_write(scope, &self->surface->corners);
    MV_TRY(mv_scope_status(scope));
    if (scope->device)
        mv_launch(mv_kernel_get(scope, &mv_kernels_cubes, "make_surface", NULL), mv_grid_1d(self->items, 256),
                  MV_MEM(self->bits.mem), MV_MEM(self->cases.mem), MV_MEM(self->edges.mem),
                  MV_MEM(self->vertices_before.mem), MV_MEM(self->triangles_before.mem),
                  MV_MEM(self->voxels.mem), MV_MEM(self->vertices.mem), MV_MEM(self->corners.mem),
                  MV_I64(self->items), MV_VALUE(self->lattice));
    else
        MV_TRY(mv_for_ranges(scope->context, self->items, GRAIN, 0, make_range, self));
    if (self->args[SMOOTH].integer && totals[0])
        MV_TRY(mv_smooth(scope, self->vertices, totals[0], self->corners, totals[1],
                         self->args[SMOOTH].integer));
    return mv_scope_status(scope);
}

static mivox_status plan(mivox_context *context, extraction *self) {
    const mv_value *args = self->args;
    const mivox_geometry *geometry = &self->image->geometry;
    if (args[LEVEL].given == args[LABEL].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give either a level, such as 0.5 for a mask, or a label");
    if (!isfinite(args[LEVEL].number))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "the level must be finite");
    MV_TRY(mv_check_volume(self->image, args[VOLUME].integer));
    if (!geometry->spacing_known)
        mv_warn(context, "the image holds no spacing, so the vertices count voxels, and area and volume are "
                         "left empty; give --spacing");
    const mv_affine affine = mv_geometry_affine(geometry);
    const int64_t *size = geometry->size;
    self->inside = args[LABEL].given
                       ? mv_interval_of(self->image->type, args[LABEL].number, args[LABEL].number)
                       : mv_interval_of(self->image->type, args[LEVEL].number, INFINITY);
    self->lattice = (mv_lattice){.nx = (int)size[0],
                                 .ny = (int)size[1],
                                 .nz = (int)size[2],
                                 .pitch = (int)(size[0] / 32 + 1),
                                 .halfway = args[LABEL].given,
                                 .turned = mv_affine_determinant(&affine) < 0,
                                 .level = (f32)args[LEVEL].number};
    mv_affine_floats(&affine, self->lattice.to_patient.rows);
    self->items = self->lattice.pitch * (size[1] + 1) * (size[2] + 1);
    return self->items < UINT32_MAX
               ? MIVOX_OK
               : mv_fail(MIVOX_ERROR_UNSUPPORTED, "the image is too large for a surface");
}

mivox_status mivox_surface_extract(mivox_context *context, mivox_image *image, const mivox_options *options,
                                   mivox_surface **surface) {
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    MV_REQUIRE(surface);
    *surface = NULL;
    mv_value args[MV_COUNT(params)];
    MV_TRY(mv_params_parse(params, options, args));
    extraction self = {.image = image, .args = args};
    MV_TRY(plan(context, &self));
    const double voxels = (double)mv_volume_voxels(&image->geometry);
    const double core_ms = voxels * 1e-6 * (2 + 0.5 * args[SMOOTH].number);
    const mv_estimate estimate = {core_ms / context->threads, 1 + voxels * 3e-7 + core_ms / 250};
    const mivox_status status = mv_run_job(context, "surface", &image->buffer, estimate, extract, &self);
    if (status) {
        mivox_surface_destroy(self.surface);
        return status;
    }
    if (!self.surface->triangle_count)
        mv_warn(context, "no voxel %s, so the surface is empty",
                args[LABEL].given ? "has that label" : "reaches that level");
    *surface = self.surface;
    return MIVOX_OK;
}
