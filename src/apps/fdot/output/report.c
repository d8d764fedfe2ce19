/* report.html */
#include "render/report.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "apps/fdot/model.h"
#include "core/image.h"
#include "engine/device_set.h"
#include "render/orientation.h"
#include "render/view.h"

enum { MOST_PLOTTED = 20000, MOST_LISTED = 40, MOST_SLICES = 32, MOST_CURVES = 6 };

typedef struct page {
    mv_report report;
    const mivox_fdot *model;
    mv_arena arena;
    mivox_image *anatomy, *yield;
    mv_scale scale;
    double densest; /* the anatomy's highest value */
    i64 peak[3];    /* the yield's fullest voxel */
    i64 lit[3][2];  /* the first and last planes that show some yield */
    int axial;
    i64 first_slice, slice_step;
} page;

static void add_facts(page *p) {
    const mivox_fdot *model = p->model;
    const mv_findings *found = &model->findings;
    mv_report *report = &p->report;
    i64 targets;
    if (found->frames) {
        mv_fdot_table(p->model, "targets", &targets);
        mv_report_fact(report, found->frames > 1 ? "Targets in all frames" : "Targets", "%" PRId64, targets);
        const mv_optics optics = mv_fdot_mean_optics(model);
        mv_report_fact(report, "Misfit", "%.1f%%", found->misfit);
        mv_report_fact(report, model->decay_factor != 1 ? "Mean µa, µs′, refined" : "Mean µa, µs′, as given",
                       "%.3g, %.3g /mm", optics.mua, optics.musp);
        mv_report_fact(report,
                       model->background_count > 1 ? "Background of the largest tissue" : "Background",
                       "%.2g /mm", found->stray[MV_BACKGROUND]);
        mv_report_fact(report, "Leakage", "%.2g", found->stray[MV_LEAKAGE]);
        if (found->stray[MV_DARK] != 0)
            mv_report_fact(report, "Dark level", "%.2g", found->stray[MV_DARK]);
    }
    for (int i = 0; i < model->warning_count; i++)
        mv_report_warning(report, "Warning: %s.", model->warnings[i]);
}

static void add_run(page *p) {
    const mivox_fdot *model = p->model;
    const mv_findings *found = &model->findings;
    const i64 *size = model->body.grid.size;
    mv_report *report = &p->report;
    mv_report_fact(report, "Sources × detectors", "%d × %d", model->sources.count, model->detectors.count);
    mv_report_fact(report, "Grid", "%" PRId64 " × %" PRId64 " × %" PRId64, size[0], size[1], size[2]);
    mv_report_fact(report, "Voxel", "%.2g mm", model->body.coarsest_side);
    mv_report_fact(report, "Light fields", "%.0f ms, %s%s", found->fields_ms,
                   mv_device_name(model->shards->workspace.scope.device),
                   model->shard_count * model->context->team.size > 1 ? " and others" : "");
    if (found->frames)
        mv_report_fact(report, "Reconstruction", "%.0f ms, %s",
                       found->first_frame_ms + found->later_frames_ms, found->solver);
}

static void find_lit_planes(page *p, const f32 *yield) {
    const mivox_geometry *grid = &p->model->body.grid;
    for (int axis = 0; axis < 3; axis++)
        p->lit[axis][0] = p->lit[axis][1] = p->peak[axis];
    for (i64 i = 0, at[3]; i < mv_volume_voxels(grid); i++) {
        if (yield[i] < 0.03 * p->scale.high)
            continue;
        mv_voxel_indices(grid->size, i, at);
        for (int axis = 0; axis < 3; axis++) {
            p->lit[axis][0] = mv_min(p->lit[axis][0], mv_max(at[axis] - 2, 0));
            p->lit[axis][1] = mv_max(p->lit[axis][1], mv_min(at[axis] + 2, grid->size[axis] - 1));
        }
    }
}

/* The anatomy is the tissue's attenuation, and the yield of a series is its mean. */
static mivox_status make_images(page *p, mivox_image *yield) {
    const mv_body *body = &p->model->body;
    void *anatomy_voxels, *mean_voxels;
    const void *frames;
    MV_TRY(mv_image_allocate(MIVOX_F32, &body->grid, &p->anatomy, &anatomy_voxels));
    MV_TRY(mv_image_allocate(MIVOX_F32, &body->grid, &p->yield, &mean_voxels));
    MV_TRY(mivox_image_voxels(yield, &frames));
    f32 *anatomy = anatomy_voxels, *mean = mean_voxels;
    const i64 count = mv_volume_voxels(&body->grid), volumes = yield->geometry.size[3];
    p->scale = (mv_scale){MV_MAP_INFERNO, 0, 1e-30,
                          p->model->findings.calibration ? "concentration (µM)" : "yield (1/mm)"};
    for (i64 i = 0; i < count; i++) {
        const mv_tissue_voxel *voxel = &body->voxels[i];
        anatomy[i] = voxel->cell < 0 ? 0 : voxel->filled * (f32)(0.05 + mv_decay(*voxel->optics));
        p->densest = fmax(p->densest, anatomy[i]);
        mean[i] = 0;
        for (i64 k = 0; k < volumes; k++)
            mean[i] += ((const f32 *)frames)[k * count + i] / (f32)volumes;
        if (mean[i] > p->scale.high) {
            p->scale.high = mean[i];
            mv_voxel_indices(body->grid.size, i, p->peak);
        }
    }
    find_lit_planes(p, mean);
    return MIVOX_OK;
}

static mivox_status draw(const page *p, const char *plane, const char *projection, const i64 voxel[3],
                         mv_canvas *canvas) {
    char window[64], heat[64], at[80];
    mv_format(window, sizeof window, "0,%g", 1.8 * p->densest);
    mv_format(heat, sizeof heat, "0,%g", p->scale.high);
    mv_format(at, sizeof at, "%" PRId64 ",%" PRId64 ",%" PRId64, voxel[0], voxel[1], voxel[2]);
    const char *const settings[][2] = {
        {"plane", plane}, {"projection", projection}, {"window", window}, {"overlay-window", heat},
        {"voxel", at},    {"overlay-style", "heat"},  {"opacity", "1"},   {"panel-size", "400"}};
    mivox_options *options;
    MV_TRY(mivox_options_create(&options));
    mivox_status status = mivox_options_set_image(options, "overlay", p->yield);
    for (size_t i = 0; i < MV_COUNT(settings) && !status; i++)
        status = mivox_options_set(options, settings[i][0], settings[i][1]);
    if (!status)
        status = mv_view(p->model->context, p->anatomy, options, canvas);
    mivox_options_destroy(options);
    return status;
}

static mivox_status draw_slice(void *shared, int frame, mv_canvas *canvas, mv_text *caption) {
    const page *p = shared;
    i64 voxel[3] = {p->peak[0], p->peak[1], p->peak[2]};
    voxel[p->axial] = p->first_slice + frame * p->slice_step;
    const mv_affine affine = mv_geometry_affine(&p->model->body.grid);
    double world[3];
    mv_affine_apply(&affine, (double[]){(double)voxel[0], (double)voxel[1], (double)voxel[2]}, world);
    mv_text_printf(caption, "Axial slice at z = %.2f mm", world[2]);
    return draw(p, "axial", "none", voxel, canvas);
}

static void add_yield(page *p, const mv_fdot_result *yield) {
    mv_report *report = &p->report;
    mv_report_section(report, p->model->findings.frames > 1 ? "Yield, as the mean of the frames" : "Yield");
    if (!mv_report_check(report, make_images(p, yield->image)))
        return;
    if (p->scale.high <= 1e-30) {
        mv_report_text(report, "There is none above the background.");
        return;
    }
    for (int projected = 0; projected < 2; projected++) {
        mv_canvas canvas = {0};
        if (mv_report_check(report, draw(p, "all", projected ? "max" : "none", p->peak, &canvas)))
            mv_report_picture(report, &canvas, &p->scale,
                              projected ? "Maximum projections"
                                        : "Slices through the highest yield. Brighter grey attenuates more.");
        mv_canvas_destroy(&canvas);
    }
    int axes[3];
    mv_nearest_axes(&p->model->body.grid, axes);
    p->axial = axes[2];
    const i64 *lit = p->lit[p->axial], peak = p->peak[p->axial];
    p->slice_step = mv_ceil_div(lit[1] - lit[0] + 1, MOST_SLICES);
    const i64 below = (peak - lit[0]) / p->slice_step, above = (lit[1] - peak) / p->slice_step;
    p->first_slice = peak - below * p->slice_step;
    mv_report_frames(report, p->model->context, (int)(below + 1 + above), (int)below, draw_slice, p);
}

static void add_targets(page *p) {
    i64 rows;
    const mv_target_row *row = (const mv_target_row *)mv_fdot_table(p->model, "targets", &rows);
    mv_report_section(&p->report, "Targets");
    if (!row) {
        mv_report_text(&p->report, "Nothing stands out from the background and the noise.");
        return;
    }
    mv_report_table(
        &p->report,
        (const char *[]){"Frame", "Target", "x (mm)", "y (mm)", "z (mm)", "± (mm)",
                         p->model->findings.calibration ? "Amount (pmol)" : "Amount (mm²)", "± (%)",
                         "Spread (mm)", NULL},
        rows > MOST_LISTED
            ? "The first rows of targets.csv"
            : "Positions are LPS. The amount is summed over the volume, and ± is one standard deviation.");
    for (i64 i = 0; i < mv_min(rows, MOST_LISTED); i++, row++) {
        mv_report_number(&p->report, row->frame, 0);
        mv_report_number(&p->report, row->number, 0);
        for (int axis = 0; axis < 3; axis++)
            mv_report_number(&p->report, row->world[axis], 2);
        mv_report_number(&p->report, row->position_sd, 2);
        mv_report_cell(&p->report, "%.3g", p->model->findings.calibration ? row->pmol : row->amount);
        mv_report_number(&p->report, 100 * row->amount_sd / row->amount, 1);
        mv_report_number(&p->report, row->spread, 2);
    }
}

static void add_fit(page *p) {
    const mv_findings *found = &p->model->findings;
    i64 rows;
    const double *fit = mv_fdot_table(p->model, "fit", &rows);
    double ends[2] = {0}, rounds[MV_HISTORY];
    for (i64 i = 0; i < rows; i++)
        ends[1] = isnan(fit[5 * i + 3]) ? ends[1] : fmax(ends[1], fit[5 * i + 2]);
    const i64 skip = mv_ceil_div(rows, MOST_PLOTTED);
    const mv_curve pairs[] = {
        {NULL, fit + 2, fit + 3, rows / skip, (size_t)skip * 5 * sizeof *fit, .mark = MV_MARK_POINTS},
        {NULL, ends, ends, 2, .mark = MV_MARK_DASHES}};
    mv_report_plot(&p->report, &(mv_plot){pairs, 2, "measured", .y_label = "fitted"},
                   "Emission over excitation, measured against fitted");
    for (int i = 0; i < MV_HISTORY; i++)
        rounds[i] = i + 1;
    const mv_curve misfits = {.x = rounds, .y = found->misfits, .count = mv_min(found->rounds, MV_HISTORY)};
    mv_report_plot(&p->report, &(mv_plot){&misfits, 1, "round", "misfit (%)", .log_y = true},
                   "Convergence of the reconstruction");
}

/* Plots columns 2 and on of a table of pairs against how far apart each pair is. */
static void add_readings(page *p, const char *name, const char *const *labels, int count, const char *unit) {
    const mivox_fdot *model = p->model;
    i64 rows;
    const double *values = mv_fdot_table(p->model, name, &rows);
    if (!values)
        return;
    const i64 skip = mv_ceil_div(rows, MOST_PLOTTED);
    double(*points)[4] = mv_arena_take(&p->arena, rows / skip, sizeof *points);
    if (!points) {
        mv_report_check(&p->report, MIVOX_ERROR_MEMORY);
        return;
    }
    for (i64 i = 0; i < rows / skip; i++) {
        memcpy(points[i], values + 4 * i * skip, sizeof *points);
        const double *from = model->sources.places[mv_points_find(&model->sources, points[i][0])];
        const double *to = model->detectors.places[mv_points_find(&model->detectors, points[i][1])];
        points[i][0] = hypot(hypot(to[0] - from[0], to[1] - from[1]), to[2] - from[2]);
    }
    mv_curve series[2];
    for (int k = 0; k < count; k++)
        series[k] = (mv_curve){labels[k],   points[0],      points[0] + 2 + k,
                               rows / skip, sizeof *points, .mark = MV_MARK_POINTS};
    mv_report_plot(&p->report,
                   &(mv_plot){series, count, "distance from the source (mm)", unit, .log_y = true},
                   "Readings");
}

static void add_transient(page *p) {
    i64 rows;
    const double *values = mv_fdot_table(p->model, "transient", &rows);
    if (!values)
        return;
    const i64 detectors = p->model->detectors.count, gates = rows / detectors / p->model->sources.count;
    const int count = (int)mv_min(detectors, MOST_CURVES);
    mv_curve curves[MOST_CURVES];
    char names[MOST_CURVES][40];
    for (int k = 0; k < count; k++) {
        const double *first = values + 4 * gates * (k * detectors / count);
        mv_format(names[k], sizeof *names, "detector %.0f", first[1]);
        curves[k] = (mv_curve){names[k], first + 2, first + 3, gates, .stride = 4 * sizeof *first};
    }
    mv_report_plot(&p->report, &(mv_plot){curves, count, "time (ns)", .y_label = "fluence (1/mm² ns)"},
                   "After a pulse from the first source");
}

static void add_layout(page *p) {
    const mv_fdot_points *sets[] = {&p->model->detectors, &p->model->sources};
    const int up = p->model->stage.up[0]   ? 0
                   : p->model->stage.up[1] ? 1
                                           : 2,
              across = (up + 1) % 3, along = (up + 2) % 3;
    static const char *const labels[] = {"x (mm)", "y (mm)", "z (mm)"};
    mv_curve series[2];
    for (int k = 0; k < 2; k++) {
        double(*world)[3] = mv_arena_take(&p->arena, sets[k]->count + 1, sizeof *world);
        if (!mv_report_check(&p->report, world ? MIVOX_OK : MIVOX_ERROR_MEMORY))
            return;
        for (i32 i = 0; i < sets[k]->count; i++)
            mv_affine_apply(&p->model->body.to_world, sets[k]->places[i], world[i]);
        series[k] = (mv_curve){
            k ? "sources" : "detectors", world[0] + across, world[0] + along, sets[k]->count, sizeof *world,
            .mark = MV_MARK_POINTS};
    }
    mv_report_plot(&p->report, &(mv_plot){series, 2, labels[across], labels[along], .equal_axes = true},
                   "Where the model has put the sources and detectors");
}

mivox_status mv_fdot_report(const mivox_fdot *model, const char *title, const char *path) {
    page p = {.model = model};
    static const char *const media[] = {"a cylinder", "a slab", "a label volume"};
    char subtitle[160];
    mv_format(subtitle, sizeof subtitle, "%s, in %s with refractive index %.3g", model->findings.task,
              media[model->body.shape], model->body.index);
    mv_report_begin(&p.report, title, subtitle);
    add_facts(&p);
    if (model->findings.frames)
        add_targets(&p);
    const mv_fdot_result *yield = mv_fdot_find(model, model->findings.calibration ? "concentration"
                                                      : model->findings.frames    ? "yield"
                                                                                  : "true_yield");
    if (yield)
        add_yield(&p, yield);
    mv_report_section(&p.report, "Readings and convergence");
    add_run(&p);
    if (model->findings.frames)
        add_fit(&p);
    add_readings(&p, "readings", (const char *[]){NULL}, 1, "fluence (1/mm²)");
    add_readings(&p, "measurements", (const char *[]){"excitation", "emission"}, 2, "exitance (1/mm²)");
    add_transient(&p);
    add_layout(&p);
    const mv_light_record *record = &model->shards->record;
    const mv_curve changing = {.x = record->checked_at, .y = record->changing, .count = record->checks};
    mv_report_plot(&p.report,
                   &(mv_plot){&changing, 1,
                              model->settings.method == MV_LATTICE ? "lattice step" : "iteration",
                              .y_label = "voxels still changing (%)"},
                   "Convergence of the first light fields");
    mivox_image_release(p.anatomy);
    mivox_image_release(p.yield);
    mv_arena_clear(&p.arena);
    return mv_report_save(&p.report, path);
}
