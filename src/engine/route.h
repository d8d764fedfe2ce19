/* Choosing how the next stages of a plan run: how many at once, on which devices, and whole or in slabs. */
#ifndef MV_ENGINE_ROUTE_H
#define MV_ENGINE_ROUTE_H

#include "engine/chain.h"

#define MV_BUS_BYTES_PER_MS 3e7

/* How far a run has come. */
typedef struct mv_run_state {
    mivox_context *context;
    const mv_plan *plan;
    mv_device_set devices;
    bool ends_on_device;
    void *target;         /* on a caller's stream: the memory for the last result */
    mivox_image *current; /* the result of the stages before `next` */
    int next;
} mv_run_state;

typedef struct mv_route {
    mv_chain chain;
    mv_device_set devices;
    enum { MV_ON_CPU, MV_WHOLE, MV_IN_SLABS } way;
    bool stays_on_device; /* when it runs whole */
    int64_t depth;        /* of the slabs */
} mv_route;

mivox_status mv_choose_route(const mv_run_state *run, mv_route *route);

#endif
