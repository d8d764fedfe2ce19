/* An HTML report: one file that needs no network.
 *
 *   mv_report report;
 *   mv_report_begin(&report, "Retinal layers", file_name);
 *   mv_report_fact(&report, "Central thickness", "%.0f µm", thickness);
 *   mv_report_section(&report, "Maps");
 *   mv_report_picture(&report, &canvas, &scale, "Total thickness");
 *   return mv_report_save(&report, path);
 *
 * Parts appear in the order of the calls. Facts, keys, and figures (pictures, plots, tables) that follow
 * each other share a row while they fit in the page's 1120 pixels. All text is UTF-8 and is escaped. The
 * first failure is kept until mv_report_save, which must end every report. Nothing is borrowed. */
#ifndef MV_RENDER_REPORT_H
#define MV_RENDER_REPORT_H

#include <mivox/context.h>

#include "render/canvas.h"
#include "render/plot.h"

typedef struct mv_report {
    mv_text html;
    const char *row;    /* the class of the open row of parts, or NULL */
    int columns, cells; /* of the open table; no columns if there is none */
    mivox_status status;
    char message[MV_MESSAGE_SIZE];
} mv_report;

void mv_report_begin(mv_report *report, const char *title, const char *subtitle);
/* Writes the file, whole or not at all, and frees the report. */
mivox_status mv_report_save(mv_report *report, const char *path);
/* Keeps a failure of the caller's own, such as in drawing. True while nothing has failed. */
bool mv_report_check(mv_report *report, mivox_status status);

void mv_report_section(mv_report *report, const char *heading);
MV_PRINTF(2) void mv_report_text(mv_report *report, const char *format, ...);
/* A paragraph that stands out. */
MV_PRINTF(2) void mv_report_warning(mv_report *report, const char *format, ...);
/* A headline figure, on a tile. */
MV_PRINTF(3) void mv_report_fact(mv_report *report, const char *label, const char *format, ...);
/* Says what a colour in the pictures stands for. */
void mv_report_key(mv_report *report, mv_colour colour, const char *name);

/* With a colour bar, unless `scale` is NULL. */
void mv_report_picture(mv_report *report, const mv_canvas *canvas, const mv_scale *scale,
                       const char *caption);
void mv_report_plot(mv_report *report, const mv_plot *plot, const char *caption);

/* Starts a table whose `headings` end with NULL. Cells then fill it row by row. */
void mv_report_table(mv_report *report, const char *const *headings, const char *caption);
MV_PRINTF(2) void mv_report_cell(mv_report *report, const char *format, ...);
/* A cell with that many decimals, or a dash if the number is not finite. */
void mv_report_number(mv_report *report, double number, int decimals);

/* Creates and draws the canvas of one frame, and may append a caption. Runs on several threads at once. */
typedef mivox_status (*mv_frame_fn)(void *shared, int frame, mv_canvas *canvas, mv_text *caption);

/* Pictures to scroll through with a slider, the wheel or the arrow keys, starting at frame `shown`. */
void mv_report_frames(mv_report *report, const mivox_context *context, int count, int shown, mv_frame_fn draw,
                      void *shared);

#endif
