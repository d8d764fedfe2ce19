/* Sums differences from the middle voxel, which are smaller than the values and so lose less. */
static void OF_REAL(bilateral)(const mv_block *shape, const void *settings) {
    const mv_bilateral self = *(const mv_bilateral *)settings;
    const mv_block block = *shape;
    const VREAL by_value = MV_SPLAT(VREAL, (REAL)self.by_value);
    MV_FOR_COLUMNS(block, x, z)
    for (int64_t y = 0; y < block.ny; y += MV_BLOCK_ROWS) {
        const REAL *in = (const REAL *)block.in + z * block.in_plane + y * block.in_row + x;
        VREAL sums[MV_BLOCK_ROWS] = {0}, totals[MV_BLOCK_ROWS] = {0};
        for (int64_t k = -self.radius[2]; k <= self.radius[2]; k++)
            for (int64_t j = -self.radius[1]; j <= self.radius[1]; j++) {
                const REAL of_row =
                    (REAL)((double)(k * k) * self.by_offset[2] + (double)(j * j) * self.by_offset[1]);
                for (int64_t i = -self.radius[0]; i <= self.radius[0]; i++) {
                    const VREAL of_offset = MV_SPLAT(VREAL, of_row + (REAL)(i * i) * (REAL)self.by_offset[0]);
                    const REAL *other = in + k * block.in_plane + j * block.in_row + i;
                    MV_UNROLL
                    for (int row = 0; row < MV_BLOCK_ROWS; row++) {
                        const VREAL difference =
                            VREAL_AT(other + row * block.in_row) - VREAL_AT(in + row * block.in_row);
                        const VREAL weight =
                            OF_REAL(mv_decay)(OF_REAL(mv_fma)(difference * by_value, difference, of_offset));
                        sums[row] = OF_REAL(mv_fma)(weight, difference, sums[row]);
                        totals[row] += weight;
                    }
                }
            }
        for (int row = 0; row < MV_BLOCK_ROWS; row++)
            VREAL_AT((REAL *)block.out + z * block.out_plane + (y + row) * block.out_row + x) =
                VREAL_AT(in + row * block.in_row) + sums[row] / totals[row];
    }
}

#undef REAL
