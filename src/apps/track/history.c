#include "apps/track/history.h"

#include "core/numbers.h"

/* Breathing and an ordinary registration error leave most poses nearer to the wall than this. */
#define NEAR_MM 15.0
enum { SAMPLES = 64 };

void mv_history_add(mv_history *history, const mivox_pose *pose, const mivox_estimate *estimate) {
    const double *sensor = pose->position, *tip = estimate->position;
    const mv_moment moment = {pose->time,
                              {sensor[0], sensor[1], sensor[2]},
                              {tip[0], tip[1], tip[2]},
                              estimate->breath,
                              estimate->spread};
    if (history->count == MV_KEPT_MOMENTS) {
        history->count /= 2;
        history->halvings++;
        for (int64_t i = 1; i < history->count; i++)
            history->moments[i] = history->moments[2 * i];
    }
    if (history->poses++ % ((int64_t)1 << history->halvings) == 0)
        history->moments[history->count++] = moment;
    history->last_time = pose->time;
    history->dropouts += isnan(sensor[0]) != 0;
    history->lost += estimate->lost;
    const double correction = mv_apart(moment.sensor, moment.tip);
    if (isfinite(correction) && !estimate->lost) {
        history->estimates++;
        history->correction += correction;
        history->spread += estimate->spread;
    }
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

const char *mv_registration_advice(const mv_history *history, const mivox_airway *airway) {
    const char *slip = mv_likely_slip(history, airway);
    if (slip || !(share_near(history, airway, 1, false) < 0.5))
        return slip;
    return "register the tracker to the CT with --matrix, and check the units (mm) and RAS or LPS (--space)";
}
