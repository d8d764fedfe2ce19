/* One block's medians, for one key type and one window. With LISTING, their row in the table. */
#define NAMED(name) MV_JOIN(MV_JOIN(name##_, KEY), MV_JOIN(MV_JOIN(_, SIDE), MV_JOIN(_, PLANES)))
#ifdef LISTING
{sizeof(KEY), SIDE, PLANES, NAMED(medians)},
#else
#define FLAT (PLANES <= 1)
#define DEPTH (FLAT ? SIDE : PLANES)
#include "ops/median/walk.inc"

MV_INLINE void NAMED(load_row)(WORD *row, const KEY *keys) {
    MV_UNROLL
    for (int i = 0; i < SIDE; i++)
        row[i] = MV_AT(WORD, keys + i);
    NAMED(sort_row)(row);
}

#if PLANES == 0
static void NAMED(medians)(const mv_task *task, const mv_block *block) {
    (void)task;
    const mv_block own = *block;
    for (int64_t z = 0; z < own.nz; z++)
        for (int64_t y = 0; y < own.ny; y++)
            for (int64_t x = 0; x < own.nx; x += MV_LANES(KEY)) {
                WORD row[SIDE];
                NAMED(load_row)(row, (const KEY *)own.in + z * own.in_plane + y * own.in_row + x);
                MV_AT(WORD, (KEY *)own.out + z * own.out_plane + y * own.out_row + x) = row[SIDE / 2];
            }
}
#elif FLAT
static void NAMED(medians)(const mv_task *task, const mv_block *block) {
    (void)task;
    const int64_t in_row = block->in_row, out_row = block->out_row, ny = block->ny;
    for (int64_t z = 0; z < block->nz; z++)
        for (int64_t x = 0; x < block->nx; x += MV_LANES(KEY)) {
            const KEY *in = (const KEY *)block->in + z * block->in_plane + x;
            KEY *out = (KEY *)block->out + z * block->out_plane + x;
            NAMED(median_walk) column = {0};
            for (int64_t y = 1 - SIDE; y < ny; y += 2, in += 2 * in_row) {
                WORD first[SIDE], second[SIDE];
                NAMED(load_row)(first, in);
                NAMED(take_first)(&column, first);
                MV_AT(WORD, out + mv_max(y, 0) * out_row) = NAMED(first_median)(&column);
                NAMED(load_row)(second, in + in_row);
                MV_AT(WORD, out + mv_max(y + 1, 0) * out_row) = NAMED(take_second)(&column, first, second);
            }
        }
}
#else
/* Out of line, these stay small enough for the instruction cache. */
#if SIDE == 3
#define STEP MV_INLINE
#else
#define STEP static __attribute__((noinline))
#endif

STEP void NAMED(load_squares)(WORD squares[2][SLICE], const KEY *in, int64_t in_row) {
    WORD rows[SIDE + 1][SIDE], sorted[2][SLICE];
    MV_UNROLL
    for (int y = 0; y <= SIDE; y++)
        NAMED(load_row)(rows[y], in + y * in_row);
    NAMED(sort_squares)(sorted, rows);
    MV_UNROLL
    for (int i = 0; i < SLICE; i++) {
        squares[0][i] = sorted[0][i];
        squares[1][i] = sorted[1][i];
    }
}

/* The first outputs are made from too few planes, and then written over. */
STEP void NAMED(step)(NAMED(median_walk) *restrict column, const WORD *restrict first,
                      const WORD *restrict second, KEY *restrict out, int64_t z, int64_t out_plane) {
    NAMED(median_walk) walk = *column;
    NAMED(take_first)(&walk, first);
    const WORD one = NAMED(first_median)(&walk), two = NAMED(take_second)(&walk, first, second);
    MV_AT(WORD, out + mv_max(z, 0) * out_plane) = one;
    MV_AT(WORD, out + mv_max(z + 1, 0) * out_plane) = two;
    MV_UNROLL
    for (int i = 0; i < SLICE; i++) {
        MV_UNROLL
        for (int slice = 0; slice < DEPTH - 1; slice++)
            column->slices[slice][i] = walk.slices[slice][i];
        if (DEPTH > 3) {
            column->pairs[DEPTH / 2 - 1][i] = walk.pairs[DEPTH / 2 - 1][i];
            column->pairs[DEPTH / 2 - 1][SLICE + i] = walk.pairs[DEPTH / 2 - 1][SLICE + i];
        }
    }
}

static void NAMED(medians)(const mv_task *task, const mv_block *block) {
    (void)task;
    const mv_block own = *block;
    MV_ALIGNED NAMED(median_walk) upper = {0}, lower = {0};
    for (int64_t y = 0; y < own.ny; y += 2)
        for (int64_t x = 0; x < own.nx; x += MV_LANES(KEY)) {
            const KEY *in = (const KEY *)own.in + y * own.in_row + x;
            KEY *out = (KEY *)own.out + y * own.out_row + x;
            for (int64_t z = 1 - DEPTH; z < own.nz; z += 2, in += 2 * own.in_plane) {
                MV_ALIGNED WORD first[2][SLICE], second[2][SLICE];
                NAMED(load_squares)(first, in, own.in_row);
                NAMED(load_squares)(second, in + own.in_plane, own.in_row);
                NAMED(step)(&upper, first[0], second[0], out, z, own.out_plane);
                NAMED(step)(&lower, first[1], second[1], out + own.out_row, z, own.out_plane);
            }
        }
}
#undef STEP
#endif
#endif

#undef NAMED
#undef FLAT
#undef DEPTH
#undef SLICE
#undef PLANES
