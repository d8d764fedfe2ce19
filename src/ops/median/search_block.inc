/* The median of any window, by bisection on its value: count the keys below a guess, and halve the
 * range. KEY is the key type, and COUNT the unsigned type of its size. */
#define KEYS MV_JOIN(v, KEY)
#define COUNTS MV_JOIN(v, COUNT)
#define NAMED(name) MV_JOIN(name##_, KEY)

/* The least key around MV_BLOCK_ROWS outputs, and in `range` how far the greatest is above it. */
static KEYS NAMED(find_range)(const KEY *in, const mv_block *block, const int64_t size[3], u64 *range) {
    KEYS least = MV_AT(KEYS, in), most = least;
    for (int64_t k = 0; k < size[2]; k++)
        for (int64_t j = 0; j < size[1] + MV_BLOCK_ROWS - 1; j++)
            for (int64_t i = 0; i < size[0]; i++) {
                const KEYS keys = MV_AT(KEYS, in + k * block->in_plane + j * block->in_row + i);
                least = MV_JOIN(mv_min_, KEY)(least, keys);
                most = MV_JOIN(mv_max_, KEY)(most, keys);
            }
    const COUNTS spans = (COUNTS)most - (COUNTS)least;
    *range = 0;
    for (int lane = 0; lane < MV_LANES(KEY); lane++)
        *range |= spans[lane];
    return least;
}

MV_INLINE void NAMED(count_below)(COUNTS below[MV_BLOCK_ROWS], const KEYS guesses[MV_BLOCK_ROWS],
                                  const KEY *in, const mv_block *block, const int64_t size[3]) {
    for (int64_t k = 0; k < size[2]; k++)
        for (int64_t i = 0; i < size[0]; i++) {
            const KEY *column = in + k * block->in_plane + i;
            KEYS rows[MV_BLOCK_ROWS];
            MV_UNROLL
            for (int row = 1; row < MV_BLOCK_ROWS; row++, column += block->in_row)
                rows[row] = MV_AT(KEYS, column);
            for (int64_t j = 0; j < size[1]; j++, column += block->in_row) {
                MV_UNROLL
                for (int row = 0; row < MV_BLOCK_ROWS; row++) {
                    rows[row] =
                        row + 1 < MV_BLOCK_ROWS ? rows[(row + 1) % MV_BLOCK_ROWS] : MV_AT(KEYS, column);
                    below[row] = COUNT_IF_LESS(below[row], rows[row], guesses[row]);
                }
            }
        }
}

static void NAMED(search)(const mv_task *task, const mv_block *block) {
    const int64_t *radius = ((const mv_median *)task->stage->state)->radius;
    const int64_t size[3] = {2 * radius[0] + 1, 2 * radius[1] + 1, 2 * radius[2] + 1};
    const COUNT rank = (COUNT)(size[0] * size[1] * size[2] / 2);
    for (int64_t z = 0; z < block->nz; z++)
        for (int64_t y = 0; y < block->ny; y += MV_BLOCK_ROWS)
            for (int64_t x = 0; x < block->nx; x += MV_LANES(KEY)) {
                const KEY *in = (const KEY *)block->in + z * block->in_plane + y * block->in_row + x;
                u64 range;
                KEYS medians[MV_BLOCK_ROWS], guesses[MV_BLOCK_ROWS];
                medians[0] = NAMED(find_range)(in, block, size, &range);
                for (int row = 1; row < MV_BLOCK_ROWS; row++)
                    medians[row] = medians[0];
                for (u64 step = range ? (u64)1 << (63 - __builtin_clzll(range)) : 0; step; step /= 2) {
                    COUNTS below[MV_BLOCK_ROWS] = {0};
                    for (int row = 0; row < MV_BLOCK_ROWS; row++)
                        guesses[row] = (KEYS)((COUNTS)medians[row] + (COUNT)step);
                    NAMED(count_below)(below, guesses, in, block, size);
                    for (int row = 0; row < MV_BLOCK_ROWS;
                         row++) { /* a guess that wrapped round is lower, and loses */
                        const KEYS passes = (KEYS)(below[row] <= rank);
                        medians[row] = MV_JOIN(mv_max_, KEY)(medians[row], (guesses[row] & passes) |
                                                                               (medians[row] & ~passes));
                    }
                }
                for (int row = 0; row < MV_BLOCK_ROWS; row++)
                    MV_AT(KEYS, (KEY *)block->out + z * block->out_plane + (y + row) * block->out_row + x) =
                        medians[row];
            }
}

#undef KEYS
#undef COUNTS
#undef NAMED
#undef KEY
#undef COUNT
#undef COUNT_IF_LESS
