/* The stages are written once, for a group of threads that share the loops marked FOR_ALL. On the CPU the
 * group is one thread, and FOR_LANES takes a vector at a time. All arithmetic is in integers, so every device
 * gives the same bits. */
#include "apps/oct/plan.h"
#include "device/lanes.h"

enum {
    NEVER = 1 << 29, /* the cost of what cannot be */
    FULL = 256,      /* the bright level, where the background is 0 */
    MARGIN = 32,     /* around a profile */
    PROFILE = MV_OCT_MOST_ROWS + 2 * MARGIN + 16,
    PROFILES = 8,
};

typedef struct group {
    i32 rows[PROFILES][PROFILE];
    i32 total, parts[MV_OCT_THREADS];
} group;

/* One B-scan. */
typedef struct frame {
    GLOBAL const mv_oct_plan *plan;
    int index, width, height, nodes;
    GLOBAL const u8 *pixels;
    GLOBAL i32 *tracks;
    i64 track_stride;
    GLOBAL u32 *cysts;
    GLOBAL i32 *inner_band; /* kept for the neighbours, which lie before and after it in memory */
    /* The rest is scratch memory, which lasts for one phase. The four planes hold a value for each surface,
     * node and label. */
    GLOBAL i32 *cost, *informed, *from_left, *from_right;
    GLOBAL i32 *cells, *band, *priors;
    GLOBAL i32 *first_row, *end_row; /* of each column, between its paddings */
} frame;

DEVICE frame open_frame(GLOBAL const mv_oct_plan *plan, int index, GLOBAL const u8 *pixels,
                        GLOBAL i32 *tracks, GLOBAL i32 *bands, GLOBAL u32 *cysts, GLOBAL i32 *work) {
    frame f;
    f.plan = plan;
    f.index = index;
    f.width = plan->width;
    f.height = plan->height;
    f.nodes = plan->nodes;
    f.pixels = pixels + (i64)index * f.width * f.height;
    f.tracks = tracks + mv_oct_track_start(plan, 0, index);
    f.track_stride = mv_oct_track_start(plan, 1, 0);
    f.cysts = cysts + (i64)index * plan->cyst_words * f.width;
    f.inner_band = bands + (i64)index * MV_OCT_BAND * f.nodes;
    f.cost = work;
    f.informed = f.cost + plan->plane_words;
    f.from_left = f.informed + plan->plane_words;
    f.from_right = f.from_left + plan->plane_words;
    f.cells = f.from_right + plan->plane_words;
    f.band = f.cells + plan->searches[MV_COARSE].labels * f.nodes;
    f.priors = f.band + MV_OCT_BAND * f.nodes;
    f.first_row = f.priors + MV_OCT_MOST_SURFACES * MV_OCT_PRIOR_WORDS * f.nodes;
    f.end_row = f.first_row + f.width;
    return f;
}

/* As FOR_ALL, with the promise that no item touches what another writes, so that a compiler uses vectors. */
#if defined(MV_KERNEL_CODE) || defined(__clang__)
#define FOR_APART FOR_ALL
#else
#define FOR_APART(i, count) _Pragma("GCC ivdep") FOR_ALL (i, count)
#endif

/* Not every stage needs every parameter. */
#define UNUSED __attribute__((unused))
#define STAGE(name)                                                                                          \
    DEVICE void stage_##name(const frame f, LOCAL group *g UNUSED, int item UNUSED, int argument UNUSED)

DEVICE int least(int a, int b) {
    return a < b ? a : b;
}

DEVICE int most(int a, int b) {
    return a > b ? a : b;
}

DEVICE int within(int value, int low, int high) {
    return least(most(value, low), high);
}

DEVICE int distance_of(int a, int b) {
    return a > b ? a - b : b - a;
}

/* From 0 at `from` to 256 at `to`, which may be the lower. */
DEVICE int ramp(int value, int from, int to) {
    return within(256 * (value - from) / (to - from), 0, 256);
}

/* The least, and the sum, of one value from each member. */
#ifdef MV_KERNEL_CODE
#define DEFINE_REDUCTION(name, start, combine)                                                               \
    DEVICE int name(LOCAL group *g, int value) {                                                             \
        if (THREAD_X == 0)                                                                                   \
            g->total = start;                                                                                \
        BARRIER();                                                                                           \
        combine(&g->total, value);                                                                           \
        BARRIER();                                                                                           \
        const int total = g->total;                                                                          \
        BARRIER();                                                                                           \
        return total;                                                                                        \
    }
DEFINE_REDUCTION(group_least, 2 * NEVER, atomic_min)
DEFINE_REDUCTION(group_sum, 0, local_add)
#else
#define group_least(g, value) (value)
#define group_sum(g, value) (value)
#endif

/* A running maximum is never written as the least of negated values: ptxas 13.0 drops a sign there. */
#define group_most(g, value) (-group_least(g, -(value)))

DEVICE GLOBAL i32 *track(const frame f, int name) {
    return f.tracks + name * f.track_stride;
}

DEVICE int depth_of_um(const frame f, int um) {
    return um * f.plan->per_um / 256;
}

DEVICE int um_of_depth(const frame f, int depth) {
    return depth * 256 / f.plan->per_um;
}

/* How many nodes span this width. */
DEVICE int nodes_in(const frame f, int um) {
    return (um + f.plan->node_um / 2) / f.plan->node_um;
}

DEVICE int background(const frame f) {
    return track(f, MV_FRAME_LEVELS)[MV_BACKGROUND];
}

/* Multiplies 16 times a grey level above the background, to give 4096 times its level out of FULL. */
DEVICE int gain(const frame f) {
    return 256 * FULL / most(track(f, MV_FRAME_LEVELS)[MV_BRIGHT] - background(f), 8);
}

/* 256 if most of the retina is saturated. */
DEVICE int glare(const frame f) {
    return ramp(track(f, MV_FRAME_LEVELS)[MV_WHITE_DEPTH], 16, 144);
}

/* A triangular mean along a track. It narrows at the ends, and so keeps a tilted line as it is. */
DEVICE int smoothed(const frame f, GLOBAL const i32 *values, int node, int radius) {
    radius = least(radius, least(node, f.nodes - 1 - node));
    int sum = 0;
    for (int i = -radius; i <= radius; i++)
        sum += (radius + 1 - distance_of(i, 0)) * (values[node + i] - values[node]);
    return values[node] + sum / ((radius + 1) * (radius + 1));
}

/* A grey level, or -1 for none, out of FULL. */
DEVICE int level_of(const frame f, int grey) {
    return grey < 0 ? 0 : 16 * (grey - background(f)) * gain(f) >> 12;
}

/* The nodes around one that are marked like it. */
typedef struct run {
    int first, last;
} run;

DEVICE run run_around(const frame f, LOCAL const i32 *marks, int node) {
    run r = {node, node};
    while (r.first > 0 && marks[r.first - 1])
        r.first--;
    while (r.last < f.nodes - 1 && marks[r.last + 1])
        r.last++;
    return r;
}

DEVICE int width_um(const frame f, const run r) {
    return (r.last + 1 - r.first) * f.plan->node_um;
}

/* Calls for each run of marks from one thread, which alone then writes to its nodes. */
#define FOR_RUNS(r, marks)                                                                                   \
    FOR_ALL (start, f.nodes)                                                                                 \
        if ((marks)[start] && (start == 0 || !(marks)[start - 1]))                                           \
            for (run r = run_around(f, marks, start), once = {1, 0}; once.first; once.first = 0)

/* A profile is a row of the group, with a margin on both sides. */
DEVICE LOCAL i32 *profile(LOCAL group *g, int row) {
    return g->rows[row] + MARGIN;
}

/* Replaces each value of some profiles by the sum of those before it. The end values fill the margins. */
#ifdef MV_KERNEL_CODE
DEVICE void accumulate(LOCAL group *g, int first_row, int rows, int count) {
    /* Each thread takes a part of a row. An odd size keeps them on different banks of memory. */
    enum { PARTS = MV_OCT_THREADS / PROFILES };
    const int row = THREAD_X / PARTS, part = THREAD_X % PARTS, size = (count + PARTS - 1) / PARTS | 1;
    const int from = part * size, end = row < rows ? least(from + size, count) : 0;
    LOCAL i32 *values = profile(g, first_row + least(row, rows - 1));
    BARRIER();
    const int first = values[0], last = values[count - 1];
    int sum = 0, total = 0;
    for (int i = from; i < end; i++)
        sum += values[i];
    g->parts[THREAD_X] = sum;
    BARRIER();
    if (row < rows) {
        for (int i = 0; i < PARTS; i++) {
            sum = i == part ? total : sum;
            total += g->parts[row * PARTS + i];
        }
        for (int i = from; i < end; i++) {
            const int value = values[i];
            values[i] = sum;
            sum += value;
        }
        for (int i = part; i <= MARGIN; i += PARTS) {
            values[-i] = -i * first;
            values[count + i] = total + i * last;
        }
    }
    BARRIER();
}
#else
DEVICE void accumulate(group *g, int first_row, int rows, int count) {
    for (int row = first_row; row < first_row + rows; row++) {
        i32 *values = profile(g, row);
        // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): it supposes an empty profile
        const int first = values[0], last = values[count - 1];
        int sum = 0;
        for (int i = 0; i < count; i++) {
            const int value = values[i];
            values[i] = sum;
            sum += value;
        }
        for (int i = 0; i <= MARGIN; i++) {
            values[-i] = -i * first;
            values[count + i] = sum + i * last;
        }
    }
}
#endif

/* The mean of an accumulated profile from one edge between its values to another. */
DEVICE int mean_of(LOCAL const i32 *sums, int from, int to) {
    return (sums[to] - sums[from]) * (4096 / (to - from)) >> 12;
}

/* How much brighter it is for `below` values after an edge than for `above` values before it. */
DEVICE int rise_at(LOCAL const i32 *sums, int edge, int above, int below) {
    return mean_of(sums, edge, edge + below) - mean_of(sums, edge - above, edge);
}
