/* The 3x3x3 filters on a block of REAL. Each walks down a column that is one vector wide. */

/* One row, filtered along z and x: the slope along x, no slope, and the slope along z. */
MV_INLINE void OF_REAL(sobel_row)(const REAL *in, int64_t plane, VREAL row[3]) {
    VREAL smooth[3], slope[3];
    for (int i = 0; i < 3; i++) {
        const VREAL before = VREAL_AT(in + i - 1 - plane), after = VREAL_AT(in + i - 1 + plane);
        smooth[i] = SMOOTHED(before, VREAL_AT(in + i - 1), after);
        slope[i] = after - before;
    }
    row[0] = smooth[2] - smooth[0];
    row[1] = SMOOTHED(smooth[0], smooth[1], smooth[2]);
    row[2] = SMOOTHED(slope[0], slope[1], slope[2]);
}

static void OF_REAL(sobel)(const mv_block *shape, const void *settings) {
    const mv_stencil *self = settings;
    const mv_block block = *shape;
    const int64_t plane = self->flat ? 0 : block.in_plane;
    const REAL scale = self->flat ? 0.25F : 1;
    const int component = self->component;
    MV_FOR_COLUMNS(block, x, z) {
        const REAL *in = (const REAL *)block.in + z * block.in_plane + x;
        REAL *out = (REAL *)block.out + z * block.out_plane + x;
        VREAL above[3], own[3], below[3];
        OF_REAL(sobel_row)(in - block.in_row, plane, above);
        OF_REAL(sobel_row)(in, plane, own);
        for (int64_t y = 0; y < block.ny; y++) {
            OF_REAL(sobel_row)(in + (y + 1) * block.in_row, plane, below);
            const VREAL dx = SMOOTHED(above[0], own[0], below[0]), dy = below[1] - above[1],
                        dz = SMOOTHED(above[2], own[2], below[2]);
            const VREAL result = component == MV_SOBEL_MAGNITUDE
                                     ? OF_REAL(mv_sqrt)(dx * dx + dy * dy + dz * dz)
                                 : component == MV_SOBEL_X ? dx
                                 : component == MV_SOBEL_Y ? dy
                                                           : dz;
            /* NaN spreads from the voxels whose weight is 0 too. */
            VREAL_AT(out + y * block.out_row) =
                OF_REAL(mv_one_nan)(result * scale + 0 * (above[1] + own[1] + below[1]));
            for (int i = 0; i < 3; i++) {
                above[i] = own[i];
                own[i] = below[i];
            }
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
