/* Makes a column of one vector by MV_BLOCK_ROWS rows by some planes, whose patches overlap. */
MV_INLINE void OF_REAL(add_offset)(const mv_block *block, const mv_nlm *self, const REAL *in, int64_t offset,
                                   const int patch[3], int planes, VREAL (*sums)[MV_BLOCK_ROWS],
                                   VREAL (*totals)[MV_BLOCK_ROWS]) {
    MV_ALIGNED VREAL of_planes[PLANES + 2 * MV_LARGEST_PATCH][MV_BLOCK_ROWS];
    for (int k = 0; k < planes + 2 * patch[2]; k++) {
        MV_ALIGNED VREAL of_rows[MV_BLOCK_ROWS + 2 * MV_LARGEST_PATCH];
        for (int j = 0; j < MV_BLOCK_ROWS + 2 * patch[1]; j++) {
            const REAL *row = in + (k - patch[2]) * block->in_plane + (j - patch[1]) * block->in_row;
            VREAL sum = {0};
            for (int i = -patch[0]; i <= patch[0]; i++) {
                const VREAL difference = VREAL_AT(row + i + offset) - VREAL_AT(row + i);
                sum = OF_REAL(mv_fma)(difference, difference, sum);
            }
            of_rows[j] = sum;
        }
        for (int row = 0; row < MV_BLOCK_ROWS; row++) {
            VREAL sum = of_rows[row];
            for (int j = 1; j <= 2 * patch[1]; j++)
                sum += of_rows[row + j];
            of_planes[k][row] = sum;
        }
    }
    const VREAL factor = MV_SPLAT(VREAL, (REAL)self->factor),
                allowance = MV_SPLAT(VREAL, (REAL)self->allowance);
    for (int z = 0; z < planes; z++)
        for (int row = 0; row < MV_BLOCK_ROWS; row++) {
            const REAL *own = in + z * block->in_plane + row * block->in_row;
            VREAL distance = of_planes[z][row];
            for (int k = 1; k <= 2 * patch[2]; k++)
                distance += of_planes[z + k][row];
            const VREAL weight = OF_REAL(mv_decay)(OF_REAL(mv_fma)(distance, factor, allowance));
            sums[z][row] = OF_REAL(mv_fma)(weight, VREAL_AT(own + offset) - VREAL_AT(own), sums[z][row]);
            totals[z][row] += weight;
        }
}

static void OF_REAL(nlm_column)(const mv_block *shape, const mv_nlm *settings, const REAL *in, REAL *out,
                                int planes) {
    const mv_block block = *shape;
    const mv_nlm self = *settings;
    const int patch[] = {(int)self.patch[0], (int)self.patch[1], (int)self.patch[2]};
    const bool asks = self.search[0] + self.search[1] + self.search[2] > 9; /* else a block ends soon */
    MV_ALIGNED VREAL sums[PLANES][MV_BLOCK_ROWS] = {0}, totals[PLANES][MV_BLOCK_ROWS] = {0};
    for (int64_t k = -self.search[2]; k <= self.search[2]; k++)
        for (int64_t j = -self.search[1]; j <= self.search[1] && !(asks && mv_block_cancelled(shape)); j++)
            for (int64_t i = -self.search[0]; i <= self.search[0]; i++) {
                const int64_t offset = k * block.in_plane + j * block.in_row + i;
                /* The usual patch gets loops of its own, which unroll. */
                if (sizeof(REAL) == 4 && patch[0] == 1 && patch[1] == 1)
                    OF_REAL(add_offset)
                (&block, &self, in, offset, (int[]){1, 1, patch[2]}, planes, sums, totals);
                else OF_REAL(add_offset)(&block, &self, in, offset, patch, planes, sums, totals);
            }
    for (int z = 0; z < planes; z++)
        for (int row = 0; row < MV_BLOCK_ROWS; row++)
            VREAL_AT(out + z * block.out_plane + row * block.out_row) = OF_REAL(mv_one_nan)(
                VREAL_AT(in + z * block.in_plane + row * block.in_row) + sums[z][row] / totals[z][row]);
}

static void OF_REAL(nlm)(const mv_block *block, const void *settings) {
    for (int64_t z = 0; z < block->nz; z += PLANES)
        for (int64_t y = 0; y < block->ny; y += MV_BLOCK_ROWS)
            for (int64_t x = 0; x < block->nx; x += MV_LANES(REAL))
                OF_REAL(nlm_column)
    (block, settings, (const REAL *)block->in + z * block->in_plane + y * block->in_row + x,
     (REAL *)block->out + z * block->out_plane + y * block->out_row + x, (int)mv_min(PLANES, block->nz - z));
}

#undef REAL
