/* A small stroke font, so that pictures need no font files. */
#include <math.h>

#include "render/canvas.h"

enum { CAPITAL_HEIGHT = 6, GAP = 2 };

/* Each word is one stroke through points "xy". Capitals span y = 0 to 6, and tails reach 8. */
/* clang-format off */
static const char *const glyphs[128] = {
    [' '] = "",
    ['0'] = "103041453616050110", ['1'] = "012026 0646", ['2'] = "01103041420646",
    ['3'] = "01103041423323 334445361605", ['4'] = "36300444", ['5'] = "400002324345361605",
    ['6'] = "30100105163645443303", ['7'] = "004016", ['8'] = "1302011030414233130405163645443313",
    ['9'] = "16364541301001021343",
    ['A'] = "062046 1434", ['B'] = "033342413000063645443303", ['C'] = "4130100105163645",
    ['D'] = "00304145360600", ['E'] = "40000646 0333", ['F'] = "400006 0333", ['G'] = "41301001051636454323",
    ['H'] = "0006 4046 0343", ['I'] = "0020 1016 0626", ['J'] = "3035261605", ['K'] = "0006 4004 1346",
    ['L'] = "000646", ['M'] = "0600346066", ['N'] = "06004640", ['O'] = "104051554616050110",
    ['P'] = "06003041423303", ['Q'] = "104051554616050110 3557", ['R'] = "06003041423303 2346",
    ['S'] = "413010010213334445361605", ['T'] = "0040 2026", ['U'] = "000516364540", ['V'] = "002640",
    ['W'] = "0016325660", ['X'] = "0046 4006", ['Y'] = "002340 2326", ['Z'] = "00400646",
    ['a'] = "12324346 4414051646", ['b'] = "00063645433202", ['c'] = "321203051636", ['d'] = "40461605031242",
    ['e'] = "044443321203051636", ['f'] = "30201116 0232", ['g'] = "461605031242473818", ['h'] = "0006 02324346",
    ['i'] = "0000 0206", ['j'] = "1010 121708", ['k'] = "0006 320436", ['l'] = "000516",
    ['m'] = "0602526366 3236", ['n'] = "0602324346", ['o'] = "123243453616050312", ['p'] = "08023243453606",
    ['q'] = "48421203051646", ['r'] = "0206 031232", ['s'] = "4212031434453606", ['t'] = "10152636 0232",
    ['u'] = "0205164642", ['v'] = "022642", ['w'] = "0216335662", ['x'] = "0246 4206", ['y'] = "0226 421808",
    ['z'] = "02420646",
    ['.'] = "0606", [','] = "1607", [':'] = "0202 0606", ['-'] = "0333", ['+'] = "0343 2125", ['_'] = "0747",
    ['='] = "0242 0444", ['/'] = "0630", ['('] = "10020517", [')'] = "00121507",
    ['%'] = "0650 0010110100 4555564645", ['?'] = "01103041422324 2626",
};
/* clang-format on */

static const char *glyph_of(char letter) {
    const unsigned char code = (unsigned char)letter;
    return code < 128 && glyphs[code] ? glyphs[code] : glyphs['?'];
}

static int advance_of(const char *glyph) {
    int width = *glyph ? 0 : 1;
    for (const char *point = glyph; *point; point += *point == ' ' ? 1 : 2)
        if (*point - '0' > width)
            width = *point - '0';
    return width + GAP;
}

static void trace(mv_canvas *canvas, const char *text, double left, double top, double unit, double thickness,
                  mv_colour colour) {
    for (; *text; left += unit * advance_of(glyph_of(*text++)))
        for (const char *point = glyph_of(*text); *point; point += *point == ' ' ? 1 : 2)
            if (*point != ' ' && point[2] > ' ')
                mv_canvas_line(canvas, left + unit * (point[0] - '0'), top + unit * (point[1] - '0'),
                               left + unit * (point[2] - '0'), top + unit * (point[3] - '0'), thickness,
                               colour);
}

double mv_text_width(const char *text, double height) {
    double width = -GAP;
    for (; *text; text++)
        width += advance_of(glyph_of(*text));
    return width * height / CAPITAL_HEIGHT;
}

void mv_canvas_text(mv_canvas *canvas, double x, double y, const mv_lettering *lettering, const char *format,
                    ...) {
    char text[160];
    va_list arguments;
    va_start(arguments, format);
    mv_vformat(text, sizeof text, format, arguments);
    va_end(arguments);
    const double unit = lettering->height / CAPITAL_HEIGHT, thickness = fmax(1, 0.62 * unit);
    const double width = mv_text_width(text, lettering->height);
    /* Strokes are sharpest through the centres of pixels. */
    const double left = floor(x - lettering->anchor * width) + 0.5,
                 top = floor(y - lettering->height / 2) + 0.5;
    if (lettering->edged)
        trace(canvas, text, left, top, unit, thickness + 2.5, MV_BLACK);
    trace(canvas, text, left, top, unit, thickness, lettering->colour);
}
