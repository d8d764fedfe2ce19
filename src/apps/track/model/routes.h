/* The airway as the model's tables. bronchoscope.h gives their layout. */
#ifndef MV_TRACK_ROUTES_H
#define MV_TRACK_ROUTES_H

#include "apps/track/airway/airway.h"

typedef struct mv_airway_routes {
    float *tables;
    size_t words;
    int tickets, stations; /* where they start */
    int *first_tickets;    /* of each leaf, and then their count */
} mv_airway_routes;

mivox_status mv_airway_routes_create(const mivox_airway *airway, mv_airway_routes *routes);
void mv_airway_routes_destroy(mv_airway_routes *routes);

/* Where the lung is taken to lie: its top and base along z, and its middle and reach along x. */
typedef struct mv_lung {
    double top, base, midline, half_width;
    mv_point carina;
} mv_lung;

mv_lung mv_lung_of(const mivox_airway *airway);
/* How much of the lung base's breathing a point shares, along each axis. */
mv_point mv_breathing_gain(const mv_lung *lung, mv_point at);
/* How far a usual patient's breathing lifts a point, from one extreme to the other. */
static inline double mv_usual_lift(const mv_lung *lung, mv_point at) {
    return 2.5 + 15 * mv_breathing_gain(lung, at).z;
}

/* The unit tangent, a unit vector across it, and the rest of a route's station. */
typedef struct mv_station {
    mv_point at, tangent, normal;
    double radius;
} mv_station;

/* The station at a depth along a route, which is held within the route. */
mv_station mv_route_station(const mv_airway_routes *routes, int route, double depth);

#endif
