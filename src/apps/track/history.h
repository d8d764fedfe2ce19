/* What a run keeps for its report, in memory that does not grow. */
#ifndef MV_TRACK_HISTORY_H
#define MV_TRACK_HISTORY_H

#include "apps/track/guide.h"

enum { MV_KEPT_MOMENTS = 8192 };

typedef struct mv_moment {
    double time;
    mv_point sensor, tip;
    double breath, spread, branch, remaining;
    mv_point shift;
} mv_moment;

/* Start from {0}. When it is full, every other moment goes. */
typedef struct mv_history {
    mv_moment moments[MV_KEPT_MOMENTS];
    int count, halvings;
    int64_t poses, dropouts, lost, estimates;
    int64_t ticks, slow_ticks;            /* how often the time has advanced, and by too much */
    double last_time, correction, spread; /* the last two are sums */
    mivox_estimate last;
} mv_history;

void mv_history_add(mv_history *history, const mivox_pose *pose, const mivox_estimate *estimate);

/* NULL unless the times are too far apart to be a tracker's seconds. */
const char *mv_clock_advice(const mv_history *history);
/* What would bring poses that are far from the airway near it, or NULL if they are near. */
const char *mv_registration_advice(const mv_history *history, const mivox_airway *airway);
/* The same, but only if a wrong space or unit explains it. */
const char *mv_likely_slip(const mv_history *history, const mivox_airway *airway);

mivox_status mv_history_describe(const mv_history *history, char **text);
/* `guide` and `doubt`, which is a warning, may be NULL. */
mivox_status mv_write_track_report(const mv_history *history, const mivox_airway *airway,
                                   const mv_guide *guide, const char *doubt, const char *source,
                                   const char *device, const char *path);

#endif
