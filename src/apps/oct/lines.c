/* Running the search, and turning its tracks into lines. */
#include <math.h>

#include "apps/oct/oct.h"
#include "apps/oct/search.h"
#include "core/memory.h"
#include "core/parallel.h"

/* A depth that is less sure than this is a guess, and is left out. */
#define NO_EVIDENCE_UM 64

typedef struct finishing {
    mivox_oct *oct;
    const mv_oct_plan *plan;
    const i32 *tracks;
} finishing;

/* A track at every column, in the hundredths of a pixel that the tables keep. */
static void interpolate(const finishing *work, int name, i64 bscan, f32 *restrict line) {
    const int nodes = work->plan->nodes, columns = work->plan->node_columns, width = work->plan->width;
    const i32 *track = work->tracks + mv_oct_track_start(work->plan, name, (int)bscan);
    const f32 share = 1 / (f32)columns;
    for (int node = 0, x = 0; node < nodes - 1; node++) {
        const int end = node == nodes - 2 ? width : (node + 1) * columns + columns / 2;
        const f32 start = (f32)track[node], slope = (f32)(track[node + 1] - track[node]) * share;
        for (const f32 middle = (f32)(node * columns) + 0.5f * (f32)(columns - 1); x < end; x++)
            line[x] = start + slope * ((f32)x - middle);
    }
    for (int x = 0; x < width; x++)
        line[x] = (f32)(i32)((line[x] > 0 ? line[x] : 0) * (100.0f / MV_OCT_SUBPIXELS) + 0.5f) / 100;
}

static void keep_below(f32 *restrict line, const f32 *restrict above, i64 width) {
    for (i64 x = 0; x < width; x++)
        line[x] = line[x] < above[x] ? above[x] : line[x];
}

static mivox_status finish_bscan(void *shared, int64_t bscan, int worker) {
    (void)worker;
    const finishing *work = shared;
    mivox_oct *oct = work->oct;
    const i64 width = oct->size[0], columns = work->plan->node_columns;
    u8 node_gaps[MV_OCT_MOST_NODES], *gaps = oct->gaps + bscan * width;
    oct->quality[bscan] = mv_oct_judge(work->plan, work->tracks, (int)bscan, node_gaps);
    for (i64 x = 0, node = 0; x < width; node++)
        for (const i64 end = mv_min(x + columns, width); x < end; x++)
            gaps[x] = oct->quality[bscan].usable ? node_gaps[node] : MV_UNSEEN;
    interpolate(work, MV_ROOF, bscan, mv_oct_line(oct, MV_ROOF_LINE, bscan));
    interpolate(work, MV_BASE, bscan, mv_oct_line(oct, MV_BASE_LINE, bscan));
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++) {
        interpolate(work, boundary, bscan, mv_oct_line(oct, boundary, bscan));
        if (boundary)
            keep_below(mv_oct_line(oct, boundary, bscan), mv_oct_line(oct, boundary - 1, bscan), width);
    }
    keep_below(mv_oct_line(oct, MV_ROOF_LINE, bscan), mv_oct_line(oct, MV_EZ, bscan), width);
    keep_below(mv_oct_line(oct, MV_BASE_LINE, bscan), mv_oct_line(oct, MV_OS_RPE, bscan), width);
    const f32 most_doubt = (f32)(NO_EVIDENCE_UM / oct->um[1]);
    for (int boundary = 0; boundary < MV_BOUNDARIES; boundary++) {
        f32 *line = mv_oct_line(oct, boundary, bscan), *doubt = mv_oct_uncertainty(oct, boundary, bscan);
        interpolate(work, MV_DOUBT + boundary, bscan, doubt);
        /* The pigment epithelium carries on under a hole, and the surface over the disc. */
        const u8 crossed = boundary == MV_ILM ? MV_DISC : boundary >= MV_OS_RPE ? MV_HOLE : MV_NO_GAP;
        for (i64 x = 0; x < width; x++) {
            const f32 missing =
                ((gaps[x] != MV_NO_GAP) & (gaps[x] != crossed)) | (doubt[x] > most_doubt) ? NAN : 0;
            line[x] += missing;
            doubt[x] += missing;
        }
    }
    mv_oct_weigh_bscan(oct, bscan);
    return MIVOX_OK;
}

/* Among hundreds of pictures of something else, a few will pass for a retina by chance. */
static void drop_chance_finds(mivox_oct *oct) {
    i64 usable = 0, convincing = 0;
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++) {
        usable += oct->quality[bscan].usable;
        convincing += oct->quality[bscan].likeness >= MV_DOUBTFUL_BELOW;
    }
    if (5 * usable >= oct->size[2] || 10 * convincing > oct->size[2])
        return;
    for (i64 i = 0; i < MV_BOUNDARIES * oct->size[0] * oct->size[2]; i++)
        oct->depths[i] = oct->uncertainty[i] = NAN;
    for (i64 i = 0; i < oct->size[0] * oct->size[2]; i++)
        oct->gaps[i] = MV_UNSEEN;
    for (i64 bscan = 0; bscan < oct->size[2]; bscan++) {
        mv_oct_quality *quality = &oct->quality[bscan];
        if (quality->usable)
            *quality = (mv_oct_quality){.contrast = quality->contrast,
                                        .layered = quality->layered,
                                        .flaw = "among B-scans of no retina"};
        mv_oct_weigh_bscan(oct, bscan);
    }
}

void mv_oct_free_lines(mivox_oct *oct) {
    mv_free(oct->depths);
    mv_free(oct->uncertainty);
    mv_free(oct->gaps);
    mv_free(oct->cysts);
    mv_free(oct->quality);
}

mivox_status mv_oct_find_lines(mivox_context *context, mivox_oct *oct) {
    const bool side_by_side = oct->pattern == MV_RASTER && !oct->spacing_assumed;
    const double um[3] = {oct->um[0], oct->um[1], side_by_side ? oct->um[2] : INFINITY};
    const mv_oct_plan plan = mv_oct_make_plan(oct->size, um, oct->pattern == MV_CIRCLE);
    const size_t columns = (size_t)(oct->size[0] * oct->size[2]);
    mv_oct_free_lines(oct);
    oct->depths = mv_alloc(MV_LINES * columns * sizeof(f32));
    oct->uncertainty = mv_alloc(MV_BOUNDARIES * columns * sizeof(f32));
    oct->gaps = mv_alloc(columns);
    oct->cysts = mv_alloc(mv_oct_cyst_bytes(&plan));
    oct->quality = mv_alloc((size_t)oct->size[2] * sizeof *oct->quality);
    oct->cyst_words = plan.cyst_words;
    oct->cyst_rows = plan.row_pixels;
    i32 *tracks = mv_alloc((size_t)mv_oct_track_start(&plan, MV_HOST_TRACKS, 0) * sizeof *tracks);
    mivox_status status = oct->depths && oct->uncertainty && oct->gaps && oct->cysts && oct->quality && tracks
                              ? mv_oct_find_tracks(context, &plan, oct->grey, tracks, oct->cysts, oct->device)
                              : MIVOX_ERROR_MEMORY;
    if (!status)
        status = mv_parallel(context, oct->size[2], finish_bscan, &(finishing){oct, &plan, tracks});
    mv_free(tracks);
    if (!status)
        drop_chance_finds(oct);
    return status;
}
