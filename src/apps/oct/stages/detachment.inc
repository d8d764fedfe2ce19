/* Fluid under the retina. The outer search leaves EZ on the pigment epithelium there. The fluid's roof is one
 * more surface, which lies on that floor wherever there is no fluid, and so must leave it and come back. */

/* Label FLOOR is the top of the pigment epithelium, and the labels above it are coarse rows. */
enum { SHALLOWEST_SPACE_UM = 20, SEGMENTS_UM = 36 };

/* What a space from one edge to another gains. It pays for all in it that is brighter than nuclei, such as an
 * ellipsoid band. It gains by being darker than they are right down to its floor, which a cyst is not. */
DEVICE int space_gain(const frame f, LOCAL const i32 *level, LOCAL const i32 *excess, int roof, int floor) {
    const int end = most(floor, roof + 1), band = least(rows_in(f, 24), MARGIN / 4),
              row_um = um_of_depth(f, f.plan->row_pixels * 256);
    const int space = most(mean_of(level, roof, end), mean_of(level, most(end - band, roof), end) - 12);
    const int cover = mean_of(level, roof - band, roof) - mean_of(level, roof, least(roof + 2 * band, end));
    /* Photoreceptors have their nuclei above them, where the plexiform layers have more of the same. */
    const int nearer = mean_of(level, roof - 3 * band, roof - 2 * band),
              farther = mean_of(level, roof - 4 * band, roof - 3 * band);
    const int crest = most(mean_of(level, roof - band, roof), mean_of(level, roof - 2 * band, roof - band));
    /* A low dome in a swollen retina is no darker than the nuclei, and is known by its roof alone. */
    const int low = ramp((end - roof) * row_um, 190, 130);
    const int ridge = within(crest - most(least(nearer, farther), space), 0, 64) * 6 +
                      within(crest - most(most(nearer, farther), most(space, 0)), 0, 64) * (30 * low >> 8);
    const int tissue = least((excess[end] - excess[roof]) * row_um * 5 >> 6, 400);
    return within(-space, -32, 32) * 24 / 16 + within(cover, 0, 96) * 12 / 16 + ridge / 16 -
           (tissue * (9 * 256 - 3 * low) >> 12) - 64;
}

/* Under fluid the outer search may have taken the epithelium's own top for EZ. */
DEVICE int may_be_bare(const frame f, int node) {
    return um_of_depth(f, track(f, MV_OS_RPE)[node] - track(f, MV_EZ)[node]) < 40;
}

/* The light that reaches a node's pigment epithelium, out of FULL. */
DEVICE int lit_at(const frame f, int node) {
    return within(level_of(f, track(f, MV_PIGMENT)[node]) * 19 / 16, FULL / 4, FULL);
}

STAGE(cost_roof) {
    enum { LEVEL, EXCESS };
    LOCAL i32 *level = profile(g, LEVEL), *excess = profile(g, EXCESS);
    load_cells(f, level, CELLS, FLOOR, track(f, MV_OS_RPE), item, nodes_in(f, SURFACE_PROFILE_UM));
    /* Nuclei are 0 here, and the inner retina 64. A shadow is dark too, and so is lifted. */
    const int rpe = track(f, MV_OS_RPE)[item], ez = track(f, MV_EZ)[item];
    const int is_settled = track(f, MV_GAP)[item] || track(f, MV_CUFF)[item];
    const int lit = lit_at(f, item);
    const int nuclei = nuclear_level(f), contrast = most(plexiform_level(f) - nuclei, FULL / 6);
    const int turbid = 10 + (ramp(um_of_depth(f, rpe - track(f, MV_ILM)[item]), 320, 440) * 14 >> 8);
    const int scale = 64 * 256 / contrast, lift = 256 * FULL / lit;
    FOR_ALL (l, CELLS) {
        level[l] = ((level[l] * lift >> 8) - nuclei) * scale >> 8;
        excess[l] = within(level[l] - turbid, 0, 96);
    }
    accumulate(g, LEVEL, 2, CELLS);
    const int floor = FLOOR - rows_in(f, 8), shallowest = rows_in(f, SHALLOWEST_SPACE_UM);
    const int bare_floor = may_be_bare(f, item) ? floor - row_at(f, rpe) + row_at(f, ez) : floor;
    const int doubt = 16 + (ramp(um_of_depth(f, track(f, MV_BM)[item] - ez), 48, 72) * 24 >> 8);
    const int thickness = rpe - track(f, MV_ILM)[item];
    const int highest = FLOOR - row_at(f, thickness) + rows_in(f, THINNEST_RETINA_UM);
    /* Fluid adds to a whole retina. In a thin one, a dark layer on the epithelium is nuclei. */
    const int found = FLOOR - row_at(f, rpe - ez), thin = ramp(um_of_depth(f, thickness), 310, 220) * 64 >> 8;
    /* An exudate makes a bright roof too, but it dims the floor. */
    const int shadow = ramp(lit, FULL * 3 / 4, FULL * 3 / 8) * 48 >> 8;
    GLOBAL i32 *cost = f.cost + plane_offset(f, CELLS, 0, item);
    FOR_ALL (l, CELLS) {
        if (l < highest - 8 && !is_settled) {
            cost[l] = 320;
            continue;
        }
        int gain = l > FLOOR - shallowest ? -4 : most(space_gain(f, level, excess, l, floor), -128);
        if (l < bare_floor - 1)
            gain = most(gain, space_gain(f, level, excess, l, bare_floor) - doubt);
        else if (bare_floor < floor)
            gain = most(gain, -12);
        gain -= (l < found ? thin + shadow : 0) + (item == 0 || item == f.nodes - 1 ? 400 : 0);
        cost[l] = l == FLOOR ? 0 : is_settled ? 128 : within(highest - l, 0, 8) * 16 - gain;
    }
}

/* The depth of the roof that the search found, or of a hole's cuff, or of the floor. */
DEVICE int found_roof(const frame f, int node) {
    const int height = (256 * FLOOR - track(f, MV_FOUND)[node]) * f.plan->row_pixels;
    return track(f, MV_OS_RPE)[node] - most(height, track(f, MV_CUFF)[node]);
}

/* EZ above fluid is the top of the bright band that forms the roof. */
STAGE(lift_ez) {
    enum { COUNT = 48, ROOF = 40 };
    LOCAL i32 *level = profile(g, 0);
    const int node = item;
    if (track(f, MV_FOUND)[item] > 256 * FLOOR - 64 && !track(f, MV_CUFF)[item]) {
        if (THREAD_X == 0)
            track(f, MV_LIFTED_EZ)[item] = depth_of_um(f, SEGMENTS_UM);
        return;
    }
    const int radius = nodes_in(f, SMOOTH_BOUNDARY_UM), rows = coarse_rows(f);
    FOR_ALL (l, COUNT)
        level[l] = 0;
    for (int i = -radius; i <= radius; i++) {
        const int n = within(node + i, 0, f.nodes - 1), first = row_at(f, found_roof(f, n)) - ROOF;
        FOR_ALL (l, COUNT)
            level[l] += most(cells_of(f, n)[within(first + l, 0, rows - 1)], 0);
    }
    FOR_ALL (l, COUNT)
        level[l] = level[l] / (2 * radius + 1) * gain(f) >> 12;
    accumulate(g, 0, 1, COUNT);
    const int lowest = rows_in(f, 16), usual = rows_in(f, SEGMENTS_UM), reach = rows_in(f, 16);
    int best = NEVER;
    FOR_ALL (i, least(rows_in(f, 80), ROOF - lowest)) {
        const int above = lowest + i,
                  cost = 16 * distance_of(above, usual) / usual - rise_at(level, ROOF - above, reach, reach);
        best = least(best, (cost + 4096) * 64 + above);
    }
    best = group_least(g, best);
    if (THREAD_X == 0)
        track(f, MV_LIFTED_EZ)[node] = (best & 63) * 256 * f.plan->row_pixels;
}

/* The depth of the bright outer bands that the outer search found, in micrometres. */
DEVICE int outer_bands_um(const frame f, int node) {
    const int n = within(node, 0, f.nodes - 1);
    return um_of_depth(f, track(f, MV_BM)[n] - track(f, MV_EZ)[n]);
}

/* Profiles of the nodes whose roof is lifted. The last two are 256ths of the way from nuclei to the inner
 * retina. */
enum {
    HEIGHT, /* in micrometres */
    SPACE,  /* its level */
    STEP,   /* how much brighter than the space its roof is */
    LINING, /* and its lowest part, where a cyst has the myoids */
    POCKET_PROFILES
};

enum { ROOF_BAND_UM = 24, BEYOND_DOUBT = 4096 /* log odds */ };

DEVICE void read_signs(const frame f, LOCAL group *g, int n) {
    const int ez = track(f, MV_EZ)[n], roof = found_roof(f, n), height = track(f, MV_OS_RPE)[n] - roof,
              band = depth_of_um(f, ROOF_BAND_UM);
    const int space = profile(g, SPACE)[n] = level_between(f, n, roof + height / 8, roof + height * 5 / 8);
    const int inner = within(track(f, MV_BRIGHT_TOP)[n], plexiform_level(f) / 2, plexiform_level(f));
    const int contrast = most(inner - nuclear_level(f) * inner / plexiform_level(f), FULL / 8);
    const int ridge =
        most(level_between(f, n, roof - band, roof), level_between(f, n, roof - 2 * band, roof - band));
    const int lining = level_between(f, n, ez - band * 4 / 3, ez - band / 3);
    profile(g, STEP)[n] = within(256 * (ridge - space) / contrast, -128, 512);
    profile(g, LINING)[n] = within(256 * (lining - space) / contrast, -256, 256);
}

/* How clearly a roof carries on beyond one end of its run, as the outer plexiform layer does. */
DEVICE int sequel_of(const frame f, LOCAL const i32 *heights, const run r, int side) {
    enum { REACH_UM = 320, LEEWAY_UM = 16 };
    const int end = side < 0 ? r.first : r.last, reach = most(nodes_in(f, REACH_UM), 1),
              band = depth_of_um(f, ROOF_BAND_UM);
    int height = 0, clearest = -NEVER;
    for (int i = 0; i <= reach; i++)
        height = most(height, heights[within(end - side * i, r.first, r.last)]);
    for (int um = height - LEEWAY_UM; um <= height + LEEWAY_UM; um += LEEWAY_UM) {
        int fall = 0;
        for (int i = 1; i <= reach; i++) {
            const int n = within(end + side * i, 0, f.nodes - 1),
                      roof = track(f, MV_OS_RPE)[n] - depth_of_um(f, um);
            fall += level_between(f, n, roof - band, roof) - level_between(f, n, roof, roof + band);
        }
        clearest = most(clearest, fall / reach);
    }
    return 256 * clearest / most(plexiform_level(f) - nuclear_level(f), FULL / 8);
}

/* What a run of lifted nodes looks like. */
typedef struct pocket {
    int um;
    int space, step, lining, rough_um, floor_um, light; /* means, in which its thin margins count less */
    int slope_step;                                     /* the step where the roof rises and falls */
    int cliffs;                                         /* 256ths of its height that are steep */
} pocket;

DEVICE pocket survey_pocket(const frame f, LOCAL group *g, const run r) {
    LOCAL const i32 *heights = profile(g, HEIGHT);
    pocket s = {0, 0, 0, 0, 0, 0, 0, 0, 0};
    int weights = 1, highest = 1, travel = 1;
    for (int n = r.first; n <= r.last; n++) {
        const int weight = least(heights[n], 64), before = most(n - 1, 0), after = least(n + 1, f.nodes - 1);
        /* Healthy outer segments are dark too, and longest at the fovea. */
        const int segments = um_of_depth(f, track(f, MV_OS_RPE)[n] - track(f, MV_EZ)[n]);
        s.um = most(s.um, heights[n] > segments || segments > 62 ? heights[n] : 0);
        highest = most(highest, heights[n]);
        s.space += weight * profile(g, SPACE)[n];
        s.step += weight * profile(g, STEP)[n];
        s.lining += weight * profile(g, LINING)[n];
        s.rough_um += weight * um_of_depth(f, distance_of(2 * found_roof(f, n),
                                                          found_roof(f, before) + found_roof(f, after)));
        s.floor_um += weight * outer_bands_um(f, n);
        s.light += weight * lit_at(f, n);
        weights += weight;
        const int left = most(heights[n] - heights[before], 0), right = most(heights[n] - heights[after], 0),
                  gentle = f.plan->node_um * 3 / 8;
        s.slope_step += (left + right) * profile(g, STEP)[n];
        s.cliffs += most(left - gentle, 0) + most(right - gentle, 0);
        travel += left + right;
    }
    s.space /= weights;
    s.step /= weights;
    s.lining /= weights;
    s.rough_um /= weights;
    s.floor_um /= weights;
    s.light /= weights;
    s.slope_step /= travel;
    s.cliffs = 256 * s.cliffs / highest;
    return s;
}

/* No one sign tells fluid from dark nuclei, a row of cysts or the shadow of exudates, so their log odds are
 * summed, in 1024ths. The roof should come down to the floor smoothly, and be seen to. The floor should be
 * lit, and have lost the photoreceptors that it has on both sides. A detachment may be too wide to show
 * either side. */
DEVICE int fluid_odds(const frame f, LOCAL group *g, const run r) {
    enum { SHALLOWEST_UM = 28, NARROWEST_UM = 192, WIDE_UM = 2000, BARE_UM = 32 };
    const pocket s = survey_pocket(f, g, r);
    if (s.um < SHALLOWEST_UM || width_um(f, r) < most(3 * s.um, NARROWEST_UM))
        return -BEYOND_DOUBT;
    if (width_um(f, r) > WIDE_UM && s.floor_um < BARE_UM && 2 * s.space < nuclear_level(f) && s.step > 256 &&
        s.light > 192)
        return BEYOND_DOUBT;
    const int margin = most(nodes_in(f, NARROWEST_UM), 1);
    const int lost_um =
        (outer_bands_um(f, r.first - margin) + outer_bands_um(f, r.last + margin)) / 2 - s.floor_um;
    const int sequel = (sequel_of(f, profile(g, HEIGHT), r, -1) + sequel_of(f, profile(g, HEIGHT), r, 1)) / 2;
    const int space = 39 * least(s.um, 80) - 7 * within(s.um, 100, 300) - 59 * within(s.space, 0, 64) -
                      40 * within(s.lining, -32, 96);
    const int roof = 10 * within(s.step, 128, 448) + 7 * within(s.slope_step, 0, 384) -
                     234 * least(s.rough_um, 12) - 6 * least(s.cliffs, 384) - 7 * within(sequel, -64, 192);
    const int floor =
        182 * within(lost_um, -4, 20) - 116 * within(s.floor_um, 28, 60) + 36 * most(s.light, 160);
    return space + roof + floor - 6700;
}

/* A close call leaves EZ unsure by the pocket's height times the chance of the other answer. It is tripled
 * here, as a search's margin counts about a third. */
DEVICE int margin_of_call(int odds, int height) {
    const int closeness = ramp(distance_of(odds, 0), BEYOND_DOUBT, 0);
    return (3 * height * (closeness * closeness >> 9)) >> 8;
}

/* EZ leaves the floor gradually at a space's margins. */
STAGE(settle_roof) {
    LOCAL i32 *height = profile(g, POCKET_PROFILES), *is_lifted = profile(g, POCKET_PROFILES + 1),
              *is_wet = profile(g, POCKET_PROFILES + 2), *margin = profile(g, POCKET_PROFILES + 3);
    FOR_ALL (n, f.nodes) {
        const int cuff = track(f, MV_CUFF)[n];
        height[n] = track(f, MV_OS_RPE)[n] - found_roof(f, n);
        profile(g, HEIGHT)[n] = um_of_depth(f, height[n]);
        is_lifted[n] = !cuff && height[n] > depth_of_um(f, 6);
        is_wet[n] = cuff && !track(f, MV_GAP)[n];
        margin[n] = 0;
        if (is_lifted[n])
            read_signs(f, g, n);
    }
    BARRIER();
    FOR_RUNS (r, is_lifted)
        for (int n = r.first, odds = fluid_odds(f, g, r); n <= r.last; n++) {
            is_wet[n] = odds > 0 && !track(f, MV_GAP)[n];
            margin[n] = margin_of_call(odds, height[n]);
        }
    BARRIER();
    FOR_ALL (n, f.nodes) {
        const int rpe = track(f, MV_ROOF)[n] = track(f, MV_OS_RPE)[n], ez = track(f, MV_EZ)[n];
        if (!is_wet[n]) {
            track(f, MV_DOUBT + MV_EZ)[n] = most(track(f, MV_DOUBT + MV_EZ)[n], margin[n]);
            continue;
        }
        const int roof =
            rpe - (height[most(n - 1, 0)] + 2 * height[n] + height[least(n + 1, f.nodes - 1)]) / 4;
        const int is_bare =
            may_be_bare(f, n) && roof < ez && level_between(f, n, ez, rpe) > plexiform_level(f);
        const int floor = track(f, MV_OS_RPE)[n] = is_bare ? ez : rpe;
        const int segments = smoothed(f, track(f, MV_LIFTED_EZ), n, nodes_in(f, SMOOTH_BOUNDARY_UM));
        const int share = ramp(um_of_depth(f, rpe - roof), 0, 32);
        const int lifted = roof - ((segments * share + (rpe - ez) * (256 - share)) >> 8);
        track(f, MV_EZ)[n] = most(least(lifted, ez), track(f, MV_ILM)[n]);
        track(f, MV_ROOF)[n] = level_between(f, n, roof, floor) < plexiform_level(f)
                                   ? within(roof, track(f, MV_EZ)[n], floor)
                                   : floor;
        track(f, MV_DOUBT + MV_EZ)[n] =
            most(track(f, MV_SPREAD)[n] * f.plan->row_pixels + depth_of_um(f, 6), margin[n]);
    }
}
