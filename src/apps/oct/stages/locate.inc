/* Finding the retina in a coarse picture, whose cells are a node wide and about 8 um deep. */

enum { WHITE = 240, NEARLY_WHITE = 190, DARK = 100 };
enum { LONGEST_SATURATED_UM = 150, SLOPE_UM = 320 };

/* White padding that noise or lossy coding has mottled ends where it has been brightest on the whole. */
DEVICE int mottled_padding_of(const frame f, GLOBAL const u8 *pixel, int stride) {
    int excess = 0, best = 0, end = 0;
    for (int y = 0; y < f.height && excess > best - WHITE; y++) {
        excess += pixel[y * stride] - NEARLY_WHITE;
        end = excess > best ? y + 1 : end;
        best = most(best, excess);
    }
    return end > 0 ? least(end + 2, f.height) : 0;
}

/* How many pixels of padding a column starts with: white, or any one grey level. Saturated tissue under
 * a black vitreous is told from a white wedge by its length. */
DEVICE int padding_of(const frame f, GLOBAL const u8 *pixel, int stride) {
    const int border = 2, long_white = depth_of_um(f, LONGEST_SATURATED_UM) / MV_OCT_SUBPIXELS;
    const int fill = pixel[border * stride];
    int plain = border;
    while (plain < f.height && pixel[plain * stride] == fill)
        plain++;
    int white = plain;
    while (white < f.height && pixel[white * stride] >= WHITE)
        white++;
    const int is_white = fill >= WHITE || pixel[0] >= WHITE || white - plain > long_white;
    /* A resampled wedge has a blurred rim. */
    const int clean = is_white ? least(white + 2, f.height) : plain > 2 * border ? plain : 0;
    return most(clean, mottled_padding_of(f, pixel, stride));
}

STAGE(find_padding) {
    FOR_ALL (x, f.width) {
        f.first_row[x] = padding_of(f, f.pixels + x, f.width);
        f.end_row[x] = f.height - padding_of(f, f.pixels + (f.height - 1) * f.width + x, -f.width);
    }
}

DEVICE int coarse_rows(const frame f) {
    return f.plan->searches[MV_COARSE].labels;
}

/* A cell is 16 times a mean grey level, or -1 in the padding. */
DEVICE GLOBAL i32 *cells_of(const frame f, int node) {
    return f.cells + within(node, 0, f.nodes - 1) * coarse_rows(f);
}

/* How many coarse rows span this depth. */
DEVICE int rows_in(const frame f, int um) {
    const int row = f.plan->row_pixels * MV_OCT_SUBPIXELS;
    return most((depth_of_um(f, um) + row / 2) / row, 1);
}

/* The edge between coarse rows that is nearest to a depth. */
DEVICE int row_at(const frame f, int depth) {
    return (depth / f.plan->row_pixels + MV_OCT_SUBPIXELS / 2) >> 8;
}

/* The mean of a node's coarse cells between two depths, out of FULL. */
DEVICE int level_between(const frame f, int node, int top, int bottom) {
    const int first = within(row_at(f, top), 0, coarse_rows(f) - 1);
    const int end = within(row_at(f, bottom), first + 1, coarse_rows(f));
    int sum = 0;
    for (int row = first; row < end; row++)
        sum += most(cells_of(f, node)[row], 0);
    return (sum / (end - first) - 16 * background(f)) * gain(f) >> 12;
}

/* Fills a profile with levels from the coarse picture, so that the edge above value `place` lies on a track.
 * It is a triangular mean over nodes, along that track. */
DEVICE void load_cells(const frame f, LOCAL i32 *values, int count, int place, GLOBAL const i32 *along,
                       int node, int radius) {
    const int rows = coarse_rows(f), base = 16 * background(f), scale = gain(f);
    FOR_ALL (l, count)
        values[l] = 0;
    for (int i = -radius; i <= radius; i++) {
        const int n = within(node + i, 0, f.nodes - 1), first = row_at(f, along[n]) - place;
        const int weight = (radius + 1 - distance_of(i, 0)) * 4096 / ((radius + 1) * (radius + 1));
        GLOBAL const i32 *cells = cells_of(f, n);
        FOR_ALL (l, count) {
            const int cell = first + l >= 0 && first + l < rows ? cells[first + l] : -1;
            values[l] += cell < 0 ? 0 : weight * (cell - base);
        }
    }
    FOR_ALL (l, count)
        values[l] = within((values[l] >> 12) * scale >> 12, -FULL, 2 * FULL);
}

/* Whether a white pixel is part of a letter or an icon. Saturated tissue has bright tissue above or below. */
DEVICE int is_drawn(const frame f, int x, int y) {
    GLOBAL const u8 *column = f.pixels + x;
    int top = y, bottom = y;
    while (top > 0 && column[top * f.width] >= WHITE)
        top--;
    while (bottom < f.height - 1 && column[bottom * f.width] >= WHITE)
        bottom++;
    return most(column[most(top - 1, 0) * f.width], column[least(bottom + 1, f.height - 1) * f.width]) < DARK;
}

/* A tally is a sum of grey levels, plus COUNTED_PIXEL for each. */
enum { COUNTED_PIXEL = 1 << 19, STRIP = 512 };

/* Of the letters and icons in some rows of a column. */
DEVICE int drawn_tally(const frame f, int x, int top, int end) {
    int tally = 0;
    for (int y = most(top, f.first_row[x]); y < least(end, f.end_row[x]); y++)
        if (f.pixels[y * f.width + x] >= WHITE && is_drawn(f, x, y))
            tally += COUNTED_PIXEL + f.pixels[y * f.width + x];
    return tally;
}

/* The item is the coarse row. */
STAGE(shrink) {
    LOCAL i32 *tallies = g->rows[0], *peaks = g->rows[1];
    const int wide = f.plan->node_columns, at_once = STRIP / wide;
    const int top = item * f.plan->row_pixels, end = least(top + f.plan->row_pixels, f.height);
    for (int first = 0; first < f.nodes; first += at_once) {
        const int left = first * wide, columns = least(at_once * wide, f.width - left);
        GLOBAL const i32 *first_row = f.first_row + left, *end_row = f.end_row + left;
        FOR_ALL (i, columns)
            tallies[i] = peaks[i] = 0;
        for (int y = top; y < end; y++) {
            GLOBAL const u8 *pixels = f.pixels + y * f.width + left;
            FOR_APART (i, columns) {
                const int is_inside = (y >= first_row[i]) & (y < end_row[i]);
                tallies[i] += -is_inside & (COUNTED_PIXEL + pixels[i]);
                peaks[i] = most(peaks[i], -is_inside & pixels[i]);
            }
        }
        BARRIER();
        FOR_ALL (n, least(at_once, f.nodes - first)) {
            int tally = 0;
            for (int i = n * wide; i < least(n * wide + wide, columns); i++)
                tally += tallies[i] - (peaks[i] < WHITE ? 0 : drawn_tally(f, left + i, top, end));
            cells_of(f, first + n)[item] =
                tally ? 16 * (tally & (COUNTED_PIXEL - 1)) / (tally / COUNTED_PIXEL) : -1;
        }
        BARRIER();
    }
}

/* The mean grey level of a cell and those around it, or -1 in the padding. */
DEVICE int calm_cell(const frame f, int node, int row) {
    int sum = 0;
    for (int i = -1; i <= 1; i++)
        for (int j = -1; j <= 1; j++)
            sum += most(cells_of(f, node + i)[within(row + j, 0, coarse_rows(f) - 1)], 0);
    return cells_of(f, node)[row] < 0 ? -1 : sum / (9 * 16);
}

DEVICE int percentile(LOCAL const i32 *histogram, int percent) {
    int total = 0, level = 0;
    for (int i = 0; i < 256; i++)
        total += histogram[i];
    for (int below = histogram[0]; level < 255 && below * 100 < total * percent;)
        below += histogram[++level];
    return level;
}

/* The mean grey level of the strip that the inner layers fill, if this row is the pigment epithelium's; or
 * -1. */
DEVICE int inner_grey(const frame f, int node, int row, int peak) {
    const int first = row - rows_in(f, 260), end = row - rows_in(f, 130);
    int sum = 0, count = 0, deeper = 0;
    for (int l = row + rows_in(f, 130); l < least(row + rows_in(f, 600), coarse_rows(f)); l += 2)
        deeper = most(deeper, cells_of(f, node)[l]);
    for (int l = most(first, 0); l < end; l++, count++)
        sum += most(cells_of(f, node)[l], 0);
    return count && deeper < 11 * peak ? sum / (16 * count) : -1;
}

/* The bright level is that of a typical column's brightest band. The background is that of the vitreous,
 * which may be noisier than the depths. A few dozen columns tell both. */
STAGE(find_levels) {
    LOCAL i32 *all = g->rows[0], *peaks = g->rows[1], *vitreous = g->rows[2], *whites = g->rows[3],
              *inner = g->rows[4];
    const int rows = coarse_rows(f), stride = (f.nodes + 31) / 32, columns = (f.nodes + stride - 1) / stride;
    FOR_ALL (i, 256)
        all[i] = peaks[i] = vitreous[i] = whites[i] = inner[i] = 0;
    BARRIER();
    FOR_ALL (column, columns) {
        int peak = -1, peak_row = 0, saturated = 0;
        for (int row = 0; row < rows; row += 2) {
            const int level = calm_cell(f, column * stride, row);
            if (level >= 0)
                local_add(all + level, 1);
            peak_row = level > peak ? row : peak_row;
            peak = most(peak, level);
            saturated += 2 * (level >= WHITE);
        }
        if (peak >= 0) {
            local_add(peaks + peak, 1);
            const int grey = inner_grey(f, column * stride, peak_row, peak);
            local_add(inner + (grey < 0 ? 255 : grey), 1);
            local_add(whites + least(saturated, 255), 1);
        }
    }
    BARRIER();
    const int dark = percentile(all, 10), bright = percentile(peaks, 50);
    FOR_ALL (column, columns) {
        int row = 0, end = 0;
        while (end < rows && calm_cell(f, column * stride, end) < dark + (bright - dark) * 2 / 5)
            end += 2;
        /* Padding counts as black here, for a vitreous that is black throughout looks like padding. */
        for (row = most(end - 24, 0); end < rows && row < end - 2; row += 2)
            local_add(vitreous + most(calm_cell(f, column * stride, row), 0), 1);
    }
    BARRIER();
    if (THREAD_X == 0) {
        const int clear = percentile(vitreous, 40);
        track(f, MV_FRAME_LEVELS)[MV_BACKGROUND] =
            clear == 0 && 4 * dark < bright ? 0 : most(clear, dark / 2);
        track(f, MV_FRAME_LEVELS)[MV_BRIGHT] = bright;
        const int tissue = level_of(f, percentile(inner, 60));
        track(f, MV_FRAME_LEVELS)[MV_DIM_TISSUE] = within(256 * 80 / most(tissue, 1), 256, 768);
        track(f, MV_FRAME_LEVELS)[MV_WHITE_DEPTH] =
            um_of_depth(f, percentile(whites, 50) * f.plan->row_pixels * MV_OCT_SUBPIXELS);
    }
}

enum { SHIFTS = 48, COMPARED = 2 };

/* How alike the nodes on either side are, at each shift in depth. */
STAGE(compare_nodes) {
    const int rows = coarse_rows(f), base = 16 * background(f);
    LOCAL i32 *left = profile(g, 0), *right = profile(g, 1);
    GLOBAL const i32 *before = cells_of(f, item - COMPARED), *after = cells_of(f, item + COMPARED);
    FOR_ALL (l, rows) {
        const int above = most(l - 1, 0), below = least(l + 1, rows - 1);
        left[l] = most(before[above] + before[l] + before[below] - 3 * base, 0) >> 4;
        right[l] = most(after[above] + after[l] + after[below] - 3 * base, 0) >> 4;
    }
    FOR_ALL (i, MARGIN)
        right[-1 - i] = right[rows + i] = 0;
    BARRIER();
    FOR_LANES (shift, SHIFTS) {
        VECTOR(i32) likeness = LANES_AT(i32, right + shift) * 0;
        for (int l = 0; l < rows; l += 2)
            likeness += LANES_AT(i32, right + l + shift - SHIFTS / 2) * left[l];
        LANES_AT(i32, f.band + item * SHIFTS + shift) = likeness >> 9;
    }
}

/* The retina's slope, so that the search is as sure of a tilted one as of a level one. */
STAGE(find_drift) {
    const int radius = nodes_in(f, SLOPE_UM);
    int best = 0;
    FOR_ALL (shift, SHIFTS) {
        int likeness = 0;
        for (int i = -radius; i <= radius; i++)
            likeness += f.band[within(item + i, 0, f.nodes - 1) * SHIFTS + shift];
        /* The lowest bits name the shift, the nearest to level first. */
        const int steepness = distance_of(shift, SHIFTS / 2);
        best = least(best, -likeness * 64 - 63 + 2 * steepness + (shift < SHIFTS / 2));
    }
    const int code = (group_least(g, best) + 63) & 63;
    if (THREAD_X == 0)
        track(f, MV_DRIFT)[item] = (code & 1 ? -1 : 1) * (code >> 1) * 16 / (2 * COMPARED);
}

/* Surface 0 is the ILM: the first edge with tissue below and none above. Surface 1 is the middle of the
 * pigment epithelium: the last bright band, with a darker layer above. */
STAGE(cost_coarse) {
    enum { LEVEL, TISSUE, SOLID, RAW, DEEPER, VEIL };
    const int rows = coarse_rows(f),
              row_um = most(um_of_depth(f, 16 * f.plan->row_pixels * MV_OCT_SUBPIXELS), 64);
    const int base = 16 * background(f), scale = gain(f), drift = (track(f, MV_DRIFT)[item] + 8) >> 4;
    LOCAL i32 *level = profile(g, LEVEL), *tissue = profile(g, TISSUE), *solid = profile(g, SOLID);
    LOCAL i32 *raw = profile(g, RAW), *deeper = profile(g, DEEPER), *veil = profile(g, VEIL);
    GLOBAL const i32 *left = cells_of(f, item - 1), *middle = cells_of(f, item),
                     *right = cells_of(f, item + 1);
#define ROWS(um) most((16 * (um) + row_um / 2) / row_um, 1)
    FOR_ALL (l, rows) {
        const int before = left[within(l - drift, 0, rows - 1)],
                  after = right[within(l + drift, 0, rows - 1)];
        const int sum = (before < 0 ? base : before) + 2 * (middle[l] < 0 ? base : middle[l]) +
                        (after < 0 ? base : after);
        raw[l] = within((sum / 4 - base) * scale >> 12, -FULL / 8, FULL * 9 / 8);
    }
    BARRIER();
    /* Where the bright bands saturate, haze in the vitreous is as bright as tissue usually is. */
    const int thin = ROWS(16), haze = glare(f) * 64 >> 8;
    const int boost = track(f, MV_FRAME_LEVELS)[MV_DIM_TISSUE];
    FOR_ALL (l, rows) {
        level[l] = least(raw[l], 224);
        raw[l] = within(raw[l] * boost >> 8, -FULL / 8, FULL * 9 / 8);
    }
    FOR_ALL (i, MARGIN)
        raw[rows + i] = 0;
    BARRIER();
    /* The back of the vitreous is dimmer than what follows it, or has a clear space behind it. */
    const int face = ROWS(32), behind = least(ROWS(104), MARGIN);
    FOR_LANES (l, rows) {
        const VECTOR(i32) none = LANES_AT(i32, raw + l) * 0;
        VECTOR(i32) own = none, beyond = none, darkest = none + FULL, gap = none;
        for (int i = 0; i < face; i++)
            own = max_lanes_i32(own, LANES_AT(i32, raw + l + i));
        for (int i = thin; i < behind; i++) {
            const VECTOR(i32) next = LANES_AT(i32, raw + l + i);
            beyond = max_lanes_i32(beyond, next);
            darkest = min_lanes_i32(darkest, next);
            gap = min_lanes_i32(gap, darkest * 3 - min_lanes_i32(next, none + 112));
        }
        LANES_AT(i32, veil + l) =
            min_lanes_i32(max_lanes_i32(beyond - (own * 24 >> 4), none), none + 96) - (gap * 4 >> 4);
    }
    FOR_ALL (l, rows) {
        tissue[l] = within(raw[l] - haze, -FULL / 8 + haze / 2, 100);
        /* A detached vitreous face is too thin to count as tissue. */
        const int eroded = least(raw[l], least(raw[most(l - thin, 0)], raw[least(l + thin, rows - 1)]));
        solid[l] = within(eroded - 36 - haze, 0, 64);
    }
    accumulate(g, LEVEL, 3, rows);
    const int half_band = ROWS(24), near = ROWS(40), far = most(ROWS(96), near + 1), apart = ROWS(72);
    FOR_ALL (l, rows)
        raw[l] = mean_of(level, l - half_band, l + half_band) - mean_of(level, l - far, l - near);
    BARRIER();
    if (THREAD_X == 0)
        for (int l = rows - 1, peak = 0; l >= 0; l--) {
            if (l + apart < rows)
                peak = most(peak, raw[l + apart]);
            deeper[l] = peak;
        }
    BARRIER();
    const int above = ROWS(32), below = ROWS(40);
    GLOBAL i32 *ilm = f.cost + plane_offset(f, rows, 0, item), *rpe = f.cost + plane_offset(f, rows, 1, item);
    FOR_ALL (l, rows) {
        ilm[l] = least(solid[l] * row_um >> 9, 120) - rise_at(tissue, l, above, below) -
                 rise_at(tissue, l, thin, thin) / 2 -
                 (rise_at(level, l, above, below) * within(deeper[l] - 24, 0, 64) >> 8) + (veil[l] * 18 >> 4);
        const int band = mean_of(level, l - half_band, l + half_band);
        rpe[l] = mean_of(level, l - far, l - near) / 2 + mean_of(level, l + near, l + far) / 4 - band +
                 most(deeper[l] - 24, 0) * 3 / 4 - least(solid[l - far] * row_um >> 9, 64);
    }
    int fall = 0, rise = 0;
    FOR_ALL (l, rows) {
        fall = least(fall, rise_at(tissue, l, above, above));
        rise = most(rise, rise_at(tissue, l, above, above));
    }
    fall = group_least(g, fall);
    rise = group_most(g, rise);
    if (THREAD_X == 0) {
        track(f, MV_LOPSIDED)[item] = fall + rise;
        const prior retina = {
            16 * ROWS(88), 16 * ROWS(1200), 16 * ROWS(170), 16 * ROWS(450), row_um, row_um / 16, 200, 30};
        *prior_at(f, item, 0) = retina;
    }
#undef ROWS
}
