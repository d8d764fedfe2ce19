// variants: IN=u8|i16|u16|f32 OUT=f32
// variants: IN=f64 OUT=f64
#define WORD OUT
#define LANES 1
#define HALO 1
#define TILE_X 64
#define TILE_Y 16
#define ROWS 4
#include "ops/common/tile.inc"
#include "ops/stencil/formulas.h"

/* Runs the statement once for each input plane, from the one before the group's first to the one after
 * its last, with `near` at the thread's first voxel. From the third on, it must have set `results` for
 * the plane before. A 2D image has its one plane three times. Two tiles take turns, to save a barrier. */
#define FOR_PLANES(statement)                                                                                \
    SHARED OUT tiles[2 * TILE_SIZE];                                                                         \
    tile_walk walk;                                                                                          \
    tile_begin(&walk, frame);                                                                                \
    tile_fetch(&walk, in, frame, flat ? 0 : -1);                                                             \
    for (int z = -1; z <= walk.planes; z++) {                                                                \
        LOCAL OUT *tile = tiles + (z & 1) * TILE_SIZE;                                                       \
        UNROLL                                                                                               \
        for (int i = 0; i < FETCHES; i++)                                                                    \
            tile[THREAD_X + i * THREADS] = TILE_IS_OUTSIDE(walk, 0, i) ? outside : (OUT)walk.fetched[0][i];  \
        BARRIER();                                                                                           \
        if (z < walk.planes && !flat)                                                                        \
            tile_fetch(&walk, in, frame, z + 1);                                                             \
        LOCAL const OUT *near = tile + (OWN_Y + 1) * PITCH + OWN_X + 1;                                      \
        OUT results[ROWS];                                                                                   \
        statement;                                                                                           \
        int rows;                                                                                            \
        GLOBAL OUT *target = tile_target(&walk, out, frame, 0, z - 1, &rows);                                \
        UNROLL                                                                                               \
        for (int row = 0; row < ROWS; row++)                                                                 \
            if (z > 0 && row < rows)                                                                         \
                STRIDED(OUT, target, row * sizeof(OUT), frame.nx) = results[row];                            \
    }
#define STENCIL_PARAMETERS                                                                                   \
    GLOBAL const IN *RESTRICT in, GLOBAL OUT *RESTRICT out, mv_frame frame, int flat, OUT outside

/* A plane filtered along x and y. */
typedef struct slopes {
    OUT x[ROWS], y[ROWS], none[ROWS];
} slopes;

DEVICE void sobel_plane(LOCAL const OUT *near, slopes *before, slopes *own, int component, OUT scale,
                        OUT *results) {
    OUT slope[ROWS + 2], smooth[ROWS + 2];
    UNROLL
    for (int row = 0; row < ROWS + 2; row++) {
        LOCAL const OUT *at = near + (row - 1) * PITCH;
        slope[row] = at[1] - at[-1];
        smooth[row] = MV_SMOOTHED(at[-1], at[0], at[1]);
    }
    slopes after;
    UNROLL
    for (int i = 0; i < ROWS; i++) {
        after.x[i] = MV_SMOOTHED(slope[i], slope[i + 1], slope[i + 2]);
        after.y[i] = smooth[i + 2] - smooth[i];
        after.none[i] = MV_SMOOTHED(smooth[i], smooth[i + 1], smooth[i + 2]);
        const OUT dx = MV_SMOOTHED(before->x[i], own->x[i], after.x[i]),
                  dy = MV_SMOOTHED(before->y[i], own->y[i], after.y[i]), dz = after.none[i] - before->none[i];
        const OUT result = component == MV_SOBEL_MAGNITUDE ? sqrt(fma(dx, dx, fma(dy, dy, dz * dz)))
                           : component == MV_SOBEL_X       ? dx
                           : component == MV_SOBEL_Y       ? dy
                                                           : dz;
        /* NaN spreads from the voxels whose weight is 0 too. */
        results[i] = IS_FLOAT(IN) ? fma(result, scale, 0 * (own->none[i] + dz)) : result * scale;
    }
    *before = *own;
    *own = after;
}

KERNEL(sobel, THREADS)(STENCIL_PARAMETERS, int component) {
    slopes before = {{0}, {0}, {0}}, own = before;
    FOR_PLANES(sobel_plane(near, &before, &own, component, flat ? 0.25F : 1, results))
}

/* The last plane's voxels, and what flows into them from all but the next. */
typedef struct inflows {
    OUT own[ROWS], sum[ROWS];
} inflows;

typedef struct diffusion {
    OUT rate[3], sharpness[3];
} diffusion;

DEVICE OUT inflow(OUT difference, const diffusion *step, int axis) {
    return step ? MV_FLUX(difference, step->rate[axis], step->sharpness[axis]) : difference;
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

KERNEL(laplacian, THREADS)(STENCIL_PARAMETERS) {
    inflows last = {{0}, {0}};
    FOR_PLANES(flow_plane(near, &last, 0, results))
}

KERNEL(diffuse, THREADS)(STENCIL_PARAMETERS, diffusion step) {
    inflows last = {{0}, {0}};
    FOR_PLANES(flow_plane(near, &last, &step, results))
}
