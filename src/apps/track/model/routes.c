#include "apps/track/model/routes.h"

#include <stdlib.h>

#include "apps/track/particles/particles.h"
#include "core/simd.h"

#include "apps/track/model/bronchoscope.h"

/* Stations are counted in floats, which hold so many exactly. */
enum { MOST_STATIONS = 1 << 23, TICKETS_A_LEAF = 8, LONGEST_ROUTE = 2048 };
/* A bronchoscope cannot turn as sharply as a centreline does at a fork. */
#define PATH_SMOOTHING_MM 1.5
#define TANGENT_SMOOTHING_MM 2.5

mv_lung mv_lung_of(const mivox_airway *airway) {
    const mv_airway_node *carina = airway->nodes.items, *end = carina + airway->nodes.count;
    const int leaves = carina->leaves;
    for (const mv_airway_node *node = carina; node < end; node++) /* the last that nearly all is below */
        if (node->leaves > 0.85 * leaves && node->depth > carina->depth && node->children)
            carina = node;
    mv_lung lung = {.top = carina->at.z + 50,
                    .base = carina->at.z - 90,
                    .midline = carina->at.x,
                    .half_width = 50,
                    .carina = carina->at};
    for (const mv_airway_node *node = airway->nodes.items; node < end; node++) {
        lung.base = fmin(lung.base, node->at.z);
        lung.half_width = fmax(lung.half_width, fabs(node->at.x - lung.midline));
    }
    return lung;
}

/* Breathing out lifts the lung, most at its base, and draws it towards the midline. */
mv_point mv_breathing_gain(const mv_lung *lung, mv_point at) {
    const double down = fmax(lung->top - at.z, 0) / (lung->top - lung->base);
    return (mv_point){down * (lung->midline - at.x) / lung->half_width, down * down, down * down};
}

static int station_count(const mv_airway_node *leaf) {
    return (int)leaf->depth + 2;
}

/* Each fork shares its chances by the roots of its branches' sizes, so that a small one is not starved. */
static mivox_status deal_tickets(const mivox_airway *airway, int *first_tickets) {
    double *chances = calloc(2 * (size_t)airway->nodes.count, sizeof *chances),
           *sums = chances + airway->nodes.count;
    if (!chances)
        return mv_fail_memory();
    const mv_airway_node *nodes = airway->nodes.items;
    for (int i = 1; i < airway->nodes.count; i++)
        sums[nodes[i].parent] += sqrt(nodes[i].leaves);
    chances[0] = TICKETS_A_LEAF * nodes->leaves;
    for (int i = 1; i < airway->nodes.count; i++) {
        chances[i] = chances[nodes[i].parent] * sqrt(nodes[i].leaves) / sums[nodes[i].parent];
        if (!nodes[i].children)
            first_tickets[nodes[i].first_leaf + 1] =
                first_tickets[nodes[i].first_leaf] + (int)ceil(chances[i]);
    }
    free(chances);
    return MIVOX_OK;
}

/* The window narrows towards the ends, which therefore stay where they are. */
static mv_point smoothed(const mv_point *path, int count, int at, double sigma) {
    const int reach = (int)mv_min((int64_t)(3 * sigma), mv_min(at, count - 1 - at));
    mv_point sum = {0};
    double weights = 0;
    for (int i = -reach; i <= reach; i++) {
        const double weight = exp(-0.5 * i * i / (sigma * sigma));
        sum = mv_moved(sum, weight, path[at + i]);
        weights += weight;
    }
    return mv_moved((mv_point){0}, 1 / weights, sum);
}

static void lay_route(const mivox_airway *airway, const mv_airway_node *leaf, const int *first_tickets,
                      const mv_lung *lung, float *stations) {
    const int count = station_count(leaf);
    mv_point path[LONGEST_ROUTE] = {0};
    const mv_airway_node *node = leaf;
    for (int64_t i = count - 1; i >= 0; i--) {
        while (node->parent > 0 && airway->nodes.items[node->parent].depth >= (double)i)
            node = &airway->nodes.items[node->parent];
        const mv_airway_node *parent = &airway->nodes.items[node->parent];
        const double share = ((double)i - parent->depth) / fmax(node->depth - parent->depth, 1e-3);
        float *station = stations + i * MV_STATION_WORDS;
        path[i] = mv_between(parent->at, node->at, share);
        station[MV_STATION_RADIUS] =
            (float)(parent->radius + fmin(share, 1) * (node->radius - parent->radius));
        station[MV_STATION_FIRST_TICKET] = (float)first_tickets[node->first_leaf];
        station[MV_STATION_TICKETS] =
            (float)(first_tickets[node->first_leaf + node->leaves] - first_tickets[node->first_leaf]);
    }
    mv_point tangent = {0, 0, -1}, normal = {1, 0, 0};
    for (int i = 0; i < count; i++) {
        float *station = stations + (int64_t)i * MV_STATION_WORDS;
        const mv_point at = smoothed(path, count, i, PATH_SMOOTHING_MM);
        tangent = mv_unit(mv_minus(smoothed(path, count, (int)mv_min(i + 1, count - 1), TANGENT_SMOOTHING_MM),
                                   smoothed(path, count, (int)mv_max(i - 1, 0), TANGENT_SMOOTHING_MM)),
                          tangent);
        normal = mv_square_to(tangent, normal); /* carried along, so that it never twists */
        mv_point_store(at, station + MV_STATION_POSITION);
        mv_point_store(tangent, station + MV_STATION_TANGENT);
        mv_point_store(normal, station + MV_STATION_NORMAL);
        mv_point_store(mv_breathing_gain(lung, at), station + MV_STATION_GAIN);
    }
}

mivox_status mv_airway_routes_create(const mivox_airway *airway, mv_airway_routes *routes) {
    const mv_airway_node *end = airway->nodes.items + airway->nodes.count;
    const int leaves = airway->nodes.items->leaves;
    size_t stations = 0;
    for (const mv_airway_node *node = airway->nodes.items; node < end; node++)
        stations += node->children ? 0 : (size_t)station_count(node);
    *routes = (mv_airway_routes){.tickets = 2 * leaves};
    if (stations > MOST_STATIONS)
        return mv_fail(MIVOX_ERROR_DATA, "the routes to the airway's %d ends add up to more than %d mm",
                       leaves, MOST_STATIONS);
    routes->first_tickets = calloc((size_t)leaves + 1, sizeof(int));
    if (!routes->first_tickets)
        return mv_fail_memory();
    MV_TRY(deal_tickets(airway, routes->first_tickets));
    routes->stations = (int)mv_round_up(routes->tickets + routes->first_tickets[leaves], MV_STATION_WORDS);
    routes->words = (size_t)routes->stations + stations * MV_STATION_WORDS;
    float *tables = routes->tables = calloc(routes->words, sizeof(float));
    if (!tables)
        return mv_fail_memory();
    const mv_lung lung = mv_lung_of(airway);
    stations = 0;
    for (const mv_airway_node *leaf = airway->nodes.items; leaf < end; leaf++) {
        if (leaf->children)
            continue;
        const int64_t route = leaf->first_leaf;
        tables[2 * route] = (float)stations;
        tables[2 * route + 1] = (float)station_count(leaf);
        for (int ticket = routes->first_tickets[route]; ticket < routes->first_tickets[route + 1]; ticket++)
            tables[routes->tickets + ticket] = (float)route;
        lay_route(airway, leaf, routes->first_tickets, &lung,
                  tables + routes->stations + stations * MV_STATION_WORDS);
        stations += (size_t)station_count(leaf);
    }
    return MIVOX_OK;
}

void mv_airway_routes_destroy(mv_airway_routes *routes) {
    free(routes->tables);
    free(routes->first_tickets);
}

static mv_point load(const float *before, int word, double share) {
    const float *a = before + word, *b = a + MV_STATION_WORDS;
    return mv_between((mv_point){a[0], a[1], a[2]}, (mv_point){b[0], b[1], b[2]}, share);
}

mv_station mv_route_station(const mv_airway_routes *routes, int route, double depth) {
    const float *entry = routes->tables + 2 * (int64_t)route;
    depth = fmin(fmax(depth, 0), entry[1] - 1.001);
    const float *before =
        routes->tables + routes->stations + ((int64_t)entry[0] + (int64_t)depth) * MV_STATION_WORDS;
    const double share = depth - floor(depth);
    return (mv_station){load(before, MV_STATION_POSITION, share), load(before, MV_STATION_TANGENT, share),
                        load(before, MV_STATION_NORMAL, share), load(before, MV_STATION_RADIUS, share).x};
}
