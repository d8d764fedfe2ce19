/* What the tracker tells its model, in C and in the kernel. */
#ifndef MV_TRACK_BRONCHOSCOPE_H
#define MV_TRACK_BRONCHOSCOPE_H

#define MV_KALMAN_STATES 19
#define MV_BRONCHOSCOPE_WORDS (12 + 5 + MV_KALMAN_STATES + MV_KALMAN_STATES * (MV_KALMAN_STATES + 1) / 2)

/* The features: the tip less the frame's `sensor`, its expected square, how the pose fitted, and the error of
 * the registration as a shift and a small rotation about the frame's `pivot`. */
enum {
    MV_TIP_X,
    MV_TIP_Y,
    MV_TIP_Z,
    MV_TIP_SQUARED,
    MV_BREATH,
    MV_MISFIT,
    MV_SHIFT,
    MV_ROTATION = MV_SHIFT + 3
};

/* A rotation counts in the millimetres that it moves a point so far from the pivot. */
#define MV_LEVER_MM 100.0F

/* The tables hold every route from the root to a leaf, a station each millimetre. Before those come
 * the routes' first stations and lengths, and then tickets that each name a route. The routes through a
 * station have a run of tickets, with more for those that are likelier to be taken. */
enum {
    MV_STATION_POSITION = 0,
    MV_STATION_RADIUS = 3,
    MV_STATION_TANGENT = 4,
    MV_STATION_NORMAL = 7,
    MV_STATION_GAIN = 10, /* how much of the lung base's breathing it shares, along each axis */
    MV_STATION_FIRST_TICKET = 13,
    MV_STATION_TICKETS = 14,
    MV_STATION_WORDS = 16
};

#define MV_PLACES 32

typedef struct mv_bronchoscope_frame {
    int tickets, stations; /* where they start in the tables */
    float seconds;         /* since the last frame */
    float sensor[3], direction[3], pivot[3];
    float sensor_variance;
    int has_position, has_direction;
    int reviews;         /* whether particles draw afresh if the registration is poor */
    float breath_sign;   /* 1 for a CT taken breathing in */
    float restart_share; /* of the particles, which forget all that they have learnt */
    float restart_cost;  /* in log weight. At no cost they forget the registration too */
    float doubt_cost;    /* of trying a good registration as poor */
    /* Where a poor one has come to rest, and how much further than a good one it may stray from there, in mm.
     */
    float settled[3], leeway;
    /* Stations that the tip may be at, for particles that restart or jump: a depth, and its tickets. */
    float places[MV_PLACES][3];
} mv_bronchoscope_frame;

#ifndef MV_KERNEL_CODE
#include <apps/track/particles/particles.h>
#include <core/simd.h>

MV_KERNEL_FILE(bronchoscope);
MV_SIMD_DECLARE(void, mv_bronchoscope_step, (const mv_particle_group *group));
#endif

#endif
