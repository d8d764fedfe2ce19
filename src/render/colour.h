/* Colours, and maps from numbers to colours. */
#ifndef MV_RENDER_COLOUR_H
#define MV_RENDER_COLOUR_H

#include <stdint.h>

typedef uint32_t mv_colour; /* 0xRRGGBB */

enum { MV_BLACK = 0x000000, MV_WHITE = 0xFFFFFF };

typedef enum mv_colour_map {
    MV_MAP_GREY,
    MV_MAP_VIRIDIS,   /* for measurements, such as thickness */
    MV_MAP_INFERNO,   /* from black, for a signal over anatomy */
    MV_MAP_DIVERGING, /* blue, white, red, for differences */
    MV_MAP_LABELS,    /* black for 0, and mv_label_colour for the rest; it has no range */
    MV_MAP_HEAT,      /* inferno above 0 and blues below, at one gain; no user names it */
} mv_colour_map;

/* In the order of mv_colour_map, ended by NULL. */
extern const char *const mv_colour_map_names[];

/* A map stretched from `low` to `high`. Values beyond them take the end's colour. */
typedef struct mv_scale {
    mv_colour_map map;
    double low, high;
    const char *label; /* for the colour bar, such as "thickness (µm)"; may be NULL */
} mv_scale;

/* How far a value lies from the point of a heat scale that is nearest to 0: from -1 to 1 within the scale. */
double mv_heat_strength(const mv_scale *scale, double value);
mv_colour mv_scale_colour(const mv_scale *scale, double value);
/* Bright colours that differ clearly from one label to the next, starting with red for 1. */
mv_colour mv_label_colour(int64_t label);
/* `share` runs from 0 (all `from`) to 1 (all `to`). */
mv_colour mv_colour_mix(mv_colour from, mv_colour to, double share);

#endif
