/* What window.c tells cube.cl. */
#ifndef MV_OPS_ARRAYS_CUBE_H
#define MV_OPS_ARRAYS_CUBE_H

#define MV_CUBE_ROWS 4

typedef struct mv_cube {
    double weights[27], value;
    int size[3], before[3], border[3];
    unsigned counted; /* a bit for each weight that takes part */
    int in_type, out_type;
    int across, down, layers, depth; /* a volume's groups along x, y and z, and the planes of each */
} mv_cube;

#endif
