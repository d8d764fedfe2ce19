#include "render/colour.h"

#include <math.h>

#include "core/numbers.h"

const char *const mv_colour_map_names[] = {"grey", "viridis", "inferno", "diverging", "labels", NULL};

enum { STOPS = 9 };

/* Viridis and inferno (van der Walt and Smith, CC0) are sampled at nine even stops. */
static const mv_colour stops[][STOPS] = {
    [MV_MAP_VIRIDIS] = {0x440154, 0x472D7B, 0x3B528B, 0x2C728E, 0x21918C, 0x28AE80, 0x5EC962, 0xADDC30,
                        0xFDE725},
    [MV_MAP_INFERNO] = {0x000004, 0x210C4A, 0x57106E, 0x8A226A, 0xBC3754, 0xE45A31, 0xF98E09, 0xF9CB35,
                        0xFCFFA4},
    [MV_MAP_DIVERGING] = {0x1C4A94, 0x3F78BD, 0x7FAAD8, 0xC0D6EA, 0xF6F6F4, 0xF3C9B5, 0xE69277, 0xCB5543,
                          0x9C1B24},
    [MV_MAP_HEAT] = {0x000004, 0x06164A, 0x0A2C86, 0x0C47BA, 0x1168DE, 0x1C8DF0, 0x39B3F7, 0x75D8FB,
                     0xC4F6FF},
};

mv_colour mv_colour_mix(mv_colour from, mv_colour to, double share) {
    mv_colour mixed = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        const double a = from >> shift & 0xFF, b = to >> shift & 0xFF;
        mixed |= (mv_colour)(a + (b - a) * share + 0.5) << shift;
    }
    return mixed;
}

mv_colour mv_label_colour(int64_t label) {
    static const mv_colour colours[] = {0xFF4D4D, 0x3DDC6B, 0x4D9BFF, 0xFFD83D, 0xE066FF, 0x35E0E0, 0xFF9A3D,
                                        0x9C8CFF, 0xB8F04A, 0xFF85B8, 0x1FA88F, 0xC79A6B, 0xA8D8FF};
    const uint64_t index = (uint64_t)label - 1, count = MV_COUNT(colours);
    return mv_colour_mix(colours[index % count], MV_BLACK, 0.18 * (double)(index / count % 3));
}

double mv_heat_strength(const mv_scale *scale, double value) {
    const double zero = fmin(fmax(0, scale->low), scale->high);
    return (fmin(fmax(value, scale->low), scale->high) - zero) / fmax(scale->high - zero, zero - scale->low);
}

mv_colour mv_scale_colour(const mv_scale *scale, double value) {
    if (scale->map == MV_MAP_LABELS)
        return fabs(value) >= 0.5 && fabs(value) < 0x1p62 ? mv_label_colour(llround(value)) : MV_BLACK;
    double share = (value - scale->low) / (scale->high - scale->low);
    mv_colour_map map = scale->map;
    if (map == MV_MAP_HEAT) {
        share = mv_heat_strength(scale, value);
        map = share < 0 ? MV_MAP_HEAT : MV_MAP_INFERNO;
        share = fabs(share);
    }
    share = share > 1 ? 1 : share > 0 ? share : 0;
    if (scale->map == MV_MAP_GREY)
        return (mv_colour)(255 * share + 0.5) * 0x010101;
    const double place = share * (STOPS - 1);
    const int stop = (int)mv_min((int)place, STOPS - 2);
    return mv_colour_mix(stops[map][stop], stops[map][stop + 1], place - stop);
}
