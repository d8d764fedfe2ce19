#include "ops/arrays/elements.h"
#include "ops/arrays/line_formulas.h"

typedef struct line_filter { /* a mivox_array_line */
    int stride, length, size, before, reduction, border;
    f64 value;
} line_filter;

#define EACH(statement)                                                                                      \
    { statement; }
#define RESULT result
#define EXTREME(best, value, most) mv_extreme(best, value, most)
#define TAP(k)                                                                                               \
    (is_inside ? mv_element(in, type, start + (first + (k)) * line.stride)                                   \
               : tap(in, type, line, start, first + (k)))

DEVICE f64 tap(GLOBAL const u8 *in, int type, line_filter line, int start, int place) {
    place = mv_array_index(place, line.length, line.border);
    return place < 0 ? line.value : mv_element(in, type, start + place * line.stride);
}

DEVICE f64 reduce(GLOBAL const u8 *in, int type, line_filter line, GLOBAL const f64 *weights, int start,
                  int first, bool is_inside) {
    f64 result;
    MV_REDUCE_LINE(line, weights)
    return result;
}

KERNEL(filter_line, 256)
(GLOBAL const u8 *RESTRICT in, int in_type, GLOBAL u8 *RESTRICT out, int out_type, int count,
 line_filter line, GLOBAL const f64 *RESTRICT weights) {
    FOR_ITEMS (item, count) {
        const int place = (int)((u32)item / (u32)line.stride % (u32)line.length);
        const int start = (int)item - place * line.stride, first = place - line.before;
        f64 result;
        if (first >= 0 && first + line.size <= line.length)
            MV_WITH_USUAL_TYPE(in_type, result = reduce(in, KNOWN, line, weights, start, first, true))
        else
            result = reduce(in, in_type, line, weights, start, first, false);
        mv_set_element(out, out_type, item, result);
    }
}
