/* Climbing the mutual information from several poses at once. */
#ifndef MV_REGISTRATION_ASCENT_H
#define MV_REGISTRATION_ASCENT_H

#include "registration/information.h"

typedef struct mv_ascent {
    bool is_affine, is_flat;
    double radius[3];  /* of the samples along each axis, which turns the matrix's numbers into millimetres */
    double first_step; /* mm */
    double tolerance;  /* mm: a smaller step ends the climb */
    int most_steps;
} mv_ascent;

/* Moves each pose to its peak, and gives its score there. */
mivox_status mv_ascend(const mv_information *information, const mv_ascent *ascent, mv_affine *poses,
                       mv_score *scores, int count);

#endif
