/* Convolves one block in the float type REAL. A window of rows slides down the kernel's columns, so
 * each vector that is loaded serves MV_BLOCK_ROWS outputs. */
#define VECTOR MV_JOIN(v, REAL)

MV_INLINE void MV_JOIN(add_column_, REAL)(VECTOR sums[MV_BLOCK_ROWS][ABREAST], const REAL *in, int64_t in_row,
                                          const double *weights, int64_t weight_row, int64_t taps) {
    VECTOR rows[MV_BLOCK_ROWS][ABREAST];
    MV_UNROLL
    for (int row = 1; row < MV_BLOCK_ROWS; row++, in += in_row)
        for (int64_t i = 0; i < ABREAST; i++)
            rows[row][i] = MV_AT(VECTOR, in + i * MV_LANES(REAL));
    _Pragma("GCC unroll 8") for (int64_t tap = 0; tap < taps; tap++, in += in_row) {
        MV_UNROLL
        for (int64_t i = 0; i < ABREAST; i++) {
            MV_UNROLL
            for (int row = 1; row < MV_BLOCK_ROWS; row++)
                rows[row - 1][i] = rows[row][i];
            rows[MV_BLOCK_ROWS - 1][i] = MV_AT(VECTOR, in + i * MV_LANES(REAL));
        }
        if (weights[tap * weight_row] == 0)
            continue;
        const VECTOR weight = MV_SPLAT(VECTOR, (REAL)weights[tap * weight_row]);
        MV_UNROLL
        for (int row = 0; row < MV_BLOCK_ROWS; row++)
            for (int i = 0; i < ABREAST; i++)
                sums[row][i] = MV_JOIN(mv_fma_, REAL)(weight, rows[row][i], sums[row][i]);
    }
}

MV_INLINE void MV_JOIN(convolve_rows_, REAL)(const mv_window *window, const mv_block *block, int64_t y,
                                             int64_t z, int64_t taps_y) {
    const int64_t taps_x = window->size[0], taps_z = window->size[2];
    for (int64_t x = 0; x < block->nx; x += (int64_t)ABREAST * MV_LANES(REAL)) {
        const REAL *in = (const REAL *)block->in + z * block->in_plane + y * block->in_row + x;
        VECTOR sums[MV_BLOCK_ROWS][ABREAST] = {0};
        for (int64_t k = 0; k < taps_z; k++)
            for (int64_t i = 0; i < taps_x; i++)
                MV_JOIN(add_column_, REAL)
        (sums, in + k * block->in_plane + i, block->in_row, window->weights + k * taps_y * taps_x + i, taps_x,
         taps_y);
        REAL *out = (REAL *)block->out + z * block->out_plane + y * block->out_row + x;
        MV_UNROLL
        for (int row = 0; row < MV_BLOCK_ROWS; row++)
            for (int64_t i = 0; i < ABREAST; i++)
                MV_AT(VECTOR, out + row * block->out_row + i * MV_LANES(REAL)) = sums[row][i];
    }
}

static void MV_JOIN(convolve_block_, REAL)(const mv_task *task, const mv_block *block) {
    const mv_window *window = task->stage->state;
    for (int64_t z = 0; z < block->nz; z++)
        for (int64_t y = 0; y < block->ny; y += MV_BLOCK_ROWS) {
            if (window->size[1] == 3) /* the commonest heights get loops without a counter */
                MV_JOIN(convolve_rows_, REAL)(window, block, y, z, 3);
            else if (window->size[1] == 5)
                MV_JOIN(convolve_rows_, REAL)(window, block, y, z, 5);
            else
                MV_JOIN(convolve_rows_, REAL)(window, block, y, z, window->size[1]);
        }
}

#undef VECTOR
#undef REAL
