#include <string.h>

#include "core/vector.h"
#include "ops/common/workers.h"
#include "ops/resample/resample.h"

MV_INLINE bool find_nearest(const mv_sampling *grid, const i64 position[3], int nearest[3]) {
    for (int axis = 0; axis < 3; axis++)
        nearest[axis] = mv_nearest_index(position[axis], grid->half_voxel, grid->in_size[axis]);
    return (nearest[0] | nearest[1] | nearest[2]) >= 0;
}

MV_INLINE void row_start(const mv_sampling *grid, int64_t row, i64 position[3]) {
    const int64_t y = row % grid->out_size[1], z = row / grid->out_size[1];
    for (int axis = 0; axis < 3; axis++)
        position[axis] = grid->start[axis] + y * grid->steps[1][axis] + z * grid->steps[2][axis];
}

/* Whether every row lies along an input row, at the same columns, and uses a fair share of it. */
MV_INLINE bool rows_align(const mv_sampling *grid) {
    return !(grid->steps[0][1] | grid->steps[0][2] | grid->steps[1][0] | grid->steps[2][0]) &&
           grid->in_size[0] / 16 < grid->out_size[0];
}

#define OFFSET i64
#define REAL f32
#define IN u8
#include "ops/resample/resample_rows.inc"
#define IN i16
#include "ops/resample/resample_rows.inc"
#define IN u16
#include "ops/resample/resample_rows.inc"
#define IN f32
#include "ops/resample/resample_rows.inc"
#undef REAL
#define REAL f64
#define IN f64
#include "ops/resample/resample_rows.inc"

MV_INLINE void nearest_row(const mv_resampling *job, int64_t row, const void *outside, size_t size) {
    const mv_sampling grid = job->grid;
    const char *in = job->in.voxels;
    char *out = mv_row(&job->out, row, 0);
    i64 position[3];
    row_start(&grid, row, position);
    for (int x = 0; x < grid.out_size[0]; x++, out += size) {
        int at[3];
        const bool inside = find_nearest(&grid, position, at);
        memcpy(out,
               inside ? in + (((i64)at[2] * grid.in_size[1] + at[1]) * grid.in_size[0] + at[0]) * size
                      : outside,
               size);
        for (int axis = 0; axis < 3; axis++)
            position[axis] += grid.steps[0][axis];
    }
}

/* Rows that align take the same columns, each from one row of the input. */
MV_INLINE void nearest_aligned_rows(const mv_resampling *job, int64_t first, int64_t end, int *columns,
                                    const void *outside, size_t size) {
    const mv_sampling grid = job->grid;
    for (int x = 0; x < grid.out_size[0]; x++)
        columns[x] = mv_nearest_index(grid.start[0] + x * grid.steps[0][0], grid.half_voxel, grid.in_size[0]);
    const char *before = NULL;
    for (int64_t row = first; row < end; row++) {
        i64 position[3];
        row_start(&grid, row, position);
        const int y = mv_nearest_index(position[1], grid.half_voxel, grid.in_size[1]),
                  z = mv_nearest_index(position[2], grid.half_voxel, grid.in_size[2]);
        const char *in = (y | z) < 0 ? NULL
                                     : (const char *)job->in.voxels +
                                           ((i64)z * grid.in_size[1] + y) * grid.in_size[0] * size;
        char *out = mv_row(&job->out, row, 0);
        if (in && in == before)
            memcpy(out, mv_row(&job->out, row - 1, 0), grid.out_size[0] * size);
        else
            for (int x = 0; x < grid.out_size[0]; x++)
                memcpy(out + x * size, in && columns[x] >= 0 ? in + columns[x] * size : outside, size);
        before = in;
    }
}

MV_INLINE void nearest_rows_of(const mv_resampling *job, int64_t first, int64_t end, void *scratch,
                               size_t size) {
    double outside;
    mv_voxel_store(job->out.type, &outside, 0, job->outside);
    if (rows_align(&job->grid))
        nearest_aligned_rows(job, first, end, scratch, &outside, size);
    else
        for (int64_t row = first; row < end; row++)
            nearest_row(job, row, &outside, size);
}

static void nearest_rows(const void *shared, int64_t first, int64_t end, void *scratch) {
    const mv_resampling *job = shared;
    const size_t size = mivox_type_size(job->out.type);
    size == 1   ? nearest_rows_of(job, first, end, scratch, 1)
    : size == 2 ? nearest_rows_of(job, first, end, scratch, 2)
    : size == 4 ? nearest_rows_of(job, first, end, scratch, 4)
                : nearest_rows_of(job, first, end, scratch, 8);
}

mivox_status MV_SIMD(mv_resample_on_cpu)(const mivox_context *context, const mv_resampling *job) {
    static const mv_range_fn by_type[] = {[MIVOX_U8] = rows_u8,
                                          [MIVOX_I16] = rows_i16,
                                          [MIVOX_U16] = rows_u16,
                                          [MIVOX_F32] = rows_f32,
                                          [MIVOX_F64] = rows_f64};
    const size_t scratch =
        (size_t)job->out.nx * 4 * (sizeof(f64) + sizeof(int)) + (size_t)job->in.nx * sizeof(f64);
    return mv_for_ranges(context, job->out.ny * job->out.nz, mv_row_grain(job->out.nx), scratch,
                         job->order ? by_type[job->in.type] : nearest_rows, job);
}
