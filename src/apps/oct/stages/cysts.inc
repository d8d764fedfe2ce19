/* Fluid within the retina. A cyst is darker than the nuclear layers, but so is a shadow, and so are Henle's
 * fibres. So several signs are weighed for each cell of the inner band, and the cells count only near a leak:
 * a place where the signs leave no doubt. */

enum { MYOID_UM = 28, WALL_REACH_UM = 352, LEAK_UM = 640, SMALLEST_LEAK = 800 /* um2 */ };

/* Log odds count 256ths. */
enum { SURE = 768, LIKELY_ENOUGH = -260, IMPOSSIBLE = -2048 };

/* The level that the outer nuclear layer would have at a node, under the light that reaches it. */
DEVICE int local_nuclei(const frame f, int node) {
    /* Cysts darken the inner layers' level too, but not the epithelium's. */
    const int pooled = pooled_level(f, GCIPL, node), lit = plexiform_level(f) * lit_at(f, node) / FULL;
    const int inner =
        within(most(pooled, (pooled + lit) / 2), plexiform_level(f) * 5 / 8, plexiform_level(f) * 9 / 8);
    return nuclear_level(f) * inner / plexiform_level(f) * least(track(f, MV_LIGHT)[node] + 32, 256) >> 8;
}

/* What the whole column adds to the odds: its swelling, and outer bands that show it to be lit. Where the
 * nuclei are bright, more tissue is darker than they are. */
DEVICE int column_odds(const frame f, int node) {
    const int ez = track(f, MV_EZ)[node];
    return (35 * ramp(um_of_depth(f, ez - track(f, MV_IPL_INL)[node]), 160, 260) +
            25 * ramp(um_of_depth(f, ez - track(f, MV_ILM)[node]), 220, 330) +
            26 * track(f, MV_BANDING)[node] - 60 * 256 * nuclear_level(f) / plexiform_level(f) - 131 * 256) >>
           4;
}

/* What a leak's odds lose where healthy nuclei look like one: they are tall and dark in the pit, and darker
 * still where the beam meets them at a slant. At the scan's ends the lines themselves are least sure. */
DEVICE int excuse_at(const frame f, int node) {
    enum { END_UM = 200, ARM_UM = 320, PIT_SWELLING_UM = 100 };
    if (least(node, f.nodes - 1 - node) < nodes_in(f, END_UM))
        return -IMPOSSIBLE;
    const int arm = most(nodes_in(f, ARM_UM), 1), before = most(node - arm, 0),
              after = least(node + arm, f.nodes - 1);
    const int slope = 256 * um_of_depth(f, distance_of(track(f, MV_BASE)[after], track(f, MV_BASE)[before])) /
                      ((after - before) * f.plan->node_um);
    return (6 * track(f, MV_PIT)[node] * openness(band_um(f, node) - PIT_SWELLING_UM) >> 8) +
           14 * within(slope - 24, 0, 64);
}

/* The brightest tissue within reach on one side of a node, as a sum of three cells. */
DEVICE void load_wall(const frame f, LOCAL i32 *wall, int node, int side) {
    FOR_ALL (l, CELLS)
        wall[l] = 0;
    for (int i = 1; i <= most(nodes_in(f, WALL_REACH_UM), 1); i += 1 + i / 3) {
        GLOBAL const i32 *band = f.band + within(node + side * i, 0, f.nodes - 1) * CELLS;
        FOR_APART (l, CELLS) {
            const int first = within(l - 1, 0, CELLS - 3);
            wall[l] = most(wall[l], band[first] + band[first + 1] + band[first + 2]);
        }
    }
}

/* Leaves each cell's log odds of being fluid in the cost plane. MV_LEAK is the height of the sure ones, in
 * 16ths of a micrometre. */
STAGE(weigh_cysts) {
    enum { NARROW, WIDE, OWN, ROOF, BASE, LEFT, RIGHT };
    LOCAL i32 *narrow = profile(g, NARROW), *wide = profile(g, WIDE), *own = profile(g, OWN);
    load_profile(f, narrow, item, CELLS, nodes_in(f, 12));
    load_profile(f, wide, item, CELLS, nodes_in(f, SMOOTH_BOUNDARY_UM));
    load_wall(f, profile(g, LEFT), item, -1);
    load_wall(f, profile(g, RIGHT), item, 1);
    if (THREAD_X == 0) {
        own[-1] = local_nuclei(f, item);
        own[-2] = column_odds(f, item);
        own[-3] = excuse_at(f, item);
    }
    accumulate(g, NARROW, 2, CELLS);
    const int um = band_um(f, item), near = within(10 * CELLS / um, 1, 8),
              far = within(40 * CELLS / um, 1, MARGIN - 1), end = CELLS - MYOID_UM * CELLS / um;
    FOR_APART (l, CELLS)
        own[l] = mean_of(narrow, l - near, l + near + 1);
    BARRIER();
    /* The brightest tissue above each cell, and below it. */
    FOR_ALL (upward, 2)
        for (int i = 0, brightest = -FULL; i < CELLS; i++) {
            const int l = upward ? CELLS - 1 - i : i;
            brightest = l < end - near ? most(brightest, own[l]) : brightest;
            profile(g, ROOF + upward)[l] = brightest;
        }
    BARRIER();
    const int nuclei = own[-1], usual = own[-2], excuse = own[-3], cell = 256 * um / CELLS;
    const int myoid = mean_of(narrow, most(CELLS - 56 * CELLS / um, 0), CELLS - 24 * CELLS / um);
    const int by_contrast = 65536 / most(plexiform_level(f) - nuclear_level(f), FULL / 8),
              by_nuclei = 65536 / most(nuclear_level(f), 24);
    const int first = 10 * CELLS / um,
              is_lit = !track(f, MV_GAP)[item] && track(f, MV_BANDING)[item] >= 48 && glare(f) < 256;
    /* Without a roof, a space is the vitreous. */
    const int dimmest_roof = most(nuclear_level(f) * 3 / 8, plexiform_level(f) / 8);
    GLOBAL i32 *odds = f.cost + item * CELLS;
    int sure = 0;
    FOR_APART (l, CELLS) {
#define DARKER(level, than, low, high) within(((than) - (level)) * by_contrast >> 8, low, high)
        const int wall = least(profile(g, LEFT)[l], profile(g, RIGHT)[l]) * 85 >> 8;
        const int dark = 54 * within((nuclei - own[l]) * by_nuclei >> 8, 0, 256) -
                         65 * DARKER(own[l], nuclei, 0, 256) +
                         48 * DARKER(mean_of(wide, l - near, l + near + 1), nuclei, -256, 256) +
                         31 * DARKER(mean_of(narrow, l - far, l + far + 1), nuclei, -256, 256);
        const int enclosed = 9 * DARKER(own[l], wall, 0, 384) + 19 * DARKER(own[l], myoid, -256, 256) +
                             16 * DARKER(own[l], profile(g, BASE)[l], 0, 256) +
                             21 * DARKER(own[l], profile(g, ROOF)[l], 0, 256);
#undef DARKER
        /* Healthy nuclei reach no higher than this begins to count. */
        const int high = 47 * within((((CELLS - l) * cell >> 8) - 80) * 2, 0, 256);
        const int is_inside = (l >= first) & (l < end) & is_lit & (profile(g, ROOF)[l] > dimmest_roof);
        odds[l] = is_inside ? most(usual + ((dark + enclosed + high) >> 4), IMPOSSIBLE) : IMPOSSIBLE;
        sure += within(odds[l] - excuse, 0, SURE);
    }
    sure = group_sum(g, sure);
    if (THREAD_X == 0)
        track(f, MV_LEAK)[item] = sure / (SURE / 16) * um / CELLS;
}

/* Sets a bit for each coarse row of each column of a node. */
STAGE(mark_cysts) {
    const int first_column = item * f.plan->node_columns,
              columns = least(f.plan->node_columns, f.width - first_column);
    const int reach = nodes_in(f, LEAK_UM), row = f.plan->row_pixels * MV_OCT_SUBPIXELS;
    int leak = 0;
    FOR_ALL (i, 2 * reach + 1)
        leak += item + i >= reach && item + i - reach < f.nodes ? track(f, MV_LEAK)[item + i - reach] : 0;
    const int area = group_sum(g, leak) / 16 * f.plan->node_um; /* in square micrometres */
    /* Speckle makes small leaks of its own. */
    const int contrast = most(plexiform_level(f) - nuclear_level(f), FULL / 8);
    const int grain = ramp(256 * track(f, MV_FRAME_LEVELS)[MV_NOISE] / contrast, 56, 128);
    const int smallest = SMALLEST_LEAK + 64 * grain;
    /* Nothing can be darker than a retina that is itself lost in the noise. */
    const int is_seen = plexiform_level(f) > 4 * track(f, MV_FRAME_LEVELS)[MV_NOISE];
    const int is_wet = area > smallest && is_seen && !track(f, MV_GAP)[item];
    const int threshold = LIKELY_ENOUGH + ramp(area, 2 * smallest + 4 * SMALLEST_LEAK, smallest);
    FOR_ALL (i, columns * f.plan->cyst_words) {
        const int column = i % columns, word = i / columns;
        u32 bits = 0;
        if (is_wet) {
            /* A column lies between its own node and the nearer neighbour. */
            const int offset = 256 * (2 * column + 1 - f.plan->node_columns) / (2 * f.plan->node_columns);
            GLOBAL const i32 *own = f.cost + item * CELLS,
                             *other = f.cost + within(item + (offset < 0 ? -1 : 1), 0, f.nodes - 1) * CELLS;
            const int top = track_at(f, MV_BAND_TOP, item, column),
                      span = most(track_at(f, MV_BAND_BOTTOM, item, column) - top, 1);
            const int end = least((top + span) / row, 32 * word + 32), share = distance_of(offset, 0);
            for (int r = most(top / row, 32 * word); r < end; r++) {
                const int l = within((r * row + row / 2 - top) * CELLS / span, 0, CELLS - 1);
                bits |= (u32)(own[l] + ((other[l] - own[l]) * share >> 8) > threshold) << r % 32;
            }
        }
        f.cysts[word * f.width + first_column + column] = bits;
    }
}
