/* The symmetric co-occurrence matrix of each direction, whose features are averaged. */
#include <string.h>

#include "measure/radiomics/spectrum.h"

enum { FIRST = MV_glcm_Autocorrelation, END = MV_glcm_SumSquares + 1 };

typedef struct matrix {
    u32 *counts; /* by both levels, from 0 for the outside */
    mv_entry *entries;
    int64_t count;
    double *margins, *by_sum, *by_gap;
} matrix;

/* Lists the shares on and above the diagonal, and leaves the counts empty. */
static void count_pairs(const mv_region *region, int64_t step, matrix *own) {
    const int64_t side = region->levels + 1;
    double total = 0;
    for (int64_t i = 0; i < region->count; i++) {
        const u16 *at = region->grid + region->places[i];
        own->counts[*at * side + at[step]]++;
    }
    own->count = 0;
    for (int i = 1; i < side; i++)
        for (int j = i; j < side; j++) {
            const double count = (double)own->counts[i * side + j] + own->counts[j * side + i];
            if (count)
                own->entries[own->count++] = (mv_entry){(u16)i, (u16)j, count};
            total += i == j ? count : 2 * count;
        }
    memset(own->counts, 0, (size_t)(side * side) * sizeof *own->counts);
    for (int64_t i = 0; i < own->count; i++)
        own->entries[i].value /= total;
}

static void add_joint_features(matrix *own, int levels, double *f) {
    memset(own->margins, 0, 4 * ((size_t)levels + 1) * sizeof *own->margins);
    for (const mv_entry *entry = own->entries; entry < own->entries + own->count; entry++) {
        const int i = entry->row, j = entry->column, copies = 1 + (i != j);
        const double share = entry->value;
        own->margins[i] += share;
        own->margins[j] += i == j ? 0 : share;
        own->by_sum[i + j] += copies * share;
        own->by_gap[j - i] += copies * share;
        f[MV_glcm_Autocorrelation] += copies * share * i * j;
        f[MV_glcm_JointEnergy] += copies * share * share;
        f[MV_glcm_JointEntropy] += copies * mv_surprise(share);
        f[MV_glcm_MaximumProbability] = fmax(f[MV_glcm_MaximumProbability], share);
    }
}

static void add_gap_features(const double *by_gap, int levels, double *f) {
    for (int k = 0; k < levels; k++) {
        const double share = by_gap[k], gap = k;
        f[MV_glcm_Contrast] += share * gap * gap;
        f[MV_glcm_DifferenceAverage] += share * gap;
        f[MV_glcm_DifferenceEntropy] += mv_surprise(share);
        f[MV_glcm_Id] += share / (1 + gap);
        f[MV_glcm_Idm] += share / (1 + gap * gap);
        f[MV_glcm_Idn] += share / (1 + gap / levels);
        f[MV_glcm_Idmn] += share / (1 + gap * gap / levels / levels);
        f[MV_glcm_InverseVariance] += k ? share / (gap * gap) : 0;
    }
    for (int k = 0; k < levels; k++)
        f[MV_glcm_DifferenceVariance] +=
            by_gap[k] * (k - f[MV_glcm_DifferenceAverage]) * (k - f[MV_glcm_DifferenceAverage]);
}

static void add_margin_features(const matrix *own, int levels, double *f) {
    double mean = 0, entropy = 0;
    int present = 0;
    for (int i = 1; i <= levels; i++) {
        mean += i * own->margins[i];
        entropy += mv_surprise(own->margins[i]);
        present += own->margins[i] > 0;
    }
    for (int i = 1; i <= levels; i++)
        f[MV_glcm_SumSquares] += own->margins[i] * (i - mean) * (i - mean);
    for (int k = 2; k <= 2 * levels; k++) {
        const double share = own->by_sum[k], gap = k - 2 * mean;
        f[MV_glcm_SumEntropy] += mv_surprise(share);
        f[MV_glcm_ClusterTendency] += share * gap * gap;
        f[MV_glcm_ClusterShade] += share * gap * gap * gap;
        f[MV_glcm_ClusterProminence] += share * gap * gap * gap * gap;
    }
    const double information = fmax(2 * entropy - f[MV_glcm_JointEntropy], 0);
    f[MV_glcm_JointAverage] = mean;
    f[MV_glcm_SumAverage] = 2 * mean;
    f[MV_glcm_Correlation] = present > 1 ? 1 - f[MV_glcm_Contrast] / (2 * f[MV_glcm_SumSquares]) : 1;
    f[MV_glcm_Imc1] = present > 1 ? -information / entropy : 0;
    f[MV_glcm_Imc2] = sqrt(-expm1(-2 * information));
}

/* The eigenvalues of PyRadiomics' Q are the squares of those of the matrix over the roots of its margins. */
static mivox_status find_mcc(const mv_region *region, matrix *own, double *mcc) {
    for (int i = 1; i <= region->levels; i++)
        own->margins[i] = sqrt(own->margins[i]);
    for (mv_entry *entry = own->entries; entry < own->entries + own->count; entry++)
        entry->value /= own->margins[entry->row] * own->margins[entry->column];
    return mv_second_eigenvalue(region, own->entries, own->count, own->margins, region->levels + 1, mcc);
}

mivox_status mv_cooccurrence_features(const mv_region *region) {
    const int64_t side = region->levels + 1;
    matrix own = {.counts = mv_region_alloc(region, side * side, sizeof(u32)),
                  .entries =
                      mv_region_alloc(region, mv_min(side * side / 2, region->count), sizeof(mv_entry)),
                  .margins = mv_region_alloc(region, 4 * side, sizeof(double))};
    MV_TRY(mv_scope_status(region->scratch));
    own.by_sum = own.margins + side;
    own.by_gap = own.margins + 3 * side;
    const bool is_flat = region->features[MV_firstorder_Uniformity] == 1;
    double sums[END] = {0}, directions = 0;
    for (int direction = 0; direction < MV_DIRECTIONS; direction++) {
        double f[END] = {[MV_glcm_MCC] = 1};
        count_pairs(region, region->steps[direction], &own);
        if (!own.count)
            continue;
        add_joint_features(&own, region->levels, f);
        add_gap_features(own.by_gap, region->levels, f);
        add_margin_features(&own, region->levels, f);
        if (!is_flat)
            MV_TRY(find_mcc(region, &own, &f[MV_glcm_MCC]));
        for (int i = FIRST; i < END; i++)
            sums[i] += f[i];
        directions++;
    }
    for (int i = FIRST; i < END && directions; i++)
        region->features[i] = sums[i] / directions;
    return MIVOX_OK;
}
