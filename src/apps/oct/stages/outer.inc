/* The ILM, and the three boundaries of the bright outer bands. */

/* Cells are 3 um deep. */
STAGE(cost_surface) {
    LOCAL i32 *level = profile(g, 0), *tissue = profile(g, 1);
    load_profile(f, level, item, SURFACE_CELLS, nodes_in(f, SURFACE_PROFILE_UM));
    FOR_ALL (l, SURFACE_CELLS)
        tissue[l] = least(level[l], 190 + glare(f) / 4);
    accumulate(g, 0, 2, SURFACE_CELLS);
    GLOBAL i32 *cost = f.cost + plane_offset(f, SURFACE_CELLS, 0, item);
    FOR_ALL (l, SURFACE_CELLS)
        cost[l] = -rise_at(level, l, 2, 2) - rise_at(tissue, l, 6, 4);
}

#define OUTER_16THS(um) ((um)*16 * MV_OCT_BAND / OUTER_UM)

/* Beyond `enough`, a stronger edge is hardly more convincing. */
DEVICE int softened(int strength, int enough) {
    return least(strength, (strength + 3 * enough) / 4);
}

/* Cells are 2.7 um deep. Each node is scaled by its own brightest band, which lifts shadows. */
STAGE(cost_outer) {
    enum { MIDDLE = CELLS * OUTER_ABOVE_UM / OUTER_UM, SWOLLEN_UM = 320, MOST_SWELLING_UM = 80 };
    LOCAL i32 *level = profile(g, 0);
    load_profile(f, level, item, CELLS, nodes_in(f, PROFILE_UM));
    accumulate(g, 0, 1, CELLS);
    int brightest = 0;
    FOR_ALL (l, 32)
        brightest = most(brightest, mean_of(level, MIDDLE - 16 + l - 3, MIDDLE - 16 + l + 3));
    const int lift = 256 * FULL / most(group_most(g, brightest), FULL * 5 / 8);
    GLOBAL i32 *ez = f.cost + plane_offset(f, CELLS, 0, item),
               *rpe = f.cost + plane_offset(f, CELLS, 1, item);
    GLOBAL i32 *bm = f.cost + plane_offset(f, CELLS, 2, item);
    const int top = track(f, MV_BAND_TOP)[item];
    const int ilm = um_of_depth(f, track(f, MV_COARSE_ILM)[item] - top) * CELLS / OUTER_UM;
    FOR_ALL (l, CELLS) {
        const int sharp = rise_at(level, l, 3, 3);
        ez[l] = (-sharp - rise_at(level, l, 9, 5) * 3 / 4 + mean_of(level, l - 10, l - 2) / 4) * lift >> 8;
        ez[l] = -softened(-ez[l], 160) + most(ilm + 24 - l, 0) * 16;
        rpe[l] = (-softened(sharp, 48) - mean_of(level, l, l + 8) * 3 / 8) * lift >> 8;
        bm[l] = (sharp + rise_at(level, l, 7, 8) * 5 / 8 + mean_of(level, l + 2, l + 10) / 8) * lift >> 8;
    }
    if (THREAD_X == 0) {
        /* The ellipsoid zone may be lost in a thin retina, or lifted by fluid in a swollen one. */
        const int swollen = within((MIDDLE - ilm) * OUTER_UM / CELLS - SWOLLEN_UM, 0, MOST_SWELLING_UM);
        const prior segments = {OUTER_16THS(6),    OUTER_16THS(160),
                                OUTER_16THS(22),   OUTER_16THS(38),
                                160 + 2 * swollen, 64,
                                100 + swollen,     80};
        const prior pigment = {OUTER_16THS(THINNEST_PIGMENT_UM),
                               OUTER_16THS(72),
                               OUTER_16THS(24),
                               OUTER_16THS(33),
                               200,
                               140,
                               200,
                               200};
        *prior_at(f, item, 0) = segments;
        *prior_at(f, item, 1) = pigment;
    }
}

/* The mean grey level of a node between two depths, or -1 if that is all padding. With `across`, it is
 * instead 16 times the mean difference from the next column. */
DEVICE int mean_between(const frame f, int node, int top, int bottom, int across) {
    const int left = node * f.plan->node_columns,
              right = least(left + f.plan->node_columns, f.width - across);
    int sum = 0, count = 0;
    for (int x = left; x < right; x++)
        for (int y = most((top + 128) >> 8, f.first_row[x]), end = least((bottom + 128) >> 8, f.end_row[x]);
             y < end; y++, count++) {
            GLOBAL const u8 *pixel = f.pixels + y * f.width + x;
            sum += across ? 16 * distance_of(pixel[0], pixel[1]) : pixel[0];
        }
    return count ? sum / count : -1;
}

STAGE(gather_evidence) {
    enum { GAP_UM = 16, FAR_UM = 80 }; /* from a boundary, to the ends of the strip beside it */
    const int gap = depth_of_um(f, GAP_UM), far = depth_of_um(f, FAR_UM);
    FOR_ALL (n, f.nodes) {
        const int ilm = track(f, MV_ILM)[n], ez = track(f, MV_EZ)[n];
        int bm = track(f, MV_BM)[n];
        const int pigment = mean_between(f, n, track(f, MV_OS_RPE)[n], bm, 0);
        if (pigment > WHITE) {
            /* Saturation spreads the epithelium into the choroid. */
            const int spread = depth_of_um(f, 14) * ramp(pigment, WHITE, 255) / 256 * glare(f) / 256;
            bm = track(f, MV_BM)[n] = most(bm - spread, track(f, MV_OS_RPE)[n] + gap);
        }
        track(f, MV_VITREOUS)[n] = mean_between(f, n, ilm - far, ilm - gap, 0);
        track(f, MV_BELOW_SURFACE)[n] = mean_between(f, n, ilm, ilm + 2 * gap, 0);
        track(f, MV_ABOVE_EZ)[n] = mean_between(f, n, ez - 3 * gap, ez - gap / 2, 0);
        track(f, MV_PIGMENT)[n] = mean_between(f, n, track(f, MV_OS_RPE)[n], bm, 0);
        track(f, MV_CHOROID)[n] = mean_between(f, n, bm + gap, bm + far, 0);
        track(f, MV_SPECKLE)[n] = mean_between(f, n, ez - far, ez - gap, 1);
    }
}
