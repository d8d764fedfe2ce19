#ifndef MV_TRACK_AIRWAY_H
#define MV_TRACK_AIRWAY_H

#include <mivox/track.h>

#include "apps/track/point.h"
#include "core/context.h"
#include "core/list.h"
#include "core/numbers.h"
#include "core/params.h"
#include "core/sources.h"

enum { MV_MOST_AIRWAY_NODES = 1 << 20 };

typedef struct mv_airway_node {
    mv_point at;
    double radius;
    int parent; /* -1 for the root */
    /* Set by mv_airway_finish. */
    int children, branch;
    int first_leaf, leaves; /* those below it, numbered in order */
    double depth;           /* from the root, in mm */
} mv_airway_node;

/* Once finished, the root is first, and each node is followed by all those below it. */
struct mivox_airway {
    MV_SHORT_LIST(mv_airway_node) nodes;
    int branches;
    bool lacks_radii;   /* until it is finished: they are then guessed */
    mv_sources sources; /* the files that it was read from */
};

mivox_status mv_airway_add(mivox_airway *airway, mv_point at, double radius, int parent);
/* Checks and orders the nodes, and gives them away in `*finished`. Frees them on any failure, including
 * the one in `status`. */
mivox_status mv_airway_finish(mivox_airway *airway, mivox_status status, mivox_airway **finished);

/* The node whose wall is nearest to the point, or that the point is deepest inside. */
const mv_airway_node *mv_airway_nearest(const mivox_airway *airway, mv_point point);
/* The same, but where airways touch, the one that the tip has come along. `last` may be NULL. */
const mv_airway_node *mv_airway_follow(const mivox_airway *airway, const mv_airway_node *last,
                                       mv_point point);

/* Away from the root. */
static inline mv_point mv_airway_tangent(const mivox_airway *airway, const mv_airway_node *node) {
    node += node->parent < 0;
    return mv_unit(mv_minus(node->at, airway->nodes.items[node->parent].at), (mv_point){0, 0, -1});
}

extern const char *const mv_spaces[];
/* clang-format off */
#define MV_SPACE_PARAM {"space", MV_PARAM_CHOICE, "the axes of positions", "lps", .choices = mv_spaces}
/* clang-format on */

/* A centreline in memory, which ends with a zero byte and which messages call `name`. `is_ras` is for one
 * that does not name its space. */
mivox_status mv_airway_parse(const char *name, const char *content, size_t size, bool is_ras,
                             mivox_airway **airway);

#endif
