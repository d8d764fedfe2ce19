/* Rigid and affine registration. */
#ifndef MV_REGISTRATION_LINEAR_H
#define MV_REGISTRATION_LINEAR_H

#include "registration/pyramid.h"

enum { MV_FIXED, MV_MOVING };

#define MV_LEAST_AGREEMENT 0.1

typedef struct mv_linear_fit {
    mv_affine map;         /* from fixed to moving millimetres, in the scans' own geometries */
    double information;    /* nats */
    double overlap;        /* the share of the smaller image's content that lies on the other's */
    double agreement;      /* of the edges: 0 for no better than a little way off, and 1 for perfect */
    bool contrasts_differ; /* many edges rise in one image and fall in the other */
    bool is_sure;          /* it agrees so well that no other pose would be the true one */
    int padded;            /* the image that is blank where the other shows anatomy: see gaps.h */
} mv_linear_fit;

/* `start` is NULL to search for one. Fails if what it finds is no match. */
mivox_status mv_fit_linear(mv_scope *scope, const mv_scan scans[2], const mv_level natives[2], bool is_affine,
                           const mv_affine *start, double least_agreement, mv_linear_fit *fit);

/* The angle of the rotation nearest to the map, in degrees. */
double mv_turn_degrees(const mv_affine *map);

#endif
