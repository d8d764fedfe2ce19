/* A scan with its boundaries. */
#ifndef MV_OCT_OCT_H
#define MV_OCT_OCT_H

#include <math.h>

#include <mivox/oct.h>

#include "apps/oct/plan.h"
#include "core/context.h"
#include "core/image.h"
#include "core/numbers.h"
#include "core/params.h"

/* Layer n lies below boundary n, and the last is the whole retina. */
enum { MV_BOUNDARIES = MV_BM + 1 };
enum {
    MV_RNFL = MV_ILM,
    MV_GCIPL = MV_RNFL_GCL,
    MV_RPE = MV_OS_RPE,
    MV_TOTAL = MV_BOUNDARIES - 1,
    MV_LAYERS = MV_TOTAL + 1
};

typedef enum mv_oct_pattern { MV_RASTER, MV_CIRCLE, MV_RADIAL } mv_oct_pattern;
enum { MV_UNKNOWN = -1, MV_LEFT_EYE = 0, MV_RIGHT_EYE = 1, MV_INFERIOR_FIRST = 0, MV_SUPERIOR_FIRST = 1 };
enum { MV_LEFT_SIDE, MV_RIGHT_SIDE, MV_NEITHER_SIDE };
extern const char *const mv_oct_pattern_names[], *const mv_oct_eye_names[], *const mv_oct_order_names[];

#define MV_DOUBTFUL_BELOW 0.5

typedef struct mv_oct_quality {
    double score;
    double contrast; /* of the pigment epithelium against the vitreous, in units of the speckle */
    double layered;  /* the share of the B-scan's width that looks like a retina */
    bool usable;
    const char *doubt; /* why the score is low, or "" */
} mv_oct_quality;

struct mivox_oct {
    mivox_image *scan;
    mivox_image *grey; /* the scan as u8, which may be the scan itself */
    const u8 *pixels;
    i64 size[3];
    double um[3];
    bool spacing_assumed; /* a typical one guides the search, and gives no figure */
    mv_oct_pattern pattern;
    int eye, order;
    int nasal_side; /* of a map with column 0 on its left: MV_LEFT_SIDE, MV_RIGHT_SIDE or MV_UNKNOWN */
    bool centre_given;
    double centre[2];
    char device[16];
    double search_ms;
    f32 *depths; /* by boundary, B-scan and column */
    mv_oct_quality *quality;
    int usable_count, doubtful_count; /* the unusable are doubtful too */
};

static inline f32 *mv_oct_line(const mivox_oct *oct, int boundary, i64 bscan) {
    return oct->depths + (boundary * oct->size[2] + bscan) * oct->size[0];
}

/* In rows, or NaN. */
static inline double mv_oct_rows(const mivox_oct *oct, int layer, i64 bscan, i64 column) {
    const int top = layer == MV_TOTAL ? MV_ILM : layer, bottom = layer == MV_TOTAL ? MV_BM : layer + 1;
    return mv_oct_line(oct, bottom, bscan)[column] - mv_oct_line(oct, top, bscan)[column];
}

/* In micrometres; or NaN, as it is wherever the spacing is assumed. */
static inline double mv_oct_thickness(const mivox_oct *oct, int layer, i64 bscan, i64 column) {
    return oct->spacing_assumed ? NAN : mv_oct_rows(oct, layer, bscan, column) * oct->um[1];
}

/* Whether the B-scans lie side by side, and so make maps. */
static inline bool mv_oct_has_maps(const mivox_oct *oct) {
    return oct->pattern == MV_RASTER && oct->size[2] > 1;
}

/* The options of mivox_oct_segment. */
enum { MV_OCT_PARAM_COUNT = 6 };
extern const mv_param mv_oct_params[MV_OCT_PARAM_COUNT + 1];

/* The lines that the scan's file held, or NULL. */
mivox_image *mv_oct_scanner_lines(const mivox_oct *oct);

/* The scan as a scanner displays it. `linear` is 1, 0 or MV_UNKNOWN. Missing pixels become black. */
mivox_status mv_oct_grey(const mivox_context *context, mivox_image *scan, int linear, mivox_image **grey);

/* Judges one B-scan from its tracks, and marks the nodes that show a retina. */
mv_oct_quality mv_oct_judge(const mv_oct_plan *plan, const i32 *tracks, bool *present);

#endif
