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
#include "core/sources.h"

/* Layer n lies below boundary n, and the last is the whole retina. */
enum { MV_BOUNDARIES = MV_BM + 1 };
enum {
    MV_RNFL = MV_ILM,
    MV_GCIPL = MV_RNFL_GCL,
    MV_RPE = MV_OS_RPE,
    MV_TOTAL = MV_BOUNDARIES - 1,
    MV_LAYERS = MV_TOTAL + 1
};

/* After the boundaries come the roof of the fluid under the retina, and the pigment epithelium's underside.
 */
enum { MV_ROOF_LINE = MV_BOUNDARIES, MV_BASE_LINE, MV_LINES };
/* Each is labelled with one more. */
enum { MV_INTRARETINAL, MV_SUBRETINAL, MV_SUB_RPE, MV_FLUIDS };
extern const char *const mv_oct_fluid_names[MV_FLUIDS];

typedef enum mv_oct_pattern { MV_RASTER, MV_CIRCLE, MV_RADIAL } mv_oct_pattern;
enum { MV_UNKNOWN = -1, MV_LEFT_EYE = 0, MV_RIGHT_EYE = 1, MV_INFERIOR_FIRST = 0, MV_SUPERIOR_FIRST = 1 };
enum { MV_LEFT_SIDE, MV_RIGHT_SIDE, MV_NEITHER_SIDE };
extern const char *const mv_oct_pattern_names[], *const mv_oct_eye_names[], *const mv_oct_order_names[];

/* Of a pixel. */
#define MV_OCT_SHALLOWEST_UM 0.5
#define MV_OCT_DEEPEST_UM 24.0

#define MV_DOUBTFUL_BELOW 0.5
#define MV_DOUBTFUL_UM 8.0   /* the uncertainty that scores that */
#define MV_UNCERTAIN_UM 16.0 /* of one depth, beyond which the report shades it */

typedef struct mv_oct_quality {
    /* Of the picture. */
    double likeness; /* to a retina, from 0 to 1 */
    double contrast; /* of the pigment epithelium against the vitreous, in units of the speckle */
    double layered;  /* the share of the B-scan's width that looks like a retina */
    bool usable;
    const char *flaw; /* what lowers the likeness most */
    /* With its lines. */
    double uncertainty; /* their mean, in pixels */
    double score;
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
    f32 *depths;      /* by line, B-scan and column */
    f32 *uncertainty; /* likewise, of the boundaries */
    u8 *gaps;         /* an mv_oct_gap by B-scan and column */
    u32 *cysts;       /* by B-scan, word and column: a bit for every `cyst_rows` rows */
    int cyst_words, cyst_rows;
    mv_oct_quality *quality;
    i64 corrected_count; /* of the depths that were given, and differ from those found */
    mv_sources sources;  /* their file */
};

static inline f32 *mv_oct_line(const mivox_oct *oct, int boundary, i64 bscan) {
    return oct->depths + (boundary * oct->size[2] + bscan) * oct->size[0];
}

static inline f32 *mv_oct_uncertainty(const mivox_oct *oct, int boundary, i64 bscan) {
    return oct->uncertainty + (boundary * oct->size[2] + bscan) * oct->size[0];
}

/* In rows, or NaN, as it is wherever there is no retina. */
static inline double mv_oct_rows(const mivox_oct *oct, int layer, i64 bscan, i64 column) {
    const int top = layer == MV_TOTAL ? MV_ILM : layer, bottom = layer == MV_TOTAL ? MV_BM : layer + 1;
    if (oct->gaps[bscan * oct->size[0] + column])
        return NAN;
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
enum { MV_OCT_LAYERS_PARAM = 6, MV_OCT_PARAM_COUNT };
#define MV_OCT_SCANNER_LAYERS "scanner"
extern const mv_param mv_oct_params[MV_OCT_PARAM_COUNT + 1];

/* The lines that the scan's file held, or NULL. */
mivox_image *mv_oct_scanner_lines(const mivox_oct *oct);

/* The scan as a scanner displays it. `linear` is 1, 0 or MV_UNKNOWN. Missing pixels become black. */
mivox_status mv_oct_grey(const mivox_context *context, mivox_image *scan, int linear, mivox_image **grey);

/* Sets the depth of a pixel from the thickness of the retina. */
mivox_status mv_oct_guess_scale(mivox_context *context, mivox_oct *oct);
/* Runs the search at the spacing in `oct`, in place of any earlier one. */
mivox_status mv_oct_find_lines(mivox_context *context, mivox_oct *oct);
void mv_oct_free_lines(mivox_oct *oct);

/* Puts the lines that the option `layers` names in place of those found. */
mivox_status mv_oct_correct(mivox_oct *oct, const mv_value *layers);

/* Judges the picture of one B-scan from its tracks, and gives each node's mv_oct_gap. */
mv_oct_quality mv_oct_judge(const mv_oct_plan *plan, const i32 *tracks, int bscan, u8 *gaps);
/* Completes a B-scan's quality from its lines. */
void mv_oct_weigh_bscan(mivox_oct *oct, i64 bscan);
int mv_oct_usable_count(const mivox_oct *oct);
/* The unusable are doubtful too. */
int mv_oct_doubtful_count(const mivox_oct *oct);

/* The first row whose centre lies between two lines, and the end of those rows. */
void mv_oct_span(const mivox_oct *oct, int top, int bottom, i64 bscan, i64 column, i64 span[2]);
/* Counts a column's pixels of one kind of fluid, and marks them in the B-scan's `labels` if there are any. */
int mv_oct_fluid_in_column(const mivox_oct *oct, int kind, i64 bscan, i64 column, u8 *labels);

#endif
