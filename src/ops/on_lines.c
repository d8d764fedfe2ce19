/* What may be done with a volume that is one line, for the operators to which its direction matters only in
 * time: see engine/lines.h. */
#include "ops/on_lines.h"

#include "ops/registry.h"

static const mv_op *const narrowing[] = {
    &mv_gaussian_op, &mv_mean_op,  &mv_unsharp_op,    &mv_median_op,    &mv_erode_op, &mv_dilate_op,
    &mv_open_op,     &mv_close_op, &mv_background_op, &mv_bilateral_op, &mv_nlm_op,   &mv_convolve_op};

static const mv_op *const turning[] = {
    &mv_correlate_op,  &mv_rank_op,         &mv_propagate_op,    &mv_sobel_op,     &mv_laplacian_op,
    &mv_diffuse_op,    &mv_distance_op,     &mv_nearest_zero_op, &mv_label_op,     &mv_largest_op,
    &mv_fill_holes_op, &mv_remove_small_op, &mv_grow_op,         &mv_watershed_op, &mv_resample_op,
    &mv_crop_op,       &mv_pad_op};

mv_line_rule mv_line_rule_of(const mv_op *op) {
    for (size_t i = 0; i < MV_COUNT(narrowing); i++)
        if (op == narrowing[i])
            return MV_LINE_NARROWS;
    for (size_t i = 0; i < MV_COUNT(turning); i++)
        if (op == turning[i])
            return MV_LINE_TURNS;
    return MV_LINE_STAYS;
}
