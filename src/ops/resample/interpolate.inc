/* Interpolation of IN voxels in the float type REAL, for C and for kernels. TYPED(name) names the functions,
 * and OFFSET is an integer type that holds a voxel's index. */
#include "ops/resample/position.h"

/* Voxels may also come from something other than an array. */
#ifndef READ_VOXEL
#define READS_ROWS
#define VOXEL_SOURCE GLOBAL const IN *
#define READ_VOXEL(voxels, offset) (voxels)[offset]
#endif

DEVICE void TYPED(cubic_weights)(i64 position, REAL *weights) {
    const REAL t = (REAL)(u32)position * (REAL)0x1p-32F, u = 1 - t, sixth = (REAL)1 / 6;
    weights[0] = u * u * u * sixth;
    weights[1] = (4 + t * t * (3 * t - 6)) * sixth;
    weights[2] = (4 + u * u * (3 * u - 6)) * sixth;
    weights[3] = t * t * t * sixth;
}

/* The `order` + 1 voxels that a position within the image depends on along one axis, and their weights. */
DEVICE void TYPED(taps)(i64 position, int size, int order, int *indices, REAL *weights) {
    const int below = (int)(position >> 32);
    const REAL t = (REAL)(u32)position * (REAL)0x1p-32F, u = 1 - t;
    if (order == 1) {
        const int above = below + ((u32)position != 0);
        indices[0] = below > 0 ? below : 0;
        indices[1] = above < size ? above : size - 1;
        weights[0] = u;
        weights[1] = t;
        return;
    }
    for (int i = 0; i < 4; i++)
        indices[i] = mv_border_index(below - 1 + i, size, MV_BORDER_MIRROR);
    TYPED(cubic_weights)(position, weights);
}

/* Weighting the differences from one value keeps a constant exactly. */
DEVICE REAL TYPED(blend)(const REAL *values, const REAL *weights, int order) {
    REAL sum = (values[1] - values[0]) * weights[1];
    for (int i = 2; i <= order; i++)
        sum += (values[i] - values[0]) * weights[i];
    return values[0] + sum;
}

/* Interpolates within plane z, given the taps along x and y. */
DEVICE REAL TYPED(within_plane)(VOXEL_SOURCE voxels, const int *size, int z, int indices[][4],
                                REAL weights[][4], int order) {
    REAL along_x[4], along_y[4];
    for (int j = 0; j <= order; j++) {
        const OFFSET row = ((OFFSET)z * size[1] + indices[1][j]) * size[0];
        for (int i = 0; i <= order; i++)
            along_x[i] = (REAL)READ_VOXEL(voxels, row + indices[0][i]);
        along_y[j] = TYPED(blend)(along_x, weights[0], order);
    }
    return TYPED(blend)(along_y, weights[1], order);
}

#ifdef READS_ROWS
#ifdef MV_KERNEL_CODE
/* Orders an axis's four taps by their indices' remainders. Threads whose places are a row or two apart then
 * read the same rows at the same time, and a turned grid takes far fewer cache lines for each load. */
DEVICE void TYPED(align_taps)(int first, u32 stride, u32 *offsets, REAL *weights) {
    REAL turned[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        offsets[i] = (u32)((i - first) & 3) * stride;
        turned[i] = first & 1 ? weights[(i + 3) % 4] : weights[i];
    }
    UNROLL
    for (int i = 0; i < 4; i++)
        weights[i] = first & 2 ? turned[i ^ 2] : turned[i];
}
#endif

/* The same as below, a row of four at a time, where no tap is mirrored. */
DEVICE REAL TYPED(interpolate_rows)(GLOBAL const REAL *voxels, const int *size, const int *first,
                                    REAL weights[][4]) {
    voxels += ((OFFSET)first[2] * size[1] + first[1]) * size[0] + first[0];
#ifdef MV_KERNEL_CODE
    u32 rows[4], planes[4];
    TYPED(align_taps)(first[1], size[0], rows, weights[1]);
    TYPED(align_taps)(first[2], size[0] * size[1], planes, weights[2]);
    const REAL base = voxels[planes[0] + rows[0]];
    REAL sum = 0;
    UNROLL
    for (int k = 0; k < 4; k++) {
        REAL plane = 0;
        UNROLL
        for (int j = 0; j < 4; j++) {
            GLOBAL const REAL *row = voxels + (planes[k] + rows[j]);
            REAL line = 0;
            UNROLL
            for (int i = 0; i < 4; i++)
                line = fma(row[i] - base, weights[0][i], line);
            plane = fma(line, weights[1][j], plane);
        }
        sum = fma(plane, weights[2][k], sum);
    }
    return base + sum;
#else
    typedef REAL row __attribute__((vector_size(4 * sizeof(REAL)), aligned(sizeof(REAL)), may_alias));
    const REAL base = voxels[0];
    row sum = {0};
    for (int k = 0; k < 4; k++) {
        const REAL *plane = voxels + (i64)k * size[0] * size[1];
        const i64 stride = size[0];
        sum += weights[2][k] * (((*(const row *)plane - base) * weights[1][0] +
                                 (*(const row *)(plane + stride) - base) * weights[1][1]) +
                                ((*(const row *)(plane + 2 * stride) - base) * weights[1][2] +
                                 (*(const row *)(plane + 3 * stride) - base) * weights[1][3]));
    }
    return base + ((sum[0] * weights[0][0] + sum[1] * weights[0][1]) +
                   (sum[2] * weights[0][2] + sum[3] * weights[0][3]));
#endif
}
#endif

/* `order` is 1, or 3 if the voxels are the coefficients of a cubic B-spline. */
DEVICE REAL TYPED(interpolate)(VOXEL_SOURCE voxels, const int *size, const i64 *position, int order) {
    int indices[3][4];
    REAL weights[3][4], along_z[4];
#ifdef READS_ROWS
    int first[3];
    bool is_whole = order == 3;
    for (int axis = 0; axis < 3; axis++) {
        first[axis] = (int)(position[axis] >> 32) - 1;
        is_whole &= first[axis] >= 0 && first[axis] + 3 < size[axis];
    }
    if (is_whole) {
        for (int axis = 0; axis < 3; axis++)
            TYPED(cubic_weights)(position[axis], weights[axis]);
        return TYPED(interpolate_rows)((GLOBAL const REAL *)(GLOBAL const void *)voxels, size, first,
                                       weights);
    }
#endif
    for (int axis = 0; axis < 3; axis++)
        TYPED(taps)(position[axis], size[axis], order, indices[axis], weights[axis]);
    for (int k = 0; k <= order; k++)
        along_z[k] = TYPED(within_plane)(voxels, size, indices[2][k], indices, weights, order);
    return TYPED(blend)(along_z, weights[2], order);
}
