/* Extracts a centreline tree from a mask, by way of its skeleton. A search from a root at the top gives each
 * voxel of that its path. The farthest voxel that is not yet in the tree starts the next branch, which
 * follows its path until it meets the tree. */
#include <stdlib.h>
#include <string.h>

#include "apps/track/airway/airway.h"
#include "engine/call.h"
#include "ops/common/launch.h"
#include "ops/distance/distance.h"
#include "ops/registry.h"

/* A branch must reach this far beyond the wall of the one that it leaves. */
#define SHORTEST_BRANCH_MM 3.0
#define WIDEST_AIRWAY_MM 25.0
#define FORK_RADII 5.0
enum { SMOOTHING_ROUNDS = 6 };

typedef struct voxel {
    int64_t at[3];
    float wall;
    int before, node; /* on its path; in the tree. Each is -1 for none */
} voxel;

typedef struct extraction {
    mv_scope cpu;
    const mivox_geometry *geometry;
    mv_affine affine, inverse;
    double step; /* between nodes */
    mv_volume thin,
        walls; /* the skeleton's voxels that are not yet listed; each voxel's distance to the wall */
    MV_SHORT_LIST(voxel) voxels; /* from the root outwards */
    mivox_airway tree;
} extraction;

static mv_point place_of(const extraction *self, const int64_t at[3]) {
    double point[3];
    mv_affine_apply(&self->affine, (double[]){(double)at[0], (double)at[1], (double)at[2]}, point);
    return (mv_point){point[0], point[1], point[2]};
}

/* -1 outside the grid. */
static int64_t index_of(const extraction *self, const int64_t at[3]) {
    const int64_t *size = self->geometry->size;
    for (int axis = 0; axis < 3; axis++)
        if (at[axis] < 0 || at[axis] >= size[axis])
            return -1;
    return (at[2] * size[1] + at[1]) * size[0] + at[0];
}

static float wall_at(const extraction *self, const int64_t at[3]) {
    const int64_t index = index_of(self, at);
    return index < 0 ? 0 : ((const float *)self->walls.voxels)[index];
}

static mivox_status apply(extraction *self, const mv_op *op, const char *settings, mv_volume *volume) {
    const mv_layout layout = mv_bare_layout(volume->type, self->geometry);
    const mv_volume in = *volume;
    mv_call *call;
    MV_TRY(mv_call_plan(self->cpu.context, op, &layout, NULL, &call, "%s", settings));
    *volume = mv_volume_like(&self->cpu, in, call->stage.out.type);
    const mivox_status status = mv_call_run(call, &self->cpu, in, *volume);
    mv_call_destroy(call);
    return status;
}

static mivox_status refuse_other_masks(const extraction *self) {
    const int64_t total = mv_voxel_count(&self->walls);
    int64_t count = 0;
    float widest = 0;
    for (const float *wall = self->walls.voxels, *end = wall + total; wall < end; wall++) {
        count += *wall > 0;
        widest = *wall > widest ? *wall : widest;
    }
    if (count == 0)
        return mv_fail(MIVOX_ERROR_DATA, "the mask is empty");
    if ((count > total / 2 && count > 1000000) || count > INT32_MAX)
        return mv_fail(MIVOX_ERROR_DATA,
                       "most voxels are not zero, so this is no airway mask: threshold the scan first");
    if (widest > WIDEST_AIRWAY_MM)
        return mv_fail(MIVOX_ERROR_DATA,
                       "the mask is more than %g mm wide somewhere, so it holds more than an airway",
                       2 * WIDEST_AIRWAY_MM);
    return MIVOX_OK;
}

/* The middle of the lumen just under its top: of the whole mask, or of the skeleton. */
static voxel find_top(const extraction *self, bool of_skeleton) {
    const int64_t nx = self->walls.nx, ny = self->walls.ny;
    const float *walls = self->walls.voxels;
    voxel top = {.before = -1, .node = -1};
    double best = -INFINITY;
    for (int64_t i = 0; i < mv_voxel_count(&self->walls); i++) {
        if (of_skeleton ? !((const u8 *)self->thin.voxels)[i] : walls[i] == 0)
            continue;
        const voxel own = {{i % nx, i / nx % ny, i / (nx * ny)}, walls[i], -1, -1};
        const double score = place_of(self, own.at).z + 2 * own.wall;
        top = score > best ? own : top;
        best = fmax(score, best);
    }
    return top;
}

/* Thinning shortens a wide end, so a straight line first joins the mask's top to the skeleton's. */
static mivox_status find_paths(extraction *self) {
    const voxel root = find_top(self, false), top = find_top(self, true);
    u8 *thin = self->thin.voxels;
    int64_t steps = 1;
    for (int axis = 0; axis < 3; axis++)
        steps = mv_max(steps, llabs(top.at[axis] - root.at[axis]));
    bool is_joined = true;
    for (int64_t step = steps; step >= 0 && is_joined; step--) {
        int64_t at[3];
        for (int axis = 0; axis < 3; axis++)
            at[axis] =
                root.at[axis] + llround((double)((top.at[axis] - root.at[axis]) * step) / (double)steps);
        thin[index_of(self, at)] = is_joined = wall_at(self, at) > 0;
    }
    MV_TRY(MV_APPEND(self->voxels, is_joined ? root : top));
    thin[index_of(self, self->voxels.items->at)] = 0;
    for (int from = 0; from < self->voxels.count; from++)
        for (int i = 0; i < 27; i++) {
            const int64_t *at = self->voxels.items[from].at;
            voxel next = {
                {at[0] + i % 3 - 1, at[1] + i / 3 % 3 - 1, at[2] + i / 9 - 1}, .before = from, .node = -1};
            const int64_t index = index_of(self, next.at);
            if (index < 0 || !thin[index])
                continue;
            thin[index] = 0;
            next.wall = wall_at(self, next.at);
            MV_TRY(MV_APPEND(self->voxels, next));
        }
    return MIVOX_OK;
}

/* The middle of the voxels around one that are about as deep inside as it is. */
static mv_point middle_of(const extraction *self, const voxel *centre) {
    const double *spacing = self->geometry->spacing, reach = centre->wall + 0.5;
    const mv_point own = place_of(self, centre->at);
    const int rx = (int)(reach / spacing[0]), ry = (int)(reach / spacing[1]), rz = (int)(reach / spacing[2]);
    mv_point sum = {0};
    double weights = 0;
    for (int z = -rz; z <= rz; z++)
        for (int y = -ry; y <= ry; y++)
            for (int x = -rx; x <= rx; x++) {
                const int64_t at[3] = {centre->at[0] + x, centre->at[1] + y, centre->at[2] + z};
                const mv_point place = place_of(self, at);
                const double weight =
                    mv_apart(place, own) < reach ? pow(fminf(wall_at(self, at) / centre->wall, 1), 4) : 0;
                sum = mv_moved(sum, weight, place);
                weights += weight;
            }
    return mv_moved((mv_point){0}, 1 / weights, sum);
}

static voxel voxel_near(const extraction *self, mv_point place) {
    double at[3];
    mv_affine_apply(&self->inverse, (double[]){place.x, place.y, place.z}, at);
    voxel near = {{llround(at[0]), llround(at[1]), llround(at[2])}, .before = -1, .node = -1};
    near.wall = wall_at(self, near.at);
    return near;
}

/* Of a straight way, on which steps near the wall cost most. */
static double cost_between(const extraction *self, mv_point from, mv_point to) {
    const double length = mv_apart(from, to);
    const int steps = 1 + (int)(2 * length / self->step);
    double cost = 0;
    for (int i = 0; i < steps; i++)
        cost += length / steps /
                pow(fmax(voxel_near(self, mv_between(from, to, (i + 0.5) / steps)).wall, 0.1), 3);
    return cost;
}

typedef struct shortcut {
    double cost;  /* less that of the way that it replaces */
    int from, to; /* a node, and a place in the path */
} shortcut;

/* A skeleton's branches part late and at right angles, as no scope could. So a branch starts with the
 * straight way, from a node before its joint to a voxel after it, that saves most. */
static shortcut find_shortcut(const extraction *self, int joint, const int *path, int length) {
    const mv_airway_node *nodes = self->tree.nodes.items;
    const double reach = FORK_RADII * nodes[joint].radius;
    shortcut best = {INFINITY, joint, length - 1};
    mv_point last = nodes[joint].at;
    double after = 0;
    for (int to = length - 1; to >= 0 && (to == length - 1 || mv_apart(last, nodes[joint].at) < reach);
         to--) {
        const mv_point mouth = place_of(self, self->voxels.items[path[to]].at);
        double spared = after += cost_between(self, last, mouth);
        last = mouth;
        for (int from = joint; from >= 0 && mv_apart(nodes[from].at, nodes[joint].at) < reach;
             from = nodes[from].parent) {
            const double cost = cost_between(self, nodes[from].at, mouth) - spared;
            best = cost < best.cost ? (shortcut){cost, from, to} : best;
            spared +=
                nodes[from].parent < 0 ? 0 : cost_between(self, nodes[nodes[from].parent].at, nodes[from].at);
        }
    }
    return best;
}

/* Adds the nodes between `*parent` and `mouth`, and moves the former on to the last. */
static mivox_status add_straight(extraction *self, mv_point mouth, int *parent) {
    const mv_point from = self->tree.nodes.items[*parent].at;
    const int steps = (int)(mv_apart(from, mouth) / self->step);
    for (int i = 1; i < steps; i++) {
        const voxel next = voxel_near(self, mv_between(from, mouth, (double)i / steps));
        if (next.wall == 0)
            continue;
        MV_TRY(mv_airway_add(&self->tree, middle_of(self, &next), next.wall, *parent));
        *parent = self->tree.nodes.count - 1;
    }
    return MIVOX_OK;
}

/* `path` is room for the voxels from the tip back to the tree. */
static mivox_status add_branch(extraction *self, int tip, int *path) {
    voxel *voxels = self->voxels.items;
    int length = 0, joint = tip;
    for (; joint >= 0 && voxels[joint].node < 0; joint = voxels[joint].before)
        path[length++] = joint;
    if (joint >= 0) {
        const mv_point end = place_of(self, voxels[tip].at);
        const mv_airway_node *near = mv_airway_nearest(&self->tree, end);
        if (mv_apart(near->at, end) + voxels[tip].wall - near->radius <
            fmax(SHORTEST_BRANCH_MM, near->radius))
            return MIVOX_OK;
    }
    int parent = joint < 0 ? -1 : voxels[joint].node;
    if (joint >= 0) {
        const shortcut way = find_shortcut(self, parent, path, length);
        parent = way.from;
        MV_TRY(add_straight(self, place_of(self, voxels[path[way.to]].at), &parent));
        for (; length - 1 > way.to; length--)
            voxels[path[length - 1]].node = parent;
    }
    while (length--) {
        voxel *next = &voxels[path[length]];
        MV_TRY(mv_airway_add(&self->tree, middle_of(self, next), next->wall, parent));
        next->node = parent = self->tree.nodes.count - 1;
    }
    return MIVOX_OK;
}

/* Takes out the voxels' staircase. Each node moves towards its parent and its first child, which is the
 * one on its own branch. */
static mivox_status smooth(mivox_airway *tree) {
    mv_airway_node *before = malloc((size_t)tree->nodes.count * sizeof *before);
    if (!before)
        return mv_fail_memory();
    for (int round = 0; round < SMOOTHING_ROUNDS; round++) {
        memcpy(before, tree->nodes.items, (size_t)tree->nodes.count * sizeof *before);
        for (int i = 1; i + 1 < tree->nodes.count; i++) {
            const mv_airway_node *parent = &before[before[i].parent], *child = &before[i + 1];
            if (child->parent != i)
                continue;
            tree->nodes.items[i].at = mv_between(before[i].at, mv_between(parent->at, child->at, 0.5), 0.5);
            tree->nodes.items[i].radius = (2 * before[i].radius + parent->radius + child->radius) / 4;
        }
    }
    free(before);
    return MIVOX_OK;
}

static mivox_status extract(extraction *self, mv_volume mask) {
    MV_TRY(apply(self, &mv_largest_op, "connectivity=26", &mask));
    MV_TRY(apply(self, &mv_fill_holes_op, "", &mask)); /* a skeleton would keep a shell around each */
    self->walls = mv_volume_like(&self->cpu, mask, MIVOX_F32);
    MV_TRY(mv_scope_status(&self->cpu));
    MV_TRY(mv_distance(&self->cpu, (mv_mask){.volume = &mask}, &self->walls, self->geometry->spacing));
    MV_TRY(refuse_other_masks(self));
    MV_TRY(apply(self, &mv_skeleton_op, "", &mask));
    self->thin = mask;
    MV_TRY(find_paths(self));
    int *path = mv_words(&self->cpu, self->voxels.count).host;
    MV_TRY(mv_scope_status(&self->cpu));
    for (int tip = self->voxels.count - 1; tip >= 0; tip--) {
        MV_TRY(mv_check_cancelled(self->cpu.context));
        if (self->voxels.items[tip].node < 0)
            MV_TRY(add_branch(self, tip, path));
    }
    return smooth(&self->tree);
}

mivox_status mivox_airway_from_mask(mivox_context *context, mivox_image *mask, mivox_airway **airway) {
    MV_REQUIRE(context);
    MV_REQUIRE(mask);
    MV_REQUIRE(airway);
    const mivox_geometry *geometry = &mask->geometry;
    if (geometry->size[2] < 2 || geometry->size[3] > 1)
        return mv_fail(MIVOX_ERROR_DATA, "an airway mask must be one 3D volume");
    if (!geometry->spacing_known)
        return mv_fail(MIVOX_ERROR_DATA, "the mask holds no spacing or position: save it on the CT's grid");
    MV_TRY(mv_check_upright(geometry));
    mv_volume volume = {mask->type, geometry->size[0], geometry->size[1], geometry->size[2], NULL, NULL};
    MV_TRY(mv_buffer_host(&mask->buffer, &volume.voxels));
    extraction self = {mv_scope_on(context, NULL), geometry, .affine = mv_geometry_affine(geometry)};
    mv_affine_invert(&self.affine, &self.inverse);
    self.step = cbrt(fabs(mv_affine_determinant(&self.affine)));
    const mivox_status status = extract(&self, volume);
    mv_scope_close(&self.cpu);
    MV_DISCARD(self.voxels);
    return mv_airway_finish(&self.tree, status, airway);
}
