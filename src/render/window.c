#include "render/window.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "core/numbers.h"
#include "core/text.h"

enum { MOST_SAMPLES = 100000 };

mivox_status mv_window_parse(const char *name, const char *text, mv_grey_window *window) {
    static const char *const presets[] = {"auto", "full", "brain", "soft", "lung", "bone", NULL};
    static const char *const ranges[] = {"0.5%,99.5%", "0%,100%",   "0,80",
                                         "-160,240",   "-1350,150", "-500,1300"};
    *window = (mv_grey_window){0};
    if (!strchr(text, ',')) {
        mv_value preset;
        if (!*text || strchr("+-.0123456789", *text))
            return mv_fail(MIVOX_ERROR_ARGUMENT, "%s must be LOW,HIGH or a name such as auto, not '%s'", name,
                           text);
        MV_TRY(mv_param_parse(&(mv_param){.name = name, .kind = MV_PARAM_CHOICE, .choices = presets}, text,
                              &preset));
        window->automatic = preset.integer == 0;
        text = ranges[preset.integer];
    }
    const mv_param level = {.name = name, .kind = MV_PARAM_LEVEL, .low = -1e38, .high = 1e38};
    const size_t length = strcspn(text, ",");
    char low[MV_MESSAGE_SIZE];
    mv_format(low, sizeof low, "%.*s", (int)length, text);
    MV_TRY(mv_param_parse(&level, low, &window->ends[0]));
    window->ends[0].text = NULL;
    MV_TRY(mv_param_parse(&level, text + length + 1, &window->ends[1]));
    if (window->ends[0].percent == window->ends[1].percent &&
        !(window->ends[0].number < window->ends[1].number))
        return mv_fail(MIVOX_ERROR_ARGUMENT, "%s is LOW,HIGH, and LOW must be the lower: '%s'", name, text);
    return MIVOX_OK;
}

static int ascending(const void *a, const void *b) {
    return (*(const f32 *)a > *(const f32 *)b) - (*(const f32 *)a < *(const f32 *)b);
}

/* A sorted sample of the finite values that includes the least and the greatest. Gives its size. */
static int64_t sort_sample(const f32 *values, int64_t count, f32 *sample) {
    const int64_t stride = mv_ceil_div(count, MOST_SAMPLES) | 1;
    f32 least = INFINITY, greatest = -INFINITY;
    int64_t size = 0;
    for (int64_t i = 0, next = 0; i < count; i++) {
        if (!isfinite(values[i]))
            continue;
        least = values[i] < least ? values[i] : least;
        greatest = values[i] > greatest ? values[i] : greatest;
        if (i >= next) {
            sample[size++] = values[i];
            next = i + stride;
        }
    }
    sample[size] = size ? least : 0;
    sample[size + 1] = size ? greatest : 0;
    qsort(sample, (size_t)size + 2, sizeof *sample, ascending);
    return size + 2;
}

static double level_of(const mv_value *end, const f32 *sorted, int64_t count) {
    return end->percent ? sorted[llround(end->number / 100 * (double)(count - 1))] : end->number;
}

mivox_status mv_window_fit(const mv_grey_window *window, const f32 *values, int64_t count, mv_scale *scale) {
    f32 *sorted = malloc((MOST_SAMPLES + 2) * sizeof *sorted);
    if (!sorted)
        return mv_fail_memory();
    const int64_t size = sort_sample(values, count, sorted);
    /* A flat background must not decide the top of the window, nor a CT's padding the bottom. */
    int64_t background = 0;
    while (window->automatic && sorted[background] == sorted[0] && sorted[0] < sorted[size - 1])
        background++;
    const int64_t padding = sorted[0] < -1024 && sorted[background] < sorted[size - 1] ? background : 0;
    scale->low = level_of(&window->ends[0], sorted + padding, size - padding);
    scale->high = level_of(&window->ends[1], sorted + background, size - background);
    free(sorted);
    if (window->automatic && scale->map == MV_MAP_DIVERGING) {
        scale->high = fmax(fabs(scale->low), fabs(scale->high));
        scale->low = -scale->high;
    }
    if (scale->high <= scale->low) { /* one value alone is shown in the middle of the colours */
        const double reach = scale->low != 0 ? fabs(scale->low) : 1;
        scale->high = scale->low + reach;
        scale->low -=
            window->ends[0].percent && (scale->low != 0 || scale->map == MV_MAP_DIVERGING) ? reach : 0;
    }
    return MIVOX_OK;
}
