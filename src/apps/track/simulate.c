/* A simulated procedure: the tip visits one end of the airway after another, while the patient breathes
 * and coughs, and a noisy, imperfectly registered sensor reports on it. Its breathing differs in form
 * from the filter's model, so that the filter is not tested against itself. */
#include <stdlib.h>

#include "apps/track/model/routes.h"
#include "apps/track/particles/layout.h"
#include "core/files.h"
#include "core/params.h"
#include "core/transaction.h"
#include "io/formats.h"

enum { SEED, SECONDS, SPEED, GENERATIONS, OVERWRITE };
#define RATE 40.0

static const mv_param params[] = {
    [SEED] = {"seed", MV_PARAM_INTEGER, "the random seed", "0", .high = INFINITY},
    [SECONDS] = {"seconds", MV_PARAM_NUMBER, "how long the procedure lasts", "90", .low = 1, .high = 36000},
    [SPEED] = {"speed", MV_PARAM_NUMBER, "the tip's greatest speed in mm/s", "20", .low = 1, .high = 200},
    [GENERATIONS] = {"generations", MV_PARAM_INTEGER, "how often a grown airway forks", "6", .low = 1,
                     .high = 10},
    [OVERWRITE] = MV_OVERWRITE_PARAM,
    MV_SPACE_PARAM, /* of the airway, which has been read already */
    {0},
};

static double uniform(mv_particle_step *dice, double low, double high) {
    float uniforms[4];
    mv_uniforms(uniforms, *dice, 0, 0);
    dice->number++;
    return low + (high - low) * uniforms[0];
}

static double normal(mv_particle_step *dice) {
    const double length = sqrt(-2 * log(uniform(dice, 0, 1)));
    return length * cos(uniform(dice, 0, 2 * M_PI));
}

static mv_point scatter(mv_particle_step *dice, double deviation) {
    const double x = normal(dice), y = normal(dice), z = normal(dice);
    return (mv_point){deviation * x, deviation * y, deviation * z};
}

typedef struct sprout {
    int parent, generation;
    mv_point direction, across;
    double length, radius;
} sprout;

/* Grows one branch, and gives the two that it forks into. */
static mivox_status grow_branch(mivox_airway *airway, mv_particle_step *dice, sprout from,
                                sprout children[2]) {
    const mv_point bend = scatter(dice, from.generation ? 0.012 : 0.001);
    for (int step = 0; step < from.length; step++) {
        const mv_airway_node last = airway->nodes.items[from.parent];
        from.direction = mv_unit(mv_moved(from.direction, 1, bend), from.direction);
        MV_TRY(mv_airway_add(airway, mv_moved(last.at, 1, from.direction),
                             last.radius + 0.25 * (from.radius - last.radius), from.parent));
        from.parent = airway->nodes.count - 1;
    }
    const mv_point across =
        mv_square_to(from.direction, mv_moved(from.across, 1, scatter(dice, from.generation ? 0.4 : 0.05)));
    for (int side = 0; side < 2; side++) {
        const double angle = uniform(dice, 0.4, from.generation ? 1.0 : 0.75);
        const mv_point direction =
            mv_unit(mv_moved(from.direction, side ? tan(angle) : -tan(angle), across), from.direction);
        const double length =
            from.generation ? fmax(from.length * uniform(dice, 0.6, 0.9), 8) : uniform(dice, 32, 48);
        children[side] = (sprout){from.parent, from.generation + 1,
                                  direction,   mv_cross(direction, across),
                                  length,      fmax(from.radius * uniform(dice, 0.66, 0.8), 0.9)};
    }
    return MIVOX_OK;
}

static mivox_status grow_airway(mv_particle_step *dice, int generations, mivox_airway **grown) {
    mivox_airway airway = {0};
    sprout waiting[16] = {{0, 0, {0, 0, -1}, {1, 0, 0}, 80, 8.5}};
    mivox_status status = mv_airway_add(&airway, (mv_point){0, -120, 200}, waiting->radius, -1);
    for (int count = 1; count > 0 && !status;) {
        const sprout next = waiting[--count];
        status = grow_branch(&airway, dice, next, waiting + count);
        count += next.generation < generations ? 2 : 0;
    }
    return mv_airway_finish(&airway, status, grown);
}

/* A smooth random signal of deviation 1. */
typedef struct wobble {
    double value, slope;
} wobble;

static double wobbled(wobble *signal, mv_particle_step *dice, double seconds_to_change) {
    const double rate = 1 / seconds_to_change, step = 1 / RATE;
    signal->slope += step * (-2 * rate * signal->slope - rate * rate * signal->value) +
                     2 * sqrt(rate * rate * rate * step) * normal(dice);
    signal->value += step * signal->slope;
    return signal->value;
}

typedef struct procedure {
    mv_particle_step dice;
    const mivox_airway *airway;
    mv_airway_routes routes;
    double top_speed;

    int route, next_route;
    double depth, speed, goal, resting;
    wobble pace, lumen[2], tilt[3], rhythm, effort;

    double phase, period, waveform, cough_at, dropout_until;
    double top, base, tracheal, basal, steepness;
    mv_point sway, cough, shift, turn;
} procedure;

static double route_end(const procedure *self, int route) {
    return self->routes.tables[2 * (int64_t)route + 1] - 3;
}

/* From an end the tip draws back to before where its route and the next one part. */
static void choose_goal(procedure *self) {
    if (self->next_route != self->route) {
        self->route = self->next_route;
        self->goal = route_end(self, self->route);
        return;
    }
    self->resting = uniform(&self->dice, 3, 9);
    self->next_route = (int)uniform(&self->dice, 0, self->airway->nodes.items->leaves);
    self->goal = 0;
    while (self->goal < self->depth - 10 &&
           mv_apart(mv_route_station(&self->routes, self->route, self->goal + 10).at,
                    mv_route_station(&self->routes, self->next_route, self->goal + 10).at) < 0.01)
        self->goal++;
}

static mv_point move_tip(procedure *self, mv_point *direction) {
    const double left = self->goal - self->depth, pace = 0.45 + 0.25 * wobbled(&self->pace, &self->dice, 0.8);
    const double wanted =
        self->resting > 0
            ? 0
            : copysign(fmin(self->top_speed * fmin(fmax(pace, 0), 1), 1 + 2 * fabs(left)), left);
    self->speed += (wanted - self->speed) * 5 / RATE;
    self->depth += self->speed / RATE;
    self->resting -= 1 / RATE;
    if (self->resting < 0 && fabs(left) < 0.5)
        choose_goal(self);
    else if (self->resting < 0 && uniform(&self->dice, 0, RATE) < 0.05)
        self->resting = uniform(&self->dice, 1, 4);
    const mv_station here = mv_route_station(&self->routes, self->route, self->depth);
    const double a = wobbled(&self->lumen[0], &self->dice, 2), b = wobbled(&self->lumen[1], &self->dice, 2);
    const double reach = 0.8 * here.radius / sqrt(2 + a * a + b * b);
    double tilt[3];
    for (int i = 0; i < 3; i++)
        tilt[i] = wobbled(&self->tilt[i], &self->dice, 1.5);
    *direction = mv_moved(mv_moved(here.tangent, 0.16, (mv_point){tilt[0], tilt[1], tilt[2]}), 1,
                          scatter(&self->dice, 0.015));
    return mv_moved(mv_moved(here.at, reach * a, here.normal), reach * b,
                    mv_cross(here.tangent, here.normal));
}

static mv_point sensed(procedure *self, mv_point tip, double time) {
    const mv_point root = self->airway->nodes.items->at;
    self->phase += M_PI / RATE / self->period * (1 + 0.1 * wobbled(&self->rhythm, &self->dice, 5));
    const double breath = (1 + 0.12 * wobbled(&self->effort, &self->dice, 6)) *
                          (1 - pow(fabs(cos(self->phase)), self->waveform));
    const double down = pow(fmax(self->top - tip.z, 0) / (self->top - self->base), self->steepness);
    const mv_point motion = {down * self->sway.x * (root.x - tip.x) / 70, down * self->sway.y,
                             self->tracheal + down * self->basal};
    if (time > self->cough_at + 1) {
        self->cough_at = time + uniform(&self->dice, 30, 100);
        self->cough = scatter(&self->dice, 5);
    }
    const mv_point moved =
        mv_moved(mv_moved(tip, breath, motion), exp(-pow((time - self->cough_at) / 0.15, 2)), self->cough);
    const mv_point error = mv_moved(self->shift, 1, mv_cross(self->turn, mv_minus(tip, root)));
    return mv_moved(mv_moved(moved, 1, error), 1, scatter(&self->dice, 0.5));
}

static void draw_patient(procedure *self) {
    mv_particle_step *dice = &self->dice;
    self->top = self->base = self->airway->nodes.items->at.z;
    for (int i = 0; i < self->airway->nodes.count; i++)
        self->base = fmin(self->base, self->airway->nodes.items[i].at.z - 1);
    self->period = uniform(dice, 3, 6);
    self->waveform = uniform(dice, 2, 4);
    self->tracheal = uniform(dice, 1, 3.5);
    self->basal = uniform(dice, 10, 20);
    self->steepness = uniform(dice, 1.5, 2.5);
    self->sway.x = uniform(dice, 0, 5);
    self->sway.y = uniform(dice, -1, 5);
    self->shift = scatter(dice, 1.5);
    self->turn = scatter(dice, 0.008);
    self->cough_at = uniform(dice, 15, 70);
    self->cough = scatter(dice, 5);
    self->route = self->next_route = (int)uniform(dice, 0, self->airway->nodes.items->leaves);
    self->goal = route_end(self, self->route);
    self->depth = fmin(8, self->goal);
}

static void record(procedure *self, double seconds, mv_text *poses, mv_text *truth) {
    mv_text_printf(poses, "time,x,y,z,qw,qx,qy,qz\n");
    mv_text_printf(truth, "time,x,y,z\n");
    for (int frame = 0; frame < seconds * RATE; frame++) {
        const double time = frame / RATE;
        mv_point direction;
        const mv_point tip = move_tip(self, &direction), sensor = sensed(self, tip, time);
        mv_text_printf(truth, "%.3f,%.3f,%.3f,%.3f\n", time, tip.x, tip.y, tip.z);
        if (frame && uniform(&self->dice, 0, RATE) < 0.04)
            self->dropout_until = time + uniform(&self->dice, 0.1, 0.8);
        /* A half turn about the bisector takes +z to the direction. */
        const mv_point axis =
            mv_unit(mv_moved(mv_unit(direction, (mv_point){0}), 1, (mv_point){0, 0, 1}), (mv_point){1, 0, 0});
        if (time < self->dropout_until)
            mv_text_printf(poses, "%.3f,,,,,,,\n", time);
        else
            mv_text_printf(poses, "%.3f,%.3f,%.3f,%.3f,0,%.6f,%.6f,%.6f\n", time, sensor.x, sensor.y,
                           sensor.z, axis.x, axis.y, axis.z);
    }
}

static mivox_status simulate(mivox_context *context, procedure *self, double seconds, const char *folder) {
    char path[MV_PATH_SIZE];
    static const char *const names[] = {"centreline.csv", "poses.csv", "truth.csv", NULL};
    MV_TRY(mv_note_sources(&self->airway->sources));
    MV_TRY(mv_declare_results(folder, &(mv_results){names, .first = "centreline.csv", .last = "truth.csv",
                                                    .marked = "centreline.csv",
                                                    .mark = "id,parent,x,y,z,radius,branch\n0,-1,"}));
    MV_TRY(mv_airway_routes_create(self->airway, &self->routes));
    mv_format(path, sizeof path, "%s/centreline.csv", folder);
    MV_TRY(mivox_airway_write(context, self->airway, path, NULL));
    mv_text poses = {0}, truth = {0};
    draw_patient(self);
    record(self, seconds, &poses, &truth);
    mv_format(path, sizeof path, "%s/poses.csv", folder);
    const mivox_status status = mv_text_save(&poses, path);
    mv_format(path, sizeof path, "%s/truth.csv", folder);
    MV_TRY(mv_text_save(&truth, path));
    return status;
}

mivox_status mivox_track_simulate(mivox_context *context, const mivox_airway *airway, const char *folder,
                                  const mivox_options *options) {
    MV_REQUIRE(context);
    MV_REQUIRE(folder);
    mv_value values[MV_COUNT(params)];
    MV_TRY(mv_params_parse(params, options, values));
    const u64 seed = (u64)values[SEED].integer;
    procedure self = {.dice.key = {(u32)seed, ~(u32)(seed >> 32)}, .top_speed = values[SPEED].number};
    mivox_airway *grown = NULL;
    if (!airway)
        MV_TRY(grow_airway(&self.dice, (int)values[GENERATIONS].integer, &grown));
    self.airway = airway ? airway : grown;
    mivox_status status = mv_transaction_begin(values[OVERWRITE].integer);
    if (!status)
        status = mivox_transaction_end(simulate(context, &self, values[SECONDS].number, folder));
    mv_airway_routes_destroy(&self.routes);
    mivox_airway_destroy(grown);
    return status;
}
