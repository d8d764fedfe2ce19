/* Feeds poses to the particle filter, and watches over it. */
#include "apps/track/tracker.h"

#include <stdlib.h>
#include <string.h>

#include "apps/track/model/bronchoscope.h"
#include "apps/track/model/routes.h"
#include "core/simd.h"
#include "engine/job.h"

/* The model's steps are short. A gap is crossed in several, and after a long one nothing is known. */
#define LONGEST_STEP_S 0.1
#define LONGEST_GAP_S 5.0
/* A filter that follows the tip has a misfit of about 3. */
#define LOST_ABOVE 9.0
#define FOUND_BELOW 5.0
#define MISFIT_MEMORY_S 1.0
/* A pose this far from the two before it, which agree, is a glitch until the next one confirms it. */
#define GLITCH_MM 15.0
#define OUTSIDE_MM 40.0
#define IMPLAUSIBLE 12.0 /* below the best place, in log likelihood */
/* While the spread is small, the registration's leeway shrinks from the widest. */
#define SURE_MM 2.0
#define SETTLING_S 10.0
#define WIDEST_MM 15.0F
#define REVIEW_EVERY_S 0.3
/* The mean cosine between the poses' directions and the airway is about 0.9 if they lie along it. */
#define LEAST_AGREEMENT 0.6
#define DIRECTIONS_JUDGED 100
/* What the particles do not know of: an airway is not quite its centreline and radius. */
#define UNMODELLED_MM 0.7
/* A shift along the airway, before any bend has shown it. Each stretch travelled shows the shift across it,
 * to within the lumen and the breathing. Neighbouring stretches err alike, so one counts for a share only. */
#define UNSEEN_SHIFT_MM 6.0
#define STRETCH_MM 10.0
#define STRETCH_SHARE 0.4

const char *const mv_ct_phases[] = {"inspiration", "expiration", NULL};

struct mivox_tracker {
    mivox_context *context;
    const mivox_airway *airway;
    mv_airway_routes routes;
    mv_lung lung;
    mv_guide guide;
    mv_scope scope;
    mv_particles *particles;
    int count;
    u64 seed;
    mv_bronchoscope_frame frame;
    double *scores; /* of each node, for the latest pose */
    int likeliest;

    bool has_time, running;
    double time, seen_at; /* of the last pose, and of the last valid one */
    mv_point recent[2];   /* valid positions, latest first */
    int recent_count;
    double jitter; /* the sensor's mean absolute second difference */
    double misfit;
    double own_spread;   /* by the particles alone */
    double unseen[3][3]; /* the covariance of the shifts that the path so far has not ruled out */
    const mv_airway_node *stretch_start;
    double followed;            /* seconds since it began, or was lost */
    const mv_airway_node *node; /* of the estimate */
    mv_point first_given;       /* of the poses' directions */
    double agreement, compared; /* the sum of their cosines with the airway, and its count */
    bool turns, has_warned;
    mivox_estimate estimate;
};

static mivox_status start_particles(mivox_tracker *tracker) {
    const mv_particle_model model = {MV_BRONCHOSCOPE_WORDS,
                                     sizeof tracker->frame,
                                     tracker->routes.tables,
                                     tracker->routes.words * sizeof(float),
                                     MV_SIMD_PICK(mv_bronchoscope_step),
                                     &mv_kernels_bronchoscope};
    mv_particles_destroy(tracker->particles);
    tracker->particles = NULL;
    tracker->running = false;
    return mv_particles_create(&tracker->scope, &model, tracker->count, tracker->seed, &tracker->particles);
}

/* The particles go with a failed device, so the CPU starts afresh. */
static mivox_status leave_device(mivox_tracker *tracker, mivox_status status) {
    MV_TRY(mv_scope_fall_back(&tracker->scope, status, "the particle filter"));
    return start_particles(tracker);
}

static mivox_status set_up(mivox_tracker *tracker, double poses) {
    mv_device_set devices;
    const mv_estimate estimate = {poses * tracker->count * 3e-4 / tracker->context->threads,
                                  poses * (0.08 + tracker->count * 2e-6)};
    if (!(tracker->scores = calloc((size_t)tracker->airway->nodes.count, sizeof *tracker->scores)))
        return mv_fail_memory();
    MV_TRY(mv_airway_routes_create(tracker->airway, &tracker->routes));
    MV_TRY(mv_choose_devices(tracker->context, estimate, &devices));
    tracker->scope = mv_scope_on(tracker->context, devices.items[0]);
    mv_point_store(tracker->lung.carina, tracker->frame.pivot);
    tracker->frame.tickets = tracker->routes.tickets;
    tracker->frame.stations = tracker->routes.stations;
    const mivox_status status = start_particles(tracker);
    return status ? leave_device(tracker, status) : MIVOX_OK;
}

mivox_status mv_tracker_create(mivox_context *context, const mivox_airway *airway, const mv_value *values,
                               bool is_ras, double poses, mivox_tracker **created) {
    mivox_tracker *tracker = malloc(sizeof *tracker);
    if (!tracker)
        return mv_fail_memory();
    *tracker = (mivox_tracker){.context = context,
                               .airway = airway,
                               .lung = mv_lung_of(airway),
                               .count = (int)values[MV_TRACKER_PARTICLES].integer,
                               .seed = (u64)values[MV_TRACKER_SEED].integer,
                               .frame.breath_sign = values[MV_TRACKER_CT_PHASE].integer ? -1 : 1,
                               .likeliest = 1,
                               .jitter = 1,
                               .estimate = {sizeof(mivox_estimate),
                                            {NAN, NAN, NAN},
                                            .spread = NAN,
                                            .breath = NAN,
                                            .branch = -1,
                                            .direction = {NAN, NAN, NAN},
                                            .remaining = NAN,
                                            .turn_in = NAN,
                                            .next_branch = -1}};
    const mv_value *target = &values[MV_TRACKER_TARGET];
    mivox_status status =
        target->given ? mv_guide_create(airway, target->text, is_ras, &tracker->guide) : MIVOX_OK;
    if (!status)
        status = set_up(tracker, poses);
    if (status)
        mivox_tracker_destroy(tracker);
    *created = status ? NULL : tracker;
    return status;
}

mivox_status mivox_tracker_create(mivox_context *context, const mivox_airway *airway,
                                  const mivox_options *options, mivox_tracker **tracker) {
    static const mv_param params[] = {MV_TRACKER_PARAMS, {0}};
    MV_REQUIRE(context);
    MV_REQUIRE(airway);
    MV_REQUIRE(tracker);
    mv_value values[MV_TRACKER_PARAM_COUNT];
    MV_TRY(mv_params_parse(params, options, values));
    return mv_tracker_create(context, airway, values, false, 1e5, tracker);
}

void mivox_tracker_destroy(mivox_tracker *tracker) {
    if (!tracker)
        return;
    mv_particles_destroy(tracker->particles);
    mv_airway_routes_destroy(&tracker->routes);
    free(tracker->guide.ahead);
    free(tracker->scores);
    free(tracker);
}

const char *mv_tracker_device(const mivox_tracker *tracker) {
    return mv_device_name(tracker->scope.device);
}

const mv_guide *mv_tracker_guide(const mivox_tracker *tracker) {
    return tracker->guide.ahead ? &tracker->guide : NULL;
}

mv_affine mv_tracker_correction(const mivox_tracker *tracker) {
    const double pivot[3] = {tracker->lung.carina.x, tracker->lung.carina.y, tracker->lung.carina.z};
    const mv_affine shift = mv_translation(tracker->estimate.shift, 1);
    const mv_affine turn = mv_affine_chain(mv_translation(pivot, -1), mv_rotation(tracker->estimate.rotation),
                                           mv_translation(pivot, 1));
    const mv_affine error = mv_affine_then(&turn, &shift);
    return mv_inverse(&error);
}

/* How well a node explains the pose with typical breathing, as a log likelihood. Most are soon known to be
 * below `least`. */
static double plausibility(const mivox_tracker *tracker, const mv_airway_node *node, mv_point sensor,
                           mv_point direction, double least) {
    const bool follows = tracker->running && !tracker->estimate.lost;
    mv_point miss = mv_minus(sensor, node->at);
    const double across = (follows ? 9 : 49) + 0.2 * node->radius * node->radius;
    if (miss.x * miss.x + miss.y * miss.y > -2 * least * across)
        return -INFINITY;
    const double amplitude = mv_usual_lift(&tracker->lung, node->at);
    const double breath = follows ? tracker->estimate.breath : 0.5,
                 along = across + 0.12 * amplitude * amplitude;
    miss.z -= tracker->frame.breath_sign * breath * amplitude;
    const double fit = (miss.x * miss.x + miss.y * miss.y) / across + miss.z * miss.z / along;
    if (!tracker->frame.has_direction || fit > 100)
        return -0.5 * fit;
    const mv_point tangent = mv_airway_tangent(tracker->airway, node);
    return -0.5 * fit + 5 * (mv_dot(tangent, direction) - 1);
}

/* Spreads the places over the nodes by their plausibility. */
static void suggest_places(mivox_tracker *tracker, mv_point sensor, mv_point direction) {
    const mv_airway_node *nodes = tracker->airway->nodes.items;
    const int count = tracker->airway->nodes.count;
    double *scores = tracker->scores, total = 0, sum = 0;
    double best = plausibility(tracker, &nodes[tracker->likeliest], sensor, direction, -INFINITY);
    for (int i = 1; i < count; i++) {
        scores[i] = plausibility(tracker, &nodes[i], sensor, direction, best - IMPLAUSIBLE);
        tracker->likeliest = scores[i] > best ? i : tracker->likeliest;
        best = scores[i] > best ? scores[i] : best;
    }
    for (int i = 1; i < count; i++)
        total += scores[i] = scores[i] > best - IMPLAUSIBLE ? exp(scores[i] - best) : 0;
    for (int i = 1, filled = 0; i < count && filled < MV_PLACES; i++) {
        sum += scores[i];
        const int *tickets = tracker->routes.first_tickets + nodes[i].first_leaf;
        for (; filled < MV_PLACES && sum * MV_PLACES > total * (filled + 0.5); filled++) {
            float *place = tracker->frame.places[filled];
            place[0] = (float)nodes[i].depth;
            place[1] = (float)tickets[0];
            place[2] = (float)(tickets[nodes[i].leaves] - tickets[0]);
        }
    }
}

/* 1 if the poses' +z lies along the bronchoscope, -1 if it points backwards, and 0 if it tells nothing. */
static int direction_sign(const mivox_tracker *tracker) {
    if (tracker->compared < 3)
        return 1;
    if (!tracker->turns || fabs(tracker->agreement) < LEAST_AGREEMENT * tracker->compared)
        return 0;
    return tracker->agreement > 0 ? 1 : -1;
}

const char *mv_tracker_doubt(const mivox_tracker *tracker) {
    if (tracker->compared < DIRECTIONS_JUDGED || direction_sign(tracker) > 0)
        return NULL;
    return direction_sign(tracker)
               ? "the poses' +z axis points backwards, and is taken reversed"
               : "the poses' +z axis does not follow the airway, so only their positions are used";
}

static void judge_direction(mivox_tracker *tracker, mv_point given) {
    if (!tracker->node || tracker->estimate.lost || !(mv_dot(given, given) > 0))
        return;
    tracker->first_given = tracker->compared++ > 0 ? tracker->first_given : given;
    tracker->turns |= mv_apart(given, tracker->first_given) > 0;
    tracker->agreement += mv_dot(given, mv_airway_tangent(tracker->airway, tracker->node));
    if (mv_tracker_doubt(tracker) && !tracker->has_warned) {
        tracker->has_warned = true;
        mv_warn(tracker->context, "%s", mv_tracker_doubt(tracker));
    }
}

/* Learns the sensor's noise. False for a lone wild position. */
static bool believe(mivox_tracker *tracker, mv_point sensor, double gap) {
    const mv_point *recent = tracker->recent;
    const bool steady =
        tracker->recent_count == 2 && gap < 2 * LONGEST_STEP_S && mv_apart(recent[0], recent[1]) < GLITCH_MM;
    const bool glitch = steady && mv_apart(sensor, recent[0]) > GLITCH_MM;
    if (steady && !glitch) {
        const mv_point bend = mv_minus(mv_minus(sensor, recent[0]), mv_minus(recent[0], recent[1]));
        const double size = (fabs(bend.x) + fabs(bend.y) + fabs(bend.z)) / 3;
        tracker->jitter += 0.01 * (fmin(size, 3 * tracker->jitter + 0.1) - tracker->jitter);
    }
    tracker->recent[1] = tracker->recent[0];
    tracker->recent[0] = sensor;
    tracker->recent_count += tracker->recent_count < 2;
    /* A second difference of white noise has a mean size of 1.95 deviations. */
    tracker->frame.sensor_variance = (float)pow(fmax(tracker->jitter / 1.95, 0.3), 2);
    return !glitch;
}

static mv_point unseen_along(const mivox_tracker *tracker, mv_point way) {
    return (mv_point){mv_dot(mv_point_of(tracker->unseen[0]), way),
                      mv_dot(mv_point_of(tracker->unseen[1]), way),
                      mv_dot(mv_point_of(tracker->unseen[2]), way)};
}

/* The particles grow sure of their depth from slight bends, which a tip need not follow. So the spread also
 * counts what the path's shape leaves open. Gives that variance along the airway. */
static double unseen_variance(mivox_tracker *tracker) {
    const mv_airway_node *node = tracker->node;
    if (!tracker->stretch_start || tracker->estimate.lost) {
        tracker->stretch_start = node;
        for (int i = 0; i < 9; i++)
            tracker->unseen[i / 3][i % 3] = i % 4 ? 0 : UNSEEN_SHIFT_MM * UNSEEN_SHIFT_MM;
    }
    const mv_point tangent = mv_airway_tangent(tracker->airway, node);
    if (mv_apart(node->at, tracker->stretch_start->at) > STRETCH_MM) {
        const mv_point way = mv_unit(mv_minus(node->at, tracker->stretch_start->at), tangent),
                       first = mv_square_to(way, (mv_point){1, 0, 0}),
                       across[] = {first, mv_cross(way, first)};
        const double noise = (pow(0.35 * node->radius, 2) + SURE_MM * SURE_MM) / STRETCH_SHARE;
        for (int k = 0; k < 2; k++) {
            const mv_point gain = unseen_along(tracker, across[k]);
            const double parts[] = {gain.x, gain.y, gain.z}, total = mv_dot(gain, across[k]) + noise;
            for (int i = 0; i < 9; i++)
                tracker->unseen[i / 3][i % 3] -= parts[i / 3] * parts[i % 3] / total;
        }
        tracker->stretch_start = node;
    }
    return mv_dot(tangent, unseen_along(tracker, tangent));
}

static void take_estimate(mivox_tracker *tracker, const mv_particle_summary *summary) {
    const double *features = summary->features;
    const float *sensor = tracker->frame.sensor;
    const mv_point offset = {features[MV_TIP_X], features[MV_TIP_Y], features[MV_TIP_Z]};
    const mv_point tip = mv_moved((mv_point){sensor[0], sensor[1], sensor[2]}, 1, offset);
    mivox_estimate *estimate = &tracker->estimate;
    if (tracker->frame.has_position)
        tracker->misfit +=
            tracker->frame.seconds / MISFIT_MEMORY_S * (fmin(features[MV_MISFIT], 40) - tracker->misfit);
    estimate->lost = tracker->misfit > (estimate->lost ? FOUND_BELOW : LOST_ABOVE);
    estimate->position[0] = tip.x;
    estimate->position[1] = tip.y;
    estimate->position[2] = tip.z;
    const double variance = fmax(features[MV_TIP_SQUARED] - mv_dot(offset, offset), 0);
    /* A lost filter knows no better than the sensor. */
    tracker->own_spread =
        sqrt(variance + UNMODELLED_MM * UNMODELLED_MM + (estimate->lost ? mv_dot(offset, offset) + 100 : 0));
    estimate->breath = features[MV_BREATH];
    for (int axis = 0; axis < 3; axis++) {
        estimate->shift[axis] = features[MV_SHIFT + axis];
        estimate->rotation[axis] = features[MV_ROTATION + axis] / MV_LEVER_MM;
    }
    tracker->node = mv_airway_follow(tracker->airway, estimate->lost ? NULL : tracker->node, tip);
    const mv_airway_node *node = tracker->node;
    estimate->spread = fmax(tracker->own_spread, sqrt(unseen_variance(tracker) + variance / 2));
    const mv_affine correction = mv_tracker_correction(tracker);
    const float *own = tracker->frame.direction;
    const mv_point direction = mv_unit(mv_turned(&correction, (mv_point){own[0], own[1], own[2]}),
                                       mv_airway_tangent(tracker->airway, node));
    memcpy(estimate->direction, (double[]){direction.x, direction.y, direction.z},
           sizeof estimate->direction);
    estimate->branch = node->branch;
    if (tracker->guide.ahead)
        mv_guide_from(&tracker->guide, node, estimate);
}

static mivox_status step(mivox_tracker *tracker, double seconds) {
    mv_bronchoscope_frame *frame = &tracker->frame;
    mv_particle_summary summary;
    frame->seconds = (float)fmax(seconds, 1e-4);
    frame->restart_share = !tracker->running      ? 1
                           : !frame->has_position ? 0
                                                  : (float)seconds * (tracker->estimate.lost ? 4 : 0.2F);
    frame->restart_cost = tracker->estimate.lost || !tracker->running ? 0 : 6;
    /* The longer a registration has served, the likelier a misfit is to be a wrong branch. */
    tracker->followed = frame->restart_cost > 0 ? tracker->followed + seconds : 0;
    frame->doubt_cost = (float)fmin(4 + tracker->followed / 5, 15);
    const double settling = frame->restart_cost == 0        ? 0
                            : tracker->own_spread < SURE_MM ? seconds / SETTLING_S
                                                            : 0;
    frame->leeway =
        frame->restart_cost == 0 ? WIDEST_MM : (float)(frame->leeway - settling * (frame->leeway + 3));
    for (int axis = 0; axis < 3; axis++)
        frame->settled[axis] += (float)(seconds / (0.5 + SETTLING_S * (1 - frame->leeway / WIDEST_MM)) *
                                        (tracker->estimate.shift[axis] - frame->settled[axis]));
    frame->reviews = tracker->running && floor(tracker->followed / REVIEW_EVERY_S) !=
                                             floor((tracker->followed - seconds) / REVIEW_EVERY_S);
    const mivox_status status = mv_particles_step(tracker->particles, frame, &summary);
    if (status)
        return leave_device(tracker, status);
    if (!isfinite(summary.features[MV_TIP_SQUARED])) { /* no particle survived */
        tracker->estimate.lost = 1;
        tracker->misfit = 2 * LOST_ABOVE;
        return start_particles(tracker);
    }
    tracker->running = true;
    take_estimate(tracker, &summary);
    return MIVOX_OK;
}

static mivox_status take_pose(mivox_tracker *tracker, const mivox_pose *pose, double seconds) {
    mv_bronchoscope_frame *frame = &tracker->frame;
    const mv_point sensor = {pose->position[0], pose->position[1], pose->position[2]};
    const mv_point given = mv_unit(mv_point_of(pose->direction), (mv_point){0}),
                   direction = mv_moved((mv_point){0}, direction_sign(tracker), given);
    bool valid =
        isfinite(sensor.x + sensor.y + sensor.z) && believe(tracker, sensor, pose->time - tracker->seen_at);
    if (valid && mv_apart(mv_airway_nearest(tracker->airway, sensor)->at, sensor) > OUTSIDE_MM) {
        valid = false;
        tracker->estimate.lost = 1;
        tracker->misfit = 2 * LOST_ABOVE;
    }
    if (tracker->running && pose->time - tracker->seen_at > LONGEST_GAP_S) {
        tracker->running = false;
        tracker->estimate.lost = 1;
        tracker->misfit = LOST_ABOVE;
    }
    frame->has_position = 0;
    for (; tracker->running && seconds > 1.5 * LONGEST_STEP_S; seconds -= LONGEST_STEP_S)
        MV_TRY(step(tracker, LONGEST_STEP_S));
    if (valid) {
        tracker->seen_at = pose->time;
        frame->has_position = 1;
        frame->has_direction = mv_dot(direction, direction) > 0;
        mv_point_store(sensor, frame->sensor);
        mv_point_store(direction, frame->direction);
        const mv_affine correction = mv_tracker_correction(tracker);
        suggest_places(tracker, mv_mapped(&correction, sensor), direction);
    }
    if (tracker->running)
        MV_TRY(step(tracker, seconds));
    if (!tracker->running && valid)
        MV_TRY(step(tracker, 0));
    if (valid)
        judge_direction(tracker, given);
    if (!tracker->running && tracker->estimate.lost && !isnan(tracker->estimate.spread))
        tracker->estimate.spread = fmax(tracker->estimate.spread, OUTSIDE_MM);
    return MIVOX_OK;
}

mivox_status mivox_tracker_update(mivox_tracker *tracker, const mivox_pose *pose, mivox_estimate *estimate) {
    MV_REQUIRE(tracker);
    MV_REQUIRE(pose);
    MV_REQUIRE(estimate);
    MV_REQUIRE(tracker->particles);
    if (pose->struct_size < sizeof *pose || estimate->struct_size < offsetof(mivox_estimate, direction))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "set the struct_size of the pose and of the estimate");
    if (!isfinite(pose->time))
        return mv_fail(MIVOX_ERROR_DATA, "the time is not a finite number");
    if (tracker->has_time && pose->time < tracker->time)
        return mv_fail(MIVOX_ERROR_DATA, "time runs backwards, from %.10g to %.10g s", tracker->time,
                       pose->time);
    const double seconds = tracker->has_time ? pose->time - tracker->time : 0;
    tracker->has_time = true;
    tracker->time = pose->time;
    MV_TRY(take_pose(tracker, pose, seconds));
    const size_t size = estimate->struct_size;
    memcpy(estimate, &tracker->estimate, size < sizeof *estimate ? size : sizeof *estimate);
    estimate->struct_size = size;
    return MIVOX_OK;
}
