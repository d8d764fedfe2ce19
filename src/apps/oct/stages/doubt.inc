/* Each depth's expected absolute error. The search's own margin, which is in MV_DOUBT by now, sees only other
 * paths through the same costs. The rest is what tells that the costs themselves may mislead. */

enum {
    ALWAYS,
    MARGINAL,
    FAINT,
    WINDING,
    SWOLLEN,
    IN_PIT,
    SHADOWED,
    UNBANDED,
    LOST,
    NOISY,
    DETACHED,
    GLARING,
    REVISED,
    BUNDLED,
    SIGNS
};

enum { MOST_DOUBT = 128 * 16 }; /* 16ths of a micrometre: far more than any line that is kept */

/* A sign's weight for a boundary, in quarters of a micrometre at the sign's full strength. Those of MARGINAL,
 * WINDING and REVISED are for each 4 um, and that of SWOLLEN for each 100 um. One byte a boundary, with the
 * ILM's first. */
DEVICE int weight_of(int sign, int boundary) {
#define ROW(a, b, c, d, e, f, g, h)                                                                          \
    (boundary < 4 ? (a) | (b) << 8 | (c) << 16 | (d) << 24 : (e) | (f) << 8 | (g) << 16 | (h) << 24) >>      \
            8 * (boundary & 3) &                                                                             \
        255
    /* clang-format off */
    switch (sign) {
    case ALWAYS:   return ROW( 1,  2,  1,  1,  1,  4,  3,  2);
    case MARGINAL: return ROW( 8,  8,  7,  5,  5,  6,  9,  9);
    case FAINT:    return ROW(52,  6, 12, 20, 28, 14, 14, 24);
    case WINDING:  return ROW( 2,  8, 10,  9, 10,  7, 12, 18);
    case SWOLLEN:  return ROW( 0,  4, 10, 12, 12,  4,  1,  0);
    case IN_PIT:   return ROW( 0,  0,  4,  6,  6,  0,  0,  0);
    case SHADOWED: return ROW( 0, 14, 16,  4, 12,  2,  2,  2);
    case UNBANDED: return ROW( 0,  2,  2,  4,  2,  2,  2,  6);
    case LOST:     return ROW( 8, 48, 80, 96, 96, 120, 120, 120);
    case NOISY:    return ROW( 2,  7,  5,  9,  9,  2,  3,  2);
    case DETACHED: return ROW( 0,  2,  6,  8, 10, 10,  8,  2);
    case GLARING:  return ROW( 8, 32, 24, 24, 24, 20, 32, 32);
    case REVISED:  return ROW( 0,  3,  5,  7,  5,  0,  0,  0);
    default:       return ROW( 0,  6,  4,  2,  0,  0,  0,  0);
    }
    /* clang-format on */
#undef ROW
}

/* Out of 256: how far the step in brightness at a boundary falls short of a clear one. */
DEVICE int faintness(const frame f, int boundary, int rise) {
    const int contrast = most(plexiform_level(f) - nuclear_level(f), FULL / 8);
    const int rises =
        boundary == MV_ILM || boundary == MV_INL_OPL || boundary == MV_EZ || boundary == MV_OS_RPE;
    const int clear = boundary == MV_ILM || boundary == MV_EZ            ? 12
                      : boundary == MV_BM                                ? 10
                      : boundary == MV_IPL_INL || boundary == MV_INL_OPL ? 4
                                                                         : 6;
    return within(256 - (rises ? rise : -rise) * 4096 / (contrast * clear), 0, 384);
}

/* 16 times a node's mean grey level in some rows above a depth, and below it. */
typedef struct sides {
    int above, below;
} sides;

DEVICE sides sides_of(const frame f, int node, int depth, int rows) {
    const int left = node * f.plan->node_columns, columns = least(f.plan->node_columns, f.width - left);
    const int edge = within((depth + MV_OCT_SUBPIXELS / 2) >> 8, rows, f.height - rows);
    int above = 0, below = 0;
    for (int y = edge; y < edge + rows; y++)
        for (int x = left; x < left + columns; x++) {
            above += f.pixels[(y - rows) * f.width + x];
            below += f.pixels[y * f.width + x];
        }
    const sides s = {16 * above / (rows * columns), 16 * below / (rows * columns)};
    return s;
}

/* Whether saturation has left no trace of a boundary. `white` is the share of it nearby, out of 256, that has
 * white on both sides. The top of the epithelium is then still held by its neighbours. */
DEVICE int is_burnt_out(const frame f, int boundary, int white) {
    return boundary != MV_ILM && boundary != MV_OS_RPE && glare(f) > 0 && white > 160;
}

/* 64 times the mean distance in micrometres by which the second search moved the inner boundaries. */
DEVICE int revision(const frame f, int node) {
    int sum = 0;
    for (int surface = 0; surface < INNER_LAYERS - 1; surface++) {
        const int moved =
            distance_of(track(f, MV_FOUND + surface)[node], track(f, MV_FIRST_FOUND + surface)[node]);
        sum += least(moved * band_um(f, node) / (4 * CELLS), 64 * 48);
    }
    return sum / (INNER_LAYERS - 1);
}

/* The item is the boundary. */
STAGE(weigh_doubt) {
    enum { RISE, BANDS, WHITES };
    GLOBAL const i32 *line = track(f, item);
    const int side = within((depth_of_um(f, 16) + 128) >> 8, 1, f.height / 2),
              contrast = most(plexiform_level(f) - nuclear_level(f), FULL / 8);
    FOR_ALL (n, f.nodes) {
        const sides s = sides_of(f, n, line[n], side);
        profile(g, RISE)[n] = (s.below - s.above) * gain(f) >> 12;
        profile(g, WHITES)[n] = ramp(least(s.above, s.below), 16 * (WHITE - 10), 16 * (WHITE + 10));
        profile(g, BANDS)[n] = track(f, MV_GAP)[n] ? 256 : track(f, MV_BANDING)[n];
    }
    accumulate(g, RISE, 3, f.nodes);
    const int near = nodes_in(f, SMOOTH_BOUNDARY_UM), far = nodes_in(f, SHADOW_UM);
    FOR_ALL (n, f.nodes) {
        const int inner = um_of_depth(f, track(f, MV_EZ)[n] - track(f, MV_RNFL_GCL)[n]),
                  is_gap = track(f, MV_GAP)[n] != 0;
        const int course = smoothed(f, line, n, nodes_in(f, SMOOTH_EZ_UM));
        int signs[SIGNS];
        signs[ALWAYS] = 192 + um_of_depth(f, 16 * MV_OCT_SUBPIXELS);
        signs[MARGINAL] = um_of_depth(f, 64 * least(track(f, MV_DOUBT + item)[n], depth_of_um(f, 48)));
        signs[FAINT] = faintness(f, item, mean_of(profile(g, RISE), n - near, n + near + 1));
        signs[WINDING] = um_of_depth(f, 64 * least(distance_of(line[n], course), depth_of_um(f, 24)));
        signs[SWOLLEN] = is_gap ? 0
                                : within(inner - NORMAL_INNER_UM, 0, 500) * 256 / 100 +
                                      least(track(f, MV_LEAK)[n] / 8, 256);
        signs[IN_PIT] = track(f, MV_PIT)[n];
        signs[SHADOWED] = 256 - track(f, MV_LIGHT)[n];
        signs[UNBANDED] = is_gap ? 0 : 256 - track(f, MV_BANDING)[n];
        signs[LOST] = ramp(mean_of(profile(g, BANDS), n - far, n + far + 1), 112, 32);
        signs[NOISY] = least(512 * track(f, MV_FRAME_LEVELS)[MV_NOISE] / contrast, 512);
        signs[DETACHED] = ramp(um_of_depth(f, track(f, MV_OS_RPE)[n] - track(f, MV_ROOF)[n]), 0, 48);
        signs[GLARING] = glare(f) * glare(f) >> 8;
        signs[REVISED] = revision(f, n);
        signs[BUNDLED] = track(f, MV_BUNDLE)[n];
        int doubt = 0;
        UNROLL
        for (int sign = 0; sign < SIGNS; sign++)
            doubt += signs[sign] * weight_of(sign, item);
        const int white = mean_of(profile(g, WHITES), n - far, n + far + 1);
        const int is_unseen = track(f, MV_DOUBT + item)[n] == NEVER || is_burnt_out(f, item, white);
        track(f, MV_DOUBT + item)[n] =
            depth_of_um(f, is_unseen ? MOST_DOUBT : least(doubt / 64, MOST_DOUBT)) / 16;
    }
}
