/* What the host and the stages agree on. C and the kernels both include it.
 *
 * A *node* is a few neighbouring A-scans, about 32 um across. A *track* holds one integer for each node
 * of a B-scan. Depths count 256ths of a pixel. */
#ifndef MV_OCT_PLAN_H
#define MV_OCT_PLAN_H

#include "device/qualifiers.h"

enum {
    MV_OCT_THREADS = 128,    /* in a group on a device */
    MV_OCT_FEWEST_NODES = 7, /* so that a track holds a frame's levels */
    MV_OCT_MOST_NODES = 512,
    MV_OCT_MOST_ROWS = 512, /* of the coarse picture */
    MV_OCT_BAND = 96,       /* samples across the inner retina, and across the outer */
    MV_OCT_SURFACE_BAND = 32,
    MV_OCT_MOST_SURFACES = 4,
    MV_OCT_MOST_REACH = 8,
    MV_OCT_PRIOR_WORDS = 8,
    MV_OCT_SUBPIXELS = 256,
};

enum mv_oct_track {
    /* The boundaries, in the order of mivox_oct_boundary_name. */
    MV_ILM,
    MV_RNFL_GCL,
    MV_IPL_INL,
    MV_INL_OPL,
    MV_OPL_ONL,
    MV_EZ,
    MV_OS_RPE,
    MV_BM,
    MV_DOUBT,                       /* each boundary's expected error, as a depth */
    MV_ROOF = MV_DOUBT + MV_BM + 1, /* of the fluid under the retina; where there is none, MV_OS_RPE */
    MV_BASE,                        /* the pigment epithelium's underside; unless it is raised, MV_BM */
    MV_GAP,                         /* an mv_oct_gap */
    /* Mean grey levels, from which the host judges the result; -1 where there are no pixels. */
    MV_VITREOUS,
    MV_BELOW_SURFACE,
    MV_ABOVE_EZ,
    MV_PIGMENT,
    MV_CHOROID,
    MV_SPECKLE,      /* 16 times the mean difference between neighbouring A-scans in the retina */
    MV_LOPSIDED,     /* how much sharper the sharpest rise in depth is than the sharpest fall */
    MV_FRAME_LEVELS, /* not by node: an mv_oct_level */
    /* The stages' own. */
    MV_HOST_TRACKS,
    MV_BAND_TOP = MV_HOST_TRACKS,
    MV_BAND_BOTTOM,
    MV_COARSE_ILM,
    MV_DRIFT,
    MV_TRUST,
    MV_PIT,
    MV_BUNDLE,
    MV_FIBRES,
    MV_LIFTED_EZ,
    MV_CUFF,
    MV_FILLING,
    MV_BANDING,
    MV_BRIGHT_TOP,
    MV_LIGHT,
    MV_LEAK,
    MV_FOUND,
    MV_SPREAD = MV_FOUND + MV_OCT_MOST_SURFACES,
    MV_FIRST_FOUND = MV_SPREAD + MV_OCT_MOST_SURFACES,
    MV_LAYER_LEVEL = MV_FIRST_FOUND + MV_OCT_MOST_SURFACES,
    MV_OCT_TRACKS = MV_LAYER_LEVEL + MV_OCT_MOST_SURFACES + 1
};

/* The first two are grey levels, and the others count 256ths of the way from one to the other. The noise
 * is the usual difference between neighbouring nodes in the nuclei. The white depth is the micrometres of a
 * usual column that are saturated. Dim tissue is 256 times the gain that the inner retina needs. */
enum mv_oct_level {
    MV_BACKGROUND,
    MV_BRIGHT,
    MV_NUCLEAR_LEVEL,
    MV_PLEXIFORM_LEVEL,
    MV_NOISE,
    MV_WHITE_DEPTH,
    MV_DIM_TISSUE,
    MV_OCT_LEVELS
};

/* Why a column has no retina. */
enum mv_oct_gap { MV_NO_GAP, MV_HOLE, MV_DISC, MV_UNSEEN };

enum mv_oct_search_name {
    MV_COARSE,
    MV_SURFACE,
    MV_OUTER,
    MV_DETACHED,
    MV_MEMBRANE,
    MV_INNER,
    MV_OCT_SEARCHES
};

/* Several surfaces found together. Each takes one of `labels` depths at every node. */
typedef struct mv_oct_search {
    i32 surfaces, labels;             /* labels is a multiple of 16 */
    i32 reach;                        /* the most labels that a surface moves from node to node */
    i32 slope[MV_OCT_MOST_REACH + 1]; /* the cost of each such move */
} mv_oct_search;

typedef struct mv_oct_plan {
    i32 width, height, frames;
    i32 nodes, node_columns, node_um;
    i32 row_pixels; /* in a row of the coarse picture */
    i32 per_um;     /* 65536 times the pixels in a micrometre of depth */
    i32 neighbours; /* B-scans on each side that are close enough to average with */
    i32 has_fovea;
    i32 cyst_words;  /* that hold a bit for each coarse row of a column */
    i32 plane_words; /* of the largest search's costs */
    i32 work_words;  /* of scratch memory for a B-scan */
    mv_oct_search searches[MV_OCT_SEARCHES];
} mv_oct_plan;

/* Each track is kept for all B-scans together, so that the host's come first. */
DEVICE i64 mv_oct_track_start(GLOBAL const mv_oct_plan *plan, int name, int bscan) {
    return ((i64)name * plan->frames + bscan) * plan->nodes;
}

#endif
