#ifndef MV_TRACK_TRACKER_H
#define MV_TRACK_TRACKER_H

#include "apps/track/guide.h"
#include "apps/track/particles/particles.h"
#include "core/affine.h"
#include "core/params.h"

extern const char *const mv_ct_phases[];

/* The first entries of a table of parameters that includes the tracker's. */
enum {
    MV_TRACKER_PARTICLES,
    MV_TRACKER_SEED,
    MV_TRACKER_CT_PHASE,
    MV_TRACKER_TARGET,
    MV_TRACKER_PARAM_COUNT
};
/* clang-format off */
#define MV_TRACKER_PARAMS \
    {"particles", MV_PARAM_INTEGER, "how many particles", "4096", .low = 16, .high = MV_MOST_PARTICLES}, \
    {"seed", MV_PARAM_INTEGER, "the random seed", "0", .high = INFINITY}, \
    {"ct-phase", MV_PARAM_CHOICE, "when the CT was taken", "inspiration", .choices = mv_ct_phases}, \
    {"target", MV_PARAM_TEXT, .help = "the point to guide the tip to"}
/* clang-format on */

/* `is_ras` is of the target. `poses` is about how many will come, which tells auto whether a GPU is worth
 * starting. */
mivox_status mv_tracker_create(mivox_context *context, const mivox_airway *airway, const mv_value *values,
                               bool is_ras, double poses, mivox_tracker **tracker);
const char *mv_tracker_device(const mivox_tracker *tracker);
/* What is wrong with the poses' directions, or NULL. */
const char *mv_tracker_doubt(const mivox_tracker *tracker);
/* NULL without a target. */
const mv_guide *mv_tracker_guide(const mivox_tracker *tracker);
/* What takes the poses to where they belong in the CT, by the latest estimate. */
mv_affine mv_tracker_correction(const mivox_tracker *tracker);

#endif
