/* The registration from a pass through the airways: the rigid map that lays its poses along the centreline.
 *
 * One pose is tried at many nodes and in many orientations, and the best tries are refined by iterated
 * closest points. */
#include <stdlib.h>

#include "apps/track/model/routes.h"
#include "apps/track/poses.h"
#include "core/affine.h"
#include "core/files.h"
#include "core/matrix.h"
#include "core/random.h"

enum {
    MOST_POSES = 400,
    FEWEST_POSES = 20,
    TRIED_POSES = 24,
    ORIENTATIONS = 4000,
    KEPT = 160,
    STEPS = 20,
    CELLS_ACROSS = 64
};

#define APART_MM 4.0 /* between the poses that are kept, so that a pause does not weigh more */
#define ANCHORS_APART_MM 8.0
#define FAR_MM 10.0    /* a pose farther from the centreline is no worse */
#define ASKEW_MM2 60.0 /* the cost of a pose that points across the airway */
#define MOST_COST_MM2 45.0
#define RIVAL_MM 15.0  /* a map that moves the poses further is another answer */
#define LEAST_LEAD 1.3 /* of its cost over the best */

typedef struct pose {
    mv_point at, direction;
} pose;

typedef struct attempt {
    mv_affine map;
    double cost;
} attempt;

typedef struct surveyor {
    const mivox_airway *airway;
    pose poses[MOST_POSES];
    int count;
    double apart;
    pose *nodes; /* where the sensor lies at half a breath, and the airway's direction */
    /* The nearest node to each cell of a grid, counted from 1 once it is known. */
    int nearest[CELLS_ACROSS][CELLS_ACROSS][CELLS_ACROSS];
    mv_point corner;
    double side;
    attempt best[KEPT];
} surveyor;

static bool is_new(const surveyor *self, int count, mv_point at) {
    for (int i = count - 1; i >= 0; i--)
        if (mv_apart(self->poses[i].at, at) < self->apart)
            return false;
    return true;
}

static mivox_status take_pose(void *shared, const mivox_pose *given, int64_t line) {
    (void)line;
    surveyor *self = shared;
    const pose own = {mv_point_of(given->position), mv_unit(mv_point_of(given->direction), (mv_point){0})};
    if (!isfinite(own.at.x + own.at.y + own.at.z) || !is_new(self, self->count, own.at))
        return MIVOX_OK;
    self->poses[self->count++] = own;
    while (self->count == MOST_POSES) {
        self->apart *= 1.3;
        self->count = 0;
        for (int i = 0; i < MOST_POSES; i++)
            if (is_new(self, self->count, self->poses[i].at))
                self->poses[self->count++] = self->poses[i];
    }
    return MIVOX_OK;
}

static void lay_nodes(surveyor *self, double breath_sign) {
    const mv_lung lung = mv_lung_of(self->airway);
    mv_point low = lung.carina, high = low;
    for (int i = 0; i < self->airway->nodes.count; i++) {
        const mv_airway_node *node = &self->airway->nodes.items[i];
        self->nodes[i] = (pose){node->at, mv_airway_tangent(self->airway, node)};
        self->nodes[i].at.z += breath_sign * mv_usual_lift(&lung, node->at) / 2;
        low = (mv_point){fmin(low.x, node->at.x), fmin(low.y, node->at.y), fmin(low.z, node->at.z)};
        high = (mv_point){fmax(high.x, node->at.x), fmax(high.y, node->at.y), fmax(high.z, node->at.z)};
    }
    self->corner = mv_moved(low, -2 * FAR_MM, (mv_point){1, 1, 1});
    self->side = (fmax(fmax(high.x - low.x, high.y - low.y), high.z - low.z) + 4 * FAR_MM) / CELLS_ACROSS;
}

static const pose *nearest_node(surveyor *self, mv_point at) {
    const mv_point place = mv_moved((mv_point){0}, 1 / self->side, mv_minus(at, self->corner));
    const double within[3] = {place.x, place.y, place.z};
    int cell[3];
    for (int axis = 0; axis < 3; axis++)
        cell[axis] =
            within[axis] > 0 ? (within[axis] < CELLS_ACROSS ? (int)within[axis] : CELLS_ACROSS - 1) : 0;
    int *known = &self->nearest[cell[2]][cell[1]][cell[0]];
    const mv_point middle =
        mv_moved(self->corner, self->side, (mv_point){cell[0] + 0.5, cell[1] + 0.5, cell[2] + 0.5});
    double least = *known ? 0 : INFINITY;
    for (int i = 0; i < self->airway->nodes.count && least > 0; i++) {
        const mv_point gap = mv_minus(self->nodes[i].at, middle);
        if (mv_dot(gap, gap) < least) {
            least = mv_dot(gap, gap);
            *known = i + 1;
        }
    }
    return &self->nodes[*known - 1];
}

/* From the node's line to the point. Beyond a cell's reach, the distance along the line counts too. */
static mv_point miss_of(const surveyor *self, const pose *node, mv_point at) {
    const mv_point miss = mv_minus(at, node->at);
    return mv_moved(miss, -fmax(fmin(mv_dot(miss, node->direction), self->side), -self->side),
                    node->direction);
}

/* The mean over `used` of the poses, in square millimetres. */
static double cost_of(surveyor *self, const mv_affine *map, int used, double far) {
    double sum = 0;
    for (int i = 0; i < used; i++) {
        const pose *own = &self->poses[i * self->count / used];
        const mv_point at = mv_mapped(map, own->at), direction = mv_turned(map, own->direction);
        const pose *node = nearest_node(self, at);
        const mv_point miss = miss_of(self, node, at);
        const double squared = mv_dot(miss, miss),
                     askew = mv_dot(direction, direction) - mv_dot(direction, node->direction);
        sum += (squared < far * far ? squared : far * far) + ASKEW_MM2 * (askew < 1 ? askew : 1);
    }
    return sum / used;
}

/* One step of Gauss and Newton, about the first pose. */
static void refine(surveyor *self, mv_affine *map, double far) {
    double normal[6][6] = {{0}}, pull[6] = {0}, step[6] = {0};
    const mv_point pivot = mv_mapped(map, self->poses->at), axes[] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
    for (const pose *own = self->poses; own < self->poses + self->count; own++) {
        const mv_point at = mv_mapped(map, own->at);
        const pose *node = nearest_node(self, at);
        const mv_point miss = miss_of(self, node, at);
        const double weight = 1 / (1 + mv_dot(miss, miss) / (far * far));
        mv_point moves[6];
        for (int k = 0; k < 6; k++) {
            moves[k] = k < 3 ? axes[k] : mv_cross(axes[k - 3], mv_minus(at, pivot));
            pull[k] -= weight * mv_dot(moves[k], miss);
            moves[k] = mv_moved(moves[k], -0.6 * mv_dot(moves[k], node->direction),
                                node->direction); /* it may slide */
        }
        for (int k = 0; k < 36; k++)
            normal[k / 6][k % 6] += weight * mv_dot(moves[k / 6], moves[k % 6]) + (k % 7 == 0) * 1e-3;
    }
    mv_invert_in_place(normal[0], 6);
    for (int k = 0; k < 36; k++)
        step[k / 6] += normal[k / 6][k % 6] * pull[k % 6];
    const double from[] = {pivot.x, pivot.y, pivot.z},
                 to[] = {pivot.x + step[0], pivot.y + step[1], pivot.z + step[2]};
    const mv_affine change =
        mv_affine_chain(mv_translation(from, -1), mv_rotation(step + 3), mv_translation(to, 1));
    *map = mv_affine_then(map, &change);
}

/* Evenly among all orientations: a unit quaternion's vector part, by Shoemake's method. */
static mv_affine orientation(int index) {
    double u[3];
    for (int k = 0; k < 3; k++)
        u[k] = (double)(mv_random_bits((u64)k, (u64)index + 1) >> 11) * 0x1p-53;
    const double v[] = {sqrt(1 - u[0]) * sin(2 * M_PI * u[1]), sqrt(1 - u[0]) * cos(2 * M_PI * u[1]),
                        sqrt(u[0]) * sin(2 * M_PI * u[2])};
    const double sine = mv_apart(mv_point_of(v), (mv_point){0}),
                 scale = 2 * atan2(sine, sqrt(u[0]) * cos(2 * M_PI * u[2])) / sine;
    return mv_rotation((double[]){scale * v[0], scale * v[1], scale * v[2]});
}

static const pose *middle_pose(const surveyor *self) {
    mv_point mean = {0};
    const pose *middle = self->poses;
    for (int i = 0; i < self->count; i++)
        mean = mv_moved(mean, 1.0 / self->count, self->poses[i].at);
    for (int i = 0; i < self->count; i++)
        middle = mv_apart(self->poses[i].at, mean) < mv_apart(middle->at, mean) ? &self->poses[i] : middle;
    return middle;
}

static mivox_status search(const mivox_context *context, surveyor *self) {
    const pose *middle = middle_pose(self);
    const mv_airway_node *nodes = self->airway->nodes.items;
    for (int k = 0; k < KEPT; k++)
        self->best[k] = (attempt){MV_IDENTITY, INFINITY};
    for (int index = 0; index < ORIENTATIONS; index++) {
        MV_TRY(mv_check_cancelled(context));
        attempt own = {orientation(index), INFINITY}, tried = own;
        const mv_point turned = mv_turned(&own.map, middle->at),
                       direction = mv_turned(&own.map, middle->direction);
        for (int i = 1; i < self->airway->nodes.count; i++) {
            if (floor(nodes[i].depth / ANCHORS_APART_MM) ==
                    floor(nodes[nodes[i].parent].depth / ANCHORS_APART_MM) ||
                mv_dot(direction, self->nodes[i].direction) < 0.5 * mv_dot(direction, direction))
                continue;
            const mv_point shift = mv_minus(self->nodes[i].at, turned);
            tried.map.m[0][3] = shift.x;
            tried.map.m[1][3] = shift.y;
            tried.map.m[2][3] = shift.z;
            tried.cost = cost_of(self, &tried.map, (int)mv_min(TRIED_POSES, self->count), 2 * FAR_MM);
            own = tried.cost < own.cost ? tried : own;
        }
        for (int k = 0; k < KEPT; k++)
            if (own.cost < self->best[k].cost) {
                tried = self->best[k];
                self->best[k] = own;
                own = tried;
            }
    }
    for (attempt *own = self->best; own < self->best + KEPT; own++) {
        for (int step = 0; step < STEPS; step++)
            refine(self, &own->map, step < STEPS / 2 ? FAR_MM : FAR_MM / 2);
        own->cost = cost_of(self, &own->map, self->count, FAR_MM);
    }
    return MIVOX_OK;
}

static mivox_status choose(const surveyor *self, mv_affine *map) {
    const attempt *best = self->best;
    for (const attempt *own = self->best; own < self->best + KEPT; own++)
        best = own->cost < best->cost ? own : best;
    if (!(best->cost < MOST_COST_MM2))
        return mv_fail(
            MIVOX_ERROR_DATA,
            "the survey fits nowhere in this airway: are both in millimetres, and of one patient?");
    for (const attempt *own = self->best; own < self->best + KEPT; own++) {
        double farthest = 0;
        for (int i = 0; i < self->count; i++)
            farthest = fmax(farthest, mv_apart(mv_mapped(&own->map, self->poses[i].at),
                                               mv_mapped(&best->map, self->poses[i].at)));
        if (farthest > RIVAL_MM && own->cost < LEAST_LEAD * best->cost)
            return mv_fail(MIVOX_ERROR_DATA, "the survey fits the airway in more than one way: it should go "
                                             "from the trachea deep into both lungs");
    }
    *map = best->map;
    return MIVOX_OK;
}

static mivox_status survey(const mivox_context *context, surveyor *self, double breath_sign,
                           mv_pose_reader *reader) {
    const char *path = reader->values[MV_POSES_SURVEY].text;
    mv_pose_reader own = {path, reader->values, take_pose, self, .to_ct = MV_IDENTITY};
    char *content;
    size_t size;
    MV_TRY(mv_file_load(path, MV_LARGEST_RECORDING, &content, &size));
    const mivox_status status = mv_parse_poses(&own, content, size);
    free(content);
    MV_TRY(status);
    if (self->count < FEWEST_POSES)
        return mv_fail(MIVOX_ERROR_DATA,
                       "%s covers too little: a survey should go from the trachea deep into both lungs",
                       path);
    lay_nodes(self, breath_sign);
    MV_TRY(search(context, self));
    return choose(self, &reader->to_ct);
}

mivox_status mv_register_survey(const mivox_context *context, const mivox_airway *airway, double breath_sign,
                                mv_pose_reader *reader) {
    if (reader->values[MV_POSES_MATRIX].given)
        return mv_fail(MIVOX_ERROR_ARGUMENT, "give either a matrix or a survey");
    surveyor *self = calloc(1, sizeof *self);
    pose *nodes = calloc((size_t)airway->nodes.count, sizeof *nodes);
    mivox_status status = self && nodes ? MIVOX_OK : mv_fail_memory();
    if (self && nodes) {
        self->airway = airway;
        self->nodes = nodes;
        self->apart = APART_MM;
        status = survey(context, self, breath_sign, reader);
    }
    free(nodes);
    free(self);
    return status;
}
