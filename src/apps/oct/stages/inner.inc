/* The four boundaries between the ILM and the ellipsoid zone. Their edges are weak and alike, so they are
 * found together, from edges, each layer's brightness, and soft priors on thickness. */

enum { RNFL, GCIPL, INL, OPL, ONL, INNER_LAYERS };

/* Levels on the scale of the inner retina, where the outer nuclear layer is 0. */
enum { CYST = -32, NUCLEAR = 24, GANGLION = 48, PLEXIFORM = 64, FIBRES = 112, EXUDATE = 168 };

/* Distances across the scan. */
enum {
    SHADOW_UM = 400,       /* over which the pigment's usual level is taken: beyond any vessel's shadow */
    MACULA_UM = 3400,      /* from the fovea, within which there are no thick nerve fibres */
    BUNDLE_UM = 1400,      /* over which thick nerve fibres thin out */
    PIT_RIM_UM = 1100,     /* within which the foveal pit's rim lies */
    RIM_STEP_UM = 96,      /* between the places where it is looked for */
    FIBRES_UM = 200,       /* over which the nerve fibres' thickness is smoothed */
    POOLING_STEP_UM = 176, /* between the nodes whose levels are pooled */
    FILLED_STEP_UM = 128   /* as RIM_STEP_UM, for a pit that oedema fills */
};

/* Thicknesses. */
enum {
    THICKEST_INNER_UM = 2000,
    NORMAL_INNER_UM = 250, /* from the nerve fibres' edge to the ellipsoid zone; any more is swelling */
    ELM_ABOVE_EZ_UM = 24,
    MACULAR_FIBRES_UM = 30,
    SURFACE_BLUR_UM = 6,
    RIPPLE_UM = 12, /* a dip in the surface that is no pit */
    /* What is left of the band in a full pit. */
    THINNEST_FLOOR_UM = 110,
    THICKEST_FLOOR_UM = 175,
    SHALLOWEST_PIT_UM = 80,
    DEEPEST_PIT_UM = 200,
    /* Of the two upper layers, for a filled pit. */
    UPPER_RIM_UM = 125,
    UPPER_RIPPLE_UM = 8,
    UPPER_PIT_UM = 48,
    UPPER_OPEN_PIT_UM = 96
};

/* Out of 256. A node is fully lit at 256 / LIT_GAIN of the usual level. */
enum { LIT_GAIN = 280, LEAST_TRUST = 8 };

DEVICE int band_um(const frame f, int node) {
    return within(um_of_depth(f, track(f, MV_BAND_BOTTOM)[node] - track(f, MV_BAND_TOP)[node]),
                  THINNEST_INNER_UM, THICKEST_INNER_UM);
}

/* Out of 256: whether a band is too thin to be a pit that oedema has filled. */
DEVICE int openness(int um) {
    return ramp(um, 230, 180);
}

/* Out of 256: whether the nerve fibres are as thick as near the disc. Then the retina is as bright well under
 * its surface as at it, and nearly as bright as the epithelium; and it is not swollen. Each level is a sum.
 */
DEVICE int bundle_of(int surface, int under, int middle, int nuclei, int count) {
    const int above = most(under - nuclei, count);
    return ramp(under / count, FULL * 45 / 64, FULL * 53 / 64) *
               ramp(256 * above / most(surface - nuclei, count), 192, 236) *
               ramp(256 * (middle - nuclei) / above, 32, 80) >>
           16;
}

DEVICE void find_bundles(const frame f, LOCAL group *g) {
    enum { SURFACE, UNDER, MIDDLE, OUTER, NUCLEI, COUNTED, BUNDLE, MACULAR };
    FOR_ALL (n, f.nodes) {
        const int ilm = track(f, MV_ILM)[n], ez = track(f, MV_EZ)[n],
                  counted = profile(g, COUNTED)[n] = !track(f, MV_GAP)[n];
        profile(g, SURFACE)[n] =
            counted * level_between(f, n, ilm + depth_of_um(f, 8), ilm + depth_of_um(f, 24));
        profile(g, UNDER)[n] =
            counted * level_between(f, n, ilm + depth_of_um(f, 36), ilm + depth_of_um(f, 64));
        profile(g, MIDDLE)[n] =
            counted * level_between(f, n, ez - depth_of_um(f, 150), ez - depth_of_um(f, 110));
        profile(g, OUTER)[n] =
            counted * level_between(f, n, ez - depth_of_um(f, 116), ez - depth_of_um(f, 72));
        profile(g, NUCLEI)[n] =
            counted * level_between(f, n, ez - depth_of_um(f, 52), ez - depth_of_um(f, 28));
    }
    accumulate(g, 0, COUNTED + 1, f.nodes);
    const int reach = nodes_in(f, SHADOW_UM);
    LOCAL i32 *is_macular = profile(g, MACULAR);
    FOR_ALL (n, f.nodes) {
        int sums[COUNTED + 1];
        for (int i = 0; i <= COUNTED; i++)
            sums[i] = profile(g, i)[least(n + reach + 1, f.nodes)] - profile(g, i)[most(n - reach, 0)];
        profile(g, BUNDLE)[n] =
            bundle_of(sums[SURFACE], sums[UNDER], sums[MIDDLE], sums[NUCLEI], most(sums[COUNTED], 1));
        /* Nuclei this tall are the fovea's, or swollen. */
        const int lit = sums[COUNTED] > reach && track(f, MV_BANDING)[n] > 128 &&
                        sums[NUCLEI] * 2 > nuclear_level(f) * sums[COUNTED];
        const int excess = 256 * (sums[OUTER] - sums[NUCLEI]) /
                           (most(sums[COUNTED], 1) * (plexiform_level(f) - nuclear_level(f)));
        is_macular[n] = lit * ramp(excess, 36, 16);
    }
    BARRIER();
    /* The fibres thin out gradually, and no pit lies between two bundles. */
    const int far = nodes_in(f, BUNDLE_UM), macula = nodes_in(f, MACULA_UM);
    FOR_ALL (n, f.nodes) {
        int bundle = 0;
        for (int i = most(n - far, 0); i <= least(n + far, f.nodes - 1); i++)
            bundle =
                most(bundle, least(profile(g, BUNDLE)[i], 512 * (far + 1 - distance_of(i, n)) / (far + 1)));
        int macular = 0;
        for (int i = most(n - macula, 0); bundle && i <= least(n + macula, f.nodes - 1); i++)
            macular =
                most(macular, least(is_macular[i], 1024 * (macula + 1 - distance_of(i, n)) / (macula + 1)));
        track(f, MV_BUNDLE)[n] =
            f.plan->has_fovea ? bundle * (256 - most(macular, least(2 * glare(f), 256))) >> 8 : 256;
    }
}

/* Between a value for the macula and one for near the disc. */
DEVICE int by_place(const frame f, int node, int macular, int peripapillary) {
    return macular + ((peripapillary - macular) * track(f, MV_BUNDLE)[node] >> 8);
}

/* Out of 256: how far a node is from lying in a shadow, and how deep it is in the foveal pit. */
STAGE(weigh_nodes) {
    find_bundles(f, g);
    const int around = nodes_in(f, SHADOW_UM), rim = nodes_in(f, PIT_RIM_UM),
              stride = most(nodes_in(f, RIM_STEP_UM), 1);
    GLOBAL const i32 *pigment = track(f, MV_PIGMENT);
    const int base = background(f);
    FOR_ALL (n, f.nodes) {
        int usual = 0;
        for (int i = -around; i <= around; i++)
            usual += most(pigment[within(n + i, 0, f.nodes - 1)] - base, 0);
        usual = most(usual / (2 * around + 1), 256 * FULL / gain(f) / 3);
        const int lit = within(LIT_GAIN * (pigment[n] - base) / most(usual, 1), 0, 256);
        track(f, MV_LIGHT)[n] = lit;
        track(f, MV_TRUST)[n] =
            track(f, MV_GAP)[n] || is_cut_off(f, n) ? 1 : most(lit * lit * lit >> 16, LEAST_TRUST);

        const int own = band_um(f, n);
        int left = 0, right = 0, thinnest = own;
        for (int i = stride; i <= rim; i += stride) {
            const int before = band_um(f, most(n - i, 0)), after = band_um(f, least(n + i, f.nodes - 1));
            left = most(left, before);
            right = most(right, after);
            thinnest = 2 * i <= rim ? least(thinnest, least(before, after)) : thinnest;
        }
        const int drop = least(left, right) - own - RIPPLE_UM;
        const int floor = within(thinnest + RIPPLE_UM, THINNEST_FLOOR_UM, THICKEST_FLOOR_UM);
        const int depth = within(least(left, right) - floor, SHALLOWEST_PIT_UM, DEEPEST_PIT_UM);
        track(f, MV_PIT)[n] = by_place(f, n, within(256 * drop / depth, 0, 256), 0);
    }
}

/* Each B-scan's band lies between its own boundaries, so the eye's movement between them does no harm. */
STAGE(blend_bscans) {
    const int reach = f.plan->neighbours, stride = MV_OCT_BAND * f.nodes;
    const int before = least(reach, f.index), after = least(reach, f.plan->frames - 1 - f.index);
    const int span = track(f, MV_BAND_BOTTOM)[item] - track(f, MV_BAND_TOP)[item];
    LOCAL i32 *sums = profile(g, 0);
    FOR_ALL (l, MV_OCT_BAND)
        sums[l] = 0;
    int weights = 0;
    for (int i = -before; i <= after; i++) {
        /* A neighbour of another thickness is a blink, a saccade or a failure. */
        GLOBAL const i32 *theirs = f.tracks + i * f.nodes + item;
        const int their_span = theirs[MV_BAND_BOTTOM * f.track_stride] - theirs[MV_BAND_TOP * f.track_stride];
        const int weight = 12 * distance_of(span, their_span) > span
                               ? 0
                               : (reach + 1 - distance_of(i, 0)) * theirs[MV_TRUST * f.track_stride];
        GLOBAL const i32 *band = f.inner_band + i * stride + item * MV_OCT_BAND;
        FOR_ALL (l, MV_OCT_BAND)
            sums[l] += weight * band[l];
        weights += weight;
    }
    const int share = (1 << 20) / most(weights, 1);
    FOR_ALL (l, MV_OCT_BAND)
        f.band[item * MV_OCT_BAND + l] = sums[l] * share >> 20;
}

/* Before there are boundaries, two layers' levels are guessed from where they usually lie. */
DEVICE int guess_level(const frame f, LOCAL const i32 *level, int layer, int node) {
    const int um = band_um(f, node);
    if (layer == ONL) {
        const int from = CELLS * 3 / 4 - 8 * CELLS / um;
        return mean_of(level, from, most(CELLS - ELM_ABOVE_EZ_UM * CELLS / um, from + 1));
    }
    /* Thick nerve fibres reach into the ganglion cells' usual place, so the guess is checked from below. */
    const int deep = most(CELLS - 160 * CELLS / um, 0),
              plausible = by_place(f, node, FULL * 9 / 16, FULL * 7 / 16);
    return least(mean_of(level, 40 * CELLS / um, least(100 * CELLS / um, CELLS)),
                 most(mean_of(level, deep, deep + 1 + 40 * CELLS / um), plausible));
}

DEVICE int measure_level(const frame f, LOCAL const i32 *level, int layer, int node) {
    const int above_elm = CELLS - ELM_ABOVE_EZ_UM * CELLS / band_um(f, node);
    const int from = layer == RNFL ? 0 : least((track(f, MV_FOUND + layer - 1)[node] + 128) >> 8, CELLS - 1);
    const int to = layer == ONL ? above_elm : (track(f, MV_FOUND + layer)[node] + 128) >> 8;
    return mean_of(level, from, within(to, from + 1, CELLS));
}

/* Oedema may fill the pit in. The fovea is then where the first search found the upper layers thinnest.
 * The walls of an open pit thin them too, but still hold the layers below. */
DEVICE int filled_pit(const frame f, int node) {
    GLOBAL const i32 *bottom = track(f, MV_FOUND + GCIPL);
    const int stride = most(nodes_in(f, FILLED_STEP_UM), 1);
    int left = 0, right = 0, thinnest = band_um(f, node);
    for (int i = 1; i <= 7; i++) {
        const int before = most(node - i * stride, 0), after = least(node + i * stride, f.nodes - 1);
        left = most(left, bottom[before] * band_um(f, before));
        right = most(right, bottom[after] * band_um(f, after));
        thinnest = least(thinnest, least(band_um(f, before), band_um(f, after)));
    }
    const int rim = least(least(left, right) / (256 * CELLS), UPPER_RIM_UM),
              own = bottom[node] * band_um(f, node) / (256 * CELLS);
    const int depth = UPPER_PIT_UM + ((UPPER_OPEN_PIT_UM - UPPER_PIT_UM) * openness(thinnest) >> 8);
    return within(256 * (rim - own - UPPER_RIPPLE_UM) / depth, 0, 256);
}

/* Each layer's level at a node. The argument is 1 if there has been a first search. */
STAGE(measure_layers) {
    LOCAL i32 *level = profile(g, 0);
    load_profile(f, level, item, CELLS, nodes_in(f, PROFILE_UM));
    accumulate(g, 0, 1, CELLS);
    const int um = band_um(f, item);
    FOR_ALL (layer, INNER_LAYERS)
        track(f, MV_LAYER_LEVEL + layer)[item] =
            argument ? measure_level(f, level, layer, item) : guess_level(f, level, layer, item);
    FOR_ALL (surface, argument ? INNER_LAYERS - 1 : 0)
        track(f, MV_FIRST_FOUND + surface)[item] = track(f, MV_FOUND + surface)[item];
    if (THREAD_X != 0)
        return;
    if (!argument) {
        track(f, MV_FIBRES)[item] = by_place(f, item, MACULAR_FIBRES_UM, most(um * 2 / 5, um - 175));
        return;
    }
    track(f, MV_FIBRES)[item] =
        smoothed(f, track(f, MV_FOUND), item, nodes_in(f, FIBRES_UM)) * um / (256 * CELLS);
    track(f, MV_PIT)[item] = most(track(f, MV_PIT)[item], by_place(f, item, filled_pit(f, item), 0));
}

/* A layer's level around a node, leaving out shadows and the pit. */
DEVICE int pooled_level(const frame f, int layer, int node) {
    const int stride = most(nodes_in(f, POOLING_STEP_UM), 1);
    int sum = 0, weights = 0;
    for (int i = -8; i <= 8; i++) {
        const int n = within(node + i * stride, 0, f.nodes - 1), flat = 256 - track(f, MV_PIT)[n];
        const int weight = (9 - distance_of(i, 0)) * (1 + (track(f, MV_TRUST)[n] * flat * flat >> 18));
        sum += weight * track(f, MV_LAYER_LEVEL + layer)[n];
        weights += weight;
    }
    return sum / weights;
}

/* A prior from micrometres, in a band `um` deep. Its slopes are costs for 16 um. */
DEVICE prior inner_prior(int um, int thinnest, int low, int high, int thickest, int thin, int thick) {
    const int scale = 256 * 16 * MV_OCT_BAND / um;
    const prior p = {thinnest * scale >> 8,
                     thickest * scale >> 8,
                     low * scale >> 8,
                     high * scale >> 8,
                     thin * um / MV_OCT_BAND,
                     thick * um / MV_OCT_BAND,
                     1000,
                     1000};
    return p;
}

/* Typical thicknesses scale with the retina up to a normal one. What oedema adds goes mostly to the two
 * nuclear layers. In the pit all but the outer nuclear layer vanish. */
DEVICE prior layer_prior(const frame f, int layer, int node) {
    const int um = band_um(f, node), pit = track(f, MV_PIT)[node], kept = 256 - pit;
    const int rest = um - track(f, MV_FIBRES)[node], normal = least(rest, NORMAL_INNER_UM),
              swelling = most(rest - NORMAL_INNER_UM, 0);
    /* Where the photoreceptors' outer segments are lost, so may their nuclei be. */
    const int alive = within(um_of_depth(f, track(f, MV_BM)[node] - track(f, MV_EZ)[node]) - 46, 3, 12);
    const int firm = most(kept - 128, 0) * 2;
    /* The floor of an open pit leaves the layers no slack. The plexiform one is the last to end.
     * A raised epithelium thins the band too, without a pit. */
    const int raised = um_of_depth(f, track(f, MV_BM)[node] - track(f, MV_BASE)[node]);
    const int floor = pit * pit * openness(um + raised) >> 16, slack = 256 - floor,
              strict = 256 + 5 * floor / 2;
    const int lasting = kept + (kept * pit >> 8);
    switch (layer) {
    case RNFL:
        return inner_prior(um, 0, 16 * kept >> 8, by_place(f, node, (8 * slack + 28 * kept) >> 8, 320), um,
                           32, 4 + (pit * strict >> 11) + glare(f) / 4);
    case GCIPL:
        return inner_prior(um, 20 * firm >> 8, (normal * 25 / 100) * kept >> 8,
                           (8 * slack + (normal * 34 / 100 + swelling / 8) * kept) >> 8, 220,
                           swelling > 20 ? 14 : 24, 20 * strict >> 8);
    case INL:
        return inner_prior(um, 12 * firm >> 8, (normal * 12 / 100 + swelling / 16) * kept >> 8,
                           ((6 * slack + normal * 15 / 100 * kept) >> 8) + swelling / 3, 70 + swelling, 48,
                           36 * strict >> 8);
    case OPL:
        return inner_prior(um, least(10, normal / 20) * firm >> 8,
                           (least(20, normal * 9 / 100) + swelling / 24) * lasting >> 8,
                           (6 * slack + (24 + swelling / 8) * lasting) >> 8, 90 + swelling / 4, 48,
                           28 * strict >> 8);
    default:
        return inner_prior(um, 0, normal * 31 / 100 * alive / 12 + swelling / 4,
                           normal * 44 / 100 + swelling + pit, um, 20, 12);
    }
}

/* How unlike a layer a level is. Nerve fibres may be any brighter, and the nuclear layers, which hold the
 * cysts, any darker. */
DEVICE int misfit(int layer, int level, int usual) {
    const int too_dark = layer == INL || layer == ONL ? 0 : usual - level;
    const int too_bright = layer == RNFL ? 0 : level - usual;
    return within(most(too_dark, too_bright) - 6, 0, PLEXIFORM);
}

/* The argument is as for measure_layers. */
STAGE(cost_inner) {
    enum { LEVEL = INNER_LAYERS, BRIGHT };
    LOCAL i32 *level = profile(g, LEVEL), *bright = profile(g, BRIGHT), *usual = g->rows[0] + PROFILE - 8;
    load_profile(f, level, item, CELLS, nodes_in(f, PROFILE_UM));
    FOR_ALL (layer, INNER_LAYERS)
        usual[layer] = pooled_level(f, layer, item);
    BARRIER();
    /* The surface is blurred into the band, and its rise would draw INL_OPL up the walls of the pit. */
    const int um = band_um(f, item), blurred = (SURFACE_BLUR_UM * CELLS + um / 2) / um;
    FOR_ALL (l, blurred)
        level[l] = level[blurred];
    BARRIER();
    const int middle = most(usual[GCIPL], FULL / 8),
              contrast = within(middle - usual[ONL], middle / 4, middle * 3 / 4);
    const int dark = middle - contrast, scale = PLEXIFORM * 256 / contrast;
    const int trust = track(f, MV_TRUST)[item];
    FOR_ALL (l, CELLS)
        level[l] = within((level[l] - dark) * scale >> 8, CYST, EXUDATE);
    for (int layer = 0; layer < INNER_LAYERS; layer++) {
        const int typical = layer == RNFL    ? FIBRES
                            : layer == GCIPL ? PLEXIFORM
                            : layer == INL   ? NUCLEAR
                            : layer == OPL   ? PLEXIFORM * 7 / 8
                                             : 0;
        const int measured =
            within((usual[layer] - dark) * scale >> 8, typical - 24, typical + (layer == RNFL ? 60 : 16));
        const int expected = argument && layer != ONL ? measured : typical;
        LOCAL i32 *misfits = profile(g, layer);
        FOR_ALL (l, CELLS)
            misfits[l] = misfit(layer, level[l], expected);
    }
    /* The nerve fibres' edge lies above the plexiform layers' level, and the other edges below it. */
    FOR_ALL (l, CELLS) {
        bright[l] = most(level[l], GANGLION);
        level[l] = least(level[l], (PLEXIFORM + FIBRES) / 2);
    }
    accumulate(g, 0, BRIGHT + 1, CELLS);
    /* Guessed levels count for little. */
    const int reach = within((14 * CELLS + um / 2) / um, 2, 16),
              cell_weight = (argument ? 12 : 2) * um / CELLS;
    const prior fibres = layer_prior(f, RNFL, item), nuclei = layer_prior(f, ONL, item);
    for (int surface = 0; surface < INNER_LAYERS - 1; surface++) {
        LOCAL const i32 *above = profile(g, surface), *below = profile(g, surface + 1);
        GLOBAL i32 *cost = f.cost + plane_offset(f, CELLS, surface, item);
        /* The one rising edge cannot be mistaken for the other three, so it counts double. */
        const int sign = surface == INL ? 1 : -1, strongest = surface == RNFL ? 80 : surface == INL ? 48 : 56;
        LOCAL const i32 *edges = surface == RNFL ? bright : level;
        const int edge_weight = surface == INL ? 60 : 28;
        FOR_APART (l, CELLS) {
            const int edge = within(sign * rise_at(edges, l, reach, reach), -strongest / 2, strongest);
            cost[l] = (((above[l] - below[l]) * cell_weight >> 8) - edge * edge_weight / 16) * trust >> 8;
        }
    }
    GLOBAL i32 *first = f.cost + plane_offset(f, CELLS, RNFL, item),
               *last = f.cost + plane_offset(f, CELLS, OPL, item);
    FOR_APART (l, CELLS) {
        first[l] += prior_cost(fibres, l);
        last[l] += prior_cost(nuclei, CELLS - l);
    }
    FOR_ALL (surface, INNER_LAYERS - 2)
        *prior_at(f, item, surface) = layer_prior(f, surface + 1, item);
}
