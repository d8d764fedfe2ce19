/* Extracts a centreline tree from a mask. From a root at the top, each voxel gets its cheapest path, where
 * steps near the wall cost most. The farthest voxel that no branch covers yet starts the next branch,
 * which follows its path until it meets the tree. */
#include <stdlib.h>
#include <string.h>

#include "apps/track/airway/airway.h"
#include "core/memory.h"
#include "ops/distance/distance.h"
#include "ops/label/label.h"

/* A branch must reach this far beyond the wall of the one that it leaves. */
#define SHORTEST_BRANCH_MM 3.0
#define WIDEST_AIRWAY_MM 25.0
enum { SMOOTHING_ROUNDS = 6 };

typedef struct voxel {
    int at[3];
    float wall, cost, length; /* distance to the wall; cost and length of the path from the root */
    int before, node;         /* on that path; in the tree, or -1 */
    int heap_place;           /* -1 when not waiting */
    bool covered;
} voxel;

typedef struct skeleton {
    mivox_context *context;
    const mivox_geometry *geometry;
    mv_affine affine;
    mv_volume largest, walls;
    int *numbers; /* of each voxel of the grid in `voxels`, or -1; in the memory of `walls` */
    voxel *voxels;
    int *heap, count, waiting;
    mivox_airway tree;
} skeleton;

static mv_point place_of(const skeleton *self, const int at[3]) {
    double point[3];
    mv_affine_apply(&self->affine, (double[]){at[0], at[1], at[2]}, point);
    return (mv_point){point[0], point[1], point[2]};
}

static voxel *voxel_at(const skeleton *self, int x, int y, int z) {
    const mv_volume *grid = &self->walls;
    if (x < 0 || y < 0 || z < 0 || x >= grid->nx || y >= grid->ny || z >= grid->nz)
        return NULL;
    const int number = self->numbers[(z * grid->ny + y) * grid->nx + x];
    return number < 0 ? NULL : &self->voxels[number];
}

static mivox_status list_voxels(skeleton *self) {
    const int64_t total = mv_voxel_count(&self->walls), nx = self->walls.nx, ny = self->walls.ny;
    const u8 *inside = self->largest.voxels;
    int64_t count = 0;
    for (int64_t i = 0; i < total; i++)
        count += inside[i];
    if (count == 0)
        return mv_fail(MIVOX_ERROR_DATA, "the mask is empty");
    if ((count > total / 2 && count > 1000000) || count > INT32_MAX)
        return mv_fail(MIVOX_ERROR_DATA,
                       "most voxels are not zero, so this is no airway mask: threshold the scan first");
    self->voxels = mv_alloc((size_t)count * sizeof *self->voxels);
    self->heap = mv_alloc((size_t)count * sizeof *self->heap);
    if (!self->voxels || !self->heap)
        return MIVOX_ERROR_MEMORY;
    self->numbers = self->walls.voxels;
    for (int64_t i = 0; i < total; i++) {
        float wall;
        memcpy(&wall, self->numbers + i, sizeof wall);
        if (wall > WIDEST_AIRWAY_MM)
            return mv_fail(MIVOX_ERROR_DATA,
                           "the mask is more than %g mm wide somewhere, so it holds more than an airway",
                           2 * WIDEST_AIRWAY_MM);
        self->numbers[i] = inside[i] ? self->count : -1;
        if (inside[i])
            self->voxels[self->count++] =
                (voxel){.at = {(int)(i % nx), (int)(i / nx % ny), (int)(i / (nx * ny))},
                        .wall = wall,
                        .cost = INFINITY,
                        .before = -1,
                        .node = -1,
                        .heap_place = -1};
    }
    return MIVOX_OK;
}

static void put_in_heap(skeleton *self, int place, int number) {
    self->heap[place] = number;
    self->voxels[number].heap_place = place;
}

static void raise_in_heap(skeleton *self, int number) {
    int place = self->voxels[number].heap_place < 0 ? self->waiting++ : self->voxels[number].heap_place;
    for (; place > 0 && self->voxels[self->heap[(place - 1) / 2]].cost > self->voxels[number].cost;
         place = (place - 1) / 2)
        put_in_heap(self, place, self->heap[(place - 1) / 2]);
    put_in_heap(self, place, number);
}

static int take_cheapest(skeleton *self) {
    const int cheapest = self->heap[0], last = self->heap[--self->waiting];
    int place = 0;
    for (int child; (child = 2 * place + 1) < self->waiting; place = child) {
        child += child + 1 < self->waiting &&
                 self->voxels[self->heap[child + 1]].cost < self->voxels[self->heap[child]].cost;
        if (self->voxels[self->heap[child]].cost >= self->voxels[last].cost)
            break;
        put_in_heap(self, place, self->heap[child]);
    }
    put_in_heap(self, place, last);
    self->voxels[cheapest].heap_place = -1;
    return cheapest;
}

static mivox_status find_paths(skeleton *self, int root) {
    float steps[27];
    for (int i = 0; i < 27; i++)
        steps[i] = (float)mv_apart(place_of(self, (int[]){i % 3, i / 3 % 3, i / 9}),
                                   place_of(self, (int[]){1, 1, 1}));
    self->voxels[root].cost = 0;
    for (raise_in_heap(self, root); self->waiting;) {
        MV_TRY(mv_check_cancelled(self->context));
        const int number = take_cheapest(self);
        const voxel *from = &self->voxels[number];
        for (int i = 0; i < 27; i++) {
            voxel *to =
                voxel_at(self, from->at[0] + i % 3 - 1, from->at[1] + i / 3 % 3 - 1, from->at[2] + i / 9 - 1);
            const float cost = to ? from->cost + steps[i] / (to->wall * to->wall * to->wall) : 0;
            if (!to || cost >= to->cost)
                continue;
            to->cost = cost;
            to->length = from->length + steps[i];
            to->before = number;
            raise_in_heap(self, (int)(to - self->voxels));
        }
    }
    return MIVOX_OK;
}

/* Covers the voxels around one, and gives the middle of those that are about as deep inside as it is. */
static mv_point cover_around(const skeleton *self, const voxel *centre) {
    const double *spacing = self->geometry->spacing, reach = 1.5 * centre->wall + 1;
    const mv_point own = place_of(self, centre->at);
    const int rx = (int)(reach / spacing[0]), ry = (int)(reach / spacing[1]), rz = (int)(reach / spacing[2]);
    mv_point sum = {0};
    double weights = 0;
    for (int z = -rz; z <= rz; z++)
        for (int y = -ry; y <= ry; y++)
            for (int x = -rx; x <= rx; x++) {
                voxel *near = voxel_at(self, centre->at[0] + x, centre->at[1] + y, centre->at[2] + z);
                const mv_point place = near ? place_of(self, near->at) : own;
                const double gap = mv_apart(place, own);
                if (!near || gap > reach)
                    continue;
                near->covered = true;
                const double weight =
                    gap < centre->wall + 0.5 ? pow(fminf(near->wall / centre->wall, 1), 4) : 0;
                sum = mv_moved(sum, weight, place);
                weights += weight;
            }
    return mv_moved((mv_point){0}, 1 / weights, sum);
}

/* `path` is room for the voxels from the tip back to the tree. */
static mivox_status add_branch(skeleton *self, int tip, int *path) {
    int length = 0, joint = tip;
    for (; joint >= 0 && self->voxels[joint].node < 0; joint = self->voxels[joint].before)
        path[length++] = joint;
    const voxel *end = &self->voxels[tip];
    if (joint >= 0) {
        const mv_airway_node *near = mv_airway_nearest(&self->tree, place_of(self, end->at));
        if (mv_apart(near->at, place_of(self, end->at)) - near->radius <
            fmax(SHORTEST_BRANCH_MM, near->radius))
            return MIVOX_OK;
    }
    int parent = joint < 0 ? -1 : self->voxels[joint].node;
    while (length--) {
        voxel *next = &self->voxels[path[length]];
        const mv_point middle = cover_around(self, next);
        next->node = parent;
        if (parent >= 0 && end->length - next->length < next->wall && length > 0 && next->wall > 2) {
            for (int i = 0; i < length; i++) /* the rest only runs into a corner of a blunt end */
                self->voxels[path[i]].node = parent;
            break;
        }
        MV_TRY(mv_airway_add(&self->tree, middle, next->wall, parent));
        next->node = parent = self->tree.nodes.count - 1;
    }
    return MIVOX_OK;
}

static int farthest_first(const void *a, const void *b, void *voxels) {
    const int one = *(const int *)a, other = *(const int *)b;
    const float gap = ((voxel *)voxels)[other].length - ((voxel *)voxels)[one].length;
    return gap > 0 ? 1 : gap < 0 ? -1 : one - other;
}

static mivox_status grow_tree(skeleton *self) {
    int root = 0;
    double best = -INFINITY;
    for (int i = 0; i < self->count; i++) { /* the middle of the lumen, just under its top */
        const double score = place_of(self, self->voxels[i].at).z + 2 * self->voxels[i].wall;
        root = score > best ? i : root;
        best = fmax(score, best);
    }
    MV_TRY(find_paths(self, root));
    int *order = self->heap, *path = mv_alloc((size_t)self->count * sizeof *path);
    for (int i = 0; i < self->count; i++)
        order[i] = i;
    qsort_r(order, (size_t)self->count, sizeof *order, farthest_first, self->voxels);
    mivox_status status = path ? MIVOX_OK : MIVOX_ERROR_MEMORY;
    for (int i = 0; i < self->count && !status; i++)
        if (!self->voxels[order[i]].covered && (status = mv_check_cancelled(self->context)) == MIVOX_OK)
            status = add_branch(self, order[i], path);
    mv_free(path);
    return status;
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

static mivox_status extract(skeleton *self, const mv_volume *mask) {
    self->largest = self->walls = *mask;
    self->largest.type = MIVOX_U8;
    self->walls.type = MIVOX_F32;
    self->largest.voxels = mv_alloc(mv_volume_bytes(&self->largest));
    self->walls.voxels = mv_alloc(mv_volume_bytes(&self->walls));
    if (!self->largest.voxels || !self->walls.voxels)
        return MIVOX_ERROR_MEMORY;
    mv_scope cpu = mv_scope_on(self->context, NULL);
    MV_TRY(mv_components(&cpu, (mv_mask){.volume = mask}, &self->largest, MV_KEEP_LARGEST, 26, false));
    MV_TRY(mv_distance(&cpu, (mv_mask){.volume = &self->largest}, &self->walls, self->geometry->spacing));
    MV_TRY(list_voxels(self));
    MV_TRY(grow_tree(self));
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
    skeleton self = {.context = context, .geometry = geometry, .affine = mv_geometry_affine(geometry)};
    const mivox_status status = extract(&self, &volume);
    mv_free(self.largest.voxels);
    mv_free(self.walls.voxels);
    mv_free(self.voxels);
    mv_free(self.heap);
    return mv_airway_finish(&self.tree, status, airway);
}
