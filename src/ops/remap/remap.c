#include "ops/remap/remap.h"

#include <string.h>

#include "ops/common/convert.h"
#include "ops/common/pointwise.h"
#include "ops/common/workers.h"
#include "ops/remap/turn.h"

MV_KERNEL_FILE(remap);

enum { TILE = 32 };

typedef struct moving {
    const mv_volume *in, *out;
    mv_remap_axis along, near, far; /* x; the one that follows the input's x, or else y; the third */
    int rule;
    double outside; /* as a voxel */
} moving;

/* Moves the voxels from x = `first` up to `end`, at most TILE, of some rows. */
static void move_tile(const moving *job, int first, int end, const i64 *rows, int row_count, char *out) {
    i64 columns[TILE];
    for (int i = 0; i < end - first; i++)
        columns[i] = mv_remap_offset(job->along, first + i, job->rule);
#define MOVE(T)                                                                                              \
    if (mivox_type_size(job->in->type) == sizeof(T)) {                                                       \
        const T *in = job->in->voxels;                                                                       \
        T outside;                                                                                           \
        memcpy(&outside, &job->outside, sizeof outside);                                                     \
        for (int row = 0; row < row_count; row++) {                                                          \
            T *to = (T *)out + row * job->near.out_stride + first;                                           \
            for (int i = 0; i < end - first; i++)                                                            \
                to[i] = (rows[row] | columns[i]) < 0 ? outside : in[rows[row] + columns[i]];                 \
        }                                                                                                    \
    }
    MOVE(u8)
    MOVE(u16)
    MOVE(u32)
    MOVE(u64)
}

static void move_columns(const moving *job, int first, int end, const i64 *rows, int row_count, char *out) {
    for (; first < end; first += TILE)
        move_tile(job, first, (int)mv_min(first + TILE, end), rows, row_count, out);
}

static void move_bands(const void *shared, int64_t first, int64_t end, void *scratch) {
    (void)scratch;
    const moving *job = shared;
    const mv_remap_axis along = job->along;
    const int64_t bands = mv_ceil_div(job->near.out_size, TILE),
                  size = (int64_t)mivox_type_size(job->in->type);
    /* The columns that can be copied as they lie. */
    const int from = (int)mv_clamp(-along.start, 0, along.out_size);
    const int to = along.in_stride * along.step == 1
                       ? (int)mv_clamp(along.in_size - along.start, from, along.out_size)
                       : from;
    for (int64_t item = first; item < end; item++) {
        const int top = (int)(item % bands) * TILE, count = (int)mv_min(TILE, job->near.out_size - top);
        const i64 plane = mv_remap_offset(job->far, (int)(item / bands), job->rule);
        char *out = mv_voxel_at(job->out, top * job->near.out_stride + item / bands * job->far.out_stride);
        i64 rows[TILE];
        for (int i = 0; i < count; i++) {
            const i64 row = mv_remap_offset(job->near, top + i, job->rule);
            char *target = out + i * job->near.out_stride * size;
            rows[i] = (row | plane) < 0 ? -1 : row + plane;
            if (rows[i] < 0)
                move_columns(job, from, to, rows + i, 1, target);
            else if (from < to)
                memcpy(target + from * size, mv_voxel_at(job->in, rows[i] + along.start + from),
                       (size_t)((to - from) * size));
        }
        move_columns(job, 0, from, rows, count, out);
        move_columns(job, to, along.out_size, rows, count, out);
    }
}

static mv_remap_axis axis_of(const mv_volume *in, const mv_volume *out, const mv_remap *remap, int axis) {
    const int64_t in_sizes[] = {in->nx, in->ny, in->nz}, in_strides[] = {1, in->nx, in->nx * in->ny};
    const int64_t out_sizes[] = {out->nx, out->ny, out->nz}, out_strides[] = {1, out->nx, out->nx * out->ny};
    const int source = remap->axis[axis];
    return (mv_remap_axis){out_strides[axis],     in_strides[source],      (int)out_sizes[axis],
                           (int)in_sizes[source], (int)remap->start[axis], remap->step[axis]};
}

static bool stays_inside(mv_remap_axis axis) {
    const int last = axis.start + (axis.out_size - 1) * axis.step;
    return mv_min(axis.start, last) >= 0 && mv_max(axis.start, last) < axis.in_size;
}

mivox_status mv_remap_voxels(mv_scope *scope, const mv_volume *in, const mv_volume *out,
                             const mv_remap *remap) {
    const int near = remap->axis[2] == 0 ? 2 : 1;
    moving job = {in,
                  out,
                  axis_of(in, out, remap, 0),
                  axis_of(in, out, remap, near),
                  axis_of(in, out, remap, 3 - near),
                  remap->border.rule,
                  0};
    if (!scope->device && job.along.in_stride * job.along.step != 1 && stays_inside(job.along) &&
        stays_inside(job.near) && stays_inside(job.far))
        return MV_SIMD_PICK(mv_turn_voxels)(scope->context, in, out,
                                            (mv_remap_axis[]){job.along, job.near, job.far});
    const mv_arg outside = mv_voxel_arg(in->type, remap->border.value, &job.outside);
    if (!scope->device)
        return mv_for_ranges(scope->context, mv_ceil_div(job.near.out_size, TILE) * job.far.out_size,
                             mv_row_grain(TILE * out->nx), 0, move_bands, &job);
    mv_launch(mv_kernel_get(scope, &mv_kernels_remap, remap->axis[0] ? "remap_turned" : "remap", "WORD=u%d",
                            8 * (int)outside.size),
              mv_grid_3d(out->nx, mv_ceil_div(job.near.out_size, 8), job.far.out_size), MV_MEM(in->mem),
              MV_MEM(out->mem), MV_VALUE(job.along), MV_VALUE(job.near), MV_VALUE(job.far), MV_I32(job.rule),
              outside);
    return mv_scope_status(scope);
}

mv_volume mv_padded(const mv_task *task, const int64_t reach[3], int spare_rows, mv_border border) {
    mv_volume padded = {.type = task->out.type,
                        .nx = task->out.nx + 2 * reach[0],
                        .ny = task->out.ny + 2 * reach[1] + spare_rows,
                        .nz = task->out.nz + 2 * reach[2]};
    mv_volume_alloc(task->scope, &padded);
    const int mark = mv_scope_mark(task->scope);
    const mv_volume in = mv_converted(task->scope, &task->in, padded.type);
    const mv_remap remap = {{0, 1, 2}, {1, 1, 1}, {-reach[0], -reach[1], task->shift - reach[2]}, border};
    if (!mv_scope_status(task->scope))
        mv_scope_note(task->scope, mv_remap_voxels(task->scope, &in, &padded, &remap));
    mv_scope_rewind(task->scope, mark);
    return padded;
}

void mv_stage_pads(mv_stage *stage, const int64_t reach[3], int spare_rows) {
    const int64_t *size = stage->in.geometry.size;
    const double plane = (double)((size[0] + 2 * reach[0]) * (size[1] + 2 * reach[1] + spare_rows));
    const double growth =
        plane / (double)(size[0] * size[1]) * (double)(size[2] + 2 * reach[2]) / (double)size[2];
    memcpy(stage->halo, reach, sizeof stage->halo);
    stage->scratch =
        (double)mivox_type_size(stage->out.type) * (growth + (stage->in.type != stage->out.type));
    if (plane * (double)(2 * reach[2] + 1) > INT32_MAX)
        mv_stage_refuse_devices(stage, "its window spans more than 2^31 voxels of the image");
}
