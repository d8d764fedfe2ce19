/* The nearest zero of each element, by Maurer, Qi and Raghavan's method: along each axis in turn, a line
 * keeps the sites whose Voronoi cells cross it. Axes go from the last to x, and ties to the earlier site, as
 * in SciPy. A site is three indices of 20 bits, or -1 for none. */
#include "ops/arrays/elements.h"
#include "ops/arrays/nearest_shape.h"

#define INDEX(site, axis) ((int)((site) >> 20 * (axis)) & 0xFFFFF)

DEVICE f64 squared(f64 value) {
    return value * value;
}

DEVICE f64 gap(i64 site, i64 here, mv_nearest_shape shape, int axis) {
    return squared((INDEX(site, axis) - INDEX(here, axis)) * shape.spacing[axis]);
}

/* Squared, and without the part along `but`. */
DEVICE f64 apart(i64 site, i64 here, mv_nearest_shape shape, int but) {
    const f64 z = gap(site, here, shape, 2), y = gap(site, here, shape, 1), x = gap(site, here, shape, 0);
    return but == 0 ? z + y : but == 1 ? z + x : but == 2 ? y + x : z + y + x;
}

DEVICE void solve_line(GLOBAL const u8 *in, GLOBAL i64 *sites, GLOBAL i64 *stack, i64 stack_step,
                       mv_nearest_shape shape, int axis, int line) {
    const int nx = shape.size[0], ny = shape.size[1], length = shape.size[axis];
    const i64 stride = axis == 0 ? 1 : axis == 1 ? nx : nx * ny;
    const int fast = axis == 0 ? ny : nx, low = line % fast, high = line / fast;
    const i64 x = axis == 0 ? 0 : low, y = axis == 0 ? low : axis == 1 ? 0 : high, z = axis == 2 ? 0 : high;
    const i64 start = (z * ny + y) * nx + x, origin = z << 40 | y << 20 | x, step = (i64)1 << 20 * axis;
    const bool is_first = axis == shape.axes - 1;
    int top = -1;
    i64 last = 0, before = 0;
    f64 last_off = 0, before_off = 0;
    for (int i = 0; i < length; i++) {
        const i64 site = !is_first                ? sites[start + i * stride]
                         : in[start + i * stride] ? -1
                                                  : origin + i * step;
        if (site < 0)
            continue;
        const f64 off = apart(site, origin, shape, axis);
        for (; top > 0 && !is_first; top--) {
            const f64 a = (INDEX(last, axis) - INDEX(before, axis)) * shape.spacing[axis];
            const f64 b = (i - INDEX(last, axis)) * shape.spacing[axis], c = a + b;
            if (c * last_off - b * before_off - a * off - a * b * c <= 0)
                break;
            last = before;
            last_off = before_off;
            before = stack[max(top - 2, 0) * stack_step];
            before_off = apart(before, origin, shape, axis);
        }
        stack[++top * stack_step] = site;
        before = last;
        before_off = last_off;
        last = site;
        last_off = off;
    }
    i64 best = top < 0 ? -1 : stack[0], next = top > 0 ? stack[stack_step] : -1;
    for (int i = 0, at = 0; i < length; i++) {
        const i64 here = origin + i * step;
        while (at < top && apart(next, here, shape, -1) < apart(best, here, shape, -1)) {
            best = next;
            next = stack[min(++at + 1, top) * stack_step];
        }
        sites[start + i * stride] = best;
    }
}

/* On the CPU a group's lines take turns with one stack. */
PLAIN_KERNEL(find_sites, 256)
(GLOBAL const u8 *in, GLOBAL i64 *sites, GLOBAL i64 *stacks, mv_nearest_shape shape, int axis, int lines,
 int together) {
    FOR_ALL (i, min(together, lines - GROUP_X * together)) {
        const int line = GROUP_X * together + i;
#ifdef MV_KERNEL_CODE
        const i64 first = line, step = lines;
#else
        const i64 first = (i64)GROUP_X * shape.size[axis], step = 1;
#endif
        if (axis == 0)
            solve_line(in, sites, stacks + first, step, shape, 0, line);
        else if (axis == 1)
            solve_line(in, sites, stacks + first, step, shape, 1, line);
        else
            solve_line(in, sites, stacks + first, step, shape, 2, line);
    }
}

/* Without any zero, SciPy's site lies just before the first element, along the first axis. */
PLAIN_KERNEL(describe_sites, 256)
(GLOBAL const i64 *RESTRICT sites, GLOBAL u8 *RESTRICT out, int type, mv_nearest_shape shape, mv_runs runs) {
    const i64 count = (i64)runs.nx * runs.ny * runs.nz;
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        for (int x = run.x; x < run.end; x++) {
            const i64 site = sites[run.row + x];
            f64 sum = 0;
            UNROLL
            for (int axis = 2; axis >= 0; axis--) {
                const int index = site >= 0 ? INDEX(site, axis) : -(axis == shape.axes - 1);
                sum += squared((index - (axis == 2 ? run.z : axis ? run.y : x)) * shape.spacing[axis]);
                if (type == MV_I32 && axis < shape.axes)
                    ((GLOBAL i32 *)out)[(shape.axes - 1 - axis) * count + run.row + x] = index;
            }
            if (type != MV_I32)
                ((GLOBAL f64 *)out)[run.row + x] = sqrt(sum);
        }
    }
}

/* Distances whose squares are whole numbers, from f32 to f64. Notes any that are too large to tell. */
PLAIN_KERNEL(widen_distances, 256)
(GLOBAL const f32 *RESTRICT in, GLOBAL f64 *RESTRICT out, mv_runs runs, mv_nearest_shape shape, f64 unit,
 GLOBAL int *unsure) {
    FOR_ITEMS (item, runs.count) {
        const mv_run run = mv_run_at(runs, item);
        int large = 0;
        for (i64 i = run.row + run.x; i < run.row + run.end; i++) {
            large |= !(in[i] < MV_SURE_DISTANCE);
            out[i] = sqrt(rint(squared(in[i]))) * unit;
        }
        if (large && in[run.row] == INFINITY)
            for (int i = run.row + run.x; i < run.row + run.end; i++)
                out[i] = mv_distance_without_zeros(shape, i);
        else if (large && unsure)
            atomic_or(unsure, 1);
    }
}
