// variants: REAL=f32|f64 PATCH_Y=0 PATCH_Z=0
// variants: REAL=f32 PATCH_Y=1 PATCH_Z=0|1
// variants: REAL=f32 PATCH_Y=2 PATCH_Z=0|2
#include "ops/common/decay.inc"

/* PATCH_Y and PATCH_Z are the patch's radii, or both 0 to take any. */
#define ROWS 8
#define TALL (ROWS + 2 * PATCH_Y)
#define DEEP (2 * PATCH_Z + 1)

#if PATCH_Y
/* The columns of the thread's patches stay in registers, and so do the ones that they are compared with,
 * which gain one plane with each step along z. */
typedef struct patches {
    REAL values[DEEP][TALL];
} patches;

DEVICE void take_plane(patches *held, GLOBAL const REAL *RESTRICT centre, int pitch) {
    UNROLL
    for (int y = 0; y < TALL; y++) {
        UNROLL
        for (int z = 0; z + 1 < DEEP; z++)
            held->values[z][y] = held->values[z + 1][y];
        held->values[DEEP - 1][y] = STRIDED(const REAL, centre - PATCH_Y * pitch, y * sizeof(REAL), pitch);
    }
}

DEVICE void compare(REAL *distances, REAL *differences, const patches *own, const patches *other) {
    REAL squares[TALL] = {0};
    UNROLL
    for (int y = 0; y < TALL; y++) {
        UNROLL
        for (int z = 0; z < DEEP; z++) {
            const REAL difference = other->values[z][y] - own->values[z][y];
            squares[y] = fma(difference, difference, squares[y]);
        }
    }
    UNROLL
    for (int row = 0; row < ROWS; row++) {
        differences[row] = other->values[PATCH_Z][PATCH_Y + row] - own->values[PATCH_Z][PATCH_Y + row];
        distances[row] = squares[row];
        UNROLL
        for (int y = 1; y <= 2 * PATCH_Y; y++)
            distances[row] += squares[row + y];
    }
}
#else
DEVICE void compare(REAL *distances, REAL *differences, GLOBAL const REAL *RESTRICT own, int offset,
                    int pitch, int plane, int py, int pz) {
    UNROLL
    for (int row = 0; row < ROWS; row++) {
        differences[row] = own[row * pitch + offset] - own[row * pitch];
        distances[row] = 0;
    }
    for (int z = -pz; z <= pz; z++) {
        GLOBAL const REAL *at = own + (z * plane - py * pitch);
        for (int source = 0; source < ROWS + 2 * py; source++, at += pitch) {
            const REAL difference = at[offset] - at[0];
            UNROLL
            for (int row = 0; row < ROWS; row++)
                if (source >= row && source <= row + 2 * py)
                    distances[row] = fma(difference, difference, distances[row]);
        }
    }
}
#endif

/* A thread makes ROWS voxels, one under the other. For each offset it sums squared differences along y and
 * z, and gets the sums along x from the threads beside it. The outermost of the 64 only serve the others. */
KERNEL_DENSE(nlm, 256, PATCH_Z < 2 ? 2 : 1)
(GLOBAL const REAL *RESTRICT padded, GLOBAL REAL *RESTRICT out, int nx, int ny, int px, int py, int pz,
 int sx, int sy, int sz, REAL allowance, REAL factor, int first_x, int first_y, int first_z) {
    SHARED REAL columns[2][ROWS * 256]; /* by turns, which saves a barrier */
    const int thread = THREAD_Y * 64 + THREAD_X;
    const int x = (first_x + GROUP_X) * (64 - 2 * px) + THREAD_X - px, y = (4 * first_y + VOXEL_Y) * ROWS;
    const int own_z = first_z + VOXEL_Z;
    const int pitch = nx + 2 * (px + sx), plane = pitch * (ny + 2 * (py + sy) + ROWS);
    const bool makes = THREAD_X >= px && THREAD_X < 64 - px && x < nx && y < ny;
    padded += (i64)(own_z + pz + sz) * plane + (min(y, ny) + py + sy) * pitch + min(x, nx + px - 1) + px + sx;
    REAL sums[ROWS] = {0}, totals[ROWS] = {0};
#if PATCH_Y
    patches own = {{{0}}}, other = {{{0}}};
    UNROLL
    for (int z = -PATCH_Z; z <= PATCH_Z; z++)
        take_plane(&own, padded + z * plane, pitch);
#endif
    for (int i = -sx, j = -sy, k = -sz, turn = 0; j <= sy; turn = 1 - turn) {
        const int offset = k * plane + j * pitch + i;
        REAL distances[ROWS], differences[ROWS];
#if PATCH_Y
        if (k == -sz) {
            UNROLL
            for (int z = -PATCH_Z; z < PATCH_Z; z++)
                take_plane(&other, padded + (offset + z * plane), pitch);
        }
        take_plane(&other, padded + (offset + PATCH_Z * plane), pitch);
        compare(distances, differences, &own, &other);
#else
        compare(distances, differences, padded, offset, pitch, plane, py, pz);
#endif
        LOCAL REAL *column = columns[turn] + thread;
        UNROLL
        for (int row = 0; row < ROWS; row++)
            column[row * 256] = distances[row];
        BARRIER();
        if (makes) {
            NO_UNROLL
            for (int side = 1; side <= px; side++) {
                UNROLL
                for (int row = 0; row < ROWS; row++)
                    distances[row] += column[row * 256 - side] + column[row * 256 + side];
            }
            UNROLL
            for (int row = 0; row < ROWS; row++) {
                const REAL exponent = fma(distances[row], factor, allowance),
                           weight = decay(exponent > 0 ? 0 : exponent);
                sums[row] = fma(weight, differences[row], sums[row]);
                totals[row] += weight;
            }
        }
        k = k < sz ? k + 1 : -sz;
        i = k > -sz ? i : i < sx ? i + 1 : -sx;
        j += k == -sz && i == -sx;
    }
    UNROLL
    for (int row = 0; row < ROWS; row++)
        if (makes && y + row < ny)
            out[((i64)own_z * ny + y + row) * nx + x] = padded[row * pitch] + sums[row] / totals[row];
}
