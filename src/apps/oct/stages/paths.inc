/* Finding several ordered surfaces together.
 *
 * The surfaces and nodes form a grid. A surface pays a cost for its label at each node, for its slope
 * between nodes, and for its distance from the next surface. Dynamic programming solves a row or a column
 * of the grid exactly, so `sweep` (along each surface) and `couple` (down each node) take turns, and each
 * hands the other what every label would cost it. This is min-sum belief propagation. */

/* What a layer's thickness costs. Thicknesses count 16ths of a label. */
typedef struct prior {
    i32 thinnest, thickest; /* beyond these it cannot be */
    i32 low, high;          /* between these it is free */
    i32 thin, thick;        /* 16 times the cost of each label below `low`, and above `high` */
    i32 thin_cap, thick_cap;
} prior;

enum {
    MOST_MESSAGE = 4096,
    NEARLY = 48, /* as cheap as the best path */
    PLAUSIBLY = 256,
    /* In 16ths. The grid has loops, in which undamped messages would count evidence twice. */
    DAMPING_DOWN = 13,
    DAMPING_ACROSS = 12,
};

DEVICE int prior_cost(const prior p, int labels) {
    return least(most(p.low - 16 * labels, 0) * p.thin >> 8, p.thin_cap) +
           least(most(16 * labels - p.high, 0) * p.thick >> 8, p.thick_cap);
}

/* Of the layer below a surface. */
DEVICE GLOBAL prior *prior_at(const frame f, int node, int surface) {
    return (GLOBAL prior *)f.priors + node * MV_OCT_MOST_SURFACES + surface;
}

DEVICE int plane_offset(const frame f, int labels, int surface, int node) {
    return (surface * f.nodes + node) * labels;
}

enum { BELIEF, MESSAGE, TABLE, FLAT, SLOPED };
enum { BLOCK = 8 };

/* Sets the message to the least that the belief and the layer between them can cost. `side` is 1 if the
 * message goes down. Where the prior is flat or a straight slope, a block of thicknesses counts as one. */
DEVICE void cross_layer(LOCAL group *g, const prior p, int labels, int side) {
    LOCAL const i32 *from = profile(g, BELIEF);
    LOCAL i32 *table = profile(g, TABLE), *flat = profile(g, FLAT), *sloped = profile(g, SLOPED);
    const int thickest = least(p.thickest / 16, labels - 1), thinnest = least(p.thinnest / 16, thickest);
    const int low = most((p.low + 15) / 16, thinnest), excess = most(p.high / 16 + 1, low);
    const int free = excess - (excess - low) / BLOCK * BLOCK;
    const int capped = excess + 16 * p.thick_cap / most(p.thick, 1);
    FOR_ALL (d, thickest + 1)
        table[d] = prior_cost(p, d);
    BARRIER();
    FOR_LANES (l, labels) {
        VECTOR(i32) level = LANES_AT(i32, from + l), rising = level;
        UNROLL
        for (int d = 1; d < BLOCK; d++) {
            const VECTOR(i32) next = LANES_AT(i32, from + l - side * d);
            level = min_lanes_i32(level, next);
            rising = min_lanes_i32(rising, next + (d * p.thick >> 4));
        }
        LANES_AT(i32, flat + l) = level;
        LANES_AT(i32, sloped + l) = rising;
    }
    BARRIER();
    FOR_LANES (l, labels) {
        const int end = least(thickest + 1, side > 0 ? l + LANES : labels - l);
        VECTOR(i32) best = LANES_AT(i32, from + l) * 0 + NEVER;
        NO_UNROLL
        for (int d = thinnest; d < least(free, end); d++)
            best = min_lanes_i32(best, LANES_AT(i32, from + l - side * d) + table[d]);
        NO_UNROLL
        for (int d = free; d < least(excess, end); d += BLOCK)
            best = min_lanes_i32(best, LANES_AT(i32, flat + l - side * d));
        NO_UNROLL
        for (int d = excess; d < least(capped + 1, end); d += BLOCK)
            best = min_lanes_i32(best, LANES_AT(i32, sloped + l - side * d) + table[d]);
        NO_UNROLL
        for (int d = capped + 1; d < end; d += BLOCK)
            best = min_lanes_i32(best, LANES_AT(i32, flat + l - side * d) + table[d]);
        LANES_AT(i32, profile(g, MESSAGE) + l) = best;
    }
}

/* Shifts a message so that its least value is 0, and limits it. */
DEVICE void level_message(LOCAL group *g UNUSED, LOCAL i32 *message, int labels) {
    int lowest = NEVER;
    FOR_ALL (l, labels)
        lowest = least(lowest, message[l]);
    lowest = group_least(g, lowest);
    FOR_ALL (l, labels)
        message[l] = least(message[l] - lowest, MOST_MESSAGE);
}

/* Tells each surface of a node what the others make of its labels. The argument is the search, plus
 * MV_OCT_SEARCHES once there has been a sweep. */
STAGE(couple) {
    GLOBAL const mv_oct_search *search = f.plan->searches + argument % MV_OCT_SEARCHES;
    const int labels = search->labels, surfaces = search->surfaces, swept = argument >= MV_OCT_SEARCHES;
    LOCAL i32 *belief = profile(g, BELIEF), *message = profile(g, MESSAGE);
    /* Half of the last round's message stays, or the inner surfaces may trade places for ever. */
    const int halved = argument == MV_OCT_SEARCHES + MV_INNER;
    FOR_ALL (i, MARGIN) {
        belief[-1 - i] = profile(g, FLAT)[-1 - i] = profile(g, SLOPED)[-1 - i] = NEVER;
        belief[labels + i] = profile(g, FLAT)[labels + i] = profile(g, SLOPED)[labels + i] = NEVER;
    }
    for (int side = 1; side >= -1; side -= 2) {
        FOR_ALL (l, labels)
            message[l] = 0;
        for (int i = 0; i < surfaces; i++) {
            const int surface = side > 0 ? i : surfaces - 1 - i, at = plane_offset(f, labels, surface, item);
            GLOBAL const i32 *cost = f.cost + at;
            GLOBAL i32 *informed = f.informed + at;
            const int fades = side > 0 && halved;
            GLOBAL const i32 *old = side > 0 && !halved ? cost : informed;
            FOR_APART (l, labels)
                informed[l] =
                    ((old[l] + fades * cost[l]) >> fades) + (message[l] * DAMPING_DOWN >> (4 + halved));
            if (i + 1 == surfaces)
                break;
            GLOBAL const i32 *left = f.from_left + at, *right = f.from_right + at;
            FOR_APART (l, labels)
                belief[l] = cost[l] + message[l];
            FOR_APART (l, swept ? labels : 0)
                belief[l] += (left[l] + right[l]) * DAMPING_ACROSS >> 4;
            cross_layer(g, *prior_at(f, item, side > 0 ? surface : surface - 1), labels, side);
            level_message(g, message, labels);
        }
    }
}

/* The labels by which a surface is expected to sink from the node before to this one. The coarse ones follow
 * the retina's slope, which is kept in 16ths, so the rounding varies from node to node. The inner ones may
 * rise to the top of their band in the foveal pit. */
DEVICE int drift_into(const frame f, int search, int surface, int node) {
    if (search == MV_COARSE)
        return (track(f, MV_DRIFT)[node] + (node * 7 & 15)) >> 4;
    if (search != MV_INNER)
        return 0;
    const int usual = surface == 0 ? 0 : 11 + 6 * surface;
    return within((usual * track(f, MV_PIT)[node - 1] >> 8) - (usual * track(f, MV_PIT)[node] >> 8), -8, 8);
}

/* For one surface and direction, the cheapest path that arrives at each label of each node. */
STAGE(sweep) {
    GLOBAL const mv_oct_search *search = f.plan->searches + argument;
    const int labels = search->labels, reach = search->reach, leftward = item & 1;
    GLOBAL i32 *arrivals = leftward ? f.from_right : f.from_left;
    GLOBAL const i32 *costs = search->surfaces > 1 ? f.informed : f.cost;
    /* What it costs to ignore the drift, which may carry every coarse path out of the picture. */
    const int level = argument == MV_COARSE ? MOST_MESSAGE : NEARLY;
    LOCAL i32 *slope = profile(g, 2), *drifts = profile(g, 3);
    FOR_ALL (step, f.nodes)
        drifts[step] = step == 0 ? 0
                                 : (leftward ? -1 : 1) *
                                       drift_into(f, argument, item >> 1, leftward ? f.nodes - step : step);
    FOR_ALL (i, reach + 1)
        slope[i] = search->slope[i];
    FOR_ALL (i, labels + 2 * MARGIN)
        g->rows[0][i] = g->rows[1][i] = i < MARGIN || i >= MARGIN + labels ? NEVER : 0;
    BARRIER();
    for (int step = 0; step < f.nodes; step++) {
        const int node = leftward ? f.nodes - 1 - step : step, at = plane_offset(f, labels, item >> 1, node);
        const int drift = drifts[step];
        LOCAL const i32 *before = profile(g, step & 1) - drift;
        LOCAL i32 *after = profile(g, 1 - (step & 1));
        FOR_LANES (l, labels) {
            const VECTOR(i32) cost = LANES_AT(i32, costs + at + l);
            VECTOR(i32) best = LANES_AT(i32, before + l);
            for (int d = 1; d <= reach; d++)
                best = min_lanes_i32(
                    best,
                    min_lanes_i32(LANES_AT(i32, before + l - d), LANES_AT(i32, before + l + d)) + slope[d]);
            best = min_lanes_i32(best, LANES_AT(i32, before + drift + l) + level);
            LANES_AT(i32, arrivals + at + l) = best;
            LANES_AT(i32, after + l) = best + cost;
        }
        BARRIER();
    }
}

/* Each surface's label at a node, in 256ths: the mean of those whose best paths are nearly the cheapest.
 * Its spread is the mean distance from there of the labels whose paths are plausible. */
STAGE(decide) {
    GLOBAL const mv_oct_search *search = f.plan->searches + argument;
    const int labels = search->labels;
    GLOBAL const i32 *costs = search->surfaces > 1 ? f.informed : f.cost;
    LOCAL i32 *belief = profile(g, 0);
    for (int surface = 0; surface < search->surfaces; surface++) {
        const int at = plane_offset(f, labels, surface, item);
        FOR_ALL (l, labels)
            belief[l] = costs[at + l] + f.from_left[at + l] + f.from_right[at + l];
        level_message(g, belief, labels);
        int weights = 0, moment = 0;
        FOR_ALL (l, labels) {
            const int weight = most(NEARLY - belief[l], 0);
            weights += weight;
            moment += weight * l;
        }
        weights = most(group_sum(g, weights), 1);
        moment = group_sum(g, moment);
        const int found = moment / weights * 256 + moment % weights * 256 / weights;
        if (THREAD_X == 0)
            track(f, MV_FOUND + surface)[item] = found;
        if (argument == MV_COARSE)
            continue;
        weights = moment = 0;
        FOR_ALL (l, labels) {
            const int room = most(PLAUSIBLY - belief[l], 0), weight = room * room >> 8;
            weights += weight;
            moment += weight * distance_of(256 * l, found);
        }
        weights = most(group_sum(g, weights), 1);
        moment = group_sum(g, moment);
        if (THREAD_X == 0)
            track(f, MV_SPREAD + surface)[item] = moment / weights;
    }
}
