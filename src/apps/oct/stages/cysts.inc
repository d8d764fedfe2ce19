/* Fluid within the retina. A cyst is darker than the nuclear layers, but so is a shadow, and so are Henle's
 * fibres. So pixels count only near a leak: where the retina is swollen, or holds a dark space with walls. */

enum { MYOID_UM = 32, WALL_REACH_UM = 352, LEAK_UM = 384 };

/* Where the outer bands are lost, darkness means nothing. */
DEVICE int is_dim(const frame f, int node) {
    return track(f, MV_GAP)[node] || track(f, MV_BANDING)[node] < 48;
}

/* Out of 256: how much thicker than in any healthy eye the layers are that hold cysts. */
DEVICE int swelling_at(const frame f, int node) {
    const int ez = track(f, MV_EZ)[node];
    return is_dim(f, node) ? 0
                           : most(ramp(um_of_depth(f, ez - track(f, MV_IPL_INL)[node]), 200, 280),
                                  ramp(um_of_depth(f, ez - track(f, MV_RNFL_GCL)[node]), 300, 380));
}

/* The level that the outer nuclear layer would have at a node, under the light that reaches it. */
DEVICE int local_nuclei(const frame f, int node) {
    /* Cysts darken the inner layers' level too, but not the epithelium's. */
    const int pooled = pooled_level(f, GCIPL, node), lit = plexiform_level(f) * lit_at(f, node) / FULL;
    const int inner =
        within(most(pooled, (pooled + lit) / 2), plexiform_level(f) * 5 / 8, plexiform_level(f) * 9 / 8);
    return nuclear_level(f) * inner / plexiform_level(f) * least(track(f, MV_LIGHT)[node] + 32, 256) >> 8;
}

/* The fibres' edge is not to be trusted above a cyst. */
DEVICE int cyst_ceiling(const frame f, int ilm, int fibres) {
    return least(fibres + depth_of_um(f, 8), ilm + depth_of_um(f, 56));
}

/* MV_LEAK is the height of the dark spaces with walls at a node, in micrometres. */
STAGE(find_leaks) {
    LOCAL i32 *level = profile(g, 0), *left = profile(g, 1), *right = profile(g, 2), *shared = profile(g, 3);
    const int um = band_um(f, item), reach = most(nodes_in(f, WALL_REACH_UM), 1), last = f.nodes - 1;
    const int half_height = within(12 * CELLS / um, 1, 8), step = within(24 * CELLS / um, 1, MARGIN / 3);
    if (THREAD_X == 0)
        shared[0] = track(f, MV_NUCLEI)[item] = local_nuclei(f, item);
    FOR_ALL (l, CELLS)
        level[l] = f.band[item * CELLS + l];
    FOR_ALL (l, CELLS)
        left[l] = right[l] = 0;
    /* The sides of the foveal pit are no walls. */
    for (int i = 1; i <= (track(f, MV_PIT)[item] > 96 ? reach / 3 : reach); i += 1 + i / 4) {
        GLOBAL const i32 *before = f.band + most(item - i, 0) * CELLS,
                         *after = f.band + least(item + i, last) * CELLS;
        FOR_ALL (l, CELLS - 2) {
            left[l] = most(left[l], before[l] + before[l + 1] + before[l + 2]);
            right[l] = most(right[l], after[l] + after[l + 1] + after[l + 2]);
        }
    }
    accumulate(g, 0, 1, CELLS);
    const int nuclei = shared[0], contrast = plexiform_level(f) - nuclear_level(f);
    const int noise = track(f, MV_FRAME_LEVELS)[MV_NOISE], light = track(f, MV_LIGHT)[item];
    const int ceiling = cyst_ceiling(f, track(f, MV_ILM)[item], track(f, MV_RNFL_GCL)[item]);
    const int top = um_of_depth(f, ceiling - track(f, MV_BAND_TOP)[item]) * CELLS / um;
    const int end = CELLS - 2 * MYOID_UM * CELLS / um;
    const int dark = nuclei * (10 * 256 - 4 * track(f, MV_PIT)[item]) / (16 * 256) - noise * 12 / 16;
    int count = 0;
    FOR_ALL (l, end) {
        const int own = mean_of(level, l + 1 - half_height, l + 2 + half_height);
        int wall = least(left[l], right[l]) / 3;
        if (5 * (own + noise) < 2 * nuclei) /* so clear that a roof and a floor will do */
            wall = most(wall, least(most(mean_of(level, l - 2 * step, l - step),
                                         mean_of(level, l - 3 * step, l - 2 * step)),
                                    most(mean_of(level, l + step, l + 2 * step),
                                         mean_of(level, l + 2 * step, l + 3 * step))));
        /* Where the inner layers should be, a cyst need not be darker than nuclei. */
        const int is_dark =
            own < dark || (own < nuclei - noise / 2 && 2 * l < CELLS && track(f, MV_PIT)[item] < 48);
        count += l >= top && is_dark && wall - own > contrast * 3 / 4 + noise * 3 &&
                 2 * (own + noise) < wall * light * light >> 16;
    }
    count = group_sum(g, count);
    if (THREAD_X == 0)
        track(f, MV_LEAK)[item] = is_dim(f, item) ? 0 : count * um / CELLS;
}

/* Sets a bit for each coarse row of each column of a node. */
STAGE(mark_cysts) {
    LOCAL i32 *level = profile(g, 0), *is_dark = profile(g, 1), *sums = profile(g, 2);
    const int first_column = item * f.plan->node_columns,
              columns = least(f.plan->node_columns, f.width - first_column);
    const int reach = nodes_in(f, LEAK_UM), words = f.plan->cyst_words;
    int walled = 0, swollen = 0;
    FOR_ALL (i, 2 * reach + 1) {
        const int n = within(item + i - reach, 0, f.nodes - 1), weight = reach + 1 - distance_of(i, reach);
        walled += weight * track(f, MV_LEAK)[n];
        swollen += weight * swelling_at(f, n);
    }
    walled = group_sum(g, walled) * f.plan->node_um / (reach + 1);
    swollen = group_sum(g, swollen) / ((reach + 1) * (reach + 1));
    /* A little farther from a sure leak, clear spaces still count. */
    int nearby = 0;
    FOR_ALL (i, 4 * reach + 1)
        nearby += track(f, MV_LEAK)[within(item + i - 2 * reach, 0, f.nodes - 1)];
    nearby = group_sum(g, nearby) * f.plan->node_um;
    const int leak = least(ramp(walled, 1400, 4000) * 3 / 4 + ramp(swollen, 56, 200), 256);
    if ((leak < 48 && nearby < 6000) || track(f, MV_GAP)[item]) {
        FOR_ALL (i, columns * words)
            f.cysts[i / columns * f.width + first_column + i % columns] = 0;
        return;
    }
    const int deep = f.plan->row_pixels, base = background(f), nuclei = track(f, MV_NUCLEI)[item];
    const int noise = track(f, MV_FRAME_LEVELS)[MV_NOISE];
    const int grain = ramp(256 * noise / most(nuclear_level(f), 1), 16, 56), tall = 1 + (grain > 128);
    const int wide = ((12 + grain / 10) * f.plan->node_columns + f.plan->node_um / 2) / f.plan->node_um;
    const int gross = ramp(um_of_depth(f, track(f, MV_EZ)[item] - track(f, MV_IPL_INL)[item]), 260, 400);
    /* Cloudy cysts stand out only against brighter tissue around them. */
    const int around = smoothed(f, track(f, MV_LAYER_LEVEL + ONL), item, reach);
    const int outer = nuclei * (144 + (leak * 80 >> 8) + gross / 10) / 256 - (noise * (256 - leak) >> 8) +
                      (most(around - nuclei, 0) * leak >> 9);
    const int inner = outer + ((plexiform_level(f) - nuclear_level(f)) * leak >> 11);
    for (int column = 0; column < columns; column++) {
        const int x = first_column + column, from = most(x - wide, 0), to = least(x + wide, f.width - 1);
        const int top = most(row_at(f, cyst_ceiling(f, track_at(f, MV_ILM, item, column),
                                                    track_at(f, MV_RNFL_GCL, item, column))),
                             0);
        const int end =
            least(row_at(f, track_at(f, MV_EZ, item, column) - depth_of_um(f, MYOID_UM)), coarse_rows(f));
        const int split = row_at(f, track_at(f, MV_OPL_ONL, item, column)) - top, count = most(end - top, 0);
        const int scale = gain(f) * 16 / ((to + 1 - from) * deep);
        FOR_ALL (l, count + 2 * tall) {
            int sum = 0;
            for (int i = 0; i < deep; i++) {
                GLOBAL const u8 *row =
                    f.pixels + within((top + l - tall) * deep + i, 0, f.height - 1) * f.width;
                for (int near = from; near <= to; near++)
                    sum += row[near] - base;
            }
            level[l - tall] = least(sum * scale >> 12, plexiform_level(f));
        }
        FOR_ALL (word, words)
            sums[word] = 0;
        BARRIER();
        FOR_ALL (l, count + 4) {
            int sum = 0;
            for (int i = -tall; i <= tall && l >= 2 && l < count + 2; i++)
                sum += (tall + 1 - distance_of(i, 0)) * level[l - 2 + i];
            is_dark[l - 2] =
                l >= 2 && l < count + 2 && sum < (l - 2 < split ? inner : outer) * (tall + 1) * (tall + 1);
        }
        BARRIER();
        /* A cyst is at least three rows tall. */
        FOR_ALL (l, count)
            if (is_dark[l] &&
                (is_dark[l - 1] ? is_dark[l - 2] || is_dark[l + 1] : is_dark[l + 1] && is_dark[l + 2]))
                local_add(sums + (top + l) / 32, (i32)(1u << (top + l) % 32));
        BARRIER();
        FOR_ALL (word, words)
            f.cysts[word * f.width + x] = (u32)sums[word];
        BARRIER();
    }
}
