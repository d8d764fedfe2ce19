/* The sensor's position is explained as
 *
 *     centreline(depth) + radius * lumen offset + registration error + breath * amplitude(depth)
 *
 * A particle draws what is discrete or far from linear: the route, the pace, the breathing rate,
 * whether the patient coughs, and whether the registration is poor. An extended Kalman filter of its own
 * carries the rest. */
#include "apps/track/model/bronchoscope.h"
#include "apps/track/particles/model.inc"

#define WORDS MV_BRONCHOSCOPE_WORDS
#define STATES MV_KALMAN_STATES
#define FRAME mv_bronchoscope_frame
#define NO_NEWS 1e12F /* the variance of a measurement that changes nothing */
#include "apps/track/model/kalman.inc"
#include "apps/track/model/priors.h"

enum { ROUTE = MV_FEATURES, PACE, BREATH_RATE, COUGHS, IS_POOR, MEANS, COVARIANCES = MEANS + STATES };
enum { PAUSED, CAREFUL, QUICK };
enum {
    DEPTH,
    SPEED,
    LUMEN,                       /* two, in radii */
    TILT = LUMEN + 2,            /* two: the tip's direction less the centreline's */
    REGISTRATION = TILT + 2,     /* three */
    ROTATION = REGISTRATION + 3, /* three */
    SWING = ROTATION + 3,        /* two: an oscillator, whose first is the breath less its mean */
    MEAN_BREATH = SWING + 2,
    TRACHEAL, /* the amplitude along z that every airway has */
    BASAL     /* three: what the lung base has besides */
};

typedef struct station {
    REALS position[3], radius, tangent[3], across[2][3], bend[3], gain[3];
} station;

/* What a particle has drawn for this frame. */
typedef struct draws {
    REALS keeps_place, keeps_all; /* 0 for one that jumps to `depth`, or also restarts */
    REALS depth;
    REALS keeps_registration, is_poor, turns_poor;
    REALS keeps_speed, speed_variance;
    REALS log_weight;
} draws;

DEVICE GLOBAL const float *station_at(const FRAME *frame, GLOBAL const float *tables, float route,
                                      float depth) {
    GLOBAL const float *entry = tables + 2 * (i64)route;
    return tables + frame->stations +
           ((i64)entry[0] + (i64)bounded(depth, 0, entry[1] - 2)) * MV_STATION_WORDS;
}

DEVICE float ticket_route(const FRAME *frame, GLOBAL const float *tables, float first, float count,
                          float uniform) {
    return tables[frame->tickets + (int)first + (int)bounded(uniform * count, 0, count - 1)];
}

DEVICE float next_pace(const FRAME *frame, float pace, float uniform) {
    const float chance = uniform / frame->seconds; /* against rates a second */
    if (pace == PAUSED)
        return chance < MOVES_OFF ? CAREFUL : chance < 1.3F * MOVES_OFF ? QUICK : PAUSED;
    if (pace == CAREFUL)
        return chance < PAUSES ? PAUSED : chance < PAUSES + HURRIES ? QUICK : CAREFUL;
    return chance < SLOWS_DOWN ? CAREFUL : chance < 1.2F * SLOWS_DOWN ? PAUSED : QUICK;
}

DEVICE void draw(draws *drawn, REALS *state, const FRAME *frame, GLOBAL const float *tables,
                 mv_particle_step step, int first) {
    const float seconds = frame->seconds;
    EACH_LANE {
        float u[8];
        mv_uniforms(u, step, (u32)(first + lane), 0);
        mv_uniforms(u + 4, step, (u32)(first + lane), 1);
        const bool restarts = u[0] < frame->restart_share;
        const bool jumps = restarts || (frame->has_position && 1 - u[0] < JUMPS * seconds);
        float route = LANE(state[ROUTE]), depth = LANE(state[MEANS + DEPTH]), log_weight = 0;
        if (jumps) {
            UNROLL
            for (int i = 0; i < MV_PLACES; i++) {
                if (i == (int)(u[1] * MV_PLACES)) {
                    depth = frame->places[i][0];
                    route = ticket_route(frame, tables, frame->places[i][1], frame->places[i][2], u[2]);
                }
            }
            log_weight = restarts ? -frame->restart_cost : -JUMP_COST;
        } else { /* Routes are alike until they fork. Now and then a fork just passed is tried again. */
            GLOBAL const float *ahead =
                station_at(frame, tables, route,
                           depth + (u[1] < RETRIES * seconds ? -RETRY_REACH_MM * u[1] / (RETRIES * seconds)
                                                             : COMMITTED_MM));
            route =
                ticket_route(frame, tables, ahead[MV_STATION_FIRST_TICKET], ahead[MV_STATION_TICKETS], u[2]);
        }
        const float pace = restarts ? (float)(int)(3 * u[3]) : next_pace(frame, LANE(state[PACE]), u[3]);
        const float coughed = restarts ? 0 : LANE(state[COUGHS]);
        const float coughs =
            coughed > 0 ? (u[4] > 3 * seconds ? 1.0F : 0.0F) : (u[4] < 0.4F * seconds ? 1.0F : 0.0F);
        const float rate = restarts
                               ? 0.9F + 1.6F * u[5]
                               : LANE(state[BREATH_RATE]) + BREATH_RATE_DRIFT * sqrt(seconds) * (u[5] - 0.5F);
        const float push = pace == PAUSED ? PAUSED_PUSH : pace == CAREFUL ? CAREFUL_PUSH : QUICK_PUSH;
        const bool is_adrift = restarts && frame->restart_cost == 0,
                   was_poor = !is_adrift && LANE(state[IS_POOR]) > 0;
        const bool turns_poor = !was_poor && u[6] < (is_adrift ? POOR_SHARE : DOUBTS * seconds);
        LANE(drawn->keeps_registration) = is_adrift ? 0.0F : 1.0F;
        LANE(drawn->turns_poor) = turns_poor ? 1.0F : 0.0F;
        LANE(drawn->is_poor) = LANE(state[IS_POOR]) = was_poor || turns_poor ? 1.0F : 0.0F;
        log_weight -= turns_poor && !is_adrift ? frame->doubt_cost : 0;
        LANE(state[ROUTE]) = route;
        LANE(state[PACE]) = pace;
        LANE(state[COUGHS]) = coughs;
        LANE(state[BREATH_RATE]) = bounded(rate, 0.8F, 2.7F);
        LANE(drawn->keeps_place) = jumps ? 0.0F : 1.0F;
        LANE(drawn->keeps_all) = restarts ? 0.0F : 1.0F;
        LANE(drawn->depth) = depth;
        LANE(drawn->keeps_speed) = 1 / (1 + seconds * (pace == PAUSED ? PAUSED_DRAG : MOVING_DRAG));
        LANE(drawn->speed_variance) = push * push * seconds;
        LANE(drawn->log_weight) =
            log_weight - (coughs > coughed ? 3.0F : 0.0F); /* coughs are drawn too often */
    }
}

/* Puts a state back to its prior in the particles whose `keeps` is 0. */
DEVICE void forget(REALS *mean, REALS *covariance, int i, REALS keeps, REALS prior, float deviation) {
    fade(mean, covariance, i, keeps, prior, (1 - keeps) * (deviation * deviation));
}

DEVICE void jump(REALS *mean, REALS *covariance, const draws *drawn, const FRAME *frame) {
    const REALS here = drawn->keeps_place, all = drawn->keeps_all, zero = ALL_LANES(f32, 0.0F);
    forget(mean, covariance, DEPTH, here, drawn->depth, 3);
    COVARIANCE(DEPTH, DEPTH) += drawn->turns_poor * (POOR_SHIFT_MM * POOR_SHIFT_MM / 2);
    forget(mean, covariance, SPEED, all, zero, 8);
    UNROLL
    for (int i = 0; i < 2; i++) {
        forget(mean, covariance, LUMEN + i, here, zero, LUMEN_DEVIATION);
        forget(mean, covariance, TILT + i, here, zero, TILT_DEVIATION);
        forget(mean, covariance, SWING + i, all, zero, 0.35F);
        forget(mean, covariance, BASAL + i, all, ALL_LANES(f32, frame->breath_sign * 2), 3);
    }
    UNROLL
    for (int i = 0; i < 3; i++) {
        forget(mean, covariance, REGISTRATION + i, drawn->keeps_registration, zero, GOOD_SHIFT_MM);
        forget(mean, covariance, ROTATION + i, drawn->keeps_registration, zero, GOOD_ROTATION_MM);
        COVARIANCE(REGISTRATION + i, REGISTRATION + i) +=
            (1 - here) * JUMP_REGISTRATION_VARIANCE + drawn->turns_poor * (POOR_SHIFT_MM * POOR_SHIFT_MM);
        COVARIANCE(ROTATION + i, ROTATION + i) += drawn->turns_poor * (POOR_ROTATION_MM * POOR_ROTATION_MM);
    }
    forget(mean, covariance, MEAN_BREATH, all, ALL_LANES(f32, 0.5F), MEAN_BREATH_DEVIATION);
    forget(mean, covariance, TRACHEAL, all, ALL_LANES(f32, frame->breath_sign * 2.5F), 1.2F);
    forget(mean, covariance, BASAL + 2, all, ALL_LANES(f32, frame->breath_sign * 15), 6);
}

/* Of state i, which is a part of the shift or the rotation. */
DEVICE float good_variance(int i) {
    return i < ROTATION ? GOOD_SHIFT_MM * GOOD_SHIFT_MM : GOOD_ROTATION_MM * GOOD_ROTATION_MM;
}

DEVICE float poor_variance(int i) {
    return good_variance(i) +
           (i < ROTATION ? POOR_SHIFT_MM * POOR_SHIFT_MM : POOR_ROTATION_MM * POOR_ROTATION_MM);
}

/* A good registration is a poor one that has also been measured as 0, with this many times the good variance.
 */
DEVICE float noise_factor(int i) {
    return poor_variance(i) / (poor_variance(i) - good_variance(i));
}

/* Draws afresh whether the registration is poor, from what the particle knows of it by now: a Gibbs step.
 * Without it, resampling soon leaves one kind only, whichever fitted the first seconds. A particle changes
 * its kind by taking in the measurement of 0, or by taking it out again with a negative variance. */
DEVICE void review(REALS *state, draws *drawn, mv_particle_step step, int first) {
    REALS *mean = state + MEANS, *covariance = state + COVARIANCES, turn = ALL_LANES(f32, 0.0F), variance;
    const REALS one = ALL_LANES(f32, 1.0F);
    EACH_LANE {
        const bool was_poor = LANE(state[IS_POOR]) > 0;
        float u[4], misfit = 0, volume = 1;
        mv_uniforms(u, step, (u32)(first + lane), 2);
        UNROLL
        for (int i = REGISTRATION; i < ROTATION + 3; i++) {
            const float good = good_variance(i), noise = noise_factor(i) * good, own = LANE(COVARIANCE(i, i));
            const float total = was_poor ? noise + own : noise - bounded(own, 0, good);
            misfit += LANE(mean[i]) * LANE(mean[i]) / total;
            volume *= poor_variance(i) / good * (was_poor ? noise / total : total / noise);
        }
        const float odds = (1 - POOR_SHARE) / POOR_SHARE * sqrt(volume) * exp(-0.5F * misfit);
        const float is_poor = u[0] * (1 + odds) < 1 ? 1.0F : 0.0F;
        LANE(turn) = LANE(state[IS_POOR]) - is_poor;
        LANE(drawn->is_poor) = LANE(state[IS_POOR]) = is_poor;
    }
    UNROLL
    for (int i = REGISTRATION; i < ROTATION + 3; i++) {
        REALS noise = one;
        EACH_LANE LANE(noise) = LANE(turn) > 0   ? good_variance(i)
                                : LANE(turn) < 0 ? -bounded(LANE(COVARIANCE(i, i)), good_variance(i), NO_NEWS)
                                                 : NO_NEWS;
        const int states[1] = {i};
        observe(mean, covariance, 1, states, &one, ALL_LANES(f32, 0.0F), noise_factor(i) * noise, &variance);
    }
}

/* A state that wanders about its rest with this deviation, and forgets at this rate. */
DEVICE void wander(REALS *mean, REALS *covariance, int i, REALS rest, float deviation, REALS forgets) {
    const REALS keep = 1 / (1 + forgets);
    fade(mean, covariance, i, keep, rest, (1 - keep * keep) * (deviation * deviation));
}

DEVICE void predict(REALS *mean, REALS *covariance, const draws *drawn, REALS breath_rate,
                    const FRAME *frame) {
    const REALS seconds = ALL_LANES(f32, frame->seconds), zero = ALL_LANES(f32, 0.0F);
    REALS travel = mean[SPEED] * seconds;
    EACH_LANE LANE(travel) = LANE(travel) < 0 ? -LANE(travel) : LANE(travel);
    shear(mean, covariance, DEPTH, SPEED, seconds);
    fade(mean, covariance, SPEED, drawn->keeps_speed, zero, drawn->speed_variance);
    shear(mean, covariance, SWING, SWING + 1, breath_rate * seconds);
    shear(mean, covariance, SWING + 1, SWING, -breath_rate * seconds);
    /* Whatever the model gets wrong about the airway shows only as the tip travels. */
    UNROLL
    for (int i = 0; i < 2; i++) {
        wander(mean, covariance, LUMEN + i, zero, LUMEN_DEVIATION,
               LUMEN_FORGETS * seconds + LUMEN_FORGETS_A_MM * travel);
        wander(mean, covariance, TILT + i, zero, TILT_DEVIATION,
               TILT_FORGETS * seconds + TILT_FORGETS_A_MM * travel);
        fade(mean, covariance, SWING + i, 1 / (1 + SWING_DRAG * seconds), zero,
             (i ? SWING_RATE_NOISE : SWING_NOISE) * seconds);
    }
    UNROLL
    for (int i = 0; i < 3; i++) {
        wander(mean, covariance, REGISTRATION + i, drawn->is_poor * frame->settled[i], GOOD_SHIFT_MM,
               REGISTRATION_FORGETS * seconds + REGISTRATION_FORGETS_A_MM * travel);
        wander(mean, covariance, BASAL + i, zero + frame->breath_sign * (i < 2 ? 2.0F : 15.0F),
               i < 2 ? 3.0F : 6.0F, AMPLITUDE_FORGETS * seconds + AMPLITUDE_FORGETS_A_MM * travel);
    }
    wander(mean, covariance, MEAN_BREATH, zero + 0.5F, MEAN_BREATH_DEVIATION, MEAN_BREATH_FORGETS * seconds);
    wander(mean, covariance, TRACHEAL, zero + frame->breath_sign * 2.5F, 1.2F,
           AMPLITUDE_FORGETS * seconds + AMPLITUDE_FORGETS_A_MM * travel);
}

/* Also keeps the depth on the route. */
DEVICE void look_up(station *here, REALS *state, const FRAME *frame, GLOBAL const float *tables) {
    EACH_LANE {
        const float route = LANE(state[ROUTE]), end = tables[2 * (i64)route + 1] - 1.001F;
        const float depth = bounded(LANE(state[MEANS + DEPTH]), 0, end), share = depth - (float)(int)depth;
        GLOBAL const float *before = station_at(frame, tables, route, depth),
                           *after = before + MV_STATION_WORDS;
        if (depth != LANE(state[MEANS + DEPTH]))
            LANE(state[MEANS + SPEED]) *= 0.5F;
        LANE(state[MEANS + DEPTH]) = depth;
#define BETWEEN(word) (before[word] + share * (after[word] - before[word]))
        LANE(here->radius) = BETWEEN(MV_STATION_RADIUS);
        UNROLL
        for (int i = 0; i < 3; i++) {
            LANE(here->position[i]) = BETWEEN(MV_STATION_POSITION + i) - frame->sensor[i];
            LANE(here->tangent[i]) = BETWEEN(MV_STATION_TANGENT + i);
            LANE(here->across[0][i]) = BETWEEN(MV_STATION_NORMAL + i);
            LANE(here->gain[i]) = BETWEEN(MV_STATION_GAIN + i);
            LANE(here->bend[i]) = after[MV_STATION_TANGENT + i] - before[MV_STATION_TANGENT + i];
        }
    }
    UNROLL
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        here->across[1][i] = here->tangent[j] * here->across[0][k] - here->tangent[k] * here->across[0][j];
    }
}

DEVICE REALS tip_along(const station *here, const REALS *mean, int axis) {
    return here->position[axis] +
           here->radius * (mean[LUMEN] * here->across[0][axis] + mean[LUMEN + 1] * here->across[1][axis]);
}

/* Gives the log likelihood, and in `misfit` the position's squared residuals over their variances. */
DEVICE REALS take_in_pose(REALS *change, REALS *covariance, const REALS *mean, const station *here,
                          REALS coughs, const FRAME *frame, REALS *misfit) {
    const REALS breath = mean[MEAN_BREATH] + mean[SWING],
                noise = frame->sensor_variance * SENSOR_MARGIN + coughs * COUGH_VARIANCE;
    REALS volume = ALL_LANES(f32, 1.0F), variance, tilt_misfit = ALL_LANES(f32, 0.0F),
          along = ALL_LANES(f32, 1.0F);
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        const float is_z = axis == 2 ? 1.0F : 0.0F;
        const REALS amplitude = is_z * mean[TRACHEAL] + here->gain[axis] * mean[BASAL + axis];
        const int next = (axis + 1) % 3, last = (axis + 2) % 3;
        const int states[10] = {DEPTH,       LUMEN,    LUMEN + 1,    REGISTRATION + axis, SWING,
                                MEAN_BREATH, TRACHEAL, BASAL + axis, ROTATION + next,     ROTATION + last};
        const float ahead = (frame->sensor[last] - frame->pivot[last]) / MV_LEVER_MM,
                    behind = (frame->pivot[next] - frame->sensor[next]) / MV_LEVER_MM;
        const REALS slopes[10] = {here->tangent[axis],
                                  here->radius * here->across[0][axis],
                                  here->radius * here->across[1][axis],
                                  ALL_LANES(f32, 1.0F),
                                  amplitude,
                                  amplitude,
                                  is_z * breath,
                                  here->gain[axis] * breath,
                                  ALL_LANES(f32, ahead),
                                  ALL_LANES(f32, behind)};
        const REALS residual =
            -(tip_along(here, mean, axis) + mean[REGISTRATION + axis] + ahead * mean[ROTATION + next] +
              behind * mean[ROTATION + last] + breath * amplitude);
        *misfit += observe(change, covariance, 10, states, slopes, residual, noise, &variance);
        volume *= variance;
    }
    if (frame->has_direction) {
        const float *direction = frame->direction;
        along = direction[0] * here->tangent[0] + direction[1] * here->tangent[1] +
                direction[2] * here->tangent[2];
        UNROLL
        for (int i = 0; i < 2; i++) {
            const REALS *across = here->across[i];
            const int states[2] = {DEPTH, TILT + i};
            const REALS slopes[2] = {across[0] * here->bend[0] + across[1] * here->bend[1] +
                                         across[2] * here->bend[2],
                                     ALL_LANES(f32, 1.0F)};
            const REALS residual = direction[0] * across[0] + direction[1] * across[1] +
                                   direction[2] * across[2] - mean[TILT + i];
            tilt_misfit += observe(change, covariance, 2, states, slopes, residual,
                                   ALL_LANES(f32, DIRECTION_NOISE * DIRECTION_NOISE), &variance);
            volume *= variance;
        }
    }
    REALS log_likelihood = -0.5F * (*misfit + tilt_misfit);
    EACH_LANE LANE(log_likelihood) -=
        0.5F * log(LANE(volume)) + (LANE(along) < 0.3F ? 20 * frame->seconds : 0);
    return log_likelihood;
}

DEVICE float beyond(float value, float low, float high, float scale) {
    const float excess = (value - bounded(value, low, high)) / scale;
    return excess * excess;
}

/* A Gaussian prior lets a wrong branch hide in states that no patient has. This is their cost a second. */
DEVICE REALS implausibility(const REALS *mean, REALS is_poor, const FRAME *frame) {
    REALS cost = ALL_LANES(f32, 0.0F);
    EACH_LANE {
#define MEAN(i) LANE(mean[i])
        const float lumen = sqrt(MEAN(LUMEN) * MEAN(LUMEN) + MEAN(LUMEN + 1) * MEAN(LUMEN + 1));
        float strayed = 0;
        UNROLL
        for (int i = 0; i < 3; i++) {
            const float gap = MEAN(REGISTRATION + i) - LANE(is_poor) * frame->settled[i];
            strayed += gap * gap;
        }
        const float sign = frame->breath_sign;
        LANE(cost) =
            WALL_COST * beyond(lumen, 0, WALL_RADII, 0.2F) +
            PATIENT_COST * beyond(sqrt(strayed), 0, 2.5F * GOOD_SHIFT_MM + LANE(is_poor) * frame->leeway, 2) +
            BREATH_COST * beyond(MEAN(MEAN_BREATH) + MEAN(SWING), 0, 1.15F, 0.15F) +
            PATIENT_COST *
                (beyond(sign * MEAN(TRACHEAL), 0.5F, 5, 1) + beyond(sign * MEAN(BASAL + 2), 4, 28, 3) +
                 beyond(sign * MEAN(BASAL), -4, 8, 2) + beyond(sign * MEAN(BASAL + 1), -4, 8, 2));
    }
    return cost;
}

DEVICE REALS advance(REALS state[WORDS], const FRAME *frame, GLOBAL const float *tables,
                     mv_particle_step step, int first) {
    REALS *mean = state + MEANS, *covariance = state + COVARIANCES, change[STATES];
    draws drawn;
    station here;
    draw(&drawn, state, frame, tables, step, first);
    jump(mean, covariance, &drawn, frame);
    if (frame->reviews)
        review(state, &drawn, step, first);
    predict(mean, covariance, &drawn, state[BREATH_RATE], frame);
    look_up(&here, state, frame, tables);
    UNROLL
    for (int i = 0; i < STATES; i++) {
        change[i] = ALL_LANES(f32, 0.0F);
    }
    state[MV_MISFIT] = ALL_LANES(f32, 0.0F);
    if (frame->has_position)
        drawn.log_weight +=
            take_in_pose(change, covariance, mean, &here, state[COUGHS], frame, &state[MV_MISFIT]);
    UNROLL
    for (int i = 0; i < STATES; i++) {
        mean[i] += change[i];
    }
    const REALS cost = implausibility(mean, drawn.is_poor, frame);
    state[MV_MISFIT] += 6 * state[COUGHS] + cost / 10;
    state[MV_BREATH] = mean[MEAN_BREATH] + mean[SWING];
    state[MV_TIP_SQUARED] =
        COVARIANCE(DEPTH, DEPTH) +
        here.radius * here.radius * (COVARIANCE(LUMEN, LUMEN) + COVARIANCE(LUMEN + 1, LUMEN + 1));
    UNROLL
    for (int axis = 0; axis < 3; axis++) {
        state[MV_TIP_X + axis] = tip_along(&here, mean, axis) + change[DEPTH] * here.tangent[axis];
        state[MV_SHIFT + axis] = mean[REGISTRATION + axis];
        state[MV_ROTATION + axis] = mean[ROTATION + axis];
        state[MV_TIP_SQUARED] += state[MV_TIP_X + axis] * state[MV_TIP_X + axis];
    }
    return drawn.log_weight - frame->seconds * cost;
}

#include "apps/track/particles/step.inc"
