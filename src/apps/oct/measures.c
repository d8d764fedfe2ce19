#include "apps/oct/measures.h"

#include <math.h>

const char *const mv_etdrs_names[MV_SECTORS] = {"C0", "S1", "N1", "I1", "T1", "S2", "N2", "I2", "T2"};
const char *const mv_circle_names[MV_SECTORS] = {"G", "T", "S", "N", "I", "TS", "NS", "NI", "TI"};

#define LEAST_COVERAGE (2.0 / 3) /* of a sector */
/* The share of the error at one place that a mean over a sector keeps, as neighbours err alike. */
#define SHARED_ERROR 0.6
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

double mv_oct_quantity(const mivox_oct *oct, int quantity, i64 bscan, i64 column) {
    if (quantity < MV_ERRORS)
        return mv_oct_thickness(oct, quantity, bscan, column);
    if (oct->spacing_assumed || oct->gaps[bscan * oct->size[0] + column])
        return NAN;
    if (quantity >= MV_HEIGHTS)
        return mv_oct_fluid_in_column(oct, quantity - MV_HEIGHTS, bscan, column, NULL) * oct->um[1];
    const int layer = quantity - MV_ERRORS;
    const double top = mv_oct_uncertainty(oct, layer == MV_TOTAL ? MV_ILM : layer, bscan)[column];
    const double bottom = mv_oct_uncertainty(oct, layer == MV_TOTAL ? MV_BM : layer + 1, bscan)[column];
    return SHARED_ERROR * sqrt(top * top + bottom * bottom) * oct->um[1];
}

/* The four columns around a place. Outside the scan they have no weight. */
typedef struct corners {
    i64 bscan[4], column[4];
    double weight[4];
} corners;

/* The place is `dx` and `dz` micrometres from a point. */
static corners corners_near(const mivox_oct *oct, const double point[2], double dx, double dz) {
    const double x = point[0] + dx / oct->um[0], z = point[1] + dz / oct->um[2];
    corners around = {0};
    if (!(x >= -0.5 && x <= (double)oct->size[0] - 0.5 && z >= -0.5 && z <= (double)oct->size[2] - 0.5))
        return around;
    for (int i = 0; i < 4; i++) {
        const double column = floor(x) + (i & 1), bscan = floor(z) + (i >> 1);
        around.bscan[i] = mv_clamp((i64)bscan, 0, oct->size[2] - 1);
        around.column[i] = mv_clamp((i64)column, 0, oct->size[0] - 1);
        around.weight[i] = (1 - fabs(x - column)) * (1 - fabs(z - bscan));
    }
    return around;
}

static double quantity_at(const mivox_oct *oct, int quantity, const corners *around) {
    average values = {0};
    for (int i = 0; i < 4; i++)
        add(&values, mv_oct_quantity(oct, quantity, around->bscan[i], around->column[i]), around->weight[i]);
    return mean_of(values, 0.01);
}

/* The share of a place that is a hole or the disc. */
static double open_share(const mivox_oct *oct, const corners *around) {
    double share = 0;
    for (int i = 0; i < 4; i++) {
        const int gap = oct->gaps[around->bscan[i] * oct->size[0] + around->column[i]];
        share += (gap == MV_HOLE || gap == MV_DISC) * around->weight[i];
    }
    return share;
}

/* From the ILM to the outer nuclear layer. */
static double inner_near(const mivox_oct *oct, const double point[2], double dx, double dz) {
    const corners around = corners_near(oct, point, dx, dz);
    average rows = {0};
    for (int i = 0; i < 4; i++)
        add(&rows,
            mv_oct_line(oct, MV_OPL_ONL, around.bscan[i])[around.column[i]] -
                mv_oct_line(oct, MV_ILM, around.bscan[i])[around.column[i]],
            around.weight[i]);
    return mean_of(rows, 0.01) * oct->um[1];
}

/* The mean and the least of the inner layers' thickness on a circle; or in a lone B-scan, on both sides. */
static double inner_ring(const mivox_oct *oct, const double point[2], double radius, double *lowest) {
    static const double directions[8][2] = {{1, 0},     {-1, 0},     {0, 1},      {0, -1},
                                            {0.7, 0.7}, {-0.7, 0.7}, {0.7, -0.7}, {-0.7, -0.7}};
    const bool all_round = mv_oct_has_maps(oct) && (double)(oct->size[2] - 1) * oct->um[2] > 2 * RIM_UM;
    average ring = {0};
    *lowest = INFINITY;
    for (int i = 0; i < (all_round ? 8 : 2); i++) {
        const double inner = inner_near(oct, point, radius * directions[i][0], radius * directions[i][1]);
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
            const double own = inner_near(oct, point, 0, 0);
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

static double sector_area(int sector) {
    return M_PI * (sector == 0 ? 0.25 : sector <= 4 ? 0.5 : 1.6875);
}

/* A hole and the disc are left out of the means, and have no volume. */
static void measure_placed(const mivox_oct *oct, mv_oct_measures *measures) {
    average sectors[MV_QUANTITIES][MV_SECTORS] = {0};
    double samples[MV_SECTORS] = {0};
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
            const int sector = radius < 500 ? 0 : radius < 1500 ? 1 + side : 5 + side;
            const corners around = corners_near(oct, measures->centre, dx, dz);
            const double retina = 1 - open_share(oct, &around);
            samples[sector]++;
            for (int quantity = 0; quantity < MV_QUANTITIES; quantity++)
                add(&sectors[quantity][sector], quantity_at(oct, quantity, &around), retina);
        }
    for (int quantity = 0; quantity < MV_QUANTITIES; quantity++)
        for (int sector = 0; sector < MV_SECTORS; sector++) {
            const double retina = sectors[quantity][sector].all / samples[sector];
            const double mean = retina < 0.01 ? NAN : mean_of(sectors[quantity][sector], LEAST_COVERAGE);
            measures->placed[quantity][sector] = mean;
            measures->placed_volumes[quantity][sector] =
                retina < 0.01 ? 0 : mean / 1000 * retina * sector_area(sector);
        }
}

static double named_sector(const mivox_oct *oct, const double placed[MV_SECTORS], int sector) {
    if (sector == 0)
        return placed[0];
    const int side = (sector - 1) % 4, known = side % 2 ? oct->nasal_side : oct->order;
    const bool as_placed = known == (side % 2 ? MV_RIGHT_SIDE : MV_INFERIOR_FIRST);
    return known == MV_UNKNOWN ? NAN : placed[sector - side + (as_placed ? side : side ^ 2)];
}

/* Scanners store a circle from temporal through superior, nasal and inferior, in either eye. */
static void measure_circle(const mivox_oct *oct, int quantity, double means[MV_SECTORS]) {
    static const double spans[MV_SECTORS][2] = {{0, 360}, {315, 90}, {45, 90},  {135, 90}, {225, 90},
                                                {45, 45}, {90, 45},  {225, 45}, {270, 45}};
    for (int sector = 0; sector < (oct->eye == MV_UNKNOWN ? 1 : MV_SECTORS); sector++) {
        average values = {0};
        for (i64 x = 0; x < oct->size[0]; x++)
            if (fmod(((double)x + 0.5) * 360 / (double)oct->size[0] + 360 - spans[sector][0], 360) <
                spans[sector][1])
                add(&values, mv_oct_quantity(oct, quantity, 0, x), 1);
        means[sector] = mean_of(values, LEAST_COVERAGE);
    }
}

static void place_grid(const mivox_oct *oct, mv_oct_measures *measures) {
    const double middle[2] = {(double)(oct->size[0] - 1) / 2, (double)(oct->size[2] - 1) / 2};
    measures->fovea[0] = measures->hole.centre[0];
    measures->fovea[1] = measures->hole.centre[1];
    if (oct->pattern != MV_CIRCLE && !measures->hole.columns)
        find_fovea(oct, middle, measures->fovea);
    const double *centre = oct->centre_given           ? oct->centre
                           : isnan(measures->fovea[0]) ? middle
                                                       : measures->fovea;
    measures->centre[0] = centre[0];
    measures->centre[1] = centre[1];
}

static void measure_sectors(const mivox_oct *oct, mv_oct_measures *measures) {
    for (int quantity = 0; quantity < MV_QUANTITIES; quantity++)
        for (int sector = 0; sector < MV_SECTORS; sector++)
            measures->placed[quantity][sector] = measures->placed_volumes[quantity][sector] =
                measures->circle[quantity % MV_HEIGHTS][sector] = NAN;
    if (mv_oct_has_maps(oct) && !oct->spacing_assumed)
        measure_placed(oct, measures);
    for (int quantity = 0; quantity < MV_QUANTITIES; quantity++) {
        if (oct->pattern == MV_CIRCLE && quantity < MV_HEIGHTS)
            measure_circle(oct, quantity, measures->circle[quantity]);
        for (int sector = 0; sector < MV_SECTORS; sector++) {
            measures->etdrs[quantity][sector] = named_sector(oct, measures->placed[quantity], sector);
            measures->volumes[quantity][sector] =
                named_sector(oct, measures->placed_volumes[quantity], sector);
        }
    }
}

void mv_oct_measure(const mivox_oct *oct, mv_oct_measures *measures) {
    *measures = (mv_oct_measures){.hole = mv_oct_measure_opening(oct, MV_HOLE),
                                  .disc = mv_oct_measure_opening(oct, MV_DISC)};
    place_grid(oct, measures);
    average uncertainty = {0};
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++) {
        measures->quality += oct->quality[bscan].score / (double)oct->size[2];
        add(&uncertainty, oct->quality[bscan].uncertainty, 1);
    }
    measures->uncertainty = mean_of(uncertainty, 0);
    for (int quantity = 0; quantity < MV_HEIGHTS; quantity++) {
        average all = {0};
        for (i64 i = 0; i < oct->size[0] * oct->size[2]; i++)
            add(&all, mv_oct_quantity(oct, quantity, 0, i), 1);
        measures->mean[quantity] = mean_of(all, 0);
    }
    const corners centre = corners_near(oct, measures->centre, 0, 0);
    const bool has_centre = oct->pattern != MV_CIRCLE && open_share(oct, &centre) < 0.5;
    for (int layer = 0; layer < MV_LAYERS; layer++)
        measures->at_centre[layer] = has_centre ? quantity_at(oct, layer, &centre) : NAN;
    for (int kind = 0; kind < MV_FLUIDS; kind++)
        measures->fluid[kind] = mv_oct_measure_fluid(oct, kind);
    measure_sectors(oct, measures);
}

double mv_etdrs_total_volume(const mv_oct_measures *measures, int quantity) {
    double volume = 0;
    for (int sector = 0; sector < MV_SECTORS; sector++)
        volume += measures->placed_volumes[quantity][sector];
    return volume;
}
