/* Sharing work among processes, such as the ranks of an MPI job. mivox links no MPI: the program says
 * how its processes talk. Every member then makes the same calls, with the same arguments. */
#ifndef MIVOX_TEAM_H
#define MIVOX_TEAM_H

#include "context.h"

typedef struct mivox_team {
    size_t struct_size;
    int32_t rank, size;
    int32_t node_rank, node_size; /* among the members on this machine, which share out its GPUs */
    void *user;
    /* Gives 0, 1, 2 and so on, each to one member only. Called from any thread, one at a time. */
    int64_t (*take_ticket)(void *user);
    /* Waits for every member, and replaces each value by its sum over them. */
    void (*sum)(void *user, double *values, size_t count);
} mivox_team;

/* Batches are then shared among the team, and a device named without an index is chosen by node_rank. */
MIVOX_API mivox_status mivox_context_join(mivox_context *context, const mivox_team *team);

#endif
