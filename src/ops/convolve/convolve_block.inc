/* Convolves one block in the float type REAL. */

typedef struct OF_REAL(run) {
    int64_t offset;
    REAL weights[LONGEST_RUN];
} OF_REAL(run);

/* The kernel as runs of weights along y, shortest first. Zeros are left out, so that they hide NaN. */
typedef struct OF_REAL(run_list) {
    const OF_REAL(run) * ends[LONGEST_RUN]; /* of those of each length */
    OF_REAL(run) runs[];
} OF_REAL(run_list);

static void OF_REAL(list_runs)(OF_REAL(run_list) * list, const mv_weights *window, const mv_block *block) {
    OF_REAL(run) *next = list->runs;
    for (int length = 1; length <= LONGEST_RUN; length++) {
        for (kernel_run run = {0}; next_run(window, &run);) {
            if (run.length != length)
                continue;
            next->offset = run.z * block->in_plane + run.y * block->in_row + run.x;
            for (int i = 0; i < length; i++)
                next->weights[i] = (REAL)weight_at(window, run.x, run.y + i, run.z);
            next++;
        }
        list->ends[length - 1] = next;
    }
}

/* Each vector that is loaded serves up to MV_BLOCK_ROWS outputs. */
MV_INLINE void OF_REAL(add_run)(VREAL sums[MV_BLOCK_ROWS][ABREAST], const REAL *in, int64_t in_row,
                                const REAL *weights, int length) {
    MV_UNROLL
    for (int row = 0; row < MV_BLOCK_ROWS + length - 1; row++, in += in_row) {
        MV_UNROLL
        for (int64_t i = 0; i < ABREAST; i++) {
            VREAL voxels = VREAL_AT(in + i * MV_LANES(REAL));
            MV_IN_REGISTER(voxels);
            MV_UNROLL
            for (int out = 0; out < MV_BLOCK_ROWS; out++)
                if (out <= row && row - out < length)
                    sums[out][i] = OF_REAL(mv_fma)(MV_SPLAT(VREAL, weights[row - out]), voxels, sums[out][i]);
        }
    }
}

static void OF_REAL(convolve_block)(const mv_task *task, const mv_block *shape) {
    const mv_block block = *shape;
    OF_REAL(run_list) *list = block.scratch;
    if (!list->ends[0])
        OF_REAL(list_runs)(list, task->stage->state, shape);
    for (int64_t z = 0; z < block.nz; z++)
        for (int64_t y = 0; y < block.ny; y += MV_BLOCK_ROWS)
            for (int64_t x = 0; x < block.nx; x += (int64_t)ABREAST * MV_LANES(REAL)) {
                const REAL *in = (const REAL *)block.in + z * block.in_plane + y * block.in_row + x;
                const OF_REAL(run) *run = list->runs;
                VREAL sums[MV_BLOCK_ROWS][ABREAST] = {0};
                MV_UNROLL
                for (int length = 1; length <= LONGEST_RUN; length++)
                    for (; run < list->ends[length - 1]; run++)
                        OF_REAL(add_run)(sums, in + run->offset, block.in_row, run->weights, length);
                mv_block_progress(&block, sizeof sums);
                REAL *out = (REAL *)block.out + z * block.out_plane + y * block.out_row + x;
                MV_UNROLL
                for (int row = 0; row < MV_BLOCK_ROWS; row++)
                    for (int64_t i = 0; i < ABREAST; i++)
                        VREAL_AT(out + row * block.out_row + i * MV_LANES(REAL)) =
                            OF_REAL(mv_one_nan)(sums[row][i]);
            }
}

#undef REAL
