/* What C and the kernels share: a voxel's coefficients, and the list of passes over them. */
#ifndef MV_FDOT_CELL_H
#define MV_FDOT_CELL_H

/* Fields are solved in blocks, and stored with a voxel's values side by side. One load of the
 * coefficients then serves them all. */
#define MV_BLOCK 32
#define MV_GROUP_CELLS 32 /* in a kernel's group of 256 threads */

/* The steady state obeys  sum of link[i] * (u - u[next[i]]) + loss * u = source. */
typedef struct __attribute__((aligned(16))) mv_cell {
    i32 next[6]; /* -x, +x, -y, +y, -z, +z; the cell itself where the link is closed */
    f32 link[6];
    f32 loss;    /* to absorption and through the wall */
    f32 inverse; /* of the diagonal */
    i32 parent;  /* on the next coarser level */
    f32 filled;  /* the share of the voxel that is tissue */
} mv_cell;

/* The same cell on the lattice, in as many bytes. */
typedef struct __attribute__((aligned(16))) mv_site {
    i32 next[6];
    f32 rate[6];
    f32 inverse, step;
    u8 open[8]; /* how much light each link holds, in 255ths of a whole one */
} mv_site;

#define MV_LINK_SHARE (1.0f / (6 * 255))

/* A worker keeps these rows of one number for each field, so that a solve seldom waits for the host. */
enum { MV_ROW_CHANGING, MV_ROW_SUM, MV_ROW_ENERGY, MV_ROW_FACTOR, MV_SCALAR_ROWS };

/* What the pass round_off needs to know of the medium. */
enum { MV_GRID_COLUMNS, MV_GRID_ROWS, MV_GRID_SIDES, MV_GRID_DECAY = MV_GRID_SIDES + 3, MV_GRID_FACTS };

/* Sources are this strong, so that squares of the dimmest residuals stay within f32. */
#define MV_POWER 0x1p40f
/* A change below 1e-24 of the source counts as none. */
#define MV_DARKNESS (MV_POWER * 1e-24f)

/* X(name, whether it gives a sum for each field); passes.inc defines them. */
/* clang-format off */
#define MV_PASSES(X) \
    X(deposit, 0) X(sample, 0) X(rescale, 0) X(excite, 0) X(divide, 0) X(relax, 0) X(coarsen, 0) X(refine, 0) \
    X(invert, 0) X(overlap, 1) X(steer, 0) X(turn, 0) X(multiply, 1) X(pace, 0) X(advance, 1) X(march, 0) \
    X(march_watched, 1) X(round_off, 0)
/* clang-format on */

#endif
