/* Bruch's membrane under a raised pigment epithelium. The outer search follows the epithelium's underside.
 * The membrane is smooth and does not rise with it, so it lies near that line's lower hull, and is sought
 * there. */

enum { MEMBRANE_UM = 128, ELEVATION_UM = 14, FLANK_UM = 640, RIM_UM = 128, FOOT_UM = 192 };

/* Heights here count 16ths of a micrometre, downward. A bend is the sag of an arc 4096 um wide. */
enum { FINE = 16, ARC_UM = 4096, DOME = 110 * FINE, CIRCLE_DOME = 600 * FINE, DEEPEST_BOWL = -320 * FINE };

/* How far above the chord from `first` to `last` an arc lies at a node. */
DEVICE int sag_at(const frame f, int bend, int first, int last, int node) {
    const int um = least(f.plan->node_um, 256);
    return (int)((i64)((node - first) * um) * ((last - node) * um) * bend / (ARC_UM * ARC_UM / 4));
}

DEVICE int arc_at(const frame f, LOCAL const i32 *depths, int bend, int first, int last, int node) {
    return depths[first] + (depths[last] - depths[first]) * (node - first) / most(last - first, 1) -
           sag_at(f, bend, first, last, node);
}

/* The hull of the anchors, made of arcs. It follows the depths themselves outside them, and across the disc.
 */
DEVICE void lay_hull(const frame f, LOCAL const i32 *depths, LOCAL const i32 *is_anchor, int bend,
                     LOCAL i32 *corners, LOCAL i32 *hull) {
    BARRIER();
    if (THREAD_X == 0) {
        int count = 0;
        for (int n = 0; n < f.nodes; n++) {
            if (!is_anchor[n])
                continue;
            while (count > 1 && is_anchor[corners[count - 1]] == 1 &&
                   depths[corners[count - 1]] <
                       arc_at(f, depths, bend, corners[count - 2], n, corners[count - 1]))
                count--;
            corners[count++] = n;
        }
        corners[-1] = count;
    }
    BARRIER();
    FOR_ALL (n, f.nodes) {
        int low = 0, high = corners[-1] - 1;
        const int inside = high > 0 && n >= corners[0] && n <= corners[high];
        while (inside && high - low > 1)
            *(corners[(low + high) / 2] <= n ? &low : &high) = (low + high) / 2;
        hull[n] =
            inside ? most(arc_at(f, depths, bend, corners[low], corners[high], n), depths[n]) : depths[n];
    }
    BARRIER();
}

/* The bend of the arc that leaves two nodes as the hull arrives at them. */
DEVICE int bend_between(const frame f, LOCAL const i32 *hull, int first, int last, int otherwise) {
    const int flank = nodes_in(f, FLANK_UM), left = least(flank, first),
              right = least(flank, f.nodes - 1 - last);
    if (3 * least(left, right) < flank || flank == 0)
        return otherwise;
    // NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult): it supposes a hull of no nodes
    const int turn =
        (hull[last + right] - hull[last]) * 256 / right - (hull[first] - hull[first - left]) * 256 / left;
    // NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult)
    const int um = least(f.plan->node_um, 256);
    return (int)((i64)turn * (ARC_UM * ARC_UM / 8 / 256) / (um * um * (last - first + (left + right) / 2)));
}

/* How sharply the line turns upward near a node, or 0 if there is nothing to see beyond it. */
DEVICE int foot_at(const frame f, LOCAL const i32 *depths, LOCAL const i32 *is_seen, int node, int side) {
    const int arm = most(nodes_in(f, FOOT_UM), 1);
    int sharpest = -NEVER;
    for (int i = 0; i <= arm; i++) {
        const int n = node - side * i, outer = n + side * arm, inner = n - side * arm;
        if (least(outer, inner) >= 0 && most(outer, inner) < f.nodes && is_seen[outer])
            sharpest = most(sharpest, depths[n] - (depths[outer] + depths[inner]) / 2);
    }
    return sharpest == -NEVER ? 0 : sharpest;
}

/* The eye's own wall may bulge too, but it does so smoothly. An elevation stands on feet. */
DEVICE int is_elevation(const frame f, const run r, LOCAL const i32 *depths, LOCAL const i32 *hull,
                        LOCAL const i32 *is_seen) {
    int highest = 0;
    for (int n = r.first; n <= r.last; n++)
        highest = most(highest, is_seen[n] * (hull[n] - depths[n]));
    const int left = foot_at(f, depths, is_seen, most(r.first - 1, 0), -1);
    const int right = foot_at(f, depths, is_seen, least(r.last + 1, f.nodes - 1), 1);
    /* Drusen that run together show their feet between them. */
    int inner = 0;
    const int arm = most(nodes_in(f, FOOT_UM), 1);
    for (int n = r.first + 2 * arm; n <= r.last - 2 * arm; n++)
        inner = most(inner, is_seen[n] * (depths[n] - (depths[n - arm] + depths[n + arm]) / 2));
    const int sharper = most(most(left, right), inner),
              blunter = most(least(left, right), least(inner, most(left, right)));
    /* A long, low sliver is the hull's own misfit. A saturated epithelium runs into the choroid, and its
     * underside then wanders. */
    const int lowest_um = most(ELEVATION_UM, width_um(f, r) / 40) + glare(f) / 4;
    return highest > lowest_um * FINE && blunter > 3 * FINE && sharper + blunter > 11 * FINE;
}

/* Places the band for the membrane. MV_BASE is left at the underside, and MV_BM on the arc beneath it. */
STAGE(span_elevations) {
    LOCAL i32 *depths = profile(g, 0), *is_anchor = profile(g, 1), *corners = profile(g, 2),
              *hull = profile(g, 3), *is_seen = profile(g, 4);
    const int rim = nodes_in(f, RIM_UM);
    FOR_ALL (n, f.nodes) {
        const int base = track(f, MV_BASE)[n] = track(f, MV_BM)[n];
        depths[n] = (int)((i64)base * 256 * FINE / f.plan->per_um);
        const int gap = track(f, MV_GAP)[n];
        is_seen[n] = gap != MV_DISC && gap != MV_UNSEEN && track(f, MV_CHOROID)[n] >= 0 &&
                     track(f, MV_BANDING)[n] > 96;
    }
    BARRIER();
    FOR_ALL (n, f.nodes) {
        int clear = 1;
        for (int i = -rim; i <= rim; i++)
            clear &= is_seen[within(n + i, 0, f.nodes - 1)];
        const int beside_disc = track(f, MV_GAP)[most(n - rim, 0)] == MV_DISC ||
                                track(f, MV_GAP)[least(n + rim, f.nodes - 1)] == MV_DISC;
        is_anchor[n] = beside_disc ? 2 : clear;
    }
    int dome = f.plan->has_fovea ? DOME : CIRCLE_DOME;
    lay_hull(f, depths, is_anchor, dome, corners, hull);
    /* A deep bowl would hide a low elevation. */
    const int bowl = within(bend_between(f, hull, f.nodes / 4, f.nodes * 3 / 4, 0), DEEPEST_BOWL, 0);
    dome += bowl / 2;
    lay_hull(f, depths, is_anchor, dome, corners, hull);
    LOCAL i32 *is_raised = is_anchor, *arcs = corners;
    FOR_ALL (n, f.nodes) {
        is_raised[n] = hull[n] - depths[n] > 3 * FINE && track(f, MV_GAP)[n] != MV_DISC;
        arcs[n] = -NEVER;
    }
    BARRIER();
    FOR_RUNS (r, is_raised)
        if (is_elevation(f, r, depths, hull, is_seen)) {
            const int first = most(r.first - 1, 0), last = least(r.last + 1, f.nodes - 1);
            const int bend = within(bend_between(f, hull, first, last, bowl), DEEPEST_BOWL, dome);
            for (int n = r.first; n <= r.last; n++)
                arcs[n] = arc_at(f, depths, bend, first, last, n);
        }
    BARRIER();
    FOR_ALL (n, f.nodes) {
        const int depth =
            arcs[n] > depths[n] ? (int)((i64)arcs[n] * f.plan->per_um / (256 * FINE)) : track(f, MV_BASE)[n];
        track(f, MV_BM)[n] = depth;
        track(f, MV_BAND_TOP)[n] = depth - depth_of_um(f, MEMBRANE_UM / 2);
        track(f, MV_BAND_BOTTOM)[n] = depth + depth_of_um(f, MEMBRANE_UM / 2);
    }
}

/* Cells are 4 um deep. The membrane is a thin bright line, or the choroid's start under clear fluid. */
STAGE(cost_membrane) {
    enum { MIDDLE = SURFACE_CELLS / 2, CELL_UM = MEMBRANE_UM / SURFACE_CELLS };
    LOCAL i32 *level = profile(g, 0);
    load_profile(f, level, item, SURFACE_CELLS, nodes_in(f, PROFILE_UM));
    accumulate(g, 0, 1, SURFACE_CELLS);
    const int raised = um_of_depth(f, track(f, MV_BM)[item] - track(f, MV_BASE)[item]);
    const int base = MIDDLE - raised / CELL_UM;
    GLOBAL i32 *cost = f.cost + plane_offset(f, SURFACE_CELLS, 0, item);
    FOR_ALL (l, SURFACE_CELLS) {
        const int line = mean_of(level, l - 3, l), above = mean_of(level, l - 7, l - 3);
        const int evidence = within(line - above, -16, 32) + within(line - mean_of(level, l, l + 3), -16, 32);
        /* The epithelium itself is no evidence. */
        cost[l] = raised == 0 ? 64 * distance_of(l, MIDDLE)
                              : distance_of(l, MIDDLE) * 16 / 16 + 16 * most(base - l, 0) -
                                    (l > base + 5 ? evidence : 4);
    }
}

STAGE(settle_membrane) {
    FOR_ALL (n, f.nodes) {
        const int base = track(f, MV_BASE)[n], span = depth_of_um(f, MEMBRANE_UM),
                  raised = track(f, MV_BM)[n] - base;
        if (raised == 0)
            continue;
        const int label = smoothed(f, track(f, MV_FOUND), n, nodes_in(f, SMOOTH_EZ_UM));
        track(f, MV_BM)[n] = most(track(f, MV_BAND_TOP)[n] + span * label / (256 * SURFACE_CELLS), base);
        track(f, MV_DOUBT + MV_BM)[n] += span * track(f, MV_SPREAD)[n] / (256 * SURFACE_CELLS) + raised / 16;
    }
}
