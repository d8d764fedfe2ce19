/* The 3x3x3 filters on a block of REAL. Each walks down a column that is one vector wide. */

MV_INLINE VREAL OF_REAL(smoothed)(VREAL before, VREAL own, VREAL after) {
    return OF_REAL(mv_fma)((VREAL){0} + 2, own, before + after);
}

/* Takes in the next row: its slopes along x and z, each smoothed along the other, and its rise from the row
 * in `last`. Differences come before sums, which on a high plateau would round them away. */
MV_INLINE void OF_REAL(sobel_row)(const REAL *in, int64_t plane, VREAL last[3][3], VREAL row[3]) {
    VREAL rises[3];
#pragma GCC unroll 3
    for (int k = 0; k < 3; k++) {
        const REAL *at = in + (k - 1) * plane;
        const VREAL left = VREAL_AT(at - 1), own = VREAL_AT(at), right = VREAL_AT(at + 1);
        rises[k] = OF_REAL(smoothed)(left - last[k][0], own - last[k][1], right - last[k][2]);
        last[k][0] = left;
        last[k][1] = own;
        last[k][2] = right;
    }
    row[0] = OF_REAL(smoothed)(last[0][2] - last[0][0], last[1][2] - last[1][0], last[2][2] - last[2][0]);
    row[1] = OF_REAL(smoothed)(rises[0], rises[1], rises[2]);
    row[2] = OF_REAL(smoothed)(last[2][0] - last[0][0], last[2][1] - last[0][1], last[2][2] - last[0][2]);
}

/* Writes a column's slopes along one axis, or the squares of their size. */
MV_INLINE void OF_REAL(sobel_column)(const mv_block *block, const REAL *in, int64_t plane, int component,
                                     VREAL *results) {
    VREAL last[3][3] = {0}, above[3], own[3], below[3];
    OF_REAL(sobel_row)(in - block->in_row, plane, last, above);
    OF_REAL(sobel_row)(in, plane, last, own);
    for (int64_t y = 0; y < block->ny; y++) {
        OF_REAL(sobel_row)(in + (y + 1) * block->in_row, plane, last, below);
        const VREAL dx = OF_REAL(smoothed)(above[0], own[0], below[0]), dy = own[1] + below[1],
                    dz = OF_REAL(smoothed)(above[2], own[2], below[2]);
        const VREAL result = component == MV_SOBEL_MAGNITUDE ? (VREAL)(dx * dx + dy * dy + dz * dz)
                             : component == MV_SOBEL_X       ? dx
                             : component == MV_SOBEL_Y       ? dy
                                                             : dz;
        /* NaN spreads from the voxels whose weight is 0 too, and dy has met them all. */
        results[y] = result + 0 * dy;
        for (int i = 0; i < 3; i++) {
            above[i] = own[i];
            own[i] = below[i];
        }
    }
}

/* The roots get a loop of their own, since behind the sums they keep the processor from overlapping rows. */
static void OF_REAL(sobel)(const mv_block *shape, const void *settings) {
    const mv_stencil *self = settings;
    const mv_block block = *shape;
    const int64_t plane = self->flat ? 0 : block.in_plane;
    const REAL scale = self->flat ? 0.25F : 1;
    const int component = self->component;
    MV_FOR_COLUMNS(block, x, z) {
        const REAL *in = (const REAL *)block.in + z * block.in_plane + x;
        REAL *out = (REAL *)block.out + z * block.out_plane + x;
        VREAL results[MV_MOST_ROWS_BY_PLANES];
        if (component == MV_SOBEL_MAGNITUDE)
            OF_REAL(sobel_column)(&block, in, plane, MV_SOBEL_MAGNITUDE, results);
        else
            OF_REAL(sobel_column)(&block, in, plane, component, results);
        for (int64_t y = 0; y < block.ny; y++) {
            const VREAL result = component == MV_SOBEL_MAGNITUDE ? OF_REAL(mv_sqrt)(results[y]) : results[y];
            VREAL_AT(out + y * block.out_row) = OF_REAL(mv_one_nan)(result * scale);
        }
    }
}

static void OF_REAL(laplacian)(const mv_block *shape, const void *settings) {
    const mv_block block = *shape;
    const int64_t strides[] = {1, block.in_row, ((const mv_stencil *)settings)->flat ? 0 : block.in_plane};
    MV_FOR_COLUMNS(block, x, z) {
        const REAL *in = (const REAL *)block.in + z * block.in_plane + x;
        REAL *out = (REAL *)block.out + z * block.out_plane + x;
        for (int64_t y = 0; y < block.ny; y++) {
            const REAL *at = in + y * block.in_row;
            VREAL own = VREAL_AT(at), sum = {0};
            for (int axis = 0; axis < 3; axis++)
                sum += (VREAL_AT(at - strides[axis]) - own) + (VREAL_AT(at + strides[axis]) - own);
            VREAL_AT(out + y * block.out_row) = OF_REAL(mv_one_nan)(sum);
        }
    }
}

static void OF_REAL(diffuse)(const mv_block *shape, const void *settings) {
    const mv_stencil self = *(const mv_stencil *)settings;
    const mv_block block = *shape;
    const int64_t plane = self.flat ? 0 : block.in_plane;
#define INFLOW(stride, axis)                                                                                 \
    FLUX(VREAL_AT(at + (stride)) - own, (REAL)self.rate[axis], (REAL)self.sharpness[axis])
    MV_FOR_COLUMNS(block, x, z) {
        const REAL *in = (const REAL *)block.in + z * block.in_plane + x;
        REAL *out = (REAL *)block.out + z * block.out_plane + x;
        const REAL *at = in;
        VREAL own = VREAL_AT(at), from_above = INFLOW(-block.in_row, 1);
        for (int64_t y = 0; y < block.ny; y++, at += block.in_row) {
            own = VREAL_AT(at);
            const VREAL from_below = INFLOW(block.in_row, 1);
            VREAL_AT(out + y * block.out_row) =
                OF_REAL(mv_one_nan)(own + (INFLOW(-1, 0) + INFLOW(1, 0) + (from_above + from_below) +
                                           (INFLOW(-plane, 2) + INFLOW(plane, 2))));
            from_above = -from_below;
        }
    }
}

#undef REAL
