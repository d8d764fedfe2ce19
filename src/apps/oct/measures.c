#include "apps/oct/measures.h"

#include <math.h>

const char *const mv_etdrs_names[MV_SECTORS] = {"C0", "S1", "N1", "I1", "T1", "S2", "N2", "I2", "T2"};
const char *const mv_circle_names[MV_SECTORS] = {"G", "T", "S", "N", "I", "TS", "NS", "NI", "TI"};

#define LEAST_COVERAGE (2.0 / 3) /* of a sector */
enum { GRID_STEP_UM = 40, RIM_UM = 900, FOVEA_RANGE_UM = 2000, SHALLOWEST_PIT_UM = 25 };

typedef struct average {
    double sum, count, all;
} average;

static void add(average *to, double value, double weight) {
    to->all += weight;
    if (isfinite(value)) {
        to->sum += weight * value;
        to->count += weight;
    }
}

static double mean_of(average values, double coverage) {
    return values.count > 0 && values.count >= coverage * values.all ? values.sum / values.count : NAN;
}

/* The thickness between two boundaries, at a place that is `dx` and `dz` micrometres from a point. */
static double thickness_near(const mivox_oct *oct, int top, int bottom, const double point[2], double dx,
                             double dz) {
    const double x = point[0] + dx / oct->um[0], z = point[1] + dz / oct->um[2];
    if (!(x >= -0.5 && x <= (double)oct->size[0] - 0.5 && z >= -0.5 && z <= (double)oct->size[2] - 0.5))
        return NAN;
    average around = {0};
    for (int corner = 0; corner < 4; corner++) {
        const double column = floor(x) + (corner & 1), bscan = floor(z) + (corner >> 1);
        const i64 at = mv_clamp((i64)bscan, 0, oct->size[2] - 1) * oct->size[0] +
                       mv_clamp((i64)column, 0, oct->size[0] - 1);
        add(&around, mv_oct_line(oct, bottom, 0)[at] - mv_oct_line(oct, top, 0)[at],
            (1 - fabs(x - column)) * (1 - fabs(z - bscan)));
    }
    return mean_of(around, 0.01) * oct->um[1];
}

static double layer_near(const mivox_oct *oct, int layer, const double point[2], double dx, double dz) {
    if (oct->spacing_assumed)
        return NAN;
    return layer == MV_TOTAL ? thickness_near(oct, MV_ILM, MV_BM, point, dx, dz)
                             : thickness_near(oct, layer, layer + 1, point, dx, dz);
}

/* The mean and the least of the inner layers' thickness on a circle; or in a lone B-scan, on both sides. */
static double inner_ring(const mivox_oct *oct, const double point[2], double radius, double *lowest) {
    static const double directions[8][2] = {{1, 0},     {-1, 0},     {0, 1},      {0, -1},
                                            {0.7, 0.7}, {-0.7, 0.7}, {0.7, -0.7}, {-0.7, -0.7}};
    const bool all_round = mv_oct_has_maps(oct) && (double)(oct->size[2] - 1) * oct->um[2] > 2 * RIM_UM;
    average ring = {0};
    *lowest = INFINITY;
    for (int i = 0; i < (all_round ? 8 : 2); i++) {
        const double inner = thickness_near(oct, MV_ILM, MV_OPL_ONL, point, radius * directions[i][0],
                                            radius * directions[i][1]);
        add(&ring, inner, 1);
        *lowest = fmin(*lowest, inner);
    }
    return mean_of(ring, 0.6);
}

/* The fovea is where the inner layers are thinnest, of the places where they rise on every side. */
static void find_fovea(const mivox_oct *oct, const double middle[2], double fovea[2]) {
    const double steps[2] = {fmax(20 / oct->um[0], 1), mv_oct_has_maps(oct) ? fmin(50 / oct->um[2], 1) : 1};
    double thinnest = INFINITY, point[2], rim, unused;
    for (i64 row = 0; (point[1] = (double)row * fmax(steps[1], 0.125)) <= (double)oct->size[2] - 1; row++)
        for (i64 step = 0; (point[0] = round((double)step * steps[0])) < (double)oct->size[0]; step++) {
            const double dz = mv_oct_has_maps(oct) ? (point[1] - middle[1]) * oct->um[2] : 0;
            if (hypot((point[0] - middle[0]) * oct->um[0], dz) > FOVEA_RANGE_UM)
                continue;
            const double own = thickness_near(oct, MV_ILM, MV_OPL_ONL, point, 0, 0);
            if (!(own < 2 * thinnest))
                continue;
            const double bottom = (own + inner_ring(oct, point, 250, &unused)) / 2;
            if (bottom < thinnest && isfinite(inner_ring(oct, point, RIM_UM, &rim)) &&
                rim - bottom > SHALLOWEST_PIT_UM) {
                thinnest = bottom;
                fovea[0] = point[0];
                fovea[1] = point[1];
            }
        }
}

static void measure_placed(const mivox_oct *oct, int layer, mv_oct_measures *measures) {
    average sectors[MV_SECTORS] = {0};
    const int reach = 3000 / GRID_STEP_UM;
    for (int row = -reach; row < reach; row++)
        for (int step = -reach; step < reach; step++) {
            const double dx = (step + 0.5) * GRID_STEP_UM, dz = (row + 0.5) * GRID_STEP_UM,
                         radius = sqrt(dx * dx + dz * dz);
            if (radius > 3000)
                continue;
            /* Samples on a diagonal go to its two sides in turn. */
            const bool sideways = fabs(dx) == fabs(dz) ? row & 1 : fabs(dx) > fabs(dz);
            const int side = sideways ? (dx > 0 ? 1 : 3) : (dz > 0 ? 0 : 2);
            add(&sectors[radius < 500    ? 0
                         : radius < 1500 ? 1 + side
                                         : 5 + side],
                layer_near(oct, layer, measures->centre, dx, dz), 1);
        }
    for (int sector = 0; sector < MV_SECTORS; sector++)
        measures->placed[layer][sector] = mean_of(sectors[sector], LEAST_COVERAGE);
}

static double named_sector(const mivox_oct *oct, const double placed[MV_SECTORS], int sector) {
    if (sector == 0)
        return placed[0];
    const int side = (sector - 1) % 4, known = side % 2 ? oct->nasal_side : oct->order;
    const bool as_placed = known == (side % 2 ? MV_RIGHT_SIDE : MV_INFERIOR_FIRST);
    return known == MV_UNKNOWN ? NAN : placed[sector - side + (as_placed ? side : side ^ 2)];
}

/* Scanners store a circle from temporal through superior, nasal and inferior, in either eye. */
static void measure_circle(const mivox_oct *oct, int layer, double means[MV_SECTORS]) {
    static const double spans[MV_SECTORS][2] = {{0, 360}, {315, 90}, {45, 90},  {135, 90}, {225, 90},
                                                {45, 45}, {90, 45},  {225, 45}, {270, 45}};
    for (int sector = 0; sector < (oct->eye == MV_UNKNOWN ? 1 : MV_SECTORS); sector++) {
        average values = {0};
        for (i64 x = 0; x < oct->size[0]; x++)
            if (fmod(((double)x + 0.5) * 360 / (double)oct->size[0] + 360 - spans[sector][0], 360) <
                spans[sector][1])
                add(&values, mv_oct_thickness(oct, layer, 0, x), 1);
        means[sector] = mean_of(values, LEAST_COVERAGE);
    }
}

void mv_oct_measure(const mivox_oct *oct, mv_oct_measures *measures) {
    const double middle[2] = {(double)(oct->size[0] - 1) / 2, (double)(oct->size[2] - 1) / 2};
    *measures = (mv_oct_measures){.fovea = {NAN, NAN}};
    if (oct->pattern != MV_CIRCLE)
        find_fovea(oct, middle, measures->fovea);
    const double *centre = oct->centre_given           ? oct->centre
                           : isnan(measures->fovea[0]) ? middle
                                                       : measures->fovea;
    measures->centre[0] = centre[0];
    measures->centre[1] = centre[1];
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++)
        measures->quality += oct->quality[bscan].score / (double)oct->size[2];
    for (int layer = 0; layer < MV_LAYERS; layer++) {
        average all = {0};
        for (i64 i = 0; i < oct->size[0] * oct->size[2]; i++)
            add(&all, mv_oct_thickness(oct, layer, 0, i), 1);
        measures->mean[layer] = mean_of(all, 0);
        measures->at_centre[layer] = oct->pattern == MV_CIRCLE ? NAN : layer_near(oct, layer, centre, 0, 0);
        for (int sector = 0; sector < MV_SECTORS; sector++)
            measures->placed[layer][sector] = measures->circle[layer][sector] = NAN;
        if (mv_oct_has_maps(oct))
            measure_placed(oct, layer, measures);
        if (oct->pattern == MV_CIRCLE)
            measure_circle(oct, layer, measures->circle[layer]);
        for (int sector = 0; sector < MV_SECTORS; sector++)
            measures->etdrs[layer][sector] = named_sector(oct, measures->placed[layer], sector);
    }
}

static double sector_area(int sector) {
    return M_PI * (sector == 0 ? 0.25 : sector <= 4 ? 0.5 : 1.6875);
}

double mv_etdrs_volume(const mv_oct_measures *measures, int layer, int sector) {
    return measures->etdrs[layer][sector] / 1000 * sector_area(sector);
}

double mv_etdrs_total_volume(const mv_oct_measures *measures, int layer) {
    double volume = 0;
    for (int sector = 0; sector < MV_SECTORS; sector++)
        volume += measures->placed[layer][sector] / 1000 * sector_area(sector);
    return volume;
}
