/* The B-scans of the report. The browser draws the lines over them, so that each can be hidden. */
#include <math.h>
#include <string.h>

#include "apps/oct/results.h"
#include "core/memory.h"
#include "render/markup.h"
#include "render/window.h"

/* Depths travel as 16 bits, in quarters of a pixel. */
enum { MOST_POINTS = 256, MOST_FLUID_COLUMNS = 512, QUARTERS = 4, MISSING = 0xFFFF, EN_FACE = 290 };

static const mv_colour line_colours[MV_BOUNDARIES] = {0xFF4040, 0xFFA020, 0xF5F030, 0x40E060,
                                                      0x30D8F0, 0x2860FF, 0xA020F0, 0xFF2090};
static const mv_colour fluid_colours[MV_FLUIDS] = {0xFF5030, 0x2890FF, 0x30D060};
static const mv_colour shade_colour = 0xFFC000, gap_colour = 0xF0E6FF;
const char *const mv_oct_fluid_titles[MV_FLUIDS] = {"Fluid within the retina", "Fluid under the retina",
                                                    "Under the epithelium"};

static const char style[] =
    "<style>.frames{display:grid;flex:1 1 500px}.frames img,.frames canvas{grid-area:1/1;width:100%}"
    ".frames canvas{height:0;min-height:100%}.shown{flex-basis:100%;font-size:13px}"
    ".shown label{display:inline-block;margin-right:12px}"
    ".shown i{display:inline-block;width:12px;height:12px;margin:0 4px -1px;border-radius:3px}</style>\n";

static const char script[] =
    "const figure = document.querySelector('.frames'), slider = figure.querySelector('input');\n"
    "const canvas = figure.appendChild(document.createElement('canvas')), pen = canvas.getContext('2d');\n"
    "const boxes = [...document.querySelectorAll('.shown input')], box = name => boxes.find(b => b.name == "
    "name);\n"
    "const map = document.querySelector('.frames + figure img');\n"
    "const unpack = text => new Uint16Array(Uint8Array.from(atob(text), c => c.charCodeAt(0)).buffer);\n"
    "function stretches(depths, paint) {\n"
    "  for (let start = 0, end; start < points; start = end + 1) {\n"
    "    for (end = start; end < points && depths[end] != 65535;) end++;\n"
    "    if (end > start) paint(Array.from({length: end - start}, (_, i) => start + i));\n"
    "  }\n"
    "}\n"
    "function draw() {\n"
    "  const picture = figure.querySelector('img'), data = unpack(bscans[slider.value]);\n"
    "  const width = canvas.width = 1600;\n"
    "  const height = canvas.height = width * picture.getAttribute('height') / "
    "picture.getAttribute('width');\n"
    "  const x = i => (i + 0.5) * width / points, y = depth => (depth / 4 - first) * height / rows;\n"
    "  const row = n => data.subarray(n * points, (n + 1) * points), known = doubt => doubt == 65535 ? 0 : "
    "doubt;\n"
    "  const trace = (depths, some, shift) => some.forEach(i => pen.lineTo(x(i), y(depths[i] + shift(i))));\n"
    "  pen.globalAlpha = 0.4;\n"
    "  for (let i = 25 * points; i < data.length; i += 4) {\n"
    "    const [column, top, end, kind] = data.subarray(i, i + 4), edge = n => Math.round(n * width / "
    "columns);\n"
    "    pen.fillStyle = box('fluid' + kind).value;\n"
    "    if (box('fluid' + kind).checked)\n"
    "      pen.fillRect(edge(column), y(4 * top), edge(column + 1) - edge(column), y(4 * end) - y(4 * "
    "top));\n"
    "  }\n"
    "  for (let i = 0; i < points; i++) {\n"
    "    const left = Math.round(i * width / points), wide = Math.round((i + 1) * width / points) - left;\n"
    "    const worst = Math.max(...boxes.slice(0, 8).map((b, n) => b.checked * known(row(8 + n)[i])));\n"
    "    pen.fillStyle = box('doubt').value;\n"
    "    pen.globalAlpha = 0.13;\n"
    "    if (box('doubt').checked && worst > uncertain) pen.fillRect(left, 0, wide, height);\n"
    "  }\n"
    "  pen.lineWidth = 2;\n"
    "  boxes.slice(0, 8).forEach((shown, n) => {\n"
    "    if (!shown.checked) return;\n"
    "    pen.fillStyle = pen.strokeStyle = shown.value;\n"
    "    stretches(row(n), some => {\n"
    "      pen.globalAlpha = 0.25 * box('doubt').checked;\n"
    "      pen.beginPath();\n"
    "      trace(row(n), some, i => -known(row(8 + n)[i]));\n"
    "      trace(row(n), [...some].reverse(), i => known(row(8 + n)[i]));\n"
    "      pen.fill();\n"
    "      pen.globalAlpha = 1;\n"
    "      pen.beginPath();\n"
    "      trace(row(n), some, () => 0);\n"
    "      pen.stroke();\n"
    "    });\n"
    "  });\n"
    "  pen.globalAlpha = 1;\n"
    "  pen.fillStyle = pen.strokeStyle = '#fff';\n"
    "  pen.font = '24px sans-serif';\n"
    "  pen.textAlign = 'center';\n"
    "  ['hole', 'optic disc'].forEach((name, n) => stretches(row(24).map(gap => gap == n + 1 ? 0 : 65535), "
    "some => {\n"
    "    const from = x(some[0] - 0.5), to = x(some.at(-1) + 0.5);\n"
    "    pen.fillRect(from, height - 12, to - from, 5);\n"
    "    pen.fillText(name, Math.min(Math.max((from + to) / 2, 60), width - 60), height - 22);\n"
    "  }));\n"
    "  pen.setLineDash([8, 8]);\n"
    "  for (let n = 16; n < 24 && box('scanner')?.checked; n++)\n"
    "    stretches(row(n), some => (pen.beginPath(), trace(row(n), some, () => 0), pen.stroke()));\n"
    "  const place = (Number(slider.value) + 0.5) / bscans.length;\n"
    "  if (map) marker.style.top = map.offsetTop + map.height * (flipped ? 1 - place : place) + 'px';\n"
    "}\n"
    "const marker = document.createElement('div');\n"
    "if (map) {\n"
    "  map.parentNode.style.position = 'relative';\n"
    "  marker.style.cssText = "
    "'position:absolute;left:6px;right:6px;height:1px;background:#0c6;pointer-events:none';\n"
    "  map.after(marker);\n"
    "  map.addEventListener('click', event => {\n"
    "    const place = event.offsetY / map.height;\n"
    "    slider.value = Math.floor((flipped ? 1 - place : place) * bscans.length);\n"
    "    slider.dispatchEvent(new Event('input'));\n"
    "  });\n"
    "}\n"
    "boxes.forEach(b => b.addEventListener('change', draw));\n"
    "document.querySelector('.shown button').addEventListener('click', () => {\n"
    "  const shown = !boxes.some(b => b.checked);\n"
    "  boxes.forEach(b => b.checked = shown);\n"
    "  draw();\n"
    "});\n"
    "new MutationObserver(draw).observe(figure.querySelector('figcaption'), {childList: true});\n";

typedef struct view {
    const mivox_oct *oct;
    i64 top, bottom; /* the rows that are shown */
    int width, height, points, fluid_columns;
} view;

static mivox_status draw_bscan(void *shared, int bscan, mv_canvas *canvas, mv_text *caption) {
    const view *work = shared;
    const mivox_oct *oct = work->oct;
    const i64 columns = oct->size[0], rows = work->bottom - work->top;
    MV_TRY(mv_canvas_create(canvas, work->width, work->height, MV_BLACK));
    f32 *values = mv_alloc((size_t)(columns * rows) * sizeof *values);
    if (!values)
        return MIVOX_ERROR_MEMORY;
    const u8 *pixels = oct->pixels + (bscan * oct->size[1] + work->top) * columns;
    for (i64 i = 0; i < columns * rows; i++)
        values[i] = pixels[i];
    mv_canvas_paint(canvas, values, (int)columns, (int)rows, &(mv_scale){.map = MV_MAP_GREY, .high = 255});
    mv_free(values);
    const mv_oct_quality *quality = &oct->quality[bscan];
    mv_text_printf(caption, "B-scan %d", bscan);
    if (isfinite(quality->uncertainty))
        mv_text_printf(caption, ", lines off by about %.1f %s on average",
                       quality->uncertainty * (oct->spacing_assumed ? 1 : oct->um[1]),
                       oct->spacing_assumed ? "pixels" : "µm");
    if (*quality->doubt)
        mv_text_printf(caption, ", doubtful: %s", quality->doubt);
    return MIVOX_OK;
}

/* The pictures show the rows that hold the retina, stretched in depth by at most 3 times. */
static view frame_retina(const mivox_oct *oct) {
    double top = (double)oct->size[1], bottom = 0;
    for (i64 i = 0; i < MV_BOUNDARIES * oct->size[0] * oct->size[2]; i++) {
        top = oct->depths[i] < top ? oct->depths[i] : top;
        bottom = oct->depths[i] > bottom ? oct->depths[i] : bottom;
    }
    view work = {oct, .top = mv_clamp((i64)(top - 120 / oct->um[1]), 0, oct->size[1] - 1)};
    work.bottom = mv_clamp((i64)(bottom + 200 / oct->um[1]), work.top + 1, oct->size[1]);
    work.width = oct->size[2] > 64 ? 640 : 1000; /* speckle compresses badly */
    const double shape = (double)(work.bottom - work.top) * oct->um[1] / ((double)oct->size[0] * oct->um[0]);
    work.height = (int)ceil(work.width * fmin(fmax(3 * shape, 0.1), 0.52));
    work.points = (int)mv_min(oct->size[0], MOST_POINTS);
    work.fluid_columns = (int)mv_min(oct->size[0], MOST_FLUID_COLUMNS);
    return work;
}

static void put_number(mv_text *bytes, i64 number) {
    mv_text_append(bytes, (const char[]){(char)(number & 255), (char)(number >> 8)}, 2);
}

static i64 column_of(const view *work, int point, int count) {
    return work->oct->size[0] * (2 * point + 1) / (2 * count);
}

/* `lines` may be NULL. */
static void put_lines(const view *work, const f32 *lines, i64 bscan, mv_text *bytes) {
    const i64 *size = work->oct->size;
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++)
        for (int point = 0; point < work->points; point++) {
            const f32 depth =
                lines ? lines[(boundary * size[2] + bscan) * size[0] + column_of(work, point, work->points)]
                      : NAN;
            put_number(bytes,
                       depth >= 0 && QUARTERS * depth < MISSING - 1 ? lroundf(QUARTERS * depth) : MISSING);
        }
}

/* Each stretch of a column is its column, first row, end and kind. */
static void put_fluid(const view *work, const u8 *fluid, i64 bscan, mv_text *bytes) {
    const i64 width = work->oct->size[0];
    for (int point = 0; point < work->fluid_columns; point++) {
        const u8 *labels =
            fluid + bscan * width * work->oct->size[1] + column_of(work, point, work->fluid_columns);
        for (i64 start = work->top, end; start < work->bottom; start = end) {
            for (end = start + 1; end < work->bottom && labels[end * width] == labels[start * width];)
                end++;
            const i64 numbers[] = {point, start, end, labels[start * width] - 1};
            for (size_t i = 0; labels[start * width] && i < MV_COUNT(numbers); i++)
                put_number(bytes, numbers[i]);
        }
    }
}

static void put_script(const view *work, const u8 *fluid, mv_text *html) {
    const mivox_oct *oct = work->oct;
    const mivox_image *scanner = mv_oct_scanner_lines(oct);
    mv_text_printf(html,
                   "<script>{\nconst points = %d, columns = %d, first = %lld, rows = %lld, uncertain = %.0f, "
                   "flipped = %d, bscans = [\n",
                   work->points, work->fluid_columns, (long long)work->top,
                   (long long)(work->bottom - work->top), QUARTERS * MV_UNCERTAIN_UM / oct->um[1],
                   mv_oct_is_flipped(oct));
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++) {
        mv_text bytes = {0};
        put_lines(work, oct->depths, bscan, &bytes);
        put_lines(work, oct->uncertainty, bscan, &bytes);
        put_lines(work, scanner ? scanner->buffer.host : NULL, bscan, &bytes);
        for (int point = 0; point < work->points; point++)
            put_number(&bytes, oct->gaps[bscan * oct->size[0] + column_of(work, point, work->points)]);
        put_fluid(work, fluid, bscan, &bytes);
        html->failed |= bytes.failed;
        mv_text_printf(html, "'");
        mv_text_base64(html, bytes.data, bytes.length);
        mv_text_printf(html, "',\n");
        mv_text_discard(&bytes);
    }
    mv_text_printf(html, "];\n%s}</script>\n", script);
}

static void put_switch(mv_text *html, const char *name, mv_colour colour, const char *label) {
    mv_text_printf(
        html,
        "<label><input type='checkbox' name='%s' value='#%06x' checked><i style='background:#%06x'></i>%s"
        "</label>\n",
        name, colour, colour, label);
}

static void put_switches(const mivox_oct *oct, mv_text *html) {
    mv_text_printf(html, "%s<div class='shown'>", style);
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++)
        put_switch(html, mivox_oct_boundary_name(boundary), line_colours[boundary],
                   mivox_oct_boundary_name(boundary));
    if (mv_oct_scanner_lines(oct))
        put_switch(html, "scanner", MV_OCT_NO_DATA, "The scanner's lines, dashed");
    mv_text_printf(html, "<br>");
    put_switch(html, "doubt", shade_colour, "Expected error, and shade where it is large");
    for (int kind = 0; kind < MV_FLUIDS; kind++)
        put_switch(html, (const char *[]){"fluid0", "fluid1", "fluid2"}[kind], fluid_colours[kind],
                   mv_oct_fluid_titles[kind]);
    mv_text_printf(html, "<button>Hide or show all</button></div>\n");
}

/* The mean of a column's outer bands, on which the vessels cast their shadows. */
static f32 outer_brightness(const mivox_oct *oct, i64 bscan, i64 x) {
    const f32 top = mv_oct_line(oct, MV_OS_RPE, bscan)[x];
    if (isnan(top))
        return NAN;
    const i64 first = mv_clamp((i64)(top - 30 / oct->um[1]), 0, oct->size[1] - 1);
    const i64 end = mv_clamp((i64)(top + 40 / oct->um[1]), first + 1, oct->size[1]);
    i64 sum = 0;
    for (i64 y = first; y < end; y++)
        sum += oct->pixels[(bscan * oct->size[1] + y) * oct->size[0] + x];
    return (f32)sum / (f32)(end - first);
}

static void tint_lesions(const mivox_oct *oct, mv_canvas *canvas) {
    for (int y = 0; y < canvas->height; y++)
        for (int x = 0; x < canvas->width; x++) {
            const i64 row = oct->size[2] * (2 * y + 1) / (2 * canvas->height);
            const i64 bscan = mv_oct_is_flipped(oct) ? oct->size[2] - 1 - row : row;
            const i64 column = oct->size[0] * (2 * x + 1) / (2 * canvas->width);
            const int gap = oct->gaps[bscan * oct->size[0] + column];
            if (gap == MV_HOLE || gap == MV_DISC)
                mv_canvas_blend(canvas, x, y, gap_colour, 0.9);
            for (int kind = MV_FLUIDS - 1; kind >= 0; kind--)
                mv_canvas_blend(
                    canvas, x, y, fluid_colours[kind],
                    fmin(mv_oct_fluid_in_column(oct, kind, bscan, column, NULL) * oct->um[1] / 100, 0.6));
        }
}

static mivox_status add_en_face(mv_report *report, const mivox_oct *oct, f32 *values) {
    const i64 columns = oct->size[0], rows = oct->size[2];
    for (i64 i = 0; i < columns * rows; i++)
        values[i] =
            outer_brightness(oct, mv_oct_is_flipped(oct) ? rows - 1 - i / columns : i / columns, i % columns);
    mv_scale scale = {.map = MV_MAP_GREY};
    mv_grey_window window;
    MV_TRY(mv_window_parse("window", "0.5%,99.9%", &window));
    MV_TRY(mv_window_fit(&window, values, columns * rows, &scale));
    mv_canvas canvas;
    MV_TRY(mv_oct_map_canvas(oct, EN_FACE, &canvas));
    mv_canvas_paint(&canvas, values, (int)columns, (int)rows, &scale);
    tint_lesions(oct, &canvas);
    mv_report_picture(
        report, &canvas, NULL,
        "En face: the outer bands, with fluid in colour and a hole or the disc pale. Click for a B-scan.");
    mv_canvas_destroy(&canvas);
    return MIVOX_OK;
}

void mv_oct_add_viewer(mv_report *report, const mivox_context *context, const mivox_oct *oct, const u8 *fluid,
                       int shown) {
    view work = frame_retina(oct);
    mv_report_frames(report, context, (int)oct->size[2], shown, draw_bscan, &work);
    if (mv_oct_has_maps(oct)) {
        f32 *values = mv_alloc((size_t)(oct->size[0] * oct->size[2]) * sizeof *values);
        mv_report_check(report, values ? add_en_face(report, oct, values) : MIVOX_ERROR_MEMORY);
        mv_free(values);
    }
    put_switches(oct, &report->html);
    put_script(&work, fluid, &report->html);
}
