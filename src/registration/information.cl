#include "registration/group_sums.inc"
#include "registration/information_shape.h"

/* One sample somewhere in each cell of a lattice, so that none keeps step with the other image's voxels. */
PLAIN_KERNEL(draw_samples, 256)
(GLOBAL const f32 *RESTRICT values, GLOBAL mv_sample_point *RESTRICT samples, mv_size size, mv_size cells) {
    FOR_VOXELS (x, y, z, cells.x, cells.y) {
        const u32 cell = (u32)((z * cells.y + y) * cells.x + x);
        mv_sample_point sample;
        sample.place[0] = ((f32)x + mv_uniform(3 * cell + 1)) * (f32)(size.x - 1) / (f32)cells.x;
        sample.place[1] = ((f32)y + mv_uniform(3 * cell + 2)) * (f32)(size.y - 1) / (f32)cells.y;
        sample.place[2] = ((f32)z + mv_uniform(3 * cell + 3)) * (f32)(size.z - 1) / (f32)cells.z;
        sample.value = mv_value_and_slope(
            values, mv_corners_at(size, sample.place[0], sample.place[1], sample.place[2]), sample.slope);
        samples[cell] = sample;
    }
}

/* `samples` has four rows of `count`: x, y, z and the bin. For each pose, `seen` gets four more: the other
 * image's value, or NaN, and its slopes. */
PLAIN_KERNEL(count_pairs, 256)
(GLOBAL const f32 *RESTRICT samples, GLOBAL const f32 *RESTRICT values, GLOBAL const mv_map *RESTRICT poses,
 GLOBAL f32 *RESTRICT seen, GLOBAL int *histograms, int count, mv_size size) {
    SHARED int cells[MV_CELLS];
    SHARED f32 found[4][MV_CHUNK];
    const mv_map pose = poses[GROUP_Y];
    const int first = GROUP_X * MV_CHUNK, length = min(MV_CHUNK, count - first);
    samples += first;
    seen += (i64)GROUP_Y * 4 * count + first;
    FOR_ALL (cell, MV_CELLS)
        cells[cell] = 0;
    FOR_ALL (i, length) {
        const f32 a = samples[i], b = samples[count + i], c = samples[2 * count + i];
        const f32 x = MV_MAPPED(pose, 0, a, b, c), y = MV_MAPPED(pose, 1, a, b, c),
                  z = MV_MAPPED(pose, 2, a, b, c);
        f32 slope[3];
        const f32 value = mv_value_and_slope(values, mv_corners_at(size, x, y, z), slope);
        found[0][i] = mv_is_within(size, x, y, z, 0.01F) ? value : f32_from_bits(0x7FC00000U);
        found[1][i] = slope[0];
        found[2][i] = slope[1];
        found[3][i] = slope[2];
    }
    for (int row = 0; row < 4; row++)
        FOR_ALL (i, length)
            seen[row * count + i] = found[row][i];
    BARRIER();
    FOR_ALL (i, length) {
        const f32 place = found[0][i] * (MV_BINS - 1);
        if (!(place >= 0))
            continue;
        const int bin = min((int)place, MV_BINS - 1);
        const f32 t = place - (f32)bin, u = 1 - t;
        const int low = (int)(u * u * u * (MV_SAMPLE_WEIGHT / 6.0F) + 0.5F);
        const int high = (int)(t * t * t * (MV_SAMPLE_WEIGHT / 6.0F) + 0.5F);
        const int own = (int)((4 + t * t * (3 * t - 6)) * (MV_SAMPLE_WEIGHT / 6.0F) + 0.5F);
        LOCAL int *row = cells + (int)samples[3 * count + i] * MV_COLUMNS + bin;
        local_add(row, low);
        local_add(row + 1, own);
        local_add(row + 2, MV_SAMPLE_WEIGHT - low - own - high);
        local_add(row + 3, high);
    }
    BARRIER();
    FOR_ALL (cell, MV_CELLS)
        if (cells[cell])
            atomic_add(histograms + GROUP_Y * MV_CELLS + cell, cells[cell]);
}

/* Turns a pose's histogram into log p(f | m), and empties it. Each row's share of the information, in nats
 * times samples, goes to `results`, and then the number of samples. */
PLAIN_KERNEL(take_logarithms, 256)
(GLOBAL int *RESTRICT histograms, GLOBAL f32 *RESTRICT logarithms, GLOBAL f32 *RESTRICT results, int stride) {
    SHARED int cells[MV_CELLS], columns[MV_COLUMNS];
    SHARED f32 logs[MV_CELLS];
    FOR_ALL (cell, MV_CELLS) {
        cells[cell] = histograms[GROUP_X * MV_CELLS + cell];
        histograms[GROUP_X * MV_CELLS + cell] = 0;
    }
    BARRIER();
    FOR_ALL (column, MV_COLUMNS) {
        columns[column] = 0;
        for (int row = 0; row < MV_BINS; row++)
            columns[column] += cells[row * MV_COLUMNS + column];
    }
    BARRIER();
    FOR_ALL (cell, MV_CELLS) { /* a little in every cell keeps a lone sample from pulling hard */
        const f32 little = MV_SAMPLE_WEIGHT / 8;
        logs[cell] = log(((f32)cells[cell] + little) / ((f32)columns[cell % MV_COLUMNS] + MV_BINS * little));
        logarithms[GROUP_X * MV_CELLS + cell] = logs[cell];
    }
    BARRIER();
    FOR_ALL (row, MV_BINS) {
        int own = 0, total = 0;
        f32 sum = 0;
        for (int column = 0; column < MV_COLUMNS; column++) {
            own += cells[row * MV_COLUMNS + column];
            total += columns[column];
            sum += (f32)cells[row * MV_COLUMNS + column] * logs[row * MV_COLUMNS + column];
        }
        results[GROUP_X * stride + row] =
            own ? (sum - (f32)own * log((f32)own / (f32)total)) / MV_SAMPLE_WEIGHT : 0;
        if (row == 0)
            results[GROUP_X * stride + MV_BINS] = (f32)total / MV_SAMPLE_WEIGHT;
    }
}

/* Each chunk's share of the information's derivative by the 12 numbers of the pose. */
PLAIN_KERNEL(sum_gradient, 128)
(GLOBAL const f32 *RESTRICT samples, GLOBAL const f32 *RESTRICT seen, GLOBAL const f32 *RESTRICT logarithms,
 GLOBAL f32 *RESTRICT results, int count, int stride) {
    SHARED f32 scratch[12 * 128];
    const int first = GROUP_X * MV_CHUNK;
    samples += first;
    seen += (i64)GROUP_Y * 4 * count + first;
    f32 sums[12] = {0};
    FOR_ALL (i, min(MV_CHUNK, count - first)) {
        const f32 place = seen[i] * (MV_BINS - 1);
        if (!(place >= 0))
            continue;
        const int bin = min((int)place, MV_BINS - 1);
        const f32 t = place - (f32)bin, u = 1 - t;
        GLOBAL const f32 *row =
            logarithms + GROUP_Y * MV_CELLS + (int)samples[3 * count + i] * MV_COLUMNS + bin;
        const f32 pull =
            (MV_BINS - 1) * (0.5F * u * u * (row[1] - row[0]) + (0.5F + t * u) * (row[2] - row[1]) +
                             0.5F * t * t * (row[3] - row[2]));
        const f32 at[4] = {samples[i], samples[count + i], samples[2 * count + i], 1};
        UNROLL
        for (int axis = 0; axis < 3; axis++) {
            const f32 force = pull * seen[(axis + 1) * count + i];
            UNROLL
            for (int k = 0; k < 4; k++)
                sums[4 * axis + k] += force * at[k];
        }
    }
    sum_over_group(sums, 12, scratch, results + GROUP_Y * stride + MV_BINS + 1 + 12 * GROUP_X);
}

PLAIN_KERNEL(sort_into_bins, 256)
(GLOBAL const f32 *RESTRICT values, GLOBAL u8 *RESTRICT bins, i64 count, mv_bin_edges edges) {
    FOR_ITEMS (i, count) {
        int bin = 0;
        UNROLL
        for (int k = 0; k < MV_SEARCH_BINS - 1; k++)
            bin += values[i] > edges.at[k];
        bins[i] = (u8)(values[i] == values[i] ? bin : MV_SEARCH_BINS);
    }
}

DEVICE f32 n_log_n(int n) {
    return n > 1 ? (f32)n * log((f32)n) : 0;
}

/* A group scores one pose of the search: the information in nats, times the samples that overlap. That is how
 * much likelier the pairs are than by chance, so a small overlap cannot score well. */
PLAIN_KERNEL(score_poses, 64)
(GLOBAL const f32 *RESTRICT samples, GLOBAL const u8 *RESTRICT bins, GLOBAL const mv_map *RESTRICT poses,
 GLOBAL f32 *RESTRICT scores, int count, mv_size size) {
    SHARED int cells[MV_SEARCH_BINS + 1][MV_SEARCH_BINS], offsets[MV_SEARCH_SAMPLES];
    SHARED f32 terms[MV_SEARCH_BINS];
    const mv_map pose = poses[GROUP_X];
    FOR_ALL (cell, (MV_SEARCH_BINS + 1) * MV_SEARCH_BINS)
        cells[cell / MV_SEARCH_BINS][cell % MV_SEARCH_BINS] = 0;
    FOR_ALL (i, count) {
        const f32 a = samples[i], b = samples[count + i], c = samples[2 * count + i];
        const f32 x = MV_MAPPED(pose, 0, a, b, c), y = MV_MAPPED(pose, 1, a, b, c),
                  z = MV_MAPPED(pose, 2, a, b, c);
        const int offset = ((int)(z + 0.5F) * size.y + (int)(y + 0.5F)) * size.x + (int)(x + 0.5F);
        offsets[i] = mv_is_within(size, x, y, z, 0.49F) ? offset : size.x * size.y * size.z;
    }
    BARRIER();
    FOR_ALL (i, count)
        local_add(&cells[bins[offsets[i]]][(int)samples[3 * count + i]], 1);
    BARRIER();
    FOR_ALL (bin, MV_SEARCH_BINS) {
        int row = 0, column = 0;
        f32 sum = 0;
        for (int other = 0; other < MV_SEARCH_BINS; other++) {
            row += cells[bin][other];
            column += cells[other][bin];
            sum += n_log_n(cells[bin][other]);
        }
        terms[bin] = sum - n_log_n(row) - n_log_n(column);
    }
    BARRIER();
    if (THREAD_X == 0) {
        f32 score = 0;
        for (int bin = 0; bin < MV_SEARCH_BINS; bin++) {
            score += terms[bin];
            count -= cells[MV_SEARCH_BINS][bin];
        }
        scores[GROUP_X] = score + n_log_n(count);
    }
}
