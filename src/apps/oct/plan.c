/* The sizes and costs of the search, from a scan's size and spacing. */
#include <math.h>

#include "apps/oct/search.h"

#define NODE_UM 32.0
#define ROW_UM 8.0
#define NEIGHBOUR_UM 65.0

/* A move of d labels between nodes of the usual width costs linear * d + square * d * d. Beyond `gentle`
 * labels the cost goes on in a straight line. */
static mv_oct_search make_search(int surfaces, i64 labels, int reach, double linear, double square,
                                 double gentle, double widths) {
    mv_oct_search search = {
        surfaces, (i32)labels, (i32)mv_clamp(lround(reach * widths), 2, MV_OCT_MOST_REACH), {0}};
    for (int d = 1; d <= search.reach; d++)
        search.slope[d] = (i32)lround((linear + square * fmin(d / widths, gentle)) * d / widths);
    return search;
}

mv_oct_plan mv_oct_make_plan(const i64 size[3], const double um[3], bool is_circle) {
    mv_oct_plan plan = {
        .width = (i32)size[0], .height = (i32)size[1], .frames = (i32)size[2], .has_fovea = !is_circle};
    plan.node_columns = (i32)mv_clamp(lround(NODE_UM / um[0]), mv_ceil_div(size[0], MV_OCT_MOST_NODES),
                                      size[0] / MV_OCT_FEWEST_NODES);
    plan.nodes = (i32)mv_ceil_div(size[0], plan.node_columns);
    plan.node_um = (i32)mv_max(lround(plan.node_columns * um[0]), 16);
    plan.row_pixels = (i32)mv_max(lround(ROW_UM / um[1]), mv_ceil_div(size[1], MV_OCT_MOST_ROWS));
    plan.per_um = (i32)lround(65536 / um[1]);
    plan.neighbours = size[2] > 1 ? (i32)fmin(NEIGHBOUR_UM / um[2], 3) : 0;

    const double widths = plan.node_um / NODE_UM;
    const i64 rows = mv_round_up(mv_ceil_div(size[1], plan.row_pixels), 16);
    const double coarse_widths = widths * ROW_UM / (plan.row_pixels * um[1]);
    plan.searches[MV_COARSE] = make_search(2, rows, 8, 8, 4, 4, coarse_widths);
    plan.searches[MV_SURFACE] = make_search(1, MV_OCT_SURFACE_BAND, 4, 8, 4, 4, widths);
    plan.searches[MV_OUTER] = make_search(3, MV_OCT_BAND, 4, 24, 16, 8, widths);
    plan.searches[MV_DETACHED] = make_search(1, MV_OCT_BAND, 8, 3, 4, 5, coarse_widths);
    plan.searches[MV_MEMBRANE] = make_search(1, MV_OCT_SURFACE_BAND, 2, 60, 40, 4, widths);
    plan.searches[MV_INNER] = make_search(4, MV_OCT_BAND, 4, 16, 7, 8, widths);
    plan.cyst_words = (i32)mv_ceil_div(rows, 32);

    plan.plane_words = plan.nodes * (i32)mv_max(2 * rows, MV_OCT_MOST_SURFACES * MV_OCT_BAND);
    const i64 by_node = rows + MV_OCT_BAND + MV_OCT_MOST_SURFACES * MV_OCT_PRIOR_WORDS;
    plan.work_words = (i32)mv_round_up(4 * plan.plane_words + by_node * plan.nodes + 2 * plan.width, 64);
    return plan;
}
