/* Where there is no retina: a hole through it, or the optic disc. */

enum { PIGMENT_UM = 28 };

/* What a column holds: its brightest tissue above the outer bands, and the level under its surface. */
STAGE(survey_column) {
    LOCAL i32 *level = profile(g, 0);
    const int ez = track(f, MV_EZ)[item], ilm = track(f, MV_ILM)[item];
    load_cells(f, level, CELLS, FLOOR, track(f, MV_EZ), item,
               13 * track(f, MV_FRAME_LEVELS)[MV_NOISE] > plexiform_level(f));
    BARRIER();
    /* The back of the vitreous may bridge a hole, but is too thin to count. */
    const int top = FLOOR - row_at(f, ez - ilm) - rows_in(f, 16), thin = rows_in(f, 24);
    int filling = 0;
    FOR_ALL (l, FLOOR - rows_in(f, 16)) {
        int lowest = level[l];
        for (int i = 1; i < most(thin, 2); i++)
            lowest = least(lowest, level[most(l - i, 0)]);
        filling = most(filling, l < top ? 0 : lowest);
    }
    filling = group_most(g, filling);
    if (THREAD_X == 0) {
        /* Speckle alone gives an empty column some. */
        track(f, MV_FILLING)[item] = filling - most(track(f, MV_FRAME_LEVELS)[MV_NOISE] - 12, 0) * 11 / 16;
        track(f, MV_BRIGHT_TOP)[item] =
            level_between(f, item, ilm + depth_of_um(f, 32), ilm + depth_of_um(f, 112));
    }
}

/* Whether marks lie on both sides of a node, with at most `gap` nodes between them. */
DEVICE int is_bridged(const frame f, LOCAL const i32 *marks, int node, int gap) {
    int left = 0, right = 0;
    while (left <= gap && node - left >= 0 && !marks[node - left])
        left++;
    while (right <= gap && node + right < f.nodes && !marks[node + right])
        right++;
    return left + right <= gap + 1 && (node - left >= 0 || node + right < f.nodes);
}

DEVICE int has_lips(const frame f, const run r) {
    enum { LIP_UM = 480, THINNEST_LIP_UM = 270, WIDEST_UM = 3200 };
    int left = 0, right = 0;
    for (int i = 0; i <= most(nodes_in(f, LIP_UM), 1); i++) {
        const int before = most(r.first - i, 0), after = least(r.last + i, f.nodes - 1);
        left = most(left, track(f, MV_OS_RPE)[before] - track(f, MV_ILM)[before]);
        right = most(right, track(f, MV_OS_RPE)[after] - track(f, MV_ILM)[after]);
    }
    return r.first > 0 && r.last < f.nodes - 1 && width_um(f, r) <= WIDEST_UM &&
           um_of_depth(f, least(left, right)) > THINNEST_LIP_UM;
}

/* Over how many nodes the slope of Bruch's membrane is taken. */
DEVICE int flank_nodes(const frame f) {
    return most(nodes_in(f, 640), 1);
}

/* The depth of the plane through the ends of Bruch's membrane on both sides of a run. */
DEVICE int plane_at(const frame f, const run r, int node) {
    GLOBAL const i32 *bm = track(f, MV_BM);
    /* With one side only, it carries on at that side's slope. */
    const int last = f.nodes - 1, flank = flank_nodes(f);
    const int before = r.first == 0     ? least(r.last + 1, last)
                       : r.last == last ? most(r.first - 1 - flank, 0)
                                        : r.first - 1;
    const int after = r.first == 0     ? least(r.last + 1 + flank, last)
                      : r.last == last ? r.first - 1
                                       : r.last + 1;
    return bm[before] + (bm[after] - bm[before]) * (node - before) / most(after - before, 1);
}

/* In a wide hole, the search may have taken the bright choroid for the pigment epithelium, and that for the
 * surface or for retina. Gives the epithelium's true top, or 0. */
DEVICE int bare_floor_at(const frame f, const run r, int node) {
    const int rim = nodes_in(f, 128); /* where the line is already sinking */
    const run wider = {most(r.first - rim, 1), least(r.last + rim, f.nodes - 2)};
    const int ilm = track(f, MV_ILM)[node], plane = plane_at(f, wider, node),
              thick = depth_of_um(f, PIGMENT_UM);
    const int surface = level_between(f, node, ilm, ilm + depth_of_um(f, 24));
    if (distance_of(um_of_depth(f, plane - ilm), 16) < 64)
        return surface > FULL * 3 / 4 && 16 * track(f, MV_BRIGHT_TOP)[node] < 14 * surface ? ilm : 0;
    const int is_empty = ilm < plane && 4 * level_between(f, node, ilm, plane - 2 * thick) < nuclear_level(f);
    return is_empty && level_between(f, node, plane - thick, plane) > FULL * 5 / 8 ? plane - thick : 0;
}

/* A hole lies between thick lips, on a pigment epithelium that has lost its photoreceptors. */
DEVICE int is_hole(const frame f, const run r) {
    enum { BARE_UM = 72, THIN_UM = 46, NARROWEST_UM = 56 };
    int clear = 0, floor = 0, nuclei = 0;
    for (int n = r.first; n <= r.last; n++)
        if (track(f, MV_FILLING)[n] < nuclear_level(f) * 4 / 16 + plexiform_level(f) / 12) {
            const int ez = track(f, MV_EZ)[n];
            clear++;
            floor += um_of_depth(f, track(f, MV_BM)[n] - ez);
            nuclei += level_between(f, n, ez - depth_of_um(f, 160), ez - depth_of_um(f, 32));
        }
    /* In heavy speckle only a mean tells dark nuclei from none, and so the floor must be thin as well. */
    const int is_calm = 8 * track(f, MV_FRAME_LEVELS)[MV_NOISE] < nuclear_level(f) * 3;
    return has_lips(f, r) && clear * f.plan->node_um >= NARROWEST_UM &&
           floor < clear * (is_calm                                  ? BARE_UM
                            : 10 * nuclei < clear * nuclear_level(f) ? THIN_UM + 10
                                                                     : THIN_UM) &&
           4 * nuclei < clear * nuclear_level(f);
}

/* How much the retina brightens again under a darker layer, which it does not in a heap of fibres. */
DEVICE int rebound_at(const frame f, int node) {
    const int step = depth_of_um(f, 32), end = track(f, MV_EZ)[node] - step, last = f.nodes - 1;
    int darkest = NEVER, rebound = 0;
    for (int down = step; track(f, MV_ILM)[node] + down < end; down += step) {
        int level = 0;
        for (int i = -1; i <= 1; i++) {
            const int n = within(node + i, 0, last), depth = track(f, MV_ILM)[n] + down;
            level += level_between(f, n, depth, depth + step);
        }
        darkest = least(darkest, level);
        rebound = most(rebound, level - darkest);
    }
    return rebound / 3;
}

/* Whether the retina only runs out of the picture, or under its padding, in a run toward the scan's end. */
DEVICE int leaves_picture(const frame f, const run r) {
    const int before = r.first > f.nodes - 1 - r.last ? r.first - 1 : r.last + 1;
    const int edge = depth_of_um(f, 64), bottom = f.end_row[before * f.plan->node_columns] * MV_OCT_SUBPIXELS;
    if (track(f, MV_ILM)[before] < edge || track(f, MV_BM)[before] > bottom - 2 * edge)
        return 1;
    int hidden = 0;
    for (int n = r.first; n <= r.last; n++)
        hidden += is_cut_off(f, n);
    return 2 * hidden > r.last - r.first && is_cut_off(f, before);
}

/* The outer bands also fail under blood and exudates, and in atrophy. The disc has a cup, or a heap of bright
 * nerve fibres. */
DEVICE int is_disc(const frame f, const run r, LOCAL const i32 *above, LOCAL const i32 *is_plain, int usual) {
    enum { NARROWEST_UM = 420, WIDEST_UM = 3200, AROUND_UM = 256, WALL_UM = 192, BLANK_UM = 220 };
    const int at_end = r.first == 0 || r.last == f.nodes - 1, around = nodes_in(f, AROUND_UM);
    if (width_um(f, r) < NARROWEST_UM >> at_end || width_um(f, r) > WIDEST_UM ||
        r.last - r.first > f.nodes - 8)
        return 0;
    if (at_end && leaves_picture(f, r))
        return 0;
    GLOBAL const i32 *ilm = track(f, MV_ILM);
    const int wall = most(nodes_in(f, WALL_UM), 1);
    int blank = 0, tissue = 0, plain = 0, fibres = 0, cup = -NEVER, steepest = 0, thinnest = NEVER;
    for (int n = most(r.first - around, 0); n <= least(r.last + around, f.nodes - 1); n++) {
        fibres += track(f, MV_BRIGHT_TOP)[n] > least(plexiform_level(f) * 21 / 16, FULL * 7 / 8);
        if (n < r.first || n > r.last)
            continue;
        const int plane = plane_at(f, r, n);
        blank += 4 * above[n] < usual;
        tissue += 2 * track(f, MV_BRIGHT_TOP)[n] > nuclear_level(f) + plexiform_level(f) / 4;
        plain += is_plain[n];
        cup = most(cup, ilm[n] - plane);
        thinnest = least(thinnest, plane - ilm[n]);
        const int left = most(n - wall, 0), right = least(n + wall, f.nodes - 1);
        steepest = most(steepest, distance_of(ilm[left] - plane_at(f, r, left), ilm[n] - plane));
        steepest = most(steepest, distance_of(ilm[right] - plane_at(f, r, right), ilm[n] - plane));
    }
    const int has_cup =
        um_of_depth(f, cup) > -90 || (um_of_depth(f, steepest) > 110 && um_of_depth(f, thinnest) < 330);
    const int count = r.last + 1 - r.first, slope = um_of_depth(f, steepest),
              fibres_um = fibres * f.plan->node_um;
    const int is_heap = fibres_um >= 128 && (2 * plain > count ? 2 * blank > count || slope > 40
                                                               : 5 * blank > 4 * count && slope > 60);
    /* The temporal rim has neither, but no layers at all. */
    const int is_rim = 4 * plain > 3 * count && 8 * tissue > 7 * count && 8 * blank > 5 * count;
    return 4 * tissue >= count && blank * f.plan->node_um >= BLANK_UM >> at_end &&
           (has_cup || is_heap || is_rim);
}

/* The outer lines may follow a cup's wall down, as the vitreous passes for nuclei. Gives the disc's last node
 * on one side of a run of hollow columns, or -1 if they do not lie far below the retina there. */
DEVICE int rim_of_cup(const frame f, const run r, LOCAL const i32 *is_banded, int side, int wall_um) {
    enum { SHALLOWEST_UM = 130, LEVEL_UM = 32, FLOOR_UM = 256 };
    GLOBAL const i32 *bm = track(f, MV_BM);
    const int edge = side < 0 ? r.first : r.last, flank = flank_nodes(f);
    const int near = edge + side * nodes_in(f, wall_um), far = near + side * flank;
    int rim = edge;
    if (far < 0 || far >= f.nodes) {
        while (rim + side >= 0 && rim + side < f.nodes &&
               um_of_depth(f, bm[edge] - bm[rim + side]) < SHALLOWEST_UM)
            rim += side;
        return rim;
    }
    if (track(f, MV_FILLING)[near] < nuclear_level(f) || !is_banded[near])
        return -1;
#define SUNK_UM(n) um_of_depth(f, bm[n] - bm[near] - (bm[near] - bm[far]) * distance_of(n, near) / flank)
    while (rim != near && SUNK_UM(rim + side) > LEVEL_UM)
        rim += side;
    const int inside = within(edge - side * nodes_in(f, FLOOR_UM), r.first, r.last);
    return most(SUNK_UM(edge), SUNK_UM(inside)) > SHALLOWEST_UM ? rim : -1;
#undef SUNK_UM
}

/* The disc whose cup these hollow columns are, or no nodes. */
DEVICE run cup_around(const frame f, const run r, LOCAL const i32 *is_banded) {
    enum { NARROWEST_UM = 64, WIDEST_UM = 2400, WALL_UM = 560 };
    for (int wall_um = WALL_UM; wall_um <= 2 * WALL_UM && width_um(f, r) >= NARROWEST_UM;
         wall_um += WALL_UM) {
        const run cup = {rim_of_cup(f, r, is_banded, -1, wall_um), rim_of_cup(f, r, is_banded, 1, wall_um)};
        const int has_flank = most(r.first, f.nodes - 1 - r.last) >= nodes_in(f, wall_um) + flank_nodes(f);
        if (has_flank && least(cup.first, cup.last) >= 0 && width_um(f, cup) < WIDEST_UM &&
            cup.last - cup.first < f.nodes - 1 && !leaves_picture(f, cup))
            return cup;
    }
    const run none = {0, -1};
    return none;
}

/* A cup's walls are too steep for the search, which leaves the surface hanging in the vitreous. */
DEVICE void sink_surface(const frame f, int node) {
    const int tissue = (nuclear_level(f) + plexiform_level(f)) * 5 / 16, thick = depth_of_um(f, 32),
              row = f.plan->row_pixels * MV_OCT_SUBPIXELS, end = f.height * MV_OCT_SUBPIXELS - thick;
    const int found = track(f, MV_ILM)[node];
    int depth = found;
    while (depth < end && level_between(f, node, depth, depth + thick) < tissue)
        depth += row;
    if (depth > found + thick) {
        track(f, MV_ILM)[node] = depth + thick / 2;
        track(f, MV_DOUBT + MV_ILM)[node] = depth < end ? depth_of_um(f, 10) : NEVER;
    }
}

/* A hole's lips lie on a cuff of fluid, whose roof is too steep for a search. It is the clear space that goes
 * on from the hole along the floor. */
DEVICE void follow_cuff(const frame f, LOCAL const i32 *gaps, LOCAL i32 *cuff, int edge, int side,
                        int empty) {
    enum { WINDOW_UM = 24, LOWEST_UM = 16, DEBRIS_UM = 56, INTACT_UM = 60, WIDEST_UM = 800 };
    const int clear =
        least(empty + track(f, MV_FRAME_LEVELS)[MV_NOISE], (nuclear_level(f) + plexiform_level(f)) / 2);
    const int window = depth_of_um(f, WINDOW_UM), row = f.plan->row_pixels * MV_OCT_SUBPIXELS;
    const int end = within(edge + side * nodes_in(f, WIDEST_UM), 0, f.nodes - 1);
    for (int n = edge + side, last = NEVER; side * (end - n) >= 0 && gaps[n] == MV_NO_GAP; n += side) {
        const int ilm = track(f, MV_ILM)[n], ez = track(f, MV_EZ)[n];
        if (um_of_depth(f, track(f, MV_BM)[n] - ez) > INTACT_UM && n != edge + side)
            return;
        /* Debris may lie on the floor of a tall space. */
        int floor = ez - row;
        while (ez - floor < least(last / 4, depth_of_um(f, DEBRIS_UM)) &&
               level_between(f, n, floor - window, floor) >= clear)
            floor -= row;
        int roof = floor;
        while (roof > ilm && level_between(f, n, roof - window, roof) < clear)
            roof -= row;
        if (floor - roof < depth_of_um(f, LOWEST_UM))
            return;
        last = least(track(f, MV_OS_RPE)[n] - roof + window / 2, last);
        cuff[n] = last;
        if (n == edge + side)
            cuff[edge] = last;
    }
}

/* In glare the epithelium and the choroid make one white band, and the search may go on to the sclera. That
 * band then lies in the retina, deeper than the inner layers reach. */
DEVICE int has_passed_pigment(const frame f, int node) {
    enum { INNER_UM = 160, NUCLEI_UM = 40, WHITE_BAND_UM = 36, STEP_UM = 128, STEPS = 2 };
    int white = 0;
    for (int i = -STEPS; i <= STEPS; i++) {
        const int n = within(node + i * nodes_in(f, STEP_UM), 0, f.nodes - 1);
        const int end = least(row_at(f, track(f, MV_EZ)[n] - depth_of_um(f, NUCLEI_UM)), coarse_rows(f));
        for (int row = most(row_at(f, track(f, MV_ILM)[n] + depth_of_um(f, INNER_UM)), 0); row < end; row++)
            white += cells_of(f, n)[row] >= 16 * WHITE;
    }
    return white > (2 * STEPS + 1) * rows_in(f, WHITE_BAND_UM);
}

STAGE(find_gaps) {
    enum { BRIDGED_UM = 300, BARE_FLOOR = -1 };
    LOCAL i32 *above = profile(g, 0), *banding = profile(g, 1), *weak = profile(g, 2),
              *bridged = profile(g, 3), *empty = profile(g, 4), *is_plain = profile(g, 5),
              *histogram = g->rows[6], *floors = profile(g, 7);
    FOR_ALL (i, 256)
        histogram[i] = 0;
    BARRIER();
    /* How far the pigment epithelium stands out from what is above it and below it. */
    const int reach = nodes_in(f, SURFACE_PROFILE_UM);
    FOR_ALL (n, f.nodes) {
        int upward = 0, downward = 0;
        for (int i = -reach; i <= reach; i++) {
            const int near = within(n + i, 0, f.nodes - 1), pigment = level_of(f, track(f, MV_PIGMENT)[near]);
            upward += pigment - level_of(f, track(f, MV_ABOVE_EZ)[near]);
            downward += pigment - level_of(f, track(f, MV_CHOROID)[near]);
        }
        above[n] = upward / (2 * reach + 1);
        banding[n] = (upward + within(downward, 0, 2 * most(upward, 0))) / (4 * reach + 2);
        local_add(histogram + within(banding[n], 0, 255), 1);
    }
    BARRIER();
    const int usual = most(percentile(histogram, 75), 1);
    const int clear = nuclear_level(f) * 10 / 16 + plexiform_level(f) / 8;
    FOR_ALL (n, f.nodes) {
        const int share = track(f, MV_BANDING)[n] = within(256 * banding[n] / usual, 0, 256);
        weak[n] = share < 112;
        empty[n] = track(f, MV_FILLING)[n] < clear && level_of(f, track(f, MV_PIGMENT)[n]) > FULL / 2;
    }
    BARRIER();
    FOR_ALL (n, f.nodes) {
        bridged[n] = is_bridged(f, weak, n, nodes_in(f, BRIDGED_UM));
        is_plain[n] = bridged[n] && rebound_at(f, n) < plexiform_level(f) * 3 / 16;
    }
    BARRIER();
    LOCAL i32 *gaps = weak;
    FOR_ALL (n, f.nodes)
        gaps[n] = MV_NO_GAP;
    BARRIER();
    FOR_RUNS (r, empty)
        for (int n = r.first, found = is_hole(f, r); found && n <= r.last; n++)
            gaps[n] = MV_HOLE;
    BARRIER();
    FOR_RUNS (r, bridged) {
        /* The epithelium fades toward the margin before it ends. */
        while (r.first > 0 && r.first < r.last && 256 * banding[r.first] > 80 * usual)
            r.first++;
        while (r.last < f.nodes - 1 && r.first < r.last && 256 * banding[r.last] > 80 * usual)
            r.last--;
        int bare = 0;
        for (int n = r.first, lipped = has_lips(f, r); lipped && n <= r.last; n++)
            bare += (floors[n] = bare_floor_at(f, r, n)) > 0;
        if (3 * bare > r.last + 1 - r.first && bare * f.plan->node_um > 256)
            for (int n = r.first; n <= r.last; n++)
                gaps[n] = floors[n] > 0                                       ? BARE_FLOOR
                          : 2 * track(f, MV_BRIGHT_TOP)[n] < nuclear_level(f) ? MV_HOLE
                                                                              : gaps[n];
        else if (is_disc(f, r, above, is_plain, usual))
            for (int n = r.first; n <= r.last; n++)
                gaps[n] = glare(f) > 128 ? MV_UNSEEN : MV_DISC; /* saturation hides the layers too */
    }
    BARRIER();
    LOCAL i32 *hollow = empty, *is_banded = is_plain, *cuff = above;
    FOR_ALL (n, f.nodes) {
        hollow[n] = track(f, MV_FILLING)[n] < clear && gaps[n] != BARE_FLOOR && gaps[n] != MV_UNSEEN;
        is_banded[n] = 2 * banding[n] >= usual;
        cuff[n] = 0;
    }
    BARRIER();
    /* Runs that overlap write the same. */
    FOR_RUNS (r, hollow) {
        const run cup = cup_around(f, r, is_banded);
        for (int n = cup.first; n <= cup.last; n++)
            gaps[n] = MV_DISC;
    }
    BARRIER();
    /* This reads the neighbours' lines, which are about to change. */
    LOCAL i32 *is_lost = bridged, *is_open = hollow;
    FOR_ALL (n, f.nodes)
        is_lost[n] = glare(f) > 128 && has_passed_pigment(f, n);
    BARRIER();
    FOR_ALL (n, f.nodes) {
        track(f, MV_GAP)[n] = !f.plan->has_fovea ? MV_NO_GAP : gaps[n] == BARE_FLOOR ? MV_HOLE : gaps[n];
        if (is_lost[n])
            track(f, MV_GAP)[n] = MV_UNSEEN;
        if (track(f, MV_GAP)[n] == MV_DISC)
            sink_surface(f, n);
        if (gaps[n] == BARE_FLOOR && f.plan->has_fovea) {
            const int floor = track(f, MV_EZ)[n] = track(f, MV_OS_RPE)[n] = floors[n];
            track(f, MV_BM)[n] = floor + depth_of_um(f, PIGMENT_UM);
        }
        is_open[n] = track(f, MV_GAP)[n] == MV_HOLE;
    }
    BARRIER();
    /* One thread takes all, as the cuffs of two holes may meet. */
    for (int n = 1; THREAD_X == 0 && n < f.nodes; n++)
        if (is_open[n] != is_open[n - 1])
            follow_cuff(f, gaps, cuff, is_open[n] ? n : n - 1, is_open[n] ? -1 : 1, clear);
    BARRIER();
    FOR_ALL (n, f.nodes)
        track(f, MV_CUFF)[n] = cuff[n];
}
