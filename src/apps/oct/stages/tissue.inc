/* The levels of tissue, from the coarse picture and the lines found so far. */

enum { FLOOR = CELLS - 1, THINNEST_RETINA_UM = 96 };

/* The usual levels of the outer nuclear layer and of the inner retina, which displays set very differently.
 */
STAGE(find_tissue_levels) {
    LOCAL i32 *nuclear = g->rows[0], *plexiform = g->rows[1], *noise = g->rows[2];
    FOR_ALL (i, 256)
        nuclear[i] = plexiform[i] = noise[i] = 0;
    BARRIER();
    FOR_ALL (n, f.nodes) {
        const int ilm = track(f, MV_ILM)[n], ez = track(f, MV_EZ)[n], inner = ez - ilm;
        if (level_of(f, track(f, MV_PIGMENT)[n]) < FULL / 3 || inner < depth_of_um(f, THINNEST_RETINA_UM))
            continue;
        /* A swollen retina says little of what is usual. */
        const int weight = 1 + (ramp(um_of_depth(f, inner), 380, 280) >> 5);
        const int onl = level_between(f, n, ez - depth_of_um(f, 60), ez - depth_of_um(f, 28));
        const int ipl = level_between(f, n, ilm + inner / 4, ilm + inner / 2);
        const int next = n + 1 < f.nodes ? n + 1 : n - 1, beside = track(f, MV_EZ)[next];
        const int other = level_between(f, next, beside - depth_of_um(f, 60), beside - depth_of_um(f, 28));
        local_add(noise + least(distance_of(onl, other), 255), 1);
        local_add(nuclear + within(onl, 0, 255), weight);
        local_add(plexiform + within(ipl, 0, 255), weight);
    }
    BARRIER();
    if (THREAD_X == 0) {
        const int inner = most(percentile(plexiform, 55), FULL / 6);
        track(f, MV_FRAME_LEVELS)[MV_NOISE] = percentile(noise, 68);
        track(f, MV_FRAME_LEVELS)[MV_PLEXIFORM_LEVEL] = inner;
        track(f, MV_FRAME_LEVELS)[MV_NUCLEAR_LEVEL] =
            within(percentile(nuclear, 50), inner / 8, inner * 3 / 4);
    }
}

/* Whether padding hides the top of the retina. A black vitreous cannot be told from padding, though. */
DEVICE int is_cut_off(const frame f, int node) {
    return track(f, MV_VITREOUS)[node] < 0 && background(f) >= 8;
}

DEVICE int nuclear_level(const frame f) {
    return track(f, MV_FRAME_LEVELS)[MV_NUCLEAR_LEVEL];
}

DEVICE int plexiform_level(const frame f) {
    return track(f, MV_FRAME_LEVELS)[MV_PLEXIFORM_LEVEL];
}
