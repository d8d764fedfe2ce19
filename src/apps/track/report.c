#include "render/report.h"
#include "apps/track/history.h"
#include "core/numbers.h"

enum {
    LUMEN_GREY = 0xD5DAE0,
    SENSOR_ORANGE = 0xE8943A,
    TIP_BLUE = 0x1B5FBF,
    ROUTE_GREEN = 0x8FD19E,
    TARGET_RED = 0xC62828
};

static void draw_tree(mv_report *report, const mv_history *history, const mivox_airway *airway,
                      const mv_guide *guide, bool from_front) {
    const mv_airway_node *nodes = airway->nodes.items;
    const mv_moment *moments = history->moments;
    const mv_point target = guide ? guide->target : nodes->at, *route = guide ? guide->route : &target;
    const mv_curve series[] = {
        {.x = from_front ? &nodes->at.x : &nodes->at.y,
         .y = &nodes->at.z,
         .radius = &nodes->radius,
         .count = airway->nodes.count,
         .stride = sizeof *nodes,
         .mark = MV_MARK_POINTS,
         .colour = LUMEN_GREY},
        {guide ? "route" : NULL, from_front ? &route->x : &route->y, &route->z, guide ? guide->length : 0,
         sizeof *route, .colour = ROUTE_GREEN, .thickness = 4},
        {guide ? "target" : NULL, from_front ? &target.x : &target.y, &target.z, guide != NULL,
         .mark = MV_MARK_POINTS, .colour = TARGET_RED, .thickness = 9},
        {"sensor", from_front ? &moments->sensor.x : &moments->sensor.y, &moments->sensor.z, history->count,
         sizeof *moments, .colour = SENSOR_ORANGE, .thickness = 0.6},
        {"filtered", from_front ? &moments->tip.x : &moments->tip.y, &moments->tip.z, history->count,
         sizeof *moments, .colour = TIP_BLUE, .thickness = 1.2},
    };
    const mv_plot plot = {series,
                          MV_COUNT(series),
                          from_front ? "right to left (mm)" : "front to back (mm)",
                          "foot to head (mm)",
                          .equal_axes = true,
                          .height = 560};
    mv_report_plot(report, &plot, from_front ? "From the front" : "From the patient's left");
}

static void draw_trace(mv_report *report, const mv_history *history, const double *values, const char *label,
                       const char *caption) {
    const mv_curve series = {NULL,           &history->moments->time, values,
                             history->count, sizeof(mv_moment),       .colour = TIP_BLUE};
    mv_report_plot(report, &(mv_plot){&series, 1, "time (s)", label, .width = 1100, .height = 220}, caption);
}

static void draw_timelines(mv_report *report, const mv_history *history) {
    const mv_moment *first = history->moments;
    const mv_curve branches = {NULL,          &first->time,   &first->branch,    history->count,
                               sizeof *first, MV_MARK_POINTS, .colour = TIP_BLUE};
    mv_report_plot(report, &(mv_plot){&branches, 1, "time (s)", "branch", .width = 1100, .height = 220},
                   "The branch that the tip is in. 0 is the trachea");
    const mv_curve shifts[] = {
        {"to the left", &first->time, &first->shift.x, history->count, .stride = sizeof *first},
        {"to the back", &first->time, &first->shift.y, history->count, .stride = sizeof *first},
        {"to the head", &first->time, &first->shift.z, history->count, .stride = sizeof *first}};
    mv_report_plot(report, &(mv_plot){shifts, 3, "time (s)", "offset (mm)", .width = 1100, .height = 220},
                   "How far the registration is off at the carina, as the filter learns it");
}

mivox_status mv_write_track_report(const mv_history *history, const mivox_airway *airway,
                                   const mv_guide *guide, const char *doubt, const char *source,
                                   const char *device, const char *path) {
    const double poses = (double)history->poses, estimates = (double)history->estimates;
    const char *advice = mv_registration_advice(history, airway);
    mv_report report;
    mv_report_begin(&report, "Bronchoscope tracking", source);
    if (advice)
        mv_report_warning(&report, "Most poses are far from the airway; %s.", advice);
    else if (history->lost)
        mv_report_warning(&report, "The filter was lost for %.1f%% of the poses. Their spread is large.",
                          100 * (double)history->lost / poses);
    if (doubt)
        mv_report_warning(&report, "Warning: %s.", doubt);
    if (mv_clock_advice(history))
        mv_report_warning(&report, "Warning: %s.", mv_clock_advice(history));
    mv_report_fact(&report, "Poses", "%.0f", poses);
    mv_report_fact(&report, "Duration", "%.0f s", history->last_time - history->moments->time);
    mv_report_fact(&report, "Dropouts", "%.1f%%", 100 * (double)history->dropouts / poses);
    if (estimates > 0) {
        mv_report_fact(&report, "Mean correction", "%.1f mm", history->correction / estimates);
        mv_report_fact(&report, "Mean spread", "%.1f mm", history->spread / estimates);
        mv_report_fact(&report, "Registration off by", "%.1f mm, %.1f°",
                       mv_apart(mv_point_of(history->last.shift), (mv_point){0}),
                       mv_apart(mv_point_of(history->last.rotation), (mv_point){0}) * 180 / M_PI);
    }
    mv_report_fact(&report, "Device", "%s", device);
    mv_report_section(&report, "Path");
    for (int side = 0; side < 2; side++)
        draw_tree(&report, history, airway, guide, side == 0);
    mv_report_section(&report, "Over time");
    draw_timelines(&report, history);
    if (guide)
        draw_trace(&report, history, &history->moments->remaining, "left (mm)",
                   "The way that is left to the target");
    draw_trace(&report, history, &history->moments->breath, "breath",
               "Breathing as the filter sees it: 0 in the CT's phase, and about 1 in the opposite one");
    draw_trace(&report, history, &history->moments->spread, "spread (mm)",
               "The error that the filter expects of itself");
    mv_report_text(&report, "The filter's accuracy is known only from simulation.");
    return mv_report_save(&report, path);
}
