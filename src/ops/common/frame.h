/* What every window kernel is told about its slab. */
#ifndef MV_OPS_FRAME_H
#define MV_OPS_FRAME_H

typedef struct mv_frame {
    int nx, ny, nz;    /* of the input */
    int out_nz, shift; /* output plane z lines up with input plane z + shift */
    int depth;         /* the output planes that one group walks through */
    int border;
    int voxel_bytes; /* a multiplication by a constant would be turned into several shifts and adds */
} mv_frame;

#endif
