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

/* A workspace keeps these rows of one number for each field, so that a solve seldom waits for the host. */
enum { MV_ROW_CHANGING, MV_ROW_DOT, MV_ROW_RHO, MV_ROW_FACTOR, MV_SCALAR_ROWS };

/* What the pass correct_anisotropy needs to know of the medium. */
enum { MV_GRID_COLUMNS, MV_GRID_ROWS, MV_GRID_SIDES, MV_GRID_DECAY = MV_GRID_SIDES + 3, MV_GRID_FACTS };

/* Sources are this strong, so that squares of the dimmest residuals stay within f32. */
#define MV_POWER 0x1p40f
/* A change below 1e-24 of the source counts as none. */
#define MV_DARKNESS (MV_POWER * 1e-24f)

/* The numbers that some passes take. */
typedef struct mv_pass_numbers {
    i32 first_row; /* of the samples */
    i32 order;     /* of the coarsest matrix */
    i32 is_odd;    /* whether the lattice's step is */
    f32 factor;
    f32 tolerance; /* the relative change that counts */
} mv_pass_numbers;

/* X(name, whether it gives a sum for each field); passes.inc defines them. */
/* clang-format off */
#define MV_PASSES(X) \
    X(deposit, 0) X(sample, 0) X(rescale, 0) X(excite, 0) \
    X(relax_from_zero, 0) X(relax, 0) X(restrict_residual, 0) X(prolong, 0) X(solve_coarsest, 0) \
    X(dot_product, 1) X(find_beta, 0) X(update_direction, 0) X(apply_operator, 1) X(find_alpha, 0) X(update_solution, 1) \
    X(lattice_step, 0) X(watched_lattice_step, 1) X(correct_anisotropy, 0)
/* clang-format on */

#endif
