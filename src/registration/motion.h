/* The state behind mivox_motion. */
#ifndef MV_REGISTRATION_MOTION_H
#define MV_REGISTRATION_MOTION_H

#include <mivox/registration.h>

#include "registration/pyramid.h"

struct mivox_motion {
    mivox_image *series, *corrected;
    int64_t count, reference;
    mv_affine *maps;        /* from the reference's points to each volume's, in LPS millimetres */
    double *likeness;       /* each volume's correlation with the reference, where that has edges */
    int64_t by_information; /* how many were too unlike it for least squares */
    char device[16];
    double ms;
};

/* Fills `maps` and `likeness` by least squares. */
mivox_status mv_fit_motion(mv_scope *scope, mivox_motion *motion);

#endif
