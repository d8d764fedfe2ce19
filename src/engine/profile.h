/* What a run did, and where. */
#ifndef MV_ENGINE_PROFILE_H
#define MV_ENGINE_PROFILE_H

#include "core/text.h"
#include "engine/device_set.h"
#include "engine/plan.h"

typedef struct mv_step_profile {
    char devices[96]; /* comma-separated */
    double ms;
} mv_step_profile;

typedef struct mv_profile {
    mv_step_profile steps[MV_MAX_STEPS];
    mv_traffic traffic; /* the peak is that of the fullest device */
    int64_t slabs;
    double total_ms;
    char reason[256];
} mv_profile;

/* Records that a device, or the CPU for NULL, ran some slabs of consecutive steps. `profile` may be NULL. */
void mv_profile_add(mv_profile *profile, int first_step, int count, const mv_device *device, const double *ms,
                    int64_t slabs);
void mv_profile_json(const mv_profile *profile, const mv_step *steps, int count, mv_text *json);

#endif
