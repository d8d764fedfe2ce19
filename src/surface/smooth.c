/* Taubin's smoothing: a step towards the neighbours, and a slightly longer one away, which undoes the
 * shrinking and leaves only the roughness removed. */
#include <string.h>

#include "ops/common/bits/bits.h"
#include "ops/common/workers.h"
#include "surface/smooth_steps.h"
#include "surface/surface.h"

MV_KERNEL_FILE(smooth);

enum { GRAIN = 1 << 13 };

static const f32 shares[] = {0.5F, -0.52F};

typedef struct smoothing {
    int64_t vertex_count, corner_count;
    mv_job_array corners, starts, cursors, neighbours, places[2];
    int step;
} smoothing;

static mv_kernel *kernel(const mv_job *job, const char *name) {
    return mv_kernel_get(job->device, &mv_kernels_smooth, name, NULL);
}

static void list_on_device(const mv_job *job, const smoothing *self) {
    const size_t bytes = (size_t)(self->vertex_count + 1) * sizeof(u32);
    const mv_grid grid = mv_grid_1d(self->corner_count, 256);
    mv_mem_fill(self->starts.mem, 0, 0, bytes);
    mv_launch(kernel(job, "list_neighbours"), grid, MV_MEM(self->corners.mem), MV_MEM(self->starts.mem),
              MV_MEM(NULL), MV_I64(self->corner_count));
    mv_scan_on_device(job->device, self->starts.mem, self->vertex_count + 1);
    mv_mem_copy(self->cursors.mem, 0, self->starts.mem, 0, bytes);
    mv_launch(kernel(job, "list_neighbours"), grid, MV_MEM(self->corners.mem), MV_MEM(self->cursors.mem),
              MV_MEM(self->neighbours.mem), MV_I64(self->corner_count));
    mv_launch(kernel(job, "sort_neighbours"), mv_grid_1d(self->vertex_count, 256), MV_MEM(self->starts.mem),
              MV_MEM(self->neighbours.mem), MV_I64(self->vertex_count));
}

static void list_on_cpu(const smoothing *self) {
    const u32 *corners = self->corners.host;
    u32 *starts = self->starts.host, *cursors = self->cursors.host, *neighbours = self->neighbours.host;
    memset(starts, 0, (size_t)(self->vertex_count + 1) * sizeof *starts);
    for (int64_t corner = 0; corner < self->corner_count; corner++)
        starts[corners[corner] + 1]++;
    for (int64_t vertex = 0; vertex < self->vertex_count; vertex++)
        starts[vertex + 1] += cursors[vertex] = starts[vertex];
    for (int64_t corner = 0; corner < self->corner_count; corner++)
        neighbours[cursors[corners[corner]]++] = corners[MV_NEXT_CORNER(corner)];
}

static void relax_range(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const smoothing *self = shared;
    const int side = self->step % 2;
    for (int64_t vertex = first; vertex < end; vertex++) {
        if (self->step == 0)
            mv_sort_neighbours(vertex, self->starts.host, self->neighbours.host);
        mv_relax_vertex(vertex, self->starts.host, self->neighbours.host, self->places[side].host,
                        self->places[!side].host, shares[side]);
    }
}

mivox_status mv_smooth(mv_job *job, mv_job_array vertices, int64_t vertex_count, mv_job_array corners,
                       int64_t triangle_count, int64_t rounds) {
    smoothing self = {vertex_count, 3 * triangle_count, corners, .places = {vertices}};
    self.starts = mv_job_scratch(job, (size_t)(vertex_count + 1) * sizeof(u32));
    self.cursors = mv_job_scratch(job, (size_t)(vertex_count + 1) * sizeof(u32));
    self.neighbours = mv_job_scratch(job, (size_t)self.corner_count * sizeof(u32));
    self.places[1] = mv_job_scratch(job, (size_t)vertex_count * 3 * sizeof(f32));
    MV_TRY(mv_job_status(job));
    if (job->device)
        list_on_device(job, &self);
    else
        list_on_cpu(&self);
    for (; self.step < 2 * rounds; self.step++) {
        const int side = self.step % 2;
        MV_TRY(mv_progress(job->context, "smoothing", self.step / (2 * (double)rounds)));
        if (job->device)
            mv_launch(kernel(job, "relax"), mv_grid_1d(vertex_count, 256), MV_MEM(self.starts.mem),
                      MV_MEM(self.neighbours.mem), MV_MEM(self.places[side].mem),
                      MV_MEM(self.places[!side].mem), MV_I64(vertex_count), MV_F32(shares[side]));
        else
            MV_TRY(mv_for_ranges(job->context, vertex_count, GRAIN, 0, relax_range, &self));
    }
    return mv_job_status(job);
}
