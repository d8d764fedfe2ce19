/* report.html */
#include "render/report.h"

#include <math.h>

#include "apps/oct/results.h"
#include "core/memory.h"
#include "render/window.h"

enum { NO_DATA = 0xD5DAE2, SMALL_MAP = 330, LARGE_MAP = 440 };

static const mv_colour line_colours[MV_BOUNDARIES] = {0xFF4040, 0xFFA020, 0xF5F030, 0x40E060,
                                                      0x30D8F0, 0x2860FF, 0xA020F0, 0xFF2090};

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
    i64 top, bottom; /* the rows of the B-scans that are shown */
    int width;
    double zoom[2];
} drawing;

static void add_figure(mv_report *report, const char *label, double number, int decimals, const char *unit) {
    if (isfinite(number))
        mv_report_fact(report, label, "%.*f %s", decimals, number, unit);
}

static void add_facts(drawing *work) {
    const mivox_oct *oct = work->oct;
    const mv_oct_measures *measures = work->measures;
    mv_report *report = &work->report;
    mv_report_fact(report, "Eye", "%s", oct->eye == MV_UNKNOWN ? "unknown" : mv_oct_eye_names[oct->eye]);
    add_figure(report, "Central 1 mm", measures->etdrs[MV_TOTAL][0], 0, "µm");
    add_figure(report, "At the centre", measures->at_centre[MV_TOTAL], 0, "µm");
    add_figure(report, "Volume within 6 mm", mv_etdrs_total_volume(measures, MV_TOTAL), 2, "mm³");
    add_figure(report, "Nerve fibre layer", measures->circle[MV_RNFL][0], 0, "µm");
    add_figure(report, "Mean thickness", measures->mean[MV_TOTAL], 0, "µm");
    mv_report_fact(report, "Quality", "%.2f", measures->quality);
    mv_report_fact(report, "Doubtful B-scans", "%d of %lld", oct->doubtful_count, (long long)oct->size[2]);
    if (oct->spacing_assumed)
        mv_report_warning(
            report,
            "The scan has no spacing, so thicknesses are in pixels, and there are no sectors or volumes.");
    mv_oct_cautions cautions;
    mv_oct_list_cautions(oct, measures, &cautions);
    for (int i = 0; i < cautions.count; i++)
        mv_report_warning(report, "%c%s.", cautions.texts[i][0] - 'a' + 'A', cautions.texts[i] + 1);
}

static double shown_thickness(const mivox_oct *oct, int layer, i64 bscan, i64 column) {
    return (oct->spacing_assumed ? mv_oct_rows : mv_oct_thickness)(oct, layer, bscan, column);
}

static const char *thickness_label(const mivox_oct *oct) {
    return oct->spacing_assumed ? "thickness (pixels)" : "thickness (µm)";
}

/* Maps have the first B-scan at the top, unless it is known to be the inferior one. */
static bool is_flipped(const mivox_oct *oct) {
    return oct->order == MV_INFERIOR_FIRST;
}

static void draw_grid(const drawing *work, int layer, mv_canvas *canvas) {
    const mivox_oct *oct = work->oct;
    const double down = is_flipped(oct) ? -1 : 1,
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
        if (isfinite(work->measures->placed[layer][sector]))
            mv_canvas_text(canvas, x + radius * sin(angle), y + down * radius * cos(angle), &lettering,
                           "%.0f", work->measures->placed[layer][sector]);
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

static mivox_status add_map(drawing *work, int layer, int side, f32 *values) {
    const mivox_oct *oct = work->oct;
    const i64 columns = oct->size[0], rows = oct->size[2];
    for (i64 i = 0; i < columns * rows; i++)
        values[i] = (f32)shown_thickness(oct, layer, is_flipped(oct) ? rows - 1 - i / columns : i / columns,
                                         i % columns);
    mv_scale scale = {.map = MV_MAP_VIRIDIS, .label = thickness_label(oct)};
    mv_grey_window window;
    MV_TRY(mv_window_parse("window", "0.5%,99%", &window));
    MV_TRY(mv_window_fit(&window, values, columns * rows, &scale));
    scale.low = 10 * floor(scale.low / 10);
    scale.high = fmax(10 * ceil(scale.high / 10), scale.low + 20);
    const double wide = (double)columns * oct->um[0], tall = (double)rows * oct->um[2],
                 zoom = side / fmax(wide, tall);
    mv_canvas canvas;
    MV_TRY(mv_canvas_create(&canvas, (int)ceil(wide * zoom), (int)ceil(tall * zoom), NO_DATA));
    mv_canvas_paint(&canvas, values, (int)columns, (int)rows, &scale);
    if (!oct->spacing_assumed)
        draw_grid(work, layer, &canvas);
    mv_report_picture(&work->report, &canvas, &scale, layer_titles[layer]);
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
            mv_report_number(&work->report, means[layer][sector], 0);
    }
}

static void add_maps(drawing *work) {
    f32 *values = mv_alloc((size_t)(work->oct->size[0] * work->oct->size[2]) * sizeof *values);
    mv_report_check(&work->report, values ? add_map(work, MV_TOTAL, LARGE_MAP, values) : MIVOX_ERROR_MEMORY);
    add_sectors(work, mv_etdrs_names, work->measures->etdrs, "Mean thickness in the ETDRS sectors (µm)");
    mv_report_section(&work->report, "Layers");
    for (int layer = 0; values && layer < MV_TOTAL; layer++)
        mv_report_check(&work->report, add_map(work, layer, SMALL_MAP, values));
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
            y[i][point] = shown_thickness(oct, layers[i], central_bscan(work),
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
        add_sectors(work, mv_circle_names, work->measures->circle, "Mean thickness around the disc (µm)");
}

/* `dash` is the length of a dash in columns, or 0. */
static void draw_line(const drawing *work, const f32 *depths, i64 dash, mv_colour colour, mv_canvas *canvas) {
    const i64 step = (i64)ceil(3 / work->zoom[0]);
    for (i64 x = 0; x + step < work->oct->size[0]; x += step)
        if (!dash || x / step % (2 * dash) < dash)
            mv_canvas_line(canvas, ((double)x + 0.5) * work->zoom[0],
                           (depths[x] - (double)work->top) * work->zoom[1],
                           ((double)(x + step) + 0.5) * work->zoom[0],
                           (depths[x + step] - (double)work->top) * work->zoom[1], 1.1, colour);
}

static mivox_status draw_bscan(void *shared, int bscan, mv_canvas *canvas, mv_text *caption) {
    const drawing *work = shared;
    const mivox_oct *oct = work->oct;
    const i64 columns = oct->size[0], rows = work->bottom - work->top;
    MV_TRY(mv_canvas_create(canvas, work->width, (int)ceil((double)rows * work->zoom[1]), MV_BLACK));
    f32 *values = mv_alloc((size_t)(columns * rows) * sizeof *values);
    if (!values)
        return MIVOX_ERROR_MEMORY;
    const u8 *pixels = oct->pixels + (bscan * oct->size[1] + work->top) * columns;
    for (i64 i = 0; i < columns * rows; i++)
        values[i] = pixels[i];
    mv_canvas_paint(canvas, values, (int)columns, (int)rows, &(mv_scale){.map = MV_MAP_GREY, .high = 255});
    mv_free(values);
    const mivox_image *scanner = mv_oct_scanner_lines(oct);
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++) {
        const f32 *line = mv_oct_line(oct, boundary, bscan);
        draw_line(work, line, 0, line_colours[boundary], canvas);
        if (scanner)
            draw_line(work, (const f32 *)scanner->buffer.host + (line - oct->depths), 2, MV_WHITE, canvas);
    }
    const mv_oct_quality *quality = &oct->quality[bscan];
    mv_text_printf(caption, "B-scan %d, quality %.2f%s%s", bscan, quality->score,
                   *quality->doubt ? ", doubtful: " : "", quality->doubt);
    return MIVOX_OK;
}

/* The pictures show the rows that hold the retina, stretched in depth by at most 3 times. */
static void add_bscans(const mivox_context *context, drawing *work) {
    const mivox_oct *oct = work->oct;
    double top = (double)oct->size[1], bottom = 0;
    for (i64 i = 0; i < oct->size[0] * oct->size[2]; i++) {
        top = fmin(top, mv_oct_line(oct, MV_ILM, 0)[i]);
        bottom = fmax(bottom, mv_oct_line(oct, MV_BM, 0)[i]);
    }
    work->top = mv_clamp((i64)(top - 120 / oct->um[1]), 0, oct->size[1] - 1);
    work->bottom = mv_clamp((i64)(bottom + 200 / oct->um[1]), work->top + 1, oct->size[1]);
    work->width = oct->size[2] > 64 ? 640 : 1000; /* speckle compresses badly */
    work->zoom[0] = work->width / (double)oct->size[0];
    work->zoom[1] = fmin(3 * work->zoom[0] * oct->um[1] / oct->um[0],
                         0.52 * work->width / (double)(work->bottom - work->top));
    mv_report_section(&work->report, "B-scans");
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++)
        mv_report_key(&work->report, line_colours[boundary], mivox_oct_boundary_name(boundary));
    if (mv_oct_scanner_lines(oct))
        mv_report_key(&work->report, NO_DATA, "the scanner's lines, dashed");
    mv_report_frames(&work->report, context, (int)oct->size[2], (int)central_bscan(work), draw_bscan, work);
}

static void add_signal(drawing *work, const mv_oct_texture *textures) {
    const mivox_oct *oct = work->oct;
    mv_report *report = &work->report;
    mv_report_section(report, "Signal");
    const double ends[] = {0, (double)oct->size[2] - 1}, limit[] = {MV_DOUBTFUL_BELOW, MV_DOUBTFUL_BELOW};
    const mv_curve series[] = {
        {.y = &oct->quality->score,
         .count = oct->size[2],
         .stride = sizeof *oct->quality,
         .mark = MV_MARK_POINTS},
        {.name = "doubtful below", .x = ends, .y = limit, .count = 2, .mark = MV_MARK_DASHES},
    };
    if (oct->size[2] > 1)
        mv_report_plot(report, &(mv_plot){series, 2, "B-scan", .y_label = "quality"},
                       "Quality of each B-scan");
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
                                 const char *title, const char *path) {
    drawing work = {.oct = oct, .measures = measures};
    mv_report_begin(&work.report, "Retinal layers", title);
    add_facts(&work);
    mv_report_section(&work.report, "Thickness");
    if (mv_oct_has_maps(oct))
        add_maps(&work);
    else
        add_profiles(&work);
    add_bscans(context, &work);
    add_signal(&work, textures);
    return mv_report_save(&work.report, path);
}
