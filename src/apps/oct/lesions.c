/* The size of a macular hole and of the optic disc, and the amount of fluid. */
#include <math.h>

#include "apps/oct/measures.h"

/* How far the surface sinks below the line between the ends of Bruch's membrane, in rows. */
static double cup_between(const mivox_oct *oct, i64 bscan, i64 start, i64 end) {
    const f32 *ilm = mv_oct_line(oct, MV_ILM, bscan), *bm = mv_oct_line(oct, MV_BM, bscan);
    double deepest = NAN;
    for (i64 x = start; start > 0 && end < oct->size[0] && x < end; x++) {
        const double share = (double)(x + 1 - start) / (double)(end + 1 - start);
        deepest = fmax(deepest, ilm[x] - (bm[start - 1] + share * (bm[end] - bm[start - 1])));
    }
    return deepest;
}

/* The centre and area count only what overlaps the widest crossing, from B-scan to B-scan. */
static void spread_from(const mivox_oct *oct, int gap, i64 widest, i64 start, i64 end,
                        mv_oct_opening *opening) {
    double count = 0, sums[2] = {0};
    for (int side = -1; side <= 1; side += 2)
        for (i64 bscan = widest + (side > 0), found = 1; found && bscan >= 0 && bscan < oct->size[2];
             bscan += side) {
            found = 0;
            for (i64 x = start; x < end && (bscan == widest || mv_oct_has_maps(oct)); x++)
                if (oct->gaps[bscan * oct->size[0] + x] == gap) {
                    found++;
                    sums[0] += (double)x;
                    sums[1] += (double)bscan;
                }
            count += (double)found;
        }
    opening->centre[0] = sums[0] / count;
    opening->centre[1] = sums[1] / count;
    opening->area =
        mv_oct_has_maps(oct) && !oct->spacing_assumed ? count * oct->um[0] * oct->um[2] / 1e6 : NAN;
}

mv_oct_opening mv_oct_measure_opening(const mivox_oct *oct, int gap) {
    mv_oct_opening opening = {0, {NAN, NAN}, NAN, NAN, NAN};
    i64 widest = 0, first = 0;
    double cup = NAN;
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++) {
        const u8 *gaps = oct->gaps + bscan * oct->size[0];
        for (i64 start = 0, end; start < oct->size[0]; start = end + 1) {
            for (end = start; end < oct->size[0] && gaps[end] == gap;)
                end++;
            if (gap == MV_DISC)
                cup = fmax(cup, cup_between(oct, bscan, start, end));
            if (end - start > opening.columns) {
                opening.columns = end - start;
                widest = bscan;
                first = start;
            }
        }
    }
    if (opening.columns)
        spread_from(oct, gap, widest, first, first + opening.columns, &opening);
    if (opening.columns && !oct->spacing_assumed) {
        opening.width = (double)opening.columns * oct->um[0];
        opening.cup_depth = cup < 0 ? 0 : cup * oct->um[1];
    }
    return opening;
}

mv_oct_amount mv_oct_measure_fluid(const mivox_oct *oct, int kind) {
    mv_oct_amount amount = {0, NAN, NAN};
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++)
        for (i64 x = 0; x < oct->size[0]; x++)
            amount.pixels += mv_oct_fluid_in_column(oct, kind, bscan, x, NULL);
    const double area = oct->spacing_assumed ? NAN : (double)amount.pixels * oct->um[0] * oct->um[1] / 1e6;
    if (mv_oct_has_maps(oct))
        amount.volume = area * oct->um[2] / 1000;
    else
        amount.area = area / (double)oct->size[2];
    return amount;
}
