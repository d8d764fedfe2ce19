/* report.html */
#include <math.h>

#include "apps/oct/results.h"
#include "core/memory.h"
#include "render/window.h"

enum { SMALL_MAP = 330, LARGE_MAP = 400 };

static const char *const layer_titles[MV_LAYERS] = {
    "Nerve fibre layer",
    "Ganglion cell and inner plexiform layers",
    "Inner nuclear layer",
    "Outer plexiform layer",
    "Outer nuclear layer and myoid",
    "Ellipsoid zone and outer segments",
    "Pigment epithelium",
    "Whole retina",
};

typedef struct drawing {
    mv_report report;
    const mivox_oct *oct;
    const mv_oct_measures *measures;
} drawing;

static void add_figure(mv_report *report, const char *label, double number, int decimals, const char *unit) {
    if (isfinite(number))
        mv_report_fact(report, label, "%.*f %s", decimals, number, unit);
}

static void add_mean(mv_report *report, const char *label, double mean, double error) {
    if (isfinite(mean) && isfinite(error))
        mv_report_fact(report, label, "%.0f µm ± %.0f", mean, fmax(error, 1));
    else
        add_figure(report, label, mean, 0, "µm");
}

static void add_opening(mv_report *report, const char *label, const mv_oct_opening *opening) {
    if (opening->columns && isnan(opening->width))
        mv_report_fact(report, label, "%lld columns wide", (long long)opening->columns);
    else if (opening->columns && isnan(opening->area))
        mv_report_fact(report, label, "%.0f µm wide", opening->width);
    else if (opening->columns)
        mv_report_fact(report, label, "%.0f µm wide, %.2f mm²", opening->width, opening->area);
}

static void add_facts(drawing *work) {
    const mivox_oct *oct = work->oct;
    const mv_oct_measures *measures = work->measures;
    mv_report *report = &work->report;
    mv_report_fact(report, "Eye", "%s", oct->eye == MV_UNKNOWN ? "unknown" : mv_oct_eye_names[oct->eye]);
    add_mean(report, "Central 1 mm", measures->etdrs[MV_TOTAL][0], measures->etdrs[MV_ERRORS + MV_TOTAL][0]);
    add_figure(report, "At the centre", measures->at_centre[MV_TOTAL], 0, "µm");
    add_figure(report, "Volume within 6 mm", mv_etdrs_total_volume(measures, MV_TOTAL), 2, "mm³");
    add_mean(report, "Nerve fibre layer", measures->circle[MV_RNFL][0],
             measures->circle[MV_ERRORS + MV_RNFL][0]);
    add_mean(report, "Mean thickness", measures->mean[MV_TOTAL], measures->mean[MV_ERRORS + MV_TOTAL]);
    add_opening(report, "Macular hole", &measures->hole);
    add_opening(report, "Optic disc", &measures->disc);
    add_figure(report, "Depth of the cup", measures->disc.cup_depth, 0, "µm");
    for (int kind = 0; kind < MV_FLUIDS; kind++) {
        const mv_oct_amount *amount = &measures->fluid[kind];
        if (!amount->pixels)
            continue;
        add_figure(report, mv_oct_fluid_titles[kind], amount->volume, 3, "mm³");
        add_figure(report, mv_oct_fluid_titles[kind], amount->area, 3, "mm²");
        add_figure(report, mv_oct_fluid_titles[kind], oct->spacing_assumed ? (double)amount->pixels : NAN, 0,
                   "pixels");
    }
}

static void add_cautions(drawing *work) {
    const mivox_oct *oct = work->oct;
    mv_report *report = &work->report;
    if (oct->corrected_count)
        mv_report_text(report, "%lld depths were given in place of those found. They have no expected error.",
                       (long long)oct->corrected_count);
    else
        mv_report_text(report, "No person has checked these lines. An expected error is an estimate, and a "
                               "line can be wrong beyond it.");
    if (oct->spacing_assumed)
        mv_report_warning(
            report,
            "The scan has no spacing, so thicknesses are in pixels, and there are no sectors or volumes.");
    mv_oct_cautions cautions;
    mv_oct_list_cautions(oct, work->measures, &cautions);
    for (int i = 0; i < cautions.count; i++)
        mv_report_warning(report, "%c%s.", cautions.texts[i][0] - 'a' + 'A', cautions.texts[i] + 1);
}

static double shown_value(const mivox_oct *oct, int quantity, i64 bscan, i64 column) {
    return oct->spacing_assumed ? mv_oct_rows(oct, quantity, bscan, column)
                                : mv_oct_quantity(oct, quantity, bscan, column);
}

static const char *thickness_label(const mivox_oct *oct) {
    return oct->spacing_assumed ? "thickness (pixels)" : "thickness (µm)";
}

mivox_status mv_oct_map_canvas(const mivox_oct *oct, int side, mv_canvas *canvas) {
    const double wide = (double)oct->size[0] * oct->um[0], tall = (double)oct->size[2] * oct->um[2];
    const double zoom = side / fmax(wide, tall);
    return mv_canvas_create(canvas, (int)ceil(wide * zoom), (int)ceil(tall * zoom), MV_OCT_NO_DATA);
}

static void draw_grid(const drawing *work, int quantity, mv_canvas *canvas) {
    const mivox_oct *oct = work->oct;
    const double down = mv_oct_is_flipped(oct) ? -1 : 1,
                 mm = 1000 * canvas->width / ((double)oct->size[0] * oct->um[0]);
    const double x = (work->measures->centre[0] + 0.5) / (double)oct->size[0] * canvas->width;
    const double y =
        (0.5 + down * ((work->measures->centre[1] + 0.5) / (double)oct->size[2] - 0.5)) * canvas->height;
    const double radii[] = {0.5, 1.5, 3};
    for (size_t ring = 0; ring < MV_COUNT(radii); ring++)
        mv_canvas_circle(canvas, x, y, radii[ring] * mm, 1.2, MV_WHITE);
    const mv_lettering lettering = {fmin(fmax(0.2 * mm, 9), 13), MV_WHITE, 0.5, true};
    for (int sector = 0; sector < MV_SECTORS; sector++) {
        const double angle = (sector - 1) * M_PI / 2, radius = (sector == 0 ? 0 : sector <= 4 ? 1 : 2.2) * mm;
        const double dx = sin(angle + M_PI / 4) * mm, dy = cos(angle + M_PI / 4) * mm;
        if (sector < 4)
            mv_canvas_line(canvas, x + dx / 2, y + dy / 2, x + 3 * dx, y + 3 * dy, 1.2, MV_WHITE);
        if (isfinite(work->measures->placed[quantity][sector]))
            mv_canvas_text(canvas, x + radius * sin(angle), y + down * radius * cos(angle), &lettering,
                           "%.0f", work->measures->placed[quantity][sector]);
    }
    if (oct->nasal_side != MV_UNKNOWN) {
        mv_canvas_text(canvas, 10, canvas->height / 2.0, &lettering, "%s",
                       oct->nasal_side == MV_LEFT_SIDE ? "N" : "T");
        mv_canvas_text(canvas, canvas->width - 10, canvas->height / 2.0, &lettering, "%s",
                       oct->nasal_side == MV_LEFT_SIDE ? "T" : "N");
    }
    if (oct->order != MV_UNKNOWN) {
        mv_canvas_text(canvas, canvas->width / 2.0, 12, &lettering, "S");
        mv_canvas_text(canvas, canvas->width / 2.0, canvas->height - 12, &lettering, "I");
    }
}

static mivox_status add_map(drawing *work, int quantity, int side, const char *caption, f32 *values) {
    const mivox_oct *oct = work->oct;
    const i64 columns = oct->size[0], rows = oct->size[2];
    for (i64 i = 0; i < columns * rows; i++)
        values[i] = (f32)shown_value(
            oct, quantity, mv_oct_is_flipped(oct) ? rows - 1 - i / columns : i / columns, i % columns);
    mv_scale scale = {.map = MV_MAP_VIRIDIS, .label = quantity < MV_ERRORS ? thickness_label(oct) : "µm"};
    mv_grey_window window;
    MV_TRY(mv_window_parse("window", "0.5%,99%", &window));
    MV_TRY(mv_window_fit(&window, values, columns * rows, &scale));
    scale.low = quantity >= MV_ERRORS ? 0 : 10 * floor(scale.low / 10);
    scale.high = fmax(10 * ceil(scale.high / 10), scale.low + 20);
    mv_canvas canvas;
    MV_TRY(mv_oct_map_canvas(oct, side, &canvas));
    mv_canvas_paint(&canvas, values, (int)columns, (int)rows, &scale);
    if (!oct->spacing_assumed)
        draw_grid(work, quantity, &canvas);
    mv_report_picture(&work->report, &canvas, &scale, caption);
    mv_canvas_destroy(&canvas);
    return MIVOX_OK;
}

static void add_sectors(drawing *work, const char *const *names, const double means[][MV_SECTORS],
                        const char *caption) {
    if (work->oct->spacing_assumed)
        return;
    const char *headings[MV_SECTORS + 2] = {"Layer"};
    for (int sector = 0; sector < MV_SECTORS; sector++)
        headings[sector + 1] = names[sector];
    mv_report_table(&work->report, headings, caption);
    for (int layer = 0; layer < MV_LAYERS; layer++) {
        mv_report_cell(&work->report, "%s", mivox_oct_layer_name(layer));
        for (int sector = 0; sector < MV_SECTORS; sector++)
            if (isfinite(means[layer][sector] + means[MV_ERRORS + layer][sector]))
                mv_report_cell(&work->report, "%.0f\u00A0±%.0f", means[layer][sector],
                               fmax(means[MV_ERRORS + layer][sector], 1));
            else
                mv_report_number(&work->report, means[layer][sector], 0);
    }
}

static void add_fluid(drawing *work, f32 *values) {
    const mv_oct_measures *measures = work->measures;
    mv_report *report = &work->report;
    mv_report_section(report, "Fluid");
    const char *headings[MV_SECTORS + 3] = {"Fluid", [MV_SECTORS + 1] = "Whole scan"};
    for (int sector = 0; sector < MV_SECTORS; sector++)
        headings[sector + 1] = mv_etdrs_names[sector];
    mv_report_table(report, headings,
                    "Volume in the ETDRS sectors (mm³). Drusen count as under the epithelium.");
    for (int kind = 0; kind < MV_FLUIDS; kind++) {
        mv_report_cell(report, "%s", mv_oct_fluid_titles[kind]);
        for (int sector = 0; sector < MV_SECTORS; sector++)
            mv_report_number(report, measures->volumes[MV_HEIGHTS + kind][sector], 3);
        mv_report_number(report, measures->fluid[kind].volume, 3);
    }
    for (int kind = 0; kind < MV_FLUIDS; kind++)
        if (measures->fluid[kind].pixels)
            mv_report_check(report,
                            add_map(work, MV_HEIGHTS + kind, SMALL_MAP, mv_oct_fluid_titles[kind], values));
}

static void add_maps(drawing *work) {
    mv_report *report = &work->report;
    f32 *values = mv_alloc((size_t)(work->oct->size[0] * work->oct->size[2]) * sizeof *values);
    if (!values) {
        mv_report_check(report, MIVOX_ERROR_MEMORY);
        return;
    }
    mv_report_check(report, add_map(work, MV_TOTAL, LARGE_MAP, layer_titles[MV_TOTAL], values));
    if (!work->oct->spacing_assumed) {
        mv_report_check(
            report, add_map(work, MV_ERRORS + MV_TOTAL, LARGE_MAP, "Its expected error, in a mean", values));
        add_sectors(work, mv_etdrs_names, work->measures->etdrs,
                    "Mean thickness in the ETDRS sectors, and its expected error (µm)");
        add_fluid(work, values);
    }
    mv_report_section(report, "Layers");
    for (int layer = 0; layer < MV_TOTAL; layer++)
        mv_report_check(report, add_map(work, layer, SMALL_MAP, layer_titles[layer], values));
    mv_free(values);
}

static i64 central_bscan(const drawing *work) {
    return work->oct->pattern == MV_CIRCLE ? 0 : lround(work->measures->centre[1]);
}

static void add_profiles(drawing *work) {
    enum { POINTS = 384, SHOWN = 3 };
    const mivox_oct *oct = work->oct;
    const int layers[SHOWN] = {MV_TOTAL, MV_RNFL, MV_GCIPL};
    const bool circle = oct->pattern == MV_CIRCLE;
    const double column_width = oct->spacing_assumed ? 1 : oct->um[0] / 1000;
    double x[POINTS], y[SHOWN][POINTS];
    mv_curve series[SHOWN];
    for (int i = 0; i < SHOWN; i++) {
        for (int point = 0; point < POINTS; point++) {
            x[point] = (point + 0.5) / POINTS * (circle ? 360 : (double)oct->size[0] * column_width);
            y[i][point] = shown_value(oct, layers[i], central_bscan(work),
                                      oct->size[0] * (2 * point + 1) / (2 * POINTS));
        }
        series[i] = (mv_curve){.name = mivox_oct_layer_name(layers[i]), .x = x, .y = y[i], .count = POINTS};
    }
    const mv_plot plot = {series, SHOWN,
                          circle                 ? "angle (degrees)"
                          : oct->spacing_assumed ? "column"
                                                 : "position (mm)",
                          .y_label = thickness_label(oct)};
    mv_report_plot(&work->report, &plot, "Thickness along the B-scan");
    if (circle)
        add_sectors(work, mv_circle_names, work->measures->circle,
                    "Mean thickness around the disc, and its expected error (µm)");
}

static void add_signal(drawing *work, const mv_oct_texture *textures) {
    const mivox_oct *oct = work->oct;
    mv_report *report = &work->report;
    mv_report_section(report, "Signal");
    const double ends[] = {0, (double)oct->size[2] - 1},
                 limit[] = {MV_DOUBTFUL_UM / oct->um[1], MV_DOUBTFUL_UM / oct->um[1]};
    const mv_curve series[] = {
        {.y = &oct->quality->uncertainty,
         .count = oct->size[2],
         .stride = sizeof *oct->quality,
         .mark = MV_MARK_POINTS},
        {.name = "doubtful above", .x = ends, .y = limit, .count = 2, .mark = MV_MARK_DASHES},
    };
    if (oct->size[2] > 1)
        mv_report_plot(report, &(mv_plot){series, 2, "B-scan", .y_label = "expected error (pixels)"},
                       "Mean expected error of each B-scan's lines");
    mv_report_table(report, (const char *[]){"Layer", "Mean", "SD", "Over RPE", "Contrast", "Entropy", NULL},
                    "Grey levels, as displayed");
    for (int layer = 0; layer < MV_LAYERS; layer++) {
        const mv_oct_texture *of = &textures[layer];
        const double cells[] = {of->mean, of->deviation, of->relative, of->contrast, of->entropy};
        mv_report_cell(report, "%s", mivox_oct_layer_name(layer));
        for (int i = 0; i < (int)MV_COUNT(cells); i++)
            mv_report_number(report, cells[i], i < 2 ? 1 : 2);
    }
}

mivox_status mv_oct_write_report(const mivox_context *context, const mivox_oct *oct,
                                 const mv_oct_measures *measures, const mv_oct_texture *textures,
                                 const u8 *fluid, const char *title, const char *path) {
    drawing work = {.oct = oct, .measures = measures};
    mv_report_begin(&work.report, "Retinal layers", title);
    mv_oct_add_viewer(&work.report, context, oct, fluid, (int)central_bscan(&work));
    add_cautions(&work);
    add_facts(&work);
    mv_report_section(&work.report, "Thickness");
    if (mv_oct_has_maps(oct))
        add_maps(&work);
    else
        add_profiles(&work);
    add_signal(&work, textures);
    return mv_report_save(&work.report, path);
}
