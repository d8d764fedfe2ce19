/* What C and the kernels share: a voxel's coefficients, and the list of passes over them. */
#ifndef MV_FDOT_CELL_H
#define MV_FDOT_CELL_H

/* Fields are solved in blocks, and stored with a voxel's values side by side. One load of the
 * coefficients then serves a whole warp, or a few vectors. */
#define MV_BLOCK 32

/* The steady state obeys  sum of link[i] * (u - u[next[i]]) + loss * u = source. */
typedef struct __attribute__((aligned(16))) mv_cell {
    i32 next[6]; /* -x, +x, -y, +y, -z, +z; the cell itself where the link is closed */
    f32 link[6];
    f32 loss;    /* to absorption and through the wall */
    f32 inverse; /* of the diagonal */
    i32 parent;  /* on the next coarser level */
    f32 filled;  /* the share of the voxel that is tissue */
} mv_cell;

/* Sources are this strong, so that squares of the dimmest residuals stay within f32. */
#define MV_POWER 0x1p40f
/* A change below 1e-24 of the source counts as none. */
#define MV_DARKNESS (MV_POWER * 1e-24f)

/* X(name, whether it gives a sum for each field); passes.inc defines them. */
#define MV_PASSES(X)                                                                                         \
    X(deposit, 0)                                                                                            \
    X(sample, 0)                                                                                             \
    X(rescale, 0)                                                                                            \
    X(excite, 0)                                                                                             \
    X(divide, 0)                                                                                             \
    X(relax, 0)                                                                                              \
    X(coarsen, 0) X(refine, 0) X(invert, 0) X(turn, 0) X(march, 0) X(multiply, 1) X(overlap, 1)              \
        X(advance, 1) X(march_watched, 1)

#endif
