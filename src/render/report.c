#include "render/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/files.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "render/markup.h"

/* The policy makes the browser itself refuse any request. */
static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
    "<link rel='icon' href='data:,'><style>\n"
    "body{max-width:1120px;margin:0 auto;padding:28px 20px;background:#f4f6f9;color:#1c232d;"
    "font:15px/1.5 system-ui,sans-serif;overflow-wrap:break-word}\n"
    "h1{margin:0;font-size:28px}header p{margin:0 0 18px}\n"
    "h2{margin:32px 0 12px;padding-bottom:4px;border-bottom:1px solid #d5dae2;font-size:19px}\n"
    "header p,footer,figcaption,.facts span{color:#586374}footer{margin-top:36px;font-size:13px}\n"
    ".facts,.keys,.figures{display:flex;flex-wrap:wrap;gap:12px;margin:12px 0;align-items:flex-start}\n"
    ".facts div,figure{box-sizing:border-box;max-width:100%;margin:0;padding:12px;background:#fff;"
    "border:1px solid #dfe3ea;border-radius:8px}\n"
    ".facts div{padding:10px 16px}.facts span{display:block;font-size:13px}.facts b{font-size:20px}\n"
    ".keys{gap:2px 16px;font-size:13px}\n"
    ".keys i{display:inline-block;width:12px;height:12px;margin:0 6px -1px 0;border-radius:3px}\n"
    ".warning{padding:10px 14px;background:#fff5dc;border-left:4px solid #e0a100;border-radius:4px}\n"
    "figure{overflow-x:auto}figure img,figure svg{display:block;max-width:100%;height:auto;margin:0 auto}\n"
    "figcaption{width:0;min-width:100%;margin-top:6px;font-size:13px}[hidden]{display:none!important}\n"
    "table{border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}\n"
    "th,td{padding:4px 10px;text-align:right}tr>:first-child{text-align:left}\n"
    "th{border-bottom:1px solid #9aa3af}tr:nth-child(odd) td{background:#f4f6f9}\n"
    ".frames input{display:block;width:100%;margin:10px 0 0}\n"
    "</style>\n<title>";

static const char script[] =
    "<script>\n"
    "for (const figure of document.querySelectorAll('.frames')) {\n"
    "  const slider = figure.querySelector('input'), pictures = figure.querySelectorAll('img');\n"
    "  const show = () => {\n"
    "    pictures.forEach((picture, index) => picture.hidden = index != slider.value);\n"
    "    figure.querySelector('figcaption').textContent = pictures[slider.value].alt;\n"
    "  };\n"
    "  slider.addEventListener('input', show);\n"
    "  figure.addEventListener('click', () => slider.focus({preventScroll: true}));\n"
    "  figure.addEventListener('wheel', event => {\n"
    "    const before = slider.value;\n"
    "    slider.value = Number(before) + Math.sign(event.deltaY);\n"
    "    if (slider.value != before) event.preventDefault();\n"
    "    show();\n"
    "  }, {passive: false});\n"
    "  show();\n"
    "}\n"
    "</script>\n";

static void put(mv_report *report, const char *markup) {
    mv_text_append(&report->html, markup, strlen(markup));
}

static void put_between(mv_report *report, const char *before, const char *text, const char *after) {
    put(report, before);
    mv_text_html(&report->html, text);
    put(report, after);
}

/* Expands to the body of a function whose last arguments are `format, ...`. */
#define PUT_FORMATTED(before, after)                                                                         \
    do {                                                                                                     \
        char text[MV_MESSAGE_SIZE];                                                                          \
        va_list arguments;                                                                                   \
        va_start(arguments, format);                                                                         \
        mv_vformat(text, sizeof text, format, arguments);                                                    \
        va_end(arguments);                                                                                   \
        put_between(report, before, text, after);                                                            \
    } while (0)

/* Ends the open table, and the open row unless it is of this class. NULL is for parts that stand alone. */
static void enter_row(mv_report *report, const char *row) {
    if (report->columns)
        put(report, "</table></figure>\n");
    report->columns = 0;
    if (report->row && row && strcmp(report->row, row) == 0)
        return;
    if (report->row)
        put(report, "</div>\n");
    if (row)
        put_between(report, "<div class='", row, "'>\n");
    report->row = row;
}

bool mv_report_check(mv_report *report, mivox_status status) {
    if (status && !report->status) {
        report->status = status;
        mv_format(report->message, sizeof report->message, "%s", mivox_error_message());
    }
    return !report->status;
}

void mv_report_begin(mv_report *report, const char *title, const char *subtitle) {
    *report = (mv_report){0};
    put_between(report, head, title, "</title></head>\n<body>");
    put_between(report, "<header><h1>", title, "</h1>");
    put_between(report, "<p>", subtitle, "</p></header>\n");
}

mivox_status mv_report_save(mv_report *report, const char *path) {
    enter_row(report, NULL);
    put(report,
        "<footer>Made by mivox " MIVOX_VERSION ". For research: mivox is not a medical device.</footer>\n");
    put(report, script);
    put(report, "</body></html>\n");
    if (!report->status)
        return mv_text_save(&report->html, path);
    mv_text_discard(&report->html);
    return mv_fail(report->status, "%s", report->message);
}

void mv_report_section(mv_report *report, const char *heading) {
    enter_row(report, NULL);
    put_between(report, "<h2>", heading, "</h2>\n");
}

void mv_report_text(mv_report *report, const char *format, ...) {
    enter_row(report, NULL);
    PUT_FORMATTED("<p>", "</p>\n");
}

void mv_report_warning(mv_report *report, const char *format, ...) {
    enter_row(report, NULL);
    PUT_FORMATTED("<p class='warning'>", "</p>\n");
}

void mv_report_fact(mv_report *report, const char *label, const char *format, ...) {
    enter_row(report, "facts");
    put_between(report, "<div><span>", label, "</span>");
    PUT_FORMATTED("<b>", "</b></div>\n");
}

void mv_report_key(mv_report *report, mv_colour colour, const char *name) {
    enter_row(report, "keys");
    mv_text_printf(&report->html, "<span><i style='background:#%06x'></i>", colour);
    put_between(report, "", name, "</span>\n");
}

static mivox_status write_picture(mv_text *html, const mv_canvas *canvas, bool jpeg, bool hidden,
                                  const char *caption) {
    mv_text bytes = {0};
    const mivox_status status = jpeg ? mv_canvas_jpeg(canvas, &bytes) : mv_canvas_png(canvas, &bytes);
    mv_text_printf(html, "<img%s width='%d' height='%d' alt='", hidden ? " hidden" : "", canvas->width,
                   canvas->height);
    mv_text_html(html, caption);
    mv_text_printf(html, "' src='data:image/%s;base64,", jpeg ? "jpeg" : "png");
    mv_text_base64(html, bytes.data, bytes.length);
    mv_text_printf(html, "'>\n");
    mv_text_discard(&bytes);
    return !status && html->failed ? mv_fail_memory() : status;
}

void mv_report_picture(mv_report *report, const mv_canvas *canvas, const mv_scale *scale,
                       const char *caption) {
    if (report->status)
        return;
    enter_row(report, "figures");
    put(report, "<figure>");
    mv_report_check(report, write_picture(&report->html, canvas, false, false, caption));
    if (scale)
        mv_colour_bar_svg(&report->html, scale);
    put_between(report, "<figcaption>", caption, "</figcaption></figure>\n");
}

void mv_report_plot(mv_report *report, const mv_plot *plot, const char *caption) {
    enter_row(report, "figures");
    put(report, "<figure>");
    mv_plot_svg(&report->html, plot);
    put_between(report, "<figcaption>", caption, "</figcaption></figure>\n");
}

void mv_report_table(mv_report *report, const char *const *headings, const char *caption) {
    enter_row(report, "figures");
    put_between(report, "<figure><figcaption>", caption, "</figcaption><table><tr>");
    for (report->cells = 0; headings[report->columns]; report->columns++)
        put_between(report, "<th>", headings[report->columns], "</th>");
}

void mv_report_cell(mv_report *report, const char *format, ...) {
    if (report->columns)
        PUT_FORMATTED(report->cells++ % report->columns ? "<td>" : "\n<tr><td>", "</td>");
}

void mv_report_number(mv_report *report, double number, int decimals) {
    if (isfinite(number))
        mv_report_cell(report, "%.*f", decimals, number);
    else
        mv_report_cell(report, "\xE2\x80\x93");
}

typedef struct frames {
    mv_frame_fn draw;
    void *shared;
    int count, shown;
    mv_text *pictures;
} frames;

static mivox_status write_frame(void *shared, int64_t frame, int worker) {
    (void)worker;
    const frames *all = shared;
    mv_canvas canvas = {0};
    mv_text caption = {0};
    mivox_status status = all->draw(all->shared, (int)frame, &canvas, &caption);
    if (!caption.length)
        mv_text_printf(&caption, "%d of %d", (int)frame + 1, all->count);
    if (!status)
        status = write_picture(&all->pictures[frame], &canvas, true, frame != all->shown, caption.data);
    mv_text_discard(&caption);
    mv_canvas_destroy(&canvas);
    return status;
}

void mv_report_frames(mv_report *report, const mivox_context *context, int count, int shown, mv_frame_fn draw,
                      void *shared) {
    if (count < 1 || report->status)
        return;
    frames all = {draw, shared, count, (int)mv_clamp(shown, 0, count - 1),
                  calloc((size_t)count, sizeof(mv_text))};
    if (!all.pictures) {
        report->html.failed = true;
        return;
    }
    const bool drawn = mv_report_check(report, mv_parallel(context, count, write_frame, &all));
    enter_row(report, "figures");
    put(report, "<figure class='frames'>");
    for (int i = 0; i < count; i++) {
        if (drawn)
            mv_text_append(&report->html, all.pictures[i].data, all.pictures[i].length);
        mv_text_discard(&all.pictures[i]);
    }
    free(all.pictures);
    mv_text_printf(&report->html,
                   "<input type='range' aria-label='Picture' min='0' max='%d' value='%d'%s>"
                   "<figcaption></figcaption></figure>\n",
                   count - 1, all.shown, count == 1 ? " hidden" : "");
}
