// variants: T=u8|u16|u32
#include "ops/common/border_index.h"

PLAIN_KERNEL(keep_agreed, 256)(GLOBAL T *RESTRICT lowest, GLOBAL const T *RESTRICT highest, i64 count) {
    FOR_ITEMS (i, count)
        lowest[i] = lowest[i] == highest[i] ? lowest[i] : (T)0;
}

/* Reverses the labels' order, and leaves 0 below them all. */
PLAIN_KERNEL(reverse_labels, 256)(GLOBAL const T *RESTRICT in, GLOBAL T *RESTRICT out, i64 count) {
    FOR_ITEMS (i, count)
        out[i] = (T)(0 - in[i]);
}

typedef struct window {
    GLOBAL const int *offsets;
    int count, nx, ny, nz, rule;
} window;

/* The place of a voxel's neighbour, or -1 in a constant border. `to` gets its indices. */
DEVICE i64 neighbour(window all, const int *at, int which, int *to) {
    to[0] = mv_border_index(at[0] + all.offsets[3 * (i64)which], all.nx, all.rule);
    to[1] = mv_border_index(at[1] + all.offsets[3 * (i64)which + 1], all.ny, all.rule);
    to[2] = mv_border_index(at[2] + all.offsets[3 * (i64)which + 2], all.nz, all.rule);
    return (to[0] | to[1] | to[2]) < 0 ? -1 : ((i64)to[2] * all.ny + to[1]) * all.nx + to[0];
}

/* The lowest label from `least` on in a voxel's window, or 0. */
DEVICE T lowest_around(GLOBAL const T *in, window all, const int *at, T least) {
    T found = 0;
    for (int i = 0, to[3]; i < all.count && found != least; i++) {
        const i64 place = neighbour(all, at, i, to);
        if (place >= 0 && in[place] >= least && (!found || in[place] < found))
            found = in[place];
    }
    return found;
}

/* A zero voxel joins the lowest label that every window through it holds. A window's highest and lowest label
 * settle that, unless three meet. `out` comes in as the erosion of `highest`, which bounds the label from
 * above. */
PLAIN_KERNEL(close_labels, 256)
(GLOBAL const T *RESTRICT in, GLOBAL const T *RESTRICT highest, GLOBAL const T *RESTRICT reversed,
 GLOBAL T *RESTRICT out, GLOBAL const int *offsets, int count, int nx, int ny, int nz, int rule) {
    const window all = {offsets, count, nx, ny, nz, rule};
    FOR_VOXELS (x, y, z, nx, ny) {
        const i64 own = ((i64)z * ny + y) * nx + x;
        const T bound = out[own];
        const int at[3] = {x, y, z};
        T label = in[own] || !bound ? (T)0 : (T)(0 - reversed[own]);
        for (int i = 0, agreed = 0, to[3]; label && agreed < count; i = i + 1 < count ? i + 1 : 0) {
            const i64 place = neighbour(all, at, i, to);
            const T low = place < 0 ? (T)0 : (T)(0 - reversed[place]),
                    high = place < 0 ? (T)0 : highest[place],
                    next = label > high    ? (T)0
                           : label <= low  ? low
                           : label == high ? high
                                           : lowest_around(in, all, to, label);
            agreed = next == label ? agreed + 1 : 1;
            label = next > bound ? (T)0 : next;
        }
        out[own] = in[own] ? in[own] : label;
    }
}
