/* A band is the picture between two tracks, resampled to a fixed number of cells a node. This flattens the
 * retina, so that averaging across nodes follows its layers. Label l is the edge above cell l. */

enum {
    CELLS = MV_OCT_BAND,
    SURFACE_CELLS = MV_OCT_SURFACE_BAND,
    SURFACE_UM = 96,
    OUTER_UM = 256,
    OUTER_ABOVE_UM = 176,
    THINNEST_PIGMENT_UM = 16,
    THINNEST_INNER_UM = 48
};

/* How far across the scan things are averaged. */
enum {
    PROFILE_UM = 64,
    SURFACE_PROFILE_UM = 32,
    SMOOTH_COARSE_ILM_UM = 64,
    SMOOTH_PIGMENT_UM = 260,
    DRUSE_UM = 220,
    SMOOTH_EZ_UM = 160,
    SMOOTH_SURFACE_UM = 32,
    SMOOTH_BOUNDARY_UM = 96
};

/* The coarse pigment epithelium is made smooth, except where drusen raise it. */
DEVICE int pigment_course(const frame f, LOCAL const i32 *rises, int node) {
    const int reach = nodes_in(f, DRUSE_UM), row = f.plan->row_pixels;
    int highest = 0;
    for (int i = -reach; i <= reach; i++)
        highest =
            most(highest, rises[within(node + i, 0, f.nodes - 1)] * (2 * reach + 1 - distance_of(i, 0)));
    const int share = ramp(um_of_depth(f, highest * row / (2 * reach + 1)), 5, 11);
    return (smoothed(f, track(f, MV_FOUND + 1), node, nodes_in(f, SMOOTH_PIGMENT_UM)) -
            (rises[node] * share >> 8)) *
           row;
}

/* The argument is the search that the band is for. */
STAGE(place_band) {
    GLOBAL i32 *top = track(f, MV_BAND_TOP), *bottom = track(f, MV_BAND_BOTTOM);
    LOCAL i32 *rises = profile(g, 0), *choroid = profile(g, 1);
    FOR_ALL (n, argument == MV_OUTER ? f.nodes : 0) {
        const int course = smoothed(f, track(f, MV_FOUND + 1), n, nodes_in(f, SMOOTH_PIGMENT_UM));
        const int depth = course * f.plan->row_pixels;
        rises[n] = course - smoothed(f, track(f, MV_FOUND + 1), n, nodes_in(f, SMOOTH_SURFACE_UM));
        choroid[n] = most(level_between(f, n, depth + depth_of_um(f, 48), depth + depth_of_um(f, 144)), 0);
    }
    BARRIER();
    /* An exudate draws the line up too, but it casts a deep shadow. */
    const int around = nodes_in(f, 2 * DRUSE_UM);
    FOR_ALL (n, argument == MV_OUTER ? f.nodes : 0) {
        const int beside = choroid[most(n - around, 0)] + choroid[least(n + around, f.nodes - 1)];
        const int own = choroid[most(n - 1, 0)] + 2 * choroid[n] + choroid[least(n + 1, f.nodes - 1)];
        rises[n] = rises[n] * ramp(128 * own / most(beside, FULL / 8), 100, 150) / 256;
    }
    BARRIER();
    FOR_ALL (n, f.nodes) {
        if (argument == MV_OUTER) {
            top[n] = pigment_course(f, rises, n) - depth_of_um(f, OUTER_ABOVE_UM);
            bottom[n] = top[n] + depth_of_um(f, OUTER_UM);
            track(f, MV_COARSE_ILM)[n] =
                smoothed(f, track(f, MV_FOUND), n, nodes_in(f, SMOOTH_COARSE_ILM_UM)) * f.plan->row_pixels;
        } else if (argument == MV_SURFACE) {
            top[n] = track(f, MV_COARSE_ILM)[n] - depth_of_um(f, SURFACE_UM / 2);
            bottom[n] = top[n] + depth_of_um(f, SURFACE_UM);
        } else {
            top[n] = smoothed(f, track(f, MV_ILM), n, nodes_in(f, SMOOTH_BOUNDARY_UM));
            bottom[n] = most(smoothed(f, track(f, MV_EZ), n, nodes_in(f, SMOOTH_EZ_UM)),
                             top[n] + depth_of_um(f, THINNEST_INNER_UM));
        }
    }
}

/* A track at one of a node's columns. */
DEVICE int track_at(const frame f, int name, int node, int column) {
    const int before = most(node - 1, 0), after = least(node + 1, f.nodes - 1),
              columns = f.plan->node_columns;
    GLOBAL const i32 *values = track(f, name);
    return values[node] +
           (values[after] - values[before]) * (2 * column + 1 - columns) / (2 * columns * (after - before));
}

/* Cells are levels out of FULL. Padding counts as background. */
STAGE(sample_band) {
    const int cells = f.plan->searches[argument].labels, left = item * f.plan->node_columns;
    const int columns = least(f.plan->node_columns, f.width - left), base = background(f);
    const int span = track(f, MV_BAND_BOTTOM)[item] - track(f, MV_BAND_TOP)[item];
    const int taps = within((span / cells + 192) / MV_OCT_SUBPIXELS, 1, 8);
    LOCAL i32 *sums = profile(g, 0);
    FOR_ALL (l, cells)
        sums[l] = 0;
    for (int column = 0; column < columns; column++) {
        const int top = track_at(f, MV_BAND_TOP, item, column), x = left + column;
        const int step = 64 * (track_at(f, MV_BAND_BOTTOM, item, column) - top) / (cells * taps);
        const int first = f.first_row[x], last = f.end_row[x] - 1;
        for (int tap = 0; tap < taps; tap++)
            FOR_ALL (l, cells) {
                const int depth = top - MV_OCT_SUBPIXELS / 2 + (((l * taps + tap) * step + step / 2) >> 6);
                const int y = depth >> 8, part = depth & 255;
                const int upper = y >= first && y <= last ? f.pixels[y * f.width + x] : base;
                const int lower = y >= first - 1 && y < last ? f.pixels[(y + 1) * f.width + x] : base;
                sums[l] += ((upper - base) * 256 + (lower - upper) * part) >> 4;
            }
    }
    GLOBAL i32 *band = (argument == MV_INNER ? f.inner_band : f.band) + item * cells;
    const int share = 4096 / (columns * taps), scale = gain(f);
    FOR_ALL (l, cells)
        band[l] = within((sums[l] * share >> 12) * scale >> 12, -FULL, 2 * FULL);
}

/* Fills a profile with a triangular mean of the band over neighbouring nodes. */
DEVICE void load_profile(const frame f, LOCAL i32 *values, int node, int cells, int radius) {
    FOR_ALL (l, cells)
        values[l] = 0;
    for (int i = -radius; i <= radius; i++) {
        GLOBAL const i32 *band = f.band + within(node + i, 0, f.nodes - 1) * cells;
        const int weight = (radius + 1 - distance_of(i, 0)) * 4096 / ((radius + 1) * (radius + 1));
        FOR_ALL (l, cells)
            values[l] += weight * band[l];
    }
    FOR_ALL (l, cells)
        values[l] >>= 12;
}

/* Turns the labels that a search found into depths, smooth and in order. Where the surfaces' paths
 * disagree, the deeper one is believed. */
STAGE(settle) {
    const int first = argument == MV_SURFACE ? MV_ILM : argument == MV_OUTER ? MV_EZ : MV_RNFL_GCL;
    const int radius = nodes_in(f, argument == MV_SURFACE ? SMOOTH_SURFACE_UM : SMOOTH_BOUNDARY_UM);
    GLOBAL const mv_oct_search *search = f.plan->searches + argument;
    FOR_ALL (n, f.nodes) {
        const int top = track(f, MV_BAND_TOP)[n], span = track(f, MV_BAND_BOTTOM)[n] - top;
        const int ceiling = argument == MV_INNER ? track(f, MV_ILM)[n] : -NEVER;
        int limit = argument == MV_OUTER ? NEVER : track(f, MV_EZ)[n];
        for (int surface = search->surfaces - 1; surface >= 0; surface--) {
            const int label = smoothed(f, track(f, MV_FOUND + surface), n, radius);
            limit = within(top + (int)((i64)span * label / (256 * search->labels)), ceiling, limit);
            track(f, first + surface)[n] = limit;
            const int spread = smoothed(f, track(f, MV_SPREAD + surface), n, radius);
            track(f, MV_DOUBT + first + surface)[n] = (int)((i64)span * spread / (256 * search->labels));
            limit -= first + surface == MV_BM ? depth_of_um(f, THINNEST_PIGMENT_UM) : 0;
        }
    }
}
