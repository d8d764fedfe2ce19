/* The tree itself. */
#include "apps/track/airway/airway.h"

#include <stdlib.h>

#include "core/files.h"
#include "core/params.h"

/* Beyond these the numbers cannot be an airway's, in millimetres. */
#define SHORTEST_MM 5.0
#define LONGEST_MM 2000.0
#define FARTHEST_MM 1e5
/* Searches look only at nodes, so these must be close. */
#define LONGEST_STEP_MM 2.0
/* How far along the airway a tip may get between two poses, and how far outside it one may seem to be. */
#define REACH_MM 20.0
#define WALL_MM 1.0

mivox_status mv_airway_add(mivox_airway *airway, mv_point at, double radius, int parent) {
    if (airway->nodes.count == MV_MOST_AIRWAY_NODES)
        return mv_fail(MIVOX_ERROR_DATA, "the centreline has more than %d points", MV_MOST_AIRWAY_NODES);
    if (!(mv_apart(at, (mv_point){0}) < FARTHEST_MM))
        return mv_fail(MIVOX_ERROR_DATA, "a point is not within %g mm of the origin", FARTHEST_MM);
    if (!(radius > 0 && radius < 100))
        return mv_fail(MIVOX_ERROR_DATA, "a radius is %g, but must be above 0 and below 100 mm", radius);
    return MV_APPEND(airway->nodes, (mv_airway_node){.at = at, .radius = radius, .parent = parent});
}

/* Copies the nodes in depth-first order. Those in a loop or under a second root are not reached. */
static int order_nodes(const mivox_airway *airway, mv_airway_node *ordered, int *links) {
    const size_t count = (size_t)airway->nodes.count;
    int *first_child = links, *next_sibling = links + count, *place = links + 2 * count, node = -1,
        reached = 0;
    for (size_t i = 0; i < 3 * count; i++)
        links[i] = -1;
    for (int i = airway->nodes.count - 1; i >= 0; i--) {
        const int parent = airway->nodes.items[i].parent;
        if (parent < 0) {
            node = i;
        } else {
            next_sibling[i] = first_child[parent];
            first_child[parent] = i;
        }
    }
    while (node >= 0) {
        const int parent = airway->nodes.items[node].parent;
        ordered[reached] = airway->nodes.items[node];
        ordered[reached].parent = parent < 0 ? -1 : place[parent];
        place[node] = reached++;
        if (first_child[node] >= 0) {
            node = first_child[node];
            continue;
        }
        while (node >= 0 && next_sibling[node] < 0)
            node = airway->nodes.items[node].parent;
        node = node < 0 ? -1 : next_sibling[node];
    }
    return reached;
}

static mivox_status measure(mivox_airway *airway) {
    mv_airway_node *nodes = airway->nodes.items;
    for (int i = airway->nodes.count - 1; i >= 0; i--) {
        nodes[i].leaves += nodes[i].children == 0;
        if (i > 0) {
            nodes[nodes[i].parent].children++;
            nodes[nodes[i].parent].leaves += nodes[i].leaves;
        }
    }
    double deepest = 0;
    airway->branches = 1;
    for (int i = 1, leaves = 0; i < airway->nodes.count; i++) {
        const mv_airway_node *parent = &nodes[nodes[i].parent];
        nodes[i].depth = parent->depth + mv_apart(parent->at, nodes[i].at);
        nodes[i].branch = parent->children > 1 ? airway->branches++ : parent->branch;
        nodes[i].first_leaf = leaves;
        leaves += nodes[i].children == 0;
        deepest = fmax(deepest, nodes[i].depth);
    }
    if (deepest < SHORTEST_MM || deepest > LONGEST_MM)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the airway is %.3g mm long, outside %g to %g: is it in millimetres?", deepest,
                       SHORTEST_MM, LONGEST_MM);
    return MIVOX_OK;
}

static mivox_status order_and_measure(mivox_airway *airway) {
    if (airway->nodes.count < 2)
        return mv_fail(MIVOX_ERROR_DATA, "the centreline has fewer than two points");
    mv_airway_node *ordered = calloc((size_t)airway->nodes.count, sizeof *ordered);
    int *links = malloc(3 * (size_t)airway->nodes.count * sizeof *links);
    const int reached = ordered && links ? order_nodes(airway, ordered, links) : -1;
    free(links);
    free(airway->nodes.items);
    airway->nodes.items = ordered;
    airway->nodes.capacity = airway->nodes.count;
    if (reached < 0)
        return mv_fail_memory();
    if (reached < airway->nodes.count)
        return mv_fail(MIVOX_ERROR_DATA,
                       "%d of the %d points do not lead to the root: a centreline is one tree, without loops",
                       airway->nodes.count - reached, airway->nodes.count);
    return measure(airway);
}

static mivox_status add_subdivided(const mivox_airway *sparse, int *places, mivox_airway *dense) {
    MV_TRY(mv_airway_add(dense, sparse->nodes.items->at, sparse->nodes.items->radius, -1));
    for (int i = 1; i < sparse->nodes.count; i++) {
        const mv_airway_node *to = &sparse->nodes.items[i], *from = &sparse->nodes.items[to->parent];
        const int steps = (int)fmax(ceil((to->depth - from->depth) / LONGEST_STEP_MM), 1);
        places[i] = places[to->parent];
        for (int step = 1; step <= steps; step++) {
            const double share = (double)step / steps,
                         radius = from->radius + share * (to->radius - from->radius);
            MV_TRY(mv_airway_add(dense, mv_between(from->at, to->at, share), radius, places[i]));
            places[i] = dense->nodes.count - 1;
        }
    }
    return measure(dense);
}

static mivox_status subdivide(mivox_airway *airway) {
    mivox_airway dense = {0};
    int *places = calloc((size_t)airway->nodes.count, sizeof *places);
    const mivox_status status = places ? add_subdivided(airway, places, &dense) : mv_fail_memory();
    free(places);
    free(airway->nodes.items);
    *airway = dense;
    return status;
}

/* By Murray's law, an airway's cube is the sum of its branches'. */
static void guess_radii(mivox_airway *airway) {
    const double trachea_mm = 8, least_mm = 1.2;
    for (mv_airway_node *node = airway->nodes.items; node < airway->nodes.items + airway->nodes.count; node++)
        node->radius = fmax(trachea_mm * cbrt((double)node->leaves / airway->nodes.items->leaves) *
                                exp(-node->depth / 500),
                            least_mm);
}

mivox_status mv_airway_finish(mivox_airway *airway, mivox_status status, mivox_airway **finished) {
    if (!status)
        status = order_and_measure(airway);
    if (!status && airway->lacks_radii)
        guess_radii(airway);
    if (!status)
        status = subdivide(airway);
    *finished = status ? NULL : malloc(sizeof **finished);
    if (!*finished) {
        free(airway->nodes.items);
        return status ? status : mv_fail_memory();
    }
    **finished = *airway;
    return MIVOX_OK;
}

void mivox_airway_destroy(mivox_airway *airway) {
    if (!airway)
        return;
    free(airway->nodes.items);
    mv_sources_clear(&airway->sources);
    free(airway);
}

const mv_airway_node *mv_airway_nearest(const mivox_airway *airway, mv_point point) {
    const mv_airway_node *nearest = airway->nodes.items;
    double least = INFINITY;
    for (const mv_airway_node *node = nearest; node < airway->nodes.items + airway->nodes.count; node++) {
        const mv_point miss = mv_minus(node->at, point);
        if (mv_dot(miss, miss) > (least + node->radius) * (least + node->radius))
            continue;
        const double gap = mv_apart(node->at, point) - node->radius;
        if (gap < least) {
            least = gap;
            nearest = node;
        }
    }
    return nearest;
}

static bool is_within_reach(const mivox_airway *airway, const mv_airway_node *a, const mv_airway_node *b) {
    const double both = a->depth + b->depth;
    while (a != b && both - a->depth - b->depth < REACH_MM) {
        if (a > b) /* a parent comes before its children */
            a = &airway->nodes.items[a->parent];
        else
            b = &airway->nodes.items[b->parent];
    }
    return both - a->depth - b->depth < REACH_MM;
}

const mv_airway_node *mv_airway_follow(const mivox_airway *airway, const mv_airway_node *last,
                                       mv_point point) {
    const mv_airway_node *nearest = mv_airway_nearest(airway, point);
    if (!last || is_within_reach(airway, last, nearest))
        return nearest;
    double least = WALL_MM;
    for (const mv_airway_node *node = airway->nodes.items; node < airway->nodes.items + airway->nodes.count;
         node++) {
        const double gap = mv_apart(node->at, point) - node->radius;
        if (gap < least && is_within_reach(airway, last, node)) {
            least = gap;
            nearest = node;
        }
    }
    return nearest;
}

mivox_status mivox_airway_write(mivox_context *context, const mivox_airway *airway, const char *path,
                                const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(airway);
    MV_REQUIRE(path);
    MV_TRY(mv_params_parse(&(mv_param){0}, options, NULL));
    mv_text text = {0};
    mv_text_printf(&text, "id,parent,x,y,z,radius,branch\n");
    for (int i = 0; i < airway->nodes.count; i++) {
        const mv_airway_node *node = &airway->nodes.items[i];
        mv_text_printf(&text, "%d,%d,%.3f,%.3f,%.3f,%.4g,%d\n", i, node->parent, node->at.x, node->at.y,
                       node->at.z, node->radius, node->branch);
    }
    return mv_text_save(&text, path);
}
