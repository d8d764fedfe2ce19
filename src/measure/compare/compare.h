/* The agreement of two label maps. */
#ifndef MV_MEASURE_COMPARE_H
#define MV_MEASURE_COMPARE_H

#include "core/list.h"
#include "engine/job.h"

typedef struct mv_score {
    int64_t label;
    u32 voxels[2], shared; /* of the result and the reference, and of both */
    /* Where both have voxels. */
    double hausdorff, hd95, mean_distance, surface_dice;
} mv_score;
typedef MV_LIST(mv_score) mv_scores;

/* Appends a score for each label but 0 of two volumes of one unsigned type, whose labels are below `slots`.
 */
mivox_status mv_score_labels(mv_scope *scope, const mv_volume maps[2], int64_t slots, const double spacing[3],
                             double tolerance, mv_scores *scores);

mivox_status mv_check_compare_options(const mivox_options *options);

#endif
