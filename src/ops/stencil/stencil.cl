// variants: IN=u8|i16|u16|f32 OUT=f32 MAPPED=0|1
// variants: IN=f64 OUT=f64 MAPPED=0
#define TILE_X 64
#define TILE_Y 16
#define ROWS 4
#define HALO 1
#include "ops/common/tiles/float_tile.inc"
#include "ops/stencil/components.h"

/* Runs the statement once for each input plane, from the one before the group's first to the one after
 * its last, with `near` at the thread's first voxel. From the third on, it must have set `results` for
 * the plane before. A 2D image has its one plane three times. The planes' `turn` is 0 and 1 by turns,
 * which saves the moving of registers. Two buffers save a barrier, and with three the last plane is still
 * there, `behind` cells from the new one. */
#define FOR_PLANES(buffers, statement)                                                                       \
    SHARED OUT tiles[(buffers)*TILE_SIZE];                                                                   \
    int start = 0, behind = 0;                                                                               \
    tile_walk walk;                                                                                          \
    tile_begin(&walk, frame);                                                                                \
    tile_fetch(&walk, in, frame, flat ? 0 : -1);                                                             \
    for (int pair = -1; pair <= walk.planes; pair += 2) {                                                    \
        UNROLL                                                                                               \
        for (int turn = 0; turn < 2; turn++) {                                                               \
            const int z = pair + turn;                                                                       \
            tile_commit(&walk, tiles + start, frame, outside, &maps);                                        \
            BARRIER();                                                                                       \
            if (z < walk.planes && !flat)                                                                    \
                tile_fetch(&walk, in, frame, z + 1);                                                         \
            LOCAL const OUT *near = tiles + start + (OWN_Y + 1) * PITCH + OWN_X + 1;                         \
            OUT results[ROWS];                                                                               \
            statement;                                                                                       \
            if (z > 0 && z <= walk.planes)                                                                   \
                tile_store(&walk, out, frame, z - 1, results, &maps);                                        \
            behind = (buffers) == 2          ? (turn ? TILE_SIZE : -TILE_SIZE)                               \
                     : start < 2 * TILE_SIZE ? -TILE_SIZE                                                    \
                                             : 2 * TILE_SIZE;                                                \
            start -= behind;                                                                                 \
        }                                                                                                    \
    }
#define STENCIL(name) KERNEL_DENSE(name, THREADS, BYTES(OUT) == 4 ? 4 : 1)
#define STENCIL_PARAMETERS                                                                                   \
    GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, mv_frame frame, int flat, OUT outside,           \
        const mv_voxel_maps maps

/* NVIDIA's own instructions are within two units of the last place, and several times shorter. */
#if NVIDIA_SM && BYTES(OUT) == 4
DEVICE f32 root_of(f32 value) {
    __asm__("sqrt.approx.f32 %0, %0;" : "+f"(value));
    return value;
}
#define QUOTIENT native_divide
#else
#define root_of sqrt
#define QUOTIENT(a, b) ((a) / (b))
#endif

#define SMOOTHED(before, own, after) fma((OUT)2, own, (before) + (after))

/* Differences come before sums, which on a high plateau would round them away. */
typedef struct slopes {
    OUT x[ROWS], y[ROWS]; /* of one plane, each smoothed along the other */
} slopes;

/* Replaces `before` with the new plane. `risen` is the rise into the last one, smoothed along x and y. */
DEVICE void sobel_plane(LOCAL const OUT *near, int behind, slopes *before, const slopes *own, OUT *risen,
                        int component, OUT scale, OUT *results) {
    OUT slope[ROWS + 2], rise[ROWS + 2], voxels[ROWS + 2][3];
    UNROLL
    for (int row = 0; row < ROWS + 2; row++) {
        LOCAL const OUT *at = near + (row - 1) * PITCH, *last = at + behind;
        rise[row] = SMOOTHED(at[-1] - last[-1], at[0] - last[0], at[1] - last[1]);
        voxels[row][0] = at[-1];
        voxels[row][1] = at[0];
        voxels[row][2] = at[1];
        slope[row] = at[1] - at[-1];
    }
    UNROLL
    for (int i = 0; i < ROWS; i++) {
        const OUT *above = voxels[i], *below = voxels[i + 2];
        const OUT x = SMOOTHED(slope[i], slope[i + 1], slope[i + 2]);
        const OUT y = SMOOTHED(below[0] - above[0], below[1] - above[1], below[2] - above[2]);
        const OUT z = SMOOTHED(rise[i], rise[i + 1], rise[i + 2]);
        const OUT dx = SMOOTHED(before->x[i], own->x[i], x), dy = SMOOTHED(before->y[i], own->y[i], y);
        const OUT dz = risen[i] + z;
        const OUT result = component == MV_SOBEL_MAGNITUDE ? root_of(fma(dx, dx, fma(dy, dy, dz * dz)))
                           : component == MV_SOBEL_X       ? dx
                           : component == MV_SOBEL_Y       ? dy
                                                           : dz;
        /* NaN spreads from the voxels whose weight is 0 too, and dz has met them all. */
        results[i] = fma(dz, (OUT)0, result * scale);
        before->x[i] = x;
        before->y[i] = y;
        risen[i] = z;
    }
}

#define SOBEL(component)                                                                                     \
    slopes planes[2] = {{{0}, {0}}, {{0}, {0}}};                                                             \
    OUT risen[ROWS] = {0};                                                                                   \
    FOR_PLANES(3, sobel_plane(near, behind, planes + turn, planes + 1 - turn, risen, component,              \
                              flat ? 0.25F : 1, results))

STENCIL(sobel)
(STENCIL_PARAMETERS){SOBEL(MV_SOBEL_MAGNITUDE)}

STENCIL(sobel_axis)(STENCIL_PARAMETERS, int axis) {
    SOBEL(min(axis, (int)MV_SOBEL_Z))
}

/* The last plane's voxels, and what flows into them from all but the next. */
typedef struct inflows {
    OUT own[ROWS], sum[ROWS];
} inflows;

typedef struct diffusion {
    OUT rate[3], sharpness[3];
} diffusion;

DEVICE OUT inflow(OUT difference, const diffusion *step, int axis) {
    return step ? QUOTIENT(step->rate[axis] * difference,
                           fma(step->sharpness[axis] * difference, difference, (OUT)1))
                : difference;
}

/* Without a step, the Laplacian. */
DEVICE void flow_plane(LOCAL const OUT *near, inflows *last, const diffusion *step, OUT *results) {
    OUT from_above = inflow(near[-PITCH] - near[0], step, 1);
    UNROLL
    for (int i = 0; i < ROWS; i++, near += PITCH) {
        const OUT own = near[0], to_last = inflow(own - last->own[i], step, 2);
        const OUT from_below = inflow(near[PITCH] - own, step, 1);
        results[i] = step ? last->own[i] + (last->sum[i] + to_last) : last->sum[i] + to_last;
        last->own[i] = own;
        last->sum[i] = inflow(near[-1] - own, step, 0) + inflow(near[1] - own, step, 0) +
                       (from_above + from_below) - to_last;
        from_above = -from_below;
    }
}

STENCIL(laplacian)(STENCIL_PARAMETERS) {
    inflows last = {{0}, {0}};
    FOR_PLANES(2, flow_plane(near, &last, 0, results))
}

STENCIL(diffuse)(STENCIL_PARAMETERS, diffusion step) {
    inflows last = {{0}, {0}};
    FOR_PLANES(2, flow_plane(near, &last, &step, results))
}
