/* Two voxels give each other the same weight, so each pair of rows is weighed once and then serves both.
 * Every row meets its neighbours in the same order wherever the block lies, so the bits do not depend on
 * that.
 *
 * It sums differences from the middle voxel, which are smaller than the values and so lose less. */
#define LANES ((int64_t)MV_LANES(REAL))

typedef struct OF_REAL(row) {
    const REAL *in;
    REAL *sums, *totals; /* NULL outside the block */
} OF_REAL(row);

MV_INLINE OF_REAL(row)
    OF_REAL(row_at)(const mv_block *block, const mv_bilateral *self, int64_t y, int64_t z) {
    const int64_t *radius = self->radius;
    OF_REAL(row)
    row = {(const REAL *)block->in + (z + radius[2]) * block->in_plane + (y + radius[1]) * block->in_row +
               radius[0],
           NULL, NULL};
    if (holds_row(block, y, z)) {
        row.sums = (REAL *)block->out + z * block->out_plane + y * block->out_row;
        row.totals = (REAL *)block->scratch + weight_count(self, block->nx) + (z * block->ny + y) * block->nx;
    }
    return row;
}

/* Adds `count` neighbours of each voxel of a row. From one to the next, `other` and `weights` move by a step.
 */
MV_INLINE void OF_REAL(add_neighbours)(OF_REAL(row) row, int64_t nx, const REAL *other, int64_t other_step,
                                       const REAL *weights, int64_t weight_step, int64_t count) {
    for (int64_t x = 0; x < nx; x += ABREAST * LANES) {
        VREAL own[ABREAST], sums[ABREAST] = {0}, totals[ABREAST] = {0}; /* short sums round less */
        MV_UNROLL
        for (int64_t i = 0; i < ABREAST; i++)
            own[i] = VREAL_AT(row.in + x + i * LANES);
        for (int64_t n = 0; n < count; n++)
            MV_UNROLL
        for (int64_t i = 0; i < ABREAST; i++) {
            VREAL weight = VREAL_AT(weights + n * weight_step + x + i * LANES);
            MV_IN_REGISTER(weight);
            sums[i] =
                OF_REAL(mv_fma)(weight, VREAL_AT(other + n * other_step + x + i * LANES) - own[i], sums[i]);
            totals[i] += weight;
        }
        MV_UNROLL
        for (int64_t i = 0; i < ABREAST; i++) {
            VREAL_AT(row.sums + x + i * LANES) += sums[i];
            VREAL_AT(row.totals + x + i * LANES) += totals[i];
        }
    }
}

/* Pairs each voxel of one row with those of a later row, or with the later ones of its own. */
static void OF_REAL(join_rows)(const mv_bilateral *self, const mv_block *block, OF_REAL(row) one,
                               OF_REAL(row) other, REAL of_rows) {
    const int64_t radius = self->radius[0], first = one.in == other.in ? 1 : -radius, nx = block->nx;
    const int64_t stride = weight_row(self, nx), count = radius + 1 - first;
    const REAL by_value = (REAL)self->by_value;
    REAL *const weights = (REAL *)block->scratch + mv_round_up(radius, LANES);
    for (int64_t dx = first; dx <= radius; dx++) {
        const REAL of_offset = of_rows + (REAL)(dx * dx) * (REAL)self->by_offset[0];
        const int64_t low = one.sums ? 0 : -dx, high = other.sums ? -dx : 0, end = nx + mv_max(low, high);
        REAL *row = weights + (dx - first) * stride;
        for (int64_t x = mv_min(low, high) & -LANES; x < end; x += LANES) {
            const VREAL difference = VREAL_AT(other.in + x + dx) - VREAL_AT(one.in + x);
            VREAL_AT(row + x) = OF_REAL(weight)(
                OF_REAL(mv_fma)(difference * by_value, difference, MV_SPLAT(VREAL, of_offset)));
        }
    }
    if (one.sums)
        OF_REAL(add_neighbours)(one, nx, other.in + first, 1, weights, stride, count);
    if (other.sums)
        OF_REAL(add_neighbours)(other, nx, one.in - first, -1, weights - first, stride - 1, count);
}

static void OF_REAL(join_later_rows)(const mv_bilateral *self, const mv_block *block, int64_t y, int64_t z) {
    const int64_t *radius = self->radius;
    const OF_REAL(row) own = OF_REAL(row_at)(block, self, y, z);
    for (int64_t dz = 0; dz <= radius[2]; dz++)
        for (int64_t dy = dz ? -radius[1] : 0; dy <= radius[1]; dy++) {
            if (!own.sums && !holds_row(block, y + dy, z + dz))
                continue;
            const double of_rows =
                (double)(dz * dz) * self->by_offset[2] + (double)(dy * dy) * self->by_offset[1];
            mv_block_progress(block, block->nx * (int64_t)sizeof(REAL) / (radius[1] + 1));
            OF_REAL(join_rows)
            (self, block, own, OF_REAL(row_at)(block, self, y + dy, z + dz), (REAL)of_rows);
        }
    for (int64_t x = 0; x < block->nx && own.sums; x += LANES)
        VREAL_AT(own.sums + x) =
            OF_REAL(mv_one_nan)(VREAL_AT(own.in + x) + VREAL_AT(own.sums + x) / VREAL_AT(own.totals + x));
}

static void OF_REAL(bilateral)(const mv_task *task, const mv_block *block) {
    const mv_bilateral *self = task->stage->state;
    for (int64_t z = 0; z < block->nz; z++)
        for (int64_t y = 0; y < block->filled_ny; y++) {
            const OF_REAL(row) row = OF_REAL(row_at)(block, self, y, z);
            for (int64_t x = 0; x < block->nx; x += LANES) {
                VREAL_AT(row.sums + x) = VREAL_AT(row.in + x) * 0;
                VREAL_AT(row.totals + x) = MV_SPLAT(VREAL, (REAL)1);
            }
        }
    for (int64_t z = -self->radius[2]; z < block->nz; z++)
        for (int64_t y = -self->radius[1];
             y < block->filled_ny + self->radius[1] && !mv_block_cancelled(block); y++)
            OF_REAL(join_later_rows)(self, block, y, z);
}

#undef LANES
#undef REAL
