#include "render/legend.h"

#include <math.h>
#include <string.h>

#include "core/numbers.h"

enum { LINE_HEIGHT = 18, SWATCH = 11, LETTER_HEIGHT = 9, GAP = 24, LONGEST_NAME = 40, ENTRY_SIZE = 72 };

static bool is_label(double value) {
    return fabs(value) >= 0.5 && fabs(value) < 0x1p62;
}

mv_colour mv_colour_of_label(const mivox_image *image, double value) {
    const mivox_label *label = is_label(value) ? mv_find_label(image, llround(value)) : NULL;
    return label && label->colour >= 0 ? (mv_colour)label->colour
                                       : mv_scale_colour(&(mv_scale){.map = MV_MAP_LABELS}, value);
}

static void add_label(mv_legend *legend, int64_t label) {
    int place = legend->count;
    while (place > 0 && legend->labels[place - 1] > label)
        place--;
    if (place > 0 && legend->labels[place - 1] == label)
        return;
    legend->has_more |= legend->count == MV_LEGEND_ENTRIES;
    if (place == MV_LEGEND_ENTRIES)
        return;
    legend->count += legend->count < MV_LEGEND_ENTRIES;
    memmove(legend->labels + place + 1, legend->labels + place,
            (size_t)(legend->count - 1 - place) * sizeof *legend->labels);
    legend->labels[place] = label;
}

void mv_legend_gather(mv_legend *legend, const mivox_image *image, const f32 *values, int64_t count) {
    *legend = (mv_legend){.image = image};
    for (int64_t i = 0; i < count; i++)
        if (is_label(values[i]) && (!i || values[i] != values[i - 1]))
            add_label(legend, llroundf(values[i]));
}

static const char *entry_text(const mv_legend *legend, int index, char text[static ENTRY_SIZE]) {
    if (index == legend->count)
        return "and more";
    const mivox_label *label = mv_find_label(legend->image, legend->labels[index]);
    const char *name = label ? label->name : "";
    mv_format(text, ENTRY_SIZE, "%lld  %.*s%s", (long long)legend->labels[index], LONGEST_NAME, name,
              strlen(name) > LONGEST_NAME ? "..." : "");
    return text;
}

static int column_width(const mv_legend *legend) {
    double widest = 0;
    for (int i = 0; i < legend->count + legend->has_more; i++)
        widest = fmax(widest, mv_text_width(entry_text(legend, i, (char[ENTRY_SIZE]){0}), LETTER_HEIGHT));
    return SWATCH + 6 + (int)ceil(widest) + GAP;
}

static int line_count(const mv_legend *legend, int width) {
    return (int)mv_ceil_div(legend->count + legend->has_more,
                            mv_max((width + GAP) / column_width(legend), 1));
}

int mv_legend_height(const mv_legend *legend, int width) {
    return legend->count ? line_count(legend, width) * LINE_HEIGHT + 10 : 0;
}

void mv_legend_draw(const mv_legend *legend, mv_canvas *canvas, int left, int top, int width, mv_colour ink) {
    const int lines = line_count(legend, width), step = column_width(legend);
    for (int i = 0; lines && i < legend->count + legend->has_more; i++) {
        const int x = left + i / lines * step, y = top + i % lines * LINE_HEIGHT + LINE_HEIGHT / 2;
        if (i < legend->count)
            mv_canvas_fill(canvas, x, y - SWATCH / 2, SWATCH, SWATCH,
                           mv_colour_of_label(legend->image, (double)legend->labels[i]));
        mv_canvas_text(canvas, x + SWATCH + 6, y, &(mv_lettering){.height = LETTER_HEIGHT, .colour = ink},
                       "%s", entry_text(legend, i, (char[ENTRY_SIZE]){0}));
    }
}
