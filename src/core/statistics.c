#include <math.h>
#include <stdlib.h>

#include <mivox/info.h>

#include "core/image.h"
#include "core/numbers.h"
#include "core/parallel.h"

/* A block fits the cache, so its second pass, for the deviations, is nearly free. */
enum { BLOCK = 2048, LEAST_PIECE = 128 * BLOCK, MOST_PIECES = 4096, LANES = 8 };

typedef struct summary {
    int64_t count, nans;
    double min, max, mean, squared_deviations;
} summary;

typedef struct survey {
    mivox_type type;
    const void *voxels;
    int64_t count, piece;
    summary *pieces;
} survey;

static void merge(summary *into, const summary *part) {
    into->nans += part->nans;
    if (!part->count)
        return;
    const double share = (double)part->count / (double)(into->count + part->count),
                 gap = part->mean - into->mean;
    into->min = into->count ? fmin(into->min, part->min) : part->min;
    into->max = into->count ? fmax(into->max, part->max) : part->max;
    into->squared_deviations += part->squared_deviations + (double)into->count * share * gap * gap;
    into->mean += gap * share;
    into->count += part->count;
}

/* Moves the finite values to the front. */
static int keep_finite(double *values, int count, int64_t *nans) {
    int kept = 0;
    for (int i = 0; i < count; i++) {
        *nans += isnan(values[i]) != 0;
        values[kept] = values[i];
        kept += isfinite(values[i]) != 0;
    }
    return kept;
}

/* Separate lanes let the sums run side by side. Copies of the first value pad the last group. */
static summary summarise(double values[static BLOCK], int count) {
    const double first = values[0];
    const int padded = (int)mv_round_up(count, LANES);
    for (int i = count; i < padded; i++)
        values[i] = first;
    double low[LANES], high[LANES], sum[LANES] = {0}, squares[LANES] = {0};
    for (int lane = 0; lane < LANES; lane++)
        low[lane] = high[lane] = first;
    for (const double *group = values; group < values + padded; group += LANES)
        for (int lane = 0; lane < LANES; lane++) {
            low[lane] = group[lane] < low[lane] ? group[lane] : low[lane];
            high[lane] = group[lane] > high[lane] ? group[lane] : high[lane];
            sum[lane] += group[lane] - first;
        }
    summary block = {.count = count, .min = first, .max = first};
    for (int lane = 0; lane < LANES; lane++) {
        block.min = fmin(block.min, low[lane]);
        block.max = fmax(block.max, high[lane]);
        block.mean += sum[lane];
    }
    block.mean = first + block.mean / count;
    for (int i = count; i < padded; i++)
        values[i] = block.mean;
    for (const double *group = values; group < values + padded; group += LANES)
        for (int lane = 0; lane < LANES; lane++)
            squares[lane] += (group[lane] - block.mean) * (group[lane] - block.mean);
    for (int lane = 0; lane < LANES; lane++)
        block.squared_deviations += squares[lane];
    return block;
}

static mivox_status survey_piece(void *shared, int64_t piece, int worker) {
    (void)worker;
    const survey *whole = shared;
    const int64_t end = mv_min((piece + 1) * whole->piece, whole->count);
    summary total = {0};
    double values[BLOCK] = {0};
    for (int64_t start = piece * whole->piece; start < end; start += BLOCK) {
        int count = (int)mv_min(BLOCK, end - start);
        mv_voxels_load(whole->type, whole->voxels, start, count, values);
        if (mv_type_is_float(whole->type))
            count = keep_finite(values, count, &total.nans);
        if (count) {
            const summary block = summarise(values, count);
            merge(&total, &block);
        }
    }
    whole->pieces[piece] = total;
    return MIVOX_OK;
}

mivox_status mivox_image_statistics(mivox_context *context, mivox_image *image,
                                    mivox_statistics *statistics) {
    MV_REQUIRE(context);
    MV_REQUIRE(image);
    MV_REQUIRE(statistics);
    if (statistics->struct_size < sizeof *statistics)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "set the statistics' struct_size to sizeof(mivox_statistics)");
    survey whole = {.type = image->type, .count = mv_total_voxels(&image->geometry)};
    MV_TRY(mivox_image_voxels(image, &whole.voxels));
    whole.piece = mv_max(LEAST_PIECE, mv_ceil_div(whole.count, MOST_PIECES));
    const int64_t pieces = mv_ceil_div(whole.count, whole.piece);
    whole.pieces = calloc((size_t)pieces, sizeof *whole.pieces);
    if (!whole.pieces)
        return mv_fail_memory();
    const mivox_status status =
        mv_parallel_reporting(context, "measuring", 0, 1, pieces, survey_piece, &whole);
    summary total = {0};
    for (int64_t piece = 0; piece < pieces; piece++)
        merge(&total, &whole.pieces[piece]);
    free(whole.pieces);
    MV_TRY(status);
    if (!total.count)
        total.min = total.max = total.mean = total.squared_deviations = NAN;
    *statistics = (mivox_statistics){.struct_size = statistics->struct_size,
                                     .finite_count = total.count,
                                     .nan_count = total.nans,
                                     .infinite_count = whole.count - total.count - total.nans,
                                     .min = total.min,
                                     .max = total.max,
                                     .mean = total.mean,
                                     .std = sqrt(total.squared_deviations / (double)total.count)};
    return MIVOX_OK;
}
