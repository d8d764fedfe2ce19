/* What the launchers of morphology tell their kernels. */
#ifndef MV_OPS_CHORD_H
#define MV_OPS_CHORD_H

/* A run of the element along x, from -half_width to half_width. */
typedef struct mv_chord {
    int dy, dz, half_width;
} mv_chord;

#define MV_TILED_REACH 16
#define MV_TILED_BOX_REACH 8 /* beyond it, a box is quicker in passes */
#define MV_ANY_SHAPE 0
#define MV_ROUND_BALL 1 /* of a whole radius */
#define MV_CUBE 2

/* The element by its corners: in each plane, the chord of each width that is farthest along y. */
typedef struct mv_small_element {
    int rz, width_count;
    int half_widths[MV_TILED_REACH + 1]; /* those that its chords have, narrowest first */
    int planes[MV_TILED_REACH + 1]; /* for each, bit dz is set if the planes dz and -dz have such chords */
    unsigned rows[MV_TILED_REACH + 1][MV_TILED_REACH / 4 + 1]; /* and byte dz is their corner's dy */
} mv_small_element;

/* One pass of the general path. It takes the least of the earlier pass at -count to count times
 * `stride` along `axis`, and of the input on the rows of some chords. */
typedef struct mv_erosion_pass {
    int axis, stride, count;
    int first_chord, chord_count;
    int rx, ry, rz; /* how near a face the constant joins in */
} mv_erosion_pass;

/* The levels are two bytes: the OR of all voxels, and the OR of the inverse of all but the zeros. They share
 * no bit if every voxel is either zero or one same value. */
#define MV_IS_MASK(levels) ((*(levels) & *(levels) >> 8) == 0)
#define MV_ROW_WORDS(nx) (((nx) + 127) / 128 * 4)

#endif
