#include "apps/track/history.h"

#include "core/numbers.h"
#include "core/text.h"

/* Breathing and an ordinary registration error leave most poses nearer to the wall than this. */
#define NEAR_MM 15.0
/* Breathing cannot be followed in longer steps. */
#define SLOW_S 0.6
enum { SAMPLES = 64, FEWEST_TICKS = 10 };

void mv_history_add(mv_history *history, const mivox_pose *pose, const mivox_estimate *estimate) {
    const double *sensor = pose->position, *tip = estimate->position;
    const mv_moment moment = {pose->time,
                              {sensor[0], sensor[1], sensor[2]},
                              {tip[0], tip[1], tip[2]},
                              estimate->breath,
                              estimate->spread,
                              isnan(*tip) ? NAN : (double)estimate->branch,
                              estimate->remaining,
                              mv_point_of(estimate->shift)};
    if (history->count == MV_KEPT_MOMENTS) {
        history->count /= 2;
        history->halvings++;
        for (int64_t i = 1; i < history->count; i++)
            history->moments[i] = history->moments[2 * i];
    }
    if (history->poses++ % ((int64_t)1 << history->halvings) == 0)
        history->moments[history->count++] = moment;
    const double step = history->poses > 1 ? pose->time - history->last_time : 0;
    history->ticks += step > 0;
    history->slow_ticks += step > SLOW_S;
    history->last_time = pose->time;
    history->last = *estimate;
    history->dropouts += isnan(sensor[0]) != 0;
    history->lost += estimate->lost;
    const double correction = mv_apart(moment.sensor, moment.tip);
    if (isfinite(correction) && !estimate->lost) {
        history->estimates++;
        history->correction += correction;
        history->spread += estimate->spread;
    }
}

mivox_status mv_history_describe(const mv_history *history, char **described) {
    const mivox_estimate *last = &history->last;
    const double poses = (double)history->poses, estimates = (double)history->estimates;
    mv_text text = {0};
    mv_text_printf(&text, "%.0f poses in %.0f s: %.1f%% dropouts, and lost for %.1f%%\n", poses,
                   history->last_time - history->moments->time, 100 * (double)history->dropouts / poses,
                   100 * (double)history->lost / poses);
    if (estimates > 0)
        mv_text_printf(
            &text,
            "corrected by %.1f mm on average, with a spread of %.1f mm\n"
            "the registration is off by %.1f, %.1f, %.1f mm and %.1f degrees\nthe tip ends in branch %d\n",
            history->correction / estimates, history->spread / estimates, last->shift[0], last->shift[1],
            last->shift[2], mv_apart(mv_point_of(last->rotation), (mv_point){0}) * 180 / M_PI, last->branch);
    if (!isnan(last->remaining))
        mv_text_printf(&text, "%.0f mm of the route to the target are left\n", last->remaining);
    return mv_text_finish(&text, described);
}

/* NaN if there is no valid pose. */
static double share_near(const mv_history *history, const mivox_airway *airway, double scale, bool is_ras) {
    double near = 0, valid = 0;
    for (int i = 0; i < history->count; i += 1 + history->count / SAMPLES) {
        const mv_point scaled = mv_moved((mv_point){0}, scale, history->moments[i].sensor);
        const mv_point sensor = is_ras ? mv_from_ras(scaled) : scaled;
        const mv_airway_node *node = mv_airway_nearest(airway, sensor);
        valid += !isnan(sensor.x);
        near += mv_apart(node->at, sensor) - node->radius < NEAR_MM;
    }
    return valid > 0 ? near / valid : NAN;
}

const char *mv_likely_slip(const mv_history *history, const mivox_airway *airway) {
    if (!(share_near(history, airway, 1, false) < 0.5))
        return NULL;
    if (share_near(history, airway, 1, true) > 0.8)
        return "they would fit with RAS and LPS swapped: see --space";
    if (share_near(history, airway, 10, false) > 0.8)
        return "they would fit if their units are centimetres: a column may be called x_cm";
    if (share_near(history, airway, 1000, false) > 0.8)
        return "they would fit if their units are metres: a column may be called x_m";
    return NULL;
}

const char *mv_clock_advice(const mv_history *history) {
    return history->ticks < FEWEST_TICKS || 2 * history->slow_ticks < history->ticks
               ? NULL
               : "the times advance too coarsely to follow breathing: if they are milliseconds, call the "
                 "column time_ms; if they are rounded or count frames, give --rate";
}

const char *mv_registration_advice(const mv_history *history, const mivox_airway *airway) {
    const char *slip = mv_likely_slip(history, airway);
    if (slip || !(share_near(history, airway, 1, false) < 0.5))
        return slip;
    return "register the tracker to the CT with --matrix or --survey, and check the units (mm) and RAS or "
           "LPS (--space)";
}
