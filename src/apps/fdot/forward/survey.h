/* Going through the sources block by block, and reading their light at the detectors. */
#ifndef MV_FDOT_SURVEY_H
#define MV_FDOT_SURVEY_H

#include "apps/fdot/model.h"

/* What one device works with. */
typedef struct mv_survey {
    mivox_fdot *model;
    mv_light light;
    mv_array fields;
    mv_probes probes[MV_COLOURS];
    f32 *seen, *copies;
    i64 block, first_source; /* in hand */
    int width;
} mv_survey;

typedef struct mv_survey_plan {
    mv_light_settings settings;
    int colours;        /* that are read */
    bool copies_fields; /* with mv_survey_copy */
    /* Called for each block, on several members at once. Stores that it makes last until it returns. */
    mivox_status (*visit)(mv_survey *survey, const void *shared);
    const void *shared;
} mv_survey_plan;

/* Visits this rank's blocks, and fails if a field has not converged. */
mivox_status mv_run_survey(mivox_fdot *model, mv_survey_plan plan, mv_arena *scratch);

/* Leaves the block's steady excitation in survey->fields. */
mivox_status mv_survey_solve(mv_survey *survey);
/* The fields at the detectors, as [detector][lane]. */
const f32 *mv_survey_read(mv_survey *survey, int colour);
/* The same, scaled and never negative, into the block's part of readings[source][detector]. */
void mv_survey_note(mv_survey *survey, int colour, double scale, double *readings);
/* The fields on the host, as [cell][lane]. Each colour has a copy of its own. */
const f32 *mv_survey_copy(mv_survey *survey, int colour);

#endif
