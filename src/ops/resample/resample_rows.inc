/* The rows of a resampled volume, for one type IN. */
#define TYPED(name) MV_JOIN(name##_, IN)
#include "ops/resample/interpolate.inc"

MV_INLINE void TYPED(oblique_row)(const mv_resampling *job, i64 position[3], REAL *out, int order) {
    const mv_sampling grid = job->grid;
    for (int x = 0; x < grid.out_size[0]; x++) {
        int nearest[3];
        out[x] = find_nearest(&grid, position, nearest)
                     ? TYPED(interpolate)(job->in.voxels, grid.in_size, position, order)
                     : (REAL)job->outside;
        for (int axis = 0; axis < 3; axis++)
            position[axis] += grid.steps[0][axis];
    }
}

/* Where x runs along the input's x, whole rows are blended first. */
MV_INLINE void TYPED(blend_rows)(const mv_resampling *job, const i64 position[3], REAL *restrict line,
                                 int order) {
    int ys[4], zs[4];
    REAL y_weights[4], z_weights[4];
    TYPED(taps)(position[1], job->grid.in_size[1], order, ys, y_weights);
    TYPED(taps)(position[2], job->grid.in_size[2], order, zs, z_weights);
    const IN *restrict base = mv_row(&job->in, ys[0], zs[0]);
    const int nx = job->grid.in_size[0];
    for (int x = 0; x < nx; x++)
        line[x] = (REAL)base[x];
    for (int k = 0; k <= order; k++)
        for (int j = 0; j <= order; j++) {
            const IN *restrict row = mv_row(&job->in, ys[j], zs[k]);
            const REAL weight = y_weights[j] * z_weights[k];
            for (int x = 0; x < nx && row != base; x++)
                line[x] += ((REAL)row[x] - (REAL)base[x]) * weight;
        }
}

MV_INLINE void TYPED(rows_of_order)(const mv_resampling *job, int64_t first, int64_t end, void *scratch,
                                    int order) {
    const mv_sampling *grid = &job->grid;
    const int nx = grid->out_size[0];
    struct {
        REAL weights[4];
        int indices[4];
    } *columns = scratch;
    REAL *line = (REAL *)(columns + nx);
    int from = nx, to = 0; /* the columns within the input */
    for (int x = 0; x < nx && rows_align(grid); x++) {
        const i64 position = grid->start[0] + x * grid->steps[0][0];
        if (mv_nearest_index(position, grid->half_voxel, grid->in_size[0]) < 0)
            continue;
        TYPED(taps)(position, grid->in_size[0], order, columns[x].indices, columns[x].weights);
        from = x < from ? x : from;
        to = x + 1;
    }
    for (int64_t row = first; row < end; row++) {
        REAL *out = mv_row(&job->out, row, 0);
        i64 position[3];
        int nearest[3];
        row_start(grid, row, position);
        if (!rows_align(grid)) {
            TYPED(oblique_row)(job, position, out, order);
            continue;
        }
        position[0] = 0;
        const bool inside = find_nearest(grid, position, nearest);
        for (int x = 0; x < nx && (!inside || to - from < nx); x++)
            out[x] = (REAL)job->outside;
        if (!inside)
            continue;
        TYPED(blend_rows)(job, position, line, order);
        for (int x = from; x < to; x++) {
            REAL values[4];
            for (int i = 0; i <= order; i++)
                values[i] = line[columns[x].indices[i]];
            out[x] = TYPED(blend)(values, columns[x].weights, order);
        }
    }
}

static void TYPED(rows)(const void *shared, int64_t first, int64_t end, void *scratch) {
    const mv_resampling *job = shared;
    if (sizeof(IN) >= 4 && job->order == 3)
        TYPED(rows_of_order)(job, first, end, scratch, 3);
    else
        TYPED(rows_of_order)(job, first, end, scratch, 1);
}

#undef TYPED
#undef IN
