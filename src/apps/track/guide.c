#include "apps/track/guide.h"

#include <stdlib.h>
#include <string.h>

#include "core/files.h"

#define FARTHEST_MM 100.0
/* A branch's direction is judged over this length, since all leave a fork alike. */
#define LOOK_AHEAD_MM 10.0

static mivox_status parse_point(const char *text, mv_point *point) {
    double numbers[3];
    char *end = NULL;
    for (int i = 0; i < 3; i++) {
        const char *start = i ? end + 1 : text;
        numbers[i] = mv_strtod(start, &end);
        if (end == start || !isfinite(numbers[i]) || *end != (i < 2 ? ',' : 0))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "target must be X,Y,Z in millimetres, not '%s'", text);
    }
    *point = mv_point_of(numbers);
    return MIVOX_OK;
}

mivox_status mv_guide_create(const mivox_airway *airway, const char *target, bool is_ras, mv_guide *self) {
    const mv_airway_node *nodes = airway->nodes.items;
    const size_t count = (size_t)mv_round_up(airway->nodes.count, 2);
    *self = (mv_guide){.airway = airway};
    MV_TRY(parse_point(target, &self->target));
    self->target = is_ras ? mv_from_ras(self->target) : self->target;
    self->goal = (int)(mv_airway_nearest(airway, self->target) - nodes);
    const double gap = mv_apart(nodes[self->goal].at, self->target);
    if (gap > FARTHEST_MM)
        return mv_fail(MIVOX_ERROR_DATA, "the target lies %.0f mm from the airway: is it in the same space?",
                       gap);
    if (!(self->ahead = malloc(count * (sizeof *self->ahead + sizeof *self->route))))
        return mv_fail_memory();
    self->route = (mv_point *)(void *)(self->ahead + count);
    memset(self->ahead, 0xFF, count * sizeof *self->ahead);
    for (int node = self->goal; nodes[node].parent >= 0; node = nodes[node].parent)
        self->ahead[nodes[node].parent] = node;
    for (int node = 0; node >= 0; node = self->ahead[node])
        self->route[self->length++] = nodes[node].at;
    return MIVOX_OK;
}

/* Nodes are in depth-first order, so a branch's follow one another. */
static mv_point heading_of(const mivox_airway *airway, int first) {
    const mv_airway_node *fork = &airway->nodes.items[airway->nodes.items[first].parent],
                         *node = &airway->nodes.items[first];
    while (node->children == 1 && node->depth < fork->depth + LOOK_AHEAD_MM)
        node++;
    return mv_unit(mv_minus(node->at, fork->at), (mv_point){0});
}

/* Which way the branch lies from the fork's others. */
static const char *turn_at(const mv_guide *self, int fork) {
    const mv_airway_node *nodes = self->airway->nodes.items;
    mv_point way = heading_of(self->airway, self->ahead[fork]);
    for (int node = fork + 1, seen = 0; seen < nodes[fork].children; node++)
        if (nodes[node].parent == fork && ++seen && node != self->ahead[fork])
            way = mv_moved(way, -1.0 / (nodes[fork].children - 1), heading_of(self->airway, node));
    if (fabs(way.x) >= fmax(fabs(way.y), fabs(way.z)))
        return way.x > 0 ? "left" : "right";
    return fabs(way.y) >= fabs(way.z) ? (way.y > 0 ? "back" : "front") : way.z > 0 ? "up" : "down";
}

void mv_guide_from(const mv_guide *self, const mv_airway_node *tip, mivox_estimate *estimate) {
    const mv_airway_node *nodes = self->airway->nodes.items;
    int node = (int)(tip - nodes);
    while (self->ahead[node] < 0 && node != self->goal)
        node = nodes[node].parent;
    estimate->remaining = tip->depth + nodes[self->goal].depth - 2 * nodes[node].depth;
    while (node != self->goal && nodes[node].children == 1)
        node = self->ahead[node];
    const bool turns = node != self->goal;
    estimate->turn_in = turns ? nodes[node].depth - tip->depth : NAN;
    estimate->next_branch = turns ? nodes[self->ahead[node]].branch : -1;
    mv_format(estimate->turn, sizeof estimate->turn, "%s", turns ? turn_at(self, node) : "");
}

mivox_status mv_guide_write(const mv_guide *self, const char *path) {
    const mv_airway_node *nodes = self->airway->nodes.items;
    mv_text text = {0};
    mv_text_printf(&text, "x,y,z,branch,remaining_mm,turn\n");
    for (int node = 0; node >= 0; node = self->ahead[node])
        mv_text_printf(&text, "%.3f,%.3f,%.3f,%d,%.1f,%s\n", nodes[node].at.x, nodes[node].at.y,
                       nodes[node].at.z, nodes[node].branch, nodes[self->goal].depth - nodes[node].depth,
                       node != self->goal && nodes[node].children > 1 ? turn_at(self, node) : "");
    return mv_text_save(&text, path);
}
